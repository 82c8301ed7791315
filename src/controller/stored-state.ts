import { gunzipSync, gzipSync } from "node:zlib";
import { InputError, type ReconcileState, RefusedError } from "../index.ts";

const MOST_UNPACKED_BYTES = 64 * 2 ** 20;

/** A state as one string. A plan repeats its addresses, so it shrinks well, and the API server cannot prune it. */
export function packState(state: ReconcileState, mostBytes: number): string {
  const packed = gzipSync(JSON.stringify(state)).toString("base64");
  if (packed.length <= mostBytes) return packed;
  throw new RefusedError(
    "plan-too-large",
    `A plan of ${state.plan.steps.length} steps does not fit in the object. Split it, or use teardown apply.`,
  );
}

/** Only the outline is checked here: `reconcile` checks the rest before it acts. */
export function unpackState(packed: string | undefined): ReconcileState | undefined {
  if (packed === undefined) return undefined;
  try {
    const json = gunzipSync(Buffer.from(packed, "base64"), { maxOutputLength: MOST_UNPACKED_BYTES });
    const state: ReconcileState = JSON.parse(json.toString());
    if (state.plan.request && Array.isArray(state.plan.blockers)) return state;
  } catch {
    // Reported below, like a state of the wrong shape.
  }
  throw new InputError("bad-state", "The stored state is damaged. Remove it, and the operator plans again.");
}
