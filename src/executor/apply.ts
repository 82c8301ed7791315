import type { Clouds } from "../access/clouds.ts";
import { Journal, newRunId } from "../journal/journal.ts";
import { unlessAborted } from "../model/abort.ts";
import type { ApplyOptions, JournalStore } from "../model/api.ts";
import { formatDuration } from "../model/duration.ts";
import { messageOf } from "../model/errors.ts";
import type { RunEvent, RunResult, StuckStep } from "../model/events.ts";
import type { Incomplete, Plan } from "../model/plan.ts";
import { Execution } from "./execution.ts";
import { checkPermissions } from "./preflight.ts";

const DEFAULT_TIMEOUT_MS = 1_800_000;

/** What is left that the plan did not know of. */
export interface Remainder {
  readonly stuck: readonly StuckStep[];
  readonly incomplete: readonly Incomplete[];
}

export interface ApplyContext extends ApplyOptions {
  readonly clouds: Clouds;
  readonly journals: JournalStore;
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
  await unlessAborted(
    execution.prepare().then(() => checkPermissions(execution)),
    signal,
  );
  const unlock = await journals.lock(lockKeys(plan), runId);
  try {
    const users: Record<string, string> = {};
    for (const { place } of execution.lanes.values()) users[place.cloud.name] = place.cloud.session.identity.user ?? "";
    const startedAt = clouds.clock.now();
    journal = await Journal.begin(journals, { id: runId, startedAt, users, plan }, () => execution.stop());
    emit({ type: "started", at: startedAt, runId, steps: plan.steps.length });
    clouds.onWrite = emit;
    clouds.onChange = (place) => execution.nudge(place);
    const remainder = await runToEnd(execution, journal, context);
    clouds.onWrite = undefined;
    const result = summarise(execution, remainder, signal, runId, clouds.clock.now() - startedAt);
    emit({ type: "summary", at: clouds.clock.now(), ...result });
    return result;
  } finally {
    await journal?.close();
    await unlock();
  }
}

// By whose cloud it is and not by scope, since two scopes may name one cloud.
function lockKeys({ clouds, steps }: Plan): string[] {
  const ids = new Map(clouds.map(({ provider, scope, id }) => [`${provider}@${scope}`, id]));
  const keys = steps.map(({ address }) => {
    const split = address.indexOf(":");
    return `${address.slice(split + 1)} in ${ids.get(decodeURIComponent(address.slice(0, split)))}`;
  });
  return [...new Set(keys)];
}

async function runToEnd(execution: Execution, journal: Journal, context: ApplyContext): Promise<Remainder> {
  const { clouds, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = context;
  const timeout = new AbortController();
  const stop = (): void => {
    execution.stop();
    timeout.abort(
      new Error(signal?.aborted ? "it was interrupted" : `the timeout of ${formatDuration(timeoutMs)} passed`),
    );
  };
  const timer = clouds.clock.setTimeout(stop, timeoutMs);
  signal?.addEventListener("abort", stop);
  try {
    if (signal?.aborted) stop();
    await execution.run();
    const { index, stuck, unfinished } = execution;
    const reported = new Set(stuck.map(({ step }) => step));
    const cutShort = signal?.aborted ? [] : [...unfinished.values()].filter(({ step }) => !reported.has(step.id));
    const { failure } = journal;
    const left = [
      ...stuck,
      ...cutShort.map((run) => (failure ? { ...run.diagnosis(), heldBy: undefined, ...failure } : run.diagnosis())),
    ];
    if (index.done.size < index.plan.steps.length) return { stuck: left, incomplete: [] };
    return await unlessAborted(context.verify(), timeout.signal).catch((error) => ({
      stuck: [],
      incomplete: [{ what: "the last look for anything left", reason: messageOf(error) }],
    }));
  } finally {
    clouds.clock.clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    execution.stop();
  }
}

function summarise(
  { index }: Execution,
  remainder: Remainder,
  signal: AbortSignal | undefined,
  runId: string,
  durationMs: number,
): RunResult {
  const { plan, done } = index;
  const { stuck } = remainder;
  const reported = new Set(stuck.map(({ step }) => step));
  const pending = plan.steps.filter(({ id }) => !done.has(id) && !reported.has(id)).map(({ id }) => id);
  const incomplete = [...new Map([...plan.incomplete, ...remainder.incomplete].map((gap) => [gap.what, gap])).values()];
  const finished = stuck.length + pending.length + incomplete.length === 0;
  return {
    runId,
    outcome: finished ? "done" : signal?.aborted ? "interrupted" : "left",
    durationMs,
    done: done.size,
    deleted: plan.steps.filter(({ id, goal }) => goal === "deleted" && done.has(id)).length,
    stuck,
    pending,
    incomplete,
  };
}
