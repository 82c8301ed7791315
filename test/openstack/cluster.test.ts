import { describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import type { Server } from "../../sandbox/openstack/cloud/records.ts";
import { addClusterApi, addOpenShift } from "../../sandbox/openstack/clusters.ts";
import { deletedBy, engineOn } from "../support/engine.ts";
import { at, sandbox } from "./sandbox.ts";

const ID = "blue-x7k2p";
const CSI = "cinder.csi.openstack.org/cluster";
const CREATED_BY = "Created by cluster-api-provider-openstack cluster";
const cluster = (name: string) => ({ targets: [`openstack:cluster/${name}`] });
const whole = (name: string) => ({ ...cluster(name), include: ["data" as const] });

/** A project in which the user has a routed network, with a server of their own on it. */
function project() {
  const t = sandbox();
  const network = t.build.network({ name: "shared", cidr: "10.5.0.0/24" });
  const router = t.build.router({ networks: [network] });
  const theirs = t.build.server({ name: "database", network });
  const planned = async (request: Parameters<typeof t.plan>[0]) => {
    const plan = await t.plan(request);
    expect(plan.blockers).toEqual([]);
    return { ...plan, deleted: deletedBy(plan), leftOut: (plan.left ?? []).map(({ address }) => address) };
  };
  const scan = async () => (await t.clock.run(t.teardown.scan(["openstack:cluster"]))).leaks;
  return { ...t, network, router, theirs, planned, scan };
}

describe.each([
  ["OpenShift", ID, addOpenShift],
  ["Cluster API", "blue", addClusterApi],
])("a cluster of %s", (_, name, add) => {
  it.each(["its own", "a brought"])("goes whole from %s network, beside one with a longer name", async (whose) => {
    const t = project();
    const spec = whose === "a brought" ? { network: t.network } : {};
    add(t.cloud, `${name}-worker`, spec);
    const [volume, address] = [t.build.volume(), t.build.floatingIp()];
    const port = t.build.port({ name: "probe", network: t.network });
    const [before, groupsBefore] = [t.addresses(), port.security_groups];
    const { servers, ports, groups } = add(t.cloud, name, spec);
    t.build.attach(volume, servers[0]!);
    t.state.floatingIps.update(address, { port_id: ports[0]!.id });
    t.state.ports.update(port, { security_groups: [...groupsBefore, ...groups.map(({ id }) => id)] });

    const plan = await t.plan({ ...whole(name), include: ["data", "addresses"] });
    const result = await t.apply(plan);
    expect([result.outcome, result.stuck, t.cloud.harm]).toEqual(["done", [], []]);
    expect(t.refusedCalls()).toEqual([]);
    expect(t.addresses()).toEqual(before);
    expect(port.security_groups).toEqual(groupsBefore);
    for (const { origin, goal, reason } of plan.steps)
      if (origin === "filter" && goal === "deleted") expect(reason).toMatch(/it has the .*, an ownership marker of /);
  });

  it("keeps its claims' disks and their snapshots unless they are included", async () => {
    const t = project();
    const { disk, snapshot } = add(t.cloud, name);
    const { kept, deleted, left } = await t.planned(cluster(name));
    expect(kept.map(({ address }) => address)).toEqual([at("snapshot", snapshot), at("volume", disk)]);
    expect([deleted.includes(at("volume", disk)), left]).toEqual([false, undefined]);
  });

  it("loses them to a later run that includes them, though its driver has the default name", async () => {
    const t = project();
    const before = t.addresses();
    const { disk, snapshot } = add(t.cloud, name, { controllerName: "kubernetes" });
    await t.clean(cluster(name));
    expect(t.addresses()).toEqual([...before, at("snapshot", snapshot), at("volume", disk)].sort());
    const { steps, kept } = await t.planned(cluster(name));
    expect([steps, kept.map(({ address }) => address)]).toEqual([[], [at("snapshot", snapshot), at("volume", disk)]]);
    await t.clean(whole(name));
    expect(t.addresses()).toEqual(before);
  });
});

describe.each([
  ["whose controllers have the default name", "blue", {}],
  ["whose namespace has a dash", "blue", { namespace: "my-team" }],
  ["that is given with its namespace", "default-blue", { controllerName: "blue" }],
])("an interrupted deletion of a cluster %s", (_, target, spec) => {
  const refused = /^DELETE .*(security-groups|floatingips|snapshots|volumes)/;

  it("is finished by the journal if nothing may be tagged", async () => {
    const t = project();
    const before = t.addresses();
    addClusterApi(t.cloud, "blue", { ...spec, network: t.network });
    const isTagging = (action: string) => /^(PUT|POST) .*(tags|metadata)/.test(action);
    t.world.wire.faults = ({ action }) => (refused.test(action) || isTagging(action) ? "forbidden" : undefined);
    expect((await t.run(whole(target))).result.outcome).not.toBe("done");
    t.world.wire.faults = ({ action }) => (isTagging(action) ? "forbidden" : undefined);
    expect([(await t.run(whole(target))).result.outcome, t.addresses()]).toEqual(["done", before]);
  });

  it("is finished by the marks if the journal is lost", async () => {
    const t = project();
    const before = t.addresses();
    const { ports } = addClusterApi(t.cloud, "blue", { ...spec, network: t.network });
    t.world.wire.faults = ({ action }) => (refused.test(action) ? "forbidden" : undefined);
    expect((await t.run(whole(target))).result.outcome).not.toBe("done");
    expect(ports.filter(({ id }) => t.state.ports.has(id))).toEqual([]);
    t.world.wire.faults = () => undefined;

    const other = engineOn(t.world, [t.cloud], [openstack()]);
    expect(deletedBy(await other.plan(cluster(target))).filter((each) => each.includes(":snapshot/"))).toEqual([]);
    expect((await other.run(whole(target))).result.outcome).toBe("done");
    expect(t.addresses()).toEqual(before);
  });
});

describe("keepClusterData spares and lists a machine's loose disk, and a root volume that has outlived its server,", () => {
  it.each([
    ["after an interrupted run that had it too", true, "marks"],
    ["after an interrupted run without it, by the marks", false, "marks"],
    ["after an interrupted run without it, by the journal", false, "journal"],
  ])("%s", async (_, keepClusterData, trail) => {
    const t = project();
    const [{ id, name }] = addClusterApi(t.cloud, "blue").servers as [Server];
    const loose = t.build.volume({ name: `${name}-etcd`, description: `Additional block device for ${name}` });
    const [root] = t.state.volumes.where("name", `${name}-root`);
    const attachment = t.state.attachments.all().find(({ volume_id }) => volume_id === root!.id);
    const plan = await t.plan({ ...cluster("blue"), keepClusterData });
    const isBarred = (action: string) => trail === "journal" && /^(PUT|POST) .*(tags|metadata)/.test(action);
    t.world.wire.faults = ({ action, targets }) => {
      // Nova fails to delete the root volume.
      if (/^DELETE .*servers/.test(action) && targets?.includes(id))
        t.state.attachments.update(attachment!, { deleteOnTermination: false });
      return /^DELETE .*(volumes|security-groups)/.test(action) || isBarred(action) ? "forbidden" : undefined;
    };
    await t.apply(plan);
    t.world.wire.faults = ({ action }) => (isBarred(action) ? "forbidden" : undefined);
    const next = trail === "journal" ? t : engineOn(t.world, [t.cloud], [openstack()]);
    const second = await next.run({ ...cluster("blue"), keepClusterData: true });
    const disks = [at("volume", loose), at("volume", root!)];
    expect(second.vanished.filter((each) => disks.includes(each))).toEqual([]);
    expect(second.plan.kept.map(({ address }) => address)).toEqual(expect.arrayContaining(disks));
  });
});

it("the journal does not lead to a disk that has lost the cluster's marker since", async () => {
  const t = project();
  addClusterApi(t.cloud, "blue", { network: t.network });
  t.world.wire.faults = ({ action }) => (/^DELETE volumes|metadata/.test(action) ? "forbidden" : undefined);
  await t.run(whole("blue"));
  t.world.wire.faults = undefined;
  const disk = t.state.volumes.all().find(({ metadata }) => CSI in metadata)!;
  expect((await t.planned(whole("blue"))).deleted).toContain(at("volume", disk));
  t.state.volumes.update(disk, { metadata: {} });
  expect((await t.planned(whole("blue"))).deleted).not.toContain(at("volume", disk));
});

describe("a name of Cluster API", () => {
  it.each([false, true])("is not found at the end of a longer one (legacy ports: %s)", async (isLegacy) => {
    const t = project();
    addClusterApi(t.cloud, "dark-blue", { isLegacy, network: t.network });
    const before = new Set(t.addresses());
    expect((await t.planned(cluster("blue"))).absent).toHaveLength(1);
    addClusterApi(t.cloud, "blue", { isLegacy, namespace: "my-team", network: t.network });
    expect((await t.planned(whole("blue"))).deleted).toEqual(t.addresses().filter((each) => !before.has(each)));
  });

  describe.each([false, true])("that is also another cluster's qualified one (legacy ports: %s)", (isLegacy) => {
    it.each([
      ["prod/blue", "team/prod-blue"],
      ["team/prod-blue", "prod/blue"],
    ])("leads from %s to nothing of %s", async (mine, theirs) => {
      const t = project();
      const add = (path: string) => {
        const [namespace, name] = path.split("/") as [string, string];
        addClusterApi(t.cloud, name, { isLegacy, namespace, network: t.network, controllerName: "prod-blue" });
      };
      add(theirs);
      const before = new Set(t.addresses());
      add(mine);
      const { deleted, left } = await t.planned(whole(mine));
      expect([deleted, left]).toEqual([t.addresses().filter((each) => !before.has(each)), undefined]);
    });
  });

  it("that two other clusters may have is no marker of a third", async () => {
    const t = project();
    const spec = { network: t.network, controllerName: "prod-blue" };
    addClusterApi(t.cloud, "blue", { ...spec, namespace: "prod" });
    addClusterApi(t.cloud, "prod-blue", { ...spec, namespace: "team" });
    const { servers } = addClusterApi(t.cloud, "green", { network: t.network });
    const borrowed = t.build.volume({ tags: { [CSI]: "prod-blue" } });
    t.build.attach(borrowed, servers[0]!);
    t.build.loadBalancer({ name: "kube_service_prod-blue_shop_idle", network: t.network });
    const { deleted, leftOut } = await t.planned(whole("green"));
    expect([deleted.includes(at("volume", borrowed)), leftOut]).toEqual([false, []]);
  });

  it("is still shared with a namespace that ends like its own, when no group ties their legacy ports", async () => {
    const t = project();
    const [theirs, mine] = ["pre-prod", "prod"].map((namespace) => {
      const spec = { namespace, isLegacy: true, network: t.network, controllerName: "blue" };
      const built = addClusterApi(t.cloud, "blue", spec);
      for (const group of built.groups) t.state.securityGroups.update(group, { name: "brought" });
      return built;
    });
    const { deleted } = await t.planned(whole("prod/blue"));
    expect(deleted).not.toContain(at("snapshot", theirs!.snapshot));
    expect(deleted.filter((each) => each.includes(":server/")).sort()).toEqual(
      mine!.servers.map((each) => at("server", each)).sort(),
    );
    await expect(t.plan(cluster("blue"))).rejects.toThrow("fits 2 clusters");
  });

  it("needs its namespace when two clusters have it", async () => {
    const t = project();
    const spec = { network: t.network, controllerName: "blue" };
    addClusterApi(t.cloud, "blue", { ...spec, namespace: "staging" });
    const before = new Set(t.addresses());
    addClusterApi(t.cloud, "blue", { ...spec, namespace: "prod" });
    await expect(t.plan(cluster("blue"))).rejects.toThrow(/cluster\/prod\/blue or openstack:cluster\/staging\/blue/);
    const { deleted, left } = await t.planned(whole("prod/blue"));
    expect([deleted, left]).toEqual([t.addresses().filter((each) => !before.has(each)), undefined]);
  });

  it("leaves what may have a longer one, when no port tells", async () => {
    const t = project();
    const network = t.build.network({ name: "k8s-clusterapi-cluster-team-dark-blue" });
    expect(await t.planned(cluster("blue"))).toMatchObject({ deleted: [], leftOut: [at("network", network)] });
    expect((await t.planned(cluster("team-dark/blue"))).deleted).toContain(at("network", network));
  });
});

describe("a machine of Cluster API", () => {
  it("is found when its build failed, when it was never built, and when its port has another description", async () => {
    const { build, cloud, planned } = project();
    const { network, groups } = addClusterApi(cloud, "blue");
    const port = (name: string, description = `${CREATED_BY} blue`) =>
      build.port({ name, description, network, securityGroups: groups });
    port("blue-md-0-failed-0");
    port("blue-md-0-unbuilt-0");
    const disk = (machine: string) =>
      build.volume({ name: `${machine}-root`, description: `Root volume for ${machine}` });
    const expected = [
      at("server", build.server({ name: "blue-md-0-failed", status: "ERROR", ports: [] })),
      at("volume", disk("blue-md-0-unbuilt")),
      at("server", build.server({ name: "blue-md-1-custom", ports: [port("blue-md-1-custom-0", "storage")] })),
    ];
    const stray = disk("blue-2-md-0-unbuilt");
    const { deleted } = await planned(cluster("blue"));
    expect(deleted).toEqual(expect.arrayContaining(expected));
    expect(deleted).not.toContain(at("volume", stray));
  });

  it("is not a server of the user's that was given one of its ports", async () => {
    const { build, cloud, network, theirs, blockers } = project();
    const { groups: securityGroups } = addClusterApi(cloud, "blue", { network });
    const description = `${CREATED_BY} blue`;
    build.plug(build.port({ name: "blue-md-0-old-0", description, network, securityGroups }), theirs);
    expect(await blockers(cluster("blue"))).toMatchObject([{ code: "in-use", heldBy: at("server", theirs) }]);
  });
});

describe("a mark that other clusters may have", () => {
  it("takes nothing without a second sign, and the plan names what it passed over", async () => {
    const { build, cloud, network, planned } = project();
    addClusterApi(cloud, "blue", { network });
    const disk = build.volume({ tags: { [CSI]: "kubernetes" } });
    const balancer = build.loadBalancer({ name: "kube_service_kubernetes_shop_idle", network });
    const elsewhere = build.loadBalancer({ name: "kube_service_kubernetes_shop_far", network: build.network() });
    const { deleted, kept, leftOut } = await planned(whole("blue"));
    const reason = expect.stringContaining("nothing else ties it");
    expect(kept).toMatchObject(
      [at("load-balancer", elsewhere), at("volume", disk)].map((address) => ({ address, reason })),
    );
    expect(leftOut).toEqual([at("load-balancer", balancer)]);
    expect(deleted.filter((each) => [disk, balancer, elsewhere].some(({ id }) => each.includes(id)))).toEqual([]);
    expect((await planned(whole("kubernetes"))).absent).toHaveLength(1);
  });

  it("is still listed on an idle balancer after the cluster's machines have gone, unless its network is another's", async () => {
    const { build, cloud, network, planned, run } = project();
    const idle = (on: typeof network) => build.loadBalancer({ name: "kube_service_kubernetes_shop_idle", network: on });
    idle(addClusterApi(cloud, "green").network);
    build.securityGroup({ name: "k8s-cluster-default-blue-secgroup-worker" });
    const address = at("load-balancer", idle(network));
    expect((await planned(cluster("blue"))).leftOut).toEqual([address]);
    await run(cluster("blue"));
    expect(await planned(cluster("blue"))).toMatchObject({ deleted: [], leftOut: [], kept: [{ address }] });
  });

  it("is listed on an idle balancer's floating IP too, although only a floating IP is left of the cluster", async () => {
    const { build, state, network, planned } = project();
    build.floatingIp({ description: `${CREATED_BY} default-blue` });
    const balancer = build.loadBalancer({ name: "kube_service_kubernetes_shop_idle", network });
    const description = "Floating IP for Kubernetes external service shop/idle from cluster kubernetes";
    const address = build.floatingIp({ description, port: state.ports.get(balancer.vip_port_id) });
    const left = [at("floating-ip", address), at("load-balancer", balancer)];
    expect((await planned(cluster("blue"))).leftOut).toEqual(left);
    expect((await planned({ ...cluster("blue"), keep: left.slice(1) })).leftOut).toEqual([]);
    const naming = await planned({ targets: [...cluster("blue").targets, left[1]!] });
    expect([naming.leftOut, naming.kept]).toEqual([[left[0]], []]);
  });

  it("is planned though one list of each kind leaves something out", async () => {
    const { cloud, world, network, planned } = project();
    addClusterApi(cloud, "blue", { network });
    const { deleted } = await planned(whole("blue"));
    const bent = new Set<string>();
    world.wire.faults = ({ action }) =>
      action.startsWith("GET") && !bent.has(action) && bent.add(action) ? "omit" : undefined;
    expect((await planned(whole("blue"))).deleted).toEqual(deleted);
  });

  it("has that sign in the cluster's own network", async () => {
    const { build, cloud, planned } = project();
    const { network } = addOpenShift(cloud, ID, { controllerName: "kubernetes" });
    const balancer = build.loadBalancer({ name: "kube_service_kubernetes_shop_idle", network });
    expect((await planned(cluster(ID))).deleted).toContain(at("load-balancer", balancer));
  });

  it("takes nothing from a cluster whose machines bear no mark, and scan does not call that dead", async () => {
    const { build, network, theirs, state, planned, scan } = project();
    const members = state.ports.where("device_id", theirs.id);
    const balancer = build.loadBalancer({ name: "kube_service_green_shop_web", network, members });
    expect(await planned(cluster("green"))).toMatchObject({ deleted: [], leftOut: [at("load-balancer", balancer)] });
    expect(await scan()).toEqual([]);
  });
});

describe("what is not the cluster's alone", () => {
  it("is left: a balancer that it shares or was given, and what another cluster has marked too", async () => {
    const { build, cloud, network, planned } = project();
    const { balancer } = addOpenShift(cloud, ID, { network });
    cloud.tag(balancer, { kube_service_green_shop_web: "" });
    const given = build.loadBalancer({ name: "front", network, tags: { [`kube_service_${ID}_shop_api`]: "" } });
    const group = build.securityGroup({ tags: { openshiftClusterID: ID } });
    cloud.tag(group, { openshiftClusterID: "green-b4n8w" });
    expect((await planned(cluster(ID))).leftOut.sort()).toEqual(
      [at("load-balancer", balancer), at("load-balancer", given), at("security-group", group)].sort(),
    );
  });

  it("is kept: an address that has moved on or was brought, and a server group that has a stranger", async () => {
    const { build, cloud, state, network, theirs, planned } = project();
    addOpenShift(cloud, ID, { network });
    const moved = build.floatingIp({
      description: `Floating IP for Kubernetes external service shop/old from cluster ${ID}`,
      port: state.ports.where("device_id", theirs.id)[0],
    });
    const ingress = build.loadBalancer({ name: `kube_ingress_${ID}_shop_web`, network, ageMs: 0 });
    const brought = build.floatingIp({
      description: `Floating IP for Kubernetes ingress web in namespace shop from cluster ${ID}`,
      port: state.ports.get(ingress.vip_port_id),
    });
    const group = build.serverGroup({ name: `${ID}-worker-az2` });
    build.server({ network, group });
    const { kept, deleted } = await planned(whole(ID));
    expect(kept.map(({ address }) => address).sort()).toEqual(
      [at("floating-ip", moved), at("floating-ip", brought), at("server-group", group)].sort(),
    );
    expect(deleted).toContain(at("load-balancer", ingress));
  });
});

describe("what the user brought", () => {
  it("loses the installer's tags, its association and the routes to the nodes, and nothing else", async () => {
    const { build, cloud, state, network, router, run, addresses, refusedCalls } = project();
    const [vip, address] = [build.port({ name: "api", network }), build.floatingIp()];
    const storage = build.port({ name: "storage", network, ageMs: 9e9 });
    const route = { destination: "10.9.0.0/24", nexthop: "10.5.0.10" };
    state.routers.update(router, { routes: [route] });
    const before = addresses();
    const { servers, ports } = addOpenShift(cloud, ID, { network });
    cloud.tag(network, { [`${ID}-primaryClusterNetwork`]: "", team: "shop" });
    cloud.tag(vip, { [`${ID}-dual-stack-vips-port`]: "" });
    state.floatingIps.update(address, { port_id: vip.id });
    state.routers.update(router, { routes: [route, { destination: "10.128.1.0/24", nexthop: ports[1]!.ip_address }] });
    build.plug(storage, servers[1]!);

    const { plan, result } = await run(whole(ID));
    expect([result.outcome, refusedCalls(), addresses()]).toEqual(["done", [], before]);
    expect([network.tags, vip.tags, storage.tags]).toEqual([["team=shop"], [], []]);
    expect(plan.kept).toMatchObject([{ address: at("port", storage), released: true }]);
  });

  function withTaggedGroup() {
    const t = project();
    const request = { targets: ["openstack"], tags: { cluster: "blue" } };
    const group = t.build.securityGroup({ tags: request.tags });
    const port = t.state.ports.where("device_id", t.theirs.id)[0]!;
    const others = port.security_groups;
    t.state.ports.update(port, { security_groups: [...others, group.id] });
    return { ...t, request, group, port, others };
  }

  it.each([false, true])("loses a group that a filter deletes (--cascade: %s)", async (cascade) => {
    const { clean, request, group, port, others, theirs } = withTaggedGroup();
    const { plan, vanished } = await clean({ ...request, cascade });
    expect([vanished, port.security_groups]).toEqual([[at("security-group", group)], others]);
    expect(plan.steps[0]!.changes).toEqual([at("port", port), at("server", theirs)]);
    expect(plan.warnings.map(({ code }) => code)).toContain("detached-while-in-use");
  });

  it("loses several groups that go at the same moment, with no call refused", async () => {
    const { build, state, clean, request, port, others, writes } = withTaggedGroup();
    const more = Array.from({ length: 4 }, () => build.securityGroup(request).id);
    state.ports.update(port, { security_groups: [...port.security_groups, ...more] });
    await clean(request);
    expect([port.security_groups, writes().filter(({ outcome }) => outcome !== "ok")]).toEqual([others, []]);
  });

  it("keeps a group that is named, with advice that deletes nothing", async () => {
    const { plan, group } = withTaggedGroup();
    expect((await plan({ targets: [at("security-group", group)] })).blockers).toMatchObject([
      { code: "in-use", remedy: expect.stringContaining("port unset --security-group") },
    ]);
  });

  it.each(["now-protected", "newcomer"])("keeps the group after a late change: %s", async (code) => {
    const t = withTaggedGroup();
    const plan = await t.plan(t.request);
    if (code === "newcomer") t.build.port({ network: t.network, securityGroups: [t.group] });
    else t.cloud.tag(t.theirs, { "teardown-protect": "" });
    expect((await t.apply(plan)).stuck).toMatchObject([{ code }]);
    expect(t.writes()).toEqual([]);
  });
});

it("no plan is made while the servers cannot be told, and one without Glance is incomplete", async () => {
  const { cloud, plan } = project();
  addOpenShift(cloud, ID);
  cloud.settings.down = ["image"];
  expect((await plan(cluster("green"))).incomplete).toMatchObject([{ what: "a cluster's images" }]);
  Object.assign(cloud.settings, { down: [], downCellHosts: ["compute-1"] });
  await expect(plan(cluster(ID))).rejects.toThrow(/cell is down/);
});

it.each([
  [/^GET lbaas\/loadbalancers$/, "load balancers"],
  [/^GET volumes\/detail$/, "volumes"],
  [/^GET backups\/detail$/, "backups"],
])("no plan is made while %s is refused, since only the rest shows whose those are", async (refused, what) => {
  const { cloud, world, network, plan } = project();
  addClusterApi(cloud, "blue", { network });
  world.wire.faults = ({ action }) => (refused.test(action) ? "forbidden" : undefined);
  await expect(plan(whole("blue"))).rejects.toThrow(`while ${what} cannot be listed`);
  if (what === "backups") expect((await plan(cluster("blue"))).incomplete).toHaveLength(1);
});

it("a plan warns of a service that refuses the login, and that Cluster API may build the cluster again", async () => {
  const { cloud, plan } = sandbox({ extras: ["object-store"], forbidden: ["object-store"] });
  addClusterApi(cloud, "blue");
  const { warnings, incomplete } = await plan(cluster("blue"));
  expect([warnings.map(({ code }) => code), incomplete]).toEqual([["may-be-rebuilt", "not-searched"], []]);
});

it("scan lists the clusters that have only leftovers, by a name that finds them", async () => {
  const { build, cloud, scan, planned } = project();
  addOpenShift(cloud, "live-b4n8w");
  addClusterApi(cloud, "live");
  build.serverGroup({ name: `${ID}-master` });
  build.serverGroup({ name: "mysql-master" });
  build.volume({ tags: { [CSI]: ID } });
  build.volume({ tags: { [CSI]: "kubernetes" } });
  build.volume({ tags: { [CSI]: "unsure" } });
  build.network({ name: "k8s-clusterapi-cluster-default-green" });
  build.network({ name: "k8s-clusterapi-cluster-default-new", ageMs: 0 });
  const leaks = await scan();
  expect(leaks).toMatchObject([
    {
      name: ID,
      evidence: "the cluster has no server, but has left 2 resources behind: 1 × server-group, 1 × volume",
      doubt: undefined,
    },
    { name: "green", doubt: undefined },
    { name: "unsure", doubt: expect.stringContaining("may still run") },
  ]);
  for (const { address } of leaks)
    expect((await planned({ targets: [address], include: ["data"] })).deleted).not.toEqual([]);
});
