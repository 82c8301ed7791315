import type { Seen } from "../access/view.ts";
import type { Address } from "../model/address.ts";
import { messageOf } from "../model/errors.ts";
import type { Fact } from "../model/facts.ts";
import type { Incomplete } from "../model/plan.ts";
import type { Options } from "../model/request.ts";
import { matchesTags, type TagFilter } from "../model/resource.ts";
import type { Spread, Walk } from "./walk.ts";

export const cloudNameOf = (address: Address): string => address.slice(0, address.indexOf(":"));

/** Whether what cannot live without a doomed resource goes with it. */
export function cascadesTo(user: Seen | undefined, { cascade }: Options, tags: TagFilter | undefined): boolean {
  return cascade || (!!tags && matchesTags(user?.resource.tags, tags));
}

/**
 * How discovery spreads: it inspects whatever the request could take, and reads whatever could object to that.
 * It takes more than the plan will, since only the planner knows what is kept.
 */
export class PlanningSpread implements Spread {
  readonly incomplete: Incomplete[] = [];
  /** Resources that a fact would have taken from another cloud. Their parts may be marked with their ids. */
  readonly crossings = new Set<Address>();
  readonly #options: Options;
  readonly #tags: TagFilter | undefined;
  readonly #remoteParts = new Set<Address>();

  constructor(options: Options, tags: TagFilter | undefined) {
    this.#options = options;
    this.#tags = tags;
  }

  follow(fact: Fact, walk: Walk): void {
    switch (fact.type) {
      case "part":
        if (walk.isCandidate(fact.owner)) {
          if (this.#take(fact.part, fact.owner, walk)) this.#remoteParts.add(fact.part);
        }
        if (walk.isWanted(fact.part)) walk.want(fact.owner);
        return;
      case "extra": {
        const local = cloudNameOf(fact.extra) === cloudNameOf(fact.owner);
        if (walk.isWanted(fact.extra)) walk.want(fact.owner);
        if (!walk.isCandidate(fact.owner)) return;
        if (this.#options.include.includes(fact.include)) this.#take(fact.extra, fact.owner, walk);
        // Another cloud is not contacted only to describe what is kept there.
        else if (local) walk.want(fact.extra);
        return;
      }
      case "link":
        if (walk.isCandidate(fact.end)) {
          walk.consider(fact.link);
          if (fact.inUseBy) walk.want(fact.inUseBy);
        }
        if (walk.isCandidate(fact.link)) walk.want(fact.end);
        return;
      case "uses":
        if (walk.isWanted(fact.used)) walk.want(fact.user);
        if (walk.isCandidate(fact.used) && cascadesTo(walk.graph.nodes.get(fact.user), this.#options, this.#tags))
          walk.consider(fact.user);
        return;
      case "wants": {
        // Another cloud is not contacted only to learn whether something there is kept.
        const isNear = walk.graph.has(fact.user) || cloudNameOf(fact.user) === cloudNameOf(fact.used);
        if (isNear && walk.isWanted(fact.used)) walk.want(fact.user);
        return;
      }
      case "requires":
        if (!(fact.step.goal === "deleted" ? walk.isCandidate(fact.step.address) : walk.isWanted(fact.step.address)))
          return;
        if (fact.first.goal === "deleted") walk.consider(fact.first.address);
        else walk.want(fact.first.address);
        return;
      case "blocks":
        // A holder that may itself be deleted is read, so that the blocker can name its owner.
        if (!fact.unlessHolderGoes || !fact.heldBy || !walk.isCandidate(fact.address)) return;
        if (cloudNameOf(fact.heldBy) === cloudNameOf(fact.address)) walk.want(fact.heldBy);
        return;
      case "lock":
        if (fact.on && walk.isCandidate(fact.address)) walk.want(fact.on);
        return;
      default:
    }
  }

  // A disk behind a claim may be in a cloud that we cannot reach. The claim can still go, unconfirmed.
  unreadable(addresses: readonly Address[], error: unknown, isOutOfReach: boolean): void {
    if (!isOutOfReach || !addresses.every((address) => this.#remoteParts.has(address))) throw error;
    for (const what of addresses) this.incomplete.push({ what, reason: messageOf(error) });
  }

  /** True if that crosses into another cloud. */
  #take(address: Address, from: Address, walk: Walk): boolean {
    walk.consider(address);
    const crosses = cloudNameOf(address) !== cloudNameOf(from);
    if (crosses) this.crossings.add(address);
    return crosses;
  }
}
