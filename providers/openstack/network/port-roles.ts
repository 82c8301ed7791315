import type { Fact, Resource } from "../../../src/model/index.ts";
import { partOf } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { isUuid } from "../api/records.ts";
import type { Port } from "../services/neutron.ts";

type Role = "server" | "interface" | "gateway" | "floating-ip" | "plumbing" | "balancer" | "loose" | "other";

/** Octavia's OVN provider long left `device_id` empty, so there only the name ties a port to its balancer. */
export function balancerOf({ device_id: device, name }: Port): string | undefined {
  const id = device ? /^lb-(.+)/.exec(device)?.[1] : /^ovn-lb-vip-(?:additional-\d+-)?(.+)/.exec(name ?? "")?.[1];
  return id && isUuid(id) ? id : undefined;
}

/** What a port is for, which decides who deletes it. */
export function roleOf(port: Port): Role {
  const { device_owner: owner, device_id: device } = port;
  if (/^network:(router_interface|ha_router_replicated_interface)/.test(owner)) return "interface";
  if (owner === "network:router_gateway") return "gateway";
  if (owner === "network:floatingip") return "floating-ip";
  if (/^network:(dhcp|distributed|router_|floatingip_agent)/.test(owner)) return "plumbing";
  if (balancerOf(port)) return "balancer";
  if ((owner.startsWith("compute:") || !owner) && isUuid(device)) return "server";
  return !device || owner === "trunk:subport" || isMonitorPort(port) ? "loose" : "other";
}

/** Not one of the ports that Neutron makes and removes for itself. */
export function isUsersPort(port: Port): boolean {
  return !["interface", "gateway", "floating-ip", "plumbing"].includes(roleOf(port));
}

/** The port that one of Octavia's machines has beside a balancer's address. It goes with that balancer. */
export function isAmphoraPort({ name }: Port): boolean {
  return name?.startsWith("octavia-lb-vrrp-") ?? false;
}

/** The port that one of Octavia's machines has on a network of its balancer's members. */
export function isAmphoraMemberPort({ name, isOfAmphora = false }: Port): boolean {
  return name?.startsWith("octavia-lb-member-") || isOfAmphora;
}

/** The port from which Octavia's OVN provider checks the members in one subnet. It goes with its last balancer. */
export function isMonitorPort(port: Port): boolean {
  return subnetsOf(port).some((subnet) => port.name === monitorPortName(subnet));
}

export function monitorPortName(subnetId: string): string {
  return `ovn-lb-hm-${subnetId}`;
}

/** Those that look loose. One that its server has just let go is no balancer's, and need not wait for Octavia. */
export function unclaimedAmong(ports: readonly Resource<Port>[]): Resource<Port>[] {
  return ports.filter(({ raw, planned }) => roleOf(raw) === "loose" && !planned?.ofServer);
}

export function balancerPort(balancerId: string, portId: string, context: OpenStackContext): Fact[] {
  const [owner, part] = [context.address("load-balancer", balancerId), context.address("port", portId)];
  const reason = "Octavia releases a load balancer's port when it deletes the load balancer";
  return partOf(part, owner, { when: "after", implicit: true, inseparable: true, reason });
}

export function subnetsOf({ fixed_ips }: Port): string[] {
  return fixed_ips.map(({ subnet_id }) => subnet_id);
}
