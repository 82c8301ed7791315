import { type Address, inSameCloud, parseAddress } from "../model/address.ts";
import { messageOf } from "../model/errors.ts";
import type { Fact } from "../model/facts.ts";
import type { Incomplete } from "../model/plan.ts";
import type { Seen } from "../model/seen.ts";
import { relationsIn, type Takes } from "../planner/relations.ts";
import { isFollowed, type Wishes } from "../planner/rules/situation.ts";
import { followKeepersAndTakings } from "./keepers.ts";
import { Interest, type Spread, type Walk } from "./walk.ts";

/**
 * How discovery spreads: it inspects whatever the request could take, and reads whatever could object to that.
 * It takes more than the plan will, since only the planner knows what is kept.
 */
export class PlanningSpread implements Spread {
  readonly incomplete: Incomplete[] = [];
  /** Resources that a fact would have taken from another cloud. Their parts may be marked with their ids. */
  readonly crossings = new Set<Address>();
  readonly #wishes: Wishes;
  readonly #remoteParts = new Set<Address>();

  constructor(wishes: Wishes) {
    this.#wishes = wishes;
  }

  follow(fact: Fact, walk: Walk): void {
    followKeepersAndTakings(fact, walk, (takes) => this.#take(takes, walk));
    for (const { as, first, step } of relationsIn.precedes(fact)) {
      const interestFor = ({ goal }: typeof step): Interest =>
        goal === "deleted" ? Interest.candidate : Interest.read;
      if (as === "prerequisite" && walk.has(step.address, interestFor(step)))
        walk.want(first.address, interestFor(first));
    }
  }

  needsSecondLook({ kind }: Seen): boolean {
    return kind.needsSecondLook === true;
  }

  // A disk behind a claim may be in a cloud that we cannot reach. The claim can still go, unconfirmed.
  unreadable(addresses: readonly Address[], error: unknown, isOutOfReach: boolean): void {
    if (!isOutOfReach || !addresses.every((address) => this.#remoteParts.has(address))) throw error;
    for (const what of addresses) this.incomplete.push({ what, reason: messageOf(error) });
  }

  #take(takes: Takes, walk: Walk): void {
    const { as, from, to, preservedBy } = takes;
    const isLocal = inSameCloud(from, to);
    if (!isFollowed(takes, walk.graph, this.#wishes)) {
      // Another cloud is not contacted only to describe what is kept there.
      if (isLocal) walk.want(to, Interest.read);
      return;
    }
    walk.want(to, Interest.candidate);
    if (preservedBy) walk.want(preservedBy.address, Interest.read);
    if (isLocal || as === "link" || as === "user") return;
    this.crossings.add(to);
    // A stack's IAM role is in another scope, but may be protected like any other of its resources.
    const isMember = takes.managed && parseAddress(from).provider === parseAddress(to).provider;
    if (as !== "extra" && !isMember) this.#remoteParts.add(to);
  }
}
