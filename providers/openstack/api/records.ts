// The fields that we use of each API's records, and where those records are.
import type { Query } from "./client.ts";
import type { Listing } from "./paging.ts";

export interface CloudRecord {
  readonly id: string;
  readonly name?: string | null;
  readonly description?: string | null;
  readonly status?: string;
  readonly tags?: readonly string[];
  readonly metadata?: Readonly<Record<string, string>> | null;
  readonly created_at?: string;
  readonly updated_at?: string | null;
  readonly project_id?: string;
  readonly revision_number?: number;
}

export interface Collection<R extends CloudRecord> extends Listing {
  /** The path of one record, less its id. */
  readonly base: string;
  /** The key of one record in a reply. Glance has none. */
  readonly item?: string;
  /** Sent with every read. */
  readonly always?: Query;
  /** The filter that keeps a list to one project, even for an administrator. */
  bind(project: string, isOwn: boolean): Query;
  projectOf?(record: R): string | undefined;
  /** The newest microversion whose 404 proves that a record is gone. */
  readonly provesAbsenceUpTo?: number;
}

export interface Server extends CloudRecord {
  readonly tenant_id?: string;
  readonly created?: string;
  readonly updated?: string;
  readonly locked?: boolean;
  readonly image?: "" | { readonly id?: string };
  readonly fault?: { readonly message?: string };
  readonly addresses?: Readonly<Record<string, readonly { readonly "OS-EXT-IPS-MAC:mac_addr"?: string }[]>>;
  readonly "OS-EXT-STS:task_state"?: string | null;
  readonly "OS-EXT-STS:power_state"?: number;
  readonly "os-extended-volumes:volumes_attached"?: readonly { id: string; delete_on_termination?: boolean }[];
}

export interface ServerGroup extends CloudRecord {
  readonly members?: readonly string[];
}

export interface Volume extends CloudRecord {
  readonly size?: number;
  readonly bootable?: string;
  readonly multiattach?: boolean;
  readonly group_id?: string | null;
  readonly attachments?: readonly {
    readonly attachment_id?: string;
    readonly server_id?: string | null;
    readonly host_name?: string | null;
    readonly device?: string | null;
    readonly attached_at?: string | null;
  }[];
}

interface CinderAttachment extends CloudRecord {
  readonly volume_id: string;
  readonly instance?: string | null;
}

export interface Snapshot extends CloudRecord {
  readonly volume_id: string;
  readonly size?: number;
}

export interface Backup extends Snapshot {
  readonly is_incremental?: boolean;
  readonly has_dependent_backups?: boolean;
  readonly fail_reason?: string | null;
}

export interface Port extends CloudRecord {
  readonly network_id: string;
  readonly device_id: string;
  readonly device_owner: string;
  readonly mac_address?: string;
  readonly fixed_ips: readonly { readonly subnet_id: string; readonly ip_address: string }[];
  readonly security_groups?: readonly string[];
  readonly allowed_address_pairs?: readonly { readonly ip_address: string }[];
  readonly trunk_details?: { readonly trunk_id: string } | null;
}

export interface Trunk extends CloudRecord {
  readonly port_id: string;
  readonly sub_ports: readonly { readonly port_id: string }[];
}

export interface FloatingIp extends CloudRecord {
  readonly floating_ip_address: string;
  readonly floating_network_id: string;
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
}

export interface Route {
  readonly destination: string;
  readonly nexthop: string;
}

export interface Router extends CloudRecord {
  readonly external_gateway_info?: { readonly network_id: string } | null;
  readonly routes?: readonly Route[];
}

export interface Rule extends CloudRecord {
  readonly security_group_id: string;
  readonly remote_group_id?: string | null;
  readonly direction?: string;
  readonly protocol?: string | null;
}

export interface SecurityGroup extends CloudRecord {
  readonly security_group_rules?: readonly Rule[];
}

interface RbacPolicy extends CloudRecord {
  readonly object_id: string;
  /** A project's id, or `*`. */
  readonly target_tenant: string;
}

export interface Image extends CloudRecord {
  readonly owner?: string;
  readonly visibility?: string;
  readonly protected?: boolean;
  readonly size?: number | null;
  readonly block_device_mapping?: string;
}

export interface Balancer extends CloudRecord {
  readonly provisioning_status: string;
  readonly vip_address?: string;
  readonly vip_port_id?: string;
  readonly vip_subnet_id?: string;
  readonly vip_network_id?: string;
}

const acrossProjects = (project: string, isOwn: boolean): Query =>
  isOwn ? {} : { all_tenants: "1", project_id: project };

function neutron<R extends CloudRecord>(item: string, always?: Query): Collection<R> {
  const base = `/${item.replaceAll("_", "-")}s`;
  const bind = (project: string): Query => ({ project_id: project });
  const projectOf = (record: R): string | undefined => record.project_id;
  return { service: "network", base, path: base, key: `${item}s`, item, always, bind, projectOf };
}

function cinder<R extends CloudRecord>(item: string, projectField: string): Collection<R> {
  const base = `/${item}s`;
  const projectOf = (record: R): string | undefined => (record as unknown as Record<string, string>)[projectField];
  return { service: "volume", base, path: `${base}/detail`, key: `${item}s`, item, bind: acrossProjects, projectOf };
}

export const SERVERS: Collection<Server> = {
  service: "compute",
  base: "/servers",
  path: "/servers/detail",
  key: "servers",
  item: "server",
  bind: acrossProjects,
  projectOf: (server) => server.tenant_id,
  // From 2.69, a server whose deletion was only asked for is 404 while its cell is down. Before that it is 500.
  provesAbsenceUpTo: 68,
};

export const SERVER_GROUPS: Collection<ServerGroup> = {
  service: "compute",
  base: "/os-server-groups",
  path: "/os-server-groups",
  key: "server_groups",
  item: "server_group",
  unlinked: "offset",
  bind: (_project, isOwn) => (isOwn ? {} : { all_projects: "true" }),
  projectOf: (group) => group.project_id,
};

export const VOLUMES = cinder<Volume>("volume", "os-vol-tenant-attr:tenant_id");
export const SNAPSHOTS = cinder<Snapshot>("snapshot", "os-extended-snapshot-attributes:project_id");
export const BACKUPS = cinder<Backup>("backup", "os-backup-project-attr:project_id");

// The detailed list would bring the storage's own passwords.
export const CINDER_ATTACHMENTS: Collection<CinderAttachment> = {
  service: "volume",
  base: "/attachments",
  path: "/attachments",
  key: "attachments",
  item: "attachment",
  unlinked: "marker",
  bind: acrossProjects,
};

export const PORTS = neutron<Port>("port", {
  fields: [
    ...["id", "name", "status", "tags", "created_at", "project_id", "revision_number", "network_id", "device_id"],
    ...["device_owner", "mac_address", "fixed_ips", "security_groups", "allowed_address_pairs", "trunk_details"],
    ...["description", "updated_at"],
  ],
});
export const TRUNKS = neutron<Trunk>("trunk");
export const FLOATING_IPS = neutron<FloatingIp>("floatingip");
export const NETWORKS = neutron<CloudRecord>("network");
export const SUBNETS = neutron<Subnet>("subnet");
export const ROUTERS = neutron<Router>("router");
export const SECURITY_GROUPS = neutron<SecurityGroup>("security_group");
export const RULES = neutron<Rule>("security_group_rule");

export const RBAC_POLICIES: Collection<RbacPolicy> = {
  ...neutron("rbac_policy"),
  base: "/rbac-policies",
  path: "/rbac-policies",
  key: "rbac_policies",
};

export const IMAGES: Collection<Image> = {
  service: "image",
  base: "/images",
  path: "/images",
  key: "images",
  bind: (project) => ({ owner: project }),
  projectOf: (image) => image.owner,
};

export const BALANCERS: Collection<Balancer> = {
  service: "load-balancer",
  base: "/lbaas/loadbalancers",
  path: "/lbaas/loadbalancers",
  key: "loadbalancers",
  item: "loadbalancer",
  bind: (project) => ({ project_id: project }),
  projectOf: (balancer) => balancer.project_id,
};
