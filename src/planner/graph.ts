import { type Address, inSameCloud } from "../model/address.ts";
import { addTo, obtain } from "../model/collections.ts";
import { addressesIn } from "../model/fact-rules.ts";
import type { Fact, StepRef } from "../model/facts.ts";
import { isNameApart } from "../model/naming.ts";
import { type Keeper, stepId } from "../model/plan.ts";
import type { Seen } from "../model/seen.ts";
import { compareText } from "../model/text.ts";
import { type Keeps, type Relations, relationsIn } from "./relations.ts";

const NO_FACTS: readonly Fact[] = [];

/** What has been read: the resources that exist, and the relations that each address has. */
export class Graph {
  readonly nodes = new Map<Address, Seen>();
  /** Asked for, and found not to exist. */
  readonly gone = new Set<Address>();
  /** Those whose inspection is in the graph. Only for them does a missing relation mean anything. */
  readonly inspected = new Set<Address>();
  readonly #recorded = new Map<Address, Keeps[]>();
  readonly #withGaps = new Set<Address>();
  readonly #links = new Set<Address>();
  readonly #facts = new Map<Address, Fact[]>();
  readonly #requirers = new Map<string, Address>();

  /** False if the resource was already known. Its own facts are the caller's to add. */
  addNode(seen: Seen): boolean {
    if (this.nodes.has(seen.address)) return false;
    this.nodes.set(seen.address, seen);
    return true;
  }

  addFact(fact: Fact, statedBy: Address): void {
    for (const address of new Set(addressesIn(fact))) addTo(this.#facts, address, fact);
    for (const { as, to } of relationsIn.takes(fact)) if (as === "link") this.#links.add(to);
    for (const { as, to } of relationsIn.remarks(fact)) if (as === "gap") this.#withGaps.add(to);
    for (const { as, first, step } of relationsIn.precedes(fact)) {
      if (as === "prerequisite") obtain(this.#requirers, requirementKey(first, step), () => statedBy);
    }
  }

  /** Adds what a plan recorded, and no read would show again. */
  addKeeper(to: Address, { address: from, owns }: Keeper): void {
    const keeps: Keeps = owns
      ? { from, to, as: "owner", how: "owns it" }
      : { from, to, as: "dependant", how: "depends on it" };
    addTo(this.#recorded, from, keeps);
  }

  /** It was inspected, and every list answered. A list that failed, like one that is empty, shows no parts. */
  isWhollyKnown(address: Address): boolean {
    return this.inspected.has(address) && !this.#withGaps.has(address);
  }

  /** It is an attachment, a rule or a relation. */
  isLink(address: Address): boolean {
    return this.#links.has(address);
  }

  /** The attachments, rules and relations that deleting this address cuts. */
  linksOf(address: Address): Address[] {
    return this.from(address, "takes").flatMap(({ as, to }) => (as === "link" ? [to] : []));
  }

  /** What a link joins. Any other resource has no ends. */
  endsOf(link: Address): Address[] {
    return this.to(link, "takes").flatMap(({ as, from }) => (as === "link" ? [from] : []));
  }

  /** It is a part of something in another cloud, as a disk is of its PersistentVolume. */
  isOwnedElsewhere(address: Address): boolean {
    return this.to(address, "takes").some(({ as, from }) => as === "part" && !inSameCloud(from, address));
  }

  has(address: Address): boolean {
    return this.nodes.has(address);
  }

  factsOf(address: Address): readonly Fact[] {
    return this.#facts.get(address) ?? NO_FACTS;
  }

  /** The relations of one type that run from this address. */
  from<Type extends keyof Relations>(address: Address, type: Type): Relations[Type][] {
    return this.#relations(address, type, "from");
  }

  /** The relations of one type that run to this address. */
  to<Type extends keyof Relations>(address: Address, type: Type): Relations[Type][] {
    return this.#relations(address, type, "to");
  }

  /** What is kept for as long as this address is. */
  keptBy(address: Address): Keeps[] {
    return [...this.from(address, "keeps"), ...(this.#recorded.get(address) ?? [])];
  }

  /** The resource whose inspection said that `step` needs `first`. */
  requirerOf(first: StepRef, step: StepRef): Address {
    return this.#requirers.get(requirementKey(first, step)) ?? step.address;
  }

  /** False for a container that is only emptied, such as an OpenStack project. */
  canBeDeleted(address: Address): boolean {
    return this.nodes.get(address)?.kind.goals.deleted !== undefined;
  }

  /** `web-1 (aws@eu-west-1:instance/i-0abc)`, or the address alone. */
  describe(address: Address): string {
    const name = this.nodes.get(address)?.resource.name;
    return isNameApart(address, name) ? `${name} (${address})` : address;
  }

  /** Facts arrive in whatever order the APIs answer, and a plan must not depend on that. */
  sortFacts(): void {
    for (const [address, facts] of this.#facts) {
      if (facts.length < 2) continue;
      const keyed = facts
        .map((fact) => ({ fact, key: JSON.stringify(fact) }))
        .sort((a, b) => compareText(a.key, b.key));
      const distinct = keyed.filter(({ key }, index) => key !== keyed[index - 1]?.key);
      this.#facts.set(
        address,
        distinct.map(({ fact }) => fact),
      );
    }
  }

  #relations<Type extends keyof Relations>(address: Address, type: Type, end: "from" | "to"): Relations[Type][] {
    const found: Relations[Type][] = [];
    for (const fact of this.factsOf(address)) {
      for (const relation of relationsIn[type](fact)) if (relation[end] === address) found.push(relation);
    }
    return found;
  }
}

function requirementKey(first: StepRef, step: StepRef): string {
  return `${stepId(first.address, first.goal)} ${stepId(step.address, step.goal)}`;
}
