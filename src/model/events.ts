import type { Address } from "./address.ts";
import type { Hold } from "./hold.ts";
import type { Blocker, Incomplete, Plan } from "./plan.ts";

interface StepEvent {
  /** Milliseconds since 1970. */
  readonly at: number;
  readonly step: string;
  readonly address: Address;
  readonly goal: string;
}

/** All that a run has to say. `apply --json` prints these, and the journal holds them. New types may be added. */
export type RunEvent =
  | { readonly type: "started"; readonly at: number; readonly runId: string; readonly steps: number }
  /** Before the first change: what has changed since the plan was made. The steps that it concerns will not run. */
  | { readonly type: "drifted"; readonly at: number; readonly drift: readonly Blocker[] }
  /** Its predecessors are confirmed, and its machine has started. */
  | (StepEvent & { readonly type: "step-started" })
  /** About to call the cloud. `forced` says what, for an escalation. */
  | (StepEvent & { readonly type: "step-acting"; readonly attempt: number; readonly forced?: string })
  /** It is taking a while, or its reason for waiting has changed. */
  | (StepEvent & { readonly type: "step-waiting"; readonly reason: string; readonly hold?: Hold })
  /** Seen to have reached its goal. `acted` is false if it needed no call from us. */
  | (StepEvent & { readonly type: "step-done"; readonly acted: boolean })
  | (StepEvent & { readonly type: "step-stuck"; readonly hold: Hold })
  /** A change that was sent to a cloud, and how it was answered. */
  | {
      readonly type: "request";
      readonly at: number;
      readonly cloud: string;
      readonly request: string;
      /** `ok`, or the error's class. */
      readonly outcome: string;
      /** The API's own code for a failure, such as `Conflict`. */
      readonly code?: string;
      readonly requestId?: string;
    }
  | { readonly type: "warning"; readonly at: number; readonly message: string; readonly address?: Address }
  | ({ readonly type: "summary"; readonly at: number } & RunResult);

export interface RunResult {
  readonly runId: string;
  /** `done`: every step was seen to reach its goal. `left`: something remains. `interrupted`: the signal aborted. */
  readonly outcome: "done" | "left" | "interrupted";
  readonly durationMs: number;
  /** How many steps reached their goal, and how many of those were deletions. */
  readonly done: number;
  readonly deleted: number;
  /** The steps that could not finish, each with what holds it. */
  readonly stuck: readonly StuckStep[];
  /** The steps that did not finish only because of one in `stuck`, or of an interruption. */
  readonly pending: readonly string[];
  readonly incomplete: readonly Incomplete[];
}

export interface StuckStep extends Hold {
  readonly step: string;
  readonly address: Address;
  readonly goal: string;
  readonly name?: string;
  /** The forceful steps that were tried. */
  readonly tried: readonly string[];
  /** The same action with the cloud's own CLI. Given only where nothing stands in its way but our own access. */
  readonly native?: string;
}

/** A run, as its journal tells it. */
export interface Run {
  readonly id: string;
  readonly startedAt: number;
  /** The local user and host. */
  readonly operator: string;
  /** Who that was in each cloud, by `<provider>@<scope>`. */
  readonly users: Readonly<Record<string, string>>;
  readonly plan: Plan;
  readonly events: readonly RunEvent[];
  /** Absent if it is still running, or was killed. */
  readonly result?: RunResult;
}

/** A run without its plan and events. */
export interface RunSummary extends Omit<Run, "plan" | "events"> {
  readonly request: Plan["request"];
  /** How many resources it has seen gone, and how many its plan deletes. */
  readonly deleted: number;
  readonly planned: number;
}

export interface RunList {
  readonly runs: readonly RunSummary[];
  /** How many older journals were left unread. */
  readonly more: number;
}

export function summaryOf({ plan, events, ...run }: Run): RunSummary {
  // Counted from the events, since a run that was killed has no result.
  const deleted = events.filter((event) => event.type === "step-done" && event.goal === "deleted").length;
  return {
    ...run,
    request: plan.request,
    deleted,
    planned: plan.steps.filter(({ goal }) => goal === "deleted").length,
  };
}
