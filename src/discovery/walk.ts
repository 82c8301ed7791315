import { lookTwice } from "../access/absence.ts";
import type { Clouds } from "../access/clouds.ts";
import { afresh, type Inspection, type View } from "../access/view.ts";
import { type Address, placeKey } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import type { Fact } from "../model/facts.ts";
import { type JsonObject, protectionOf } from "../model/resource.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { Graph } from "../planner/graph.ts";

/** How much a walk needs to know of a resource. Each includes those before it. */
export const Interest = {
  none: 0,
  /** Whether it exists, and whether it or an owner is protected. */
  read: 1,
  /** Also whether anything that the walk knows of needs it. */
  guard: 2,
  /** It is inspected, to find all that needs it. */
  examine: 3,
  /** It may be deleted, so also what that would take along. */
  candidate: 4,
} as const;
export type Interest = (typeof Interest)[keyof typeof Interest];

/** What each look at each resource found. */
export type Inspections = ReadonlyMap<Address, readonly Inspection[]>;

/** Which way a walk spreads. */
export interface Spread {
  /** Called for each fact, and again whenever a resource that it names is read, inspected or newly of interest. */
  follow(fact: Fact, walk: Walk): void;
  /** Returns if the walk can go on without these addresses, and throws if not. */
  unreadable(addresses: readonly Address[], error: unknown, isOutOfReach: boolean, walk: Walk): void;
  /** Whether an inspection's answer would otherwise rest on one list. */
  needsSecondLook(seen: Seen): boolean;
  /** Stands between the walk and the cloud, to answer some inspections in another way. */
  inspecting?(
    addresses: readonly Address[],
    inspect: (some: readonly Address[]) => Promise<Inspections>,
  ): Promise<Inspections>;
  /** What a plan recorded about the resource. */
  plannedFor?(address: Address): JsonObject | undefined;
  /** False for an address that need not be read. */
  isWorthReading?(address: Address): boolean;
  /** False for a sighting that is not to be believed. One that came as a neighbour is then read by its id. */
  believes?(seen: Seen, isNeighbour: boolean): boolean;
}

/** Reads outward from some resources, a wave at a time, with one bulk read for each kind in a wave. */
export class Walk {
  readonly graph = new Graph();
  /** The clusters that go whole, as `<provider>@<scope>`. */
  readonly guests = new Set<string>();
  readonly #clouds: Clouds;
  readonly #view: View;
  readonly #secondView: View;
  readonly #spread: Spread;
  readonly #interests = new Map<Address, Interest>();
  readonly #doubted = new Set<Address>();
  readonly #toRead: Address[] = [];
  readonly #toInspect: Address[] = [];
  readonly #toFollow = new Set<Address>();

  constructor(clouds: Clouds, view: View, spread: Spread) {
    this.#clouds = clouds;
    this.#view = view;
    this.#secondView = afresh(view);
    this.#spread = spread;
  }

  /** Whether it exists, and is of at least this interest. */
  has(address: Address, interest: Interest): boolean {
    return (this.#interests.get(address) ?? Interest.none) >= interest && this.graph.has(address);
  }

  want(address: Address, interest: Interest): void {
    const before = this.#interests.get(address) ?? Interest.none;
    if (before >= interest) return;
    this.#interests.set(address, interest);
    if (before === Interest.none && this.#spread.isWorthReading?.(address) !== false) this.#toRead.push(address);
    if (interest >= Interest.examine && !this.graph.inspected.has(address)) this.#toInspect.push(address);
    if (this.graph.has(address)) this.#toFollow.add(address);
  }

  /** Has a candidate inspected afresh, since its lists may have left something out. */
  inspectAgain(address: Address): void {
    if (!this.has(address, Interest.candidate) || this.#doubted.has(address)) return;
    this.#doubted.add(address);
    this.#toInspect.push(address);
  }

  add(seen: Seen): void {
    if (!this.graph.addNode(seen)) return;
    for (const fact of seen.facts) this.graph.addFact(fact, seen.address);
    if (this.#interests.has(seen.address)) this.#toFollow.add(seen.address);
    for (const fact of seen.facts) this.#spread.follow(fact, this);
  }

  async run(): Promise<void> {
    for (this.#followUp(); this.#toRead.length + this.#toInspect.length > 0; this.#followUp()) {
      const unread = this.#toRead.splice(0).filter((address) => !this.graph.has(address));
      // Reading first lets what it finds join this wave's inspections, which keeps batches whole.
      if (unread.length > 0) await this.#inBulk(unread, (group) => this.#read(group));
      else await this.#inBulk([...new Set(this.#toInspect.splice(0))], (group) => this.#inspect(group));
    }
  }

  // A Set's iterator also visits what is added meanwhile.
  #followUp(): void {
    for (const address of this.#toFollow) {
      this.#toFollow.delete(address);
      for (const fact of this.graph.factsOf(address)) this.#spread.follow(fact, this);
    }
  }

  // Answers are taken in a fixed order, not as they arrive, so that the same world gives the same graph.
  async #inBulk(addresses: Address[], ask: (group: Address[]) => Promise<() => void>): Promise<void> {
    const groups = groupBy(addresses.sort(), placeKey);
    for (const take of await Promise.all([...groups.values()].map(ask))) take();
  }

  async #read(group: Address[]): Promise<() => void> {
    try {
      const answers = await this.#clouds.readAll(group, this.#view, (address) => this.#spread.plannedFor?.(address));
      return () => {
        for (const [address, answer] of answers) {
          if (isSeen(answer) && this.#spread.believes?.(answer, false) !== false) this.add(answer);
          else this.graph.gone.add(address);
        }
      };
    } catch (error) {
      return () => this.#spread.unreadable(group, error, this.#clouds.isOutOfReach(error), this);
    }
  }

  async #inspect(group: Address[]): Promise<() => void> {
    // What is protected itself keeps all that it needs, whatever needs it in turn.
    const isOpen = ({ address, resource }: Seen): boolean =>
      this.has(address, Interest.candidate) || !protectionOf(resource);
    const nodes = group.flatMap((address) => this.graph.nodes.get(address) ?? []).filter(isOpen);
    if (nodes.length === 0) return () => {};
    const addresses = nodes.map(({ address }) => address);
    const inspect = (some: readonly Address[]): Promise<Inspections> => this.#inspectNow(some);
    const inspections = await (this.#spread.inspecting?.(addresses, inspect) ?? inspect(addresses));
    return () => {
      for (const [address, found] of inspections) {
        this.graph.inspected.add(address);
        for (const neighbour of found.flatMap(({ neighbours }) => neighbours)) {
          if (this.#spread.believes?.(neighbour, true) !== false) this.add(neighbour);
        }
        for (const fact of found.flatMap(({ facts }) => facts)) {
          this.graph.addFact(fact, address);
          this.#spread.follow(fact, this);
        }
      }
    };
  }

  async #inspectNow(addresses: readonly Address[]): Promise<Inspections> {
    const { cloud, kind } = await this.#clouds.place(addresses[0] ?? "");
    const nodes = addresses.flatMap((address) => this.graph.nodes.get(address) ?? []);
    const resources = nodes.map(({ address, resource }) => {
      const planned = this.#spread.plannedFor?.(address);
      return planned ? { ...resource, planned } : resource;
    });
    const looks = await lookTwice<Map<string, Inspection>>(
      this.#view,
      (_, first) => cloud.inspect(kind, resources, first ? this.#secondView : this.#view),
      () => nodes.some((node) => this.#doubted.has(node.address) || this.#spread.needsSecondLook(node)),
    );
    return new Map(
      nodes.map(({ address, resource }) => [address, looks.flatMap((look) => look.get(resource.id) ?? [])]),
    );
  }
}
