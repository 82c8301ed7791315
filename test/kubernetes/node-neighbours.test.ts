import { describe, expect, it } from "vitest";
import type { NodeOptions } from "../../sandbox/kubernetes/builder.ts";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, type CloudName, clusterOn, codes, k8s, WITH_MACHINE, WORKER } from "./support.ts";

const PROTECTED = { "teardown-protect": "" };

function worker(options: NodeOptions = {}, cloud: CloudName = "aws", access?: Parameters<typeof clusterOn>[1]) {
  const t = clusterOn(cloud, access);
  const machineId = t.add.node("worker", options).machineId!;
  t.add.node("spare");
  t.add.pod("db/mysql-0", { node: "worker", claims: [t.add.claim("db/data").key], controller: "StatefulSet" });
  return { ...t, machineId, machine: t.addressOf(machineId), state: () => t.infrastructure.machineState(machineId) };
}

describe("a Karpenter node", () => {
  it.each([
    [WORKER, "Ready"],
    [WORKER, "dead"],
    [WITH_MACHINE, "Ready"],
    [WITH_MACHINE, "dead"],
  ])("takes its instance along, and the plan says so (%j, %s)", async (request, health) => {
    const t = worker({ manager: "karpenter" });
    if (health === "dead") t.cluster.makeUnreachable("worker");
    const { plan, result, vanished } = await t.run(request);
    expect([result.stuck, t.state(), t.cluster.harm]).toEqual([[], "gone", []]);
    expect(deletedBy(plan)).toEqual(expect.arrayContaining(vanished));
  });

  it.each([WORKER, WITH_MACHINE])("is refused while its instance is kept or protected (%j)", async (request) => {
    const t = worker({ manager: "karpenter" });
    expect((await t.plan({ ...request, keep: [t.machine] })).blockers).toMatchObject([{ heldBy: t.machine }]);
    const guarded = worker({ manager: "karpenter", tags: PROTECTED });
    expect((await guarded.plan(request)).blockers).toMatchObject([{ heldBy: guarded.machine }]);
  });

  it("is refused when its instance cannot be checked", async () => {
    const t = worker({ manager: "karpenter" }, "aws", { cloudAccess: false });
    expect(codes((await t.plan(WORKER)).blockers)).toEqual(["machine-not-found"]);
    const unknownCloud = worker({ manager: "karpenter" }, "metal");
    expect(codes((await unknownCloud.plan(WORKER)).blockers)).toEqual(["machine-managed"]);
    expect((await unknownCloud.plan(WITH_MACHINE)).blockers).toEqual([]);
  });

  it("stays if Karpenter takes it over after the plan", async () => {
    const t = worker();
    const plan = await t.plan(WORKER);
    t.cluster.edit("nodes", "worker", ({ metadata }) =>
      Object.assign(metadata, { finalizers: ["karpenter.sh/termination"] }),
    );
    expect((await t.apply(plan)).outcome).not.toBe("done");
    expect(t.cluster.get("nodes", "worker")?.metadata.deletionTimestamp).toBeUndefined();
  });
});

describe("a node whose machine another controller may delete", () => {
  it.each(["cluster-api", "openshift"] as const)("under %s, goes only with --include machines", async (manager) => {
    const t = worker({ manager }, "openstack");
    expect((await t.plan(WORKER)).blockers).toMatchObject([
      { code: "machine-managed", remedy: expect.stringMatching(/--include machines.*delete machines\./) },
    ]);
    expect(codes((await t.plan({ ...WITH_MACHINE, keep: [t.machine] })).blockers)).toEqual(["machine-managed"]);
    expect([(await t.run(WITH_MACHINE)).result.outcome, t.state()]).toEqual(["done", "gone"]);
  });

  it("is kept by its protected Machine", async () => {
    const t = worker({ manager: "openshift" });
    const type = t.add.definition("machine.openshift.io/v1beta1", "Machine");
    t.add.object(type, { metadata: { namespace: "openshift-machine-api", name: "worker", labels: PROTECTED } });
    expect(codes((await t.plan(WITH_MACHINE)).blockers)).toEqual(["needed-by-kept"]);
  });

  it("in a node group is refused only while the cluster autoscaler runs", async () => {
    const t = worker({ labels: { "eks.amazonaws.com/nodegroup": "blue" } });
    expect((await t.plan(WORKER)).blockers).toEqual([]);
    t.add.pod("kube-system/cluster-autoscaler-5d7f", { node: "spare" });
    expect(codes((await t.plan(WORKER)).blockers)).toEqual(["machine-managed"]);
  });

  it("in an Auto Scaling group is not stopped as if it would stay", async () => {
    const t = worker({ tags: { "aws:autoscaling:groupName": "workers" } });
    expect((await t.plan(WORKER)).blockers).toEqual([]);
    t.cluster.makeUnreachable("worker");
    expect((await t.plan(WORKER)).blockers).toMatchObject([
      { code: "machine-managed", reason: expect.stringContaining("workers") },
    ]);
    expect((await t.run(WITH_MACHINE)).result.outcome).toBe("done");
  });
});

it("a pod that is kept keeps the instance that it runs on", async () => {
  const t = worker();
  const plan = await t.plan({ targets: [t.machine], keep: [k8s("pod/db/mysql-0")] });
  expect(plan.blockers).toMatchObject([{ code: "needed-by-kept", heldBy: k8s("pod/db/mysql-0") }]);
});

describe("a local volume", () => {
  function withLocal(reclaimPolicy: "Delete" | "Retain", ...args: Parameters<typeof worker>) {
    const t = clusterOn(args[1] ?? "aws");
    const machineId = t.add.node("worker", args[0]).machineId!;
    t.add.node("spare");
    t.add.localClaim("db/other", "spare");
    const { volume } = t.add.localClaim("db/fast", "worker", { reclaimPolicy });
    t.add.pod("db/cache-0", { node: "worker", claims: ["fast"], controller: "StatefulSet" });
    const edit = (change: (draft: any) => unknown) => t.cluster.edit("persistentvolumes", volume.key, change);
    return { ...t, machineId, edit, pv: k8s(`pv/${volume.key}`) };
  }

  it.each(CLOUDS)("on %s is a blocker when its machine goes, until it is named", async (cloud) => {
    const t = withLocal("Retain", {}, cloud);
    for (const include of [["machines"], ["machines", "data"]] as const) {
      expect((await t.plan({ ...WORKER, include, cascade: true })).blockers).toMatchObject([
        { code: "local-volume", heldBy: t.pv, remedy: expect.stringContaining(`${k8s("pvc/db/fast")} ${t.pv}`) },
      ]);
    }
    const { result } = await t.run({ ...WITH_MACHINE, targets: [...WORKER.targets, k8s("pvc/db/fast"), t.pv] });
    expect([result.stuck, t.infrastructure.machineState(t.machineId), t.cluster.harm]).toEqual([[], "gone", []]);
  });

  it("with the policy Delete goes with --include data", async () => {
    const t = withLocal("Delete");
    expect(codes((await t.plan(WITH_MACHINE)).blockers)).toEqual(["local-volume"]);
    const { result, vanished } = await t.run({ ...WORKER, include: ["machines", "data"] });
    expect([result.stuck, t.cluster.harm, t.cluster.list("persistentvolumes").length]).toEqual([[], [], 1]);
    expect(vanished).toContain(t.pv);
  });

  it.each([WORKER, WITH_MACHINE])("that is protected keeps its node, before or after the plan (%j)", async (base) => {
    const t = withLocal("Delete");
    const request = { ...base, include: [...("include" in base ? base.include : []), "data" as const] };
    const plan = await t.plan(request);
    t.edit(({ metadata }) => Object.assign(metadata, { labels: PROTECTED }));
    expect((await t.plan(request)).blockers).toMatchObject([{ code: "needed-by-kept", heldBy: t.pv }]);
    expect([(await t.apply(plan)).outcome === "done", t.writes()]).toEqual([false, []]);
  });

  it("is named when its machine stays, and keeps a machine that is selected in its cloud", async () => {
    const t = withLocal("Retain");
    const plan = await t.plan(WORKER);
    expect([plan.blockers, codes(plan.warnings).includes("local-volume-stranded")]).toEqual([[], true]);
    const both = await t.plan({ targets: [...WORKER.targets, t.addressOf(t.machineId)] });
    expect(both.blockers).toMatchObject([{ heldBy: t.pv }]);
  });

  it.each<[string, NodeOptions]>([
    ["Karpenter would terminate its machine", { manager: "karpenter" }],
    ["TopoLVM would delete its claim", { finalizers: ["topolvm.io/node"] }],
  ])("is a blocker when %s", async (_, options) => {
    expect(codes((await withLocal("Delete", options).plan(WORKER)).blockers)).toEqual(["local-volume"]);
  });

  it.each([
    ["aws", ["local-volume"]],
    ["openstack", []],
  ] as const)("on %s, when its machine is to be stopped, gives the blockers %j", async (cloud, expected) => {
    const t = withLocal("Retain", {}, cloud);
    t.cluster.makeUnreachable("worker");
    expect(codes((await t.plan(WORKER)).blockers)).toEqual(expected);
  });

  const pinnedBy = (key: string, ...values: string[]) => ({
    required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "In", values }] }] },
  });
  const csi = { driver: "lvm.example", volumeHandle: "lv-1" };

  it.each([
    ["a driver's node label", { csi, nodeAffinity: pinnedBy("openebs.io/nodeid", "n1") }, 1],
    ["any label of a local path", { local: {}, nodeAffinity: pinnedBy("rack", "r1") }, 1],
    ["the pod of a host path", { hostPath: {} }, 1],
    ["a driver's rack", { csi, nodeAffinity: pinnedBy("rack", "r1") }, 0],
    [
      "a node with a replica elsewhere",
      { csi, nodeAffinity: pinnedBy("kubernetes.io/hostname", "worker", "spare") },
      0,
    ],
  ])("that is tied to %s", async (_, source, blockers) => {
    const t = withLocal("Retain", { labels: { "openebs.io/nodeid": "n1", rack: "r1" } });
    t.edit(({ spec }) => Object.assign(spec, { local: undefined, nodeAffinity: undefined }, source));
    expect((await t.plan(WITH_MACHINE)).blockers).toHaveLength(blockers);
  });

  it("is a blocker when all of its replicas go", async () => {
    const t = withLocal("Retain");
    t.add.node("second");
    const nodeAffinity = pinnedBy("kubernetes.io/hostname", "worker", "second");
    t.edit(({ spec }) => Object.assign(spec, { local: undefined, csi, nodeAffinity }));
    const plan = await t.plan({ ...WITH_MACHINE, targets: [...WORKER.targets, k8s("node/second")] });
    expect(codes(plan.blockers)).toEqual(["local-volume", "local-volume"]);
  });
});

it.each(CLOUDS)(
  "the parts of a machine on %s are found after the cloud controller has deleted its Node",
  async (cloud) => {
    const t = clusterOn(cloud);
    t.add.node("spare");
    const build = (t.cloud as any).build;
    const before = t.addresses();
    const machine = cloud === "aws" ? build.instance() : build.machine("worker").server.id;
    if (cloud === "aws") build.networkInterface({ instance: machine });
    t.add.node("worker", { machine, manager: "cloud-controller" });
    const planned = deletedBy(await t.plan(WITH_MACHINE));
    const [stop, instance] = [new AbortController(), t.addressOf(machine)];
    const onEvent = (event: any) => event.type === "step-done" && event.address === instance && stop.abort();
    await t.run(WITH_MACHINE, { signal: stop.signal, onEvent });
    t.journals.texts.clear();
    await t.plan(WITH_MACHINE);
    await t.clock.advance(120_000);
    const left = () => t.addresses().filter((address) => planned.includes(address) && !before.includes(address));
    expect([t.cluster.get("nodes", "worker"), left().length > 0]).toEqual([undefined, true]);
    expect((await t.run(WITH_MACHINE)).result.outcome).toBe("done");
    expect(left()).toEqual([]);
  },
);
