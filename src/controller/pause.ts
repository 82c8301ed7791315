import { type Clock, sleep } from "../model/clock.ts";

/** Sleeps, but ends early and quietly if the signal aborts. */
export function pause(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  return sleep(clock, delayMs, signal).catch(() => {});
}

/** Waits for `work`, but no longer than this, and then resolves with undefined. The work goes on. */
export function atMost<T>(clock: Clock, limitMs: number, work: Promise<T>): Promise<T | undefined> {
  const over = new AbortController();
  const late = pause(clock, limitMs, over.signal).then(() => undefined);
  return Promise.race([work, late]).finally(() => over.abort());
}
