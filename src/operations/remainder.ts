import { lookTwice } from "../access/absence.ts";
import type { Clouds } from "../access/clouds.ts";
import { viewOfPlan } from "../access/view.ts";
import { leftBy, type Remainder } from "../executor/apply.ts";
import { stuckStep } from "../executor/holds.ts";
import { type Address, cloudNameOf } from "../model/address.ts";
import type { StuckStep } from "../model/events.ts";
import { filterOf } from "../model/filter/filter.ts";
import { PLAN_AGAIN } from "../model/hold.ts";
import { type Plan, type Step, withoutGuests } from "../model/plan.ts";
import { isResumed } from "../model/stored-plan.ts";
import { endsInId } from "../model/text.ts";
import { planAfterRun } from "./plan.ts";

/**
 * No cloud refuses on behalf of a filter or an emptied project, as it does for a VPC that is not empty. So after
 * such a run, this looks once more, and reports what came later or was missed.
 */
export async function findRemainder(clouds: Clouds, plan: Plan): Promise<Remainder> {
  const { request, steps, absent } = plan;
  const namedAndGone =
    steps.filter(({ origin, goal }) => origin === "named" && goal === "deleted").length + absent.length;
  const filter = filterOf(request);
  const isAllNamed = !request.tags && !filter.isSweep && !plan.hosted && namedAndGone >= new Set(request.targets).size;
  // Things turn stale all the time, and that is no failure of this run. An empty sweep has only just looked.
  const isOngoing = request.stale || (filter.isSweep && steps.length === 0);
  const needless = isOngoing || request.action === "free" || isAllNamed;
  return needless ? { stuck: [], incomplete: [] } : lookAgain(clouds, plan);
}

/** For a plan that could not list everything. */
export async function findUnlisted(clouds: Clouds, plan: Plan): Promise<Remainder> {
  const [first, second = first] = await lookTwice<Remainder>(
    viewOfPlan(plan),
    () => lookAgain(clouds, plan),
    ({ stuck, incomplete }) => stuck.length + incomplete.length === 0,
  );
  return second;
}

/** A stored plan may wait for days, so a target that it did not find may exist by now. */
export async function findArrivals(clouds: Clouds, plan: Plan): Promise<StuckStep[]> {
  const { request, absent } = plan;
  const missed = new Set(absent.flatMap(({ target, filter }) => (filter === undefined ? target : [])));
  const targets = request.targets.filter((target) => missed.has(target));
  // If an earlier run deleted the target, then whatever has its name now is a replacement.
  if (targets.length === 0 || isResumed(plan) || request.action === "free") return [];
  const again = await planAfterRun(clouds, { targets });
  return again.steps.filter(({ origin, goal }) => origin === "named" && goal === "deleted").map(asNewcomer);
}

/** These stand for something that no read would show. So does any object in a cluster that has been emptied. */
const UNREADABLE = ["unsupported", "parts-unseen", "stranded-earlier"];

/** What a stored plan had to leave, apart from what someone has since deleted. */
export async function findStillLeft(clouds: Clouds, plan: Plan): Promise<StuckStep[]> {
  const left = leftBy(plan);
  const guests = new Set(plan.hosted?.map(({ guest }) => guest));
  const readable = left.flatMap(({ address, code }) =>
    UNREADABLE.includes(code) || guests.has(cloudNameOf(address)) ? [] : address,
  );
  const lookups = await clouds.lookup(readable, viewOfPlan(plan));
  const gone = new Set(lookups.flatMap(({ state, address }) => (state === "absent" ? address : [])));
  return left.filter(({ address }) => !gone.has(address));
}

function asNewcomer(step: Step): StuckStep {
  const reason = `it was not in the plan, and was left alone (${step.reason})`;
  return stuckStep(step, { code: "newcomer", reason, remedy: PLAN_AGAIN });
}

async function lookAgain(clouds: Clouds, plan: Plan): Promise<Remainder> {
  const { steps } = plan;
  const again = await planAfterRun(clouds, withoutGuests(plan));
  // A stale read may still show what has just gone. What was kept, or took a target's name, is not left over.
  const accounted = new Set(steps.map(({ address, uid }) => `${address} ${uid}`));
  const excused = new Set<Address>(plan.kept.flatMap(({ address, released }) => (released ? [] : [address])));
  for (const { address, origin } of again.steps) if (origin === "named") excused.add(address);
  for (let size = 0; size < excused.size; ) {
    size = excused.size;
    for (const { address, via } of again.steps) if (via && excused.has(via)) excused.add(address);
  }
  const left = again.steps.filter(
    ({ address, uid, goal }) => goal === "deleted" && !accounted.has(`${address} ${uid}`) && !excused.has(address),
  );
  const listed = new Set(plan.left?.map(({ address }) => address));
  const stuck = left.filter(({ address }) => !listed.has(address)).map(asNewcomer);
  const known = new Set([...steps.map(({ address }) => address), ...listed]);
  // What has no kind is known from an index, which goes on listing what a manager has just deleted, by a longer name.
  const takenAlong = steps.flatMap(({ implicit, uid }) => (implicit && uid) || []);
  const unnamed = leftBy(again).filter(
    ({ address, code }) =>
      !known.has(address) &&
      !excused.has(address) &&
      !(code === "unsupported" && takenAlong.some((uid) => endsInId(address, uid))),
  );
  return { stuck: [...stuck, ...unnamed], incomplete: again.incomplete };
}
