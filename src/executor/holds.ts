// What a step says when it cannot finish, and the cause is not one that the rules or its provider have named.

import { CloudError, type ErrorClass } from "../model/cloud-error.ts";
import { formatDuration } from "../model/duration.ts";
import { messageOf } from "../model/errors.ts";
import type { StuckStep } from "../model/events.ts";
import type { Hold } from "../model/hold.ts";
import type { Plan, Step } from "../model/plan.ts";
import type { Provider } from "../model/provider.ts";
import { command } from "../model/text.ts";

const MOST_GAPS_NAMED = 5;
const AGAIN = "then run the same command again.";

const REMEDIES: Partial<Record<ErrorClass, string>> = {
  forbidden: `Grant the missing permission to these credentials, ${AGAIN}`,
  unauthenticated: `Renew the credentials, ${AGAIN}`,
  throttled: `Wait for the API to be less busy or lower --api-share, ${AGAIN}`,
  transient: `Wait for the API to answer, ${AGAIN}`,
};

/** What we could not look at, and so may hold a resource. */
export function unseenBy({ incomplete }: Plan, { tagCaveat }: Provider): string {
  const unlisted = incomplete.slice(0, MOST_GAPS_NAMED).map(({ what }) => what);
  const gaps = unlisted.length > 0 ? `teardown could not list ${unlisted.join(", ")}.` : undefined;
  return [gaps, tagCaveat].filter(Boolean).join(" ");
}

/** `unseen` says what we could not look at. `explain` sees no more than the check has seen, so it is not advised. */
export function holdOfError(error: unknown, unseen = ""): Hold {
  if (!(error instanceof CloudError)) {
    return {
      code: "failed",
      reason: messageOf(error),
      remedy: "Run the same command again with --debug. If the error repeats, report it as a bug.",
    };
  }
  if (error.hold) return error.hold;
  const { errorClass: code, message, requestId } = error;
  const words = requestId && !message.includes(requestId) ? `${message} (request ${requestId})` : message;
  if (code !== "blocked")
    return { code, reason: words, remedy: REMEDIES[code] ?? `Fix the problem that the error describes, ${AGAIN}` };
  return {
    code,
    reason: `the cloud refuses the request, and teardown sees nothing that holds the resource. The cloud said: ${words}`,
    remedy: `Use the cloud's own tools to find and remove whatever holds the resource, ${AGAIN}${unseen && ` ${unseen}`}`,
  };
}

export function holdOfDelay(step: Step, state: string | undefined, waitedMs: number, couldForce: boolean): Hold {
  const wait = couldForce
    ? "Run the same command again to keep waiting, or add --force."
    : "Run the same command again to keep waiting.";
  return {
    code: "not-finished",
    reason: `it is still not ${step.goal} after ${formatDuration(waitedMs)}${state ? `; its last known state: ${state}` : ""}`,
    remedy: `${wait} To see what holds the resource, run: ${command("teardown", "explain", step.address)}`,
  };
}

export function stuckStep({ id, address, goal, name }: Step, hold: Hold, tried: readonly string[] = []): StuckStep {
  return { step: id, address, goal, name, ...hold, tried };
}
