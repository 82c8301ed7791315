import {
  type Address,
  defineKind,
  deleted,
  type Fact,
  type Finding,
  type Resource,
  type ResourceRef,
} from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { type Found, inProject, isUuid, type Look, perProject, where, within } from "../api/readers.ts";
import { FLOATING_IPS, PORTS, type Port, type Server, TRUNKS } from "../api/records.ts";
import { deletion, nameOf, neutronReads, resourceOf, withEvidence } from "../resource.ts";
import { readServers } from "../servers.ts";
import { floatingIpResource } from "./floating-ip.ts";
import { associationsOf } from "./floating-ip-association.ts";
import { balancerPort } from "./load-balancer.ts";
import { serverUsesTrunk, trunkResource } from "./trunk.ts";

type Role = "server" | "interface" | "gateway" | "floating-ip" | "plumbing" | "balancer" | "loose" | "other";

/** What a port is for, which decides who deletes it. */
export function roleOf({ device_owner: owner, device_id: device }: Port): Role {
  if (/^network:(router_interface|ha_router_replicated_interface)/.test(owner)) return "interface";
  if (owner === "network:router_gateway") return "gateway";
  if (owner === "network:floatingip") return "floating-ip";
  if (/^network:(dhcp|distributed|router_|floatingip_agent)/.test(owner)) return "plumbing";
  if (device.startsWith("lb-") && isUuid(device.slice(3))) return "balancer";
  if ((owner.startsWith("compute:") || !owner) && isUuid(device)) return "server";
  return !device || owner === "trunk:subport" ? "loose" : "other";
}

/** Not one of the ports that Neutron makes and removes for itself. */
export function isUsersPort(port: Port): boolean {
  return !["interface", "gateway", "floating-ip", "plumbing"].includes(roleOf(port));
}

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
      const reason = "a server's ports are deleted after it, so that none has to be detached";
      // Nova deletes the ports that it made, and only their empty name tells them apart.
      return [
        { type: "part", part, owner, when: "after", implicit: !port.name, reason },
        ...needs(port, [part, owner], look),
      ];
    }
    case "balancer": {
      const owner = look.address("load-balancer", port.device_id.slice(3));
      return [balancerPort(port.device_id.slice(3), port.id, look), ...needs(port, [part, owner], look)];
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
      const message = `It is in use by ${nameOf({ id: `${port.device_owner} ${port.device_id}` })}, which stays.`;
      return [{ type: "warns", address: part, code: "port-in-use", message }, ...needs(port, [part], look)];
    }
    case "loose":
      return needs(port, [part], look);
  }
}

export function portResource(port: Port, look: Look): Resource<Port> {
  return { ...resourceOf("port", PORTS, port, look), facts: factsOf(port, look) };
}

async function trunkFindings(ports: readonly Resource<Port>[], look: Look): Promise<Finding[]> {
  const parents = ports.filter(({ raw }) => raw.trunk_details).map(({ id }) => id);
  // A subport's own record may not show its trunk, and trunks cannot be filtered by subport.
  const maybeSubports = ports.filter(({ raw }) => roleOf(raw) === "loose" && !raw.trunk_details);
  const listed = await perProject(look, maybeSubports, (project) => inProject(look, TRUNKS, project));
  const listedParents = new Set(listed.map(({ port_id }) => port_id));
  const unlisted = parents.filter((id) => !listedParents.has(id));
  const ids = new Set(ports.map(({ id }) => id));
  return [...listed, ...(await where(look, TRUNKS, "port_id", unlisted))].flatMap((trunk) =>
    [trunk, ...trunk.sub_ports]
      .filter(({ port_id }) => ids.has(port_id))
      .map(({ port_id }) => ({ about: port_id, resources: [trunkResource(trunk, look)] })),
  );
}

/** A filter may not take an interface from a server that stays. */
function onlyByName(port: Port, server: Server, look: Look): Fact {
  const [address, heldBy] = [look.address("port", port.id), look.address("server", server.id)];
  const reason = `attached to ${nameOf(server)}, which stays`;
  const remedy = `Name ${heldBy} too, or --keep ${address}, or name the port by its id and leave out the filter.`;
  return { type: "blocks", address, code: "in-use", reason, remedy, heldBy, unlessHolderGoes: true };
}

const reads = neutronReads(PORTS, portResource);

export const port = defineKind<Client, Port>({
  name: "port",
  summary: "A Neutron port; a server's go after the server",
  testedOn: "real",
  ...reads,
  async tagged(filter, look) {
    const ports = (await reads.tagged(filter, look)).filter(({ raw }) => isUsersPort(raw));
    const servers = await serversOf(
      ports.map(({ raw }) => raw),
      look,
    );
    return ports.map((found) => {
      const server = servers.get(found.raw.device_id);
      return server ? { ...found, facts: [...(found.facts ?? []), onlyByName(found.raw, server, look)] } : found;
    });
  },
  async inspect(ports, look) {
    const records = ports.map(({ raw }) => raw);
    const ids = ports.map(({ id }) => id);
    const [servers, addresses, trunks] = await Promise.all([
      serversOf(records, look),
      where(look, FLOATING_IPS, "port_id", ids),
      trunkFindings(ports, look),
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
      ...trunks,
    ];
  },
  async leaked(look) {
    const [ports, trunks] = await Promise.all([inProject(look, PORTS), inProject(look, TRUNKS)]);
    const servers = await serversOf(ports, look);
    const subports = new Set(trunks.flatMap(({ sub_ports }) => sub_ports.map(({ port_id }) => port_id)));
    // An unbound port may be there to reserve an address that other ports share, as for keepalived.
    const shared = new Set(
      ports.flatMap(({ network_id, allowed_address_pairs = [] }) =>
        allowed_address_pairs.map(({ ip_address }) => `${network_id} ${ip_address.replace(/\/(32|128)$/, "")}`),
      ),
    );
    const evidenceOf = (record: Port): string | false => {
      if (servers.get(record.device_id) === null) return `bound to server ${record.device_id}, which no longer exists`;
      const isShared = record.fixed_ips.some(({ ip_address }) => shared.has(`${record.network_id} ${ip_address}`));
      const isSpokenFor = isShared || subports.has(record.id) || record.name?.startsWith("ovn-lb-");
      return roleOf(record) === "loose" && !isSpokenFor && "attached to nothing";
    };
    return ports.flatMap((record) => withEvidence(portResource(record, look), evidenceOf(record)));
  },
  goals: {
    deleted: {
      ...deletion(PORTS, "port"),
      observe: ({ raw }) => (isUsersPort(raw) ? { state: "ready" } : { state: "moving", detail: "Neutron removes it" }),
    },
  },
});
