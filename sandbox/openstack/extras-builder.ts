import { randomUuid } from "../core/random.ts";
import type { Builder } from "./builder.ts";
import type * as Stored from "./cloud/records.ts";
import type { ExtraService, State } from "./cloud/state.ts";
import { Rows } from "./rows.ts";
import type { Common } from "./specs.ts";

interface ContainerSpec extends Common {
  readonly objects?: readonly string[];
  /** How many versions each object has. Default: the container keeps none. */
  readonly versions?: number;
  readonly history?: string;
  readonly syncTo?: string;
}

interface ShareSpec extends Common {
  readonly status?: string;
  readonly network?: Stored.ShareNetwork;
  readonly inRecycleBin?: boolean;
}

/** A type such as `OS::Nova::Server`, its id as Heat has it, and its `deletion_policy`. */
type MemberSpec = readonly [type: string, physical: { readonly id: string }, policy?: string | object];

/** Puts things into the services that not every cloud has, and each service into the catalog as it does so. */
export class ExtrasBuilder {
  readonly #state: State;
  readonly #build: Builder;
  readonly #rows: Rows;

  constructor(state: State, build: Builder) {
    this.#state = state;
    this.#build = build;
    this.#rows = new Rows(state, build.account);
  }

  subnetPool(
    subnets: readonly Stored.Subnet[] = [],
    { shared = false, ...common }: Common & { shared?: boolean } = {},
  ) {
    const pool = this.#state.subnetPools.add({ ...this.#rows.withTags(common), shared });
    for (const subnet of subnets) this.#state.subnets.update(subnet, { subnetpool_id: pool.id });
    return pool;
  }

  container(name: string, { objects = [], versions = 0, history = "", syncTo = "", ...common }: ContainerSpec = {}) {
    const ids = (): string[] => Array.from({ length: versions }, (_, at) => `${1_700_000_000 + at}.00000`);
    return this.#state.containers.add({
      ...this.#in("object-store").withMetadata({ ...common, name }),
      objects: new Map(objects.map((object) => [object, ids()])),
      versioned: versions > 0,
      history,
      syncTo,
    });
  }

  /** With a share server, which has a port in each subnet. */
  shareNetwork(subnets: readonly Stored.Subnet[], common: Common = {}): Stored.ShareNetwork {
    const { random } = this.#state.world;
    const serverId = randomUuid(random);
    for (const subnet of subnets) {
      const network = this.#state.networks.get(subnet.network_id);
      this.#build.port({ network, subnet, deviceOwner: "manila:share", deviceId: serverId });
    }
    return this.#state.shareNetworks.add({
      ...this.#in("sharev2").withMetadata(common),
      subnets: subnets.map((each) => ({
        id: randomUuid(random),
        neutron_net_id: each.network_id,
        neutron_subnet_id: each.id,
      })),
      serverId,
    });
  }

  share({ status = "available", network, inRecycleBin = false, ...common }: ShareSpec = {}): Stored.Share {
    const own = { status, size: 10, share_network_id: network?.id ?? null, is_soft_deleted: inRecycleBin };
    return this.#state.shares.add({ ...this.#in("sharev2").withMetadata(common), ...own });
  }

  shareSnapshot({ id, size }: Stored.Share, common: Common = {}): Stored.ShareSnapshot {
    const row = this.#in("sharev2").withMetadata(common);
    return this.#state.shareSnapshots.add({ ...row, status: "available", size, share_id: id });
  }

  /** The name ends in a dot. */
  zone(name: string): Stored.Zone {
    return this.#state.zones.add({ ...this.#in("dns").withTags({ name }), status: "ACTIVE", action: "NONE" });
  }

  recordSet(zone: Stored.Zone, label: string, type = "A"): Stored.RecordSet {
    const row = this.#in("dns").withTags({ name: `${label}.${zone.name}` });
    return this.#state.recordSets.add({ ...row, zone_id: zone.id, type });
  }

  /** Its members are by name, in the order of their creation. */
  stack(name: string, members: Readonly<Record<string, MemberSpec>>, common: Common = {}): Stored.Stack {
    return this.#state.stacks.add({
      ...this.#in("orchestration").withTags({ ...common, name }),
      status: "CREATE_COMPLETE",
      members: Object.entries(members).map(([member, [type, { id }, policy]]) => ({
        ...{ name: member, type, physicalId: id, policy },
        ...{ status: "CREATE_COMPLETE", reason: "state changed" },
      })),
    });
  }

  /** Puts the service into the catalog, for a row that is about to be made there. */
  #in(service: ExtraService): Rows {
    const { settings } = this.#state;
    if (!settings.extras.includes(service)) settings.extras = [...settings.extras, service];
    return this.#rows;
  }
}
