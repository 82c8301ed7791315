import type { StepRecord } from "../model/api.ts";
import type { StuckStep } from "../model/events.ts";
import type { Hold } from "../model/hold.ts";
import type { Step } from "../model/plan.ts";
import type { Cleared } from "../model/provider.ts";
import { command } from "../model/text.ts";
import type { Refusal } from "./check.ts";
import { holdOfDelay, stuckStep } from "./holds.ts";
import type { Shared } from "./shared.ts";
import { about } from "./step-events.ts";

const SLOW_AFTER_MS = 30_000;

/** What was last seen of a step's resource, as far as its diagnosis needs that. */
interface LastSight {
  readonly status: string | undefined;
  /** An escalation applies to it. */
  readonly hasRung: boolean;
  /** The step's action with the cloud's own CLI. */
  native(): readonly string[] | undefined;
}

/** Why one step has not finished, and what the user is told of that. It decides nothing. */
export class StepStatus {
  hold: Hold | undefined;
  /** How far the cloud has come, while nothing holds the resource. */
  detail: string | undefined;
  /** The last that the rules had against the step. */
  refusal: Refusal | undefined;
  readonly #step: Step;
  readonly #shared: Shared;
  #accessHold: Hold | undefined;
  #announced: string | undefined;
  #cleared = 0;

  constructor(step: Step, shared: Shared) {
    this.#step = step;
    this.#shared = shared;
  }

  /** The other step, if the rules stop this one only because of that. */
  get cause(): StuckStep | undefined {
    const cause = this.refusal?.hold === this.hold ? this.refusal?.cause : undefined;
    return cause && this.#shared.advise(cause);
  }

  /** The present hold is that of a call which the rules allowed, and which failed only for want of access or of an answer. */
  blameAccess(): void {
    this.#accessHold = this.hold;
  }

  /** Says why the step waits, if that has changed. */
  announce(hold: Hold | undefined, { startedAt }: StepRecord): void {
    const { clock, emit, advise } = this.#shared;
    const slow = clock.now() - startedAt >= SLOW_AFTER_MS;
    const reason = hold?.reason ?? (slow ? (this.detail ?? `not yet ${this.#step.goal}`) : undefined);
    if (reason === undefined || reason === this.#announced) return;
    this.#announced = reason;
    emit({ type: "step-waiting", ...about(this.#step, clock), reason, hold: hold && advise(hold) });
  }

  announceCleared({ count, what }: Cleared): void {
    const { clock, emit } = this.#shared;
    this.#cleared += count;
    this.hold = undefined;
    this.detail = `${this.#cleared.toLocaleString("en-US")} ${what} deleted so far`;
    emit({ type: "step-waiting", ...about(this.#step, clock), reason: this.detail });
  }

  diagnosis({ startedAt, forced }: StepRecord, { status, hasRung, native }: LastSight): StuckStep {
    const { view, clock, advise } = this.#shared;
    const couldForce = !view.options.force && hasRung;
    const hold = this.hold ?? holdOfDelay(this.#step, this.detail ?? status, clock.now() - startedAt, couldForce);
    // Whatever else stops the step is a reason not to make the same change by hand.
    const words = hold === this.#accessHold ? native() : undefined;
    return { ...stuckStep(this.#step, advise(hold), forced), native: words?.length ? command(...words) : undefined };
  }
}
