import type { Clock } from "./clock.ts";
import { formatDuration } from "./duration.ts";
import { TeardownError } from "./errors.ts";

/** Settles as `work` does, unless the signal aborts first. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Settles as `work` does, unless it takes longer than the limit. For work that comes before the first change. */
export function within<T>(work: Promise<T>, clock: Clock, limitMs: number | undefined): Promise<T> {
  if (limitMs === undefined) return work;
  const limit = new AbortController();
  const timer = clock.setTimeout(() => limit.abort(timedOut(limitMs)), limitMs);
  return unlessAborted(work, limit.signal).finally(() => clock.clearTimeout(timer));
}

function timedOut(limitMs: number): TeardownError {
  const message =
    `The timeout of ${formatDuration(limitMs)} passed while teardown was still reading from the clouds, and nothing was changed. ` +
    "Run the same command again with a longer --timeout, or with --debug to see which request is slow.";
  return new TeardownError("timeout", message);
}
