// What a server needs of its ports, and the way from a server to them.

import type { Fact, Resource } from "../../../src/model/index.ts";
import { type ItemFinding, uses, warns } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { idsOf, nameOf, timeOf } from "../api/records.ts";
import { PORTS, type Port } from "../services/neutron.ts";
import type { Server } from "../services/nova.ts";
import { releasedPorts } from "./released-ports.ts";
import { serverPort } from "./server-parts.ts";

/** No field marks a port as primary, but Nova lists its address first. When in doubt, it is. */
function isPrimary(port: Port, server: Server): boolean {
  const networks = Object.entries(server.addresses ?? {});
  // JSON.parse moves a key that looks like a number to the front, so then any network may be the first.
  const candidates = networks.some(([name]) => /^\d+$/.test(name)) ? networks : networks.slice(0, 1);
  const macs = candidates.flatMap(([, addresses]) => addresses[0]?.["OS-EXT-IPS-MAC:mac_addr"] ?? []);
  return macs.length === 0 || macs.includes(port.mac_address ?? "");
}

/** Anyone can name a port that Nova made, so only one that is older than its server is sure to outlive it. */
export function mayBeNovas(port: Port, server: Server): boolean {
  return !port.trunk_details && (timeOf(port.created_at) ?? 0) >= (timeOf(server.created) ?? Number.POSITIVE_INFINITY);
}

/** What a server needs through one of its ports. Neutron would let a live server lose any of them. */
export function serverNeeds(port: Port, server: Server | null | undefined, context: OpenStackContext): Fact[] {
  if (!server) return [];
  const [user, self] = [context.address("server", server.id), context.address("port", port.id)];
  return [
    ...(isPrimary(port, server)
      ? uses(user, self, "the primary port cannot be detached from a server that still exists")
      : warns(self, "port-in-use", `${nameOf(server)} stays, and loses its interface ${nameOf(port)}.`, user)),
    ...(mayBeNovas(port, server) ? serverPort(server.id, port.id, true, context) : []),
  ];
}

export async function portsOfServers(
  servers: readonly Resource<Server>[],
  context: OpenStackContext,
): Promise<ItemFinding<Port>[]> {
  const records = new Map(servers.map(({ id, raw }) => [id, raw]));
  const ports = await PORTS.where(context, "device_id", idsOf(servers));
  const released = await releasedPorts(servers, ports, context);
  const bound = ports.map((each) => ({
    about: each.device_id,
    items: [each],
    facts: serverNeeds(each, records.get(each.device_id), context),
  }));
  return [...bound, ...released];
}
