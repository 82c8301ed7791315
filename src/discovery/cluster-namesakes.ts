// Whether the cloud's cluster that was found by its name may be, wholly or in part, another cluster of that name.
import type { Address } from "../model/address.ts";
import type { Interior } from "../model/interior.ts";
import type { Seen } from "../model/seen.ts";
import { fromOutside, type Host, type Inquiry, type Machine, unknownCluster } from "./cluster-host.ts";
import { clusterHostingOf, trailIn } from "./cluster-trail.ts";

/** The members of the cloud's cluster, as they were just found. */
export interface Membership {
  readonly members: readonly Seen[];
  readonly head: Seen | undefined;
}

/** Why these may be the members of a later cluster of the same name. `isKnown` is true for what an earlier run planned. */
function whyLater(
  host: Host,
  { members, head }: Membership,
  isKnown: (address: Address) => boolean,
): string | undefined {
  const { cloud, trail } = host;
  const isOld = ({ resource: { createdAt = Number.POSITIVE_INFINITY } }: Seen): boolean =>
    trail !== undefined && createdAt <= trail.newest;
  const isOurs = (seen: Seen): boolean =>
    isKnown(seen.address) || (trail !== undefined && trailIn(seen.resource.tags)?.key === trail.key);
  if (head) return isOld(head) ? undefined : head.address;
  const machines = members.filter(({ kind }) => kind.hostsWork);
  if (machines.length > 0)
    return machines.some((each) => isOld(each) || isOurs(each)) ? undefined : machines[0]?.address;
  const marked = members.filter(({ kind }) => clusterHostingOf(cloud)?.markedKinds.includes(kind.name));
  return marked.some(isOurs) ? undefined : marked[0]?.address;
}

/** Why these may be, in part, the members of another cluster of the same name. */
function whyMixed(
  { server }: Inquiry,
  { cloud }: Host,
  { members, head }: Membership,
  nodes: readonly Machine[],
  { runsOwnControlPlane, authority }: Interior,
): string | undefined {
  if (head && runsOwnControlPlane) return `it runs its own control plane, and ${head.address} is another`;
  if (head && clusterHostingOf(cloud)?.isAnothers?.(head.resource, server, authority))
    return `${head.address} has the same name, but has another URL and another certificate authority`;
  const networkOf = clusterHostingOf(cloud)?.networkOf ?? (() => undefined);
  const networks = new Set(nodes.map(({ resource }) => networkOf(resource)));
  const apart = members.find(({ resource }) => networkOf(resource) && !networks.has(networkOf(resource)));
  return apart && `${apart.address} has the same name, but is in a network where none of this cluster's nodes runs`;
}

/** The machines that should be its nodes and are not. A namesake in the same network shows in no other way. */
export function strangersAmong({ members, head }: Membership, nodes: readonly Machine[], host: Host): Address[] {
  const { machines, clusters } = host.cloud.provider.hosting ?? {};
  const placeOf = ({ address, resource }: Seen | Machine): string => machines?.groupOf?.(resource)?.id ?? address;
  const own = new Set(nodes.map(placeOf));
  const expected = host.trail
    ? []
    : members.filter(({ resource }) => clusters?.shouldBeNode?.(resource, head !== undefined));
  return expected.filter((each) => !own.has(placeOf(each))).map(({ address }) => address);
}

/** Throws if the cloud's cluster of this name may be another than the one that is meant, or more than it. */
export function refuseNamesakes(
  inquiry: Inquiry,
  host: Host,
  membership: Membership,
  live: { readonly interior: Interior; readonly nodes: readonly Machine[] } | undefined,
  isKnown: (address: Address) => boolean,
): void {
  const later = host.knownBy === "past" ? whyLater(host, membership, isKnown) : undefined;
  // Nodes leave in no order, so those that an earlier run left say nothing of the networks.
  const mayBeMixed = host.knownBy === "nodes" && !host.trail;
  const why = later
    ? `${later} has this cluster's name, but may belong to a later cluster of that name`
    : live && mayBeMixed && whyMixed(inquiry, host, membership, live.nodes, live.interior);
  if (why) throw unknownCluster(inquiry, why, fromOutside(host));
}
