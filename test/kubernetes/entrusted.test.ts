// What a controller has yet to delete when its object is gone, and the journal too.
import { describe, expect, it } from "vitest";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, clusterOn, codes, k8s } from "./support.ts";

type Cluster = ReturnType<typeof clusterOn>;

/** Stops the run once `last` is gone, and loses its journal. */
async function interrupt(t: Cluster, targets: string[], last: string) {
  const stop = new AbortController();
  const onEvent = (event: any) => event.type === "step-done" && event.step === `deleted:${last}` && stop.abort();
  await t.run({ targets }, { signal: stop.signal, onEvent });
  await t.clock.advance(60_000);
  t.journals.texts.clear();
}

async function expectWait(t: Cluster, targets: string[], address: string) {
  const plan = await t.plan({ targets });
  expect([deletedBy(plan), plan.left]).toEqual([expect.arrayContaining([address]), undefined]);
  const before = t.writes().length;
  t.world.after(30_000, () => {
    t.world.stalled = undefined;
  });
  expect([(await t.apply(plan)).outcome, t.addresses().includes(address)]).toEqual(["done", false]);
  expect(
    t
      .writes()
      .slice(before)
      .filter(({ cloud }) => cloud !== "kubernetes"),
  ).toEqual([]);
}

describe.each(CLOUDS)("a claim's disk on %s", (cloud) => {
  function claimed() {
    const t = clusterOn(cloud);
    t.add.node("worker");
    t.add.claim("shop/data");
    const name = t.cluster.get("persistentvolumeclaims", "shop/data")!.spec!.volumeName!;
    const diskId = t.cluster.get("persistentvolumes", name)!.spec!.csi!.volumeHandle;
    return { ...t, pv: k8s(`pv/${name}`), diskId, disk: t.addressOf(diskId) };
  }

  it.each(["namespace/shop", "pvc/shop/data"])("is waited for while the cloud deletes it (%s)", async (target) => {
    const t = claimed();
    t.world.stalled = (_, id) => id === t.diskId;
    await interrupt(t, [k8s(target)], t.pv);
    await expectWait(t, [k8s(target)], t.disk);
  });

  it.each(["namespace/shop", "pvc/shop/data"])("is named, and never deleted, if it stays (%s)", async (target) => {
    const t = claimed();
    const targets = [k8s(target)];
    t.infrastructure.deleteDisk = () => {};
    await interrupt(t, targets, t.pv);
    const { plan, result } = await t.run({ targets, force: true });
    expect([result.outcome, plan.left]).toMatchObject(["left", [{ address: t.disk, code: "left-by-controller" }]]);
    expect((await t.run({ targets, keep: [t.disk] })).result.outcome).toBe("done");
    expect((await t.run({ targets: [k8s("namespace/other")] })).result.outcome).toBe("done");
    expect(t.addresses()).toContain(t.disk);
    expect((await t.run({ targets: [...targets, t.disk] })).vanished).toEqual([t.disk]);
  });

  it("is no leftover once its volume has been set to Retain", async () => {
    const t = claimed();
    const claim = k8s("pvc/shop/data");
    t.world.stalled = (name) => name === "kubernetes:delete-volume";
    await interrupt(t, [claim], claim);
    expect(codes((await t.plan({ targets: [claim] })).left ?? [])).toEqual(["left-by-controller"]);
    t.cluster.edit("persistentvolumes", t.pv.split("/")[1]!, ({ spec }) => {
      spec!.persistentVolumeReclaimPolicy = "Retain";
    });
    expect((await t.run({ targets: [claim] })).result.outcome).toBe("done");
  });

  it("is not deleted if the cloud gives up during the wait, nor by the run that has its journal", async () => {
    const t = claimed();
    const targets = [k8s("pvc/shop/data")];
    t.world.stalled = (_, id) => id === t.diskId;
    await interrupt(t, targets, t.pv);
    const plan = await t.plan({ targets, force: true });
    const { volumes } = (t.cloud as any).state;
    t.world.after(30_000, () =>
      volumes.update(volumes.get(t.diskId), cloud === "aws" ? { deleting: false } : { status: "available" }),
    );
    const before = t.writes().length;
    expect([codes((await t.apply(plan)).stuck), t.writes().length]).toEqual([["left-by-controller"], before]);
    const again = await t.run({ targets, force: true });
    expect([codes(again.result.stuck), again.vanished]).toEqual([["left-by-controller"], []]);
  });
});

describe.each(CLOUDS)("the disk of an ephemeral claim on %s", (cloud) => {
  it.each(["pod/shop/job", "node/worker"])("is waited for when only %s was named", async (target) => {
    const t = clusterOn(cloud);
    for (const name of ["worker", "spare"]) t.add.node(name);
    t.add.pod("shop/job", {
      node: "worker",
      annotations: { "cluster-autoscaler.kubernetes.io/safe-to-evict": "true" },
    });
    const { diskId, volume } = t.add.claim("shop/job-scratch", {
      ownerReferences: ownedBy(t.cluster.get("pods", "shop/job")!),
    });
    const disk = t.addressOf(diskId);
    t.world.stalled = (_, id) => id === diskId;
    await interrupt(t, [k8s(target)], k8s(`pv/${volume.key}`));
    await expectWait(t, [k8s(target)], disk);
  });
});

it("a Service's Octavia balancer is waited for", async () => {
  const t = clusterOn("openstack");
  t.add.node("worker");
  const { balancerId } = t.add.loadBalancer("shop/web");
  const service = k8s("service/shop/web");
  t.world.stalled = (_, id) => id === balancerId;
  await interrupt(t, [service], service);
  await expectWait(t, [service], t.addressOf(balancerId));
});

describe("a Service's AWS balancer", () => {
  it.each(["service/shop/web", "namespace/shop"])(
    "is named until its controller has deleted it (%s)",
    async (target) => {
      const t = clusterOn("aws");
      t.add.node("worker");
      const { balancerId } = t.add.loadBalancer("shop/web");
      const [targets, balancer] = [[k8s(target)], t.addressOf(balancerId)];
      const { deleteBalancer } = t.infrastructure;
      t.infrastructure.deleteBalancer = () => {};
      await interrupt(t, targets, k8s("service/shop/web"));
      const { plan, result } = await t.run({ targets });
      expect([result.outcome, plan.left]).toMatchObject(["left", [{ address: balancer, code: "left-by-controller" }]]);
      deleteBalancer(balancerId!);
      expect((await t.run({ targets })).result.outcome).toBe("done");
    },
  );

  it("goes all the same under a policy that may not tag it", async () => {
    const t = clusterOn("aws");
    t.add.node("worker");
    t.add.loadBalancer("shop/web");
    t.world.wire.faults = ({ action }) => (action.includes("AddTags") ? "forbidden" : undefined);
    expect((await t.run({ targets: [k8s("service/shop/web")] })).result.outcome).toBe("done");
  });
});

it.each(["credentials", "nodes"])("what is simply gone is a success without access to %s", async (lacking) => {
  const t = clusterOn("aws", { cloudAccess: lacking !== "credentials" });
  t.add.node("worker");
  if (lacking === "nodes") t.cluster.denies(({ resource }) => resource === "nodes");
  const { plan, result } = await t.run({ targets: ["namespace/shop", "pvc/shop/data", "service/shop/web"].map(k8s) });
  expect([result.outcome, plan.warnings]).toEqual(["done", []]);
});

it("a disk is looked for though the instances cannot be read just then", async () => {
  const t = clusterOn("aws");
  t.add.node("worker");
  const disk = t.addressOf(t.add.claim("shop/data").diskId);
  const claim = k8s("pvc/shop/data");
  t.infrastructure.deleteDisk = () => {};
  await interrupt(t, [claim], claim);
  t.world.wire.faults = ({ action }) => (action.includes("DescribeInstances") ? "server-error" : undefined);
  expect((await t.plan({ targets: [claim] })).left).toMatchObject([{ address: disk }]);
});
