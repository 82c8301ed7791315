// What the garbage collector deletes with a pod, a node or a namespace.
import { describe, expect, it } from "vitest";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { sleep } from "../../src/model/clock.ts";
import { deletedBy } from "../support/engine.ts";
import { clusterOn, codes, k8s, WORKER } from "./support.ts";

const PROTECTED = { "teardown-protect": "true" };

function cluster() {
  const t = clusterOn();
  for (const name of ["worker", "spare"]) t.add.node(name);
  t.add.pod("shop/web-a", { node: "worker", controller: "ReplicaSet" });
  t.add.namespace("parent");
  const owner = (type: string, key: string) => ownedBy(t.cluster.get(type, key)!, false)!;
  const lists = (resource: string) => t.reads().filter(({ action }) => action === `list ${resource}`).length;
  return { ...t, owner, lists };
}

describe.each([
  ["pod/shop/web-a", "pods", "shop/web-a", "shop"],
  ["node/worker", "pods", "shop/web-a", "shop"],
  ["node/worker", "nodes", "worker", "other"],
  ["node/worker", "nodes", "worker", undefined],
  ["namespace/parent", "namespaces", "parent", "other"],
])("with %s, a custom object of %s %s in %s", (target, ownerType, key, namespace) => {
  const request = { targets: [k8s(target)] };
  function own(t: ReturnType<typeof cluster>, labels?: Record<string, string>) {
    const type = t.add.definition("example.com/v1", "Ledger", namespace ? "Namespaced" : "Cluster");
    const made = t.add.object(type, {
      metadata: { namespace, name: "x", labels, ownerReferences: t.owner(ownerType, key) },
    });
    return k8s(`object/${type}/${made.key}`);
  }

  it("is in the plan", async () => {
    const t = cluster();
    const owned = own(t);
    const { plan, result, vanished } = await t.run(request);
    expect([result.outcome, vanished, vanished.includes(owned)]).toEqual(["done", deletedBy(plan), true]);
  });

  it("keeps its owner if it is protected, even if it came after the plan", async () => {
    const t = cluster();
    const plan = await t.plan(request);
    const owned = own(t, PROTECTED);
    expect(codes((await t.plan(request)).blockers)).toContain("needed-by-kept");
    expect([(await t.apply(plan)).outcome, t.addresses().includes(owned)]).toEqual(["left", true]);
  });
});

it.each(["persistentvolumes", "volumesnapshotcontents.snapshot.storage.k8s.io"])(
  "what one of the %s owns is in the plan, and keeps its owner if it is protected",
  async (type) => {
    const t = cluster();
    const { diskId } = t.add.claim("db/data");
    t.add.snapshot("db/nightly", diskId);
    const request = { targets: [k8s("namespace/db")] };
    const ownerReferences = t.owner(type, t.cluster.list(type)[0]!.metadata.name);
    t.add.object("secrets", { metadata: { namespace: "other", name: "key", ownerReferences } });
    const plan = await t.plan(request);
    expect(deletedBy(plan)).toContain(k8s("object/secrets/other/key"));
    t.cluster.edit("secrets", "other/key", ({ metadata }) => Object.assign(metadata, { labels: PROTECTED }));
    expect((await t.apply(plan)).outcome).toBe("left");
    expect(t.cluster.get("secrets", "other/key")).toBeDefined();
  },
);

it.each([
  ["a protected Secret", "secrets", { metadata: { namespace: "db", name: "key", labels: PROTECTED } }],
  [
    "a webhook that calls into it",
    "validatingwebhookconfigurations",
    {
      metadata: { name: "policy" },
      webhooks: [{ name: "policy.example.com", clientConfig: { service: { namespace: "db", name: "policy" } } }],
    },
  ],
])("a namespace that has got %s since the plan is not emptied", async (_, type, object) => {
  const t = cluster();
  t.add.claim("db/data");
  t.add.pod("db/policy", { node: "worker" });
  t.add.object("services", { metadata: { namespace: "db", name: "policy" } });
  const request = { targets: [k8s("namespace/db")] };
  const plan = await t.plan(request);
  t.add.object(type, object);
  const before = t.addresses();
  await t.world.clock.run(sleep(t.world.clock, 5000));
  expect((await t.plan(request)).blockers).not.toEqual([]);
  expect([(await t.apply(plan)).outcome, t.addresses()]).toEqual(["left", before]);
});

describe("during a drain", () => {
  function slow(seconds: number) {
    const t = cluster();
    const startedAt = t.clock.now();
    t.world.stalled = (name) => name === "kubernetes:stop-pod" && t.clock.now() < startedAt + seconds * 1000;
    const own = (name: string, labels?: Record<string, string>) =>
      t.add.object("secrets", {
        metadata: { namespace: "other", name, labels, ownerReferences: t.owner("nodes", "worker") },
      });
    return { ...t, own };
  }

  it.each([
    ["protected", PROTECTED],
    ["unplanned", undefined],
  ])("a node stays for its first dependent of a resource, which is %s", async (_, labels) => {
    const t = slow(9);
    t.world.after(5000, () => t.own("late", labels));
    expect((await t.run(WORKER)).result.outcome).toBe("left");
    expect(t.cluster.get("secrets", "other/late")).toBeDefined();
  });

  it("a node stays for a dependent of a resource that has only just been defined", async () => {
    const t = slow(9);
    const metadata = { name: "late", labels: PROTECTED, ownerReferences: t.owner("nodes", "worker") };
    t.world.after(5000, () => t.add.object(t.add.definition("example.com/v1", "Ledger", "Cluster"), { metadata }));
    expect((await t.run(WORKER)).result.outcome).toBe("left");
    expect(t.cluster.get("ledgers.example.com", "late")).toBeDefined();
  });

  it("a namespace stays for its first dependent elsewhere", async () => {
    const t = slow(9);
    const metadata = { namespace: "parent", name: "late", ownerReferences: t.owner("namespaces", "shop") };
    t.world.after(5000, () => t.add.object("secrets", { metadata: { ...metadata, labels: PROTECTED } }));
    expect((await t.run({ targets: [k8s("namespace/shop")] })).result.outcome).toBe("left");
    expect(t.cluster.get("secrets", "parent/late")).toBeDefined();
  });

  it("a pod that waits for its budget stays for its first dependent", async () => {
    const t = cluster();
    const labels = { app: "db" };
    t.add.pod("shop/db-0", { node: "worker", controller: "StatefulSet", labels });
    const spec = { minAvailable: 1, selector: { matchLabels: labels } };
    t.add.object("poddisruptionbudgets", { metadata: { namespace: "shop", name: "db" }, spec });
    const metadata = { namespace: "shop", name: "late", ownerReferences: t.owner("pods", "shop/db-0") };
    t.world.after(5000, () => t.add.object("secrets", { metadata: { ...metadata, labels: PROTECTED } }));
    t.world.after(9000, () => t.cluster.delete("poddisruptionbudgets", "shop/db"));
    expect((await t.run({ targets: [k8s("pod/shop/db-0")] })).result.outcome).toBe("left");
    expect(t.cluster.get("secrets", "shop/late")).toBeDefined();
  });

  it.each([undefined, "connection", "cache"] as const)(
    "a node stays for a dependent in a long list, with a watch that is silent in its %s",
    async (silence) => {
      const t = slow(15);
      for (let n = 0; n < 1100; n++) t.add.object("secrets", { metadata: { namespace: "shop", name: `s-${n}` } });
      t.world.after(5000, () => {
        if (silence) t.cluster.silenceWatches("secrets", silence);
        t.own("late", PROTECTED);
      });
      expect((await t.run(WORKER)).result.outcome).toBe("left");
      expect(t.cluster.get("secrets", "other/late")).toBeDefined();
    },
  );

  it("an API that goes down does not stop it", async () => {
    const t = slow(70);
    t.world.after(5000, () => t.add.unavailableApi("example.com/v1"));
    expect((await t.run(WORKER)).result.outcome).toBe("done");
  });
});

it("objects that attend each pod cost no search of their namespaces", async () => {
  const t = cluster();
  const type = t.add.definition("cilium.io/v2", "CiliumEndpoint");
  for (const namespace of ["a", "b", "c", "d", "e"]) {
    const { key } = t.add.pod(`${namespace}/web`, { node: "worker" });
    t.add.object(type, { metadata: { namespace, name: "web", ownerReferences: t.owner("pods", key) } });
  }
  const { plan, result, vanished } = await t.run({ ...WORKER, include: ["pods"] });
  expect([result.outcome, vanished]).toEqual(["done", deletedBy(plan)]);
  // One for the plan, and at most one in every three seconds.
  expect(t.lists("configmaps")).toBeLessThanOrEqual(1 + Math.ceil(result.durationMs / 3000));
});

describe.each([
  ["stale", "volumeattachment"],
  ["in use", "node/worker"],
  ["in use", "pod/shop/db-0"],
])("what an attachment owns, when that is %s and the target is the %s", (state, target) => {
  function attached() {
    const t = cluster();
    const { volume } = t.add.claim("shop/data");
    if (state !== "stale") t.add.pod("shop/db-0", { node: "worker", claims: ["data"], controller: "StatefulSet" });
    const { key } = t.add.attachment(volume.key, "worker");
    const metadata = { namespace: "other", name: "key", ownerReferences: t.owner("volumeattachments", key) };
    t.add.object("secrets", { metadata });
    return { t, request: { targets: [k8s(state === "stale" ? `${target}/${key}` : target)] } };
  }

  it("is named in the plan, and is saved by its protection", async () => {
    const { t, request } = attached();
    const plan = await t.plan(request);
    expect(JSON.stringify([deletedBy(plan), plan.warnings])).toContain(k8s("object/secrets/other/key"));
    t.cluster.edit("secrets", "other/key", ({ metadata }) => Object.assign(metadata, { labels: PROTECTED }));
    expect(codes((await t.plan(request)).blockers)).toContain("needed-by-kept");
    expect((await t.apply(plan)).outcome).toBe("left");
    await t.clock.advance(60_000);
    expect(t.cluster.get("secrets", "other/key")).toBeDefined();
  });
});

it.each([
  "validatingwebhookconfigurations.admissionregistration.k8s.io",
  "customresourcedefinitions.apiextensions.k8s.io",
])("one of the %s stays for a protected Secret that it owns", async (resource) => {
  const t = cluster();
  const [type = ""] = resource.split(".");
  t.add.definition("example.com/v1", "Ledger");
  t.add.object("validatingwebhookconfigurations", { metadata: { name: "ledgers.example.com" } });
  const ownerReferences = t.owner(type, "ledgers.example.com");
  t.add.object("secrets", { metadata: { namespace: "shop", name: "key", labels: PROTECTED, ownerReferences } });
  const { blockers } = await t.plan({ targets: [k8s(`object/${resource}/ledgers.example.com`)] });
  expect(blockers).toMatchObject([{ heldBy: k8s("object/secrets/shop/key") }]);
});

it("a node stays for a protected object that its Lease owns", async () => {
  const t = cluster();
  const ownerReferences = t.owner("leases", "kube-node-lease/worker");
  t.add.object("secrets", {
    metadata: { namespace: "kube-node-lease", name: "key", labels: PROTECTED, ownerReferences },
  });
  expect((await t.plan(WORKER)).blockers).toMatchObject([{ heldBy: k8s("object/secrets/kube-node-lease/key") }]);
});

it("a node's Lease keeps it if it is kept or protected", async () => {
  const t = cluster();
  const keep = [k8s("object/leases.coordination.k8s.io/kube-node-lease/worker")];
  expect(codes((await t.plan({ ...WORKER, keep })).blockers)).toEqual(["needed-by-kept"]);
  t.cluster.edit("leases", "kube-node-lease/worker", ({ metadata }) => {
    metadata.labels = PROTECTED;
  });
  expect(codes((await t.plan(WORKER)).blockers)).toEqual(["needed-by-kept"]);
});

it("an object whose owners are in and outside its namespace blocks the deletion of both", async () => {
  const t = cluster();
  const ownerReferences = [...t.owner("nodes", "spare"), ...t.owner("namespaces", "parent")];
  t.add.object("secrets", { metadata: { namespace: "other", name: "x", ownerReferences } });
  const targets = [k8s("node/spare"), k8s("namespace/parent")];
  expect(codes((await t.plan({ targets })).blockers)).toContain("last-owner");
  expect((await t.plan({ targets: targets.slice(1) })).blockers).toEqual([]);
});

it("a Node that something owns must be named, so that it is drained", async () => {
  const t = cluster();
  t.add.node("virtual", { ownerReferences: t.owner("namespaces", "parent") });
  expect((await t.plan({ targets: [k8s("namespace/parent")] })).blockers).toMatchObject([
    { heldBy: k8s("node/virtual") },
  ]);
});

it("a claim that has the name of a pod's ephemeral volume, but is not the pod's, stays", async () => {
  const t = cluster();
  t.add.claim("shop/job-scratch");
  t.add.object("pods", {
    metadata: { namespace: "shop", name: "job" },
    spec: { volumes: [{ name: "scratch", ephemeral: {} }] },
  });
  expect((await t.run({ targets: [k8s("pod/shop/job")] })).vanished).toEqual([k8s("pod/shop/job")]);
});
