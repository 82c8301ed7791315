import type { Clouds } from "../access/clouds.ts";
import { Journal, newRunId } from "../journal/journal.ts";
import { unlessAborted, within } from "../model/abort.ts";
import { idOf, isUniversalId } from "../model/address.ts";
import type { ApplyOptions, JournalStore } from "../model/api.ts";
import { CloudError } from "../model/cloud-error.ts";
import { uniqueBy } from "../model/collections.ts";
import { DriftError } from "../model/drift-error.ts";
import { DEFAULT_TIMEOUT_MS, formatDuration } from "../model/duration.ts";
import { messageOf } from "../model/errors.ts";
import type { RunEvent, RunResult, StuckStep } from "../model/events.ts";
import { PLAN_AGAIN } from "../model/hold.ts";
import { type Incomplete, type Plan, stepId } from "../model/plan.ts";
import { printable } from "../model/text.ts";
import { Execution } from "./execution.ts";
import { checkPermissions } from "./preflight.ts";
import { survey } from "./survey.ts";

/** What is left that the plan did not know of. */
export interface Remainder {
  readonly stuck: readonly StuckStep[];
  readonly incomplete: readonly Incomplete[];
}

export interface ApplyContext extends ApplyOptions {
  readonly clouds: Clouds;
  readonly journals: JournalStore;
  /** The plan was made a moment ago, so it is its own check. */
  readonly isFresh: boolean;
  /** The steps that an earlier run of it may have taken. */
  begun(): Promise<Iterable<string>>;
  /** Called once every step is done. */
  verify(): Promise<Remainder>;
}

/** Runs a plan to its end, under a lock and with a journal. */
export async function applyPlan(plan: Plan, context: ApplyContext): Promise<RunResult> {
  const { clouds, journals, signal, onEvent } = context;
  const runId = newRunId(clouds.clock, clouds.settings.random);
  let journal: Journal | undefined;
  const emit = (event: RunEvent): void => {
    journal?.record(event);
    try {
      onEvent?.(event);
    } catch (error) {
      clouds.settings.logger?.debug("the event listener threw", { error: messageOf(error) });
    }
  };
  const execution = new Execution(plan, clouds, { emit, persist: async () => journal?.flush() });
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = context;
  const deadline = clouds.clock.now() + timeoutMs;
  const checking = within(checkBeforeStarting(execution, context), clouds.clock, timeoutMs);
  const notices = await unlessAborted(checking, signal);
  const unlock = await journals.lock(lockKeys(execution), runId);
  try {
    const users: Record<string, string> = {};
    for (const { place } of execution.lanes.values()) users[place.cloud.name] = place.cloud.session.identity.user ?? "";
    const startedAt = clouds.clock.now();
    journal = await Journal.begin(journals, { id: runId, startedAt, users, plan }, () => execution.stop());
    emit({ type: "started", at: startedAt, runId, steps: plan.steps.length });
    for (const notice of notices) emit(notice);
    clouds.onWrite = emit;
    clouds.onChange = (place) => execution.nudge(place);
    const remainder = await runToEnd(execution, journal, deadline, context);
    clouds.onWrite = undefined;
    const result = summarise(execution, remainder, signal, runId, clouds.clock.now() - startedAt);
    emit({ type: "summary", at: clouds.clock.now(), ...result });
    return result;
  } finally {
    await journal?.close();
    await unlock();
  }
}

/** Changes nothing. Throws if the plan may not run, and else resolves with what the run must say first. */
async function checkBeforeStarting(execution: Execution, context: ApplyContext): Promise<RunEvent[]> {
  const { clouds, strict, isFresh, begun } = context;
  await execution.prepare();
  if (isFresh && !strict) return checkPermissions(execution).then(() => []);
  for (const id of await begun()) execution.index.begin(id);
  const surveying = survey(clouds, execution.index).catch((error: unknown) => {
    if (strict || !(error instanceof CloudError)) throw error;
    return error;
  });
  const [found] = await Promise.all([surveying, checkPermissions(execution)]);
  const at = clouds.clock.now();
  if (found instanceof CloudError) {
    const message = `The plan could not be checked as a whole, so each step is checked only just before it runs: ${found.message}`;
    return [{ type: "warning", at, message }];
  }
  const drift = found.drift.map(execution.shared.advise);
  const [first] = drift;
  if (first && strict) {
    const what = `${first.address}${drift.length > 1 ? ` and ${drift.length - 1} more have` : " has"} drifted`;
    const message = `The plan is out of date: ${what}. Nothing was changed. ${PLAN_AGAIN}`;
    throw new DriftError(printable(message), drift);
  }
  for (const [id, refusal] of found.refusals) execution.refusals.set(id, refusal);
  return first ? [{ type: "drifted", at, drift }] : [];
}

// By whose cloud it is and not by scope, since two scopes may name one cloud.
function lockKeys(execution: Execution): string[] {
  const { index } = execution;
  const steps = index.plan.steps.filter(({ address }) => !index.isOutOfSight(address));
  const keys = steps.map((step) => {
    const { id, region } = execution.laneOf(step).place.cloud.session.identity;
    const resource = step.address.slice(step.address.indexOf(":") + 1);
    return isUniversalId(idOf(step.address)) ? resource : `${resource} in ${id}${region ? ` ${region}` : ""}`;
  });
  return [...new Set(keys)];
}

async function runToEnd(
  execution: Execution,
  journal: Journal,
  deadline: number,
  context: ApplyContext,
): Promise<Remainder> {
  const { clouds, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = context;
  const timeout = new AbortController();
  const stop = (): void => {
    execution.stop();
    timeout.abort(
      new Error(signal?.aborted ? "it was interrupted" : `the timeout of ${formatDuration(timeoutMs)} passed`),
    );
  };
  const timer = clouds.clock.setTimeout(stop, Math.max(0, deadline - clouds.clock.now()));
  signal?.addEventListener("abort", stop);
  try {
    if (signal?.aborted) stop();
    await execution.run();
    const { index, stuck } = execution;
    const cutShort = signal?.aborted ? [] : execution.underWay;
    const { failure } = journal;
    const left = [
      ...stuck,
      ...cutShort.map((run) => (failure ? { ...run.diagnosis(), heldBy: undefined, ...failure } : run.diagnosis())),
    ];
    if (index.doneCount < index.plan.steps.length) return { stuck: left, incomplete: [] };
    return await unlessAborted(context.verify(), timeout.signal).catch((error) => ({
      stuck: [],
      incomplete: [{ what: "the final check for remaining resources", reason: messageOf(error) }],
    }));
  } finally {
    clouds.clock.clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    execution.stop();
  }
}

/** What the plan itself had to leave, as the steps that it would have been. */
export function leftBy({ left = [] }: Plan): StuckStep[] {
  return left.map((hold) => ({ ...hold, step: stepId(hold.address, "deleted"), goal: "deleted", tried: [] }));
}

function summarise(
  { index }: Execution,
  remainder: Remainder,
  signal: AbortSignal | undefined,
  runId: string,
  durationMs: number,
): RunResult {
  const { plan } = index;
  const stuck = [...remainder.stuck, ...leftBy(plan)];
  const reported = new Set(stuck.map(({ step }) => step));
  const pending = plan.steps.filter((step) => !index.isDone(step) && !reported.has(step.id)).map(({ id }) => id);
  const incomplete = uniqueBy([...plan.incomplete, ...remainder.incomplete], ({ what }) => what);
  const finished = stuck.length + pending.length + incomplete.length === 0;
  return {
    runId,
    outcome: finished ? "done" : signal?.aborted ? "interrupted" : "left",
    durationMs,
    done: index.doneCount,
    deleted: plan.steps.filter((step) => step.goal === "deleted" && index.isDone(step)).length,
    stuck,
    pending,
    incomplete,
  };
}
