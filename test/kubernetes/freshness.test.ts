import { describe, expect, it, vi } from "vitest";
import type { KubeObject } from "../../sandbox/kubernetes/objects.ts";
import type { RunEvent } from "../../src/index.ts";
import { clusterOn, codes, k8s } from "./support.ts";

const protect = ({ metadata }: KubeObject) => {
  metadata.labels = { ...metadata.labels, "teardown-protect": "true" };
};

/** The claim's turn comes when its pod has stopped, which takes 20 seconds. `meddle` runs 15 seconds before that. */
function claimBehindSlowPod(meddle: (t: ReturnType<typeof clusterOn>) => void) {
  const t = clusterOn("aws");
  t.add.node("worker");
  const { diskId, volume } = t.add.claim("shop/data");
  t.add.pod("shop/db-0", { node: "worker", claims: ["data"] });
  const startedAt = t.clock.now();
  t.world.stalled = (name) => name === "kubernetes:stop-pod" && t.clock.now() < startedAt + 20_000;
  t.world.after(5000, () => meddle(t));
  const isIntact = () =>
    t.cluster.get("persistentvolumeclaims", "shop/data")?.status?.phase === "Bound" &&
    t.infrastructure.attachedTo(diskId) !== undefined;
  return { ...t, volume, isIntact };
}

describe.each(["connection", "cache"] as const)("behind a silent %s", (silence) => {
  it("a claim that is protected before its turn stays", async () => {
    const t = claimBehindSlowPod(({ cluster }) => {
      cluster.silenceWatches("persistentvolumeclaims", silence);
      cluster.edit("persistentvolumeclaims", "shop/data", protect);
    });
    const { result } = await t.run({ targets: [k8s("namespace/shop")] });
    expect([codes(result.stuck), t.isIntact()]).toEqual([expect.arrayContaining(["now-protected"]), true]);
  });

  it("the end of a deletion is seen all the same", async () => {
    const t = claimBehindSlowPod(({ cluster }) => cluster.silenceWatches("*", silence));
    const { result } = await t.run({ targets: [k8s("pod/shop/db-0")] });
    expect([result.outcome, result.durationMs < 150_000]).toEqual(["done", true]);
  });

  it("a claim whose volume is protected before its turn stays", async () => {
    const t = claimBehindSlowPod(({ cluster }) => {
      cluster.silenceWatches("persistentvolumes", silence);
      cluster.edit("persistentvolumes", t.volume.key, protect);
    });
    const { result } = await t.run({ targets: [k8s("namespace/shop")] });
    expect([codes(result.stuck), t.isIntact()]).toEqual([expect.arrayContaining(["now-protected"]), true]);
  });
});

it("a claim stays when its namespace is protected before its turn", async () => {
  const t = claimBehindSlowPod(({ cluster }) => cluster.edit("namespaces", "shop", protect));
  const { result } = await t.run({ targets: [k8s("pod/shop/db-0"), k8s("pvc/shop/data")] });
  expect([codes(result.stuck), t.isIntact()]).toEqual([expect.arrayContaining(["now-protected"]), true]);
});

describe("an object that changes between its check and its deletion", () => {
  function changedAtDeletion(change: (draft: KubeObject) => void, action = "delete persistentvolumeclaims") {
    const t = clusterOn();
    t.add.node("worker");
    t.add.claim("shop/data", { reclaimPolicy: "Retain" });
    t.add.pod("shop/web", { node: "worker" });
    const [type, key] = action.includes("pods") ? ["pods", "shop/web"] : ["persistentvolumeclaims", "shop/data"];
    t.world.wire.faults = (call) => void (call.action === action && t.cluster.edit(type, key, change));
    return { ...t, left: () => t.cluster.get(type, key) };
  }
  const CASES = [
    ["pvc/shop/data", "delete persistentvolumeclaims"],
    ["pod/shop/web", "create pods/eviction"],
  ];

  it.each(CASES)("stays if it was protected: %s", async (target, action) => {
    const t = changedAtDeletion(protect, action);
    expect(codes((await t.run({ targets: [k8s(target)] })).result.stuck)).toEqual(["now-protected"]);
    expect(t.left()?.metadata).not.toHaveProperty("deletionTimestamp");
  });

  it("is recorded as a conflict, and goes, if a controller deleted it first", async () => {
    const t = changedAtDeletion(() => {});
    t.world.wire.faults = (call) =>
      void (call.action === "create pods/eviction" && t.cluster.delete("pods", "shop/web"));
    const answers: unknown[] = [];
    const onEvent = (event: RunEvent) => void (event.type === "request" && answers.push(event.code ?? event.outcome));
    const plan = await t.plan({ targets: [k8s("pod/shop/web")] });
    const { outcome } = await t.clock.run(t.teardown.apply(plan, { onEvent }));
    expect([outcome, answers]).toEqual(["done", ["Conflict", "ok"]]);
  });

  it.each(CASES)("goes though its status changes before every call: %s", async (target, action) => {
    let beats = 0;
    const t = changedAtDeletion((draft) => {
      draft.status = { ...draft.status, beats: ++beats };
    }, action);
    expect([(await t.run({ targets: [k8s(target)] })).result.outcome, t.left(), beats]).toEqual(["done", undefined, 3]);
  });
});

describe("a list of several pages", () => {
  /** Claims that go one after another, so that the list of all volumes is checked again and again. */
  function manyVolumes() {
    const t = clusterOn();
    t.add.node("worker");
    for (let n = 0; n < 1100; n++) t.add.object("persistentvolumes", { metadata: { name: `other-${n}` }, spec: {} });
    const claims = [0, 1, 2, 3, 4].map((n) => ({
      ...t.add.claim(`shop/data-${n}`),
      pod: t.add.pod(`shop/db-${n}`, { node: "worker", claims: [`data-${n}`] }),
    }));
    const startedAt = t.clock.now();
    t.world.stalled = (_, id) =>
      t.clock.now() < startedAt + 12_000 * (claims.findIndex(({ pod }) => pod.uid === id) + 1);
    return { ...t, claims };
  }

  it("is proved current without being read again", async () => {
    const t = manyVolumes();
    const plan = await t.plan({ targets: [k8s("namespace/shop")] });
    const [endpoint] = t.cluster.endpoints;
    const sent = vi.spyOn(endpoint!, "http");
    expect((await t.apply(plan)).outcome).toBe("done");
    const secondPages = sent.mock.calls.filter(([{ url }]) => /persistentvolumes\?.*continue=/.test(url));
    expect(secondPages).toHaveLength(1);
  });

  it.each(["connection", "cache"] as const)("is read again behind a silent %s", async (silence) => {
    const t = manyVolumes();
    const { key, volume } = t.claims[1]!;
    t.world.after(14_000, () => {
      t.cluster.silenceWatches("persistentvolumes", silence);
      t.cluster.edit("persistentvolumes", volume.key, protect);
    });
    expect(codes((await t.run({ targets: [k8s("namespace/shop")] })).result.stuck)).toContain("now-protected");
    expect(t.cluster.get("persistentvolumeclaims", key)?.status?.phase).toBe("Bound");
  });
});

it("a namespace stays when it has gained an object of a resource that was defined during the run", async () => {
  const t = claimBehindSlowPod(({ add }) =>
    add.object(add.definition("example.com/v1", "Ledger"), { metadata: { namespace: "shop", name: "late" } }),
  );
  t.add.object("deployments", { metadata: { namespace: "shop", name: "web" } });
  expect(codes((await t.run({ targets: [k8s("namespace/shop")] })).result.stuck)).toContain("newcomer");
  expect(t.cluster.get("ledgers.example.com", "shop/late")).toBeDefined();
});
