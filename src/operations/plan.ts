import type { Clouds } from "../access/clouds.ts";
import { afresh, isSeen } from "../access/view.ts";
import type { Remainder } from "../executor/apply.ts";
import { drift } from "../executor/holds.ts";
import { lastUnfinished } from "../journal/read.ts";
import type { Address } from "../model/address.ts";
import type { JournalStore } from "../model/api.ts";
import type { Plan } from "../model/plan.ts";
import type { TeardownRequest } from "../model/request.ts";
import { type Discovered, discover } from "../planner/discovery.ts";
import type { Unfinished } from "../planner/leftovers.ts";
import { makePlan } from "../planner/plan.ts";

const MOST_DISCOVERIES = 3;

/** Discovery is no snapshot: what it read early may have gone since, and would block the plan for nothing. */
async function hasLostAHolder(clouds: Clouds, { blockers }: Plan, { graph, gone, view }: Discovered): Promise<boolean> {
  if (blockers.some(({ heldBy }) => heldBy && gone.has(heldBy))) return true;
  const holders = new Set(blockers.flatMap(({ heldBy }) => (heldBy && graph.has(heldBy) ? [heldBy] : [])));
  try {
    return ![...(await clouds.readAll(holders, afresh(view))).values()].every(isSeen);
  } catch (error) {
    if (clouds.isOutOfReach(error)) return false;
    throw error;
  }
}

export async function planRequest(clouds: Clouds, request: TeardownRequest, unfinished?: Unfinished): Promise<Plan> {
  for (let attempt = 1; ; attempt++) {
    const discovered = await discover(clouds, request, unfinished);
    const plan = makePlan(discovered, clouds.settings.guards.maxDeletions);
    if (attempt === MOST_DISCOVERIES || !(await hasLostAHolder(clouds, plan, discovered))) return plan;
  }
}

/** Plans, taking up what the journal says that the last run of this request left. */
export async function planOrResume(clouds: Clouds, journals: JournalStore, request: TeardownRequest): Promise<Plan> {
  const run = await lastUnfinished(journals, request);
  const stepsWith = (type: "step-acting" | "step-done"): Set<string> =>
    new Set(run?.events.flatMap((event) => (event.type === type ? [event.step] : [])));
  const [done, begun] = [stepsWith("step-done"), stepsWith("step-acting")];
  return planRequest(clouds, request, run && { plan: run.plan, done, begun, stoppedAt: run.events.at(-1)?.at });
}

/**
 * No cloud refuses on behalf of a filter or an emptied project, as it does for a VPC that is not empty. So after
 * such a run, this looks once more, and reports what came later or was missed.
 */
export async function findRemainder(clouds: Clouds, plan: Plan): Promise<Remainder> {
  const { request, steps, absent } = plan;
  const namedAndGone =
    steps.filter(({ origin, goal }) => origin === "named" && goal === "deleted").length + absent.length;
  // Things turn stale all the time, and that is no failure of this run.
  const needless = request.stale || (!request.tags && namedAndGone >= new Set(request.targets).size);
  return needless ? { stuck: [], incomplete: [] } : lookAgain(clouds, plan);
}

/** For a plan that could not list everything. That takes two looks, since one list may leave something out. */
export async function findUnlisted(clouds: Clouds, plan: Plan): Promise<Remainder> {
  const first = await lookAgain(clouds, plan);
  return first.stuck.length + first.incomplete.length > 0 ? first : lookAgain(clouds, plan);
}

async function lookAgain(clouds: Clouds, plan: Plan): Promise<Remainder> {
  const { request, steps } = plan;
  const again = await planRequest(clouds, request);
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
  const stuck = left.map(({ id, address, goal, name, reason }) => ({
    step: id,
    address,
    goal,
    name,
    ...drift("newcomer", `it was not in the plan, and was left alone (${reason})`),
    tried: [],
  }));
  return { stuck, incomplete: again.incomplete };
}
