// The locks that cost a read each, and that a check's walk therefore leaves out. See `Kind.skipsLocksInChecks`.
import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import type { Address } from "../model/address.ts";
import type { Fact } from "../model/facts.ts";
import type { Step } from "../model/plan.ts";
import type { Seen } from "../model/seen.ts";
import type { Graph } from "../planner/graph.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { relationsIn } from "../planner/relations.ts";

/**
 * The doomed resources whose locks these steps must know of. The cloud enforces such a lock when we ask for the deletion
 * itself, but not when we cut the resource's route, stop it, or tell its manager to delete it.
 */
export function lockableAround(steps: readonly Step[], index: PlanIndex, graph: Graph): Seen[] {
  const changes = steps.filter(({ goal }) => goal !== "marked");
  if (changes.length === 0) return [];
  const skipsLocks = (address: Address): boolean => graph.nodes.get(address)?.kind.skipsLocksInChecks === true;
  const doomed = [...graph.nodes.values()].filter(({ address }) => skipsLocks(address) && index.dooms(address));
  const isManaged = ({ address }: Seen): boolean => !!index.step(address)?.implicit && graph.inspected.has(address);
  const isEnforced = changes.every(({ address, goal }) => goal === "deleted" && skipsLocks(address));
  return doomed.filter((each) => isManaged(each) || !(isEnforced || index.isTouched(each.address)));
}

/** By the resource that states them. */
export async function readLocks(clouds: Clouds, view: View, lockable: readonly Seen[]): Promise<Map<Address, Fact[]>> {
  const planning: View = { ...view, key: `${view.key} locks`, phase: "plan" };
  const isLock = (fact: Fact): boolean => relationsIn.holds(fact).some(({ as }) => as === "lock");
  const locks = new Map<Address, Fact[]>();
  await clouds.byKind(lockable, async ({ cloud, kind }, group) => {
    const resources = group.map(({ resource }) => resource);
    const inspections = await cloud.inspect(kind, resources, planning);
    for (const { address, resource } of group)
      locks.set(address, inspections.get(resource.id)?.facts.filter(isLock) ?? []);
  });
  return locks;
}
