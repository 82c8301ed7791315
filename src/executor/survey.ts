// The check of a whole plan before its first change.
import { lookTwice } from "../access/absence.ts";
import type { Clouds } from "../access/clouds.ts";
import { type View, viewOf } from "../access/view.ts";
import { findSelected } from "../discovery/filters.ts";
import { readNeighbourhood } from "../discovery/neighbourhood.ts";
import type { Address } from "../model/address.ts";
import type { Blocker } from "../model/plan.ts";
import { protectionOf } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { type Refusal, refusalsIn } from "./check.ts";
import { PLAN_AGAIN } from "./holds.ts";

export interface Survey {
  /** The steps that may no longer happen, by id. */
  readonly refusals: ReadonlyMap<string, Refusal>;
  /** What has changed since the plan, each cause once. */
  readonly drift: readonly Blocker[];
}

/** Only reads. What is already gone or done is progress, and no drift. */
export async function survey(clouds: Clouds, index: PlanIndex): Promise<Survey> {
  const view: View = { ...viewOf(index.options, index.plan.clouds), look: new Map() };
  const { steps } = index.plan;
  const subjects = steps.map((step) => ({ step }));
  const owners = new Set(steps.flatMap(({ origin, via }) => (origin === "part" && via ? [via] : [])));
  const containers = [...owners].filter((owner) => !index.dooms(owner) && !index.keeps(owner));
  const contained = new Map<Address, Seen>();
  const judged = async (each: View): Promise<Map<string, Refusal>> => {
    const graph = await readNeighbourhood(clouds, each, index, subjects, { containers });
    for (const { as, to, volatile } of containers.flatMap((container) => graph.from(container, "takes"))) {
      const seen = graph.nodes.get(to);
      if (seen && as === "content" && !volatile) contained.set(to, seen);
    }
    // What is gone shows how far an earlier run came, even without its journal.
    for (const { id, address } of steps)
      if (graph.gone.has(address) && index.step(address)?.origin !== "link") index.begin(id);
    const remaining = steps.filter(({ address, goal }) => {
      const node = graph.nodes.get(address);
      return node && node.kind.goals[goal]?.observe?.(node.resource, index.options).state !== "reached";
    });
    const refusals = refusalsIn(graph, index, []);
    return new Map(remaining.flatMap(({ id }) => (refusals.has(id) ? [[id, refusals.get(id) as Refusal]] : [])));
  };
  const [looks, matching] = await Promise.all([
    lookTwice(view, judged, (first) => first.size > 0),
    // Things turn stale all the time, which makes no plan wrong.
    index.tags && !index.options.stale ? findSelected(clouds, index.plan, view) : [],
  ]);
  // A stale read can look like drift, so only what both looks show counts.
  const [first, second = first] = looks;
  const [refusals, causes] = [new Map<string, Refusal>(), new Map<string, Blocker>()];
  for (const { id, address, name } of steps) {
    const refusal = first.has(id) ? second.get(id) : undefined;
    if (!refusal) continue;
    refusals.set(id, refusal);
    if (!refusal.cause && !causes.has(address)) causes.set(address, { address, name, ...refusal.hold });
  }
  return { refusals, drift: [...causes.values(), ...newcomersAmong([...matching, ...contained.values()], index)] };
}

function newcomersAmong(selected: readonly Seen[], index: PlanIndex): Blocker[] {
  return selected
    .filter(({ address, resource }) => !index.dooms(address) && !index.keeps(address) && !protectionOf(resource))
    .map(({ address, resource: { name } }) => ({
      address,
      name,
      code: "newcomer",
      reason: "the request selects it now, and it is not in the plan",
      remedy: PLAN_AGAIN,
    }));
}
