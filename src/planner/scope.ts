import type { Address } from "../model/address.ts";
import type { Fact, Requires } from "../model/facts.ts";
import { type Origin, stepId } from "../model/plan.ts";
import { type Options, optionsOf, tagFilterOf } from "../model/request.ts";
import type { TagFilter } from "../model/resource.ts";
import type { Discovered } from "./discovery.ts";
import type { Graph } from "./graph.ts";
import { findProtected, type Protection } from "./protection.ts";
import { cascadesTo, cloudNameOf } from "./spread.ts";

/** A resource, a goal that it is to reach, and why. */
export interface Intent {
  readonly address: Address;
  readonly goal: string;
  readonly origin: Origin;
  readonly reason: string;
  readonly via?: Address;
  readonly standby?: boolean;
}

/** The ownership rules, applied: what goes, and what was within reach but stays. */
export interface Scope {
  readonly graph: Graph;
  readonly options: Options;
  /** By address, each after the one that brought it in. A container that is only emptied is here too. */
  readonly doomed: ReadonlyMap<Address, Intent>;
  /** Goals other than `deleted`, by step id. */
  readonly preparations: ReadonlyMap<string, Intent>;
  /** What would have been done, had the resource not been protected. */
  readonly denied: readonly (readonly [Intent, Protection])[];
  /** What would have been deleted, had it not been of use to something that stays, with the reason. */
  readonly spared: ReadonlyMap<Address, string>;
}

export function decideScope(discovered: Discovered): Scope {
  const protections = findProtected(discovered.graph, discovered.keep);
  const spared = new Map<Address, string>();
  // Sparing one resource may leave another in use, so this goes round until nothing more is spared.
  for (;;) {
    const scope = new Selection(discovered, protections, spared);
    const before = spared.size;
    for (const intent of scope.doomed.values()) {
      const reason = reasonToSpare(intent, scope);
      if (reason) spared.set(intent.address, reason);
    }
    if (spared.size === before) return scope;
  }
}

/** It exists, and will still exist afterwards. */
export function stays({ graph, doomed }: Scope, address: Address): boolean {
  const node = graph.nodes.get(address);
  return node !== undefined && !(doomed.has(address) && node.kind.goals.deleted);
}

/** The link is let go by something that the plan deletes in another cloud. See `Order`. */
export function isGoverned({ graph, doomed }: Scope, link: Address): boolean {
  return graph.factsOf(link).some((fact) => {
    if (fact.type !== "order" || fact.step.address !== link) return false;
    return doomed.has(fact.first.address) && cloudNameOf(fact.first.address) !== cloudNameOf(link);
  });
}

/** The machine that stays, and that deleting `address` would take it away from. */
export function userDeprived(scope: Scope, fact: Fact, address: Address): Address | undefined {
  if (fact.type !== "link" || fact.end !== address || !fact.inUseBy || !scope.graph.has(fact.link)) return undefined;
  return stays(scope, fact.inUseBy) && !isGoverned(scope, fact.link) ? fact.inUseBy : undefined;
}

function reasonToSpare({ address, origin }: Intent, scope: Scope): string | undefined {
  if (origin === "named" || origin === "required") return undefined;
  const { graph } = scope;
  for (const fact of graph.factsOf(address)) {
    if (fact.type === "part" && fact.part === address && fact.inseparable && stays(scope, fact.owner)) {
      return `it goes only with ${graph.describe(fact.owner)}, which stays`;
    }
    const sharer = origin === "included" ? userDeprived(scope, fact, address) : undefined;
    if (sharer) return `${graph.describe(sharer)} stays, and uses it too`;
    if (origin !== "leftover") continue;
    const newOwner = usersBy(fact, address, graph).find((user) => stays(scope, user));
    if (newOwner) return `an earlier run meant to delete it, but ${graph.describe(newOwner)} now uses it`;
    const isSaved = fact.type === "extra" && fact.extra === address && fact.include === "volumes";
    if (isSaved && graph.has(fact.owner) && !scope.options.include.includes("volumes")) {
      return `an earlier run meant to delete it, but it is now set to outlive ${graph.describe(fact.owner)}`;
    }
  }
  return undefined;
}

function usersBy(fact: Fact, address: Address, graph: Graph): Address[] {
  if (fact.type === "part" && fact.part === address && fact.when === "after") return [fact.owner];
  if (fact.type === "extra" && fact.extra === address && fact.include !== "snapshots") return [fact.owner];
  if (fact.type === "uses" && fact.used === address) return [fact.user];
  if (fact.type !== "link" || fact.end !== address || !graph.has(fact.link)) return [];
  // A link that goes with this end is something attached to it, like a machine's disk, and no use of it.
  if (fact.when === "after") return [];
  return graph
    .factsOf(fact.link)
    .flatMap((other) => (other.type === "link" && other.link === fact.link ? [other.end] : []));
}

class Selection implements Scope {
  readonly graph: Graph;
  readonly options: Options;
  readonly doomed = new Map<Address, Intent>();
  readonly preparations = new Map<string, Intent>();
  readonly denied: [Intent, Protection][] = [];
  readonly spared: ReadonlyMap<Address, string>;
  readonly #protections: ReadonlyMap<Address, Protection>;
  readonly #tags: TagFilter | undefined;
  readonly #offered = new Set<string>();
  readonly #queue: Intent[] = [];

  constructor(
    discovered: Discovered,
    protections: ReadonlyMap<Address, Protection>,
    spared: ReadonlyMap<Address, string>,
  ) {
    this.graph = discovered.graph;
    this.options = optionsOf(discovered.request);
    this.spared = spared;
    this.#protections = protections;
    this.#tags = tagFilterOf(discovered.request);
    const roots = [...discovered.roots.keys()].sort();
    // Leftovers come last, so that one which is still a part of a target counts as that.
    for (const origins of [["named", "filter"], ["leftover"]]) {
      for (const address of roots) {
        const root = discovered.roots.get(address);
        if (root && origins.includes(root.origin))
          this.#offer({ address, goal: "deleted", origin: root.origin, reason: root.reason });
      }
      for (const intent of this.#queue) this.#expand(intent);
      this.#queue.length = 0;
    }
  }

  #offer(intent: Intent): void {
    const { address, goal } = intent;
    const id = stepId(address, goal);
    if (!this.graph.has(address) || (goal === "deleted" && this.spared.has(address))) return;
    const protection = this.#protections.get(address);
    // What is only needed must survive, but may be changed on the way, as a node is cordoned.
    const denied = protection && (goal === "deleted" || protection.level !== "needed");
    if (denied && (intent.origin === "required" || !this.#offered.has(id))) this.denied.push([intent, protection]);
    if (this.#offered.has(id)) {
      const earlier = goal === "deleted" && intent.standby ? this.doomed.get(address) : undefined;
      if (earlier?.origin === "link") this.doomed.set(address, { ...earlier, standby: true });
      return;
    }
    this.#offered.add(id);
    if (!denied) (goal === "deleted" ? this.doomed : this.preparations).set(goal === "deleted" ? address : id, intent);
    if (!denied || protection.level === "needed") this.#queue.push(intent);
  }

  #expand({ address, goal }: Intent): void {
    const take = (other: Address, origin: Origin, reason: string): void =>
      this.#offer({ address: other, goal: "deleted", origin, reason, via: address });
    const facts = this.graph.factsOf(address);
    const owner = this.graph.describe(address);
    if (goal === "deleted" && !this.doomed.has(address)) {
      // The container is needed by something kept, but the rest of what is in it still goes.
      for (const fact of facts) {
        if (fact.type === "part" && fact.owner === address && fact.when === "before")
          take(fact.part, "part", `contained in ${owner}`);
      }
      return;
    }
    for (const fact of facts) {
      if (fact.type === "requires" && fact.step.address === address && fact.step.goal === goal) this.#require(fact);
    }
    if (goal !== "deleted") return;
    for (const fact of facts) {
      if (fact.type === "part" && fact.owner === address) {
        take(fact.part, "part", `${fact.when === "before" ? "contained in" : "part of"} ${owner}`);
      }
    }
    for (const fact of facts) {
      if (fact.type === "link" && fact.end === address) take(fact.link, "link", `a link to ${owner}`);
      if (fact.type === "extra" && fact.owner === address && this.options.include.includes(fact.include)) {
        take(fact.extra, "included", `belongs to ${owner}, and --include ${fact.include} covers it`);
      }
      if (fact.type !== "uses" || fact.used !== address) continue;
      if (cascadesTo(this.graph.nodes.get(fact.user), this.options, this.#tags)) {
        take(fact.user, "cascade", `cannot live without ${owner}`);
      }
    }
  }

  #require(fact: Requires): void {
    const via = this.graph.statedBy(fact) ?? fact.step.address;
    this.#offer({ ...fact.first, origin: "required", reason: fact.reason, via, standby: fact.standby });
  }
}
