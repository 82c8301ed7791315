import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { openstack } from "../../providers/openstack/index.ts";
import { scenarios } from "../../sandbox/openstack/scenarios.ts";
import { ROOT } from "../support/cli.ts";
import { deletedBy, engineOn, virtualWorld } from "../support/engine.ts";
import { at, PROJECT, sandbox } from "./sandbox.ts";

const isOurs = (address: string) => address.startsWith("openstack@sandbox:");
const kindsOf = (addresses: string[]) => addresses.map((address) => /:([a-z-]+)\//.exec(address)?.[1]);

describe("a project", () => {
  it.each([
    ["sandbox", 1000],
    ["sandbox", 2],
    ["sandbox-admin", 1000],
  ])("is emptied by %s with pages of %d, and the others are untouched", async (scope, pageSize) => {
    const world = virtualWorld();
    const { clouds } = await scenarios.find(({ name }) => name === "project")!.build(world);
    const { run, addresses, refusedCalls } = engineOn(world, [...clouds], [openstack({ pageSize })]);
    const others = addresses().filter((address) => !isOurs(address));

    const { plan, result, vanished } = await run({ targets: [`openstack@${scope}:project/sandbox`] });
    expect(result).toMatchObject({ outcome: "done", stuck: [] });
    expect(refusedCalls()).toEqual([]);
    expect(vanished).toEqual(deletedBy(plan).map((address) => address.replace(scope, "sandbox")));
    expect(kindsOf(addresses().filter(isOurs))).toEqual(["key-pair", "security-group"]);
    expect(addresses().filter((address) => !isOurs(address))).toEqual(others);
    expect(world.wire.log.filter(({ write, action }) => write && /tags|metadata/.test(action))).toEqual([]);
  });

  it("keeps a protected machine with all that it needs", async () => {
    const { build, clean, addresses } = sandbox();
    const network = build.network();
    build.router({ networks: [network], routes: [{ destination: "10.9.0.0/24", nexthop: "10.1.0.5" }] });
    const securityGroups = [build.securityGroup()];
    build.machine("kept", { network, securityGroups, group: build.serverGroup(), tags: { "teardown-protect": "" } });
    const needed = addresses();
    build.machine("other", { network, securityGroups });
    build.port({ network });
    await clean(PROJECT);
    expect(addresses()).toEqual(needed);
  });

  it("that the credentials do not open is an error, not already gone", async () => {
    await expect(sandbox().plan({ targets: ["openstack:project/sandbox-other"] })).rejects.toThrow(
      /These credentials open project sandbox /,
    );
  });

  it("skips services and extensions that the cloud does not have", async () => {
    const { build, clean, state } = sandbox({ missing: ["load-balancer", "image", "volume"], trunks: false });
    build.server();
    expect((await clean(PROJECT)).plan.incomplete).toEqual([]);
    expect(state.servers.size).toBe(0);
  });

  it("names the catalog's services that were not looked at", async () => {
    const { plan } = sandbox({ otherServices: ["placement", "key-manager", "container-infra"] });
    expect((await plan(PROJECT)).warnings).toMatchObject([
      { code: "not-searched", message: expect.stringContaining("lists container-infra, key-manager. ") },
    ]);
  });

  it.each(["address-scopes", "groups", "share-groups", "security-services"])(
    "leaves and names the project's own %s, which teardown cannot delete, unless they are kept",
    async (path) => {
      const { build, run, state } = sandbox({ extras: ["sharev2"] });
      const { server } = build.machine("w");
      state.plainRecords.push(
        { path, id: "1", name: "ours", project_id: state.accounts.sandbox.projectId },
        { path, id: "2", name: "theirs", project_id: state.accounts["sandbox-other"].projectId },
      );
      const { result } = await run(PROJECT);
      expect(result).toMatchObject({ outcome: "left", stuck: [{ code: "unsupported", name: "ours" }] });
      expect(state.servers.get(server.id)).toBeUndefined();
      const again = await run({ ...PROJECT, keep: [result.stuck[0]!.address] });
      expect(again.result).toMatchObject({ outcome: "done", stuck: [] });
    },
  );

  it("does not list as left what a stack will delete, though it has no kind", async () => {
    const { cloud, plan, state } = sandbox();
    const [owned, retained] = ["1", "2"].map((digit) => ({ id: `${digit.repeat(8)}-0000-4000-8000-000000000000` }));
    const type = "OS::Neutron::AddressScope";
    cloud.extras.stack("net", { owned: [type, owned!], retained: [type, retained!, "Retain"] });
    for (const [name, { id }] of Object.entries({ owned: owned!, retained: retained! }))
      state.plainRecords.push({ path: "address-scopes", id, name, project_id: state.accounts.sandbox.projectId });
    expect((await plan(PROJECT)).left).toMatchObject([{ name: "retained" }]);
  });

  it("is incomplete while a service is down, and the rest goes", async () => {
    const { build, run, state } = sandbox({ down: ["volume"] });
    const { server, volume } = build.machine("w");
    build.server({ name: "diskless" });
    const { result } = await run(PROJECT);
    expect(result.outcome).toBe("left");
    expect(result.incomplete.map(({ what }) => what)).toEqual(expect.arrayContaining(["volumes", "snapshots"]));
    expect(result.stuck).toMatchObject([{ name: "w", code: "parts-unseen" }]);
    expect([state.servers.size, state.servers.has(server.id), state.volumes.has(volume.id)]).toEqual([1, true, true]);
  });

  it("does not lose a root volume that it cannot see", async () => {
    const { build, blockers } = sandbox({ down: ["volume"] });
    build.server({ bootVolume: build.volume() });
    expect(await blockers(PROJECT)).toMatchObject([{ code: "volume-unseen" }]);
  });

  it("deletes incremental backups newest first, and a protected image only with --unlock", async () => {
    const { build, clean, blockers, state } = sandbox();
    const volume = build.volume();
    const full = build.backup(volume, { ageMs: 3000 });
    build.backup(volume, { ageMs: 1000, parent: build.backup(volume, { ageMs: 2000, parent: full }) });
    const image = build.image({ protected: true });
    expect(await blockers(PROJECT)).toMatchObject([{ code: "locked", address: at("image", image) }]);
    await clean({ ...PROJECT, unlock: true });
    expect([state.backups.size, state.images.has(image.id)]).toEqual([0, false]);
  });

  it("keeps the backups of --snapshot-first, also when run again", async () => {
    const { build, clean, state } = sandbox();
    const [data, bootVolume] = [build.volume(), build.volume()];
    build.server({ volumes: [data], bootVolume });
    for (let round = 0; round < 2; round++) await clean({ ...PROJECT, snapshotFirst: true });
    expect(state.volumes.size).toBe(0);
    for (const { id } of [data, bootVolume])
      expect(state.backups.where("volume_id", id)).toMatchObject([{ status: "available" }]);
  });
});

describe("a network", () => {
  it("is refused while machines and balancers run in it, and takes them with --cascade", async () => {
    const { build, blockers, clean, state } = sandbox();
    const network = build.network({ cidr: "10.5.0.0/24", dhcp: true });
    const router = build.router({ networks: [network], routes: [{ destination: "10.9.0.0/24", nexthop: "10.5.0.5" }] });
    const { server } = build.machine("w", { network });
    const balancer = build.loadBalancer({ network });
    build.port({ network });
    const targets = [at("network", network)];

    const holders = new Set((await blockers({ targets })).map(({ heldBy }) => heldBy));
    expect(holders).toEqual(new Set([at("server", server), at("load-balancer", balancer)]));
    await clean({ targets, cascade: true });
    expect([state.networks.has(network.id), state.routers.has(router.id)]).toEqual([false, true]);
  });

  it("does not own the ports that another project has on it", async () => {
    const { build, cloud, plan } = sandbox();
    const network = build.network({ name: "shared", shared: true });
    const theirs = cloud.buildIn("sandbox-other").port({ network });
    for (const scope of ["sandbox", "sandbox-admin"]) {
      const { blockers } = await plan({ targets: [`openstack@${scope}:network/${network.id}`] });
      expect(blockers.map(({ heldBy }) => heldBy)).toContain(`openstack@${scope}:port/${theirs.id}`);
    }
  });

  it("loses its router only after the floating IPs and routes through it are cut", async () => {
    const { build, clean } = sandbox();
    const network = build.network({ cidr: "10.5.0.0/24" });
    const router = build.router({ networks: [network], routes: [{ destination: "10.9.0.0/24", nexthop: "10.5.0.5" }] });
    build.machine("w", { network });
    const { vanished } = await clean({ targets: [at("router", router)] });
    expect(kindsOf(vanished).sort()).toEqual([
      "floating-ip-association",
      "route",
      "router",
      "router-gateway",
      "router-interface",
    ]);
  });
});

describe("a tagged cluster", () => {
  it("goes from inside someone else's network, and nothing of theirs gets a write", async () => {
    const { build, cloud, clean, writes, addresses } = sandbox();
    const theirs = cloud.buildIn("sandbox-other");
    const tags = { cluster: "blue" };
    const network = theirs.network({ shared: true, tags });
    theirs.server({ network, tags });
    build.server({ network, tags: { cluster: "blue-2" } });
    const before = addresses();
    const securityGroups = [build.securityGroup({ tags })];
    build.server({ network, securityGroups, tags, volumes: [build.volume({ tags })] });
    build.server({ network, securityGroups, metadata: tags });
    const balancer = build.loadBalancer({ network, tags });
    cloud.tag(balancer, { cluster: "green" });
    build.image({ properties: tags });

    await clean({ targets: ["openstack"], tags });
    expect(addresses()).toEqual(before);
    const written = writes().flatMap(({ targets }) => targets ?? []);
    expect(before.filter((address) => written.some((id) => address.endsWith(id)))).toEqual([]);
  });

  it("shows the rule that a group which stays will lose", async () => {
    const { build, clean } = sandbox();
    const [doomed, staying] = [build.securityGroup({ name: "doomed" }), build.securityGroup()];
    const rule = build.rule(staying, doomed);
    const { plan } = await clean({ targets: ["openstack:security-group/doomed"] });
    const step = plan.steps.find(({ address }) => address === at("security-group-rule", rule));
    expect(step?.changes).toEqual([at("security-group", staying)]);
  });

  it("finds a balancer by its floating IP, and a key pair by its name", async () => {
    const { build, state, clean } = sandbox();
    const balancer = build.loadBalancer();
    const { floating_ip_address } = build.floatingIp({ port: state.ports.get(balancer.vip_port_id) });
    build.keyPair("ops key");
    await clean({ targets: [`openstack:load-balancer/${floating_ip_address}`, "openstack:key-pair/ops key"] });
    expect([state.loadBalancers.size, state.keyPairs.size]).toEqual([0, 0]);
  });
});

describe("the example spec", () => {
  async function running(name: string) {
    const { build, clean } = sandbox();
    const network = build.network();
    build.router({ networks: [network] });
    const machine = build.machine("worker-3", { network, tags: { openshiftClusterID: "blue-x7k2p" } });
    const kept = build.server({ name: "control-1" });
    const { vanished } = await clean(parse(readFileSync(join(ROOT, `plans/openstack-${name}.yaml`), "utf8")));
    expect(vanished).toContain(at("server", machine.server));
    expect(vanished).not.toContain(at("server", kept));
    return kindsOf(vanished);
  }

  it.each(["machine", "cluster"])(
    "for a %s keeps the volume and the floating IP that were only attached",
    async (name) => {
      expect((await running(name)).filter((kind) => kind === "volume" || kind === "floating-ip")).toEqual([]);
    },
  );

  it("for a project empties it", async () => {
    expect(await running("project")).toEqual(expect.arrayContaining(["network", "volume", "floating-ip"]));
  });
});
