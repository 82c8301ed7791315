import type { Address } from "./address.ts";
import type { Fact } from "./facts.ts";
import type { Resource, Tags } from "./resource.ts";

export interface Member {
  readonly resource: Resource;
  /** For the plan: `it has Karpenter's mark eks:eks-cluster-name=blue`. */
  readonly reason: string;
  /** The tags that make it a member. If it loses one after the plan, its step is stopped. */
  readonly matched?: Tags;
  /** It is known for a member only through these. So it is marked before they go, or else is deleted before them. */
  readonly witnesses?: readonly Address[];
  /** What it is then marked with, if the usual mark would not tell it from a namesake's. `members` must read that back. */
  readonly marks?: Tags;
  /** Its parts that someone else brought. They are released and kept. */
  readonly borrowed?: readonly Address[];
}

export interface Doubtful extends Member {
  /**
   * - `anothers`: it is known to be another's. The plan lists it as kept.
   * - `contested`: another claims it too. It is left, and the run cannot end in success.
   * - `untraced`: nothing shows whose it is. It is left likewise, unless an unfinished run had found it to be a member.
   */
  readonly standing: "anothers" | "contested" | "untraced";
  /** A sentence that comes before the usual remedy, if it is left. */
  readonly advice?: string;
  /** What it works for. Keeping all of these accepts that it stays too. */
  readonly usedBy?: readonly Address[];
}

/** What goes by one name, such as a cluster's, though no cloud has it as a resource. */
export interface Membership {
  /** They are treated as a filter's matches are. What they merely have attached stays, whatever `--include` says. */
  readonly members: readonly Member[];
  /** They look like members, but may be another's. */
  readonly doubtful?: readonly Doubtful[];
  /** The member whose protection holds for all of them, even if it is given after the plan. */
  readonly head?: Address;
  /** The order among members that only their belonging together calls for. */
  readonly facts?: readonly Fact[];
  /** What could not be searched. The rest goes ahead, but the run cannot end in success. */
  readonly incomplete?: readonly { readonly what: string; readonly reason: string }[];
}
