// Providers state many types of fact, in the words of their clouds. The planner needs a few relations. This is the only
// place that says what a fact means. Each relation runs `from` the resource that acts `to` the one that is affected.
import type { Address } from "../model/address.ts";
import { type Blocks, deleted, type Fact, type Part, type StepRef, type Turns } from "../model/facts.ts";
import type { Include } from "../model/include.ts";

interface Between {
  readonly from: Address;
  readonly to: Address;
}

/** Deleting `from` brings `to` into the plan. */
export interface Takes extends Between {
  /** A `content` goes before its owner and a `part` after it. An `extra` needs `--include`, a `user` `--cascade`. */
  readonly as: "content" | "part" | "link" | "extra" | "user";
  /** See `Extra`. */
  readonly retained?: boolean;
  readonly include?: Include;
  /** The cloud does it by itself, in answer to the call that deletes `from`. */
  readonly automatic?: boolean;
  /** `from` is the manager of `to`. */
  readonly managed?: boolean;
  /** A `content` that stays if `from` has to. */
  readonly onlyWithOwner?: boolean;
  /** The step that stops the cloud from doing so. */
  readonly preservedBy?: StepRef;
  /** Such parts come and go by themselves. */
  readonly volatile?: boolean;
  /** While this stays, a replacement of `from` may take `to` over. */
  readonly inheritableWhile?: Address;
  /** A user of `to` that is made to let go of it. */
  readonly takenFrom?: Address;
  /** `to` is a user that can be made to do without `from`. */
  readonly separable?: boolean;
  /** `to` must go before `from` can. */
  readonly goesFirst?: boolean;
  readonly reason: string;
}

/** If `from` is kept, so is `to`. */
export interface Keeps extends Between {
  /** An owner passes its protection on. The others only keep `to` in being. */
  readonly as: "owner" | "content" | "user" | "dependant" | "link";
  /** Ends the sentence "<from> is kept, and ...". */
  readonly how: string;
  /** `to` is only a copy of `from`, which works just as well without it. */
  readonly isCopy?: boolean;
}

/** Something stands in the way of deleting `to`. */
export type Holds = { readonly to: Address; readonly reason: string } & (
  | { readonly as: "user"; readonly from: Address; readonly remedy?: string; readonly separable?: boolean }
  | { readonly as: "owner"; readonly from: Address; readonly inseparable?: boolean; readonly managed?: boolean }
  /** A running machine uses `to` through `link`. It holds that link too. */
  | { readonly as: "machine"; readonly from: Address; readonly link: Address }
  /** `from` is the resource to unlock. */
  | { readonly as: "lock"; readonly from: Address }
  | { readonly as: "blocker"; readonly from: Address | undefined; readonly blocks: Blocks }
  /** It passes by itself, so it matters only to `explain`. */
  | { readonly as: "delay"; readonly from: Address }
);

/** If both steps are in the plan, `first` comes before `step`. */
export interface Precedes extends Between {
  readonly first: StepRef;
  readonly step: StepRef;
  /** A `prerequisite` is added to the plan. An `order` was stated as such. The rest follow from other facts. */
  readonly as: "prerequisite" | "order" | "link goes along" | "structure";
  readonly standby?: boolean;
  readonly optional?: boolean;
  readonly unlessMoved?: boolean;
  readonly reason: string;
}

/** `to` takes turns with others. */
export interface Queues {
  readonly from?: undefined;
  readonly to: Address;
  readonly turn: Turns;
}

/** What the user must be told if `to` is deleted. */
export type Remark = { readonly from?: undefined; readonly to: Address } & (
  | {
      readonly as: "warning";
      readonly code: string;
      readonly message: string;
      readonly unless?: Address;
      readonly breaks?: boolean;
      readonly cutsOff?: readonly Address[];
      readonly once?: boolean;
    }
  | { readonly as: "gap"; readonly what: string; readonly reason: string }
);

/** `to` serves these groups until `step` is done, or relies on them in order to go. */
export type Role = { readonly from?: undefined; readonly to: Address; readonly groups: readonly string[] } & (
  | { readonly as: "server"; readonly step: StepRef }
  | { readonly as: "client"; readonly rank: number; readonly reason: string }
);

export interface Relations {
  readonly takes: Takes;
  readonly keeps: Keeps;
  readonly holds: Holds;
  readonly precedes: Precedes;
  readonly queues: Queues;
  readonly remarks: Remark;
  readonly roles: Role;
}

const NONE: readonly never[] = [];

function preservingStep({ part, implicit, preservable, preservedBy }: Part): StepRef | undefined {
  if (!implicit) return undefined;
  return preservedBy ?? (preservable ? { address: part, goal: "preserved" } : undefined);
}

function takes(fact: Fact): readonly Takes[] {
  switch (fact.type) {
    case "part": {
      const { owner: from, part: to, implicit: automatic, volatile, takenFrom, inheritableWhile, reason } = fact;
      const goesFirst = fact.when === "before";
      const preservedBy = preservingStep(fact);
      return [
        {
          from,
          to,
          as: goesFirst ? "content" : "part",
          automatic,
          managed: fact.managed,
          onlyWithOwner: fact.onlyWithOwner,
          preservedBy,
          volatile,
          takenFrom,
          inheritableWhile,
          goesFirst,
          reason,
        },
      ];
    }
    case "link": {
      const goesFirst = fact.when === "before";
      const { end: from, link: to, volatile, reason } = fact;
      return [{ from, to, as: "link", automatic: !goesFirst, volatile, goesFirst, reason }];
    }
    case "extra": {
      const { owner: from, extra: to, include, retained, reason } = fact;
      return [{ from, to, as: "extra", include, retained, goesFirst: fact.when === "before", reason }];
    }
    case "uses": {
      const { used: from, user: to, separable, reason } = fact;
      return [{ from, to, as: "user", separable, goesFirst: true, reason }];
    }
    default:
      return NONE;
  }
}

function keeps(fact: Fact): readonly Keeps[] {
  switch (fact.type) {
    case "part": {
      const { owner, part } = fact;
      const down: Keeps = { from: owner, to: part, as: "owner", how: "owns it" };
      if (fact.when === "before") return [down, { from: part, to: owner, as: "content", how: "is in it" }];
      if (!fact.implicit || preservingStep(fact)) return [down];
      return [down, { from: part, to: owner, as: "user", how: "would be deleted with it" }];
    }
    case "link": {
      const { link, end: to, inUseBy } = fact;
      const own: Keeps = { from: link, to, as: "link", how: "would be removed with it" };
      return inUseBy ? [{ from: inUseBy, to, as: "user", how: "uses it" }, own] : [own];
    }
    case "extra":
      return [
        {
          from: fact.owner,
          to: fact.extra,
          as: "user",
          how: "this resource belongs to it",
          isCopy: fact.include === "snapshots",
        },
      ];
    case "uses":
      return [{ from: fact.user, to: fact.used, as: "user", how: "depends on it" }];
    case "wants":
      return [{ from: fact.user, to: fact.used, as: fact.owns ? "owner" : "dependant", how: "depends on it" }];
    default:
      return NONE;
  }
}

function holds(fact: Fact): readonly Holds[] {
  switch (fact.type) {
    case "part": {
      const { owner: from, part: to, inseparable, managed, reason } = fact;
      return fact.when === "after" || inseparable || managed
        ? [{ from, to, as: "owner", inseparable, managed, reason }]
        : NONE;
    }
    case "link": {
      const { link, end, inUseBy: from, reason } = fact;
      return from ? [end, link].map((to) => ({ from, to, as: "machine", link, reason })) : NONE;
    }
    case "uses": {
      const { user: from, used: to, separable, reason, remedy } = fact;
      return [{ from, to, as: "user", separable, reason, remedy }];
    }
    case "lock":
      return [{ from: fact.on ?? fact.address, to: fact.address, as: "lock", reason: fact.reason }];
    case "blocks":
      return [{ from: fact.heldBy, to: fact.address, as: "blocker", reason: fact.reason, blocks: fact }];
    case "waits":
      return [{ from: fact.on, to: fact.address, as: "delay", reason: fact.reason }];
    default:
      return NONE;
  }
}

function precedes(fact: Fact): readonly Precedes[] {
  if (fact.type === "requires" || fact.type === "order") {
    const { first, step, reason } = fact;
    const between = { from: first.address, to: step.address, first, step, reason };
    if (fact.type === "order") return [{ ...between, as: "order", unlessMoved: fact.unlessMoved }];
    return [{ ...between, as: "prerequisite", standby: fact.standby, optional: fact.optional }];
  }
  if (fact.type === "extra" && !fact.when) return NONE;
  return takes(fact).map((taken) => {
    const [from, to] = taken.goesFirst ? [taken.to, taken.from] : [taken.from, taken.to];
    const as = taken.as === "link" && taken.automatic ? "link goes along" : "structure";
    const mayBeEarlier = fact.type === "uses" || (fact.type === "part" && !taken.goesFirst);
    const goal = (mayBeEarlier && fact.afterGoal) || "deleted";
    return { from, to, first: { address: from, goal }, step: deleted(to), as, reason: taken.reason };
  });
}

function remarks(fact: Fact): readonly Remark[] {
  if (fact.type === "gap") return [{ to: fact.address, as: "gap", what: fact.what, reason: fact.reason }];
  if (fact.type !== "warns") return NONE;
  const { address: to, code, message, unless, breaks, cutsOff, once } = fact;
  return [{ to, as: "warning", code, message, unless, breaks, cutsOff, once }];
}

function roles(fact: Fact): readonly Role[] {
  if (fact.type === "serves") return [{ to: fact.step.address, as: "server", step: fact.step, groups: fact.groups }];
  if (fact.type !== "relies") return NONE;
  return [{ to: fact.address, as: "client", groups: fact.groups, rank: fact.rank, reason: fact.reason }];
}

/** The relations of each type that one fact states. */
export const relationsIn: { readonly [Type in keyof Relations]: (fact: Fact) => readonly Relations[Type][] } = {
  takes,
  keeps,
  holds,
  precedes,
  queues: (fact) => (fact.type === "turns" ? [{ to: fact.address, turn: fact }] : NONE),
  remarks,
  roles,
};
