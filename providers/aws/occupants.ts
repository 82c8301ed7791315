import { type Fact, type Finding, parseAddress, type Resource } from "../../src/model/index.ts";
import type { AwsContext } from "./client/client.ts";
import { findings, orGap, together } from "./facts.ts";
import { classicBalancersIn } from "./kinds/classic-load-balancer.ts";
import { toInstance } from "./kinds/instance.ts";
import { balancersIn } from "./kinds/load-balancer.ts";
import type { Interface } from "./kinds/network-interface.ts";
import { endpointsIn } from "./kinds/vpc-endpoint.ts";
import { indexBy, living } from "./records.ts";

type Contained = Resource<{ readonly VpcId?: string }>;

/** A finding for each resource, with those of the candidates whose own facts say that they use it. */
export async function usersAmong(
  resources: readonly Resource[],
  candidates: Promise<readonly Resource[]>,
): Promise<Finding[]> {
  const usedBy = ({ facts = [] }: Resource): (string | undefined)[] =>
    facts.flatMap((fact) => (fact.type === "uses" ? [parseAddress(fact.used).id] : []));
  return findings(resources, indexBy(await candidates, usedBy));
}

/** The interfaces that a deleted balancer, NAT gateway or endpoint has left, and that AWS has yet to remove. */
async function lingering(nics: readonly Resource<Interface>[], context: AwsContext): Promise<Set<string>> {
  const owned = nics.flatMap(({ id, raw: { holder } }) => (holder.type === "appliance" ? [{ id, ...holder }] : []));
  const owners = owned.length > 0 ? await context.lookup(owned.map(({ address }) => address)) : [];
  return new Set(owned.filter((_, index) => owners[index]?.state === "absent").map(({ id }) => id));
}

async function interfacesIn(
  containers: readonly Contained[],
  search: Promise<Resource<Interface>[]>,
  containersOf: (nic: Interface["nic"]) => (string | undefined)[],
  context: AwsContext,
): Promise<Finding[]> {
  const nics = await search;
  const leftovers = await lingering(nics, context);
  const inside = indexBy(nics, ({ raw }) => containersOf(raw.nic));
  return containers.map(({ kind, id }) => {
    const owner = context.address(kind, id);
    // Said here, not by the interface itself: a subnet that stays has no claim on what a dead machine left in it.
    const facts = inside(id).flatMap((nic): Fact[] => {
      const part = { type: "part", part: context.address(nic.kind, nic.id), owner, when: "before" } as const;
      if (leftovers.has(nic.id)) return [{ ...part, volatile: true, reason: "AWS has yet to remove this interface" }];
      const isOwned = kind === "subnet" && nic.raw.holder.type === "nobody";
      return isOwned ? [{ ...part, reason: "a subnet cannot go while an interface is in it" }] : [];
    });
    const instances = living(
      inside(id).flatMap(({ raw }) => (raw.instance ? [toInstance(raw.instance, context)] : [])),
    );
    return { about: id, resources: [...inside(id), ...instances], facts };
  });
}

/** What is in these subnets or security groups. A balancer or endpoint counts even while it has no interface. */
export function occupantsOf(
  containers: readonly Contained[],
  nics: Promise<Resource<Interface>[]>,
  containersOf: (nic: Interface["nic"]) => (string | undefined)[],
  context: AwsContext,
): Promise<Finding[]> {
  const vpcIds = containers.map(({ raw }) => raw.VpcId);
  return together(
    interfacesIn(containers, nics, containersOf, context),
    usersAmong(containers, endpointsIn(vpcIds, context)),
    orGap("load balancers", containers, context, usersAmong(containers, balancersIn(vpcIds, context))),
    orGap("classic load balancers", containers, context, usersAmong(containers, classicBalancersIn(vpcIds, context))),
  );
}
