// Which records exist only to point at a load balancer. Records have no tags, so nothing else tells whose they are.
import type { ResourceRecordSet } from "@aws-sdk/client-route-53";
import { type Ownership, ownershipsIn } from "./ownership.ts";
import { dnsName, valuesOf } from "./zones.ts";

/** `name.REGION.elb.amazonaws.com`, or `name.elb.REGION.amazonaws.com` for a network balancer. */
const BALANCER_HOST = /\.(?:([a-z0-9-]+)\.elb|elb\.([a-z0-9-]+))\.amazonaws\.com(?:\.cn)?\.?$/;

export function regionOfBalancer(host: string): string | undefined {
  const [, classic, network] = BALANCER_HOST.exec(host) ?? [];
  return classic ?? network;
}

function balancerOf(set: ResourceRecordSet): string | undefined {
  const host = dnsName(valuesOf(set)[0]).replace(/^(dualstack|ipv6)\./, "");
  return (set.AliasTarget || set.Type === "CNAME") && regionOfBalancer(host) ? host : undefined;
}

export interface Pointer extends Partial<Ownership> {
  /** The balancer's host name. */
  readonly host: string;
}

/** Of one zone's records: the aliases and CNAMEs of balancers, and the ownership records that speak only for those. */
export function pointersIn(sets: readonly ResourceRecordSet[]): Map<ResourceRecordSet, Pointer> {
  const ownerships = ownershipsIn(sets);
  const pointers = new Map<ResourceRecordSet, Pointer>();
  for (const set of sets) {
    const ownership = ownerships.get(set);
    const [host, ...others] = new Set((ownership?.owns ?? [set]).map(balancerOf));
    if (host && others.length === 0) pointers.set(set, { host, ...ownership });
  }
  return pointers;
}
