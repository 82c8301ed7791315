import type { Clouds } from "../access/clouds.ts";
import { Execution } from "../executor/execution.ts";
import { unlessAborted } from "../model/abort.ts";
import type { Reconciled, ReconcileOptions, ReconcileState, ReconcileStatus, StepRecord } from "../model/api.ts";
import { CloudError } from "../model/cloud-error.ts";
import { START_AFRESH } from "../model/dialect.ts";
import { formatDuration } from "../model/duration.ts";
import { RefusedError } from "../model/errors.ts";
import type { StuckStep } from "../model/events.ts";
import { planIdOf } from "../model/plan-id.ts";
import type { TeardownRequest } from "../model/request.ts";
import { isCurrent } from "../model/stored-plan.ts";
import { asSentence, listSome, plural, printable } from "../model/text.ts";
import { deletionLimitBlockers } from "../planner/deletion-limit.ts";
import { progressIn, unfinishedInState } from "../resume/unfinished.ts";
import { describeBlockers } from "./blockers.ts";
import { planRequest } from "./plan.ts";
import { checkPermissionsTogether } from "./reconcile-permissions.ts";
import { findArrivals, findRemainder, findStillLeft, findUnlisted } from "./remainder.ts";

const MOST_NAMED = 5;
const STALLED_MS = 30_000;
const AFTER_ERROR_MS = 5000;
// Callers that come back on the same beat have their reads merged.
const BEAT_MS = 1000;
// Every call checks the whole state, and its caller stores it, so a large plan gets fewer and fuller calls.
const REST_PER_STEP_MS = 0.3;
const MOST_REST_MS = 3000;
const TIMED_OUT = "timeout";

/** Settles as the work does, unless the caller's signal or deadline comes first. */
type Bounded = <T>(work: Promise<T>) => Promise<T>;

/** One pass. It acts only on the plan inside `stored`, and any new plan is returned unstarted, to be stored first. */
export async function reconcileOnce(
  clouds: Clouds,
  request: TeardownRequest,
  stored: ReconcileState | undefined,
  options: ReconcileOptions,
): Promise<Reconciled> {
  const { clock } = clouds;
  const { timeoutMs } = options;
  const deadline = new AbortController();
  const timer =
    timeoutMs === undefined ? undefined : clock.setTimeout(() => deadline.abort(late(timeoutMs)), timeoutMs);
  const bounded: Bounded = (work) => unlessAborted(unlessAborted(work, options.signal), deadline.signal);
  try {
    const current = stored && isCurrent(stored.plan, request);
    return await (current ? advance(clouds, stored, options, bounded) : bounded(planAgain(clouds, request, stored)));
  } catch (error) {
    return failed(clouds, stored, error);
  } finally {
    if (timer !== undefined) clock.clearTimeout(timer);
  }
}

function late(timeoutMs: number): CloudError {
  const message = `The clouds had not answered within ${formatDuration(timeoutMs)}. If that repeats, a cloud is down or this work needs more time.`;
  return new CloudError("transient", message, { code: TIMED_OUT });
}

/** A cloud's failure, as a status. Any other error is thrown again. */
function failed(clouds: Clouds, state: ReconcileState | undefined, error: unknown): Reconciled {
  if (!(error instanceof CloudError)) throw error;
  const passing = error.errorClass === "throttled" || error.errorClass === "transient";
  const waitMs = passing ? (error.retryAfterMs ?? AFTER_ERROR_MS) : STALLED_MS;
  const status = statusOf(state, "CloudError", error.message);
  return callAgain(clouds, waitMs, state, status);
}

function callAgain(
  clouds: Clouds,
  waitMs: number,
  state: ReconcileState | undefined,
  status: ReconcileStatus,
): Reconciled {
  return { done: false, requeueAfterMs: onTheBeat(clouds, waitMs), state, status };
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

async function planAgain(
  clouds: Clouds,
  request: TeardownRequest,
  stored: ReconcileState | undefined,
): Promise<Reconciled> {
  const plan = await planRequest(clouds, request, stored && unfinishedInState(stored, request));
  const state: ReconcileState = { version: 1, planId: planIdOf(plan), plan, progress: {} };
  if (plan.blockers.length > 0) {
    return callAgain(clouds, STALLED_MS, state, statusOf(state, "Blocked", describeBlockers(plan.blockers)));
  }
  return {
    done: false,
    requeueAfterMs: 0,
    state,
    status: statusOf(state, "Planned", `Planned ${plural(plan.steps.length, "step")}.`),
  };
}

async function advance(
  clouds: Clouds,
  stored: ReconcileState,
  { onEvent, withhold }: ReconcileOptions,
  bounded: Bounded,
): Promise<Reconciled> {
  const { plan } = stored;
  const overLimit = deletionLimitBlockers(plan.steps, clouds.settings.guards.maxDeletions);
  if (overLimit.length > 0) throw new RefusedError("too-many-deletions", describeBlockers(overLimit));
  const execution = new Execution(plan, clouds, { emit: (event) => onEvent?.(event), persist: async () => {} });
  const { index, unfinished } = execution;
  const { done, records } = progressIn(stored);
  for (const id of done) index.finish(id);
  let cutShort: CloudError | undefined;
  try {
    await bounded(execution.prepare());
    if (Object.keys(stored.progress).length === 0) await bounded(checkPermissionsTogether(clouds, execution));
    await bounded(execution.run(records, withhold)).catch((error: unknown) => {
      if (!(error instanceof CloudError) || error.code !== TIMED_OUT) throw error;
      cutShort = error;
    });
  } finally {
    execution.stop();
  }

  const progress: Record<string, true | StepRecord> = {};
  plan.steps.forEach(({ id }, position) => {
    // A step whose turn did not come before the deadline keeps the record that it had.
    const record = index.isDone({ id }) || (unfinished.get(id)?.record ?? (cutShort && records.get(id)));
    if (record) progress[position] = record;
  });
  const state: ReconcileState = { ...stored, progress };
  if (index.doneCount === plan.steps.length)
    return bounded(conclude(clouds, state)).catch((error: unknown) => failed(clouds, state, error));
  const hasMoved =
    index.doneCount > done.size ||
    [...unfinished].some(([id, { record }]) => record.attempts > (records.get(id)?.attempts ?? 0));
  if (cutShort && !hasMoved) return failed(clouds, state, cutShort);
  const { stuck, underWay: moving } = execution;
  const dueMs = moving.reduce((least, run) => Math.min(least, run.nextLookMs()), STALLED_MS);
  const waitMs = cutShort ? 0 : Math.max(dueMs, Math.min(MOST_REST_MS, plan.steps.length * REST_PER_STEP_MS));
  const first = stuck[0] ?? moving[0]?.diagnosis();
  const waiting = first
    ? ` Waiting for ${first.address}${first.code === "not-finished" ? "" : `: ${first.reason}`}.`
    : "";
  const status = stuck[0]
    ? statusOf(
        state,
        "Stuck",
        `${stuck[0].address} is stuck: ${stuck[0].reason}. ${asSentence(stuck[0].remedy)}`,
        stuck,
      )
    : statusOf(state, "Deleting", `${index.doneCount} of ${plan.steps.length} steps done.${waiting}`);
  return callAgain(clouds, waitMs, state, status);
}

async function conclude(clouds: Clouds, state: ReconcileState): Promise<Reconciled> {
  const stalled = (message: string, stuck: readonly StuckStep[] = []): Reconciled =>
    callAgain(clouds, STALLED_MS, state, statusOf(state, "Stuck", message, stuck));
  const find = state.plan.incomplete.length > 0 ? findUnlisted : findRemainder;
  const { stuck: newcomers, incomplete } = await find(clouds, state.plan);
  const stuck = [
    ...newcomers,
    ...(await findArrivals(clouds, state.plan)),
    ...(await findStillLeft(clouds, state.plan)),
  ];
  if (incomplete[0]) return stalled(`${incomplete[0].what} could not be listed: ${incomplete[0].reason}`);
  if (stuck[0]) {
    const { address, code, reason, remedy } = stuck[0];
    const advice = code === "newcomer" ? "" : `${asSentence(remedy)} `;
    const others = stuck.slice(1).map((each) => each.address);
    const more = others.length > 0 ? ` Also left: ${listSome(others, MOST_NAMED)}.` : "";
    return stalled(`${address} is left: ${reason}. ${advice}${START_AFRESH}.${more}`, stuck);
  }
  const message =
    state.plan.request.action === "free" ? "Nothing is stuck any more." : "Everything that was planned is gone.";
  return { done: true, state, status: statusOf(state, "Done", message) };
}
