import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { type Address, inSameCloud } from "../model/address.ts";
import type { Fact } from "../model/facts.ts";
import { matchOf } from "../model/filter/matching.ts";
import type { HostedCluster, Step } from "../model/plan.ts";
import type { JsonObject } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import type { Graph } from "../planner/graph.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { relationsIn, type Takes } from "../planner/relations.ts";
import { isFollowed, preciousAt } from "../planner/rules/situation.ts";
import { followKeepersAndTakings } from "./keepers.ts";
import type { RecentInspections } from "./recent-inspections.ts";
import { type Inspections, Interest, type Spread, Walk } from "./walk.ts";

// How far the reasons for a step are followed towards its target. A real chain is a few long.
const MOST_REASONS = 6;

/** A step that is to be judged, with its resource if that has just been read. */
export interface Subject {
  readonly step: Step;
  readonly seen?: Seen | undefined;
}

interface Extent {
  /** Answers that other checks of this run may share. */
  readonly recent?: RecentInspections;
  /** Containers without a step of their own, whose contents are to be listed too. */
  readonly containers?: readonly Address[];
}

/**
 * Reads all that the rules need in order to judge these steps: what keeps each resource, what would go along with it,
 * and the same for the resources for whose sake it is in the plan.
 */
export async function readNeighbourhood(
  clouds: Clouds,
  view: View,
  index: PlanIndex,
  subjects: readonly Subject[],
  { recent, containers = [] }: Extent,
): Promise<Graph> {
  const spread = new NeighbourhoodSpread(index, subjects, recent);
  const walk = new Walk(clouds, view, spread);
  for (const { guest } of index.plan.hosted ?? []) walk.guests.add(guest);
  for (const { seen } of subjects) if (seen) walk.add(seen);
  for (const { step } of subjects) spread.start(step, walk);
  for (const container of containers) walk.want(container, Interest.candidate);
  await walk.run();
  // A disk is judged along with a step that only copies it, or that deletes its snapshot.
  for (const address of [...walk.graph.nodes.keys()]) spread.examineOwnersOfData(address, walk);
  await walk.run();
  return walk.graph;
}

class NeighbourhoodSpread implements Spread {
  readonly #index: PlanIndex;
  /** Nothing is cut on their account, so the cloud itself refuses if a list has left out one of their users. */
  readonly #seenOnce: Set<Address>;
  readonly #recent: RecentInspections | undefined;
  /** The subjects, what goes along with them and what they are required for. These are always inspected anew. */
  readonly #atStake: Set<Address>;
  readonly #recalled = new Set<Address>();
  readonly #candidates = new Set<Address>();

  constructor(index: PlanIndex, subjects: readonly Subject[], recent: RecentInspections | undefined) {
    this.#index = index;
    this.#recent = recent;
    this.#atStake = new Set(
      subjects.flatMap(({ step }) =>
        step.origin === "required" && step.via ? [step.address, step.via] : [step.address],
      ),
    );
    this.#seenOnce = new Set(subjects.map(({ step }) => step.address));
  }

  start(step: Step, walk: Walk): void {
    const index = this.#index;
    // A manager may answer the stop of a machine by deleting it, so a deletion that is to follow is judged now.
    const leadsToDeletion = step.origin === "required" && index.dooms(step.address);
    if (step.goal === "deleted" || leadsToDeletion || this.#hostedAt(step.address))
      this.#considerWithManagers(step.address, walk);
    else walk.want(step.address, step.goal === "marked" ? Interest.guard : Interest.read);
    this.examineOwnersOfData(step.address, walk);
    // A container is only read: its contents go even if it has to stay, and inspecting it would list them all.
    let isInside = false;
    let reason: Step | undefined = step;
    for (let depth = 0; reason?.via && depth < MOST_REASONS; depth++) {
      const via: Address = reason.via;
      const next = index.step(via);
      if (next && index.isDone(next)) break;
      // The same goes for a subnet that `--cascade` empties, unless this very step is what that asked for.
      isInside ||= index.isContent(reason) || (reason.origin === "cascade" && reason !== step);
      if (isInside) walk.want(via, Interest.read);
      // A mark harms nothing but a part that has been saved, which its owner's inspection shows.
      else if (step.goal === "marked") walk.want(via, Interest.examine);
      else this.#consider(via, walk);
      if (reason.origin === "cascade") this.#seenOnce.add(via);
      if (!next && reason.origin === "part") walk.graph.addKeeper(reason.address, { address: via, owns: true });
      this.#recall(via, walk);
      reason = next;
    }
  }

  follow(fact: Fact, walk: Walk): void {
    followKeepersAndTakings(fact, walk, (takes) => this.#take(takes, walk));
    for (const { as, first, step } of relationsIn.precedes(fact)) {
      const planned = this.#index.step(first.address, first.goal);
      const isNew = as === "prerequisite" && !planned;
      // Before a change, this shows an edge that the plan lacks.
      const isUnmet = as === "order" && planned && !this.#index.isDone(planned) && this.#atStake.has(step.address);
      if ((isNew || isUnmet) && walk.has(step.address, Interest.candidate)) walk.want(first.address, Interest.read);
    }
  }

  unreadable(_: readonly Address[], error: unknown): void {
    throw error;
  }

  needsSecondLook({ address, kind }: Seen): boolean {
    return this.#index.plan.incomplete.length > 0 || (kind.needsSecondLook === true && !this.#seenOnce.has(address));
  }

  inspecting(
    addresses: readonly Address[],
    inspect: (some: readonly Address[]) => Promise<Inspections>,
  ): Promise<Inspections> {
    const isDistant = (address: Address): boolean => !this.#atStake.has(address);
    return this.#recent?.inspect(addresses, isDistant, inspect) ?? inspect(addresses);
  }

  plannedFor(address: Address): JsonObject | undefined {
    return this.#index.plannedFor(address);
  }

  // What this run has seen go can come back only as a namesake. What the plan could not see, it has already said.
  isWorthReading(address: Address): boolean {
    if (this.#index.isOutOfSight(address)) return false;
    const step = this.#index.step(address);
    return step ? !this.#index.isDone(step) || step.uid !== undefined : !this.#index.lacks(address);
  }

  believes({ address, resource }: Seen, isNeighbour: boolean): boolean {
    const step = this.#index.step(address);
    if (!step) return true;
    if (this.#index.isDone(step)) return step.uid !== resource.uid;
    // A neighbour is described without regard to the request, which may have chosen it all the same.
    if (!isNeighbour || (step.origin !== "named" && step.origin !== "filter")) return true;
    return (
      !resource.protectedBecause && (step.origin === "named" || matchOf(this.#index.filter, resource) !== undefined)
    );
  }

  /** A part that goes ahead of its manager may go only if the manager still may. */
  #considerWithManagers(address: Address, walk: Walk): void {
    this.#consider(address, walk);
    for (const manager of this.#index.managersOf(address)) this.#considerWithManagers(manager, walk);
  }

  #consider(address: Address, walk: Walk): void {
    if (this.#candidates.has(address)) return;
    this.#candidates.add(address);
    walk.want(address, Interest.candidate);
    this.#recall(address, walk);
    // A list may leave out a part that the plan knows of, and one that has been saved is no longer listed.
    for (const part of this.#index.stepsVia(address)) {
      const isOwn = part.goal === "deleted" && (part.origin === "part" || part.origin === "included");
      if (isOwn && !this.#index.isContent(part)) walk.want(part.address, Interest.read);
    }
  }

  /** A disk's own record does not show that it is to go. Its machine's does, or the inspection of its PersistentVolume. */
  examineOwnersOfData(address: Address, walk: Walk): void {
    const step = this.#index.step(address);
    if (!step || !preciousAt(address, { graph: walk.graph, options: this.#index.options })) return;
    const owners = step.via ? [step.via] : (step.keepers ?? []).flatMap((each) => (each.owns ? each.address : []));
    for (const owner of owners) {
      if (inSameCloud(owner, address)) walk.want(owner, Interest.read);
      else if (!step.via) walk.want(owner, Interest.examine);
    }
  }

  #recall(address: Address, walk: Walk): void {
    if (this.#recalled.has(address)) return;
    this.#recalled.add(address);
    for (const keeper of this.#index.step(address)?.keepers ?? []) {
      walk.graph.addKeeper(address, keeper);
      walk.want(keeper.address, keeper.owns ? Interest.read : Interest.examine);
      if (this.#hostedAt(keeper.address)) this.#recall(keeper.address, walk);
    }
    for (const machine of this.#hostedAt(address)?.machines ?? []) {
      walk.graph.addKeeper(address, { address: machine, owns: true });
      walk.want(machine, Interest.read);
    }
  }

  #hostedAt(address: Address): HostedCluster | undefined {
    return this.#index.plan.hosted?.find(({ gate }) => gate === address);
  }

  #take(takes: Takes, walk: Walk): void {
    const { as, to, automatic, volatile } = takes;
    const isPlanned = this.#index.step(to) !== undefined;
    if (as !== "link" && automatic) {
      // It gets no check of its own before it goes.
      if (this.#atStake.has(takes.from)) this.#atStake.add(to);
      if (volatile || !isPlanned) walk.want(to, Interest.read);
      else this.#consider(to, walk);
    } else if (as === "link" && isPlanned && !automatic) {
      this.#consider(to, walk);
    } else if (!isPlanned && !volatile && (as !== "extra" || isFollowed(takes, walk.graph, this.#index))) {
      walk.want(to, Interest.read);
    }
  }
}
