// What one pass over a Machine or a Cluster comes to.
import { CloudError, InputError, type Reconciled } from "../index.ts";
import { printable } from "../model/text.ts";
import { ANNOTATIONS, annotationOf, isBeingMoved, keyOf, type Note } from "./annotations.ts";
import type { Watched } from "./informer.ts";
import { AFTER_REJECTION_MS, rejectionOf, type Standing, standingOf } from "./standing.ts";

/** A login that worked when an object was hooked may stop working long before the object is deleted. */
export const CHECK_AGAIN_MS = 3_600_000;
const WHILE_PAUSED_MS = 30_000;

/** A note that is left out stays as it is, and null removes one. */
export interface Outcome {
  readonly standing?: Standing;
  readonly notes?: Partial<Record<Note, string | null>>;
  readonly againMs?: number;
}

/** Adds or removes our hook. */
export interface Patch {
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly finalizers?: readonly string[];
  readonly spec?: object;
}

export function outcomeOf(result: Reconciled): Outcome & { readonly standing: Standing } {
  return { standing: standingOf(result, ANNOTATIONS), againMs: result.requeueAfterMs };
}

export function refused(message: string): Outcome {
  return { standing: { phase: "Refused", message: printable(message) }, againMs: AFTER_REJECTION_MS };
}

export function paused(what: string): Outcome {
  const standing = { phase: "Paused", message: `${what} is paused, so nothing is deleted.` };
  return { standing, againMs: WHILE_PAUSED_MS };
}

export function rejected(error: unknown): Outcome {
  const { phase, message } = rejectionOf(error, ANNOTATIONS);
  // The provider's own advice is to write the scope in the address, but a providerID has no place for one.
  const isAmbiguous = error instanceof InputError && error.code === "ambiguous-scope";
  const advice = `. Name one in the annotation ${keyOf("scope")}.`;
  const standing = { phase, message: isAmbiguous ? message.replace(/\. [A-Z].*$|\.$/, advice) : message };
  return { standing, againMs: AFTER_REJECTION_MS };
}

/** For a labelled object that the operator comes to while it cannot add a hook. A verdict on its cloud stands. */
export function notHooked(object: Watched, why: "paused" | "deleted"): Outcome {
  const outdated = [undefined, "NotHooked", ...(why === "deleted" ? ["Invalid"] : [])];
  if (isBeingMoved(object) || !outdated.includes(annotationOf(object, "phase"))) return {};
  const message =
    why === "paused"
      ? `The ${object.kind} is paused. The operator hooks it once it is no longer paused.`
      : `The ${object.kind} was deleted before the operator could hook it, so the operator deletes nothing for it. Look for its leftovers with teardown scan.`;
  return { standing: { phase: "NotHooked", message } };
}

/** For a cloud that does not answer. Any other error is thrown again. */
export function unanswered(error: unknown): Outcome {
  if (!(error instanceof CloudError)) throw error;
  return { standing: { phase: "CloudError", message: error.message }, againMs: AFTER_REJECTION_MS };
}
