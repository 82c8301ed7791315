import { describe, expect, it } from "vitest";
import type { Built } from "../../sandbox/kubernetes/index.ts";
import { deletedBy } from "../support/engine.ts";
import { clusterOn, codes, k8s, mysql, WITH_MACHINE, WORKER, waitsFor } from "./support.ts";

type Setting = ReturnType<typeof clusterOn>;

const PROTECTED = { "teardown-protect": "true" };
const CLAIM = k8s("pvc/db/data");
const ownerOf = (kind: string, { key, uid }: Built, apiVersion = "v1") => ({
  apiVersion,
  kind,
  name: key.split("/").at(-1)!,
  uid,
});

describe.each<[string, string, (t: Setting) => unknown]>([
  ["disk", "DescribeVolumes", (t) => t.add.claim("shop/data", { tags: PROTECTED })],
  [
    "snapshot",
    "DescribeSnapshots",
    (t) => t.add.snapshot("shop/s", t.add.claim("db/data").diskId, { tags: PROTECTED }),
  ],
  ["balancer", "DescribeLoadBalancers", (t) => t.add.loadBalancer("shop/web", PROTECTED)],
])("a %s that the cloud will not show", (_, denied, build) => {
  const SHOP = { targets: [k8s("namespace/shop")] };

  it("blocks what would delete it, since it may be protected", async () => {
    const t = clusterOn("aws");
    t.add.node("worker");
    build(t);
    t.world.wire.faults = ({ action }) => (action.includes(denied) ? "forbidden" : undefined);
    expect(codes((await t.plan(SHOP)).blockers)).toEqual(["parts-unseen"]);
  });

  it("does not block a run that has no access to that cloud", async () => {
    const t = clusterOn("aws", { cloudAccess: false });
    t.add.node("worker");
    build(t);
    expect((await t.run(SHOP)).result.outcome).toBe("done");
  });
});

describe.each<[string, (t: Setting) => [string, ReturnType<typeof ownerOf>]]>([
  ["a node", (t) => ["node/old", ownerOf("Node", t.add.node("old"))]],
  ["another namespace", (t) => ["namespace/parent", ownerOf("Namespace", t.add.namespace("parent"))]],
  [
    "a cluster-scoped custom resource",
    (t) => {
      const type = t.add.definition("example.com/v1", "Tenant", "Cluster");
      return [`object/${type}/a`, ownerOf("Tenant", t.add.object(type, { metadata: { name: "a" } }), "example.com/v1")];
    },
  ],
])("a claim that %s owns", (_, build) => {
  function owned(labels?: Record<string, string>) {
    const t = clusterOn("aws");
    t.add.node("worker");
    const [target, owner] = build(t);
    const disk = t.addressOf(t.add.claim("db/data", { labels, ownerReferences: [owner] }).diskId);
    return { t, disk, request: { targets: [k8s(target)] } };
  }

  it("is in its plan, with its disk", async () => {
    const { t, disk, request } = owned();
    const { plan, result, vanished } = await t.run(request);
    expect([result.outcome, vanished, vanished.includes(disk)]).toEqual(["done", deletedBy(plan), true]);
  });

  it("keeps its owner if it is protected", async () => {
    const { t, request } = owned(PROTECTED);
    expect((await t.plan(request)).blockers).toMatchObject([{ heldBy: CLAIM }]);
  });
});

describe("a claim with two owners", () => {
  const [first, second] = [k8s("object/configmaps/db/a"), k8s("object/configmaps/db/b")];
  function shared() {
    const t = clusterOn("aws");
    t.add.node("worker");
    const owners = ["a", "b"].map((name) => t.add.object("configmaps", { metadata: { namespace: "db", name } }));
    t.add.claim("db/data", { ownerReferences: owners.map((owner) => ownerOf("ConfigMap", owner)) });
    return t;
  }

  it("blocks the deletion of both, but not of one", async () => {
    const t = shared();
    expect((await t.plan({ targets: [first, second] })).blockers[0]).toMatchObject({
      code: "last-owner",
      heldBy: CLAIM,
    });
    expect((await t.run({ targets: [first] })).vanished).toEqual([first]);
  });

  it.each([[[first, second, CLAIM]], [[k8s("namespace/db")]]])("goes with %s", async (targets) => {
    const { plan, result, vanished } = await shared().run({ targets });
    expect([result.outcome, vanished]).toEqual(["done", deletedBy(plan)]);
  });
});

describe.each([
  ["cluster.x-k8s.io/v1beta1", "Machine"],
  ["infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachine"],
])("a %s %s whose node is in this cluster", (apiVersion, kind) => {
  it("needs --include machines and the node, which is drained first", async () => {
    const t = mysql("aws");
    const type = t.add.definition(apiVersion, kind);
    const metadata = { namespace: "fleet", name: "m", finalizers: ["cluster.x-k8s.io/machine"] };
    t.add.object(type, { metadata, spec: { providerID: t.infrastructure.providerId(t.machineId) } });
    const [machine, node] = [k8s(`object/${type}/fleet/m`), k8s("node/worker")];
    expect(codes((await t.plan({ targets: [machine] })).blockers)).toContain("takes-machine");
    expect((await t.plan({ targets: [machine], include: ["machines"] })).blockers).toMatchObject([
      { code: "takes-node", heldBy: node },
    ]);
    const plan = await t.plan({ targets: [machine, node], include: ["machines"] });
    expect([plan.blockers, waitsFor(plan, `deleted:${machine}`, `drained:${node}`)]).toEqual([[], true]);
  });
});

it("a namespace that runs a storage driver is blocked by the claims of others, and outlives their volumes", async () => {
  const t = mysql("aws");
  const { key } = t.add.pod("storage/plugin-a", { node: "spare", controller: "DaemonSet" });
  t.cluster.edit("pods", key, (pod) => {
    Object.assign(pod.spec!, {
      volumes: [{ name: "socket", hostPath: { path: "/var/lib/kubelet/plugins/ebs.csi.aws.com/" } }],
    });
  });
  const storage = k8s("namespace/storage");
  expect((await t.plan({ targets: [storage] })).blockers).toMatchObject([{ code: "driver-in-use", heldBy: CLAIM }]);
  const { plan, result } = await t.run({ targets: [storage, k8s("namespace/db")] });
  const [plugin, volume] = [k8s("object/daemonsets.apps/storage/plugin"), k8s(`pv/${t.claim.volume.key}`)];
  expect([result.outcome, waitsFor(plan, `deleted:${plugin}`, `deleted:${volume}`)]).toEqual(["done", true]);
});

it("--include machines does not claim success for a machine that it cannot delete", async () => {
  const t = mysql("metal");
  const { plan, result } = await t.run(WITH_MACHINE);
  expect([result.outcome === "done", t.cluster.get("nodes", "worker")]).toEqual([false, undefined]);
  expect(JSON.stringify(plan.incomplete)).toContain("the machine of worker");
});

it("the cluster autoscaler is seen in a namespace of its own", async () => {
  const t = clusterOn("aws");
  t.add.node("worker", { labels: { "eks.amazonaws.com/nodegroup": "a" } });
  t.add.pod("cluster-autoscaler/cluster-autoscaler-x", { node: t.add.node("spare").key });
  expect(codes((await t.plan(WORKER)).blockers)).toEqual(["machine-managed"]);
});
