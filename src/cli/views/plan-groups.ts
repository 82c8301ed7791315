// How a long plan is folded. Everything here takes one pass over the steps or their edges.
import type { Step } from "../../index.ts";
import { groupBy, obtain } from "../../model/collections.ts";
import { compareText } from "../../model/text.ts";
import type { Row } from "./sections.ts";
import { formatSize, kindOf, labelOf, toDo, totalSize } from "./words.ts";

/** `3 × volume (300 GiB)`, the commonest kind first. */
export function countsByKind(steps: readonly Step[]): string[] {
  return [...groupBy(steps, (step) => kindOf(step.address))]
    .sort(([kindA, a], [kindB, b]) => b.length - a.length || compareText(kindA, kindB))
    .map(([kind, same]) => `${same.length} × ${kind}${totalSize(same) > 0 ? ` (${formatSize(totalSize(same))})` : ""}`);
}

/** Groups steps under the first machine that `via` leads to, or else under the target where it ends. */
export function groupByOwner(steps: readonly Step[], isMachine: (address: string) => boolean): Map<string, Step[]> {
  const via = new Map(steps.map((step) => [step.address, step.via]));
  const owners = new Map<string, string>();
  return groupBy(steps, ({ address }) => {
    const trail = new Set([address]);
    let at = address;
    while (!owners.has(at) && !isMachine(at)) {
      const next = via.get(at);
      if (next === undefined || trail.has(next)) break;
      trail.add(next);
      at = next;
    }
    const owner = owners.get(at) ?? at;
    for (const passed of trail) owners.set(passed, owner);
    return owner;
  });
}

interface Rule {
  readonly reason: string;
  readonly first: Set<Step>;
  readonly later: Set<Step>;
}

function describeSide(steps: ReadonlySet<Step>): string {
  const [step] = steps;
  if (!step) return "";
  return toDo(step.goal, steps.size === 1 ? labelOf(step) : `${steps.size} × ${kindOf(step.address)}`);
}

/** The edges between these steps. Unless `each` is set, those with the same kinds, goals and reason are one row. */
export function orderRows(steps: readonly Step[], each: boolean): Row[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const keyOf = (step: Step): string => (each ? step.id : `${step.goal}:${kindOf(step.address)}`);
  const rules = new Map<string, Rule>();
  for (const step of steps) {
    for (const { step: id, reason } of step.after) {
      const first = byId.get(id);
      if (!first) continue;
      const key = `${keyOf(first)} ${keyOf(step)} ${reason}`;
      const rule = obtain(rules, key, (): Rule => ({ reason, first: new Set(), later: new Set() }));
      rule.first.add(first);
      rule.later.add(step);
    }
  }
  return Array.from(rules.values(), ({ reason, first, later }) => ({
    text: `${describeSide(first)}, then ${describeSide(later)}`,
    notes: [reason],
  }));
}
