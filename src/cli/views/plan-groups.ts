// How a long plan is folded. Everything here takes one pass over the steps or their edges.
import type { Step } from "../../index.ts";
import { groupBy, obtain } from "../../model/collections.ts";
import { compareText } from "../../model/text.ts";
import type { Row } from "./sections.ts";
import { formatSize, kindOf, labelOf, toDo, totalSize } from "./words.ts";

const MOST_NAMES = 6;
const MOST_REASONS = 2;

function byKind(steps: readonly Step[]): [string, Step[]][] {
  const kinds = [...groupBy(steps, (step) => kindOf(step.address))];
  return kinds.sort(([kindA, a], [kindB, b]) => b.length - a.length || compareText(kindA, kindB));
}

function countOf(kind: string, steps: readonly Step[]): string {
  const size = totalSize(steps);
  return `${steps.length} × ${kind}${size > 0 ? ` (${formatSize(size)})` : ""}`;
}

/** `3 × port, 2 × volume (200 GiB)`, the commonest kind first. */
export function countByKind(steps: readonly Step[]): string {
  return byKind(steps)
    .map(([kind, same]) => countOf(kind, same))
    .join(", ");
}

/** A line for each kind, with its first few names. */
export function nameByKind(steps: readonly Step[]): string[] {
  return byKind(steps).map(([kind, same]) => {
    const names = same.flatMap(({ name, origin }) => (name && origin !== "link" ? name : [])).slice(0, MOST_NAMES);
    const others = same.length > names.length ? ` and ${same.length - names.length} more` : "";
    return `${countOf(kind, same)}${names.length > 0 ? `: ${names.join(", ")}${others}` : ""}`;
  });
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
  readonly reasons: Set<string>;
  readonly first: Set<Step>;
  readonly later: Set<Step>;
}

function describeSide(steps: ReadonlySet<Step>): string {
  const [step] = steps;
  if (!step) return "";
  return toDo(step.goal, steps.size === 1 ? labelOf(step) : `${steps.size} × ${kindOf(step.address)}`);
}

/** The edges between these steps. Unless `each` is set, those with the same kinds and goals are one row. */
export function orderRows(steps: readonly Step[], each: boolean): Row[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const keyOf = (step: Step): string => (each ? step.id : `${step.goal}:${kindOf(step.address)}`);
  const rules = new Map<string, Rule>();
  for (const step of steps) {
    for (const { step: id, reason } of step.after) {
      const first = byId.get(id);
      if (!first) continue;
      const key = `${keyOf(first)} ${keyOf(step)}`;
      const rule = obtain(rules, key, (): Rule => ({ reasons: new Set(), first: new Set(), later: new Set() }));
      rule.reasons.add(reason);
      rule.first.add(first);
      rule.later.add(step);
    }
  }
  return Array.from(rules.values(), ({ reasons, first, later }) => ({
    text: `${describeSide(first)}, then ${describeSide(later)}`,
    notes: [...reasons].slice(0, MOST_REASONS),
  }));
}
