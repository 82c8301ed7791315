// What holds a port that looks loose, since its own record does not say.
import type { Fact, Finding, Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { inProject, type Look, perProject, where } from "../api/readers.ts";
import { type FloatingIp, PORTS, type Port, TRUNKS } from "../api/records.ts";
import { balancerResource, projectBalancers, vipFact } from "../kinds/load-balancer.ts";
import { portResource } from "../kinds/port.ts";
import { trunkResource } from "../kinds/trunk.ts";
import { orGaps } from "../resource.ts";
import { isAmphoraPort, roleOf } from "./port-roles.ts";

function inTheirProjects<R>(
  ports: readonly Port[],
  look: Look,
  list: (project: string) => Promise<readonly R[]>,
): Promise<R[]> {
  const loose = ports.filter((port) => roleOf(port) === "loose");
  return perProject(
    look,
    loose.map(({ project_id }) => ({ data: { project: project_id } })),
    list,
  );
}

/** The trunks that these ports carry or are in. Each finding is about a port. */
export async function trunkFindings(ports: readonly Port[], look: Look): Promise<Finding[]> {
  const parents = ports.filter((port) => port.trunk_details).map(({ id }) => id);
  // A subport's own record may not show its trunk, and trunks cannot be filtered by subport.
  const maybeSubports = ports.filter((port) => !port.trunk_details);
  const listed = await inTheirProjects(maybeSubports, look, (project) => inProject(look, TRUNKS, project));
  const listedParents = new Set(listed.map(({ port_id }) => port_id));
  const unlisted = parents.filter((id) => !listedParents.has(id));
  const ids = new Set(ports.map(({ id }) => id));
  return [...listed, ...(await where(look, TRUNKS, "port_id", unlisted))].flatMap((trunk) =>
    [trunk, ...trunk.sub_ports]
      .filter(({ port_id }) => ids.has(port_id))
      .map(({ port_id }) => ({ about: port_id, resources: [trunkResource(trunk, look)] })),
  );
}

/** The balancers that were given one of these ports for their address. Each finding is about a port. */
export async function balancerFindings(ports: readonly Port[], look: Look): Promise<Finding[]> {
  const byId = new Map(ports.map((port) => [port.id, port]));
  return (await inTheirProjects(ports, look, (project) => projectBalancers(look, project))).flatMap((record) => {
    const port = byId.get(record.vip_port_id ?? "");
    if (!port) return [];
    return [{ about: port.id, resources: [balancerResource(record, look)], facts: [vipFact(record.id, port, look)] }];
  });
}

/** An unbound port may be there to reserve an address that other ports answer on, as for keepalived. */
export function sharersAmong(ports: readonly Port[]): (reserving: Port) => Port[] {
  const pairs = ports.flatMap((port) =>
    (port.allowed_address_pairs ?? []).map(({ ip_address }) => ({ port, ip: ip_address.replace(/\/(32|128)$/, "") })),
  );
  const byAddress = groupBy(pairs, ({ port, ip }) => `${port.network_id} ${ip}`);
  return ({ network_id, fixed_ips }) =>
    fixed_ips.flatMap(({ ip_address }) => byAddress.get(`${network_id} ${ip_address}`) ?? []).map(({ port }) => port);
}

/** The ports that answer on the address of one of these loose ports. Each finding is about the loose port. */
export async function sharerFindings(loose: readonly Port[], look: Look): Promise<Finding[]> {
  const networkIds = loose.map((port) => port.network_id);
  const sharersOf = sharersAmong(await where(look, PORTS, "network_id", networkIds));
  return loose.flatMap((port) =>
    sharersOf(port)
      .filter((sharer) => !isAmphoraPort(sharer))
      .map((sharer) => {
        const [user, used] = [look.address("port", sharer.id), look.address("port", port.id)];
        const facts: Fact[] = [{ type: "wants", user, used, reason: "it answers on that port's address" }];
        return { about: port.id, resources: [portResource(sharer, look)], facts };
      }),
  );
}

/** What is reached through floating IPs whose port looks loose. Each finding is about one of `addresses`. */
export async function reachedThrough(addresses: readonly Resource<FloatingIp>[], look: Look): Promise<Finding[]> {
  const unsure = addresses.filter(({ raw }) => raw.port_id && !raw.port_details?.device_id);
  const portIds = unsure.map(({ raw }) => raw.port_id);
  const loose = (await where(look, PORTS, "id", portIds)).filter((port) => roleOf(port) === "loose");
  const found = await Promise.all([
    trunkFindings(loose, look),
    sharerFindings(loose, look),
    balancersIfKnown(loose, look),
  ]);
  const byPort = groupBy(found.flat(), ({ about }) => about);
  return unsure.flatMap(({ id, raw }) =>
    (byPort.get(raw.port_id ?? "") ?? []).map((finding) => ({ ...finding, about: id })),
  );
}

/** For ports that are not themselves to go, so that a router or an address does not wait for an Octavia that is down. */
export function balancersIfKnown(ports: readonly Port[], look: Look): Promise<readonly Finding[]> {
  return orGaps(balancerFindings(ports, look), [], "load balancers", look);
}
