import type { Address } from "../model/address.ts";
import type { Stranded } from "../model/interior.ts";
import type { Doubtful } from "../model/membership.ts";
import type { Absent, Blocker, HalfCut, HostedCluster, Incomplete, Kept, PlanCloud, Warning } from "../model/plan.ts";
import type { TeardownRequest } from "../model/request.ts";
import type { Tags } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import type { Graph } from "./graph.ts";

/** Where the plan starts. */
export interface Root {
  readonly origin: "named" | "filter" | "leftover" | "awaited" | "cure";
  /** Default: `deleted`. */
  readonly goal?: string;
  readonly reason: string;
  /** Set where a target stands for its members: `cluster blue`. */
  readonly memberOf?: string;
  readonly matched?: Tags;
  /** See `Member`. */
  readonly witnesses?: readonly Address[];
  readonly marks?: Tags;
  readonly borrowed?: readonly Address[];
  /** See `Membership.head`. */
  readonly head?: Address;
  /** The cluster that it is inside, whose protection holds for it. */
  readonly whole?: Address;
  /** A Terraform state named it, which is no consent to lose its data. */
  readonly isFromState?: boolean;
}

/** A cluster that goes from the inside out. */
export interface Hosted {
  readonly record: HostedCluster;
  /** Its managed control plane. */
  readonly head: Address | undefined;
  /** The machines that its nodes run on. */
  readonly nodes: readonly { readonly address: Address; readonly isMember: boolean }[];
  /** The members that should be among those, and are not. */
  readonly strangers: readonly Address[];
  readonly stranded: readonly (Stranded & { readonly isAccepted: boolean })[];
  /** Written with the record's own marks if the plan leaves any of those. */
  readonly marksIfStranded: Tags;
  /** See `Interior.remakers`. */
  readonly remakers: readonly Address[];
  /** The members that are marked once it is empty, by kind. What goes last comes first. */
  readonly anchors: readonly (readonly Address[])[];
  /** The disks and snapshots that are marked too, unless they are protected. */
  readonly stores: readonly Address[];
}

/** All that the planner needs. From here on, nothing is read. */
export type Doubt = Blocker & Pick<Doubtful, "usedBy">;

export interface Discovered {
  readonly request: TeardownRequest;
  readonly graph: Graph;
  readonly roots: ReadonlyMap<Address, Root>;
  /** In a sweep, what the tags and names match. Those whose time has come become roots. */
  readonly matches: ReadonlyMap<Address, Seen>;
  readonly keep: ReadonlySet<Address>;
  readonly clouds: readonly PlanCloud[];
  readonly absent: readonly Absent[];
  readonly passedOver: readonly Kept[];
  /** What may or may not be a target's. Unless it goes or is kept for another reason, it is left. */
  readonly doubts: readonly Doubt[];
  readonly blockers: readonly Blocker[];
  readonly incomplete: readonly Incomplete[];
  readonly warnings: readonly Warning[];
  readonly halfCut: readonly HalfCut[];
  readonly hosted: readonly Hosted[];
}
