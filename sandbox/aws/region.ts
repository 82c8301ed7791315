import { addTo, obtain } from "../../src/model/collections.ts";
import { randomHex } from "../core/random.ts";
import type { World } from "../core/world.ts";
import type { Input } from "./action.ts";
import type { AwsBuilder } from "./builder.ts";
import { ApiError, doesNotExist, NotFound, type Refusal } from "./errors.ts";
import { PLAIN_KINDS } from "./kinds/index.ts";
import { Buckets } from "./limits.ts";
import { PlainRecords } from "./plain/records.ts";
import { type Found, referrersOf, removeOrphans, targetOf, uidOf } from "./plain/references.ts";
import type * as records from "./records.ts";
import { Table } from "./table.ts";
import { AWS_TIMINGS, type OperationName } from "./timings.ts";

/** What any new resource may be given. */
export interface Common {
  /** Its `Name` tag, or its name where the kind has one. */
  readonly name?: string;
  readonly tags?: records.Tags;
  /** Another account, which shares it with ours. */
  readonly ownerId?: string;
  /** The service that manages it, such as `eks.amazonaws.com`. */
  readonly operator?: string;
}

/** The scope of the services that have no regions. */
export const GLOBAL = "global";

/** The regions of one account. Each is made on first use. */
export interface Regions {
  named(name: string): Region;
  all(): Region[];
  builderIn(region: Region): AwsBuilder;
  /** Makes a call from inside AWS, which the wire neither logs nor disturbs. */
  perform(region: Region, sdk: string, action: string, input: Input): object;
}

/** Everything that one account has in one region, or in the global scope. */
export class Region {
  readonly world: World;
  readonly name: string;
  readonly account: string;
  readonly harm: string[];
  readonly buckets: Buckets;
  readonly tables: Table<records.Row>[] = [];

  readonly instances: Table<records.Instance>;
  readonly spotRequests: Table<records.SpotRequest>;
  readonly fleets: Table<records.Fleet>;
  readonly interfaces: Table<records.NetworkInterface>;
  readonly volumes: Table<records.Volume>;
  readonly snapshots: Table<records.Snapshot>;
  readonly images: Table<records.Image>;
  readonly addresses: Table<records.ElasticIp>;
  readonly vpcs: Table<records.Vpc>;
  readonly subnets: Table<records.Subnet>;
  readonly groups: Table<records.SecurityGroup>;
  readonly rules: Table<records.Rule>;
  readonly routeTables: Table<records.RouteTable>;
  readonly acls: Table<records.NetworkAcl>;
  readonly internetGateways: Table<records.Gateway>;
  readonly egressGateways: Table<records.Gateway>;
  readonly natGateways: Table<records.NatGateway>;
  readonly endpoints: Table<records.VpcEndpoint>;
  readonly peerings: Table<records.Peering>;
  readonly dhcpOptions: Table<records.Row>;
  readonly launchTemplates: Table<records.LaunchTemplate>;
  readonly keyPairs: Table<records.Named>;
  readonly placementGroups: Table<records.Named>;
  readonly autoScalingGroups: Table<records.AutoScalingGroup>;
  readonly classicBalancers: Table<records.Balancer>;
  readonly balancers: Table<records.Balancer>;
  readonly targetGroups: Table<records.TargetGroup>;
  readonly listeners: Table<records.Listener>;
  readonly listenerRules: Table<records.ListenerRule>;
  /** The last record of each tagged thing that has gone, by kind and id. */
  readonly departed = new Map<string, { readonly kind: string; readonly row: records.Row }>();
  /** While it is set, the Tagging API shows these records in place of the present ones. */
  laggingTags: records.Row[] | undefined;

  /** Told when an instance starts to end and when it has ended, so that its group or spot request can react. */
  onInstanceLeaving: ((instance: records.Instance) => void) | undefined;
  readonly #regions: Regions;
  readonly #tablesByKind = new Map<string, unknown>();
  readonly #waiters = new Map<string, (() => void)[]>();
  #serial = 0;

  constructor(world: World, name: string, account: string, harm: string[], regions: Regions) {
    this.#regions = regions;
    this.world = world;
    this.name = name;
    this.account = account;
    this.harm = harm;
    this.buckets = new Buckets(world.clock);
    this.instances = this.#table("instance", "InvalidInstanceID.NotFound");
    this.spotRequests = this.#table("spot-request", "InvalidSpotInstanceRequestID.NotFound");
    this.fleets = this.#table("fleet", "InvalidFleetId.NotFound");
    this.interfaces = this.#table("network-interface", "InvalidNetworkInterfaceID.NotFound");
    this.volumes = this.#table("volume", "InvalidVolume.NotFound");
    this.snapshots = this.#table("snapshot", "InvalidSnapshot.NotFound");
    this.images = this.#table("image", "InvalidAMIID.NotFound");
    this.addresses = this.#table("address", "InvalidAllocationID.NotFound");
    this.vpcs = this.#table("vpc", "InvalidVpcID.NotFound");
    this.subnets = this.#table("subnet", "InvalidSubnetID.NotFound");
    this.groups = this.#table("security-group", "InvalidGroup.NotFound");
    this.rules = this.#table("security-group-rule", "InvalidSecurityGroupRuleId.NotFound");
    this.routeTables = this.#table("route-table", "InvalidRouteTableID.NotFound");
    this.acls = this.#table("network-acl", "InvalidNetworkAclID.NotFound");
    this.internetGateways = this.#table("internet-gateway", "InvalidInternetGatewayID.NotFound");
    this.egressGateways = this.tableFor("egress-only-internet-gateway");
    this.natGateways = this.#table("nat-gateway", "NatGatewayNotFound");
    this.endpoints = this.#table("vpc-endpoint", "InvalidVpcEndpointId.NotFound");
    this.peerings = this.#table("vpc-peering-connection", "InvalidVpcPeeringConnectionID.NotFound");
    this.dhcpOptions = this.tableFor("dhcp-options");
    this.launchTemplates = this.tableFor("launch-template");
    this.keyPairs = this.tableFor("key-pair");
    this.placementGroups = this.tableFor("placement-group");
    this.autoScalingGroups = this.#table("auto-scaling-group", "ValidationError");
    this.classicBalancers = this.#table("classic-load-balancer", "LoadBalancerNotFound");
    this.balancers = this.#table("load-balancer", "LoadBalancerNotFound");
    this.targetGroups = this.#table("target-group", "TargetGroupNotFound");
    this.listeners = this.#table("listener", "ListenerNotFound");
    this.listenerRules = this.#table("listener-rule", "RuleNotFound");
    for (const kind of PLAIN_KINDS.keys()) this.tableFor(kind);
  }

  get now(): number {
    return this.world.clock.now();
  }

  get global(): Region {
    return this.#regions.named(GLOBAL);
  }

  get build(): AwsBuilder {
    return this.#regions.builderIn(this);
  }

  /** Every region that has been used, and the global scope. */
  everywhere(): Region[] {
    return this.#regions.all();
  }

  /** Where this region's records may point, and be pointed at from. It comes first itself. */
  inReach(): Region[] {
    const others = this.#regions.all().filter((other) => other !== this && [this.name, other.name].includes(GLOBAL));
    return [this, ...others];
  }

  nextSerial(): number {
    return ++this.#serial;
  }

  hex(length: number): string {
    return randomHex(this.world.random, length);
  }

  newId(prefix: string): string {
    return `${prefix}-0${this.hex(16)}`;
  }

  /** From the range set aside for benchmarks, so that it is nobody's. */
  newPublicIp(): string {
    const serial = this.nextSerial();
    return `198.${18 + ((serial >> 16) & 1)}.${(serial >> 8) & 255}.${serial & 255}`;
  }

  /** The common fields of a new record. */
  row(id: string, { name, tags, ownerId = this.account, operator }: Common = {}): records.Row {
    const named = name === undefined ? { ...tags } : { Name: name, ...tags };
    return { id, serial: this.nextSerial(), createdAt: this.now, ownerId, operator, tags: named };
  }

  /** The table that holds this id, whatever its kind. */
  tableOf(id: string): Table<records.Row> | undefined {
    return this.tables.find((table) => table.get(id));
  }

  tableFor<T extends records.Row = records.Row>(kind: string): Table<T> {
    return obtain(this.#tablesByKind, kind, () => {
      const plain = PLAIN_KINDS.get(kind);
      if (!plain) throw new Error(`The sandbox has no kind "${kind}".`);
      return this.#add(kind, plain.notFound);
    }) as Table<T>;
  }

  /** Like `tableOf`, for an id that must exist here or in the global scope. */
  locate(id: string): { region: Region; table: Table<records.Row> } {
    for (const region of this.inReach()) {
      const table = region.tableOf(id);
      if (table) return { region, table };
    }
    throw new Error(`The sandbox has no resource with the id ${id}.`);
  }

  /** A resource that has not ended, here or in reach. */
  find(kind: string, id: string | undefined): Found | undefined {
    return id === undefined ? undefined : targetOf(this, { to: [kind] }, id);
  }

  uidOf(kind: string, id: string | undefined): string | undefined {
    const found = this.find(kind, id);
    return found && uidOf(found.region, found.table, found.record);
  }

  referrersOf(kind: string, id: string, which: "all" | "breaking"): string[] {
    return referrersOf(this, kind, id, which);
  }

  /** One service asks another for a change. Returns the refusal, if any. What is not found needs no change. */
  ask(sdk: string, action: string, input: Input): ApiError | undefined {
    try {
      this.#regions.perform(this, sdk, action, input);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!(error instanceof NotFound)) return error;
    }
    return undefined;
  }

  /** Calls back once a resource has gone, or its deletion has failed. */
  whenSettled(kind: string, id: string, callback: () => void): void {
    const found = this.find(kind, id);
    if (found) addTo(found.region.#waiters, `${kind}/${id}`, callback);
    else callback();
  }

  settle(kind: string, id: string): void {
    const waiters = this.#waiters.get(`${kind}/${id}`) ?? [];
    this.#waiters.delete(`${kind}/${id}`);
    for (const callback of waiters) callback();
  }

  operate(name: OperationName, id: string, finish: () => void): void {
    this.world.operate(`aws:${name}`, id, AWS_TIMINGS[name], finish);
  }

  #table<T extends records.Row>(kind: string, notFoundCode: string): Table<T> {
    return this.#add(kind, doesNotExist(notFoundCode, kind));
  }

  #end(kind: string, row: records.Row): void {
    if (Object.keys(row.tags).length > 0) this.departed.set(`${kind}/${row.id}`, { kind, row });
    removeOrphans(this, kind, row.id);
    const plain = PLAIN_KINDS.get(kind);
    plain?.onEnd?.({ ...row }, new PlainRecords(plain, this));
    this.settle(kind, row.id);
  }

  #add<T extends records.Row>(kind: string, notFound: Refusal): Table<T> {
    const table = new Table<T>(kind, notFound, this.account, (row) => this.#end(kind, row));
    this.#tablesByKind.set(kind, table);
    this.tables.push(table as unknown as Table<records.Row>);
    return table;
  }
}
