import type { Clouds } from "../access/clouds.ts";
import { Execution } from "../executor/execution.ts";
import { describeBlockers } from "../executor/preflight.ts";
import { unlessAborted } from "../model/abort.ts";
import type { Reconciled, ReconcileOptions, ReconcileState, ReconcileStatus, StepRecord } from "../model/api.ts";
import { digest } from "../model/digest.ts";
import { CloudError, RefusedError } from "../model/errors.ts";
import type { StuckStep } from "../model/events.ts";
import { selectionKey, type TeardownRequest } from "../model/request.ts";
import { plural, printable } from "../model/text.ts";
import type { Unfinished } from "../planner/leftovers.ts";
import { deletionLimitBlockers } from "../planner/plan.ts";
import { findRemainder, findUnlisted, planRequest } from "./plan.ts";
import { checkPermissionsTogether } from "./reconcile-permissions.ts";
import { planIdOf } from "./reconcile-state.ts";

const STALLED_MS = 30_000;
const AFTER_ERROR_MS = 5000;
// Callers that come back on the same beat have their reads merged.
const BEAT_MS = 1000;

/** One pass. It acts only on the plan inside `stored`, and any new plan is returned unstarted, to be stored first. */
export async function reconcileOnce(
  clouds: Clouds,
  request: TeardownRequest,
  stored: ReconcileState | undefined,
  options: ReconcileOptions,
): Promise<Reconciled> {
  try {
    const current = stored && stored.plan.blockers.length === 0 && digest(stored.plan.request) === digest(request);
    return current
      ? await advance(clouds, stored, options)
      : await unlessAborted(planAgain(clouds, request, stored), options.signal);
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    const passing = error.errorClass === "throttled" || error.errorClass === "transient";
    const waitMs = passing ? (error.retryAfterMs ?? AFTER_ERROR_MS) : STALLED_MS;
    return {
      done: false,
      requeueAfterMs: onTheBeat(clouds, waitMs),
      state: stored,
      status: statusOf(stored, "CloudError", error.message),
    };
  }
}

function onTheBeat({ clock }: Clouds, waitMs: number): number {
  const now = clock.now();
  return Math.ceil((now + Math.max(1, waitMs)) / BEAT_MS) * BEAT_MS - now;
}

function statusOf(
  state: ReconcileState | undefined,
  reason: ReconcileStatus["reason"],
  message: string,
  stuck: readonly StuckStep[] = [],
): ReconcileStatus {
  const stepsDone = Object.values(state?.progress ?? {}).filter((record) => record === true).length;
  return {
    reason,
    message: printable(message).slice(0, 2000),
    steps: state?.plan.steps.length ?? 0,
    stepsDone,
    blockers: state?.plan.blockers ?? [],
    stuck,
  };
}

function doneSteps({ plan, progress }: ReconcileState): string[] {
  return plan.steps.filter((_, position) => progress[position] === true).map(({ id }) => id);
}

/** Of the steps that are under way, by id. */
function recordsOf({ plan, progress }: ReconcileState): Map<string, StepRecord> {
  const records = new Map<string, StepRecord>();
  plan.steps.forEach(({ id }, position) => {
    const record = progress[position];
    if (record && record !== true) records.set(id, record);
  });
  return records;
}

async function planAgain(
  clouds: Clouds,
  request: TeardownRequest,
  stored: ReconcileState | undefined,
): Promise<Reconciled> {
  const plan = await planRequest(clouds, request, stored && unfinishedOf(stored, request));
  const state: ReconcileState = { version: 1, planId: planIdOf(plan), plan, progress: {} };
  if (plan.blockers.length > 0) {
    return {
      done: false,
      requeueAfterMs: onTheBeat(clouds, STALLED_MS),
      state,
      status: statusOf(state, "Blocked", describeBlockers(plan.blockers)),
    };
  }
  return {
    done: false,
    requeueAfterMs: 0,
    state,
    status: statusOf(state, "Planned", `Planned ${plural(plan.steps.length, "step")}.`),
  };
}

// A changed request takes over what the old one left only if it still selects the same things.
function unfinishedOf(stored: ReconcileState, request: TeardownRequest): Unfinished | undefined {
  const { plan, progress } = stored;
  const isResumed = plan.halfCut !== undefined || plan.steps.some(({ origin }) => origin === "leftover");
  const started = isResumed || Object.keys(progress).length > 0;
  if (!started || selectionKey(plan.request) !== selectionKey(request)) return undefined;
  const begun = [...recordsOf(stored)].filter(([, { attempts }]) => attempts > 0).map(([id]) => id);
  return { plan, done: new Set(doneSteps(stored)), begun: new Set(begun) };
}

async function advance(
  clouds: Clouds,
  stored: ReconcileState,
  { signal, onEvent }: ReconcileOptions,
): Promise<Reconciled> {
  const { plan } = stored;
  const overLimit = deletionLimitBlockers(plan.steps, clouds.settings.guards.maxDeletions);
  if (overLimit.length > 0) throw new RefusedError("too-many-deletions", describeBlockers(overLimit));
  const execution = new Execution(plan, clouds, { emit: (event) => onEvent?.(event), persist: async () => {} });
  const { index, unfinished } = execution;
  for (const id of doneSteps(stored)) index.done.add(id);
  try {
    await unlessAborted(execution.prepare(), signal);
    if (Object.keys(stored.progress).length === 0)
      await unlessAborted(checkPermissionsTogether(clouds, execution), signal);
    await unlessAborted(execution.run(recordsOf(stored)), signal);
  } finally {
    execution.stop();
  }

  const progress: Record<string, true | StepRecord> = {};
  plan.steps.forEach(({ id }, position) => {
    const record = index.done.has(id) || unfinished.get(id)?.record;
    if (record) progress[position] = record;
  });
  const state: ReconcileState = { ...stored, progress };
  if (index.done.size === plan.steps.length) return unlessAborted(conclude(clouds, state), signal);
  const stuckIds = new Set(execution.stuck.map(({ step }) => step));
  const moving = [...unfinished.values()].filter(({ step }) => !stuckIds.has(step.id));
  const waitMs = moving.reduce((least, run) => Math.min(least, run.nextLookMs()), STALLED_MS);
  const first = execution.stuck[0] ?? moving[0]?.diagnosis();
  const status = execution.stuck[0]
    ? statusOf(state, "Stuck", `${first?.address} is stuck: ${first?.reason}. ${first?.remedy}`, execution.stuck)
    : statusOf(
        state,
        "Deleting",
        `${index.done.size} of ${plan.steps.length} steps done. Waiting for ${first?.address}${first?.code === "not-finished" ? "" : `: ${first?.reason}`}.`,
      );
  return { done: false, requeueAfterMs: onTheBeat(clouds, waitMs), state, status };
}

async function conclude(clouds: Clouds, state: ReconcileState): Promise<Reconciled> {
  const stalled = (next: ReconcileState, message: string, stuck: readonly StuckStep[] = []): Reconciled => ({
    done: false,
    requeueAfterMs: onTheBeat(clouds, STALLED_MS),
    state: next,
    status: statusOf(next, "Stuck", message, stuck),
  });
  const find = state.plan.incomplete.length > 0 ? findUnlisted : findRemainder;
  const { stuck, incomplete } = await find(clouds, state.plan);
  if (incomplete[0]) return stalled(state, `${incomplete[0].what} could not be listed: ${incomplete[0].reason}`);
  if (stuck[0])
    return stalled(state, `${stuck[0].address} is left: ${stuck[0].reason}. Drop the state to plan again.`, stuck);
  return { done: true, state, status: statusOf(state, "Done", "Everything that was planned is gone.") };
}
