// One plan is made while the whole cluster still runs, since only then can all of it be found. It is carried out in
// two stages. In between, Cluster API deletes the Machines: until it has, it would make again whatever we deleted.
import type { Plan, ReconcileState, Step } from "../../index.ts";
import { parseAddress } from "../../model/address.ts";
import { closure, groupBy } from "../../model/collections.ts";
import { EMPTIED } from "../../model/interior.ts";

/** These would come too late once Cluster API has deleted the Machines. */
const EARLY_GOALS = [EMPTIED, "marked", "preserved", "snapshotted"];

const goesWithInstance = ({ address, implicit }: Step): boolean =>
  implicit === true && parseAddress(address).kind === "volume";

/** The ids of the steps that run while the Machines are held. */
export function firstStageOf({ steps }: Plan): Set<string> {
  const predecessors = new Map(steps.map(({ id, after }) => [id, after.map(({ step }) => step)]));
  const early = steps.filter(({ goal }) => EARLY_GOALS.includes(goal)).map(({ id }) => id);
  const first = closure(early, (id) => predecessors.get(id));
  // Cinder would not delete a disk with its server while the disk has a snapshot.
  const ahead = new Set(steps.filter(goesWithInstance).flatMap(({ id }) => predecessors.get(id) ?? []));
  for (const { id, address, after } of steps) {
    const isReady = after.every(({ step }) => first.has(step));
    if (ahead.has(id) && isReady && parseAddress(address).kind === "snapshot") first.add(id);
  }
  return first;
}

export function isFirstStageDone({ plan, progress }: ReconcileState): boolean {
  const first = firstStageOf(plan);
  return plan.blockers.length === 0 && plan.steps.every(({ id }, at) => !first.has(id) || progress[at] === true);
}

/**
 * The disks that are to go with their instances, for as long as a step is left that waits neither for them nor for `withheld`.
 * One that has outlived its instance calls for a new plan, which would know less than this one.
 */
export function disksToPutOff({ plan, progress }: ReconcileState, withheld: readonly Step[]): Step[] {
  const left = plan.steps.filter((_, at) => progress[at] !== true);
  const disks = left.filter(goesWithInstance);
  const edges = groupBy(
    left.flatMap(({ id, after }) => after.map(({ step }) => ({ step, id }))),
    ({ step }) => step,
  );
  const first = [...disks, ...withheld].map(({ id }) => id);
  const waiting = closure(first, (step) => edges.get(step)?.map(({ id }) => id));
  return left.some(({ id }) => !waiting.has(id)) ? disks : [];
}

/** What both stages together delete in the cluster's cloud. */
export function deletionsIn({ steps }: Plan, provider: string): Step[] {
  return steps.filter(({ goal, address }) => goal === "deleted" && parseAddress(address).provider === provider);
}
