import type { Address } from "./address.ts";
import type { Hold } from "./hold.ts";
import type { Include } from "./include.ts";
import type { JsonObject } from "./json.ts";

/**
 * What providers tell the planner. A fact is true whether or not anything is to be deleted; the planner decides
 * what follows. Addresses may name another provider, with or without a scope. A fact that names something which
 * does not exist has no effect. Each `reason` is printed on the edge that it makes, so word it as why that order.
 */
export type Fact =
  Part | Extra | Link | Uses | Wants | Requires | Order | Turns | Lock | Blocks | Warns | Gap | Waits | Serves | Relies;

/** A resource and one of its kind's goals. */
export interface StepRef {
  readonly address: Address;
  readonly goal: string;
}

/**
 * The goal by which a kind asks for a deletion ahead of its `deleted` step, so that other steps can come in between.
 * It waits for all that `deleted` waits for, except the goals that have `servesDeletion`.
 */
export const TERMINATING = "terminating";

/** Deleting `owner` deletes `part`. Protecting `owner` protects `part`. */
export interface Part {
  readonly type: "part";
  readonly part: Address;
  readonly owner: Address;
  /** When the part goes, relative to its owner. A kept part that goes `before` keeps its owner too. */
  readonly when: "before" | "after";
  /** The owner's goal that a part which goes `after` waits for. Default: `deleted`. */
  readonly afterGoal?: string;
  /** The cloud deletes it with its owner, so keeping it keeps the owner, unless it is `preservable`. */
  readonly implicit?: boolean;
  /** The part's `preserved` goal stops the cloud from deleting it with its owner. */
  readonly preservable?: boolean;
  /** The step that does so, where it is not the part's own `preserved`. It implies `preservable`. */
  readonly preservedBy?: StepRef;
  /**
   * The owner is its manager, as a stack is. No filter takes it from a manager that stays, and the manager's word is not
   * enough to delete data. Whatever must go before the part goes before the manager.
   */
  readonly managed?: boolean;
  /** What keeps its owner may be using it unseen, so it goes only if its owner really does. */
  readonly onlyWithOwner?: boolean;
  /** It cannot go while its owner stays, like a VPC's default group. */
  readonly inseparable?: boolean;
  /** Such parts come and go by themselves and hold no data, so a new one does not stop the owner's deletion. */
  readonly volatile?: boolean;
  /**
   * Something will replace `owner`, and the replacement may take the part over. So an owner that was named takes the
   * part into the plan only if this resource, or an owner of its own, is deleted too.
   */
  readonly inheritableWhile?: Address;
  /** A user of the part that is made to let go of it when `owner` is deleted, and so does not hold it then. */
  readonly takenFrom?: Address;
  readonly reason: string;
}

/** Deleting `owner` releases and keeps `extra`, unless `--include` covers it. A kept owner keeps it. */
export interface Extra {
  readonly type: "extra";
  readonly extra: Address;
  readonly owner: Address;
  readonly include: Include;
  /** `owner` asks for it to stay. So a filter or a cluster does not delete it either, unless `--include` covers it. */
  readonly retained?: boolean;
  /** Left out: they need no order, or a link gives it. */
  readonly when?: "before" | "after";
  readonly reason: string;
}

/** `link` is an attachment, rule or relation, and deleting `end` cuts it. State one for each end. */
export interface Link {
  readonly type: "link";
  readonly link: Address;
  readonly end: Address;
  /** `before`: it must be cut first. `after`: it goes with this end, and is only then confirmed. */
  readonly when: "before" | "after";
  /** The running machine that uses `end` through this link. If it stays, `end` goes only when named by id. */
  readonly inUseBy?: Address;
  /** Such links come and go by themselves, so a new one does not stop the deletion of `end`. */
  readonly volatile?: boolean;
  readonly reason: string;
}

/** `user` cannot live without `used`, and goes first. If it stays it is a blocker, unless `--cascade` takes it. */
export interface Uses {
  readonly type: "uses";
  readonly user: Address;
  readonly used: Address;
  readonly reason: string;
  /** Replaces the advice to name the user or add `--cascade`. */
  readonly remedy?: string;
  /** `used` waits only for this goal of `user`, and not for its deletion. */
  readonly afterGoal?: string;
  /**
   * Deleting `used` can take it off `user` first, as a security group comes off a port. Where a filter, a cluster or
   * another cloud's controller takes `used`, a user that stays then loses it. The step's data lists those in `takenFrom`.
   */
  readonly separable?: boolean;
}

/** If `user` is kept, so is `used`, as a subnet's router is. It gives no order and no blocker. */
export interface Wants {
  readonly type: "wants";
  readonly user: Address;
  readonly used: Address;
  /** `user` passes its protection on, as an owner does, so all the parts of `used` are kept too. */
  readonly owns?: boolean;
  readonly reason: string;
}

/**
 * If `step` is in the plan, `first` is added and comes before it. Just before `first` acts, the resource that stated
 * this is inspected again, and `first` is stopped unless it is still stated.
 */
export interface Requires {
  readonly type: "requires";
  readonly step: StepRef;
  readonly first: StepRef;
  /** Someone else should reach `first`. We only watch, and act once `--force` and `--force-after` allow. */
  readonly standby?: boolean;
  /** `step` is safe without `first`, so a plan that lacks `first` may still be run. */
  readonly optional?: boolean;
  readonly reason: string;
}

/**
 * If both are in the plan, `first` comes before `step`. When `step` cuts a link and `first` is in another cloud,
 * `first` governs that link, as a VolumeAttachment does a disk's: it lets the link go, whatever its ends do.
 */
export interface Order {
  readonly type: "order";
  readonly step: StepRef;
  readonly first: StepRef;
  /** `step` ends a controller that `first` needs. The order is dropped where a turn sees that controller move. */
  readonly unlessMoved?: boolean;
  readonly reason: string;
}

/**
 * The resources of a queue are taken out of service only so many at a time. Of those that a plan has, none begins until
 * all are closed, which the step `queued` stands for. Where the limit binds, each turn begins with the step `admitted`.
 * A kind need not declare those two goals. Only a plan reads this fact, so a check may leave it out.
 */
export interface Turns {
  readonly type: "turns";
  readonly address: Address;
  /** Names the queue within the resource's cloud. Its members agree on the next three fields. */
  readonly queue: string;
  readonly atOnce: number;
  /** How many there are in all. A plan that deletes every one has no limit. */
  readonly outOf: number;
  /** Those whose turn has begun. They count against the limit, whether or not they are in the plan. */
  readonly underWay: readonly Address[];
  /** The lowest goes first. */
  readonly rank: number;
  /** No other has its turn at the same time, and no two such are deleted together. */
  readonly alone?: boolean;
  /** The step that closes it to the work that the others give up. */
  readonly closing?: StepRef;
  /** The steps that wait for its turn. */
  readonly steps: readonly StepRef[];
  /** It has a turn only if this is in the plan. This step waits for the turn too, and ends it. */
  readonly last: StepRef;
  /** Its turn ends only with its kind's goal `settled`. */
  readonly settles?: boolean;
  /** The steps that wait until it has settled. */
  readonly afterwards?: readonly StepRef[];
  /** Added to the data of its steps `admitted` and `settled`. */
  readonly data?: JsonObject;
}

/** The cloud's own lock on deleting `address`: a blocker, or with `--unlock` an `unlocked` step. */
export interface Lock {
  readonly type: "lock";
  readonly address: Address;
  /** The resource whose `unlocked` goal lifts it. Default: `address`. */
  readonly on?: Address;
  readonly reason: string;
}

/** A blocker if `address` is to be deleted, unless `heldBy` is too and `unlessHolderGoes` is set. */
export interface Blocks extends Hold {
  readonly type: "blocks";
  readonly address: Address;
  readonly unlessHolderGoes?: boolean;
  /** It blocks only if `heldBy`, which may be in another cloud, is to be deleted too. */
  readonly onlyIfHolderGoes?: boolean;
  /** It normally passes by itself, and the goal's `observe` waits for that. So it blocks only a target. */
  readonly passing?: boolean;
  /** It blocks only if every one of these is to be deleted too. They are in the same cloud, with their scope. */
  readonly onlyWith?: readonly Address[];
  /** It blocks only if fewer than `needs` of these stay, and something of `unlessAllGo` stays. All have their scope. */
  readonly quorum?: {
    readonly of: readonly Address[];
    readonly needs: number;
    readonly unlessAllGo: readonly Address[];
  };
  /** It is no blocker for a target that was named by its id. */
  readonly unlessNamed?: boolean;
  /** It is no blocker if any one of these is to be deleted too. They are in the same cloud, with their scope. */
  readonly unlessAnyGoes?: readonly Address[];
  /** It is no blocker if a manager that goes, such as a stack, takes it along. */
  readonly unlessManagerGoes?: boolean;
  /**
   * Nothing holds the resource, but what would be deleted with it cannot be seen. That is no blocker for a deletion
   * that someone has already asked for, and a plan lists it once for each remedy.
   */
  readonly unseen?: boolean;
  /** The remedy in a plan that also has a blocker with this code, where the usual one would offer a flag in vain. */
  readonly beside?: Pick<Hold, "code" | "remedy">;
  /** Unless it was named, it is left with what it needs while the rest goes ahead, and the run cannot end in success. */
  readonly leaves?: boolean;
}

/** A warning if `address` is to be deleted, unless `unless` is too. */
export interface Warns {
  readonly type: "warns";
  readonly address: Address;
  readonly code: string;
  readonly message: string;
  readonly unless?: Address;
  /** `unless` stops working without it. Nobody reads a sweep's warnings in time, so a sweep keeps `address` instead. */
  readonly breaks?: boolean;
  /** All that lose their way without `address`. The plan records them, and any other stops the step. A check needs it. */
  readonly cutsOff?: readonly Address[];
  /** It is the same for many resources, so a plan says it once and names none of them. */
  readonly once?: boolean;
}

/** Part of what `address` holds could not be listed. The rest goes ahead, but the plan is incomplete. */
export interface Gap {
  readonly type: "gap";
  readonly address: Address;
  readonly what: string;
  readonly reason: string;
}

/** For `explain` alone: `address` is waiting for `on`, as a pod waits for a stale attachment to go. */
export interface Waits {
  readonly type: "waits";
  readonly address: Address;
  readonly on: Address;
  readonly reason: string;
}

/** Once `step` is done, its resource is of no more use to what `relies` on any of these groups. */
export interface Serves {
  readonly type: "serves";
  readonly step: StepRef;
  /** Names that are unique across all clouds. */
  readonly groups: readonly string[];
}

/**
 * `address` may be unable to go without what `serves` these groups, which therefore goes later, and so do its owners.
 * This gives way wherever it would make a cycle, and costs edges in proportion to the members of a group.
 */
export interface Relies {
  readonly type: "relies";
  readonly address: Address;
  readonly groups: readonly string[];
  /** Where two groups would give opposite orders, the lower rank wins. */
  readonly rank: number;
  readonly reason: string;
}

/** The `deleted` step of a resource. */
export function deleted(address: Address): StepRef {
  return { address, goal: "deleted" };
}
