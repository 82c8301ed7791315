import type { Teardown } from "../model/api.ts";
import { REQUEST_KEYS, reword, rewordAll } from "../model/dialect.ts";
import { TeardownError } from "../model/errors.ts";
import type { RunEvent } from "../model/events.ts";

interface Listening {
  readonly onEvent?: (event: RunEvent) => void;
}

function listening<T extends Listening>(options: T | undefined): T | undefined {
  const onEvent = options?.onEvent;
  return onEvent ? { ...options, onEvent: (event: RunEvent) => onEvent(rewordAll(event, REQUEST_KEYS)) } : options;
}

async function reworded<T>(work: Promise<T>): Promise<T> {
  try {
    return rewordAll(await work, REQUEST_KEYS);
  } catch (error) {
    if (!(error instanceof TeardownError)) throw error;
    const message = reword(error.message, REQUEST_KEYS);
    throw Object.assign(error, { message }, "drift" in error && { drift: rewordAll(error.drift, REQUEST_KEYS) });
  }
}

/** The same engine, whose advice names the keys of a request in place of the command line's flags. */
export function withRequestKeys(teardown: Teardown): Teardown {
  return {
    ...teardown,
    plan: (request, options) => reworded(teardown.plan(request, options)),
    apply: (plan, options) => reworded(teardown.apply(plan, listening(options))),
    free: (request, options) => reworded(teardown.free(request, listening(options))),
    reconcile: (request, state, options) => reworded(teardown.reconcile(request, state, listening(options))),
    explain: (target, options) => reworded(teardown.explain(target, options)),
    scan: (clouds, options) => reworded(teardown.scan(clouds, options)),
  };
}
