// The markers have no namespace, so two clusters of Cluster API may share them. Only their instances show that.
import type { Instance } from "@aws-sdk/client-ec2";
import { type Fact, printable, type Resource } from "../../../src/model/index.ts";
import { UNTRACED } from "../../../src/model/plan.ts";
import { uniqueBy } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";

type Sign = readonly [says: string, read: (instance: Resource) => string | undefined];

const SIGNS: readonly Sign[] = [
  ["were made for Machines in different namespaces", ({ tags }) => /^([^/]+)\//.exec(tags?.MachineName ?? "")?.[1]],
  ["are in different VPCs", ({ raw }) => (raw as Instance).VpcId],
];

const IF_TWO =
  "If there are two clusters, the markers cannot tell their resources apart, so name each resource as a target instead of the cluster.";
const IF_ONE = `If all the instances are to go, name each blocked one as a target too. If one of them belongs to no such cluster, remove the cluster's ownership markers from its tags. ${IF_TWO}`;

/** Blockers, if the instances suggest that two clusters have this name. */
export function splitAmong(members: readonly Resource[], name: string, context: AwsContext): Fact[] {
  const instances = members.filter(({ kind }) => kind === "instance");
  return SIGNS.flatMap(([says, read]): Fact[] => {
    const showing = instances.filter(read);
    const samples = uniqueBy(showing, (each) => read(each) ?? "");
    return showing.flatMap((instance): Fact[] => {
      const other = samples.find((each) => read(each) !== read(instance));
      if (!other) return [];
      const [address, heldBy] = [context.address("instance", instance.id), context.address("instance", other.id)];
      const reason = printable(`two clusters may be called ${name}, since it and ${other.id} ${says}`);
      return [
        { type: "blocks", address, code: UNTRACED, reason, remedy: IF_ONE, unlessNamed: true },
        {
          type: "blocks",
          address,
          code: "unchecked",
          reason: `${reason}, and keeping that instance would not spare its cluster's load balancers and disks`,
          remedy: `If ${heldBy} belongs to no such cluster, remove the cluster's ownership markers from its tags. ${IF_TWO}`,
          heldBy,
          unlessHolderGoes: true,
        },
      ];
    });
  });
}
