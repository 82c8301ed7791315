import { lastUnfinished } from "../journal/read.ts";
import type { JournalStore, ReconcileState, StepRecord } from "../model/api.ts";
import { digest } from "../model/digest.ts";
import type { Plan } from "../model/plan.ts";
import { selectionKey, type TeardownRequest } from "../model/request.ts";
import { isResumed } from "../model/stored-plan.ts";

/** What an earlier run of the same request did not finish. */
export interface Unfinished {
  readonly plan: Plan;
  readonly done: ReadonlySet<string>;
  /** The steps that it had begun to act on. */
  readonly begun: ReadonlySet<string>;
  readonly stoppedAt?: number;
}

export async function unfinishedInJournal(
  journals: JournalStore,
  request: TeardownRequest,
): Promise<Unfinished | undefined> {
  const run = await lastUnfinished(journals, request);
  if (!run) return undefined;
  const stepsWith = (type: "step-acting" | "step-done"): Set<string> =>
    new Set(run.events.flatMap((event) => (event.type === type ? [event.step] : [])));
  const stoppedAt = run.events.at(-1)?.at;
  return { plan: run.plan, done: stepsWith("step-done"), begun: stepsWith("step-acting"), stoppedAt };
}

/** A reconcile state's progress, by step id: what is done, and the records of what is under way. */
export function progressIn({ plan, progress }: ReconcileState): {
  done: Set<string>;
  records: Map<string, StepRecord>;
} {
  const [done, records] = [new Set<string>(), new Map<string, StepRecord>()];
  plan.steps.forEach(({ id }, position) => {
    const record = progress[position];
    if (record === true) done.add(id);
    else if (record) records.set(id, record);
  });
  return { done, records };
}

/** A changed request takes over what the old one left only if it still selects the same things. */
export function unfinishedInState(stored: ReconcileState, request: TeardownRequest): Unfinished | undefined {
  const { plan, progress } = stored;
  const started = isResumed(plan) || Object.keys(progress).length > 0;
  if (!started || selectionKey(plan.request) !== selectionKey(request)) return undefined;
  const { done, records } = progressIn(stored);
  const begun = [...records].filter(([, { attempts }]) => attempts > 0).map(([id]) => id);
  return { plan, done, begun: new Set(begun) };
}

const REJECTIONS = ["forbidden", "unauthenticated", "throttled", "blocked"];

/** The steps of this very plan for which its last run made a call that the cloud did not reject. */
export async function effectsInJournal(journals: JournalStore, plan: Plan): Promise<Set<string>> {
  const run = await lastUnfinished(journals, plan.request);
  const [effects, rejected] = [new Set<string>(), new Set<string>()];
  for (const event of run && digest(run.plan.steps) === digest(plan.steps) ? run.events : []) {
    if (!("step" in event)) continue;
    const { step } = event;
    // A step says why it waits only when that changes, so a rejection stands for its retries too.
    if ("hold" in event && REJECTIONS.includes(event.hold?.code ?? "")) {
      rejected.add(step);
      effects.delete(step);
    } else if (event.type === "step-done" || (event.type === "step-acting" && !rejected.has(step))) effects.add(step);
  }
  return effects;
}
