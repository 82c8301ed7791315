import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import type { Address } from "../model/address.ts";
import { closure } from "../model/collections.ts";
import type { Step } from "../model/plan.ts";
import type { Graph } from "../planner/graph.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { relationsIn } from "../planner/relations.ts";

// Each costs a read or two, and a VPC may have hundreds. Past this many, only the nearest are read.
const MOST_LOCK_READS = 40;

/** The resources that these steps change, and those for whose sake they do so. */
function nearestTo(steps: readonly Step[], index: PlanIndex): Set<Address> {
  const ends = steps.flatMap(({ address, via }) => (via ? [address, via] : [address]));
  return closure(ends, (address) => index.stepsOn(address).flatMap(({ via }) => via ?? []));
}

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
  const nearest = unread.length > MOST_LOCK_READS ? nearestTo(steps, index) : undefined;
  const wanted = unread.filter(({ address }) => nearest?.has(address) ?? true);
  const planning: View = { ...view, key: `${view.key} locks`, phase: "plan" };
  await clouds.byKind(wanted, async ({ cloud, kind }, group) => {
    const resources = group.map(({ resource }) => resource);
    const inspections = await cloud.inspect(kind, resources, planning);
    for (const { address, resource } of group) {
      for (const fact of inspections.get(resource.id)?.facts ?? []) {
        if (relationsIn.holds(fact).some(({ as }) => as === "lock")) graph.addFact(fact, address);
      }
    }
  });
}
