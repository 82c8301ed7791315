import type { Seen } from "../access/view.ts";
import type { Address } from "../model/address.ts";
import { addTo } from "../model/collections.ts";
import { addressesIn } from "../model/fact-rules.ts";
import type { Fact } from "../model/facts.ts";
import { compareText } from "../model/text.ts";

const NO_FACTS: readonly Fact[] = [];

/** What discovery has learnt: the resources that exist, and the facts that name each address. */
export class Graph {
  readonly nodes = new Map<Address, Seen>();
  readonly #facts = new Map<Address, Fact[]>();
  readonly #statedBy = new Map<Fact, Address>();

  /** False if the resource was already known. Its own facts are the caller's to add. */
  addNode(seen: Seen): boolean {
    if (this.nodes.has(seen.address)) return false;
    this.nodes.set(seen.address, seen);
    return true;
  }

  addFact(fact: Fact, statedBy: Address): void {
    for (const address of new Set(addressesIn(fact))) addTo(this.#facts, address, fact);
    if (fact.type === "requires") this.#statedBy.set(fact, statedBy);
  }

  has(address: Address): boolean {
    return this.nodes.has(address);
  }

  factsOf(address: Address): readonly Fact[] {
    return this.#facts.get(address) ?? NO_FACTS;
  }

  /** The resource whose inspection gave a `requires` fact. */
  statedBy(fact: Fact): Address | undefined {
    return this.#statedBy.get(fact);
  }

  /** `web-1 (aws@eu-west-1:instance/i-0abc)`, or the address alone. */
  describe(address: Address): string {
    const name = this.nodes.get(address)?.resource.name;
    return name && !address.endsWith(`/${name}`) ? `${name} (${address})` : address;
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
}
