import { describe, expect, it } from "vitest";
import type { AwsSandbox } from "../../sandbox/aws/index.ts";
import { deletedBy } from "../support/engine.ts";
import { clusterOn, codes, k8s, mysql, WITH_MACHINE, WORKER, waitsFor } from "./support.ts";

const PROTECTED = { "teardown-protect": "" };
const goalsOf = (plan: { steps: readonly { goal: string }[] }) => plan.steps.map(({ goal }) => goal);

describe("a node whose kubelet is alive and posts Ready=False", () => {
  function ailing() {
    const t = mysql("aws");
    t.cluster.breakRuntime("worker");
    return t;
  }

  it("is drained within its budget, and never powered off", async () => {
    const t = ailing();
    t.add.budget("db/quorum", { app: "mysql" }, { minAvailable: 1 });
    // After five minutes, Kubernetes itself deletes the pods of a node that is not Ready.
    const { result, vanished } = await t.run(WORKER, { timeoutMs: 240_000 });
    expect(codes(result.stuck)).toEqual(["disruption-budget"]);
    expect([t.infrastructure.machineState(t.machineId), vanished]).toEqual(["running", []]);
  });

  it("finishes the drain if it recovers", async () => {
    const t = ailing();
    t.world.after(90_000, () => t.cluster.reviveKubelet("worker"));
    expect((await t.run(WORKER)).result.outcome).toBe("done");
    expect([t.infrastructure.machineState(t.machineId), t.cluster.harm]).toEqual(["running", []]);
  });

  it("gives the kubelet's words when its pods never end, and is fenced only with force", async () => {
    const t = ailing();
    expect((await t.run(WORKER)).result.stuck).toMatchObject([
      {
        code: "kubelet-unhealthy",
        reason: expect.stringContaining("container runtime is down"),
        remedy: expect.stringMatching(/node\/worker --force/),
      },
    ]);
    expect(goalsOf(await t.plan({ ...WORKER, assumeFenced: true }))).not.toContain("tainted");
    expect(t.infrastructure.machineState(t.machineId)).toBe("running");
    const { plan, result } = await t.run({ ...WORKER, force: true });
    expect(plan.warnings.find(({ code }) => code === "node-fenced")?.message).toContain("because of --force");
    expect([result.outcome, t.infrastructure.machineState(t.machineId), t.cluster.harm]).toEqual([
      "done",
      "stopped",
      [],
    ]);
  });

  it("is not powered off by a plan that was made while it was silent", async () => {
    const t = mysql("aws");
    t.cluster.makeUnreachable("worker");
    const plan = await t.plan(WORKER);
    t.cluster.reviveKubelet("worker");
    t.cluster.breakRuntime("worker");
    expect([codes((await t.apply(plan)).stuck).at(0), t.writes()]).toEqual(["node-came-back", []]);
  });
});

describe("a node that is Ready=Unknown", () => {
  function dead() {
    const t = mysql("aws");
    t.cluster.makeUnreachable("worker");
    return t;
  }

  it("is fenced by a plan that says why, since when, and over which budgets", async () => {
    const t = dead();
    t.add.budget("db/quorum", { app: "mysql" }, { minAvailable: 1 });
    const since = t.cluster.get("nodes", "worker")!.status!.conditions![0]!.lastTransitionTime;
    const { message } = (await t.plan(WORKER)).warnings.find(({ code }) => code === "node-fenced")!;
    for (const words of [since, "Kubelet stopped posting", "Lease", "db/quorum"]) expect(message).toContain(words);
  });

  it("is drained while its Lease is being renewed", async () => {
    const t = dead();
    t.cluster.edit("leases", "kube-node-lease/worker", ({ spec }) => {
      spec!.renewTime = new Date(t.clock.now()).toISOString();
    });
    const goals = goalsOf(await t.plan(WORKER));
    expect([goals.includes("cordoned"), goals.includes("stopped")]).toEqual([true, false]);
  });

  it("names the rule to add when its Lease may not be read, unless it is off already", async () => {
    const t = dead();
    t.cluster.denies(({ resource }) => resource === "leases");
    const request = { ...WORKER, include: ["hidden" as const] };
    expect((await t.plan(request)).blockers).toMatchObject([{ remedy: expect.stringContaining("list on leases") }]);
    t.cluster.powerOff("worker");
    const { plan, vanished } = await t.run(request);
    expect([vanished, plan.warnings.map(({ message }) => message).join()]).toEqual([
      expect.arrayContaining([k8s("node/worker")]),
      expect.stringContaining("may not list leases.coordination.k8s.io"),
    ]);
  });

  it.each([
    ["a pod on it is protected", "now-protected", "db/mysql-0"],
    ["a DaemonSet pod on it is protected", "now-protected", "kube-system/agent-a"],
    ["a pod is bound to it", "newcomer", undefined],
  ])("is left running if, after the plan, %s", async (_, code, pod) => {
    const t = dead();
    const plan = await t.plan(WORKER);
    if (pod) t.cluster.edit("pods", pod, ({ metadata }) => Object.assign(metadata, { annotations: PROTECTED }));
    else t.add.pod("db/late", { node: "worker" });
    expect(codes((await t.apply(plan)).stuck)).toContain(code);
    expect([t.infrastructure.machineState(t.machineId), t.writes()]).toEqual(["running", []]);
  });

  it("is not handed to a fence program while its instance is protected, or would be replaced", async () => {
    for (const [tags, code] of [
      [PROTECTED, "protected"],
      [{ "aws:autoscaling:groupName": "workers" }, "machine-managed"],
    ] as const) {
      const t = clusterOn("aws");
      t.add.node("worker", { tags });
      t.cluster.makeUnreachable("worker");
      expect(codes((await t.plan({ ...WORKER, fenceCommand: "/bin/true" })).blockers)).toEqual([code]);
    }
  });

  it("is stopped only after the live Node of the same machine has been drained", async () => {
    const t = dead();
    t.add.node("renamed", { machine: t.machineId });
    expect((await t.plan(WORKER)).blockers).toMatchObject([{ remedy: expect.not.stringContaining("--assume-fenced") }]);
    const plan = await t.plan({ targets: [k8s("node/worker"), k8s("node/renamed")] });
    expect(waitsFor(plan, `stopped:${t.addressOf(t.machineId)}`, `drained:${k8s("node/renamed")}`)).toBe(true);
  });

  it("on an instance that cannot be stopped, is fenced by deleting that, and only when asked", async () => {
    const t = clusterOn("aws");
    const machine = (t.cloud as AwsSandbox).build.instance({ spot: "one-time" });
    t.add.node("worker", { machine });
    t.add.node("spare");
    t.add.pod("db/mysql-0", { node: "worker", claims: [t.add.claim("db/data").key] });
    t.cluster.makeUnreachable("worker");
    expect(codes((await t.plan(WORKER)).blockers)).toEqual(["cannot-stop"]);
    const { result } = await t.run({ ...WITH_MACHINE, targets: [...WORKER.targets, k8s("namespace/db")] });
    expect([result.outcome, t.infrastructure.machineState(machine)]).toEqual(["done", "gone"]);
    expect([t.cluster.harm, t.refusedCalls()]).toEqual([[], []]);
  });
});

describe("a filter", () => {
  const POOL = { targets: ["kubernetes:node"], tags: { pool: "x" } };
  function pool(dead: number) {
    const t = clusterOn("aws");
    for (let n = 0; n < 6; n++) t.add.node(`node-${n}`, { labels: n < 3 ? { pool: "x" } : {} });
    for (let n = 0; n < dead; n++) t.cluster.makeUnreachable(`node-${n}`);
    return t;
  }

  it.each([2, 6])("fences nothing while %i of 6 nodes are not Ready, though a name does", async (dead) => {
    const t = pool(dead);
    expect(new Set(codes((await t.plan(POOL)).blockers))).toEqual(new Set(["cluster-partitioned"]));
    expect((await t.run({ targets: [k8s("node/node-0")] })).result.outcome).toBe("done");
  });

  it("fences nothing if the cluster falls apart after the plan", async () => {
    const t = pool(1);
    const plan = await t.plan(POOL);
    for (const node of ["node-4", "node-5"]) t.cluster.makeUnreachable(node);
    expect(codes((await t.apply(plan)).stuck)).toContain("cluster-partitioned");
    expect(t.writes().filter(({ cloud }) => cloud === "aws")).toEqual([]);
  });

  it("fences one dead node, and does not take the nodes that it removes for a partition", async () => {
    const t = pool(1);
    expect((await t.run({ ...POOL, include: ["machines"] })).result.outcome).toBe("done");
    expect(t.cluster.list("nodes")).toHaveLength(3);
  });
});

describe("a control-plane or etcd node", () => {
  it.each([
    { "node-role.kubernetes.io/control-plane": "" },
    { "node-role.kubernetes.io/master": "" },
    { "node-role.kubernetes.io/etcd": "true" },
    { "node-role.kubernetes.io/controlplane": "true" },
    { "kubernetes.io/role": "master" },
    { "node.kubernetes.io/microk8s-controlplane": "microk8s-controlplane" },
    { "juju-application": "kubernetes-control-plane" },
  ] as Record<string, string>[])("with %j is a lock", async (labels) => {
    const t = clusterOn();
    t.add.node("worker", { labels });
    expect(codes((await t.plan(WORKER)).blockers)).toEqual(["locked"]);
    expect((await t.run({ ...WORKER, unlock: true })).result.outcome).toBe("done");
  });

  it("is known by its etcd pod, and a worker's role is no lock", async () => {
    const t = clusterOn();
    t.add.node("worker", { labels: { "node-role.kubernetes.io/worker": "", "node-role.kubernetes.io/etcd": "false" } });
    expect((await t.plan(WORKER)).blockers).toEqual([]);
    t.add.pod("kube-system/etcd-worker", {
      node: "worker",
      labels: { component: "etcd" },
      annotations: { "kubernetes.io/config.mirror": "1" },
    });
    expect(codes((await t.plan(WORKER)).blockers)).toEqual(["locked"]);
  });

  it("keeps its machine until the other nodes are drained", async () => {
    const t = mysql("aws");
    const { machineId } = t.add.node("master", { labels: { "node-role.kubernetes.io/master": "" } });
    const plan = await t.plan({ ...WITH_MACHINE, targets: [k8s("node/master"), k8s("node/worker")], unlock: true });
    expect(deletedBy(plan)).toContain(t.addressOf(machineId));
    expect(waitsFor(plan, `deleted:${t.addressOf(machineId)}`, `drained:${k8s("node/worker")}`)).toBe(true);
  });
});

it.each([
  [{}, []],
  [{ claims: ["data"] }, ["not-fenced"]],
  ...["iscsi", "fc", "rbd"].map((type): [object, string[]] => [
    { spec: { volumes: [{ name: "data", [type]: {} }] } },
    ["not-fenced"],
  ]),
])("a node that a run has closed, whose server is not found and whose pod has %j", async (storage, blockers) => {
  const t = clusterOn("openstack");
  const { machineId } = t.add.node("worker", { annotations: { "teardown-removing": "true" } });
  t.add.node("spare");
  t.add.claim("db/data");
  t.add.pod("db/late", { node: "worker", ...storage });
  t.cluster.edit("nodes", "worker", ({ spec }) => Object.assign(spec!, { unschedulable: true }));
  t.cluster.makeUnreachable("worker");
  t.infrastructure.deleteMachine(machineId!);
  await t.clock.advance(60_000);
  const plan = await t.plan(WITH_MACHINE);
  expect(codes(plan.blockers)).toEqual(blockers);
  if (blockers.length === 0) expect((await t.apply(plan)).outcome).toBe("done");
});
