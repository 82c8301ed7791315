import { type Clock, sleep } from "../../src/model/index.ts";

const LEAST_GAP_MS = 1000;

/**
 * Spaces out one costly read, and shares it among all who ask meanwhile. A status makes the controller load the whole
 * model, so the longer one takes, the longer the rest before the next. Nobody gets an answer from before they asked.
 */
export class Pacer<T> {
  readonly #clock: Clock;
  #next: Promise<T> | undefined;
  /** Resolves when the read in flight is over, with the time at which the next may start. */
  #restedAt: Promise<number> = Promise.resolve(0);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  ask(read: () => Promise<T>): Promise<T> {
    this.#next ??= this.#start(read);
    return this.#next;
  }

  async #start(read: () => Promise<T>): Promise<T> {
    const waitMs = (await this.#restedAt) - this.#clock.now();
    if (waitMs > 0) await sleep(this.#clock, waitMs);
    this.#next = undefined;
    const startedAt = this.#clock.now();
    const answer = read();
    this.#restedAt = answer.then(
      () => startedAt + Math.max(LEAST_GAP_MS, 2 * (this.#clock.now() - startedAt)),
      () => 0,
    );
    return answer;
  }
}
