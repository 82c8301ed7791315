// What goes through a router, and what loses its way when that is cut.

import { type Address, type Fact, type Finding, listSome, type Resource } from "../../../src/model/index.ts";
import { inRange } from "../../../src/model/ip-ranges.ts";
import { indexBy } from "../../common/collections.ts";
import { addressesOf, links } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import type { OpenStackSearch } from "../declaring/kind.ts";
import { firstPartOf, type LinkItem } from "../declaring/link-kind.ts";
import { FLOATING_IPS, type FloatingIp, type Port, SUBNETS } from "../services/neutron.ts";
import { behindRouter } from "./port-paths.ts";
import { balancerOf, roleOf, subnetsOf } from "./port-roles.ts";

/** A link that leads through a router to an address. */
export interface Routed<Holder> extends LinkItem<Holder> {
  readonly routerId: string | null | undefined;
  readonly to: string | null | undefined;
}

const MOST_NAMED = 5;

/** The way from router interfaces to the links that pass through them, and so must be cut first. */
export function throughInterfaces<Item extends Routed<unknown>>(
  kind: string,
  what: string,
  read: (routerIds: readonly string[], context: OpenStackContext) => Promise<Item[]>,
): OpenStackSearch<Item> {
  return async (interfaces: readonly Resource<LinkItem<Port>>[], context) => {
    const ports = interfaces.map(({ raw }) => raw.holder);
    const [routed, subnets] = await Promise.all([
      read(
        ports.map((port) => port.device_id),
        context,
      ),
      SUBNETS.byIds(
        context,
        ports.flatMap(subnetsOf).map((id) => ({ id })),
      ),
    ]);
    const ofRouter = indexBy(routed, ({ routerId }) => [routerId]);
    return interfaces.map(({ id, raw: { holder: port } }) => {
      const cidrs = subnetsOf(port).map((subnet) => subnets.get(subnet)?.cidr);
      const items = ofRouter(port.device_id).filter(({ to }) => cidrs.some((cidr) => inRange(to, cidr)));
      const [end, reason] = [
        context.address("router-interface", id),
        `a router interface cannot be removed while ${what} through it`,
      ];
      return {
        about: id,
        items,
        facts: items.flatMap((link) => links(context.address(kind, link.id), end, "before", reason)),
      };
    });
  };
}

/** The same for the links from a floating IP to a fixed address. */
export function mappedThroughInterfaces<Item extends Routed<FloatingIp>>(
  kind: string,
  linksOf: (addresses: readonly FloatingIp[]) => Item[],
): OpenStackSearch<Item> {
  return throughInterfaces(kind, "a floating IP is routed", async (routerIds, context) =>
    linksOf(await FLOATING_IPS.where(context, "router_id", routerIds)),
  );
}

export const MAPPED_THROUGH_GATEWAY = {
  ids: ({ routerId }: Routed<FloatingIp>) => routerId,
  filter: "router_id",
  onlyOnSearch: true,
  facts: (self: Address, gateway: Address) =>
    links(self, gateway, "before", "a gateway cannot be removed while a floating IP is routed through it"),
};

/** The servers and balancers that have these ports. */
export function workloadsOn(ports: readonly Port[], context: OpenStackContext): Address[] {
  const servers = ports.filter((port) => roleOf(port) === "server").map((port) => port.device_id);
  const balancers = addressesOf(context, "load-balancer", ports.map(balancerOf));
  return [...balancers, ...addressesOf(context, "server", servers)].sort();
}

/** Warns that these lose their way without `address`. One that the plan did not know of stops the deletion. */
export function cutsOff(address: Address, users: readonly Address[], message: string, unless: Address): Fact {
  return { type: "warns", address, code: "cut-off", message, unless, cutsOff: users };
}

/** For a router's gateway or its routes, which serve everything behind it. `loss` says what that would lose. */
export async function warnOfLoss(
  served: readonly Resource[],
  loss: string,
  context: OpenStackContext,
): Promise<Finding[]> {
  const portsOf = await behindRouter(served, context);
  return served.map(({ kind, id }) => {
    const users = workloadsOn(portsOf(id), context);
    const message = `These resources are behind the router, and any of them that stays will lose ${loss}: ${listSome(users, MOST_NAMED)}.`;
    const unless = context.address("router", firstPartOf(id));
    return { about: id, facts: users.length > 0 ? [cutsOff(context.address(kind, id), users, message, unless)] : [] };
  });
}
