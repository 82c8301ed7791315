import type { Reconciled, ReconcileState, RunEvent, Teardown, TeardownRequest } from "../index.ts";
import { parseAddress } from "../model/address.ts";
import type { ReconcileOptions } from "../model/api.ts";
import type { Metrics } from "./metrics.ts";
import type { Log } from "./options.ts";
import { nameOf, type Subject } from "./recorder.ts";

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
