// Only ports lead from a network, a router or an address to the servers and balancers that need it.

import type { Resource } from "../../../src/model/index.ts";
import { indexBy, mapValues } from "../../common/collections.ts";
import type { Ids, ItemFinding } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { perProject } from "../api/collection.ts";
import { type CloudRecord, distinct, idsOf, recordsOf } from "../api/records.ts";
import type { OpenStackSearch } from "../declaring/kind.ts";
import { firstPartOf, type LinkItem } from "../declaring/link-kind.ts";
import { type FloatingIp, PORTS, type Port, type Subnet } from "../services/neutron.ts";
import { isAmphoraPort, isUsersPort, roleOf, subnetsOf } from "./port-roles.ts";

/** Reads the ports that some resources of one kind lead to, and gives them by each one's id. */
export type Path<Raw = never> = (
  others: readonly Resource<Raw>[],
  context: OpenStackContext,
) => Promise<(id: string) => Port[]>;
/** By the kind that they start from. */
type Paths = Readonly<Record<string, Path>>;

export function portsAt(others: readonly Resource[], portsOf: (id: string) => Port[]): Port[] {
  return distinct(others.flatMap(({ id }) => portsOf(id)));
}

/** Ways back from wherever the paths start. Each finding of `search` is about a port. */
export function along<Item>(
  paths: Paths,
  search: (ports: readonly Port[], context: OpenStackContext) => Promise<readonly ItemFinding<Item>[]>,
): Record<string, OpenStackSearch<Item>> {
  return mapValues(paths, (path) => async (others, context) => {
    const portsOf = await path(others, context);
    const found = indexBy(await search(portsAt(others, portsOf), context), ({ about }) => [about]);
    return others.flatMap(({ id }) =>
      portsOf(id).flatMap((port) => found(port.id).map((each) => ({ ...each, about: id }))),
    );
  });
}

/**
 * Some releases of Octavia leave its machines' ports on a members' network unnamed, so that they look like another
 * project's. The same machine's port beside the balancer does have a name. `places` are what the ports were found in.
 */
async function withAmphorae(
  ports: readonly Port[],
  places: readonly CloudRecord[],
  context: OpenStackContext,
): Promise<Port[]> {
  const projects = new Set(places.map(({ project_id }) => project_id));
  const strangers = ports.filter((port) => !port.name && roleOf(port) === "server" && !projects.has(port.project_id));
  const siblings = await PORTS.where(
    context,
    "device_id",
    strangers.map(({ device_id }) => device_id),
  );
  const amphorae = new Set(siblings.filter(isAmphoraPort).map(({ device_id }) => device_id));
  return ports.map((port) => (!port.name && amphorae.has(port.device_id) ? { ...port, isOfAmphora: true } : port));
}

/** The ports that keep it from being deleted. */
export const INSIDE: Paths = {
  async network(networks: readonly Resource<CloudRecord>[], context) {
    const ports = await PORTS.where(context, "network_id", idsOf(networks));
    return indexBy(await withAmphorae(ports, recordsOf(networks), context), (port) => [port.network_id]);
  },
  async subnet(subnets: readonly Resource<Subnet>[], context) {
    const records = recordsOf(subnets);
    return indexBy(await withAmphorae(await portsBeside(records, context), records, context), subnetsOf);
  },
  "security-group": (groups, context) => portsInGroups(idsOf(groups), context),
};

async function portsInGroups(ids: Ids, context: OpenStackContext): ReturnType<Path> {
  return indexBy(await PORTS.where(context, "security_groups", ids), (port) => port.security_groups ?? []);
}

/** All the ports on the same networks. */
export function portsBeside(others: readonly (Port | Subnet)[], context: OpenStackContext): Promise<Port[]> {
  return PORTS.where(
    context,
    "network_id",
    others.map((other) => other.network_id),
  );
}

/** The ports that get traffic by a rule. One that only goes with a group is no loss to them. */
export const ALLOWED: Paths = {
  async "security-group-rule"(rules: readonly Resource<{ security_group_id: string }>[], context) {
    const groups = new Map(
      rules.filter(({ data }) => data?.isTarget).map(({ id, raw }) => [id, raw.security_group_id]),
    );
    const inGroup = await portsInGroups([...groups.values()], context);
    return (id) => inGroup(groups.get(id) ?? "");
  },
};

/** The id of a gateway or a route starts with its router's. */
const routerInterfaces: Path<unknown> = async (others, context) => {
  const ports = await PORTS.where(context, "device_id", idsOf(others).map(firstPartOf));
  const ofRouter = indexBy(
    ports.filter((port) => roleOf(port) === "interface"),
    (port) => [port.device_id],
  );
  return (id) => ofRouter(firstPartOf(id));
};

export const INTERFACES = { router: routerInterfaces, "router-gateway": routerInterfaces, route: routerInterfaces };

const ownPort: Path<LinkItem<Port>> = async (interfaces) =>
  indexBy(
    interfaces.map(({ raw }) => raw.holder),
    (port) => [`${port.device_id}/${port.id}`],
  );

function behind<Raw>(interfaces: Path<Raw>): Path<Raw> {
  return async (others, context) => {
    const interfacesOf = await interfaces(others, context);
    const own = portsAt(others, interfacesOf);
    const ports = await withAmphorae(await portsBeside(own, context), own, context);
    // The ports of Octavia's machines go with their balancer, and would otherwise seem to hold the network.
    const inSubnet = indexBy(
      ports.filter((port) => isUsersPort(port) && !isAmphoraPort(port)),
      subnetsOf,
    );
    return (id) => distinct(interfacesOf(id).flatMap(subnetsOf).flatMap(inSubnet));
  };
}

export const behindRouter = behind(routerInterfaces);
export const behindInterface = behind(ownPort);
/** The ports that reach a router through it. */
export const BEHIND: Paths = { ...mapValues(INTERFACES, behind), "router-interface": behindInterface };

function reachedThrough(addressOf: (raw: never) => FloatingIp): Path {
  return async (others, context) => {
    const unsure = others.filter(({ raw }) => !addressOf(raw).port_details?.device_id);
    const portIds = new Map(unsure.map(({ id, raw }) => [id, addressOf(raw).port_id]));
    const ports = await PORTS.where(context, "id", [...portIds.values()]);
    const loose = indexBy(
      ports.filter((port) => roleOf(port) === "loose"),
      ({ id }) => [id],
    );
    return (id) => loose(portIds.get(id) ?? "");
  };
}

/** A floating IP's port, if that looks loose. */
export const REACHED_LOOSE: Paths = {
  "floating-ip": reachedThrough((address: FloatingIp) => address),
  "floating-ip-association": reachedThrough(({ holder }: LinkItem<FloatingIp>) => holder),
};

/** Lists the projects of the ports that look loose, since their own records do not say what holds them. */
export function nearLoose<R>(
  ports: readonly Port[],
  context: OpenStackContext,
  list: (context: OpenStackContext, project: string) => Promise<readonly R[]>,
): Promise<R[]> {
  const loose = ports.filter((port) => roleOf(port) === "loose");
  return perProject(
    context,
    loose.map(({ id, project_id }) => ({ id, data: { project: project_id } })),
    list,
  );
}
