import { type Address, inSameCloud, parseAddress } from "../model/address.ts";
import { hasClass } from "../model/cloud-error.ts";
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
  /** The manager of each member that is in another scope, as a stack's IAM role is. */
  readonly #managers = new Map<Address, Address>();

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
  // A member may be protected like any other, so its manager cannot.
  unreadable(addresses: readonly Address[], error: unknown, isOutOfReach: boolean, { graph }: Walk): void {
    if (!isOutOfReach) throw error;
    for (const what of addresses) {
      const manager = hasClass(error, "forbidden") ? this.#managers.get(what) : undefined;
      if (manager) graph.addFact(unreadMember(what, manager, error), manager);
      else if (!this.#remoteParts.has(what)) throw error;
      this.incomplete.push({ what, reason: messageOf(error) });
    }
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
    const isMember = takes.managed && parseAddress(from).provider === parseAddress(to).provider;
    if (isMember) this.#managers.set(to, from);
    else if (as !== "extra") this.#remoteParts.add(to);
  }
}

function unreadMember(member: Address, manager: Address, error: unknown): Fact {
  const reason = `it would delete ${member}, which teardown may not read, so teardown cannot tell whether that resource is protected or in use: ${messageOf(error)}`;
  const remedy = "Allow that call, and run the same command again.";
  return { type: "blocks", address: manager, code: "unchecked", reason, remedy };
}
