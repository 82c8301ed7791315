// What a plan that was stored says about the run that it belongs to.
import { digest } from "./digest.ts";
import type { Plan } from "./plan.ts";
import type { TeardownRequest } from "./request.ts";

/** Whether `reconcile` acts on this plan for this request. Otherwise it plans again. */
export function isCurrent(plan: Plan, request: TeardownRequest): boolean {
  return plan.blockers.length === 0 && digest(plan.request) === digest(request);
}

/** Whether it took over from a run that had begun. */
export function isResumed({ halfCut, steps }: Plan): boolean {
  return halfCut !== undefined || steps.some(({ origin }) => origin === "leftover");
}
