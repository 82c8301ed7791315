// A look is late by half the interval on average, so this costs a chain of steps about 3% of its time.
const SHARE_OF_WAIT = 0.06;
// Once a sibling has finished the rest are due, and each look answers them all.
const SHARE_ONCE_DUE = 0.015;
// Few operations end well before their typical time, so until then looks are up to this share of it apart.
const SHARE_WHILE_EARLY = 0.15;
const LEAST_MS = 50;
const STEADY_MS = 250;
const MOST_MS = 10_000;

/** When to look again at one kind of operation, learnt from those that this run has seen finish. */
export class Pace {
  #typicalMs: number;
  #shortestMs: number | undefined;

  constructor(typicalMs: number) {
    this.#typicalMs = typicalMs;
  }

  get typicalMs(): number {
    return this.#typicalMs;
  }

  learn(tookMs: number): void {
    this.#typicalMs = this.#shortestMs === undefined ? tookMs : 0.8 * this.#typicalMs + 0.2 * tookMs;
    this.#shortestMs = Math.min(this.#shortestMs ?? tookMs, tookMs);
  }

  nextLookMs(waitedMs: number): number {
    const isDue = this.#shortestMs !== undefined && waitedMs >= this.#shortestMs && waitedMs < 2 * this.#typicalMs;
    const share = isDue ? SHARE_ONCE_DUE : SHARE_OF_WAIT;
    const steadyMs = Math.min(MOST_MS, Math.max(STEADY_MS, share * Math.max(waitedMs, this.#typicalMs / 2)));
    // Until one has finished, the first looks come quickly, in case this cloud is faster than most.
    if (this.#shortestMs === undefined) {
      const earlyMs = Math.min(MOST_MS, SHARE_WHILE_EARLY * this.#typicalMs, (this.#typicalMs - waitedMs) / 2);
      return Math.min(Math.max(steadyMs, earlyMs), Math.max(LEAST_MS, waitedMs));
    }
    const soonestMs = this.#shortestMs / 2 - waitedMs;
    return Math.min(MOST_MS, Math.max(soonestMs, Math.min(steadyMs, Math.max(LEAST_MS, waitedMs))));
  }
}
