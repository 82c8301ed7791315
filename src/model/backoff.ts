import type { Random } from "./clock.ts";

/** Doubles from 200 ms up to `capMs`, with jitter, and is never less than the server asked for. */
export function backoffMs(failures: number, capMs: number, random: Random, retryAfterMs = 0): number {
  const ceilingMs = Math.min(capMs, 100 * 2 ** Math.min(failures, 20));
  return Math.ceil(Math.max(retryAfterMs, ceilingMs / 2) + (random() * ceilingMs) / 2);
}
