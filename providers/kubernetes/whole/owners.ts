// The objects that a whole cluster may not take along unasked.
import type { Address, Blocks } from "../../../src/model/index.ts";
import { qualifiedName } from "../api/paths.ts";
import { lineageOf, type Ownership } from "../ownership/lineage.ts";
import { isProvisioned, mayDestroyUnseen } from "../ownership/operators.ts";

/** Each of these is another cluster's control plane, which runs as pods in this one. */
const HOSTED_CONTROL_PLANES = [
  "clusters.extensions.gardener.cloud",
  "clusters.k0smotron.io",
  "clusters.kubermatic.k8c.io",
  "hostedclusters.hypershift.openshift.io",
  "tenantcontrolplanes.kamaji.clastix.io",
];

/** For each object that would set off an operator's own clean-up, what blocks the cluster until that object is named. */
export function finalizingOwners(address: Address, all: Ownership): Blocks[] {
  return [...all.members.values()].filter(mayDestroyUnseen).flatMap((finalized) =>
    [...lineageOf(finalized, all).keys()].map(({ address: heldBy, id }): Blocks => {
      const reason = `${id} must be deleted before the cluster's load balancers and PVCs can be. The controller of ${finalized.id} ${isProvisioned(finalized) ? "would" : "might"} then destroy something outside the cluster, such as a database or its backups, which no plan can show`;
      const remedy = `If all of that is meant to be deleted, name ${heldBy} too. Otherwise stop its controller and remove its ownerReferences from the objects that it owns, or name the cloud's cluster instead.`;
      return { type: "blocks", address, heldBy, unlessHolderGoes: true, code: "controller-cleans-up", reason, remedy };
    }),
  );
}

export function hostedControlPlanes(address: Address, members: Ownership["members"]): Blocks[] {
  return [...members.values()]
    .filter(({ resource }) => HOSTED_CONTROL_PLANES.includes(qualifiedName(resource)))
    .map(({ address: heldBy, id }) => ({
      type: "blocks",
      address,
      heldBy,
      unlessHolderGoes: true,
      code: "hosts-control-plane",
      reason: `it runs the control plane of another cluster, ${id}, which would lose its API server and its etcd`,
      remedy: `Move or delete that cluster first, or name ${heldBy} too.`,
    }));
}
