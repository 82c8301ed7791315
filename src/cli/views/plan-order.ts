// The section of a plan that explains its order.
import type { Step } from "../../index.ts";
import { groupBy, obtain } from "../../model/collections.ts";
import type { Contents } from "./plan-contents.ts";
import type { Section } from "./sections.ts";
import { withoutShortcuts } from "./shortcuts.ts";
import { kindOf, labelOf, toDo } from "./words.ts";

const MOST_REASONS = 2;
const MOST_RULES = 10;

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
