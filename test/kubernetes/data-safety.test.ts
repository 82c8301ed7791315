import { describe, expect, it } from "vitest";
import type { AwsSandbox } from "../../sandbox/aws/index.ts";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, clusterOn, codes, k8s } from "./support.ts";

const SHOP = { targets: ["kubernetes:namespace/shop"] };

it("stop protection on a node's machine is not answered with a command that deletes it", async () => {
  const t = clusterOn("aws");
  t.add.node("worker", { machine: (t.cloud as AwsSandbox).build.instance({ stopProtection: true }) });
  t.cluster.makeUnreachable("worker");
  const { stuck } = (await t.run({ targets: [k8s("node/worker")] })).result;
  expect(stuck).toMatchObject([{ code: "locked", remedy: expect.stringContaining("--no-disable-api-stop") }]);
});

describe("a disk", () => {
  it.each(["Retain", "Delete"] as const)("that another volume names does not go with a %s one", async (policy) => {
    const t = clusterOn("aws");
    const old = t.add.claim("shop/old", { reclaimPolicy: policy });
    const current = t.add.claim("live/data", { disk: old.diskId });
    const targets = [k8s("pvc/shop/old"), k8s(`pv/${old.volume.key}`)];
    const { blockers } = await t.plan({ targets, include: ["volumes"] });
    expect(blockers).toMatchObject([{ code: "disk-shared", reason: expect.stringContaining(current.volume.key) }]);
  });

  it("of EKS Auto Mode is known, and protection holds for it", async () => {
    const t = clusterOn("aws");
    const { volume, diskId } = t.add.claim("shop/data", { tags: { "teardown-protect": "true" } });
    t.cluster.edit("persistentvolumes", volume.key, ({ spec }) => {
      spec!.csi!.driver = "ebs.csi.eks.amazonaws.com";
    });
    expect((await t.run(SHOP)).result.outcome).toBe("done");
    await t.clock.advance(120_000);
    expect(t.addressOf(diskId)).toBeDefined();
  });

  it("that would be recycled is set to Retain before its claim goes", async () => {
    const t = clusterOn();
    const { volume } = t.add.claim("shop/data", { reclaimPolicy: "Retain" });
    t.cluster.edit("persistentvolumes", volume.key, ({ spec }) => {
      spec!.persistentVolumeReclaimPolicy = "Recycle";
    });
    expect((await t.run(SHOP)).result.outcome).toBe("done");
    expect(t.writes()[0]?.action).toBe("patch persistentvolumes");
  });

  it("that another namespace retains stays when one namespace and the cluster's tag are deleted", async () => {
    const t = clusterOn("aws");
    const tags = { cluster: "blue" };
    t.add.namespace("shop");
    const { diskId } = t.add.claim("live/archive", { reclaimPolicy: "Retain", tags });
    const plan = await t.plan({ targets: [...SHOP.targets, "aws"], tags, include: ["data"] });
    expect([deletedBy(plan), plan.kept[0]?.address]).toEqual([[k8s("namespace/shop")], t.addressOf(diskId)]);
  });

  it.each(CLOUDS)("that a volume names is no leak on %s, whatever its tags", async (cloud) => {
    const t = clusterOn(cloud);
    t.add.claim("shop/data");
    const loose = t.addressOf(t.infrastructure.createDisk("loose", 10));
    const { leaks } = await t.clock.run(t.teardown.scan([cloud, "kubernetes"], { staleAfter: "0" }));
    expect(leaks.map(({ address }) => address).filter((address) => address.includes(":volume/"))).toEqual([loose]);
  });

  it("that is only reserved for a claim yet to be made outlives that namespace", async () => {
    const t = clusterOn("aws");
    t.add.namespace("shop");
    const disk = t.infrastructure.createDisk("restored", 10);
    const csi = { driver: "ebs.csi.aws.com", volumeHandle: disk };
    const spec = { csi, persistentVolumeReclaimPolicy: "Delete", claimRef: { namespace: "shop", name: "data" } };
    t.add.object("persistentvolumes", { metadata: { name: "restored" }, spec });
    expect((await t.run(SHOP)).vanished).toEqual([k8s("namespace/shop")]);
  });

  it("that is retained stays when its cluster's nodes and tag are deleted", async () => {
    const t = clusterOn("aws");
    const tags = { cluster: "blue" };
    t.add.node("worker", { tags });
    const { diskId } = t.add.claim("shop/archive", { reclaimPolicy: "Retain", tags });
    const { result } = await t.run({ targets: [k8s("node/worker"), "aws"], tags });
    expect([result.outcome, t.infrastructure.attachedTo(diskId)]).toEqual(["done", []]);
  });

  it("that is retained stays when its volume has the label", async () => {
    const t = clusterOn("aws");
    const { volume } = t.add.claim("shop/archive", { reclaimPolicy: "Retain" });
    t.cluster.edit("persistentvolumes", volume.key, ({ metadata }) => {
      metadata.labels = { team: "ci" };
    });
    const request = { targets: ["kubernetes"], tags: { team: "ci" }, cascade: true };
    expect(deletedBy(await t.plan({ ...request, include: ["volumes"] }))).toEqual([]);
  });
});

it("a Service does not take an Octavia balancer that only has the same private address", async () => {
  const t = clusterOn("openstack");
  t.add.node("worker");
  const { id, ingress } = t.infrastructure.createBalancer("payments");
  const status = { loadBalancer: { ingress: [{ ip: ingress }] } };
  t.add.object("services", { metadata: { namespace: "shop", name: "web" }, spec: { type: "LoadBalancer" }, status });
  await t.run({ targets: [k8s("service/shop/web")] });
  expect(t.addressOf(id)).toBeDefined();
});

it("while Octavia refuses, a Service stays if the cloud's controller has its finalizer on it", async () => {
  const t = clusterOn("openstack");
  t.add.node("worker");
  t.add.loadBalancer("shop/web");
  t.world.wire.faults = ({ action }) => (action.includes("loadbalancers") ? "forbidden" : undefined);
  const request = { targets: [k8s("service/shop/web")] };
  expect(codes((await t.plan(request)).blockers)).toEqual(["parts-unseen"]);
  t.cluster.get("services", "shop/web")!.metadata.finalizers = [];
  expect((await t.plan(request)).blockers).toEqual([]);
});

it("a namespace stays while a list that could show a newcomer is failing", async () => {
  const t = clusterOn();
  t.add.namespace("shop");
  const plan = await t.plan(SHOP);
  t.add.object("secrets", { metadata: { namespace: "shop", name: "late" } });
  t.world.wire.faults = ({ action }) => (action === "list secrets" ? "server-error" : undefined);
  expect((await t.apply(plan)).outcome).toBe("left");
  expect(t.cluster.get("secrets", "shop/late")).toBeDefined();
});

describe("a claim whose disk would be destroyed", () => {
  const CLAIM = { targets: ["kubernetes:pvc/shop/data"] };

  it("blocks --snapshot-first when the disk cannot be reached", async () => {
    const t = clusterOn("aws", { cloudAccess: false });
    t.add.claim("shop/data");
    expect((await t.plan(CLAIM)).blockers).toEqual([]);
    expect(codes((await t.plan({ ...CLAIM, snapshotFirst: true })).blockers)).toEqual(["cannot-snapshot"]);
  });

  it("is refused when the disk's account is forbidden", async () => {
    const t = clusterOn("aws", { engine: { guards: { forbid: { aws: ["123456789012"] } } } });
    t.add.claim("shop/data");
    await expect(t.plan(CLAIM)).rejects.toMatchObject({ code: "forbidden-cloud" });
  });

  it("stays when its namespace is protected after the plan", async () => {
    const t = clusterOn("aws");
    t.add.claim("shop/data");
    const plan = await t.plan(CLAIM);
    t.cluster.edit("namespaces", "shop", ({ metadata }) => {
      metadata.labels = { "teardown-protect": "true" };
    });
    expect(codes((await t.apply(plan)).stuck)).toEqual(["now-protected"]);
    expect(t.cluster.get("persistentvolumeclaims", "shop/data")?.metadata.name).toBe("data");
  });
});
