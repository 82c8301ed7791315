// The check of a whole plan before its first change.

import { lookTwice } from "../access/absence.ts";
import type { Clouds } from "../access/clouds.ts";
import { alone, type View, viewOfPlan } from "../access/view.ts";
import { readNeighbourhood } from "../discovery/neighbourhood.ts";
import { findSelected } from "../discovery/selected-now.ts";
import { uniqueBy } from "../model/collections.ts";
import { exceptionFor } from "../model/filter/matching.ts";
import { PLAN_AGAIN } from "../model/hold.ts";
import type { Blocker } from "../model/plan.ts";
import { protectionOf } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import type { Graph } from "../planner/graph.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { type Refusal, refusalsIn } from "./check.ts";

export interface Survey {
  /** The steps that may no longer happen, by id. */
  readonly refusals: ReadonlyMap<string, Refusal>;
  /** What has changed since the plan, each cause once. */
  readonly drift: readonly Blocker[];
}

/** What one look at the whole plan shows. */
interface Sight {
  readonly refusals: ReadonlyMap<string, Refusal>;
  readonly newcomers: readonly Blocker[];
}

/** Only reads. What is already gone or done is progress, which `index` is told of, and no drift. */
export async function survey(clouds: Clouds, index: PlanIndex): Promise<Survey> {
  const view = alone(viewOfPlan(index.plan));
  const [first, second = first] = await lookTwice<Sight>(
    view,
    (each) => lookAtPlan(clouds, index, each),
    ({ refusals, newcomers }) => refusals.size + newcomers.length > 0,
  );
  // A stale read can look like drift, so only what both looks show counts.
  const [refusals, causes] = [new Map<string, Refusal>(), new Map<string, Blocker>()];
  for (const { id, address, name } of index.plan.steps) {
    const refusal = first.refusals.has(id) ? second.refusals.get(id) : undefined;
    if (!refusal) continue;
    refusals.set(id, refusal);
    if (!refusal.cause && !causes.has(address)) causes.set(address, { address, name, ...refusal.hold });
  }
  const earlier = new Set(first.newcomers.map(({ address }) => address));
  return { refusals, drift: [...causes.values(), ...second.newcomers.filter(({ address }) => earlier.has(address))] };
}

async function lookAtPlan(clouds: Clouds, index: PlanIndex, view: View): Promise<Sight> {
  const { steps } = index.plan;
  const owners = new Set(steps.flatMap(({ origin, via }) => (origin === "part" && via ? [via] : [])));
  const containers = [...owners].filter((owner) => !index.dooms(owner) && !index.keeps(owner));
  const subjects = steps.map((step) => ({ step }));
  const [graph, matching] = await Promise.all([
    readNeighbourhood(clouds, view, index, subjects, { containers }),
    // Things turn stale all the time, which makes no plan wrong.
    index.options.stale ? [] : findSelected(clouds, index, view),
  ]);
  noteProgress(graph, index);
  const contained = containers
    .flatMap((container) => graph.from(container, "takes"))
    .flatMap(({ as, to, volatile }) => (as === "content" && !volatile ? (graph.nodes.get(to) ?? []) : []));
  const refusals = refusalsIn(graph, index, []);
  for (const { id, address, goal } of steps) {
    const node = graph.nodes.get(address);
    if (!node || node.kind.goals[goal]?.observe?.(node.resource, index.options).state === "reached")
      refusals.delete(id);
  }
  return { refusals, newcomers: newcomersAmong([...matching, ...contained], index) };
}

/** What is gone shows how far an earlier run came, even without its journal. The rules need to know that. */
function noteProgress({ gone }: Graph, index: PlanIndex): void {
  for (const { id, address } of index.plan.steps) {
    if (gone.has(address) && index.step(address)?.origin !== "link") index.begin(id);
  }
}

function newcomersAmong(selected: readonly Seen[], index: PlanIndex): Blocker[] {
  return uniqueBy(selected, ({ address }) => address)
    .filter(({ address, resource }) => !index.dooms(address) && !index.keeps(address) && !protectionOf(resource))
    .filter((seen) => !exceptionFor(index.filter, seen))
    .map(({ address, resource: { name } }) => ({
      address,
      name,
      code: "newcomer",
      reason: "the same targets and filters now select it, but it is not in the plan",
      remedy: PLAN_AGAIN,
    }));
}
