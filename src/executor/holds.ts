import { formatDuration } from "../model/duration.ts";
import { CloudError, messageOf } from "../model/errors.ts";
import type { Step } from "../model/plan.ts";
import type { Hold } from "../model/resource.ts";
import { command } from "../model/text.ts";

const AGAIN = "then run the same command again.";
const PLAN_AGAIN = "Plan again to see what has changed, and apply that plan if it is what you want.";

const explain = ({ address }: Step): string => command("teardown", "explain", address);

export function holdOfError(error: unknown, step: Step): Hold {
  if (!(error instanceof CloudError)) {
    return {
      code: "failed",
      reason: messageOf(error),
      remedy: "Run it again with --debug. If it repeats, report it as a bug.",
    };
  }
  if (error.hold) return error.hold;
  const reason =
    error.requestId && !error.message.includes(error.requestId)
      ? `${error.message} (request ${error.requestId})`
      : error.message;
  const remedies = {
    forbidden: `Get that permission, ${AGAIN}`,
    unauthenticated: `Renew the credentials, ${AGAIN}`,
    throttled: `Wait for the API to be less busy or lower --api-share, ${AGAIN}`,
    transient: `Wait for the API to answer, ${AGAIN}`,
  } as Partial<Record<string, string>>;
  return {
    code: error.errorClass,
    reason,
    remedy: remedies[error.errorClass] ?? `See what holds it: ${explain(step)}`,
  };
}

export function holdOfDelay(step: Step, state: string | undefined, waitedMs: number, couldForce: boolean): Hold {
  const wait = couldForce
    ? "Run the same command again to keep waiting, or add --force."
    : "Run the same command again to keep waiting.";
  return {
    code: "not-finished",
    reason: `not ${step.goal} after ${formatDuration(waitedMs)}${state ? `; last seen ${state}` : ""}`,
    remedy: `${wait} To see what holds it: ${explain(step)}`,
  };
}

/** Something that the plan relied on has changed. */
export function drift(code: string, reason: string, heldBy?: string): Hold {
  return { code, reason, heldBy, remedy: PLAN_AGAIN };
}

export function isDrift({ remedy }: Hold): boolean {
  return remedy === PLAN_AGAIN;
}
