import {
  type Address,
  defineKind,
  deleted,
  type Fact,
  type Resource,
  type ResourceRef,
} from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { type Found, inProject, type Look, where, within } from "../api/readers.ts";
import { FLOATING_IPS, PORTS, type Port, type Server, TRUNKS } from "../api/records.ts";
import { abandonedSince, readServers } from "../compute/servers.ts";
import { balancerFindings, sharerFindings, sharersAmong, trunkFindings } from "../network/port-holders.ts";
import { balancerOf, isUsersPort, roleOf } from "../network/port-roles.ts";
import { deletion, lastChange, nameOf, neutronReads, orGaps, resourceOf, timeOf } from "../resource.ts";
import { onlyIfNamed, usedBy } from "../sharing.ts";
import { floatingIpResource } from "./floating-ip.ts";
import { associationsOf } from "./floating-ip-association.ts";
import { balancerPort, projectBalancers } from "./load-balancer.ts";
import { forwardingsTo } from "./port-forwarding.ts";
import { serverUsesTrunk } from "./trunk.ts";

/** The network, subnets and groups that the port, and whatever it belongs to, cannot do without. */
function needs(port: Port, users: readonly Address[], look: Look): Fact[] {
  const subnets = [...new Set(port.fixed_ips.map(({ subnet_id }) => subnet_id))];
  const needed = [
    { used: look.address("network", port.network_id), reason: "a network cannot go while a port is on it" },
    ...subnets.map((id) => ({
      used: look.address("subnet", id),
      reason: "a subnet cannot go while a port has an address in it",
    })),
    ...(port.security_groups ?? []).map((id) => ({
      used: look.address("security-group", id),
      reason: "a security group cannot go while a port has it",
    })),
  ];
  return users.flatMap((user) => needed.map((need): Fact => ({ type: "uses", user, ...need })));
}

/** No field marks a port as primary, but Nova lists its address first. When in doubt, it is. */
function isPrimary(port: Port, server: Server): boolean {
  const networks = Object.entries(server.addresses ?? {});
  // JSON.parse moves a key that looks like a number to the front, so then any network may be the first.
  const candidates = networks.some(([name]) => /^\d+$/.test(name)) ? networks : networks.slice(0, 1);
  const macs = candidates.flatMap(([, addresses]) => addresses[0]?.["OS-EXT-IPS-MAC:mac_addr"] ?? []);
  return macs.length === 0 || macs.includes(port.mac_address ?? "");
}

export function serverPort(serverId: string, portId: string, implicit: boolean, look: Look): Fact {
  const [owner, part] = [look.address("server", serverId), look.address("port", portId)];
  const reason = "a server's ports are deleted after it, so that none has to be detached";
  return { type: "part", part, owner, when: "after", implicit, reason };
}

/** Anyone can name a port that Nova made, so only one that is older than its server is sure to outlive it. */
function mayBeNovas(port: Port, server: Server): boolean {
  return !port.trunk_details && (timeOf(port.created_at) ?? 0) >= (timeOf(server.created) ?? Number.POSITIVE_INFINITY);
}

/** What a server needs through one of its ports. Neutron would let a live server lose any of them. */
export function serverNeeds(port: Port, server: Server | null | undefined, look: Look): Fact[] {
  if (!server) return [];
  const [user, address] = [look.address("server", server.id), look.address("port", port.id)];
  const message = `${nameOf(server)} stays, and loses its interface ${nameOf(port)}.`;
  const facts: Fact[] = [
    isPrimary(port, server)
      ? { type: "uses", user, used: address, reason: "a primary port cannot leave a live server" }
      : { type: "warns", address, code: "port-in-use", message, unless: user },
  ];
  if (mayBeNovas(port, server)) facts.push(serverPort(server.id, port.id, true, look));
  if (port.trunk_details) facts.push(serverUsesTrunk(server.id, port.trunk_details.trunk_id, look));
  return facts;
}

export function serverRefs(ports: readonly Port[], look: Look): ResourceRef[] {
  const attached = ports.filter((port) => roleOf(port) === "server");
  // A member cannot list another project's servers.
  return attached.map((port) => within(look.client.isAdmin ? port.project_id : undefined, port.device_id));
}

function serversOf(ports: readonly Port[], look: Look): Promise<Found<Server>> {
  return readServers(look, serverRefs(ports, look));
}

function factsOf(port: Port, look: Look): Fact[] {
  const part = look.address("port", port.id);
  const standsFor = (kind: string, id: string): Fact[] => {
    const heldBy = look.address(kind, id);
    const reason = `Neutron keeps this port for a ${kind}, and removes it with that`;
    return [
      {
        type: "blocks",
        address: part,
        code: "service-port",
        reason,
        remedy: `Name ${heldBy}.`,
        heldBy,
        unlessHolderGoes: true,
      },
      { type: "order", step: deleted(part), first: deleted(heldBy), reason },
    ];
  };
  switch (roleOf(port)) {
    case "server": {
      const owner = look.address("server", port.device_id);
      // Nova deletes the ports that it made, which have no name.
      return [serverPort(port.device_id, port.id, !port.name, look), ...needs(port, [part, owner], look)];
    }
    case "balancer": {
      const id = balancerOf(port) ?? "";
      return [balancerPort(id, port.id, look), ...needs(port, [part, look.address("load-balancer", id)], look)];
    }
    case "plumbing": {
      const owner = look.address("network", port.network_id);
      const reason = "Neutron deletes its own ports with the network";
      return [{ type: "part", part, owner, when: "after", implicit: true, inseparable: true, volatile: true, reason }];
    }
    case "interface":
      return standsFor("router-interface", `${port.device_id}/${port.id}`);
    case "gateway":
      return standsFor("router-gateway", port.device_id);
    case "floating-ip":
      return standsFor("floating-ip", port.device_id);
    case "other": {
      const user = nameOf({ id: `${port.device_owner} ${port.device_id}` });
      return [
        onlyIfNamed(
          { kind: "port", id: port.id },
          "port-in-use",
          `it is in use by ${user}, which we cannot delete`,
          look,
        ),
        { type: "warns", address: part, code: "port-in-use", message: `It is in use by ${user}, which stays.` },
        ...needs(port, [part], look),
      ];
    }
    case "loose":
      return needs(port, [part], look);
  }
}

export function portResource(port: Port, look: Look): Resource<Port> {
  const own = resourceOf("port", PORTS, port, look);
  const data = roleOf(port) === "server" ? { ...own.data, ofServer: true } : own.data;
  return { ...own, data, facts: factsOf(port, look) };
}

const reads = neutronReads(PORTS, portResource);

export const port = defineKind<Client, Port>({
  name: "port",
  summary: "A Neutron port; a server's go after the server",
  testedOn: "real",
  ...reads,
  tagged: async (filter, look) => (await reads.tagged(filter, look)).filter(({ raw }) => isUsersPort(raw)),
  async inspect(ports, look) {
    const records = ports.map(({ raw }) => raw);
    const ids = ports.map(({ id }) => id);
    // A port that its server has just let go is no balancer's, and need not wait for Octavia to answer.
    const unclaimed = ports.filter(({ raw, planned }) => roleOf(raw) === "loose" && !planned?.ofServer);
    const unclaimedRecords = unclaimed.map(({ raw }) => raw);
    const [servers, addresses, ...found] = await Promise.all([
      serversOf(records, look),
      where(look, FLOATING_IPS, "port_id", ids),
      trunkFindings(records, look),
      orGaps(balancerFindings(unclaimedRecords, look), unclaimed, "load balancers", look),
      sharerFindings(unclaimedRecords, look),
      forwardingsTo(ports, look),
    ]);
    return [
      ...records.map((record) => ({
        about: record.id,
        facts: serverNeeds(record, servers.get(record.device_id), look),
      })),
      ...addresses.map((address) => ({
        about: address.port_id ?? "",
        resources: [floatingIpResource(address, look), ...associationsOf(address, look)],
      })),
      ...ports.map((one) =>
        usedBy(one, [servers.get(one.raw.device_id)?.tenant_id], "has a server that uses it", look),
      ),
      ...found.flat(),
    ];
  },
  async leaked(look) {
    const [ports, trunks, balancers] = await Promise.all([
      inProject(look, PORTS),
      inProject(look, TRUNKS),
      projectBalancers(look),
    ]);
    const servers = await serversOf(ports, look);
    const held = new Set([
      ...trunks.flatMap(({ sub_ports }) => sub_ports.map(({ port_id }) => port_id)),
      ...balancers.map(({ vip_port_id }) => vip_port_id),
    ]);
    const sharersOf = sharersAmong(ports);
    const isIdle = (record: Port): boolean => {
      const isShared = sharersOf(record).length > 0;
      return roleOf(record) === "loose" && !isShared && !held.has(record.id) && !record.name?.startsWith("ovn-lb-");
    };
    const idle = ports.filter(isIdle).map((record) => ({
      ...portResource(record, look),
      evidence: "attached to nothing",
      idle: true,
      since: lastChange(record),
    }));
    const abandoned = ports
      .filter(({ device_id }) => servers.get(device_id) === null)
      .map(async (record) => ({
        ...portResource(record, look),
        evidence: `bound to server ${record.device_id}, which no longer exists`,
        since: await abandonedSince(look, record.device_id, record.updated_at),
      }));
    return [...idle, ...(await Promise.all(abandoned))];
  },
  goals: {
    deleted: {
      ...deletion(PORTS, "port"),
      observe: ({ raw }) => (isUsersPort(raw) ? { state: "ready" } : { state: "moving", detail: "Neutron removes it" }),
    },
  },
});
