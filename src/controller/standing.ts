// Where an object stands, and how its phase, its conditions and its Events say so.
import type { Condition } from "../../providers/kubernetes/operator/index.ts";
import { InputError, type Plan, type Reconciled, RefusedError } from "../index.ts";
import { type Dialect, reword } from "../model/dialect.ts";
import { formatMoment } from "../model/moment.ts";
import { plural, printable } from "../model/text.ts";
import type { Recorder, Subject } from "./recorder.ts";

/** A refusal may pass by itself, as when a permission is granted. */
export const AFTER_REJECTION_MS = 60_000;

const STALLED_PHASES = ["Blocked", "Stuck", "CloudError", "Refused", "Invalid"];
const UNPROTECTED_PHASES = ["NotHooked", "PartlyHooked"];

/** Where an object stands, in a word and a sentence. */
export interface Standing {
  readonly phase: string;
  readonly message: string;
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
  const naming = dialect.naming && status.message.includes(" as a target") ? ` ${dialect.naming}` : "";
  return { phase: status.reason, message: `${reword(status.message, dialect)}${ending}${naming}` };
}

/** An error that is the object's own affair, as its standing. Any other is thrown again. */
export function rejectionOf(error: unknown, dialect: Dialect): Standing {
  if (!(error instanceof InputError || error instanceof RefusedError)) throw error;
  return {
    phase: error instanceof InputError ? "Invalid" : "Refused",
    message: printable(reword(error.message, dialect).replace(/^the /, "The ")).slice(0, 2000),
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

/** It keeps its time of transition for as long as its status stays the same. */
export function conditionOf(
  type: string,
  holds: boolean,
  { phase: reason, message }: Standing,
  before: readonly Condition[] | undefined,
  now: number,
): Condition {
  const status = holds ? "True" : "False";
  const same = before?.find((each) => each.type === type && each.status === status);
  return { type, status, reason, message, lastTransitionTime: same?.lastTransitionTime ?? formatMoment(now) };
}
