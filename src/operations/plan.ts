import type { Clouds } from "../access/clouds.ts";
import { checkStepsAllowed } from "../access/guards.ts";
import { afresh } from "../access/view.ts";
import { absentOf, mustExistBlocker, nearMissesOf } from "../discovery/absent.ts";
import { Discovery } from "../discovery/discovery.ts";
import { refuseEverything } from "../discovery/everything.ts";
import { refuseIdleFlags, refuseIdleTags, refuseUnheededFlags } from "../discovery/idle-flags.ts";
import { refuseAnotherKind, refuseImpossible, refuseUnheardOf } from "../discovery/nothing-found.ts";
import { keepingFlags } from "../model/advice.ts";
import { groupBy } from "../model/collections.ts";
import type { Absent, Blocker, Plan } from "../model/plan.ts";
import type { TeardownRequest } from "../model/request.ts";
import { isSeen } from "../model/seen.ts";
import { makePlan } from "../planner/plan.ts";
import { addWatches } from "../planner/watches.ts";
import { nothingResumed, resume } from "../resume/resume.ts";
import { leaveTrail } from "../resume/trail.ts";
import type { Unfinished } from "../resume/unfinished.ts";
import { findCures } from "./free.ts";

const MOST_DISCOVERIES = 3;

/** Plans what someone has just asked for, taking up what an earlier run of the same request left. */
export function planRequest(clouds: Clouds, request: TeardownRequest, unfinished?: Unfinished): Promise<Plan> {
  return planSteadily(clouds, request, unfinished, true);
}

/** Plans a request that has just been run, of which nothing should be left. */
export function planAfterRun(clouds: Clouds, request: TeardownRequest): Promise<Plan> {
  return planSteadily(clouds, request, undefined, false);
}

async function planSteadily(
  clouds: Clouds,
  request: TeardownRequest,
  unfinished: Unfinished | undefined,
  expectsSomething: boolean,
): Promise<Plan> {
  for (let attempt = 1; ; attempt++) {
    const discovery = new Discovery(clouds, request);
    const plan = await planOnce(discovery, unfinished, expectsSomething);
    if (attempt === MOST_DISCOVERIES || !(await hasLostAHolder(plan, discovery))) return plan;
  }
}

async function planOnce(
  discovery: Discovery,
  unfinished: Unfinished | undefined,
  expectsSomething: boolean,
): Promise<Plan> {
  const { clouds, request } = discovery;
  const { guards, providers, sharedFlags } = clouds.settings;
  if (expectsSomething) refuseIdleFlags(providers, request, discovery.targets);
  if (expectsSomething) refuseEverything(guards, request, discovery.targets);
  const freeing = request.action === "free" ? await findCures(discovery) : undefined;
  if (!freeing) await discovery.explore(unfinished);
  // What `free` has changed shows in the resources themselves, so it has nothing to take up.
  const resumed = freeing ? nothingResumed() : await resume(discovery, unfinished);
  const isNew = expectsSomething && !resumed.isResumed;
  const [absent, notFound] = await accountForAbsent(discovery, isNew);
  const read = await discovery.finish();
  if (isNew) refuseUnheardOf(read.graph);
  const discovered = {
    ...read,
    absent,
    halfCut: resumed.halfCut,
    blockers: [...resumed.blockers, ...notFound, ...(freeing?.blockers ?? [])],
    warnings: [...read.warnings, ...resumed.warnings],
    incomplete: [...read.incomplete, ...resumed.incomplete],
  };
  const plan = makePlan(discovered, guards.maxDeletions, (scope, draft) =>
    freeing ? addWatches(scope, draft, freeing, read.roots) : leaveTrail(scope, draft, resumed.leads),
  );
  if (expectsSomething) checkStepsAllowed(clouds.settings, plan);
  if (isNew) refuseIdleTags(plan, discovery.choices);
  if (isNew) refuseUnheededFlags(providers, plan, discovery.choices);
  const byVia = groupBy(plan.blockers.length > 0 || plan.left ? plan.steps : [], ({ via }) => via);
  const invocation = {
    request,
    providers,
    sharedFlags,
    isTarget: (address: string) => read.roots.has(address) || read.matches.has(address),
    stepsVia: (address: string) => byVia.get(address) ?? [],
  };
  const advised = (holds: readonly Blocker[]): Blocker[] => holds.map((hold) => keepingFlags(hold, invocation));
  return { ...plan, blockers: advised(plan.blockers), ...(plan.left && { left: advised(plan.left) }) };
}

// A target may be gone by an earlier run's doing, and only a new request has anything to answer for.
async function accountForAbsent({ choices, request, view }: Discovery, isNew: boolean): Promise<[Absent[], Blocker[]]> {
  const [absent, blockers]: [Absent[], Blocker[]] = [[], []];
  // A `*` has found nothing only if none of its scopes has.
  for (const all of groupBy(choices, (each) => (each.target.isOneOfMany ? each.target.text : each)).values()) {
    const [choice] = all;
    if (!choice || !all.every(({ isAbsent }) => isAbsent)) continue;
    if (isNew) refuseImpossible(choice, request);
    if (isNew) await refuseAnotherKind(choice, request, view);
    const nearMisses = isNew ? await nearMissesOf(choice, request, view) : undefined;
    const entry = { ...absentOf(choice, all, request), nearMisses };
    absent.push(entry);
    if (isNew && request.mustExist) blockers.push(mustExistBlocker(choice, entry));
  }
  return [absent, blockers];
}

/** Discovery is no snapshot: what it read early may have gone since, and would block the plan for nothing. */
async function hasLostAHolder({ blockers }: Plan, { clouds, view, walk: { graph } }: Discovery): Promise<boolean> {
  if (blockers.some(({ heldBy }) => heldBy && graph.gone.has(heldBy))) return true;
  const holders = new Set(blockers.flatMap(({ heldBy }) => (heldBy && graph.has(heldBy) ? [heldBy] : [])));
  try {
    return ![...(await clouds.readAll(holders, afresh(view))).values()].every(isSeen);
  } catch (error) {
    if (clouds.isOutOfReach(error)) return false;
    throw error;
  }
}
