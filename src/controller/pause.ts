import { type Clock, sleep } from "../model/clock.ts";

/** Sleeps, but ends early and quietly if the signal aborts. */
export function pause(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  return sleep(clock, delayMs, signal).catch(() => {});
}

/** Waits for `work`, but no longer than this. The work goes on. */
export async function atMost(clock: Clock, limitMs: number, work: Promise<unknown>): Promise<void> {
  const over = new AbortController();
  await Promise.race([work, pause(clock, limitMs, over.signal)]).finally(() => over.abort());
}
