import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import type { Step } from "../model/plan.ts";
import type { Graph } from "../planner/graph.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { relationsIn } from "../planner/relations.ts";

// Each costs a read or two. More would take so long that the rest of the check would be old by then.
const MOST_LOCK_READS = 40;

/**
 * Adds the locks that a check leaves out, for the doomed neighbours of these steps. The cloud enforces such a lock on
 * the deletion itself, but not on cutting the resource's route or stopping it beforehand.
 */
export async function addNeighboursLocks(
  clouds: Clouds,
  view: View,
  index: PlanIndex,
  steps: readonly Step[],
  graph: Graph,
): Promise<void> {
  const skipsLocks = (address: string): boolean => graph.nodes.get(address)?.kind.skipsLocksInChecks === true;
  if (steps.every(({ address, goal }) => goal === "marked" || (goal === "deleted" && skipsLocks(address)))) return;
  const unread = [...graph.nodes.values()].filter(
    ({ address }) => skipsLocks(address) && index.dooms(address) && !index.isTouched(address),
  );
  if (unread.length > MOST_LOCK_READS) return;
  const planning: View = { ...view, key: `${view.key} locks`, phase: "plan" };
  await clouds.byKind(unread, async ({ cloud, kind }, group) => {
    const resources = group.map(({ resource }) => resource);
    const inspections = await cloud.inspect(kind, resources, planning);
    for (const { address, resource } of group) {
      for (const fact of inspections.get(resource.id)?.facts ?? []) {
        if (relationsIn.holds(fact).some(({ as }) => as === "lock")) graph.addFact(fact, address);
      }
    }
  });
}
