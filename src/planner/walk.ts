import { type Clouds, placeKey } from "../access/clouds.ts";
import { afresh, isSeen, type Seen, type View } from "../access/view.ts";
import type { Address } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import type { Fact } from "../model/facts.ts";
import { Graph } from "./graph.ts";

/** Which way a walk spreads. */
export interface Spread {
  /** Called for each fact, and again whenever a resource that it names is read, inspected or newly of interest. */
  follow(fact: Fact, walk: Walk): void;
  /** Returns if the walk can go on without these addresses, and throws if not. */
  unreadable(addresses: readonly Address[], error: unknown, isOutOfReach: boolean): void;
}

/** Reads outward from some resources, a wave at a time, with one bulk read for each kind in a wave. */
export class Walk {
  readonly graph = new Graph();
  /** Asked for and found not to exist. */
  readonly gone = new Set<Address>();
  readonly #clouds: Clouds;
  readonly #view: View;
  readonly #secondView: View;
  readonly #spread: Spread;
  readonly #wanted = new Set<Address>();
  readonly #candidates = new Set<Address>();
  readonly #doubted = new Set<Address>();
  #toRead: Address[] = [];
  #toInspect: Address[] = [];
  readonly #toFollow: Address[] = [];

  constructor(clouds: Clouds, view: View, spread: Spread) {
    this.#clouds = clouds;
    this.#view = view;
    this.#secondView = afresh(view);
    this.#spread = spread;
  }

  /** It exists, and is to be inspected. */
  isCandidate(address: Address): boolean {
    return this.#candidates.has(address) && this.graph.has(address);
  }

  /** It exists, and is to be read or inspected. */
  isWanted(address: Address): boolean {
    return this.#wanted.has(address) && this.graph.has(address);
  }

  /** Has it read. */
  want(address: Address): void {
    if (this.#wanted.has(address)) return;
    this.#wanted.add(address);
    this.#toRead.push(address);
    if (this.graph.has(address)) this.#toFollow.push(address);
  }

  /** Has it read and inspected. */
  consider(address: Address): void {
    if (this.#candidates.has(address)) return;
    this.#candidates.add(address);
    this.want(address);
    this.#toInspect.push(address);
    if (this.graph.has(address)) this.#toFollow.push(address);
  }

  /** Has a candidate inspected afresh, since its lists may have left something out. */
  doubt(address: Address): void {
    if (!this.isCandidate(address) || this.#doubted.has(address)) return;
    this.#doubted.add(address);
    this.#toInspect.push(address);
  }

  add(seen: Seen): void {
    if (!this.graph.addNode(seen)) return;
    for (const fact of seen.facts) this.graph.addFact(fact, seen.address);
    if (this.#wanted.has(seen.address)) this.#toFollow.push(seen.address);
    for (const fact of seen.facts) this.#spread.follow(fact, this);
  }

  async run(): Promise<void> {
    for (this.#followUp(); this.#toRead.length + this.#toInspect.length > 0; this.#followUp()) {
      const unread = this.#toRead.splice(0).filter((address) => !this.graph.has(address));
      // Reading first lets what it finds join this wave's inspections, which keeps batches whole.
      if (unread.length > 0) await this.#inBulk(unread, (group) => this.#read(group));
      else await this.#inBulk(this.#toInspect.splice(0), (group) => this.#inspect(group));
    }
  }

  #followUp(): void {
    for (let address = this.#toFollow.pop(); address !== undefined; address = this.#toFollow.pop()) {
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
      const answers = await this.#clouds.readAll(group, this.#view);
      return () => {
        for (const [address, answer] of answers) {
          if (isSeen(answer)) this.add(answer);
          else this.gone.add(address);
        }
      };
    } catch (error) {
      return () => this.#spread.unreadable(group, error, this.#clouds.isOutOfReach(error));
    }
  }

  async #inspect(group: Address[]): Promise<() => void> {
    const nodes = group.flatMap((address) => this.graph.nodes.get(address) ?? []);
    if (!nodes[0]?.kind.inspect) return () => {};
    const { cloud, kind } = await this.#clouds.place(nodes[0].address);
    const resources = nodes.map(({ resource }) => resource);
    const looks = [await cloud.inspect(kind, resources, this.#view)];
    const isDoubted = nodes.some(({ address }) => this.#doubted.has(address));
    if (kind.needsSecondLook || isDoubted) looks.push(await cloud.inspect(kind, resources, this.#secondView));
    return () => {
      for (const { address, resource } of nodes) {
        const found = looks.flatMap((inspections) => inspections.get(resource.id) ?? []);
        for (const neighbour of found.flatMap(({ neighbours }) => neighbours)) this.add(neighbour);
        for (const fact of found.flatMap(({ facts }) => facts)) {
          this.graph.addFact(fact, address);
          this.#spread.follow(fact, this);
        }
      }
    };
  }
}
