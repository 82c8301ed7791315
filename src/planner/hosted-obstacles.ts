// What stops the plan for a whole cluster, and what outlives that cluster.
import { type Address, cloudNameOf } from "../model/address.ts";
import { type Blocker, type Kept, UNTRACED } from "../model/plan.ts";
import type { Discovered, Hosted } from "./discovered.ts";
import type { Scope } from "./scope.ts";

/** It makes no sense to empty a cluster that then cannot go, nor to lose sight of a machine with its Node. */
export function hostedBlockers({ graph, dooms, protections }: Scope, { hosted, keep, roots }: Discovered): Blocker[] {
  const isChosen = (address: Address): boolean =>
    protections.get(protections.get(address)?.by ?? address)?.level === "protected";
  return hosted.flatMap(({ record: { guest, cluster, gate }, head, nodes, strangers }): Blocker[] => {
    const needed = head && !dooms(head) ? [head] : nodes.flatMap(({ address, isMember }) => (isMember ? address : []));
    const staying = (gate ? needed : []).filter((address) => !dooms(address));
    const strays = nodes.filter(({ address, isMember }) => !isMember && !dooms(address) && !protections.has(address));
    return [
      ...staying.map((heldBy) => ({
        address: gate ?? cluster,
        heldBy,
        code: "needed-by-kept",
        reason: `the cluster would be emptied although ${graph.describe(heldBy)} is not being deleted: ${protections.get(heldBy)?.reason ?? "it may not be deleted"}`,
        remedy: `${isChosen(heldBy) ? "Stop keeping that resource" : "Remove the cause that this plan gives for leaving or keeping that resource"}, or name only the namespaces and nodes that you want to delete.`,
      })),
      ...strays.map(({ address }) => ({
        address,
        code: "unchecked",
        reason: `one of the cluster's nodes runs on it, but it has no ownership marker of ${cluster}`,
        remedy: `Name ${address} as a target too, or add --keep ${address} to accept that it stays.`,
      })),
      ...strangers
        .filter((address) => dooms(address) && roots.get(address)?.origin !== "named")
        .map((address) => ({
          address,
          code: UNTRACED,
          reason: `it has the ownership marker of ${cluster} but is not one of that cluster's nodes, so it may belong to another cluster of that name`,
          remedy: `If the machine belongs to this cluster, name ${address} as a target too. If not, other resources with that marker may belong to the other cluster as well, so name only this cluster's namespaces and nodes.`,
        })),
      ...[...keep]
        .filter((address) => cloudNameOf(address) === guest)
        .map((address) => ({
          address,
          code: "inseparable",
          reason: "it cannot be kept if its cluster is deleted",
          remedy:
            "Take this object off the --keep list. To keep a PVC's data, put its cloud disk on that list instead.",
        })),
    ];
  });
}

/** What outlives these clusters: left, or kept where the request accepts that. */
export function strandedBy({ dooms, protections }: Scope, all: readonly Hosted[]): { left: Blocker[]; kept: Kept[] } {
  const [left, kept]: [Blocker[], Kept[]] = [[], []];
  for (const { record, stranded } of all) {
    for (const { unlessDeleted, isAccepted, ...entry } of stranded) {
      const { address, reason, remedy } = entry;
      if (unlessDeleted?.every(dooms) || protections.get(address)?.level === "protected") continue;
      if (isAccepted) kept.push({ address, reason });
      else
        left.push({
          ...entry,
          remedy:
            record.gate && !remedy.includes("--keep")
              ? `${remedy} To accept that it stays, add --keep ${address}`
              : remedy,
        });
    }
  }
  return { left, kept };
}
