import {
  InputError,
  type Reconciled,
  type ReconcileState,
  RefusedError,
  type RunEvent,
  type Teardown,
  type TeardownRequest,
} from "../index.ts";
import { parseAddress } from "../model/address.ts";
import { printable } from "../model/text.ts";
import type { Metrics } from "./metrics.ts";
import type { Log } from "./options.ts";
import { nameOf, type Recorder, type Subject } from "./recorder.ts";

/** A refusal may pass by itself, as when a permission is granted. */
export const AFTER_REJECTION_MS = 60_000;

const STALLED_PHASES = ["Blocked", "Stuck", "CloudError", "Refused", "Invalid"];

/** Where an object stands, in a word and a sentence. */
export interface Standing {
  readonly phase: string;
  readonly message: string;
}

export type Advance = (
  subject: Subject,
  request: TeardownRequest,
  state: ReconcileState | undefined,
  signal: AbortSignal,
) => Promise<Reconciled>;

/** `reconcile`, with each change logged and counted under the object that asked for it. */
export function advanceWith(teardown: Teardown, log: Log, metrics: Metrics): Advance {
  return (subject, request, state, signal) => {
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
    return teardown.reconcile(request, state, { signal, onEvent });
  };
}

export function standingOf({ status, state }: Reconciled): Standing {
  const absent = status.reason === "Done" ? state?.plan.absent[0] : undefined;
  const note = absent ? printable(` ${absent.target} was not found in ${absent.lookedIn}.`) : "";
  return { phase: status.reason, message: `${status.message}${note}` };
}

/** An error that is the object's own affair, as its standing. Any other is thrown again. */
export function rejectionOf(error: unknown): Standing {
  if (!(error instanceof InputError || error instanceof RefusedError)) throw error;
  return {
    phase: error instanceof InputError ? "Invalid" : "Refused",
    message: printable(error.message).slice(0, 2000),
  };
}

export function isStalled(phase: string): boolean {
  return STALLED_PHASES.includes(phase);
}

export function announce(record: Recorder, subject: Subject, { phase, message }: Standing): Promise<void> {
  return record(subject, isStalled(phase) ? "Warning" : "Normal", phase, message);
}
