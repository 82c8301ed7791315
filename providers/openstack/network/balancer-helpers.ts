// The ports that Octavia makes beside a balancer's members. None of them names its balancer, so only the pools tell.
import type { Fact, Finding, Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { addressesOf, type ItemFinding, idsIn, partOf, uses } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { perProject } from "../api/collection.ts";
import { distinct, idsOf } from "../api/records.ts";
import { PORTS, type Port } from "../services/neutron.ts";
import { type Balancer, backendsOf, projectBalancers } from "../services/octavia.ts";
import { INSIDE, portsAt } from "./port-paths.ts";
import { isAmphoraMemberPort, isMonitorPort, monitorPortName, subnetsOf } from "./port-roles.ts";

const isOvn = ({ provider }: Balancer): boolean => provider === "ovn";

async function memberSubnetsOf(balancer: Balancer, context: OpenStackContext): Promise<string[]> {
  return idsIn((await backendsOf(balancer, context)).map(({ subnet_id }) => subnet_id));
}

/** For each of these ports, the balancers of its provider with a member in its subnet, in the projects of `near`. */
export async function balancersServedBy(
  helpers: readonly Port[],
  near: readonly Pick<Resource, "id" | "data">[],
  context: OpenStackContext,
): Promise<(port: Port) => Balancer[]> {
  const balancers = helpers.length > 0 ? await perProject(context, near, projectBalancers) : [];
  const subnets = new Map(
    await Promise.all(balancers.map(async (each) => [each, await memberSubnetsOf(each, context)] as const)),
  );
  const [inSubnet, helperIds] = [indexBy(balancers, (each) => subnets.get(each) ?? []), new Set(idsOf(helpers))];
  return (port) =>
    distinct(helperIds.has(port.id) ? subnetsOf(port).flatMap(inSubnet) : []).filter(
      (each) => isOvn(each) === isMonitorPort(port),
    );
}

/** The way from networks or subnets to the balancers whose machines have a port there for their members. */
export async function besideMembers(
  places: readonly Resource<never>[],
  context: OpenStackContext,
): Promise<ItemFinding<Balancer>[]> {
  const portsIn = await INSIDE[places[0]?.kind ?? ""]?.(places, context);
  if (!portsIn) return [];
  const servedBy = await balancersServedBy(portsAt(places, portsIn).filter(isAmphoraMemberPort), places, context);
  return places.map(({ kind, id }) => {
    const items = distinct(portsIn(id).flatMap(servedBy));
    const users = addressesOf(context, "load-balancer", idsOf(items));
    return {
      about: id,
      items,
      facts: uses(users, context.address(kind, id), "a load balancer has a port there to reach its members"),
    };
  });
}

function monitorFacts(port: Port, balancers: readonly Balancer[], context: OpenStackContext): Fact[] {
  const [self, owners] = [context.address("port", port.id), addressesOf(context, "load-balancer", idsOf(balancers))];
  const reason = "Octavia deletes a subnet's health check port with the last load balancer that has members there";
  return [
    ...uses(owners, self, "a load balancer sends its health checks from that port"),
    ...(owners.length === 1 ? partOf(self, owners, { when: "after", implicit: true, volatile: true, reason }) : []),
  ];
}

/** The balancers that check their members from one of these ports. */
export async function monitoredFrom(
  ports: readonly Port[],
  context: OpenStackContext,
): Promise<ItemFinding<Balancer>[]> {
  const monitors = ports.filter(isMonitorPort);
  const near = monitors.map(({ id, project_id }) => ({ id, data: { project: project_id } }));
  const servedBy = await balancersServedBy(monitors, near, context);
  return monitors.map((port) => {
    const items = servedBy(port);
    return { about: port.id, items, facts: monitorFacts(port, items, context) };
  });
}

/** The same from the balancers' side. */
export async function monitorsOf(balancers: readonly Balancer[], context: OpenStackContext): Promise<Finding[]> {
  const subnets = await Promise.all(balancers.filter(isOvn).map((each) => memberSubnetsOf(each, context)));
  const found = await monitoredFrom(await PORTS.where(context, "name", subnets.flat().map(monitorPortName)), context);
  const ofBalancer = indexBy(found, ({ items = [] }) => idsOf(items));
  return balancers.flatMap(({ id }) => ofBalancer(id).map(({ facts }) => ({ about: id, facts })));
}
