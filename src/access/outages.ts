import type { Clock } from "../model/clock.ts";

// About as long as `apply` retries one read.
const DOWN_AFTER_MS = 30_000;
// Silences that are further apart than this are separate faults.
const MOST_GAP_MS = 120_000;
// A service that is down gets little time to answer, so one that has only become slow needs a fresh start.
const FORGET_AFTER_MS = 600_000;

/**
 * `reconcile` cannot wait to see whether a service answers again, as `apply` does. It remembers from call to call
 * instead, and so tells a passing fault from a cloud that is out of reach.
 */
export class Outages {
  readonly #clock: Clock;
  readonly #silences = new Map<string, { readonly since: number; readonly latest: number }>();
  readonly #lasting = new WeakSet<object>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  answered(service: string): void {
    this.#silences.delete(service);
  }

  unanswered(service: string, sentAt: number): void {
    this.#silences.set(service, { since: this.#since(service) ?? sentAt, latest: this.#clock.now() });
  }

  isDown(service: string): boolean {
    return this.#clock.now() - (this.#since(service) ?? Number.POSITIVE_INFINITY) >= DOWN_AFTER_MS;
  }

  /** Records that asking again soon would only give this error again. */
  giveUp(error: object): void {
    this.#lasting.add(error);
  }

  isLasting(error: object): boolean {
    return this.#lasting.has(error);
  }

  #since(service: string): number | undefined {
    const [silence, now] = [this.#silences.get(service), this.#clock.now()];
    const isCurrent = silence && now - silence.latest <= MOST_GAP_MS && now - silence.since <= FORGET_AFTER_MS;
    return isCurrent ? silence.since : undefined;
  }
}
