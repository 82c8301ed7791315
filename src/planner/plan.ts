import type { Blocker, Plan, Step } from "../model/plan.ts";
import { compareText } from "../model/text.ts";
import type { Discovered } from "./discovery.ts";
import { holdTheGround } from "./inside-out.ts";
import { Objections } from "./objections.ts";
import { orderSteps, withoutUndefined } from "./ordering.ts";
import { addPrecautions } from "./precautions.ts";
import { decideScope, stays } from "./scope.ts";
import { draftSteps } from "./steps.ts";

/** The first of each key, in the order of the keys. */
function distinct<T extends object>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const byKey = new Map<string, T>();
  for (const item of items) if (!byKey.has(keyOf(item))) byKey.set(keyOf(item), item);
  return [...byKey].sort(([a], [b]) => compareText(a, b)).map(([, item]) => withoutUndefined(item));
}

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

/** Pure: the same discovery gives the same plan. */
export function makePlan(discovered: Discovered, maxDeletions: number | undefined): Plan {
  const { request, roots, keep } = discovered;
  const scope = decideScope(discovered);
  const objections = new Objections(scope, keep);
  const draft = draftSteps(scope);
  addPrecautions(scope, roots, draft);
  holdTheGround(scope, draft);
  const steps = orderSteps(draft);
  const blockers = [
    ...discovered.blockers,
    ...objections.blockers,
    ...deletionLimitBlockers(steps, request.maxDeletions, maxDeletions),
  ];
  const kept = [...objections.kept, ...discovered.passedOver].filter(({ address }) => !scope.doomed.has(address));
  const halfCut = discovered.halfCut.filter(({ address }) => !stays(scope, address));
  return {
    version: 1,
    request: withoutUndefined(request),
    clouds: discovered.clouds,
    steps,
    kept: distinct(kept, ({ address }) => address),
    blockers: distinct(blockers, ({ address, code, heldBy }) => `${address} ${code} ${heldBy}`),
    warnings: distinct(
      [...discovered.warnings, ...objections.warnings],
      ({ code, message, address }) => `${code} ${address} ${message}`,
    ),
    incomplete: distinct([...discovered.incomplete, ...objections.incomplete], ({ what }) => what),
    absent: distinct(discovered.absent, ({ target }) => target),
    ...(halfCut.length > 0 && { halfCut: distinct(halfCut, ({ address }) => address) }),
  };
}
