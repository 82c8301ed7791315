import type { Clock } from "../model/clock.ts";
import type { RunEvent } from "../model/events.ts";
import type { Step } from "../model/plan.ts";

type StepEvent = Extract<RunEvent, { readonly step: string }>;

/** The fields that every event about a step has. */
export function about({ id, address, goal }: Step, clock: Clock): Pick<StepEvent, "at" | "step" | "address" | "goal"> {
  return { at: clock.now(), step: id, address, goal };
}
