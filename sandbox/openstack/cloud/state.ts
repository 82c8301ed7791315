import { randomHex, randomUuid } from "../../core/random.ts";
import type { World } from "../../core/world.ts";
import type {
  Account,
  AccountName,
  Attachment,
  Backup,
  Container,
  FloatingIp,
  Image,
  KeyPair,
  LoadBalancer,
  Network,
  Port,
  PortForwarding,
  RecordSet,
  Router,
  Row,
  Rule,
  SecurityGroup,
  Server,
  ServerGroup,
  Share,
  ShareNetwork,
  ShareSnapshot,
  Snapshot,
  Stack,
  Subnet,
  SubnetPool,
  Trunk,
  Volume,
  Zone,
} from "./records.ts";
import { Table } from "./table.ts";

export const EXTRA_SERVICES = ["object-store", "sharev2", "dns", "orchestration"] as const;
export type ExtraService = (typeof EXTRA_SERVICES)[number];
export type ServiceName = "identity" | "compute" | "network" | "volume" | "image" | "load-balancer" | ExtraService;

/** How the operator has set the cloud up. Each can be changed later, through `cloud.settings`. */
export interface Settings {
  /** The most items in one page of any list. Default: 1000. */
  pageSize: number;
  /** Default: 1 h. */
  tokenLifetimeMs: number;
  /** Whether policy lets a member detach a server's interface. Default: false. */
  allowInterfaceDetach: boolean;
  /** A deleted server lingers as `SOFT_DELETED` until `forceDelete`. Default: false. */
  softDelete: boolean;
  /** Neutron answers 400 to an unknown filter, instead of ignoring it. Default: true. */
  validateNetworkFilters: boolean;
  /** Whether policy lets a member read a server's console log. Default: true. */
  allowConsoleLog: boolean;
  /** Whether Neutron has the trunk extension. Default: true. */
  trunks: boolean;
  /** Whether Neutron has the port forwarding extension. Default: false, until the builder makes a forwarding. */
  portForwarding: boolean;
  /** Whether cinder-backup runs. Without it a new backup ends in `error`. Default: true. */
  backupService: boolean;
  /** Nova's newest microversion, after the `2.`. Default: 93. */
  computeMinor: number;
  /** Cinder's newest microversion, after the `3.`. Default: 70. */
  volumeMinor: number;
  /** Cinder's type in the catalog. Default: `volumev3`. */
  volumeType: "volumev3" | "block-storage";
  /** Services that are not in the catalog. */
  missing: readonly ServiceName[];
  /** Those of Swift, Manila, Designate and Heat that the cloud has. Default: none, until something is built in one. */
  extras: readonly ExtraService[];
  /** Services whose policy refuses a member everything. */
  forbidden: readonly ServiceName[];
  /** Whether Swift has its bulk middleware. Default: true. */
  bulkDelete: boolean;
  /** Services that are in the catalog, but whose proxy answers 503. */
  down: readonly ServiceName[];
  /** Compute hosts that Nova cannot reach. Their guests run on. */
  deadHosts: readonly string[];
  /** Those of them whose compute service an administrator has forced down. */
  fencedHosts: readonly string[];
  /** Compute hosts whose cell's database does not answer. */
  downCellHosts: readonly string[];
  /** The catalog gives Nova's `/v2/<project>`, which ignores microversions. Default: false. */
  legacyCompute: boolean;
  /** The types of more services for the catalog to list. Nothing answers there. */
  otherServices: readonly string[];
}

const DEFAULTS: Settings = {
  pageSize: 1000,
  tokenLifetimeMs: 3_600_000,
  allowInterfaceDetach: false,
  allowConsoleLog: true,
  softDelete: false,
  validateNetworkFilters: true,
  trunks: true,
  portForwarding: false,
  backupService: true,
  computeMinor: 93,
  volumeMinor: 70,
  volumeType: "volumev3",
  missing: [],
  extras: [],
  forbidden: [],
  bulkDelete: true,
  down: [],
  deadHosts: [],
  fencedHosts: [],
  downCellHosts: [],
  legacyCompute: false,
  otherServices: [],
};

export const ROUTER_INTERFACE = "network:router_interface";
export const ROUTER_GATEWAY = "network:router_gateway";
export const DHCP = "network:dhcp";

/** Everything that the cloud knows. Read it freely; change a row only through its table's `update`. */
export class State {
  readonly world: World;
  readonly settings: Settings;
  readonly accounts: Readonly<Record<AccountName, Account>>;
  readonly servers: Table<Server>;
  /** Nova keeps these, for `changes-since` and `os-instance-actions`. */
  readonly deletedServers: Table<Server>;
  readonly serverGroups: Table<ServerGroup>;
  readonly keyPairs: Table<KeyPair>;
  readonly networks: Table<Network>;
  readonly subnets: Table<Subnet>;
  readonly ports: Table<Port>;
  readonly trunks: Table<Trunk>;
  readonly floatingIps: Table<FloatingIp>;
  readonly forwardings: Table<PortForwarding>;
  readonly routers: Table<Router>;
  readonly securityGroups: Table<SecurityGroup>;
  readonly rules: Table<Rule>;
  readonly volumes: Table<Volume>;
  readonly attachments: Table<Attachment>;
  readonly snapshots: Table<Snapshot>;
  readonly backups: Table<Backup>;
  readonly images: Table<Image>;
  readonly loadBalancers: Table<LoadBalancer>;
  readonly subnetPools: Table<SubnetPool>;
  readonly containers: Table<Container>;
  readonly shares: Table<Share>;
  readonly shareSnapshots: Table<ShareSnapshot>;
  readonly shareNetworks: Table<ShareNetwork>;
  readonly zones: Table<Zone>;
  readonly recordSets: Table<RecordSet>;
  readonly stacks: Table<Stack>;
  /** Heat keeps these, for `show_deleted`. */
  readonly deletedStacks: Table<Stack>;
  /** What teardown has no kind for, by the path that lists it, such as `address-scopes`. */
  readonly plainRecords: { path: string; id: string; name: string; project_id: string }[] = [];
  /** Live tokens. Clear it to revoke them all. */
  readonly tokens = new Map<string, { readonly account: Account; readonly expiresAt: number }>();
  /** `<step> <id>` for each driver call that fails. */
  readonly failing = new Set<string>();
  /** By server. Cinder has dropped these, but Nova keeps its side of them until it drops the server. */
  readonly formerDevices = new Map<string, Attachment[]>();
  /** Servers that were deleted while their host was dead, and whose guests still run. */
  readonly ghosts = new Set<string>();
  readonly harm: string[] = [];
  #serial = 0;

  constructor(world: World, settings: Partial<Settings>) {
    const { clock, random } = world;
    const account = (name: AccountName): Account => ({
      name,
      projectId: randomHex(random, 32),
      userId: randomHex(random, 32),
      admin: name === "sandbox-admin",
    });
    const given = Object.entries(settings).filter(([, value]) => value !== undefined);
    this.world = world;
    this.settings = { ...DEFAULTS, ...Object.fromEntries(given) };
    this.accounts = {
      sandbox: account("sandbox"),
      "sandbox-other": account("sandbox-other"),
      "sandbox-admin": account("sandbox-admin"),
    };
    this.servers = new Table<Server>(clock, ["group_id"]);
    this.deletedServers = new Table<Server>(clock);
    this.serverGroups = new Table<ServerGroup>(clock);
    this.keyPairs = new Table<KeyPair>(clock);
    this.networks = new Table<Network>(clock);
    this.subnets = new Table<Subnet>(clock, ["network_id"]);
    this.ports = new Table<Port>(clock, ["network_id", "subnet_id", "device_id", "device_owner", "security_groups"]);
    this.trunks = new Table<Trunk>(clock, ["port_id", "subport_ids"]);
    this.floatingIps = new Table<FloatingIp>(clock, ["port_id", "router_id", "floating_ip_address"]);
    this.forwardings = new Table<PortForwarding>(clock, ["floatingip_id", "internal_port_id"]);
    this.routers = new Table<Router>(clock);
    this.securityGroups = new Table<SecurityGroup>(clock);
    this.rules = new Table<Rule>(clock, ["security_group_id", "remote_group_id"]);
    this.volumes = new Table<Volume>(clock, ["status"]);
    this.attachments = new Table<Attachment>(clock, ["volume_id", "instance_id"]);
    this.snapshots = new Table<Snapshot>(clock, ["volume_id"]);
    this.backups = new Table<Backup>(clock, ["volume_id", "parent_id"]);
    this.images = new Table<Image>(clock);
    this.loadBalancers = new Table<LoadBalancer>(clock, ["vip_port_id", "vip_address"]);
    this.subnetPools = new Table<SubnetPool>(clock);
    this.containers = new Table<Container>(clock);
    this.shares = new Table<Share>(clock, ["share_network_id"]);
    this.shareSnapshots = new Table<ShareSnapshot>(clock, ["share_id"]);
    this.shareNetworks = new Table<ShareNetwork>(clock);
    this.zones = new Table<Zone>(clock);
    this.recordSets = new Table<RecordSet>(clock, ["zone_id"]);
    this.stacks = new Table<Stack>(clock);
    this.deletedStacks = new Table<Stack>(clock);
  }

  /** The fields that every new row has. */
  newRow(projectId: string, ageMs = 0): Row {
    const createdAt = this.world.clock.now() - ageMs;
    return {
      id: randomUuid(this.world.random),
      serial: ++this.#serial,
      project_id: projectId,
      name: "",
      description: "",
      tags: [],
      metadata: {},
      revision_number: 1,
      createdAt,
      updatedAt: createdAt,
    };
  }

  accountOf(projectId: string): Account | undefined {
    return Object.values(this.accounts).find((account) => account.projectId === projectId);
  }

  attachment(volumeId: string, serverId: string): Attachment | undefined {
    return this.attachments.where("volume_id", volumeId).find((each) => each.instance_id === serverId);
  }

  /** What Nova knows as the server's volumes. */
  blockDevices(serverId: string): Attachment[] {
    return this.attachments.where("instance_id", serverId).filter((each) => each.status === "attached");
  }

  routerPorts(routerId: string, owner: typeof ROUTER_INTERFACE | typeof ROUTER_GATEWAY): Port[] {
    return this.ports.where("device_id", routerId).filter((port) => port.device_owner === owner);
  }

  inDownCell(server: Server): boolean {
    return this.settings.downCellHosts.includes(server.host);
  }

  onDeadHost(server: Server): boolean {
    return this.settings.deadHosts.includes(server.host);
  }
}
