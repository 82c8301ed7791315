import { describe, expect, it } from "vitest";
import type { AwsSandbox } from "../../sandbox/aws/index.ts";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, type CloudName, clusterOn, codes, k8s } from "./support.ts";

const STALE = { targets: ["kubernetes:volumeattachment"], stale: true };
const SHOP = { targets: ["kubernetes:namespace/shop"] };

/** A disk that is still attached to a running machine whose Node has been deleted. */
function withoutNode(cloud: CloudName, options?: Parameters<typeof clusterOn>[1]) {
  const t = clusterOn(cloud, options);
  const machineId = t.add.node("worker").machineId!;
  t.add.node("spare");
  const { volume, diskId } = t.add.claim("db/data");
  t.add.attachment(volume.key, "worker");
  t.cluster.makeUnreachable("worker");
  t.cluster.delete("nodes", "worker");
  return { ...t, machineId, diskId };
}

describe("freeing a disk", () => {
  it.each(CLOUDS)("says which disk leaves which machine, without reading %s", async (cloud) => {
    const t = withoutNode(cloud);
    const { warnings } = await t.plan(STALE);
    expect(warnings).toMatchObject([{ code: "disk-detached", message: expect.stringContaining(t.diskId) }]);
    expect(warnings[0]?.message).toContain(t.machineId);
    expect(t.world.wire.log.filter((call) => call.cloud === cloud)).toEqual([]);
    // With force, the detach is a step of its own.
    expect(codes((await t.plan({ ...STALE, force: true })).warnings)).toEqual([]);
  });

  it("is refused under a pod of a deleted Node when the cloud cannot show its machine off", async () => {
    const t = withoutNode("aws", { cloudAccess: false });
    t.add.pod("db/mysql-0", { node: "worker", claims: ["data"], phase: "Pending" });
    expect(codes((await t.plan(STALE)).blockers)).toEqual(["not-fenced"]);
    expect((await t.plan({ ...STALE, assumeFenced: true })).blockers).toEqual([]);
  });

  it("never forces it from a running machine that has it mounted, short of the user's word", async () => {
    const t = withoutNode("aws");
    (t.cloud as AwsSandbox).build.setMounted(t.diskId, t.machineId, true);
    t.cluster.switch("attacher", "off");
    const { result } = await t.run({ ...STALE, forceAfter: "20s" });
    expect([codes(result.stuck), t.infrastructure.attachedTo(t.diskId)]).toEqual([["not-fenced"], [t.machineId]]);
    await t.run({ ...STALE, forceAfter: "20s", assumeFenced: true });
    expect(t.infrastructure.attachedTo(t.diskId)).toEqual([]);
  });

  it("warns that an Auto Scaling group will terminate the instance that is only to be stopped", async () => {
    const t = clusterOn("aws");
    t.add.node("worker", { tags: { "aws:autoscaling:groupName": "workers" } });
    t.cluster.makeUnreachable("worker");
    const { warnings } = await t.plan({ targets: [k8s("node/worker")] });
    expect(warnings).toMatchObject([{ code: "stop-terminates", message: expect.stringContaining("workers") }]);
  });
});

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
