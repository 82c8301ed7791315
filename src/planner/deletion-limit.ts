import type { Blocker, Step } from "../model/plan.ts";

export function deletionLimitBlockers(steps: readonly Step[], ...limits: readonly (number | undefined)[]): Blocker[] {
  const limit = Math.min(...limits.map((each) => each ?? Number.POSITIVE_INFINITY));
  const deletions = steps.filter(({ goal }) => goal === "deleted");
  if (deletions.length <= limit) return [];
  return [
    {
      address: (deletions.find(({ via }) => !via) ?? deletions[0])?.address ?? "",
      code: "too-many-deletions",
      reason: `the plan deletes ${deletions.length} resources, and the limit is ${limit}`,
      remedy: "Narrow the selection, or raise --max-deletions (and maxDeletions in the configuration, if it is set).",
    },
  ];
}
