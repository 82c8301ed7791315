import { describe, expect, it } from "vitest";
import type { KubeObject } from "../../sandbox/kubernetes/objects.ts";
import { isReady } from "../../sandbox/kubernetes/objects.ts";
import type { RunEvent, TeardownRequest } from "../../src/index.ts";
import { type CloudName, clusterOn, codes, k8s, mysql, WITH_MACHINE, WORKER, waitsFor } from "./support.ts";

const POOL: TeardownRequest = { targets: ["kubernetes:node"], tags: { pool: "old" } };
const CONTROL_PLANE = { "node-role.kubernetes.io/control-plane": "" };

/** Each node of the pool has two pods of one ReplicaSet. `most` has the worst that any call found. */
function pool(size: number, spares = 2, cloud: CloudName = "metal") {
  const t = clusterOn(cloud);
  const names = Array.from({ length: size }, (_, n) => `old-${String(n).padStart(2, "0")}`);
  for (const [n, node] of names.entries()) {
    t.add.node(node, { labels: { pool: "old" } });
    for (const copy of "ab") t.add.pod(`shop/web-${n}${copy}`, { node, controller: "ReplicaSet" });
  }
  for (let n = 0; n < spares; n++) t.add.node(`new-${n}`);
  const web = () => t.cluster.list("pods").filter(({ metadata }) => metadata.name.startsWith("web-"));
  const most = { short: 0 };
  t.world.wire.faults = () => {
    const ready = web().filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp).length;
    most.short = Math.max(most.short, 2 * size - ready);
    return undefined;
  };
  const evictions = () => t.writes().filter(({ action }) => action.endsWith("eviction"));
  return { ...t, names, most, evictions, left: () => t.cluster.list("nodes").map(({ metadata }) => metadata.name) };
}

function killedAfter(goal: string, count: number) {
  const stop = new AbortController();
  let seen = 0;
  const onEvent = (event: RunEvent) => {
    if (event.type === "step-done" && event.goal === goal && ++seen === count) stop.abort();
  };
  return { signal: stop.signal, onEvent };
}

const close = (node: KubeObject) => Object.assign(node.spec!, { unschedulable: true });

describe("a pool of nodes", () => {
  it.each([
    [undefined, 2],
    [3, 3],
  ] as const)("with the limit %s is short of the pods of %i nodes at most", async (maxUnavailable, atOnce) => {
    const t = pool(18);
    const { result } = await t.run({ ...POOL, maxUnavailable });
    // Each node has two pods, and one may be back before the last is evicted.
    expect([result.outcome, t.left(), Math.ceil(t.most.short / 2)]).toEqual(["done", ["new-0", "new-1"], atOnce]);
    expect([t.evictions().length, t.refusedCalls()]).toEqual([36, []]);
  });

  it.each([
    ["admitted", 3],
    ["drained", 1],
    ["settled", 2],
  ])("keeps to the limit across a kill after %s %i, with no journal", async (goal, count) => {
    const t = pool(8);
    const request = { ...POOL, maxUnavailable: 2 };
    expect((await t.run(request, killedAfter(goal, count))).result.outcome).toBe("interrupted");
    t.journals.texts.clear();
    expect((await t.run(request)).result.outcome).toBe("done");
    expect(t.most.short).toBeLessThanOrEqual(4);
  });

  it("keeps to the limit under reconcile", async () => {
    const t = pool(5);
    let state: any;
    for (let done = false; !done; ) {
      const pass = await t.clock.run(t.teardown.reconcile(POOL, state));
      ({ state, done } = pass);
      expect(pass.status.stuck).toEqual([]);
      await t.clock.advance(pass.requeueAfterMs ?? 0);
    }
    expect([t.left().length, t.most.short]).toEqual([2, 2]);
  });

  it("takes up a node in mid-drain first, and counts one that is not in the plan", async () => {
    const t = pool(6);
    await t.run({ targets: [k8s("node/old-04"), k8s("node/old-05")] }, killedAfter("admitted", 1));
    const admitted = (name: string) => `admitted:${k8s(`node/${name}`)}`;
    expect(waitsFor(await t.plan(POOL), admitted("old-00"), `settled:${k8s("node/old-04")}`)).toBe(true);
    const others = await t.plan({ targets: [k8s("node/old-00"), k8s("node/old-01")], maxUnavailable: 2 });
    expect(waitsFor(others, admitted("old-01"), `settled:${k8s("node/old-00")}`)).toBe(true);
  });

  it("stops with the scheduler's words, and keeps the emptied node and its machine, in each run", async () => {
    const t = pool(4, 1, "aws");
    t.cluster.edit("nodes", "new-0", close);
    for (const _ of [1, 2]) {
      t.journals.texts.clear();
      const { result } = await t.run({ ...POOL, include: ["machines"] }, { timeoutMs: 60_000 });
      expect(result.stuck).toMatchObject([
        { address: k8s("node/old-00"), code: "unschedulable", reason: expect.stringContaining("0/5 nodes are") },
      ]);
      expect([
        t.evictions().length,
        t.left().length,
        t.writes().filter(({ action }) => /Terminate/.test(action)),
      ]).toEqual([2, 5, []]);
    }
    t.add.node("new-1");
    expect((await t.run(POOL)).result.outcome).toBe("done");
  });

  it.each([1, 2])("watches the last turn too, in each run, with the limit %i", async (maxUnavailable) => {
    const t = pool(1, 1);
    t.add.node("idle", { labels: { pool: "old" } });
    t.cluster.edit("nodes", "new-0", close);
    for (const _ of [1, 2]) {
      t.journals.texts.clear();
      const { result } = await t.run({ ...POOL, maxUnavailable });
      expect([codes(result.stuck), t.left().sort()]).toEqual([["unschedulable"], ["new-0", "old-00"]]);
      expect(result.stuck[0]?.remedy).toMatch(/node\/old-00 --max-unavailable 100%$/);
    }
    expect((await t.run({ targets: [k8s("node/old-00")], maxUnavailable: "100%" })).result.outcome).toBe("done");
  });

  it("does not go on because an autoscaler has taken the emptied Node away", async () => {
    const t = pool(3, 1);
    t.cluster.edit("nodes", "new-0", close);
    const onEvent = (event: RunEvent) =>
      event.type === "step-done" && event.goal === "drained" && t.cluster.delete("nodes", "old-00");
    expect([codes((await t.run(POOL, { onEvent })).result.stuck), t.evictions().length]).toEqual([
      ["unschedulable"],
      2,
    ]);
  });

  it("stops all that are behind a node whose turn fails, and not just every other one", async () => {
    const t = pool(8);
    t.add.pod("db/solo", { node: "old-00", labels: { app: "db" } });
    t.add.budget("db/quorum", { app: "db" }, { minAvailable: 1 });
    const { result } = await t.run({ ...POOL, maxUnavailable: 2, include: ["pods"] });
    expect([codes(result.stuck), t.evictions().length]).toEqual([["disruption-budget"], 4]);
  });

  it("is not held up by pods that were failing before the drain", async () => {
    const t = pool(3);
    t.add.pod("shop/web-broken", { node: "new-0", controller: "ReplicaSet", phase: "Pending", claims: ["missing"] });
    t.add.pod("shop/bad-a", { node: "old-00", controller: "ReplicaSet", phase: "Pending", claims: ["missing"] });
    expect((await t.run(POOL)).result.outcome).toBe("done");
  });

  it("does not drain a node that someone has uncordoned while it waited", async () => {
    const t = pool(3);
    const onEvent = (event: RunEvent) =>
      event.type === "step-done" &&
      event.goal === "drained" &&
      t.cluster.edit("nodes", "old-01", ({ spec }) => delete spec!.unschedulable);
    expect([codes((await t.run(POOL, { onEvent })).result.stuck), t.evictions().length]).toEqual([
      ["node-reopened"],
      2,
    ]);
  });

  it("has no limit when no node is to stay, but is still cordoned whole first", async () => {
    const t = pool(12, 0);
    const { plan, result } = await t.run(POOL);
    expect([result.outcome, t.most.short, t.evictions().length]).toEqual(["done", 24, 24]);
    expect(waitsFor(plan, `deleted:${k8s("pod/shop/web-0a")}`, `cordoned:${k8s("node/old-11")}`)).toBe(true);
  });

  it("is planned with edges that grow as the pool does", async () => {
    const edges = async (size: number) =>
      (await pool(size).plan({ ...POOL, maxUnavailable: "50%" })).steps.flatMap(({ after }) => after).length;
    expect((await edges(80)) / (await edges(20))).toBeLessThan(4.2);
  });

  it("keeps its turns when a controller on the first node must outlive a volume on the last", async () => {
    const t = pool(3, 2, "aws");
    t.add.pod("kube-system/csi-a", { node: "old-00", controller: "ReplicaSet" });
    t.add.pod("ci/job", { node: "old-02", claims: [t.add.claim("ci/data").key] });
    const { plan, result } = await t.run({
      targets: [...t.names.map((name) => `node/${name}`), "pvc/ci/data"].map(k8s),
      include: ["pods"],
    });
    expect(result.outcome).toBe("done");
    expect(waitsFor(plan, `deleted:${k8s("pod/ci/job")}`, `settled:${k8s("node/old-01")}`)).toBe(true);
  });

  it("adds nothing to the removal of one node, whose pod need not find room", async () => {
    const t = pool(1, 1);
    t.cluster.edit("nodes", "new-0", close);
    const { plan, result } = await t.run(POOL);
    expect([result.outcome, new Set(plan.steps.map(({ goal }) => goal))]).toEqual([
      "done",
      new Set(["cordoned", "deleted", "drained"]),
    ]);
  });
});

describe.each(["delete", "free"] as const)("dead nodes, under %s,", (action) => {
  it.each([undefined, "/bin/true"])("are fenced within the limit (program: %s)", async (fenceCommand) => {
    const t = pool(4, 16, "aws");
    for (const name of t.names) t.cluster.makeUnreachable(name);
    let [open, most] = [0, 0];
    const onEvent = (event: RunEvent) => {
      if (event.type === "step-started" && ["fenced", "stopped"].includes(event.goal)) most = Math.max(most, ++open);
      if (event.type === "step-done" && ["drained", "emptied"].includes(event.goal)) open--;
    };
    const { result } = await t.run(
      { action, targets: t.names.map((name) => k8s(`node/${name}`)), fenceCommand },
      { onEvent },
    );
    expect([result.outcome, most]).toEqual(["done", 2]);
  });
});

it("free fences the machines of deleted Nodes in turn", async () => {
  const t = clusterOn("aws");
  t.add.node("spare");
  const stops = ["a", "b"].map((node) => {
    const { machineId } = t.add.node(node);
    t.add.pod(`db/${node}-0`, { node, claims: [t.add.claim(`db/${node}`).key], controller: "StatefulSet" });
    t.cluster.makeUnreachable(node);
    t.cluster.delete("nodes", node);
    return `stopped:${t.addressOf(machineId)}`;
  });
  await t.clock.advance(120_000);
  const { plan, result } = await t.run({ action: "free", targets: [k8s("pod/db/a-0"), k8s("pod/db/b-0")] });
  const areOrdered = waitsFor(plan, stops[0]!, stops[1]!) || waitsFor(plan, stops[1]!, stops[0]!);
  expect([result.outcome, areOrdered]).toEqual(["done", true]);
});

describe("control-plane nodes", () => {
  function controlPlane(size: number, labels: Record<string, string> = CONTROL_PLANE) {
    const t = clusterOn("aws");
    const machines = Array.from({ length: size }, (_, n) => t.addressOf(t.add.node(`cp-${n}`, { labels }).machineId));
    t.add.node("worker");
    const request = (...names: string[]): TeardownRequest => ({
      targets: names.map((name) => k8s(`node/${name}`)),
      include: ["machines"],
      unlock: true,
      maxUnavailable: "100%",
    });
    return {
      ...t,
      machines,
      request,
      blockers: async (...names: string[]) => codes((await t.plan(request(...names))).blockers),
    };
  }

  it("go one at a time and last, whatever the limit", async () => {
    const t = controlPlane(5);
    const { plan, result } = await t.run(t.request("cp-0", "cp-1", "worker"));
    expect(result.outcome).toBe("done");
    expect(waitsFor(plan, `admitted:${k8s("node/cp-0")}`, `drained:${k8s("node/worker")}`)).toBe(true);
    expect(waitsFor(plan, `admitted:${k8s("node/cp-1")}`, `drained:${k8s("node/cp-0")}`)).toBe(true);
    expect(waitsFor(plan, `deleted:${t.machines[1]}`, `deleted:${k8s("node/cp-0")}`)).toBe(true);
  });

  it("never go below quorum, unless no node is to stay", async () => {
    const t = controlPlane(3);
    expect([await t.blockers("cp-0"), await t.blockers("cp-0", "cp-1")]).toEqual([[], ["quorum", "quorum"]]);
    expect(await t.blockers("cp-0", "cp-1", "cp-2", "worker")).toEqual([]);
    expect(await controlPlane(1).blockers("cp-0")).toEqual(["quorum"]);
  });

  it("count a peer that dies after the plan, and may lose the dead one", async () => {
    const t = controlPlane(3);
    const plan = await t.plan(t.request("cp-0"));
    t.cluster.makeUnreachable("cp-1");
    expect([codes((await t.apply(plan)).stuck), t.writes()]).toEqual([["quorum"], []]);
    expect(await t.blockers("cp-1")).toEqual([]);
  });

  it("need only one API server where etcd is elsewhere", async () => {
    const t = controlPlane(2, { "juju-application": "kubernetes-control-plane" });
    expect([await t.blockers("cp-0"), await t.blockers("cp-0", "cp-1")]).toEqual([[], ["quorum", "quorum"]]);
  });
});

describe("a request not to be disrupted", () => {
  const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
  const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
  function annotated(type: string, key: string, annotations: Record<string, string>) {
    const t = mysql();
    const annotate = () =>
      t.cluster.edit(type, key, (draft) => {
        draft.metadata.annotations = { ...draft.metadata.annotations, ...annotations };
        draft.status!.startTime = new Date(t.clock.now() - 3_600_000).toISOString();
      });
    return { ...t, annotate };
  }

  it.each([
    ["pods", "db/mysql-0", { [DO_NOT_DISRUPT]: "true" }],
    ["pods", "db/mysql-0", { [DO_NOT_DISRUPT]: "2h" }],
    ["pods", "db/mysql-0", { [SAFE_TO_EVICT]: "false" }],
    ["nodes", "worker", { [DO_NOT_DISRUPT]: "true" }],
  ])("on %s %s, %j, is a lock before and after the plan", async (...args) => {
    const t = annotated(...args);
    const plan = await t.plan(WORKER);
    t.annotate();
    expect([codes((await t.apply(plan)).stuck), t.writes()]).toEqual([["locked"], []]);
    expect((await t.plan(WORKER)).blockers).toMatchObject([
      { code: "locked", reason: expect.stringContaining(Object.keys(args[2])[0]!) },
    ]);
    expect((await t.run({ ...WORKER, unlock: true })).result.outcome).toBe("done");
  });

  it.each([
    ["pods", "db/mysql-0", { [DO_NOT_DISRUPT]: "30m" }],
    ["pods", "db/mysql-0", { [DO_NOT_DISRUPT]: "false", [SAFE_TO_EVICT]: "true" }],
    ["pods", "kube-system/agent-a", { [SAFE_TO_EVICT]: "false" }],
  ])("on %s %s, %j, is none", async (...args) => {
    const t = annotated(...args);
    t.annotate();
    expect((await t.plan(WORKER)).blockers).toEqual([]);
  });

  it("does not stop the fence of a dead node", async () => {
    const t = annotated("pods", "db/mysql-0", { [DO_NOT_DISRUPT]: "true" });
    t.annotate();
    t.cluster.makeUnreachable("worker");
    expect((await t.plan({ ...WORKER, assumeFenced: true })).blockers).toEqual([]);
  });
});

describe("a pod that tolerates every taint", () => {
  it.each([
    ["drained", WORKER, false],
    ["drained with its machine", WITH_MACHINE, false],
    ["fenced", WORKER, true],
    ["freed", { ...WORKER, action: "free" as const }, true],
  ])("comes back, and does not keep its node from being %s", async (_, request, isDead) => {
    const t = clusterOn("aws");
    t.add.node("worker");
    const spec = { tolerations: [{ operator: "Exists" }] };
    t.add.pod("tigera/operator-a", { node: "worker", controller: "ReplicaSet", spec });
    const annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "true" };
    t.add.pod("db/mysql-0", { node: "worker", claims: [t.add.claim("db/data").key], annotations });
    if (isDead) t.cluster.makeUnreachable("worker");
    const { result } = await t.run(request);
    expect([result.stuck, result.outcome, t.cluster.harm]).toEqual([[], "done", []]);
    expect(t.cluster.list("pods").map(({ metadata }) => metadata.name)).not.toContain("operator-a");
  });
});

describe("a pod whose operator moves it when a webhook sees its eviction", () => {
  it.each<Record<string, string>>([{ "strimzi.io/kind": "Kafka" }, { "kubevirt.io": "virt-launcher" }])(
    "is asked for under a budget of zero (%j)",
    async (labels) => {
      const t = mysql();
      t.add.pod("apps/guest-0", { node: "worker", controller: "StatefulSet", labels });
      t.add.budget("apps/none", labels, { maxUnavailable: 0 });
      const webhooks = [{ name: "mover.example", rules: [{ resources: ["pods/eviction"] }] }];
      t.add.object("validatingwebhookconfigurations", { metadata: { name: "mover" }, webhooks });
      const holds = new Set<string | undefined>();
      const onEvent = (event: RunEvent) => event.type === "step-waiting" && holds.add(event.hold?.code);
      const { result } = await t.run(WORKER, { onEvent });
      expect([result.outcome, t.cluster.get("pods", "apps/guest-0")?.spec?.nodeName]).toEqual(["done", "spare"]);
      expect([holds.has("eviction-denied"), holds.has("throttled"), holds.has("transient")]).toEqual([
        true,
        false,
        false,
      ]);
      expect(t.refusedCalls().length).toBeLessThan(10);
    },
  );
});

describe("a static pod", () => {
  const MIRROR = k8s("pod/kube-system/proxy-worker");
  function withStaticPod(cloud: CloudName) {
    const t = mysql(cloud);
    t.add.pod("kube-system/proxy-worker", { node: "worker", annotations: { "kubernetes.io/config.mirror": "1" } });
    return t;
  }

  it.each(["aws", "metal"] as const)("on %s is not reported gone while its machine runs on", async (cloud) => {
    const { plan, result } = await withStaticPod(cloud).run(WORKER);
    expect([result.outcome, plan.steps.some(({ address }) => address === MIRROR)]).toEqual(["done", false]);
    expect(codes(plan.warnings)).toEqual(expect.arrayContaining(["static-pod-stays", "machine-stays"]));
  });

  it("goes with its machine, and cannot be deleted by name", async () => {
    const t = withStaticPod("aws");
    expect(codes((await t.plan({ targets: [MIRROR] })).blockers)).toEqual(["static-pod"]);
    const { plan, vanished } = await t.run(WITH_MACHINE);
    expect([vanished.includes(MIRROR), codes(plan.warnings).filter((code) => code.endsWith("-stays"))]).toEqual([
      true,
      [],
    ]);
  });
});
