import { describe, expect, it } from "vitest";
import type { AwsSandbox } from "../../sandbox/aws/index.ts";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, type CloudName, clusterOn, codes, k8s, waitsFor } from "./support.ts";

const SHOP = { targets: ["kubernetes:namespace/shop"] };
const gone = (rest: string) => `deleted:${k8s(rest)}`;

function shop(cloud?: CloudName, options?: Parameters<typeof clusterOn>[1]) {
  const t = clusterOn(cloud, options);
  const tags = { cluster: "blue" };
  const machineId = t.add.node("worker", { tags }).machineId!;
  t.add.pod("kube-system/controller-a", { node: "worker", controller: "ReplicaSet" });
  const data = t.add.claim("shop/data", { tags });
  const archive = t.add.claim("shop/archive", { reclaimPolicy: "Retain", tags });
  const labels = { app: "db" };
  t.add.pod("shop/db-0", { node: "worker", claims: ["data", "archive"], controller: "StatefulSet", labels });
  t.add.budget("shop/db", labels, { minAvailable: 1 });
  t.add.object("configmaps", { metadata: { namespace: "shop", name: "settings" } });
  const { balancerId } = t.add.loadBalancer("shop/web");
  return { ...t, machineId, data, archive, balancerId };
}

describe.each(CLOUDS)("a namespace on %s", (cloud) => {
  it("goes in order, with its balancer and disk confirmed gone, and respects Retain", async () => {
    const t = shop(cloud);
    const [disk, balancer] = [t.addressOf(t.data.diskId), t.addressOf(t.balancerId)];
    const { plan, result, vanished } = await t.run({ ...SHOP, include: ["volumes"] });
    expect(result.stuck).toEqual([]);
    const chain = ["object/statefulsets.apps/shop/db", "pod/shop/db-0", "pvc/shop/data", `pv/${t.data.volume.key}`];
    for (const [index, later] of chain.slice(1).entries()) {
      expect(waitsFor(plan, gone(later), gone(chain[index]!)), later).toBe(true);
    }
    expect(codes(plan.warnings)).toEqual(["disk-detached", "reclaim-destroys-disk"]);
    expect(vanished).toEqual(expect.arrayContaining([disk, balancer, k8s("namespace/shop")]));
    // The retained disk's link in the cloud is its VolumeAttachment's.
    expect(vanished.filter((address) => !address.includes(t.archive.diskId))).toEqual(deletedBy(plan));
    expect(plan.kept).toMatchObject([
      { address: k8s(`pv/${t.archive.volume.key}`), reason: expect.stringContaining("Retain") },
    ]);
    expect(t.infrastructure.attachedTo(t.archive.diskId)).toEqual([]);
    expect([t.cluster.harm, t.refusedCalls()]).toEqual([[], []]);
  });

  it("goes before the nodes and the tagged cloud beneath it, whose retained disk stays", async () => {
    const t = shop(cloud);
    const instance = t.addressOf(t.machineId);
    const targets = [...SHOP.targets, "kubernetes:node/worker", cloud];
    const { plan, result } = await t.run({ targets, tags: { cluster: "blue" }, cascade: true });
    expect(result.stuck).toEqual([]);
    for (const first of ["service/shop/web", `pv/${t.data.volume.key}`]) {
      expect(waitsFor(plan, `deleted:${instance}`, gone(first))).toBe(true);
      expect(waitsFor(plan, gone("pod/kube-system/controller-a"), gone(first))).toBe(true);
    }
    expect(t.infrastructure.machineState(t.machineId)).toBe("gone");
    expect([t.addressOf(t.data.diskId), t.addressOf(t.balancerId)]).toEqual([undefined, undefined]);
    expect([t.infrastructure.attachedTo(t.archive.diskId), t.cluster.harm]).toEqual([[], []]);
  });
});

describe("a cluster and its VPC in one request", () => {
  function inVpc() {
    const t = clusterOn("aws");
    const { build } = t.cloud as AwsSandbox;
    const vpc = build.vpc();
    const subnet = build.subnet({ vpc });
    build.routeTable({ vpc, subnets: [subnet], routes: { "0.0.0.0/0": build.natGateway({ subnet }) } });
    const groups = [build.securityGroup({ vpc }), build.securityGroup({ vpc })];
    build.rule({ group: groups[0]!, peer: groups[1]! });
    build.instance({ name: "control-plane", subnet, groups });
    t.add.node("worker", { machine: build.instance({ subnet, groups }) });
    t.add.claim("shop/data");
    t.add.pod("shop/db-0", { node: "worker", claims: ["data"], controller: "StatefulSet" });
    return { ...t, vpc };
  }

  it.each([
    ["namespace/shop", gone("namespace/shop")],
    ["node/worker", `drained:${k8s("node/worker")}`],
  ])("loses no route, rule, gateway or other machine until %s is done with", async (target, last) => {
    const t = inVpc();
    const { plan, result } = await t.run({ targets: [k8s(target), t.vpc], cascade: true });
    const ground = plan.steps.filter(({ id }) =>
      /^deleted:aws.*:(route|security-group-rule|nat-gateway|instance)\//.test(id),
    );
    expect(ground.map(({ id }) => waitsFor(plan, id, last))).toEqual([true, true, true, true, true]);
    expect([result.outcome, t.refusedCalls()]).toEqual(["done", []]);
  });

  it("holds a machine's own route for its own drain, and for no other node's", async () => {
    const t = inVpc();
    const { build } = t.cloud as AwsSandbox;
    const machine = build.instance({ subnet: build.subnet({ vpc: t.vpc }) });
    build.routeTable({ vpc: t.vpc, routes: { "100.96.1.0/24": build.partsOf(machine).primaryInterface } });
    t.add.node("second", { machine });
    const plan = await t.plan({ targets: [k8s("node/worker"), k8s("node/second")], include: ["machines"] });
    const route = plan.steps.find(({ id }) => id.includes(":route/"))!.id;
    const drains = ["second", "worker"].map((name) => `drained:${k8s(`node/${name}`)}`);
    expect(drains.map((drained) => waitsFor(plan, route, drained))).toEqual([true, false]);
  });
});

describe("claims and volumes", () => {
  it("refuses a claim that a pod uses", async () => {
    const plan = await shop().plan({ targets: ["kubernetes:pvc/shop/data"] });
    expect(plan.blockers).toContainEqual(expect.objectContaining({ code: "in-use", heldBy: k8s("pod/shop/db-0") }));
  });

  it("says that a disk will be destroyed even where it cannot see the cloud", async () => {
    const t = shop("aws", { cloudAccess: false });
    const { plan, result } = await t.run(SHOP);
    expect(result.outcome).toBe("done");
    expect(plan.warnings.map(({ message }) => message).join()).toContain(
      `${t.data.diskId} and its data will be destroyed`,
    );
  });

  it("switches a volume to Retain when its disk is kept", async () => {
    const t = shop("aws");
    const { result } = await t.run({ ...SHOP, keep: [t.addressOf(t.data.diskId)] });
    await t.clock.advance(120_000);
    expect([result.outcome, t.cluster.get("namespaces", "shop")]).toEqual(["done", undefined]);
    expect(t.infrastructure.attachedTo(t.data.diskId)).toEqual([]);
  });

  it("spares a disk whose volume became Retain after the plan, even with force", async () => {
    const t = shop("aws");
    const plan = await t.plan({ ...SHOP, forceAfter: "1m" });
    t.cluster.edit("persistentvolumes", t.data.volume.key, ({ spec }) => {
      spec!.persistentVolumeReclaimPolicy = "Retain";
    });
    expect((await t.apply(plan)).outcome).toBe("left");
    expect(t.cluster.get("persistentvolumes", t.data.volume.key)).toBeDefined();
    expect(t.infrastructure.attachedTo(t.data.diskId)).toBeDefined();
  });

  it("deletes a retained volume that is named, and its disk only with --include volumes", async () => {
    const t = clusterOn("aws");
    const { volume, diskId } = t.add.claim("shop/archive", { reclaimPolicy: "Retain" });
    const targets = [k8s("pvc/shop/archive"), k8s(`pv/${volume.key}`)];
    expect(deletedBy(await t.plan({ targets }))).toEqual([...targets].sort());
    await t.run({ targets, include: ["volumes"] });
    expect(t.infrastructure.attachedTo(diskId)).toBeUndefined();
  });

  it("never takes a volume that is bound to another claim", async () => {
    const t = shop();
    const metadata = { namespace: "other", name: "mistake" };
    t.add.object("persistentvolumeclaims", { metadata, spec: { volumeName: t.data.volume.key } });
    expect(deletedBy(await t.plan({ targets: [k8s("pvc/other/mistake")] }))).toEqual([k8s("pvc/other/mistake")]);
  });
});

describe("a namespace", () => {
  it.each([
    ["configmaps", "shop/settings"],
    ["persistentvolumeclaims", "shop/data"],
  ])("is blocked by the protect annotation on one of its %s", async (type, key) => {
    const t = shop();
    t.cluster.edit(type, key, ({ metadata }) => {
      metadata.annotations = { "teardown-protect": "true" };
    });
    expect((await t.plan(SHOP)).blockers).toMatchObject([{ address: k8s("namespace/shop") }]);
  });

  it("protects what is in it", async () => {
    const t = shop();
    t.cluster.edit("namespaces", "shop", ({ metadata }) => {
      metadata.labels = { "teardown-protect": "" };
    });
    for (const target of ["service/shop/web", "object/configmaps/shop/settings", `pv/${t.archive.volume.key}`]) {
      expect(codes((await t.plan({ targets: [k8s(target)], cascade: true })).blockers), target).not.toEqual([]);
    }
  });

  it("stays when something new is in it", async () => {
    const t = shop();
    const plan = await t.plan(SHOP);
    t.add.object("secrets", { metadata: { namespace: "shop", name: "late" } });
    expect(codes((await t.apply(plan)).stuck)).toEqual(["newcomer"]);
    expect(t.cluster.get("secrets", "shop/late")).toBeDefined();
  });

  it("keeps an operator running until its custom resource is gone, and removes no finalizer", async () => {
    const t = shop();
    const type = t.add.definition("example.com/v1", "Widget");
    t.add.object(type, { metadata: { namespace: "shop", name: "w", finalizers: ["example.com/cleanup"] } });
    const { result } = await t.run({ ...SHOP, forceAfter: "1s", include: ["hidden"] });
    expect(result.stuck).toMatchObject([{ code: "finalizer", reason: expect.stringContaining("example.com/cleanup") }]);
    expect(t.cluster.get("statefulsets", "shop/db")).toBeDefined();
    expect(t.cluster.get(type, "shop/w")?.metadata.finalizers).toEqual(["example.com/cleanup"]);
  });

  it("is refused when a resource may not be listed, since one of those may be protected", async () => {
    const t = shop();
    t.cluster.denies(({ resource }) => resource === "secrets");
    expect((await t.plan(SHOP)).blockers).toMatchObject([
      {
        code: "hidden-objects",
        remedy: expect.stringContaining('{apiGroups: [""], resources: [secrets], verbs: [list'),
      },
    ]);
  });

  it("is selected by label, and a value that is no label is an error", async () => {
    const t = clusterOn();
    t.add.namespace("ci-1", { labels: { team: "ci" } });
    t.add.namespace("prod", { labels: { team: "shop" } });
    const select = async (team: string) => deletedBy(await t.plan({ targets: ["kubernetes"], tags: { team } }));
    expect(await select("ci")).toEqual([k8s("namespace/ci-1")]);
    await expect(select("ci,team!=x")).rejects.toThrow(/looks like an expression/);
  });

  it("goes before a drain evicts a controller that runs outside kube-system", async () => {
    const t = shop("aws");
    t.add.pod("openshift-ccm/manager-a", { node: "worker", spec: { priorityClassName: "system-cluster-critical" } });
    const plan = await t.plan({ targets: [...SHOP.targets, k8s("node/worker")] });
    expect(waitsFor(plan, gone("pod/openshift-ccm/manager-a"), gone("service/shop/web"))).toBe(true);
  });

  it("has not drifted when a saved plan is resumed after its claims have gone", async () => {
    const t = shop("aws");
    const saved = JSON.parse(JSON.stringify(await t.plan(SHOP)));
    t.world.wire.faults = ({ action }) => (action === "delete namespaces" ? "forbidden" : undefined);
    expect((await t.apply(saved)).outcome).toBe("left");
    t.world.wire.faults = undefined;
    expect((await t.apply(saved, { strict: true })).outcome).toBe("done");
  });

  it("is refused if the cluster needs it", async () => {
    expect(codes((await shop().plan({ targets: [k8s("namespace/kube-system")] })).blockers)).toEqual([
      "system-namespace",
    ]);
  });
});
