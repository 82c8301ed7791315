import type { Clock } from "../model/clock.ts";

// A `Date` header counts whole seconds, so a smaller difference says nothing.
const LEAST_SKEW_MS = 2000;

/** A cloud's own time, learnt from its replies. */
export class CloudClock {
  readonly #ours: Clock;
  #skewMs = 0;

  constructor(ours: Clock) {
    this.#ours = ours;
  }

  now(): number {
    return this.#ours.now() + this.#skewMs;
  }

  /** The cloud wrote `date` at some moment between `sentAt` and now. */
  learn(date: string | undefined, sentAt: number): void {
    const theirs = Date.parse(date ?? "");
    if (Number.isNaN(theirs)) return;
    const [least, most] = [theirs - this.#ours.now(), theirs - sentAt];
    const agrees = (skewMs: number): boolean => skewMs > least - LEAST_SKEW_MS && skewMs < most + LEAST_SKEW_MS;
    if (!agrees(this.#skewMs)) this.#skewMs = least;
  }
}
