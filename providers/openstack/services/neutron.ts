import type { OpenStackContext } from "../api/client.ts";
import { Collection } from "../api/collection.ts";
import type { CloudRecord } from "../api/records.ts";
import type { Service } from "../api/service.ts";

export const neutron: Service = {
  name: "network",
  title: "Neutron",
  types: ["network"],
  version: "v2.0",
  neededBy: ["compute", "load-balancer"],
  // It does the whole job before it answers, so a backlog of changes means that it is saturated. In one queue, reads
  // then wait their turn, and merge into a few meanwhile.
  limits: { name: "network" },
  takesManyValues: true,
  deletesAtOnce: true,
  // HTTPNotFound is about the path: an extension that is not loaded.
  classify: (status, { type }) => (status === 404 && type === "HTTPNotFound" ? "fatal" : undefined),
};

export interface Port extends CloudRecord {
  readonly network_id: string;
  readonly device_id: string;
  readonly device_owner: string;
  readonly mac_address?: string;
  readonly fixed_ips: readonly { readonly subnet_id: string; readonly ip_address: string }[];
  readonly security_groups?: readonly string[];
  readonly allowed_address_pairs?: readonly { readonly ip_address: string }[];
  readonly trunk_details?: { readonly trunk_id: string } | null;
  /** Ours: it has no name, but its server is one of Octavia's machines. */
  readonly isOfAmphora?: boolean;
  /** Ours: for a port of Manila's, the share networks that it may serve. */
  readonly shareNetworkIds?: readonly string[];
}

export interface FloatingIp extends CloudRecord {
  readonly floating_ip_address: string;
  readonly fixed_ip_address?: string | null;
  readonly port_id?: string | null;
  readonly router_id?: string | null;
  readonly port_details?: { readonly device_id?: string } | null;
  readonly port_forwardings?: readonly PortForwarding[];
}

/** Older clouds leave the ids out of a floating IP's record. */
export interface PortForwarding {
  readonly id?: string;
  readonly internal_port_id?: string;
  readonly internal_ip_address?: string;
  readonly external_port?: number | null;
}

export interface Subnet extends CloudRecord {
  readonly network_id: string;
  readonly cidr: string;
  readonly subnetpool_id?: string | null;
}

export interface Route {
  readonly destination: string;
  readonly nexthop: string;
}

export interface Router extends CloudRecord {
  readonly external_gateway_info?: { readonly network_id: string } | null;
  readonly routes?: readonly Route[];
}

export interface Trunk extends CloudRecord {
  readonly port_id: string;
  readonly sub_ports: readonly { readonly port_id: string }[];
}

export const PORTS = new Collection<Port>(neutron, "port", {
  always: {
    fields: [
      ...["id", "name", "status", "tags", "created_at", "project_id", "revision_number", "network_id", "device_id"],
      ...["device_owner", "mac_address", "fixed_ips", "security_groups", "allowed_address_pairs", "trunk_details"],
      ...["description", "updated_at"],
    ],
  },
});
export const NETWORKS = new Collection(neutron, "network");
export const SUBNETS = new Collection<Subnet>(neutron, "subnet");
export const FLOATING_IPS = new Collection<FloatingIp>(neutron, "floatingip", { isExtension: true });
export const TRUNKS = new Collection<Trunk>(neutron, "trunk", { isExtension: true });
export const ROUTERS = new Collection<Router>(neutron, "router", { isExtension: true });

export async function hasExtension({ client }: OpenStackContext, alias: string): Promise<boolean> {
  const { extensions } = await client.learn("extensions", () =>
    client.request(neutron, "GET", "/extensions", { expect: "extensions" }),
  );
  return (extensions as readonly { alias: string }[]).some((extension) => extension.alias === alias);
}

/** Makes Neutron refuse a change if the record is no longer as we read it. */
export function unchangedSince({ revision_number }: CloudRecord): Record<string, string> {
  return revision_number === undefined ? {} : { "if-match": `revision_number=${revision_number}` };
}
