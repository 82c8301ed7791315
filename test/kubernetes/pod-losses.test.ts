// Pods that a drain would destroy, where it is meant to move them.
import { expect, it } from "vitest";
import type { PodOptions } from "../../sandbox/kubernetes/builder.ts";
import type { TeardownRequest } from "../../src/index.ts";
import { clusterOn, codes, k8s, WORKER } from "./support.ts";

const SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const [BARE, LOCAL] = ["pod-without-controller", "pod-with-local-data"];
const scratch = (emptyDir = {}): PodOptions => ({
  controller: "ReplicaSet",
  spec: { volumes: [{ name: "cache", emptyDir }] },
});
const also = (target: string) => ({ targets: [...WORKER.targets, k8s(target)] });

function nodeWith(pod: PodOptions) {
  const t = clusterOn();
  for (const name of ["worker", "spare"]) t.add.node(name);
  t.add.pod("shop/app-0", { node: "worker", ...pod });
  return t;
}

it.each<[string, PodOptions, Partial<TeardownRequest>, string]>([
  ["no controller", {}, {}, BARE],
  ["no controller, whatever other flags say", {}, { include: ["data"], force: true, unlock: true }, BARE],
  ["an emptyDir", scratch(), {}, LOCAL],
  ["another emptyDir than it lists", { ...scratch(), annotations: { [`${SAFE}-local-volumes`]: "tmp" } }, {}, LOCAL],
])("a drain is refused for a pod with %s", async (_, pod, request, code) => {
  const { blockers } = await nodeWith(pod).plan({ ...WORKER, ...request });
  expect(blockers).toMatchObject([{ code, address: k8s("pod/shop/app-0") }]);
});

it.each<[string, PodOptions, Partial<TeardownRequest>]>([
  ["--include pods", {}, { include: ["pods"] }],
  ["--include data", scratch(), { include: ["data"] }],
  ["the pod named", {}, also("pod/shop/app-0")],
  ["its namespace named", {}, also("namespace/shop")],
  ["its controller named", scratch(), also("object/replicasets.apps/shop/app")],
  ["a pod that has finished", { phase: "Succeeded" }, {}],
  ["a DaemonSet's emptyDir", { ...scratch(), controller: "DaemonSet" }, {}],
  ["an emptyDir in memory", scratch({ medium: "Memory" }), {}],
  ["a pod that is safe to evict", { annotations: { [SAFE]: "true" } }, {}],
  ["a volume that is safe to lose", { ...scratch(), annotations: { [`${SAFE}-local-volumes`]: "tmp, cache" } }, {}],
])("a drain goes ahead with %s", async (_, pod, request) => {
  expect((await nodeWith(pod).run({ ...WORKER, ...request })).result.outcome).toBe("done");
});

it("a pod that is taken from its controller after the plan is not evicted, and its node is not cordoned", async () => {
  const t = nodeWith({ controller: "ReplicaSet" });
  const plan = await t.plan(WORKER);
  t.cluster.edit("pods", "shop/app-0", ({ metadata }) => delete metadata.ownerReferences);
  expect([codes((await t.apply(plan)).stuck), t.writes()]).toEqual([[BARE], []]);
});
