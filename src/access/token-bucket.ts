import type { Clock } from "../model/clock.ts";
import type { RateLimit } from "../model/provider.ts";

// Requests do not arrive as evenly as they leave, so this much refill is left unspent.
const JITTER_SECONDS = 0.2;
const SLOWDOWN = 0.7;
const RECOVERY = 0.05;
const SLOWEST = 0.1;

/** Our share of one published limit. It slows down when throttled, and recovers as calls succeed. */
export class TokenBucket {
  readonly #clock: Clock;
  readonly #capacity: number;
  readonly #fullPerMs: number;
  #pace = 1;
  #tokens: number;
  #filledAt: number;
  #slowedAt = Number.NEGATIVE_INFINITY;

  constructor({ burst, perSecond }: RateLimit, share: number, clock: Clock) {
    this.#clock = clock;
    // Others keep their whole share of the refill, so they need less than that share of the burst: a quarter at 0.5.
    const reserve = Math.max(burst * (1 - share) ** 2, perSecond * JITTER_SECONDS, 1);
    this.#capacity = Math.max(1, burst - reserve);
    this.#fullPerMs = (perSecond * share) / 1000;
    this.#tokens = this.#capacity;
    this.#filledAt = clock.now();
  }

  /** How long until a call of this cost may go. */
  waitMs(cost: number): number {
    this.#refill();
    const missing = Math.min(cost, this.#capacity) - this.#tokens;
    return missing > 0 ? Math.ceil(missing / (this.#fullPerMs * this.#pace)) : 0;
  }

  /** May leave the bucket in debt, which later callers wait out. */
  spend(cost: number): void {
    this.#tokens -= cost;
  }

  succeeded(): void {
    this.#refill();
    this.#pace = Math.min(1, this.#pace + RECOVERY);
  }

  throttled(): void {
    this.#refill();
    this.#tokens = Math.min(this.#tokens, 0);
    // Calls that were in flight together are refused together: that is one signal, not many.
    if (this.#filledAt - this.#slowedAt < 1000) return;
    this.#slowedAt = this.#filledAt;
    this.#pace = Math.max(SLOWEST, this.#pace * SLOWDOWN);
  }

  #refill(): void {
    const now = this.#clock.now();
    const gained = Math.max(0, now - this.#filledAt) * this.#fullPerMs * this.#pace;
    this.#tokens = Math.min(this.#capacity, this.#tokens + gained);
    this.#filledAt = now;
  }
}
