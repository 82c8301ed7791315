import { describe, expect, it } from "vitest";
import { CONTENTS, SNAPSHOTS } from "../../sandbox/kubernetes/controllers/snapshots.ts";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, type CloudName, clusterOn, codes, k8s, waitsFor } from "./support.ts";

const SHOP = { targets: ["kubernetes:namespace/shop"] };
const PROTECTED = { "teardown-protect": "true" };
const NIGHTLY = k8s(`object/${SNAPSHOTS}/shop/nightly`);

function withSnapshot(cloud: CloudName, options: Parameters<ReturnType<typeof clusterOn>["add"]["snapshot"]>[2] = {}) {
  const t = clusterOn(cloud);
  t.add.node("worker");
  const { diskId } = t.add.claim("shop/data");
  const { content, snapshotId } = t.add.snapshot("shop/nightly", diskId, options);
  const inCloud = t.addressOf(snapshotId);
  const survives = async () => {
    await t.clock.advance(120_000);
    return t.addressOf(snapshotId) !== undefined;
  };
  return {
    ...t,
    diskId,
    snapshotId,
    inCloud,
    survives,
    content: k8s(`volumesnapshotcontent/${content.key}`),
    name: content.key,
  };
}

describe.each(CLOUDS)("a namespace's VolumeSnapshot on %s", (cloud) => {
  it("with Delete has its snapshot in the plan, and confirmed gone", async () => {
    const t = withSnapshot(cloud);
    const { plan, result, vanished } = await t.run(SHOP);
    expect([result.outcome, t.refusedCalls(), vanished]).toEqual(["done", [], deletedBy(plan)]);
    expect(vanished).toEqual(expect.arrayContaining([t.inCloud, t.content]));
    expect(plan.warnings).toContainEqual(
      expect.objectContaining({ code: "snapshot-destroyed", message: expect.stringContaining(t.snapshotId) }),
    );
    expect(waitsFor(plan, `deleted:${k8s("pvc/shop/data")}`, `deleted:${t.inCloud}`)).toBe(cloud === "openstack");
  });

  it.each(["protected", "inCloud", "content"] as const)("leaves a snapshot that is kept: %s", async (how) => {
    const t = withSnapshot(cloud, how === "protected" ? { tags: PROTECTED } : {});
    const { plan, result } = await t.run({ ...SHOP, keep: how === "protected" ? [] : [t[how]] });
    expect([result.outcome, await t.survives(), t.cluster.get("namespaces", "shop")]).toEqual([
      "done",
      true,
      undefined,
    ]);
    expect(t.cluster.get(CONTENTS, t.name)?.spec?.deletionPolicy).toBe("Retain");
    expect(plan.kept.map(({ address }) => address)).toContain(t.content);
  });

  it("with Retain keeps and lists its snapshot, whatever --include says", async () => {
    const t = withSnapshot(cloud, { policy: "Retain" });
    const { plan, result } = await t.run({ ...SHOP, include: ["data"] });
    expect([result.outcome, await t.survives()]).toEqual(["done", true]);
    expect(plan.kept).toContainEqual(
      expect.objectContaining({ address: t.content, reason: expect.stringContaining(t.snapshotId) }),
    );
    // A Cinder snapshot cannot outlive its disk.
    expect(t.addressOf(t.diskId) !== undefined).toBe(cloud === "openstack");
  });
});

describe("a snapshot", () => {
  it("keeps its namespace if its VolumeSnapshot is kept", async () => {
    const t = withSnapshot("aws");
    const plan = await t.plan({ ...SHOP, keep: [NIGHTLY] });
    expect([codes(plan.blockers), deletedBy(plan).includes(t.inCloud)]).toEqual([["needed-by-kept"], false]);
  });

  it("stays if its policy becomes Retain after the plan", async () => {
    const t = withSnapshot("aws");
    const plan = await t.plan(SHOP);
    t.cluster.edit(CONTENTS, t.name, ({ spec }) => {
      spec!.deletionPolicy = "Retain";
    });
    expect([(await t.apply(plan)).outcome, await t.survives()]).toEqual(["left", true]);
  });

  it("stays if it is taken after the plan, even by a controller", async () => {
    const t = withSnapshot("aws");
    t.add.object("configmaps", { metadata: { namespace: "shop", name: "schedule" } });
    const plan = await t.plan(SHOP);
    const late = t.add.snapshot("shop/late", t.diskId, {
      ownerReferences: ownedBy(t.cluster.get("configmaps", "shop/schedule")!),
    });
    expect((await t.apply(plan)).outcome).toBe("left");
    await t.clock.advance(120_000);
    expect(t.addressOf(late.snapshotId)).toBeDefined();
  });

  it("is planned with the claim that owns its VolumeSnapshot", async () => {
    const t = withSnapshot("openstack");
    t.cluster.edit(SNAPSHOTS, "shop/nightly", ({ metadata }) => {
      metadata.ownerReferences = ownedBy(t.cluster.get("persistentvolumeclaims", "shop/data")!);
    });
    const { plan, result, vanished } = await t.run({ targets: [k8s("pvc/shop/data")] });
    expect([result.outcome, vanished, vanished.includes(t.inCloud)]).toEqual(["done", deletedBy(plan), true]);
  });

  it("that another namespace has imported is a blocker", async () => {
    const t = withSnapshot("aws");
    t.add.snapshot("live/copy", t.diskId, { handle: t.snapshotId, policy: "Retain" });
    expect(codes((await t.plan(SHOP)).blockers)).toEqual(["snapshot-shared"]);
    expect([(await t.run({ ...SHOP, keep: [t.content] })).result.outcome, await t.survives()]).toEqual(["done", true]);
  });

  it("with Retain goes only when its content is named and --include covers it", async () => {
    const t = withSnapshot("aws", { policy: "Retain" });
    const targets = [NIGHTLY, t.content];
    expect(deletedBy(await t.plan({ targets }))).toEqual(targets);
    expect([(await t.run({ targets, include: ["snapshots"] })).result.outcome, await t.survives()]).toEqual([
      "done",
      false,
    ]);
  });

  it("whose content may not be listed is a blocker that names the rule to add", async () => {
    const t = withSnapshot("aws");
    t.cluster.denies(({ resource }) => resource === "volumesnapshotcontents");
    expect((await t.plan({ targets: [NIGHTLY] })).blockers).toMatchObject([
      { code: "parts-unseen", remedy: expect.stringContaining("resources: [volumesnapshotcontents]") },
    ]);
  });
});
