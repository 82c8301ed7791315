import {
  InputError,
  type Plan,
  type Reconciled,
  type ReconcileState,
  RefusedError,
  type RunEvent,
  type Teardown,
  type TeardownRequest,
} from "../index.ts";
import { parseAddress } from "../model/address.ts";
import type { ReconcileOptions } from "../model/api.ts";
import { type Dialect, reword } from "../model/dialect.ts";
import { plural, printable } from "../model/text.ts";
import type { Metrics } from "./metrics.ts";
import type { Log } from "./options.ts";
import { nameOf, type Recorder, type Subject } from "./recorder.ts";

/** A refusal may pass by itself, as when a permission is granted. */
export const AFTER_REJECTION_MS = 60_000;

const STALLED_PHASES = ["Blocked", "Stuck", "CloudError", "Refused", "Invalid"];
const UNPROTECTED_PHASES = ["NotHooked", "PartlyHooked"];

/** Where an object stands, in a word and a sentence. */
export interface Standing {
  readonly phase: string;
  readonly message: string;
}

export type Advance = (
  subject: Subject,
  request: TeardownRequest,
  state: ReconcileState | undefined,
  options: Omit<ReconcileOptions, "onEvent">,
) => Promise<Reconciled>;

/** `reconcile`, with each change logged and counted under the object that asked for it. */
export function advanceWith(teardown: Teardown, log: Log, metrics: Metrics): Advance {
  return (subject, request, state, options) => {
    const onEvent = (event: RunEvent): void => {
      const about = { kind: subject.kind, object: nameOf(subject) };
      if (event.type === "warning") log("warn", event.message, about);
      if (!("step" in event)) return;
      const { address, goal } = event;
      if (event.type === "step-acting") log("info", "Acting.", { ...about, address, goal, forced: event.forced });
      if (event.type !== "step-done") return;
      log("info", "Confirmed.", { ...about, address, goal });
      const { provider, kind } = parseAddress(address);
      if (goal === "deleted") metrics.deleted.inc({ provider, kind });
    };
    return teardown.reconcile(request, state, { ...options, onEvent });
  };
}

/** A sentence, with a space before it, about the targets that a plan did not find. Empty if it found them all. */
export function absenceIn({ absent: [first, ...others] }: Plan): string {
  if (!first) return "";
  const what = first.filter === undefined ? `${first.target} was not found` : `Nothing of ${first.target} matched`;
  const more = others.length > 0 ? ` The same is true of ${plural(others.length, "other target")}.` : "";
  return printable(` ${what} in ${first.lookedIn}.${more}`);
}

export function standingOf({ done, status, state }: Reconciled, dialect: Dialect): Standing {
  // The operator never widens a stored plan by itself, so the user must be told how to have a new one made.
  const needsNewPlan = status.reason === "Stuck" && /plan again/i.test(status.message);
  const ending = done ? absenceIn(state.plan) : needsNewPlan ? ` ${dialect.afresh}.` : "";
  return { phase: status.reason, message: `${reword(status.message, dialect)}${ending}` };
}

/** An error that is the object's own affair, as its standing. Any other is thrown again. */
export function rejectionOf(error: unknown, dialect: Dialect): Standing {
  if (!(error instanceof InputError || error instanceof RefusedError)) throw error;
  return {
    phase: error instanceof InputError ? "Invalid" : "Refused",
    message: printable(reword(error.message, dialect)).slice(0, 2000),
  };
}

export function isStalled(phase: string): boolean {
  return STALLED_PHASES.includes(phase);
}

export function needsAttention(phase: string): boolean {
  return isStalled(phase) || UNPROTECTED_PHASES.includes(phase);
}

export function announce(record: Recorder, subject: Subject, { phase, message }: Standing): Promise<void> {
  return record(subject, needsAttention(phase) ? "Warning" : "Normal", phase, message);
}
