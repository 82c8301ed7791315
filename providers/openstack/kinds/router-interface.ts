import { BlockList, isIPv6 } from "node:net";
import { defineKind, type Fact, type Resource, type Sighting } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { Client } from "../api/client.ts";
import { byIds, type Look, pathOf, where } from "../api/readers.ts";
import { FLOATING_IPS, PORTS, type Port, ROUTERS, SUBNETS } from "../api/records.ts";
import { legFindings, legsAt, workloadsOn } from "../network/routed.ts";
import { checkingIds, cutBefore, linkOf, nameOf, openstackCommand, openstackWords, resourceOf } from "../resource.ts";
import { mappingsOf } from "./floating-ip.ts";
import { routesOf } from "./route.ts";

function inRange(ip: string | null | undefined, cidr: string | undefined): boolean {
  const [network, bits] = cidr?.split("/") ?? [];
  if (!ip || !network) return false;
  const familyOf = (address: string): "ipv6" | "ipv4" => (isIPv6(address) ? "ipv6" : "ipv4");
  const range = new BlockList();
  range.addSubnet(network, Number(bits), familyOf(network));
  return range.check(ip, familyOf(ip));
}

export function interfaceResource(port: Port, look: Look): Resource<Port> {
  const id = `${port.device_id}/${port.id}`;
  const link = look.address("router-interface", id);
  const router = look.address("router", port.device_id);
  const facts: Fact[] = [
    { type: "link", link, end: router, when: "before", reason: "a router cannot go while it has an interface" },
    ...port.fixed_ips.flatMap(({ subnet_id }): Fact[] => {
      const subnet = look.address("subnet", subnet_id);
      return [
        { type: "link", link, end: subnet, when: "before", reason: "a subnet cannot go while a router is attached" },
        { type: "wants", user: subnet, used: router, reason: "the subnet is routed through it" },
        { type: "wants", user: subnet, used: link, reason: "the subnet reaches its router through it" },
      ];
    }),
  ];
  const record = resourceOf("port", PORTS, port, look);
  if (record.foreignBecause) {
    const remove = openstackCommand(look.scope, "router", "remove", "port", port.device_id, port.id);
    const reason = `the router belongs to project ${port.project_id}`;
    facts.push({ type: "blocks", address: link, code: "foreign-router", reason, remedy: `Ask them to run: ${remove}` });
  }
  return { ...linkOf("router-interface", id, record, port, facts), name: port.fixed_ips[0]?.ip_address };
}

export const routerInterface = defineKind<Client, Port>({
  name: "router-interface",
  summary: "A router's interface on a subnet, as <router>/<port>",
  testedOn: "real",
  async read(refs, look) {
    const portOf = (id: string): string => id.slice(id.indexOf("/") + 1);
    const portRefs = refs.map(({ id, planned }) => ({ id: portOf(id), planned }));
    const ports = await byIds(look, PORTS, portRefs);
    return refs.flatMap(({ id }): Sighting<Port>[] => {
      const port = ports.get(portOf(id));
      if (port === undefined) return [];
      const isAttached = port?.device_owner.startsWith("network:") && id === `${port.device_id}/${port.id}`;
      return [port && isAttached ? interfaceResource(port, look) : { id, gone: true }];
    });
  },
  async inspect(interfaces, look) {
    const routerIds = interfaces.map(({ raw }) => raw.device_id);
    const subnetRefs = interfaces.flatMap(({ raw }) => raw.fixed_ips.map(({ subnet_id }) => ({ id: subnet_id })));
    const routerRefs = routerIds.map((id) => ({ id }));
    const [routers, subnets, addresses, legs] = await Promise.all([
      byIds(look, ROUTERS, routerRefs),
      byIds(look, SUBNETS, subnetRefs),
      where(look, FLOATING_IPS, "router_id", routerIds),
      legsAt(
        interfaces.map(({ raw }) => raw),
        look,
      ),
    ]);
    const addressesOf = groupBy(addresses, (address) => address.router_id);
    return interfaces.flatMap((end, index) => {
      const { fixed_ips, device_id } = end.raw;
      const isBehind = (ip: string | null | undefined): boolean =>
        fixed_ips.some(({ subnet_id }) => inRange(ip, subnets.get(subnet_id)?.cidr));
      const router = routers.get(device_id);
      const routes = router ? routesOf(router, look).filter(({ raw }) => isBehind(raw.route.nexthop)) : [];
      const associations = (addressesOf.get(device_id) ?? [])
        .flatMap((address) => mappingsOf(address, look))
        .flatMap(({ link, to }) => (isBehind(to) ? [link] : []));
      const leg = legs.slice(index, index + 1);
      const warnings = workloadsOn(leg, look).map((user): Fact => {
        const message = `${user} stays, and is cut off from the router ${nameOf(router ?? { id: device_id })}.`;
        return { type: "warns", address: look.address(end.kind, end.id), code: "cut-off", message, unless: user };
      });
      return [
        ...legFindings(end.id, leg),
        { about: end.id, facts: warnings },
        cutBefore(end, routes, "an interface cannot go while a route leads through it", look),
        cutBefore(end, associations, "an interface cannot go while a floating IP is routed through it", look),
      ];
    });
  },
  named: checkingIds("router id", "port id"),
  goals: {
    deleted: {
      async act({ raw }, { client }) {
        const path = `${pathOf(ROUTERS, raw.device_id)}/remove_router_interface`;
        await client.request("network", "PUT", path, { body: { port_id: raw.id } });
      },
      native: ({ raw }, scope) => openstackWords(scope, "router", "remove", "port", raw.device_id, raw.id),
      typicalMs: 100,
    },
  },
});
