import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import type { WorldGenerator } from "../world.ts";
import { attachedVolume as awsVolume } from "./aws.ts";
import { crossModel } from "./juju.ts";
import { namespaceWithClaims } from "./kubernetes.ts";
import { attachedVolume as openstackVolume } from "./openstack.ts";

/** One request for a namespace, for a volume in the cloud that its cluster does not run on, and for Juju models. */
const allFour: WorldGenerator = (world) => {
  const cluster = namespaceWithClaims(world);
  const otherCloud = cluster.clouds.some((cloud) => cloud instanceof AwsSandbox) ? openstackVolume : awsVolume;
  const others = [otherCloud(world), crossModel(world)];
  const parts = [cluster, ...others];
  // The cluster's own sets are kept, since its meddling corrects them. That of the others changes no set.
  for (const { mustGo, mayGo } of others) {
    for (const uid of mustGo) cluster.mustGo.add(uid);
    for (const uid of mayGo) cluster.mayGo.add(uid);
  }
  return {
    ...cluster,
    clouds: parts.flatMap(({ clouds }) => clouds),
    request: { ...others[1]!.request, targets: parts.flatMap(({ request }) => request.targets) },
    meddling: parts.flatMap(({ meddling }) => meddling),
  };
};

export const generators = [allFour];
