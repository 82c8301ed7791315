// How a long plan is folded. Everything here takes one pass over the steps or their edges.
import type { Step } from "../../index.ts";
import { idOf } from "../../model/address.ts";
import { groupBy, obtain } from "../../model/collections.ts";
import { compareText, formatSize } from "../../model/text.ts";
import type { Contents } from "./plan-contents.ts";
import type { Section } from "./sections.ts";
import { withoutShortcuts } from "./shortcuts.ts";
import { kindOf, labelOf, type Named, toDo, totalSize } from "./words.ts";

const MOST_NAMES = 6;
/** No further name is added to a line that has this many characters of them. */
const NAMES_WIDTH = 80;
const MOST_REASONS = 2;
const MOST_RULES = 10;

type Sized = Named & { readonly sizeGiB?: number };

function byKind(resources: readonly Sized[]): [string, Sized[]][] {
  const kinds = [...groupBy(resources, ({ address }) => kindOf(address))];
  return kinds.sort(([kindA, a], [kindB, b]) => b.length - a.length || compareText(kindA, kindB));
}

function countOf(kind: string, resources: readonly Sized[]): string {
  const size = totalSize(resources);
  return `${resources.length} × ${kind}${size > 0 ? ` (${formatSize(size)})` : ""}`;
}

/** `3 × port, 2 × volume (200 GiB)`, the commonest kind first. */
export function countByKind(resources: readonly Sized[]): string {
  return byKind(resources)
    .map(([kind, same]) => countOf(kind, same))
    .join(", ");
}

/** A line for each kind, with its first few names, or else ids. */
export function nameByKind(resources: readonly Sized[]): string[] {
  return byKind(resources).map(([kind, same]) => {
    const names: string[] = [];
    for (const { name, address } of same.slice(0, MOST_NAMES)) {
      if (names.join().length < NAMES_WIDTH) names.push(name || idOf(address));
    }
    const others = same.length > names.length ? ` and ${same.length - names.length} more` : "";
    return `${countOf(kind, same)}: ${names.join(", ")}${others}`;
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
  readonly from: string;
  readonly to: string;
  readonly reasons: Set<string>;
  readonly first: Set<Step>;
  readonly later: Set<Step>;
}

function describeSide(steps: ReadonlySet<Step>): string {
  const [step] = steps;
  if (!step) return "";
  return toDo(step.goal, steps.size === 1 ? labelOf(step) : `${steps.size} × ${kindOf(step.address)}`);
}

/** The edges between these steps. Unless `each` is set, those with the same kinds and goals are one rule. */
function rulesAmong(steps: readonly Step[], each: boolean): Rule[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const keyOf = (step: Step): string => (each ? step.id : `${step.goal}:${kindOf(step.address)}`);
  const rules = new Map<string, Rule>();
  for (const step of steps) {
    for (const { step: id, reason } of step.after) {
      const first = byId.get(id);
      if (!first) continue;
      const [from, to] = [keyOf(first), keyOf(step)];
      const fresh = (): Rule => ({ from, to, reasons: new Set(), first: new Set(), later: new Set() });
      const rule = obtain(rules, `${from} ${to}`, fresh);
      rule.reasons.add(reason);
      rule.first.add(first);
      rule.later.add(step);
    }
  }
  return [...rules.values()];
}

/** The first few rules of the order, without those that only repeat what others imply. With `verbose`, every edge. */
export function orderSection({ steps, passengers }: Contents, verbose: boolean): Section {
  const rules = rulesAmong(verbose ? steps : steps.filter((step) => !passengers.has(step)), verbose);
  const firstToSay = new Set(Array.from(groupBy(rules, ({ reasons }) => [...reasons][0]).values(), ([rule]) => rule));
  const needed = verbose ? rules : withoutShortcuts(rules, (rule) => rule.from === rule.to || firstToSay.has(rule));
  const rows = (verbose ? needed : needed.slice(0, MOST_RULES)).map(({ reasons, first, later }) => ({
    text: `${describeSide(first)}, then ${describeSide(later)}`,
    notes: [...reasons].slice(0, MOST_REASONS),
  }));
  return { title: "Why in this order", mark: ">", colour: "cyan", rows, more: needed.length - rows.length };
}
