// What the simulated cloud stores. A field that the API shows as it is has the API's name.

export type Metadata = Readonly<Record<string, string>>;

export interface Row {
  readonly id: string;
  /** Counts up in the order of creation. */
  readonly serial: number;
  readonly project_id: string;
  readonly name: string;
  readonly description: string;
  readonly tags: readonly string[];
  readonly metadata: Metadata;
  readonly revision_number: number;
  readonly createdAt: number;
  readonly updatedAt: number;
}

export interface Server extends Row {
  readonly status: string;
  readonly task_state: string | null;
  /** Whether the guest runs, as Nova last heard. */
  readonly running: boolean;
  readonly host: string;
  readonly lockedBy: "owner" | "admin" | null;
  readonly image_id: string | null;
  readonly key_name: string | null;
  readonly group_id: string | null;
  /** The primary first. */
  readonly port_ids: readonly string[];
  readonly fault: string | null;
  /** Newest first. */
  readonly actions: readonly InstanceAction[];
}

export interface InstanceAction {
  readonly action: string;
  readonly requestId: string;
  readonly at: number;
  failed: boolean;
}

export interface ServerGroup extends Row {
  readonly policy: string;
}

export interface KeyPair extends Row {
  readonly user_id: string;
  readonly fingerprint: string;
}

export interface Network extends Row {
  readonly shared: boolean;
  readonly external: boolean;
}

export interface Subnet extends Row {
  readonly network_id: string;
  readonly cidr: string;
  readonly enable_dhcp: boolean;
  readonly subnetpool_id?: string;
}

export interface SubnetPool extends Row {
  readonly shared: boolean;
}

export interface Port extends Row {
  readonly network_id: string;
  readonly subnet_id: string | null;
  readonly ip_address: string;
  readonly device_id: string;
  readonly device_owner: string;
  readonly security_groups: readonly string[];
  readonly sharedAddresses: readonly string[];
  /** Nova made it, and so deletes it with its server. The API does not show this. */
  readonly madeByNova: boolean;
}

export interface Trunk extends Row {
  readonly port_id: string;
  readonly subport_ids: readonly string[];
}

export interface FloatingIp extends Row {
  readonly floating_network_id: string;
  readonly floating_ip_address: string;
  readonly port_id: string | null;
  readonly router_id: string | null;
}

export interface PortForwarding extends Row {
  readonly floatingip_id: string;
  readonly internal_port_id: string;
  readonly external_port: number;
}

export interface StaticRoute {
  readonly destination: string;
  readonly nexthop: string;
}

export interface Router extends Row {
  readonly routes: readonly StaticRoute[];
}

export interface SecurityGroup extends Row {
  /** The projects that an RBAC policy lets use it. */
  readonly sharedWith: readonly string[];
}

export interface Rule extends Row {
  readonly security_group_id: string;
  readonly remote_group_id: string | null;
  readonly direction: string;
  readonly ethertype: string;
}

export interface Volume extends Row {
  readonly status: string;
  readonly size: number;
  readonly bootable: boolean;
  readonly multiattach: boolean;
  readonly snapshot_id: string | null;
}

/** Cinder's attachment and Nova's block device in one. It outlives its server when Cinder fails to detach. */
export interface Attachment extends Row {
  readonly volume_id: string;
  readonly instance_id: string;
  readonly status: "attached" | "reserved";
  readonly device: string;
  readonly root: boolean;
  readonly deleteOnTermination: boolean;
}

export interface Snapshot extends Row {
  readonly status: string;
  readonly size: number;
  readonly volume_id: string;
}

export interface Backup extends Snapshot {
  /** The backup that this one is an increment of. */
  readonly parent_id: string | null;
}

export interface Image extends Row {
  /** In bytes. Default: 1 GiB. */
  size?: number;
  readonly visibility: string;
  readonly protected: boolean;
  /** The projects that it is shared with. */
  readonly members: readonly string[];
}

export interface LoadBalancer extends Row {
  readonly provisioning_status: string;
  readonly vip_port_id: string;
  readonly vip_subnet_id: string | null;
  readonly vip_network_id: string;
  readonly vip_address: string;
  readonly listener_ids: readonly string[];
  readonly provider: string;
  /** Its one pool has the balancer's own id. */
  readonly members: readonly { readonly address: string; readonly subnet_id: string | null }[];
  /** The ports that its provider made beside its members. Each goes with the last balancer that has it. */
  readonly helper_port_ids: readonly string[];
}

export interface Container extends Row {
  /** By name, each with the ids of its versions, or with none in a container that keeps no versions. */
  readonly objects: Map<string, string[]>;
  readonly versioned: boolean;
  /** `X-History-Location`: where a deletion first copies the object. */
  readonly history: string;
  readonly syncTo: string;
}

export interface Share extends Row {
  readonly status: string;
  readonly size: number;
  readonly share_network_id: string | null;
  readonly is_soft_deleted: boolean;
}

export interface ShareSnapshot extends Row {
  readonly status: string;
  readonly size: number;
  readonly share_id: string;
}

export interface ShareNetwork extends Row {
  readonly subnets: readonly { id: string; neutron_net_id: string; neutron_subnet_id: string }[];
  /** Its share server, whose id is on that server's ports. The API shows it only to an administrator. */
  readonly serverId: string;
}

export interface Zone extends Row {
  readonly status: string;
  readonly action: string;
}

export interface RecordSet extends Row {
  readonly zone_id: string;
  readonly type: string;
}

export interface StackMember {
  readonly name: string;
  readonly type: string;
  readonly physicalId: string;
  readonly policy: string | object | undefined;
  status: string;
  reason: string;
}

export interface Stack extends Row {
  readonly status: string;
  /** In the order of their creation. */
  readonly members: readonly StackMember[];
}

export type AccountName = "sandbox" | "sandbox-other" | "sandbox-admin";

/** A project and its one user, who share a name with their clouds.yaml entry. */
export interface Account {
  readonly name: AccountName;
  readonly projectId: string;
  readonly userId: string;
  readonly admin: boolean;
  /** The project's own, in Keystone. */
  tags?: readonly string[];
  /** Keystone has deleted the project. The other services are not told. */
  deleted?: boolean;
}
