import type { Address } from "./address.ts";
import type { Hold } from "./hold.ts";
import type { TeardownRequest } from "./request.ts";
import type { JsonObject, Tags } from "./resource.ts";

/** Read-only data, and plain JSON. It holds no secret, and but for `made` the same world gives the same plan. */
export interface Plan {
  readonly version: 1;
  /** Set on a plan that the command line saved: when it was made, in ISO form, and by which user and host. */
  readonly made?: { readonly at: string; readonly by: string };
  readonly request: TeardownRequest;
  /** Whose clouds it was made for. It is applied nowhere else. */
  readonly clouds: readonly PlanCloud[];
  /** Each comes after every step that it waits for. */
  readonly steps: readonly Step[];
  readonly kept: readonly Kept[];
  /** A plan that has any is never applied. */
  readonly blockers: readonly Blocker[];
  /** What was selected, but may not be deleted. The steps still run, but the run cannot end in success. */
  readonly left?: readonly Blocker[];
  readonly warnings: readonly Warning[];
  /** What could not be listed. The steps still run, but the run cannot end in success. */
  readonly incomplete: readonly Incomplete[];
  /** Targets that were already gone and filters that matched nothing, with where we looked. */
  readonly absent: readonly Absent[];
  /** Links that an earlier run had begun to remove. Their ends may stop showing them, so each plan hands them on. */
  readonly halfCut?: readonly HalfCut[];
  /** The clusters that go from the inside out. */
  readonly hosted?: readonly HostedCluster[];
  /** Set on a sweep, for its report: one entry for each resource that the plan names. */
  readonly labels?: readonly Label[];
  /** The names of the resources that are changed but not deleted, or that block the plan, by address. */
  readonly names?: Readonly<Record<Address, string>>;
}

export interface Label {
  readonly address: Address;
  readonly environment?: string;
  /** The value of its owner tag. */
  readonly owner?: string;
  /** Set if it is kept now, and its time comes within `expiringWithin`: when, in ISO form. */
  readonly dueAt?: string;
}

export interface HostedCluster {
  /** The request's targets that are the cluster, or lie in it. */
  readonly targets: readonly string[];
  /** The request's `keep` entries that only accept that something outside the cluster stays. */
  readonly accepted?: readonly string[];
  /** `<provider>@<scope>` of its API server, which is not asked again once the cluster has been emptied. */
  readonly guest: string;
  /** The cloud's cluster that it runs on. */
  readonly cluster: Address;
  /** The resource whose step `emptied` parts the inside from the cloud. Unset if an earlier run has passed that point. */
  readonly gate?: Address;
  /** Its nodes' machines. The cluster is not emptied if one of them has to stay. */
  readonly machines?: readonly Address[];
  /** The tags that lead from its kubeconfig to the cloud's cluster. */
  readonly marks?: Tags;
}

export interface HalfCut {
  readonly address: Address;
  readonly uid: string;
  /** The end that it was being removed for. */
  readonly via?: Address;
}

export interface PlanCloud {
  readonly provider: string;
  readonly scope: string;
  readonly id: string;
  readonly label: string;
}

/** How a step came to be in the plan. */
export const ORIGINS = [
  "named",
  "filter",
  "leftover",
  "part",
  "included",
  "link",
  "cascade",
  "required",
  "awaited",
  "cure",
] as const;
export type Origin = (typeof ORIGINS)[number];

export interface Step {
  /** `<goal>:<address>`. */
  readonly id: string;
  readonly address: Address;
  /** `deleted`, `freed`, `marked`, `preserved`, `unlocked`, `snapshotted`, or one of the kind's own, such as `stopped`. */
  readonly goal: string;
  readonly after: readonly Edge[];
  readonly origin: Origin;
  /** Why it is in the plan. */
  readonly reason: string;
  /** The resource that brought it in. Following these leads to a target. */
  readonly via?: Address;
  /** The tags by which a target such as a cluster chose it. */
  readonly matched?: Tags;
  /** For a resource with no creation time: the one that a sweep took it to have, in milliseconds since 1970. */
  readonly datesFrom?: number;
  /** The immutable id, where the address holds only a name. */
  readonly uid?: string;
  readonly name?: string;
  readonly sizeGiB?: number;
  /** The cloud removes it along with something else. We confirm that, and act only if it is left behind. */
  readonly implicit?: boolean;
  /** It is no deletion, but is held to the same rules. See `Goal.disrupts`. */
  readonly disrupts?: boolean;
  /** What is deleted with it cannot be seen, but its deletion or its owner's had begun before the plan was made. */
  readonly begun?: boolean;
  /** Someone else should do this. We act only with `force`. */
  readonly standby?: boolean;
  /** What `force` may try, in order. Present only when the request has `force`. */
  readonly escalations?: readonly string[];
  /** What stays, and is changed by losing it: the ends of a link, or the users that it is taken from. */
  readonly changes?: readonly Address[];
  /** Its owners and users that stay. Any other that appears before the step runs stops it. */
  readonly neighbours?: readonly Address[];
  /** What stays, and loses its way without it. Any other that appears before the step runs stops it. */
  readonly cutsOff?: readonly Address[];
  /** Owners and users that neither its own record nor its inspection leads to. Protecting one of them saves it. */
  readonly keepers?: readonly Keeper[];
  /** The tags that a `marked` step adds. */
  readonly marks?: Tags;
  /** The provider's own notes. */
  readonly data?: JsonObject;
}

export interface Keeper {
  readonly address: Address;
  /** It owns the resource, and does not merely need it. */
  readonly owns?: boolean;
  /** It is the resource's manager, and the resource is deleted only because that is. */
  readonly manages?: boolean;
}

export interface Edge {
  readonly step: string;
  readonly reason: string;
}

/** Stored plans are known to keep a resource by this reason, so its words must not change. */
export const NAMED_BY_KEEP = "it is named by --keep";

/** The code of what is left because it may be a cluster's, and nothing shows whether it is. */
export const UNTRACED = "untraced";

export function untracedIn({ left = [] }: Plan): Blocker[] {
  return left.filter(({ code }) => code === UNTRACED);
}

export interface Kept {
  readonly address: Address;
  readonly reason: string;
  /** It stays only because nothing selected it, not because anything protects it. */
  readonly released?: boolean;
  /** It has a cluster's ownership marker, but may be another cluster's. */
  readonly doubted?: boolean;
  readonly name?: string;
  readonly sizeGiB?: number;
}

export interface Blocker extends Hold {
  readonly address: Address;
  readonly name?: string;
}

export interface Warning {
  readonly code: string;
  readonly message: string;
  readonly address?: Address;
}

export interface Incomplete {
  readonly what: string;
  readonly reason: string;
}

export interface Absent {
  readonly target: string;
  readonly lookedIn: string;
  /** Set where the target selects by a filter: that filter, as flags. */
  readonly filter?: string;
  /** Tags or names that are in use there, and are nearly what the filter or the target asks for. */
  readonly nearMisses?: readonly string[];
}

export function stepId(address: Address, goal: string): string {
  return `${goal}:${address}`;
}

/** The request as it reads once its clusters have been emptied: each stands for its cloud's cluster. */
export function withoutGuests({ request, hosted = [] }: Plan): TeardownRequest {
  const inside = new Set(hosted.flatMap(({ targets }) => targets));
  const others = request.targets.filter((text) => !inside.has(text));
  const keep = request.keep?.filter((text) => !hosted.some(({ accepted }) => accepted?.includes(text)));
  return { ...request, keep, targets: [...others, ...hosted.map(({ cluster }) => cluster)] };
}
