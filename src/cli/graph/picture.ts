// What there is to draw, for any format. Its text is raw: each format escapes it in its own way.

import type { Plan, Provider, RunEvent, Step } from "../../index.ts";
import { addTo, obtain } from "../../model/collections.ts";
import type { Hold } from "../../model/hold.ts";
import { stepId } from "../../model/plan.ts";
import { compareText } from "../../model/text.ts";
import { type Contents, contentsOf, passengersByCarrier } from "../views/plan-contents.ts";
import { whyDeleted } from "../views/plan-deletions.ts";
import { groupByOwner } from "../views/plan-groups.ts";
import { outlinePlan } from "../views/plan-outline.ts";
import { kindOf, labelOf, type Named, toDo } from "../views/words.ts";
import { type Span, type Timing, timingOf } from "./timing.ts";

export interface GraphInput {
  readonly plan: Plan;
  readonly events?: readonly RunEvent[];
  /** They say which kinds are machines. Without them, steps are grouped by target alone. */
  readonly providers?: readonly Provider[];
}

export type Fate = "deleted" | "changed" | "kept";

/** The signs that the plan's text uses too. */
export const SIGNS: Readonly<Record<Fate, string>> = { deleted: "−", changed: "~", kept: "=" };

/** A step, or a resource that stays. */
export interface Item {
  readonly index: number;
  readonly fate: Fate;
  /** `delete server`. */
  readonly action: string;
  readonly name: string;
  readonly address: string;
  readonly reason: string;
  readonly sizeGiB?: number;
  readonly step?: Step;
  /** The links that vanish with it, and have no item of their own. */
  readonly along: readonly Step[];
  readonly span?: Span;
  /** What blocks the plan here, or stopped the run. */
  readonly hold?: Hold;
  readonly incoming: Link[];
  readonly outgoing: Link[];
  /** How many items the longest way here passes. */
  depth: number;
}

/** `to` waits for `from`; or, if `to` is no step, it stays and loses `from`. */
export interface Link {
  readonly from: Item;
  readonly to: Item;
  readonly reason: string;
}

export interface Group {
  readonly title: string;
  readonly items: readonly Item[];
}

export interface Picture {
  readonly plan: Plan;
  readonly verdict: string;
  readonly footnotes: readonly string[];
  readonly items: readonly Item[];
  /** Each item is in exactly one. */
  readonly groups: readonly Group[];
  /** The most steps that wait for one another; in a run, the steps that it waited for to the end. */
  readonly chain: readonly Item[];
  readonly timing?: Timing;
}

function itemsOf(plan: Plan, contents: Contents, timing: Timing | undefined): Item[] {
  const items: Item[] = [];
  const carried = passengersByCarrier(contents);
  const blockers = new Map(plan.blockers.map((blocker) => [blocker.address, blocker]));
  const add = (of: Named & Pick<Item, "reason" | "sizeGiB">, fate: Fate, action: string, step?: Step): Item => {
    const { address } = of;
    const reason = step ? whyDeleted(step) : of.reason;
    const span = step && timing?.spans.get(step.id);
    const item: Item = {
      ...{ index: items.length, fate, action, address, reason, step, span, incoming: [], outgoing: [], depth: 0 },
      along: (fate === "deleted" && carried.get(address)) || [],
      name: labelOf(of).slice(kindOf(address).length + 1),
      sizeGiB: fate === "changed" || contents.backings.has(address) ? undefined : of.sizeGiB,
      hold: span?.hold ?? blockers.get(address),
    };
    items.push(item);
    return item;
  };
  const link = (from: Item, to: Item, reason: string): void => {
    const made = { from, to, reason };
    from.outgoing.push(made);
    to.incoming.push(made);
    to.depth = Math.max(to.depth, from.depth + 1);
  };

  const byId = new Map<string, Item>();
  // Whatever waits for a link that is not drawn waits for what that link waits for.
  const behind = new Map<string, Item[]>();
  const itemsFor = (id: string): Item[] => behind.get(id) ?? [];
  for (const step of plan.steps.filter(({ goal }) => goal !== "marked")) {
    const earlier = new Map<Item, string>();
    const [direct, bridged] = [
      step.after.filter((edge) => byId.has(edge.step)),
      step.after.filter((edge) => !byId.has(edge.step)),
    ];
    for (const edge of [...direct, ...bridged])
      for (const first of itemsFor(edge.step)) obtain(earlier, first, () => edge.reason);
    if (contents.passengers.has(step)) {
      behind.set(step.id, [...earlier.keys()]);
      continue;
    }
    const fate = step.goal === "deleted" ? "deleted" : "changed";
    const item = add(step, fate, toDo(step.goal, kindOf(step.address)), step);
    for (const [first, reason] of earlier) link(first, item, reason);
    byId.set(step.id, item);
    behind.set(step.id, [item]);
  }
  for (const { address, kept, losses } of [...contents.kept, ...contents.changed]) {
    if (!kept && losses.length === 0) continue;
    const changed = { ...contents.named(address), reason: "it is not deleted, but it loses a link" };
    const item = kept
      ? add(kept, "kept", `keep ${kindOf(address)}`)
      : add(changed, "changed", `change ${kindOf(address)}`);
    const takers = losses.flatMap(
      (loss) => byId.get(stepId(contents.passengers.get(loss) ?? loss.address, "deleted")) ?? [],
    );
    for (const taker of new Set(takers)) link(taker, item, "it loses a link, but is not deleted");
  }
  return items;
}

function groupsOf(items: readonly Item[], plan: Plan, { isMachine, named }: Contents): Group[] {
  const owners = new Map<string, string>();
  for (const [owner, steps] of groupByOwner(plan.steps, isMachine)) {
    for (const { address } of steps) owners.set(address, owner);
  }
  const owned = new Map<string | undefined, Item[]>();
  for (const item of items) {
    addTo(owned, owners.get(item.address) ?? owners.get(item.incoming[0]?.from.address ?? ""), item);
  }

  // Like machines then have like diagrams, whatever their ids, and share one layout.
  const byPlace = (a: Item, b: Item): number =>
    a.depth - b.depth ||
    compareText(a.action, b.action) ||
    a.outgoing.length - b.outgoing.length ||
    a.incoming.length - b.incoming.length;
  const groups: Group[] = [];
  const loose: Item[] = [];
  for (const [address, members] of owned) {
    if (address === undefined) continue;
    if (members.length === 1 && !isMachine(address)) loose.push(...members);
    else groups.push({ title: labelOf(named(address)), items: members.sort(byPlace) });
  }
  const troubled = (group: Group): number => Number(group.items.some((item) => item.hold));
  groups.sort((a, b) => b.items.length - a.items.length || a.title.localeCompare(b.title, "en", { numeric: true }));
  return [{ title: "On their own", items: loose }, ...groups, { title: "Kept", items: owned.get(undefined) ?? [] }]
    .filter((group) => group.items.length > 0)
    .sort((a, b) => troubled(b) - troubled(a));
}

function chainOf(items: readonly Item[], timing: Timing | undefined): Item[] {
  const lateness = (item: Item): number => (timing ? (item.span?.end ?? -1) : item.step ? item.depth : -1);
  const latest = (among: readonly Item[]): Item | undefined => {
    let best: Item | undefined;
    for (const item of among) if (lateness(item) >= (best ? lateness(best) : 0)) best = item;
    return best;
  };
  const chain: Item[] = [];
  for (let at = latest(items); at; at = latest(at.incoming.map(({ from }) => from))) chain.push(at);
  return chain.reverse();
}

/** Unless `everyStep` is set, a plan's links that vanish by themselves are folded into what takes them along. */
export function pictureOf({ plan, events, providers = [] }: GraphInput, everyStep = false): Picture {
  const timing = events?.length ? timingOf(events) : undefined;
  const found = contentsOf(plan, providers);
  // A run may have waited for any step.
  const contents = everyStep || timing ? { ...found, passengers: new Map() } : found;
  const items = itemsOf(plan, contents, timing);
  const { verdict, footnotes } = outlinePlan(plan, { providers });
  return {
    plan,
    verdict,
    footnotes,
    items,
    groups: groupsOf(items, plan, contents),
    chain: chainOf(items, timing),
    timing,
  };
}
