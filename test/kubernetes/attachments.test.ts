import { describe, expect, it } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, type CloudName, clusterOn, codes, k8s } from "./support.ts";

const STALE = { targets: ["kubernetes:volumeattachment"], stale: true };
const attachment = ({ key }: { key: string }) => k8s(`volumeattachment/${key}`);

function oneStale(cloud?: CloudName, options?: Parameters<typeof clusterOn>[1]) {
  const t = clusterOn(cloud, options);
  const { machineId } = t.add.node("live");
  const claim = t.add.claim("db/data");
  const stale = t.add.attachment(claim.volume.key, "live");
  return { ...t, machineId: machineId!, claim, stale };
}

const OWN_READS = / (volumeattachments|nodes|pods|persistentvolumes|persistentvolumeclaims)$/;

describe("stale attachments", () => {
  it("removes both kinds, and nothing that is in use, young, or data", async () => {
    const t = oneStale("aws");
    const orphan = t.add.attachment(t.add.claim("db/other").volume.key, "deleted-node");
    const young = t.add.attachment(t.add.claim("db/young").volume.key, "live", { ageMs: 60_000 });
    t.add.claim("db/busy");
    t.add.pod("db/mysql-0", { node: "live", claims: ["busy"] });
    const { plan, result, vanished } = await t.run(STALE);
    expect(result.outcome).toBe("done");
    expect(vanished.filter((each) => !each.includes(":volume-attachment/"))).toEqual(
      [attachment(t.stale), attachment(orphan)].sort(),
    );
    expect(plan.steps.find((step) => step.address === attachment(orphan))?.reason).toMatch(/no longer exists/);
    expect(plan.kept.map(({ address }) => address)).toEqual([attachment(young)]);
    expect([t.cluster.harm, t.refusedCalls(), t.cluster.openWatches]).toEqual([[], [], 0]);
  });

  it("counts ephemeral and inline volumes and the node's own report as use, but not a finished pod", async () => {
    const t = oneStale();
    t.add.pod("db/done", { node: "live", claims: ["data"], phase: "Succeeded" });
    t.cluster.killKubelet("live");
    t.add.attachment(t.add.claim("db/job-scratch").volume.key, "live");
    const pending = { node: "live", phase: "Pending" } as const;
    t.add.pod("db/job", { ...pending, spec: { volumes: [{ name: "scratch", ephemeral: {} }] } });
    const awsElasticBlockStore = { volumeID: "aws://us-east-1a/vol-0abc" };
    t.add.pod("db/old", { ...pending, spec: { volumes: [{ name: "disk", awsElasticBlockStore }] } });
    const source = { inlineVolumeSpec: { csi: { driver: "ebs.csi.aws.com", volumeHandle: "vol-0abc" } } };
    const spec = { attacher: "ebs.csi.aws.com", nodeName: "live", source };
    t.add.object("volumeattachments", { metadata: { name: "csi-inline" }, spec });
    const mounted = t.add.claim("db/mounted");
    t.add.attachment(mounted.volume.key, "live");
    t.cluster.edit("nodes", "live", (node) => {
      node.status!.volumesInUse = [`kubernetes.io/csi/ebs.csi.aws.com^${mounted.diskId}`];
    });
    expect(deletedBy(await t.plan(STALE))).toEqual([attachment(t.stale)]);
  });

  it("narrows to one volume by any of its names", async () => {
    const t = oneStale();
    t.add.attachment(t.add.claim("db/other").volume.key, "live");
    for (const volume of [t.claim.volume.key, "data", "db/data", t.claim.diskId]) {
      expect(deletedBy(await t.plan({ ...STALE, volume }))).toEqual([attachment(t.stale)]);
    }
  });

  it("refuses one in use that is named, even with force", async () => {
    const t = oneStale();
    t.add.pod("db/mysql-0", { node: "live", claims: ["data"] });
    const plan = await t.plan({ targets: [attachment(t.stale)], force: true, cascade: true });
    expect(plan.blockers).toMatchObject([{ code: "volume-in-use", heldBy: k8s("pod/db/mysql-0") }]);
  });

  it("leaves one that a pod began to use after the plan", async () => {
    const t = oneStale("aws");
    const plan = await t.plan({ ...STALE, forceAfter: "1s" });
    t.add.pod("db/mysql-0", { node: "live", claims: ["data"] });
    expect(codes((await t.apply(plan)).stuck)).toEqual(["volume-in-use"]);
    expect(t.writes()).toEqual([]);
  });

  it("spares a namesake that appears just before the delete lands", async () => {
    const t = oneStale();
    const plan = await t.plan(STALE);
    let namesake: string | undefined;
    t.world.wire.faults = ({ write }) => {
      if (!write || namesake) return undefined;
      t.cluster.edit("volumeattachments", t.stale.key, ({ metadata }) => void delete metadata.finalizers);
      t.cluster.delete("volumeattachments", t.stale.key);
      namesake = t.add.attachment(t.claim.volume.key, "live").uid;
    };
    await t.apply(plan);
    await t.clock.advance(60_000);
    expect(t.cluster.get("volumeattachments", t.stale.key)?.metadata.uid).toBe(namesake);
  });

  it("counts its age from the end of the last pod that used it", async () => {
    const t = oneStale();
    t.add.pod("db/job", { node: "live", claims: ["data"], phase: "Succeeded" });
    t.cluster.edit("pods", "db/job", ({ status }) => {
      status!.conditions = [
        { type: "Ready", status: "False", lastTransitionTime: new Date(t.clock.now()).toISOString() },
      ];
    });
    expect(deletedBy(await t.plan(STALE))).toEqual([]);
    await t.clock.advance(601_000);
    expect(deletedBy(await t.plan(STALE))).toEqual([attachment(t.stale)]);
  });

  it("costs no more reads for 200 than for 20", async () => {
    const readsFor = async (count: number) => {
      const t = clusterOn();
      for (let n = 0; n < 10; n++) t.add.node(`node-${n}`);
      for (let n = 0; n < count; n++) t.add.attachment(t.add.claim(`db/data-${n}`).volume.key, `node-${n % 10}`);
      const { result } = await t.run(STALE);
      expect([result.outcome, t.cluster.list("volumeattachments"), t.writes().length]).toEqual(["done", [], count]);
      const actions = t.reads().map(({ action }) => action);
      const ofSearch = actions.filter((action) => /^(list|watch) |^get \/api/.test(action) && !OWN_READS.test(action));
      return { own: actions.length - ofSearch.length, ofSearch };
    };
    const [many, few] = [await readsFor(200), await readsFor(20)];
    expect(many.own).toBeLessThanOrEqual(Math.min(30, few.own));
    // One search for the plan, and one that all the checks share.
    for (const action of new Set(many.ofSearch))
      expect(
        many.ofSearch.filter((each) => each === action),
        action,
      ).toHaveLength(2);
  });
});

describe.each(CLOUDS)("an attacher that does not answer, on %s", (cloud) => {
  const FORCE = { ...STALE, forceAfter: "20s" };
  const silent = (options?: Parameters<typeof clusterOn>[1]) => {
    const t = oneStale(cloud, options);
    t.cluster.switch("attacher", "off");
    return t;
  };

  it("names the finalizer and the next command, without force", async () => {
    const t = silent();
    const { result, vanished } = await t.run(STALE);
    expect(vanished).toEqual([]);
    expect(result.stuck[0]?.reason).toMatch(/external-attacher\//);
    expect(result.stuck[0]?.remedy).toContain(`teardown apply ${attachment(t.stale)} --force`);
    expect(t.infrastructure.attachedTo(t.claim.diskId)).toEqual([t.machineId]);
  });

  it("detaches in the cloud before it removes the finalizer", async () => {
    const t = silent();
    expect((await t.run(FORCE)).result.outcome).toBe("done");
    expect(t.cluster.list("volumeattachments")).toEqual([]);
    expect([t.infrastructure.attachedTo(t.claim.diskId), t.cluster.harm]).toEqual([[], []]);
  });

  it("leaves the disk's attachment to another machine alone", async () => {
    const t = silent();
    const other = t.add.node("other").machineId!;
    t.infrastructure.detachDisk(t.claim.diskId, t.machineId);
    t.infrastructure.attachDisk(t.claim.diskId, other);
    const { vanished } = await t.run(FORCE);
    expect(vanished).toEqual([attachment(t.stale)]);
    expect(t.writes().filter((call) => call.cloud === cloud)).toEqual([]);
  });

  it("keeps the finalizer when the cloud cannot be read", async () => {
    const t = silent({ cloudAccess: false });
    const { result, vanished } = await t.run(FORCE);
    expect([codes(result.stuck), vanished]).toEqual([["detach-unproved"], []]);
  });

  it("keeps the finalizer when the account does not have the disk", async () => {
    const t = clusterOn(cloud);
    t.add.node("live");
    const disk = cloud === "aws" ? "vol-0123456789abcdef0" : "01234567-89ab-4def-8123-456789abcdef";
    t.add.attachment(t.add.claim("db/data", { disk }).volume.key, "live");
    t.cluster.switch("attacher", "off");
    const { result, vanished } = await t.run(FORCE);
    expect([codes(result.stuck), vanished]).toEqual([["detach-unproved"], []]);
  });

  it("makes no call to the cloud when the attacher does answer in time", async () => {
    const t = oneStale(cloud);
    expect((await t.run({ ...STALE, forceAfter: "5m" })).result.outcome).toBe("done");
    expect(t.writes().map(({ action }) => action)).toEqual(["delete volumeattachments"]);
  });
});

it("a protected attachment keeps the last of the pods that share it", async () => {
  const t = clusterOn("aws");
  t.add.node("worker");
  t.add.claim("db/data");
  const [pod] = ["a", "b"].map((name) => t.add.pod(`db/${name}`, { node: "worker", claims: ["data"] }));
  const targets = ["kubernetes:pod/db/a", "kubernetes:pod/db/b"];
  expect((await t.plan({ targets })).warnings.map(({ code }) => code)).toContain("volume-may-move");
  t.cluster.edit("volumeattachments", pod!.attachments[0]!.key, ({ metadata }) => {
    metadata.labels = { "teardown-protect": "true" };
  });
  expect((await t.plan({ targets })).blockers[0]).toMatchObject({ code: "needed-by-kept" });
  expect((await t.plan({ targets: targets.slice(1) })).blockers).toEqual([]);
});

describe("the attachment of a pod that has a controller", () => {
  const POD = "kubernetes:pod/db/mysql-0";
  function controlled() {
    const t = clusterOn("aws");
    t.add.node("worker");
    t.add.claim("db/data", { policy: "Retain" });
    t.add.pod("db/mysql-0", { node: "worker", claims: ["data"], controller: "StatefulSet" });
    return { ...t, attachment: t.addresses().find((address) => address.includes(":volumeattachment/"))! };
  }

  it("is not promised to go when the pod is named alone, and starts again on its node", async () => {
    const t = controlled();
    const { plan, result } = await t.run({ targets: [POD] });
    expect([result.outcome, plan.steps.length, t.addresses().includes(t.attachment)]).toEqual(["done", 1, true]);
    expect(plan.warnings).toMatchObject([{ code: "volume-may-move" }]);
  });

  it.each(["pvc/db/data", "namespace/db", "node/worker"])("is in the plan when %s goes too", async (other) => {
    const t = controlled();
    const { steps, warnings } = await t.plan({ targets: [POD, `kubernetes:${other}`] });
    expect(steps.map(({ address }) => address)).toContain(t.attachment);
    expect(warnings.map(({ code }) => code)).not.toContain("volume-may-move");
  });
});
