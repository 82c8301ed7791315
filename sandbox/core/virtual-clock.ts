import { createClock } from "@sinonjs/fake-timers";
import type { Clock } from "../../src/model/clock.ts";

const START = Date.UTC(2030, 0, 1);
// How long to wait in real time for a timer to appear, before calling it a hang.
const HANG_AFTER_MS = 20_000;

const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** A clock that jumps to the next timer whenever the program has nothing else to do. It touches no global. */
export class VirtualClock implements Clock {
  readonly #timers = createClock(START);
  readonly #held = new Set<Promise<unknown>>();

  now(): number {
    return this.#timers.now;
  }

  setTimeout(callback: () => void, delayMs: number): unknown {
    return this.#timers.setTimeout(callback, Math.max(0, Math.ceil(delayMs)));
  }

  clearTimeout(timer: unknown): void {
    this.#timers.clearTimeout(timer as never);
  }

  hold<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#held.delete(settled);
    const settled: Promise<unknown> = work.then(forget, forget);
    this.#held.add(settled);
    return work;
  }

  /** Moves time until `work` settles. Throws if it waits for something that will never happen. */
  async run<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    const finish = (): void => {
      settled = true;
    };
    work.then(finish, finish);
    let idleSince: number | undefined;
    for (await this.#settle(); !settled; await this.#settle()) {
      if (this.#timers.countTimers() > 0) {
        idleSince = undefined;
        this.#timers.next();
        continue;
      }
      idleSince ??= performance.now();
      if (performance.now() - idleSince > HANG_AFTER_MS)
        throw new Error("hang: the work is waiting, but no timer is set");
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
    return work;
  }

  /** Lets this much time pass. */
  advance(ms: number): Promise<void> {
    return this.run(new Promise((resolve) => this.setTimeout(resolve, ms)));
  }

  async #settle(): Promise<void> {
    await nextTurn();
    while (this.#held.size > 0) {
      await Promise.all(this.#held);
      await nextTurn();
    }
  }
}
