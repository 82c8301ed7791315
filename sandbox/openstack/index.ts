// A simulated OpenStack: Keystone, Nova, Neutron, Cinder, Glance, Octavia, Swift, Manila, Designate and
// Heat, as in the Zed release.
//
// It does not simulate:
// - quotas, scheduling, flavors, migration, resize, rescue, volume swaps, or shelving beyond a shelved server's image;
// - domains, a second region, trusts, or roles beyond member and admin;
// - IPv6, ports with several addresses, HA or distributed routers, QoS, or RBAC beyond listing a group's policies;
// - volume types, groups, transfers or clones that pin their source; image data;
// - Octavia's listeners, pools and amphorae, beyond a balancer that needs `cascade` and the members of one pool;
// - objects' contents, large objects, or a Swift list that lags; share groups, replicas or access rules;
// - shared or secondary zones; nested stacks, templates beyond their deletion policies, or most resource types;
// - most checks on calls that create, which are served only so that a client can set up a fixture;
// - sort keys, reverse paging, and most fields and filters that deleting has no use for;
// - a rate limit, since OpenStack has none of its own: use the wire's `throttle` fault.
// Octavia, backups, soft deletion, dead hosts and cells, port forwarding and application credentials are not compared with a real cloud.

import type { ClientConfig, Endpoint, Item, SimulatedCloud } from "../core/cloud.ts";
import type { Infrastructure } from "../core/infrastructure.ts";
import type { Survey } from "../core/survey.ts";
import type { World } from "../core/world.ts";
import { cinder } from "./api/cinder.ts";
import { creatingRoutes } from "./api/creating.ts";
import { designate } from "./api/designate.ts";
import { Gateway } from "./api/gateway.ts";
import { glance } from "./api/glance.ts";
import { heat } from "./api/heat.ts";
import { keystone, PASSWORD, REGION } from "./api/keystone.ts";
import { manila } from "./api/manila.ts";
import { neutron } from "./api/neutron.ts";
import { nova } from "./api/nova.ts";
import { octavia } from "./api/octavia.ts";
import { swift } from "./api/swift.ts";
import { Builder } from "./builder.ts";
import { itemsOf } from "./cloud/items.ts";
import type { AccountName, Metadata, Row } from "./cloud/records.ts";
import { type Settings, State } from "./cloud/state.ts";
import { surveyCloud } from "./cloud/survey.ts";
import { Table } from "./cloud/table.ts";
import { ExtrasBuilder } from "./extras-builder.ts";
import { infrastructureOf } from "./infrastructure.ts";
import { plainTags } from "./rows.ts";

export type OpenStackOptions = Partial<Settings>;

const ENDPOINT = "openstack";

/**
 * Starts with three projects, each with a `default` security group, and the admin's external network `public` and
 * image `sandbox`. Its clouds.yaml has `sandbox` (a member, and the default), `sandbox-other` and `sandbox-admin`.
 *
 * ```ts
 * const cloud = new OpenStackSandbox(world, { pageSize: 5 });
 * const { server, volume } = cloud.build.machine("worker-3");
 * cloud.fail("detach", volume);
 * cloud.settings.down = ["image"];
 * cloud.state.volumes.get(volume.id)?.status;
 * ```
 */
export class OpenStackSandbox implements SimulatedCloud {
  readonly endpoints: readonly Endpoint[];
  readonly state: State;
  /** May be changed at any time: a service that is down or missing, a dead compute host, the page size. */
  readonly settings: Settings;
  /** Builds in the `sandbox` project. */
  readonly build: Builder;
  /** Builds containers, shares, zones, stacks and subnet pools there. */
  readonly extras: ExtrasBuilder;
  readonly infrastructure: Infrastructure;
  readonly harm: readonly string[];
  readonly #builders: Readonly<Record<AccountName, Builder>>;

  constructor(world: World, options: OpenStackOptions = {}) {
    const state = new State(world, options);
    const hostsTaken = new Map<string, number>();
    const builder = (name: AccountName): Builder => {
      const build = new Builder(state, state.accounts[name], hostsTaken);
      const group = build.securityGroup({ name: "default", description: "Default security group" });
      for (const ethertype of ["IPv4", "IPv6"]) build.rule(group, group, { ethertype });
      return build;
    };
    const admin = builder("sandbox-admin");
    admin.network({ name: "public", cidr: "198.18.0.0/15", external: true });
    admin.image({ name: "sandbox", visibility: "public" });
    this.state = state;
    this.settings = state.settings;
    this.harm = state.harm;
    this.build = builder("sandbox");
    this.#builders = { sandbox: this.build, "sandbox-other": builder("sandbox-other"), "sandbox-admin": admin };
    this.infrastructure = infrastructureOf(state, this.build);
    this.extras = new ExtrasBuilder(state, this.build);
    const services = [keystone, nova, neutron, cinder, glance, octavia, swift, manila, designate, heat].map(
      (service) => ({
        ...service,
        routes: [...service.routes, ...(creatingRoutes[service.name] ?? [])],
      }),
    );
    const gateway = new Gateway(state, services, ({ name }) => this.buildIn(name));
    this.endpoints = [{ name: ENDPOINT, http: (request) => gateway.http(request) }];
  }

  buildIn(project: AccountName): Builder {
    return this.#builders[project];
  }

  /** Adds tags to anything that exists, as its own service would store them. */
  tag(resource: Row, tags: Metadata): void {
    const { volumes, snapshots, backups, shares, shareSnapshots, containers } = this.state;
    const asMetadata = [volumes, snapshots, backups, shares, shareSnapshots, containers].some((table) =>
      table.has(resource.id),
    );
    const change = asMetadata
      ? { metadata: { ...resource.metadata, ...tags } }
      : { tags: [...new Set([...resource.tags, ...plainTags(tags)])] };
    for (const table of Object.values(this.state)) if (table instanceof Table) table.update(resource, change);
  }

  /**
   * Makes the driver fail at this step, and returns the cure. For one that never ends, use `world.stalled`.
   * - `delete`: a server or balancer ends in `ERROR`; a volume, snapshot or backup in `error_deleting`.
   * - `release`: a server shows as `DELETED`, and then ends in `ERROR`.
   * - `detach`: given the server, the volume returns to `in-use`. Given the volume, it stays `detaching`, and stays
   *   attached once its server is gone.
   * - `stop`: the server stays `ACTIVE`. `snapshot`: a new snapshot or backup of the volume ends in `error`.
   */
  fail(step: "delete" | "release" | "detach" | "stop" | "snapshot", resource: { readonly id: string }): () => void {
    const key = `${step} ${resource.id}`;
    this.state.failing.add(key);
    return () => void this.state.failing.delete(key);
  }

  clientConfig(originOf: (endpoint: string) => string, dir: string): ClientConfig {
    const entries = Object.keys(this.state.accounts).map((name) => [
      `  ${name}:`,
      `    region_name: ${REGION}`,
      "    auth:",
      `      auth_url: ${originOf(ENDPOINT)}/identity/v3`,
      `      username: ${name}`,
      `      password: ${PASSWORD}`,
      `      project_name: ${name}`,
      "      user_domain_name: Default",
      "      project_domain_name: Default",
    ]);
    const path = `${dir}/clouds.yaml`;
    return {
      env: { OS_CLIENT_CONFIG_FILE: path, OS_CLOUD: "sandbox" },
      files: { [path]: ["clouds:", ...entries.flat(), ""].join("\n") },
    };
  }

  survey(into: Survey): void {
    surveyCloud(this.state, into);
  }

  /** Each is addressed through its own project's clouds.yaml entry, unless `scope` names another. Projects are left out. */
  items(scope?: string): Item[] {
    return itemsOf(this.state, scope);
  }
}
