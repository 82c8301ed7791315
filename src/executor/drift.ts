import type { Clouds } from "../access/clouds.ts";
import { type Inspection, isSeen, type Seen, type View } from "../access/view.ts";
import type { Address } from "../model/address.ts";
import { obtain } from "../model/collections.ts";
import { addressesIn, stakeholder } from "../model/fact-rules.ts";
import type { Fact, Part, Requires } from "../model/facts.ts";
import type { Step } from "../model/plan.ts";
import { type Hold, matchesTags, protectionOf } from "../model/resource.ts";
import { drift } from "./holds.ts";
import type { PlanIndex } from "./plan-index.ts";

// How far up from a step its owners are checked. A real chain is a few long.
const MOST_OWNERS = 6;

interface Inspected {
  readonly facts: readonly Fact[];
  readonly known: ReadonlyMap<Address, Seen>;
}

const describe = ({ address, resource: { name } }: Seen): string => (name ? `${name} (${address})` : address);

/** What its own record says that it is in, such as a namespace or a project. Protecting that protects it. */
function containersOf({ address, facts }: Seen): Address[] {
  return facts.flatMap((fact) => {
    if (fact.type === "part") return fact.part === address && fact.when === "before" ? [fact.owner] : [];
    return fact.type === "wants" && fact.used === address ? [fact.user] : [];
  });
}

/** Checks, just before a change, that what the plan relied on still holds. Its reads are merged with other steps'. */
export class DriftCheck {
  readonly #clouds: Clouds;
  readonly #view: View;
  readonly #index: PlanIndex;
  readonly #containers = new Map<Address, Promise<Hold | undefined>>();

  constructor(clouds: Clouds, view: View, index: PlanIndex) {
    this.#clouds = clouds;
    this.#view = view;
    this.#index = index;
  }

  /** What forbids the step, if anything. `seen` is its resource, as just read. */
  async objection(step: Step, seen: Seen): Promise<Hold | undefined> {
    if (step.goal === "preserved") return undefined;
    const protection = protectionOf(seen.resource) ?? seen.resource.foreignBecause;
    if (protection) return drift("now-protected", `it may no longer be touched: ${protection}`);
    if (step.origin === "filter" && this.#index.tags && !matchesTags(seen.resource.tags, this.#index.tags)) {
      return drift("no-longer-selected", "it no longer matches the filter");
    }
    if (step.goal === "marked") return this.#savedBeforeMarking(step, seen);
    const checks = [
      step.goal === "deleted" ? this.#newcomers(seen) : undefined,
      step.origin === "required" ? this.stillRequired(step, true) : undefined,
      this.#owners(step),
      ...(step.goal === "deleted" ? containersOf(seen).map((container) => this.#container(container)) : []),
    ];
    return (await Promise.all(checks)).find(Boolean);
  }

  /** Asks again the resource that called for this step, such as the node whose machine is to be stopped. */
  async stillRequired(step: Step, mustBeStated: boolean): Promise<Hold | undefined> {
    const { via = step.address } = step;
    const requirer = (await this.#read([via])).get(via);
    const { facts = [] } = requirer ? await this.#inspect(requirer) : {};
    const blocker = facts.map((fact) => this.#blockerIn(fact, via)).find(Boolean);
    if (blocker || !mustBeStated) return blocker;
    if (
      facts.some(
        (fact) => fact.type === "requires" && fact.first.address === step.address && fact.first.goal === step.goal,
      )
    )
      return undefined;
    return drift(
      "no-longer-needed",
      `${via} has changed since the plan, and no longer calls for this to be ${step.goal}`,
      via,
    );
  }

  // A part is protected with its owner, and belongs to the plan only through it.
  async #owners(step: Step): Promise<Hold | undefined> {
    const owners: Address[] = [];
    for (let via = step.via; via && owners.length < MOST_OWNERS; ) {
      const owner = this.#index.step(via);
      if (!owner && via === step.via && step.origin === "part") return this.#container(via);
      if (!owner || this.#index.done.has(owner.id)) break;
      if (via !== step.address) owners.push(via);
      via = owner.via;
    }
    for (const owner of (await this.#read(owners)).values()) {
      const hold = this.#changeIn(owner, "which it would go with");
      if (hold) return hold;
    }
    return undefined;
  }

  // A container may have no step, or one that comes too late. One read serves all of its contents.
  #container(address: Address): Promise<Hold | undefined> {
    return obtain(this.#containers, address, async () => {
      const answers = await this.#read([address]).catch((error) => {
        this.#containers.delete(address);
        throw error;
      });
      const seen = answers.get(address);
      return seen && protectionOf(seen.resource) ? this.#changeIn(seen, "which it is in") : undefined;
    });
  }

  async #newcomers(seen: Seen): Promise<Hold | undefined> {
    const { address } = seen;
    const inspected = await this.#inspect(seen);
    const blocker = inspected.facts.map((fact) => this.#blockerIn(fact, address)).find(Boolean);
    return (
      blocker ??
      this.#blindSpot(address, inspected) ??
      this.#saved(address, inspected.facts) ??
      (await this.#protectedUsers(address, inspected)) ??
      (await this.#strangers(address, inspected)) ??
      (await this.#prerequisites(address, inspected)) ??
      this.#collateral(address, inspected)
    );
  }

  /** Clearing delete-on-termination is how one saves a disk, which the plan would delete all the same. */
  #saved(owner: Address, facts: readonly Fact[]): Hold | undefined {
    for (const fact of facts) {
      if (fact.type !== "extra" || fact.owner !== owner || this.#view.options.include.includes(fact.include)) continue;
      const step = this.#index.step(fact.extra);
      if (step?.origin !== "part" || step.via !== owner || !step.implicit) continue;
      return drift("no-longer-a-part", `${fact.extra} has been set to outlive ${owner} since the plan`, fact.extra);
    }
    return undefined;
  }

  // A mark would lead the next plan to delete what has been saved.
  async #savedBeforeMarking({ address, via }: Step, seen: Seen): Promise<Hold | undefined> {
    if (!via || !seen.kind.category || !this.#index.step(address)?.implicit) return undefined;
    const owner = (await this.#read([via])).get(via);
    const own = [...seen.facts, ...(owner?.facts ?? [])].filter((fact) => addressesIn(fact).includes(address));
    return this.#saved(via, own);
  }

  // A list that failed looks like one with no newcomer in it.
  #blindSpot(address: Address, { facts }: Inspected): Hold | undefined {
    for (const fact of facts) {
      if (fact.type !== "gap" || fact.address !== address) continue;
      if (this.#index.plan.incomplete.some(({ what }) => what === fact.what)) continue;
      const reason = `${fact.what} could not be listed, so it is not known what holds it now: ${fact.reason}`;
      return { code: "unchecked", reason, remedy: "Run the same command again once that can be listed." };
    }
    return undefined;
  }

  /** A machine that stays, and was protected after the plan, keeps its parts and its disks. */
  async #protectedUsers(address: Address, { facts, known }: Inspected): Promise<Hold | undefined> {
    const cutForAnEnd = this.#index.step(address)?.origin === "link";
    const users = facts.flatMap((fact) => {
      if (fact.type === "part") return fact.part === address && fact.when === "after" ? [fact.owner] : [];
      const cuts = fact.type === "link" && fact.link === address && cutForAnEnd && this.#index.dooms(fact.end);
      return cuts && fact.inUseBy ? [fact.inUseBy] : [];
    });
    const staying = users.filter((user) => !this.#index.dooms(user));
    const user = [...(await this.#read(staying, known)).values()].find(({ resource }) => protectionOf(resource));
    return user && this.#changeIn(user, "which uses it");
  }

  /** What has a stake in a resource, and came after the plan or was missing from a list that it was made from. */
  async #strangers(address: Address, { facts, known }: Inspected): Promise<Hold | undefined> {
    const neighbours = new Set(this.#index.step(address)?.neighbours);
    const suspects = new Map<Address, string>();
    for (const fact of facts) {
      const other = stakeholder(fact, address) ?? this.#includedBy(fact, address);
      if (!other || neighbours.has(other)) continue;
      // One that this run has deleted is named only by a stale read, or is a namesake.
      if (!this.#index.dooms(other) || this.#index.isDone(other))
        suspects.set(other, "reason" in fact ? fact.reason : "");
    }
    for (const [other, newcomer] of await this.#read([...suspects.keys()], known)) {
      const planned = this.#index.step(other);
      if (planned && planned.uid === newcomer.resource.uid) continue;
      const reason = `${describe(newcomer)} is not in the plan, and now has a stake in ${address}: ${suspects.get(other)}`;
      return drift("newcomer", reason, other);
    }
    return undefined;
  }

  // What `--include` covers would be left for good, since only its owner leads to it.
  #includedBy(fact: Fact, owner: Address): Address | undefined {
    if (fact.type !== "extra" || fact.owner !== owner || this.#index.keeps(fact.extra)) return undefined;
    if (fact.include === "snapshots" && this.#index.step(owner, "snapshotted")) return undefined;
    return this.#view.options.include.includes(fact.include) ? fact.extra : undefined;
  }

  async #prerequisites(address: Address, { facts, known }: Inspected): Promise<Hold | undefined> {
    const required = facts.filter(
      (fact): fact is Requires =>
        fact.type === "requires" &&
        fact.step.address === address &&
        fact.step.goal === "deleted" &&
        !this.#index.step(fact.first.address, fact.first.goal),
    );
    const live = await this.#read(
      required.map(({ first }) => first.address),
      known,
    );
    for (const { first, reason } of required) {
      const node = live.get(first.address);
      if (!node || node.kind.goals[first.goal]?.observe?.(node.resource, this.#view.options).state === "reached")
        continue;
      return drift("new-prerequisite", `${describe(node)} must now be ${first.goal} first: ${reason}`, first.address);
    }
    return undefined;
  }

  /** All that the cloud would delete along with it must be in the plan, and as it was. Those get no other check. */
  async #collateral(address: Address, inspected: Inspected): Promise<Hold | undefined> {
    const visited = new Set([address]);
    for (let wave = [{ owner: address, ...inspected }]; wave.length > 0; ) {
      const volatile = new Map<Address, boolean>();
      for (const { owner, facts } of wave) {
        const stated = facts.filter(
          (fact): fact is Part => fact.type === "part" && fact.owner === owner && !!fact.implicit,
        );
        // A list may leave out a part that the plan knows of.
        const planned = this.#index.implicitPartsOf(owner).map((part) => ({ part, volatile: false }));
        for (const each of [...stated, ...planned]) {
          if (visited.has(each.part)) continue;
          visited.add(each.part);
          // The plan has already said that it cannot see this one.
          if (!this.#index.plan.incomplete.some(({ what }) => what === each.part))
            volatile.set(each.part, !!each.volatile);
        }
      }
      const found = await this.#read([...volatile.keys()], new Map(wave.flatMap(({ known }) => [...known])));
      const parts = [...found.values()].filter((part) => !volatile.get(part.address) || protectionOf(part.resource));
      const lost = parts.map((part) => this.#lossOf(part)).find(Boolean);
      if (lost) return lost;
      wave = await Promise.all(parts.map(async (part) => ({ owner: part.address, ...(await this.#inspect(part)) })));
      const strangers = await Promise.all(wave.map((each) => this.#strangers(each.owner, each)));
      if (strangers.some(Boolean)) return strangers.find(Boolean);
    }
    return undefined;
  }

  #lossOf(part: Seen): Hold | undefined {
    if (this.#index.dooms(part.address)) return this.#changeIn(part, "which would be deleted with it");
    const reason = `${describe(part)} would be deleted with it, and the plan does not delete that`;
    return drift("new-collateral", reason, part.address);
  }

  #changeIn(other: Seen, relation: string): Hold | undefined {
    const protection = protectionOf(other.resource);
    if (protection)
      return drift("now-protected", `${describe(other)}, ${relation}, is now protected: ${protection}`, other.address);
    if (this.#index.step(other.address)?.uid === other.resource.uid) return undefined;
    return drift("namesake", `${describe(other)}, ${relation}, has been replaced by a namesake`, other.address);
  }

  #blockerIn(fact: Fact, address: Address): Hold | undefined {
    if (fact.type === "lock" && fact.address === address && !this.#index.step(fact.on ?? address, "unlocked")) {
      return {
        code: "locked",
        heldBy: fact.on,
        reason: fact.reason,
        remedy: "Plan again with --unlock to lift the lock.",
      };
    }
    if (fact.type !== "blocks" || fact.address !== address) return undefined;
    if (fact.unlessHolderGoes && fact.heldBy && this.#index.dooms(fact.heldBy)) return undefined;
    return { code: fact.code, heldBy: fact.heldBy, reason: fact.reason, remedy: fact.remedy };
  }

  async #inspect(seen: Seen): Promise<Inspected> {
    const { cloud, kind } = await this.#clouds.place(seen.address);
    const resource = { ...seen.resource, planned: this.#index.plannedFor(seen.address) ?? {} };
    const look = async (): Promise<Inspection[]> =>
      [(await cloud.inspect(kind, [resource], this.#view)).get(resource.id) ?? []].flat();
    const looks = await look();
    // What the plan could not list would otherwise rest on this one list, which may leave something out.
    if (this.#index.plan.incomplete.length > 0) looks.push(...(await look()));
    const neighbours = looks.flatMap((each) => each.neighbours);
    return {
      facts: [seen, ...looks, ...neighbours].flatMap(({ facts }) => facts),
      known: new Map(neighbours.map((neighbour) => [neighbour.address, neighbour])),
    };
  }

  /** Those of the addresses that exist. */
  async #read(addresses: readonly Address[], known: Inspected["known"] = new Map()): Promise<Map<Address, Seen>> {
    const unread = addresses.filter((address) => !known.has(address));
    const answers =
      unread.length > 0 ? await this.#clouds.readAll(unread, this.#view, this.#index.plannedFor) : undefined;
    const live = new Map<Address, Seen>();
    for (const address of addresses) {
      const answer = known.get(address) ?? answers?.get(address);
      if (isSeen(answer)) live.set(address, answer);
    }
    return live;
  }
}
