import {
  type Address,
  deleted,
  type Fact,
  type Finding,
  type Hold,
  hasClass,
  type Resource,
} from "../../src/model/index.ts";
import type { AwsContext } from "./client/client.ts";

/** The addresses of those ids that are set, each once. */
export function addressesOf(context: AwsContext, kind: string, ids: readonly (string | undefined)[]): Address[] {
  return [...new Set(ids)].flatMap((id) => (id ? [context.address(kind, id)] : []));
}

export function uses(user: Address, all: readonly Address[], reason: string): Fact[] {
  return all.map((used) => ({ type: "uses", user, used, reason }));
}

export function wants(user: Address, all: readonly Address[], reason: string): Fact[] {
  return all.map((used) => ({ type: "wants", user, used, reason }));
}

export function goesBefore(first: Address, later: readonly Address[], reason: string): Fact[] {
  return later.map((address) => ({ type: "order", step: deleted(address), first: deleted(first), reason }));
}

/** `holder` must go first, but is not worth deleting for that: `--cascade` does not take it. */
export function holds(holder: Address, address: Address, hold: Hold): Fact[] {
  return [
    { type: "blocks", address, heldBy: holder, unlessHolderGoes: true, ...hold },
    ...goesBefore(holder, [address], hold.reason),
  ];
}

/** A link that must be cut before either end goes. */
export function joins(link: Address, ends: readonly Address[], reason: string): Fact[] {
  return ends.map((end) => ({ type: "link", link, end, when: "before", reason }));
}

/** Something in a VPC. A default one cannot be deleted, and goes with the VPC. */
export function inVpc(context: AwsContext, part: Address, vpcId: string | undefined, isDefault = false): Fact[] {
  return addressesOf(context, "vpc", [vpcId]).flatMap((owner): Fact[] =>
    isDefault
      ? [
          { type: "part", part, owner, when: "after", implicit: true, inseparable: true, reason: GOES_WITH_VPC },
          ...wants(owner, [part], "a VPC keeps its defaults"),
        ]
      : [{ type: "part", part, owner, when: "before", reason: "a VPC cannot go until it is empty" }],
  );
}

export const GOES_WITH_VPC = "a VPC's default goes with the VPC";

/** An interface that AWS made for a balancer, NAT gateway or endpoint. */
export function madeFor(owner: Address, part: Address): Fact {
  const reason = "AWS removes the interface some time after its owner";
  return { type: "part", part, owner, when: "after", implicit: true, inseparable: true, volatile: true, reason };
}

/** A finding for each resource, with the neighbours that `neighboursOf` gives for its id. */
export function findings(resources: readonly Resource[], neighboursOf: (id: string) => readonly Resource[]): Finding[] {
  return resources.map(({ id }) => ({ about: id, resources: neighboursOf(id) }));
}

export async function together(...searches: readonly (Finding[] | Promise<Finding[]>)[]): Promise<Finding[]> {
  return (await Promise.all(searches)).flat();
}

/** A search in a service beside EC2. If we may not list it, the plan is incomplete and the rest goes ahead. */
export async function orGap(
  what: string,
  resources: readonly Resource[],
  context: AwsContext,
  search: Promise<Finding[]>,
): Promise<Finding[]> {
  try {
    return await search;
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    return resources.map(({ kind, id }) => ({
      about: id,
      facts: [{ type: "gap", address: context.address(kind, id), what, reason: error.message }],
    }));
  }
}
