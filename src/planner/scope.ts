import type { Address } from "../model/address.ts";
import { type Filter, filterOf } from "../model/filter/filter.ts";
import { type Origin, stepId } from "../model/plan.ts";
import { type Options, optionsOf } from "../model/request.ts";
import type { Root } from "./discovered.ts";
import type { Graph } from "./graph.ts";
import type { Takes } from "./relations.ts";
import { judge } from "./rules/judge.ts";
import { findProtected, KEPT_BY_FLAG, protectionAgainst } from "./rules/protection.ts";
import {
  borrowerOf,
  comesOffUsers,
  type Intent,
  isFollowed,
  isSelected,
  type Objection,
  type Protection,
  type Situation,
} from "./rules/situation.ts";
import type { DerivedBirth } from "./sweep/ages.ts";
import { findReprieves } from "./sweep/reprieves.ts";
import type { Sifted } from "./sweep/sift.ts";
import { spareForSweep } from "./sweep/sparing.ts";

/** What goes, and what was within reach but stays. */
export interface Scope extends Situation {
  /** By address, each after the one that brought it in. A container that is only emptied is here too. */
  readonly doomed: ReadonlyMap<Address, Intent>;
  /** Goals other than `deleted`, by step id. */
  readonly preparations: ReadonlyMap<string, Intent>;
  /** What is left only because something about it could not be read. A later run may be able to. */
  readonly postponed: ReadonlyMap<Address, Intent>;
  /** Selected data that stays only until a run has `--include` for it. */
  readonly withheld: ReadonlyMap<Address, Intent>;
  /** The age that a sweep has worked out for what has no creation time. */
  readonly births: ReadonlyMap<Address, DerivedBirth>;
}

export interface Decision {
  readonly scope: Scope;
  /** What the rules had against each resource, whether or not it is still in the scope. */
  readonly objections: readonly (readonly [Address, Objection])[];
}

export function decideScope(discovered: Sifted): Decision {
  const { graph, births } = discovered;
  const filter = filterOf(discovered.request);
  const kept = findReprieves(graph, filter, (address) => births.get(address));
  for (const address of discovered.keep) kept.set(address, KEPT_BY_FLAG);
  const spared = new Map<Address, Objection>();
  // What stays for the data's sake is soon kept in its own right, which hides that cause from later rounds.
  const inTheWay = new Map<Address, Objection>();
  // Sparing one resource may leave another in use, so this goes round until nothing more is spared.
  for (;;) {
    const scope = new Selection(discovered, filter, findProtected(graph, kept), spared);
    for (const [address, objection] of dataInTheWay(scope, spared)) inTheWay.set(address, objection);
    const before = spared.size;
    const spare = (address: Address, objection: Objection, protection: Protection | undefined): void => {
      if (spared.has(address)) return;
      spared.set(address, objection);
      if (protection && !kept.has(address)) kept.set(address, protection);
    };
    const intents = [...scope.doomed.values(), ...scope.preparations.values()];
    const verdicts = judge(intents, scope);
    const objections = intents.flatMap((intent) =>
      (verdicts.get(stepId(intent.address, intent.goal)) ?? []).map((objection) => [intent, objection] as const),
    );
    for (const [{ address }, objection] of objections)
      if (objection.effect !== "blocks") spare(address, objection, protectionFor(objection));
    if (filter.isSweep && spared.size === before)
      for (const sparing of spareForSweep([...objections, ...scope.denied], scope)) spare(...sparing);
    if (spared.size > before) continue;
    const denied = scope.denied.map(
      ([{ address }, denial]) => [address, leftIfMember(address, denial, scope, spared)] as const,
    );
    const standing = objections.map(([{ address }, objection]) => [address, objection] as const);
    return { scope, objections: [...inTheWay, ...denied, ...spared, ...standing] };
  }
}

/** What is kept or left for its own sake must go on working. */
function protectionFor({ code, effect, reason }: Objection): Protection | undefined {
  const isOwn = code === "precious" || code === "managed" || effect === "leaves";
  return isOwn ? { level: "needed", reason, isByDefault: code === "precious" } : undefined;
}

/** Nobody asked to keep this data, so a whole network or stack must not stay for its sake without a word. */
function dataInTheWay(
  { graph, denied, filter }: Selection,
  spared: ReadonlyMap<Address, Objection>,
): [Address, Objection][] {
  const holders = new Map<Address, Address>();
  for (const [{ address }, { heldBy = "" }] of denied) {
    if (spared.get(heldBy)?.code !== "precious" || holders.has(heldBy)) continue;
    if (graph.from(address, "takes").some(({ as, managed }) => as === "content" || managed))
      holders.set(heldBy, address);
  }
  return [...holders].map(([address, holder]) => {
    const precious = graph.nodes.get(address)?.resource.precious;
    const reason = `${precious?.reason}, and it cannot be kept if ${graph.describe(holder)} is deleted`;
    const remedy = `Add --include ${precious?.include} to delete it, or --keep ${address} to keep it together with its dependencies.`;
    return [address, { effect: filter.isSweep ? "leaves" : "blocks", code: "holds-data", reason, remedy }];
  });
}

/** A cluster is not gone while a member stays that holds no data, and that nobody has chosen to keep. */
function leftIfMember(
  address: Address,
  denial: Objection,
  { graph, members }: Selection,
  spared: ReadonlyMap<Address, Objection>,
): Objection {
  const { kind, resource } = graph.nodes.get(address) ?? {};
  const isUnchosen = denial.code === "foreign" || spared.get(denial.heldBy ?? "")?.code === "precious";
  const isData = kind?.storesData || kind?.category === "data" || resource?.precious;
  if (!members.has(address) || !isUnchosen || isData || denial.effect !== "keeps") return denial;
  const how =
    denial.code === "foreign"
      ? "Ask its owner to delete it"
      : "Add --include data to delete the data that depends on it too";
  return { ...denial, effect: "leaves", remedy: `${how}, or add --keep ${address} to accept that it stays.` };
}

const ORIGINS: Readonly<Record<Takes["as"], Origin>> = {
  content: "part",
  part: "part",
  link: "link",
  extra: "included",
  user: "cascade",
};

function reasonFor({ as, include }: Takes, owner: string): string {
  if (as === "extra") return `it belongs to ${owner}, and --include ${include} covers it`;
  return `it ${{ content: "is contained in", part: "is part of", link: "is a link to", user: "depends on" }[as]} ${owner}`;
}

class Selection implements Scope {
  readonly graph: Graph;
  readonly options: Options;
  readonly filter: Filter;
  readonly births: ReadonlyMap<Address, DerivedBirth>;
  readonly protections: ReadonlyMap<Address, Protection>;
  readonly doomed = new Map<Address, Intent>();
  readonly preparations = new Map<string, Intent>();
  readonly postponed = new Map<Address, Intent>();
  readonly withheld = new Map<Address, Intent>();
  /** What would have been done, had the resource not been protected. */
  readonly denied: [Intent, Objection][] = [];
  /** What a target such as a cluster stands for. */
  readonly members = new Set<Address>();
  readonly #spared: ReadonlyMap<Address, Objection>;
  readonly #roots = new Map<Address, Root | undefined>();
  readonly #offered = new Set<string>();
  readonly #queue: Intent[] = [];
  /** The parts of named owners that a replacement may take over. They are decided once the rest is known. */
  readonly #inheritable: [Takes, Intent][] = [];

  constructor(
    discovered: Sifted,
    filter: Filter,
    protections: ReadonlyMap<Address, Protection>,
    spared: ReadonlyMap<Address, Objection>,
  ) {
    this.graph = discovered.graph;
    this.options = optionsOf(discovered.request);
    this.filter = filter;
    this.births = discovered.births;
    this.protections = protections;
    this.#spared = spared;
    const roots = [...discovered.roots.keys()].sort();
    // Leftovers come last, so that one which is still a part of a target counts as that.
    for (const origins of [
      ["named", "filter", "cure"],
      ["leftover", "awaited"],
    ]) {
      for (const address of roots) {
        const root = discovered.roots.get(address);
        if (!root || !origins.includes(root.origin)) continue;
        const { goal = "deleted", origin, reason, matched } = root;
        if (root.memberOf && origin === "filter") this.members.add(address);
        if (!this.#roots.has(address)) this.#roots.set(address, root);
        const disrupts = this.graph.nodes.get(address)?.kind.goals[goal]?.disrupts;
        this.#offer({ address, goal, origin, reason, matched, disrupts });
      }
      this.#expandQueue();
    }
    for (const [{ from, inheritableWhile = from }, intent] of this.#inheritable) {
      const owners = this.graph.to(from, "takes").map((takes) => takes.from);
      if ([inheritableWhile, ...owners].some(this.dooms)) this.#offer(intent);
    }
    this.#expandQueue();
  }

  #expandQueue(): void {
    for (const intent of this.#queue) this.#expand(intent);
    this.#queue.length = 0;
  }

  readonly dooms = (address: Address): boolean => this.doomed.has(address);
  readonly rootOf = (address: Address): Root | undefined => this.#roots.get(address);

  #offer(intent: Intent): void {
    const { address, goal } = intent;
    const id = stepId(address, goal);
    const sparing = goal === "deleted" ? this.#spared.get(address) : undefined;
    if (sparing?.code === "unchecked" && !this.postponed.has(address)) this.postponed.set(address, intent);
    if (sparing?.code === "precious" && intent.origin === "filter") this.withheld.set(address, intent);
    if (!this.graph.has(address) || sparing) return;
    const denial = protectionAgainst(intent, this);
    if (denial && (intent.origin === "required" || !this.#offered.has(id))) this.denied.push([intent, denial]);
    if (this.#offered.has(id)) {
      const earlier = goal === "deleted" && intent.standby ? this.doomed.get(address) : undefined;
      if (earlier?.origin === "link") this.doomed.set(address, { ...earlier, standby: true });
      return;
    }
    this.#offered.add(id);
    if (intent.via && goal === "deleted") this.#roots.set(address, this.rootOf(intent.via));
    if (!denial) (goal === "deleted" ? this.doomed : this.preparations).set(goal === "deleted" ? address : id, intent);
    if (denial?.withdraws !== "all") this.#queue.push(intent);
  }

  #expand(expanded: Intent): void {
    const { address, goal, origin } = expanded;
    const { graph } = this;
    const owner = graph.describe(address);
    const taken = goal === "deleted" ? graph.from(address, "takes") : [];
    const comesOff = comesOffUsers(expanded, this);
    const take = (wanted: (takes: Takes) => boolean): void => {
      for (const takes of taken.filter((each) => wanted(each) && isFollowed(each, graph, this))) {
        if (borrowerOf(takes, this)) continue;
        if (comesOff && takes.separable && !isSelected(takes.to, graph, this.filter)) continue;
        const reason = reasonFor(takes, owner);
        const intent = { address: takes.to, goal: "deleted", origin: ORIGINS[takes.as], reason, via: address };
        if (takes.inheritableWhile && origin === "named") this.#inheritable.push([takes, intent]);
        else this.#offer(intent);
      }
    };
    if (goal === "deleted" && !this.doomed.has(address)) {
      // The container is needed by something kept, but the rest of what is in it still goes.
      take(({ as, onlyWithOwner }) => as === "content" && !onlyWithOwner);
      return;
    }
    for (const { as, first, step, reason, standby } of graph.to(address, "precedes")) {
      if (as === "prerequisite" && step.goal === goal)
        this.#offer({ ...first, origin: "required", reason, via: graph.requirerOf(first, step), standby });
    }
    take(({ as }) => ORIGINS[as] === "part");
    take(({ as }) => ORIGINS[as] !== "part");
  }
}
