import { describe, expect, it } from "vitest";
import { clusterOn, k8s } from "./support.ts";

type Cluster = ReturnType<typeof clusterOn>;

async function causesOf(t: Cluster, target: string) {
  const { holders } = await t.explain(k8s(target));
  expect(t.writes()).toEqual([]);
  return holders.flatMap(({ address, cause }) => (cause ? { address, ...cause } : []));
}

async function leaksOf(t: Cluster, ...clouds: string[]) {
  const { leaks, incomplete } = await t.clock.run(t.teardown.scan(clouds));
  expect([incomplete, t.writes()]).toEqual([[], []]);
  return leaks.map(({ address }) => address);
}

function mysql(cloud?: "aws") {
  const t = clusterOn(cloud);
  const tags = { "kubernetes.io/cluster/blue": "owned" };
  for (const node of ["old", "new"]) t.add.node(node, { tags });
  return { ...t, tags, claim: t.add.claim("db/data", { tags }) };
}

describe("explain", () => {
  it("leads from a pod that cannot attach to the stale attachment", async () => {
    const t = mysql();
    const address = k8s(`volumeattachment/${t.add.attachment(t.claim.volume.key, "old").key}`);
    t.add.pod("db/mysql-1", { node: "new", claims: ["data"], phase: "Pending" });
    expect(await causesOf(t, "pod/db/mysql-1")).toMatchObject([
      {
        address,
        code: "stale",
        remedy: `teardown apply ${address}`,
        native: expect.stringMatching(/^kubectl .* delete/),
      },
    ]);
  });

  it.each([true, false])("leads from it to the dead node that holds the volume (Terminating: %s)", async (deleted) => {
    const t = mysql();
    t.add.pod("db/mysql-0", { node: "old", claims: ["data"] });
    t.cluster.makeUnreachable("old");
    if (deleted) t.cluster.delete("pods", "db/mysql-0");
    t.add.pod("db/mysql-1", { node: "new", claims: ["data"], phase: "Pending" });
    expect(await causesOf(t, "pod/db/mysql-1")).toMatchObject([
      { code: "node-unreachable", remedy: expect.stringContaining(`teardown apply ${k8s("node/old")}`) },
    ]);
  });

  it("names what remains in a Terminating namespace, and its finalizer", async () => {
    const t = clusterOn();
    const type = t.add.definition("example.com/v1", "Widget");
    t.add.object(type, { metadata: { namespace: "ci", name: "w", finalizers: ["example.com/cleanup"] } });
    t.cluster.delete("namespaces", "ci");
    await t.clock.advance(60_000);
    expect(await causesOf(t, "namespace/ci")).toMatchObject([
      { address: k8s("object/widgets.example.com/ci/w"), evidence: expect.stringContaining("example.com/cleanup") },
    ]);
  });

  it("names the API service that keeps a namespace Terminating, without long retries", async () => {
    const t = clusterOn();
    t.add.namespace("ci");
    t.add.unavailableApi();
    t.cluster.delete("namespaces", "ci");
    await t.clock.advance(60_000);
    const startedAt = t.clock.now();
    expect(await causesOf(t, "namespace/ci")).toMatchObject([
      { code: "api-service-unavailable", evidence: expect.stringContaining("metrics.k8s.io") },
    ]);
    expect(t.clock.now() - startedAt).toBeLessThan(3000);
  });

  const PRE_DRAIN = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup";
  const PRE_TERMINATE = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/ports";
  const annotations = { [PRE_DRAIN]: "a", [PRE_TERMINATE]: "b" };
  const lifecycleHooks = {
    preDrain: [{ name: "quorum", owner: "etcd" }],
    preTerminate: [{ name: "ports", owner: "x" }],
  };
  it.each([
    [
      "cluster.x-k8s.io/v1beta2",
      { type: "Deleting", status: "True", reason: "WaitingForPreTerminateHook" },
      PRE_TERMINATE,
    ],
    ["cluster.x-k8s.io/v1beta1", { type: "PreDrainDeleteHookSucceeded", status: "False" }, PRE_DRAIN],
    ["cluster.x-k8s.io/v1beta2", { type: "Deleting", status: "True", reason: "DrainingNode" }, "budget db/quorum"],
    ["machine.openshift.io/v1beta1", { type: "Terminable", status: "False" }, "pre-drain hook quorum"],
    ["machine.openshift.io/v1beta1", { type: "Drained", status: "True" }, "pre-terminate hook ports"],
  ])("says what holds a %s Machine with %j", async (apiVersion, condition, expected) => {
    const t = mysql();
    t.add.pod("db/mysql-0", { node: "old", labels: { app: "mysql" } });
    t.add.budget("db/quorum", { app: "mysql" }, { minAvailable: 1 });
    const type = t.add.definition(apiVersion, "Machine");
    const isOpenShift = apiVersion.includes("openshift");
    t.add.object(type, {
      metadata: { namespace: "machines", name: "m", finalizers: ["machine.x/y"], ...(!isOpenShift && { annotations }) },
      spec: isOpenShift ? { lifecycleHooks } : {},
      status: { phase: "Deleting", nodeRef: { name: "old" }, conditions: [condition] },
    });
    t.cluster.delete(type, "machines/m");
    await t.clock.advance(60_000);
    expect((await causesOf(t, "machine/machines/m")).at(-1)?.evidence).toContain(expected);
  });
});

it.each([
  ["labels", "label"],
  ["annotations", "annotation"],
])("protection in an object's %s is called by that word: %s", async (field, noun) => {
  const t = clusterOn();
  t.add.namespace("ci");
  t.add.object("configmaps", { metadata: { namespace: "ci", name: "c", [field]: { "teardown-protect": "yes" } } });
  const target = "object/configmaps/ci/c";
  const texts = [(await t.plan({ targets: [k8s(target)] })).blockers, await causesOf(t, target)];
  expect(JSON.stringify(texts).match(/teardown-protect \w+/g)).toEqual(Array(4).fill(`teardown-protect ${noun}`));
});

describe("scan", () => {
  it("finds nothing in a healthy cluster, and then each thing that is planted", async () => {
    const t = mysql("aws");
    t.add.pod("db/mysql-0", { node: "new", claims: ["data"] });
    const idle = t.add.claim("db/idle", { tags: t.tags });
    const retained = t.add.claim("db/old", { reclaimPolicy: "Retain" });
    t.add.loadBalancer("db/web");
    await t.clock.advance(700_000);
    expect(await leaksOf(t, "kubernetes", "aws")).toEqual([]);

    const stale = t.add.attachment(idle.volume.key, "new");
    t.cluster.delete("persistentvolumeclaims", "db/old");
    t.add.pod("db/stuck", { node: "old" });
    t.cluster.makeUnreachable("old");
    t.cluster.delete("pods", "db/stuck");
    const forgotten = t.infrastructure.createMachine("forgotten", t.tags);
    await t.clock.advance(700_000);
    expect(await leaksOf(t, "kubernetes", "aws")).toEqual([
      t.addressOf(forgotten),
      ...["node/old", "pod/db/stuck", `pv/${retained.volume.key}`, `volumeattachment/${stale.key}`].map(k8s),
    ]);
  });
});
