// What the rules are given, and what they give back.
import { type Address, inSameCloud } from "../../model/address.ts";
import type { Blocks } from "../../model/facts.ts";
import type { Filter } from "../../model/filter/filter.ts";
import { selects } from "../../model/filter/timing.ts";
import type { Hold } from "../../model/hold.ts";
import type { Origin, Step } from "../../model/plan.ts";
import type { Options } from "../../model/request.ts";
import type { Resource, Tags } from "../../model/resource.ts";
import type { Root } from "../discovered.ts";
import type { Graph } from "../graph.ts";
import type { Holds, Takes } from "../relations.ts";

/** A resource, a goal that it is to reach, and why. */
export interface Intent {
  readonly address: Address;
  readonly goal: string;
  readonly origin: Origin;
  readonly reason: string;
  readonly via?: Address;
  readonly matched?: Tags;
  readonly standby?: boolean;
  readonly disrupts?: boolean;
}

/** The request fails without it, so what stands in its way is a blocker, and no reason merely to keep the resource. */
export function mustHappen({ origin }: Pick<Intent, "origin">): boolean {
  return origin === "named" || origin === "required" || origin === "cure";
}

/** A deletion, or a cure that is as grave as one. */
export function isGrave({ goal, disrupts }: Pick<Intent, "goal" | "disrupts">): boolean {
  return goal === "deleted" || disrupts === true;
}

/** Why a resource must stay. */
export interface Protection {
  /** `protected` covers its parts too. `needed` and `foreign` cover only itself. */
  readonly level: "protected" | "needed" | "foreign";
  readonly reason: string;
  /** The protected resource behind it, if that is another. */
  readonly by?: Address;
  /** Nobody asked to keep it: it is data, or a sweep has spared it. It keeps what it needs, but no link to what goes. */
  readonly isByDefault?: boolean;
  /** A sweep has spared it. It keeps neither its snapshots, nor the disks of claims that are attached to it. */
  readonly isReprieve?: boolean;
}

/** What a request asks for, beyond its targets. */
export interface Wishes {
  readonly options: Options;
  readonly filter: Filter;
}

/** The facts around some steps: all that was discovered, or a fresh read of their neighbourhood. */
export interface Situation extends Wishes {
  readonly graph: Graph;
  readonly protections: ReadonlyMap<Address, Protection>;
  /** Whether the plan deletes the resource that now has this address. */
  dooms(address: Address): boolean;
  /** Where the way to this resource began. Known only while the plan is being made. */
  rootOf?(address: Address): Root | undefined;
  /** What the plan recorded. Absent while it is being made, when nothing can have changed. */
  readonly record?: PlanRecord;
}

/** A finished plan, and how far its run has come. */
export interface PlanRecord {
  step(address: Address, goal?: string): Step | undefined;
  stepsOn(address: Address): readonly Step[];
  /** The steps that this resource brought into the plan. */
  stepsVia(address: Address): readonly Step[];
  managersOf(address: Address): readonly Address[];
  isDone(step: Step): boolean;
  /** Whether a run has begun to take the resource apart, which changes what it is seen to have. */
  isTouched(address: Address): boolean;
  hasBegunIn(cloudName: string): boolean;
  /** It goes because it is in its `via`, and so goes even if that container has to stay. */
  isContent(step: Step): boolean;
  keeps(address: Address): boolean;
  /** The plan has said that this could not be listed. */
  lacks(what: string): boolean;
}

/** Why a step may not happen. */
export interface Objection extends Hold, Pick<Blocks, "beside"> {
  /**
   * What a plan does about it: refuses to run, keeps the resource and goes on, or goes on without the resource and ends
   * in failure. A run stops the step whichever it is.
   */
  readonly effect: "blocks" | "keeps" | "leaves";
  /** A fresh plan would not have what this step brought in: any of it, or all but its contents. */
  readonly withdraws?: "all" | "all but contents";
  /** Set where the step is stopped only because of this other resource. */
  readonly inheritedFrom?: Address;
  /** Many resources have the same objection, and one remedy clears them all. */
  readonly isShared?: boolean;
}

/** What would be deleted with it cannot all be seen. */
export function isBlind(address: Address, graph: Graph): boolean {
  return graph.to(address, "holds").some((holds) => holds.as === "blocker" && holds.blocks.unseen);
}

/** Someone has asked for its deletion, or for that of something which takes it along. */
export function hasBegun(address: Address, { graph, record }: Pick<Situation, "graph" | "record">): boolean {
  const chain = new Set([address]);
  for (const each of chain) {
    if (graph.nodes.get(each)?.resource.leaving || record?.step(each)?.begun) return true;
    for (const { as, from, automatic } of graph.to(each, "takes")) if (automatic || as === "content") chain.add(from);
  }
  return false;
}

/** It exists, and will still exist afterwards. */
export function stays({ graph, dooms }: Pick<Situation, "graph" | "dooms">, address: Address): boolean {
  return graph.has(address) && !(dooms(address) && graph.canBeDeleted(address));
}

/** Why a filter or a cluster alone does not delete this data, and what would. */
export function preciousAt(
  address: Address,
  { graph, options }: Pick<Situation, "graph" | "options">,
): Resource["precious"] {
  const { kind, resource } = graph.nodes.get(address) ?? {};
  // An object such as a PV only stands for a disk, which is judged by itself.
  const isStore = kind?.storesData && !kind.entrustsTo && kind.category !== "data";
  if (resource?.precious || resource?.leaving || !isStore || !options.keepClusterData) return resource?.precious;
  const include = kind.category === "volumes" ? "volumes" : "snapshots";
  return { include, reason: "it holds data, and no machine or PVC asks for its deletion" };
}

export function isSelected(address: Address, graph: Graph, filter: Filter): boolean {
  const seen = graph.nodes.get(address);
  return seen !== undefined && selects(filter, seen);
}

/** Whether this request follows the relation, when the resource that it runs from is deleted. */
export function isFollowed({ as, to, include }: Takes, graph: Graph, { options, filter }: Wishes): boolean {
  if (as === "user") return options.cascade || isSelected(to, graph, filter);
  return include === undefined || options.include.includes(include);
}

/** The cluster that merely has this attached, so that `--include` does not reach it. A copy belongs with its original. */
export function borrowerOf({ as, from, to, include }: Takes, situation: Situation): string | undefined {
  const root = situation.rootOf?.(from);
  return (as === "extra" && include !== "snapshots") || root?.borrowed?.includes(to) ? root?.memberOf : undefined;
}

/**
 * Its `separable` users are no obstacle, since the resource is taken off them: by us where a filter chose the resource, or by the
 * controller in another cloud that deletes it. One that was named is more likely a slip, and a manager would only fail.
 * A sweep takes nothing from what stays.
 */
export function comesOffUsers({ address, origin, via = address }: Intent, { graph, filter }: Situation): boolean {
  if (!((origin === "filter" && !filter.isSweep) || (origin === "part" && !inSameCloud(via, address)))) return false;
  return !graph.to(address, "takes").some(({ managed }) => managed);
}

/** The users that stay, and lose the resource as it is deleted. */
export function separatedFrom(intent: Intent, situation: Situation): Address[] {
  const { graph } = situation;
  const taken = comesOffUsers(intent, situation) ? graph.from(intent.address, "takes") : [];
  return taken.flatMap(({ to, separable }) => (separable && stays(situation, to) ? [to] : []));
}

/** The link is let go by something that the plan deletes in another cloud. See `Order`. */
export function isGoverned({ graph, dooms }: Pick<Situation, "graph" | "dooms">, link: Address): boolean {
  return graph.to(link, "precedes").some(({ as, from }) => as === "order" && dooms(from) && !inSameCloud(from, link));
}

/** The machine stays, and would lose what it is using. */
export function deprives(holds: Holds, situation: Situation): holds is Holds & { as: "machine" } {
  if (holds.as !== "machine" || holds.to === holds.link || !situation.graph.has(holds.link)) return false;
  return stays(situation, holds.from) && !isGoverned(situation, holds.link);
}
