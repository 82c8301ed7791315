import type { View } from "../access/view.ts";
import type { Clock, Random } from "../model/clock.ts";
import type { RunEvent } from "../model/events.ts";
import type { Hold } from "../model/hold.ts";
import type { Step } from "../model/plan.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import type { Refusal } from "./check.ts";

/** What the steps of one run share. */
export interface Shared {
  readonly clock: Clock;
  readonly random: Random;
  readonly view: View;
  readonly index: PlanIndex;
  readonly refusals: ReadonlyMap<string, Refusal>;
  readonly mayWait: boolean;
  /** Completes the commands that a remedy suggests. */
  advise<T extends Hold>(hold: T): T;
  emit(event: RunEvent): void;
  /** Has the step begun anew once these are done. False if they cannot come first. */
  defer(step: Step, edges: Step["after"]): boolean;
  /** Resolves once all that was emitted is on disk. Rejects if it cannot be, or if the run has been stopped. */
  beforeChange(): Promise<void>;
}
