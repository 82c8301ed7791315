import { command, type Hold } from "../../../src/model/index.ts";
import { selectsLabels } from "../../common/label-selector.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { kubectl } from "../objects/kubectl.ts";
import { BUDGETS } from "../objects/resource-types.ts";
import { type Budget, idOf, isDeleting, isReady, type Pod } from "../objects/shapes.ts";
import { canStillRun } from "./spec.ts";

/** The Eviction API asks no budget about the others. */
export function answersToBudgets(pod: Pod): boolean {
  return canStillRun(pod) && pod.status?.phase !== "Pending" && !isDeleting(pod);
}

export function budgetsOver(pod: Pod, budgets: readonly Budget[]): Budget[] {
  return budgets.filter(({ spec }) => spec?.selector && selectsLabels(spec.selector, pod.metadata.labels));
}

export function budgetAddress(context: KubernetesContext, budget: Budget): string {
  return context.address("object", `poddisruptionbudgets.policy/${idOf(budget)}`);
}

/** Why an eviction would be refused now, by the API server's own rules, so that none is sent too early. */
export function budgetHold(context: KubernetesContext, pod: Pod, inNamespace: readonly Budget[]): Hold | undefined {
  const budgets = answersToBudgets(pod) ? budgetsOver(pod, inNamespace) : [];
  const [budget] = budgets;
  if (!budget) return undefined;
  const see = `see ${command(...kubectl(context.scope, "describe", BUDGETS, budget.metadata))}`;
  if (budgets.length > 1) {
    return {
      code: "disruption-budget",
      reason: `the disruption budgets ${budgets.map(idOf).join(" and ")} overlap, so the API refuses every eviction`,
      remedy: `change their selectors so that only one covers the pod; ${see}`,
    };
  }
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  const unreadyMayGo =
    budget.spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" ||
    (currentHealthy >= desiredHealthy && desiredHealthy > 0);
  if (disruptionsAllowed > 0 || (!isReady(pod) && unreadyMayGo)) return undefined;
  return {
    code: "disruption-budget",
    reason: `the disruption budget ${idOf(budget)} allows no eviction: it needs ${desiredHealthy} healthy and has ${currentHealthy}`,
    remedy: `add a healthy replica on another node, or relax the budget, and run the same command again; ${see}`,
  };
}
