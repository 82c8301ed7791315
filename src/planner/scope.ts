import type { Address } from "../model/address.ts";
import type { Filter } from "../model/filter/filter.ts";
import { type Origin, stepId } from "../model/plan.ts";
import { type Options, optionsOf } from "../model/request.ts";
import type { Root } from "./discovered.ts";
import type { Graph } from "./graph.ts";
import type { Takes } from "./relations.ts";
import { protectionAgainst } from "./rules/protection.ts";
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
import type { Sifted } from "./sweep/sift.ts";

/** What goes, and what was within reach but stays. */
export interface Scope extends Situation {
  /** By address, each after the one that brought it in. A container that is only emptied is here too. */
  readonly doomed: ReadonlyMap<Address, Intent>;
  /** Goals other than `deleted`, by step id. */
  readonly preparations: ReadonlyMap<string, Intent>;
  /** What is left only because something about it, or about what needs it, could not be read. A later run may be able to. */
  readonly postponed: ReadonlyMap<Address, Intent>;
  /** Selected data that stays only until a run has `--include` for it. */
  readonly withheld: ReadonlyMap<Address, Intent>;
  /** The age that a sweep has worked out for what has no creation time. */
  readonly births: ReadonlyMap<Address, DerivedBirth>;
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

/** Follows the relations from the roots, past whatever is protected or spared. */
export class Selection implements Scope {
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
    this.#postponeIfUnread(intent, sparing);
    if (sparing?.code === "precious" && intent.origin === "filter") this.withheld.set(address, intent);
    if (!this.graph.has(address) || sparing) return;
    const denial = protectionAgainst(intent, this);
    if (denial?.code === "needed-by-kept") this.#postponeIfUnread(intent, this.#spared.get(denial.heldBy ?? ""));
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

  #postponeIfUnread(intent: Intent, cause: Objection | undefined): void {
    const isUnread = cause?.code === "unchecked" || cause?.code === "parts-unseen";
    if (isUnread && intent.goal === "deleted" && !this.postponed.has(intent.address))
      this.postponed.set(intent.address, intent);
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
