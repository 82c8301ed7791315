import { describe, expect, test } from "vitest";
import { juju as provider } from "../../providers/juju/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { JujuSandbox, type JujuVersion } from "../../sandbox/juju/index.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import { deletedBy, engineOn, virtualWorld } from "../support/engine.ts";
import { blockersOf, MODEL } from "./support.ts";

const DB = "juju@maas:application/admin/shop/db";
const labels = { "teardown-protect": "true" };

function shop(storageGiB?: number, version?: JujuVersion) {
  const world = virtualWorld();
  const cluster = new KubernetesSandbox(world);
  const juju = new JujuSandbox(world, { version });
  const model = juju.addModel("maas", "shop", { type: "caas", cluster });
  model.deploy("db", { units: 2, storageGiB });
  cluster.add.node("n");
  cluster.add.object("configmaps", { metadata: { namespace: "shop", name: "theirs" } });
  cluster.add.pod("shop/visitor", { node: "n" });
  const protect = (type: string, key: string) =>
    cluster.edit(type, key, ({ metadata }) => Object.assign(metadata, { labels: { ...metadata.labels, ...labels } }));
  const exists = () => juju.controller("maas").models.has(model.state.uid);
  return {
    world,
    cluster,
    juju,
    model,
    protect,
    exists,
    ...engineOn(world, [juju, cluster], [provider(), kubernetes()]),
  };
}

describe("the namespace of a Kubernetes model", () => {
  test("is in the plan with all that it holds, and none of it is touched while Juju may need it", async () => {
    const { run, cluster, juju, exists } = shop(1);
    const seen: unknown[] = [];
    juju.onExchange = ({ request }) =>
      request === "DestroyModels" && seen.push(cluster.get("pods", "shop/visitor")?.metadata);
    const { plan, result, vanished } = await run({ targets: [MODEL], include: ["volumes"] });
    expect([result.outcome, exists(), cluster.get("namespaces", "shop")]).toEqual(["done", false, undefined]);
    expect(deletedBy(plan)).toEqual(vanished);
    expect(vanished.join()).toMatch(/configmaps\/shop\/theirs.*pod\/shop\/visitor/);
    expect(seen).toEqual([expect.not.objectContaining({ deletionTimestamp: expect.anything() })]);
    expect(seen[0]).toBeDefined();
  });

  describe.each([
    ["namespaces", "shop"],
    ["configmaps", "shop/theirs"],
    ["pods", "shop/visitor"],
  ])("keeps the model if %s %s is protected", (type, key) => {
    test("before the plan", async () => {
      const { plan, protect } = shop();
      protect(type, key);
      expect(blockersOf(await plan({ targets: [MODEL] }))).toContain(`needed-by-kept ${MODEL}`);
    });

    test("during a run that has to force", async () => {
      const { run, protect, juju, exists, cluster, model } = shop();
      model.state.units.get("db/0")!.unremovable = type === "pods";
      juju.onExchange = ({ request }) => request === "DestroyApplication" && protect(type, key);
      const { result } = await run({ targets: [MODEL], force: true, forceAfter: "10s" }, { timeoutMs: 90_000 });
      expect([result.outcome, exists(), model.state.dying]).toEqual(["left", true, undefined]);
      expect(cluster.get(type, key)).toBeDefined();
    });
  });

  test("keeps the model if it has gained a claim since the plan", async () => {
    const { plan, apply, cluster, exists } = shop();
    const made = await plan({ targets: [MODEL] });
    cluster.add.localClaim("shop/late", "n");
    expect([(await apply(made)).outcome, exists()]).toEqual(["left", true]);
  });

  test("has a kept volume set to Retain before Juju deletes it", async () => {
    const { plan, cluster } = shop();
    cluster.add.claim("shop/data", { volume: "theirs" });
    const { steps } = await plan({ targets: [MODEL], keep: ["kubernetes:pv/theirs"] });
    const preserved = steps.find(({ goal }) => goal === "preserved");
    expect(steps.find(({ address }) => address === MODEL)?.after.map(({ step }) => step)).toContain(preserved?.id);
  });

  test("is a blocker, even with force, where no cluster or the wrong one is reached", async () => {
    const { world, juju, cluster, plan } = shop();
    const request = { targets: [MODEL], force: true };
    const blocked = [`namespace-unseen ${MODEL}`];
    expect(blockersOf(await engineOn(world, [juju], [provider(), kubernetes()]).plan(request))).toEqual(blocked);
    cluster.edit("namespaces", "shop", ({ metadata }) =>
      Object.assign(metadata.annotations!, { "model.juju.is/id": "another" }),
    );
    const namesake = await plan(request);
    expect([blockersOf(namesake), deletedBy(namesake).filter((each) => !each.startsWith("juju"))]).toEqual([
      blocked,
      [],
    ]);
    juju.addModel("maas", "far", { type: "caas" });
    expect((await plan({ targets: ["juju:model/far"] })).blockers).toMatchObject([{ code: "namespace-unseen" }]);
  });

  test("does not block a model that is already dying, but is not said to be gone either", async () => {
    const { world, juju, model } = shop();
    model.state.dying = true;
    const { blockers, incomplete } = await engineOn(world, [juju], [provider()]).plan({ targets: [MODEL] });
    expect([blockers, incomplete.length]).toEqual([[], 1]);
  });
});

/** Gives the cluster what charms make: objects with these labels, and a stranger's resource of their definition. */
function addCharmed({ cluster }: ReturnType<typeof shop>, own: Record<string, string>) {
  const define = (kind: string, scope: "Namespaced" | "Cluster", more?: Record<string, string>) => {
    const type = cluster.add.definition("example.com/v1", kind, scope);
    if (more)
      cluster.edit("customresourcedefinitions", type, ({ metadata }) => Object.assign(metadata, { labels: more }));
    return type;
  };
  cluster.add.object("clusterroles", { metadata: { name: "charmed", labels: own } });
  cluster.add.object(define("Widget", "Namespaced", own), { metadata: { namespace: "bank", name: "theirs" } });
  define("Keepsake", "Cluster", { ...own, "juju-resource-lifecycle": "persistent" });
  cluster.add.object("configmaps", { metadata: { namespace: "bank", name: "copied", labels: own } });
  const another = { ...own, "model.juju.is/name": "another" };
  cluster.add.object("clusterroles", { metadata: { name: "anothers", labels: another } });
}

const inCluster = (addresses: string[]) =>
  addresses.flatMap((address) => /^kubernetes.*:(.*)/.exec(address)?.[1]?.replace(/\.[a-z0-9.]+\//, "/") ?? []);
const modelLabels = ({ cluster }: ReturnType<typeof shop>) => cluster.get("namespaces", "shop")!.metadata.labels!;
const CHARMED = ["object/clusterroles/charmed", "object/customresourcedefinitions/widgets.example.com"];

describe("the cluster-wide objects of a Kubernetes model", () => {
  test.each(["2.9.47", "3.6.14"] as const)("are in the plan on %s, and no others", async (version) => {
    const lab = shop(undefined, version);
    addCharmed(lab, modelLabels(lab));
    const { plan, result, vanished } = await lab.run({ targets: [MODEL] });
    expect([result.outcome, deletedBy(plan)]).toEqual(["done", vanished]);
    expect(inCluster(vanished).filter((each) => !each.includes("/shop"))).toEqual([
      ...CHARMED,
      "object/widgets/bank/theirs",
    ]);
  });

  test.each([
    ["clusterroles", "charmed"],
    ["widgets.example.com", "bank/theirs"],
  ])("keep the model if %s %s is protected, before the plan or after", async (type, key) => {
    const lab = shop();
    addCharmed(lab, modelLabels(lab));
    const made = await lab.plan({ targets: [MODEL] });
    lab.protect(type, key);
    expect(blockersOf(await lab.plan({ targets: [MODEL] }))).toContain(`needed-by-kept ${MODEL}`);
    expect([(await lab.apply(made)).outcome, lab.exists()]).toEqual(["left", true]);
  });

  test("block the model if they cannot be listed", async () => {
    const { cluster, plan } = shop();
    cluster.denies(({ resource }) => resource === "clusterroles");
    expect(blockersOf(await plan({ targets: [MODEL], include: ["hidden"] }))).toEqual([`namespace-unseen ${MODEL}`]);
  });
});

describe("an application of a Kubernetes model", () => {
  function deployed(version?: JujuVersion) {
    const lab = shop(undefined, version);
    const { cluster, model } = lab;
    model.deploy("web");
    const { uid = "" } = cluster.get("statefulsets", "shop/db")!.metadata;
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "db", uid, controller: true }];
    cluster.add.pod("shop/db-0", { node: "n" });
    cluster.edit("pods", "shop/db-0", ({ metadata }) => Object.assign(metadata, { ownerReferences }));
    cluster.add.object("services", { metadata: { namespace: "shop", name: "db-endpoints" }, spec: {} });
    const alike = { "app.kubernetes.io/name": "db" };
    cluster.add.object("configmaps", { metadata: { namespace: "shop", name: "alike", labels: alike } });
    addCharmed(lab, { ...modelLabels(lab), "app.juju.is/created-by": "db", "app.kubernetes.io/managed-by": "juju" });
    return lab;
  }

  test("takes its workloads, pods, Services and what it made, none of them before Juju is done", async () => {
    const { run, juju, world } = deployed();
    const writes: unknown[] = [];
    juju.onExchange = ({ request }) =>
      request === "DestroyApplication" &&
      writes.push(world.wire.log.filter((call) => call.write && call.cloud === "kubernetes"));
    const { plan, result, vanished } = await run({ targets: [DB] });
    expect([result.outcome, deletedBy(plan), writes]).toEqual(["done", vanished, [[]]]);
    expect(inCluster(vanished)).toEqual([
      ...[CHARMED[0], "object/clusterroles/shop-db", CHARMED[1], "object/statefulsets/shop/db"],
      ...["object/widgets/bank/theirs", "pod/shop/db-0", "service/shop/db", "service/shop/db-endpoints"],
    ]);
  });

  test.each([
    ["pods", "shop/db-0"],
    ["services", "shop/db-endpoints"],
    ["statefulsets", "shop/db"],
    ["widgets.example.com", "bank/theirs"],
  ])("stays if %s %s is protected, before the plan or after", async (type, key) => {
    const { plan, apply, protect, model } = deployed();
    const made = await plan({ targets: [DB] });
    protect(type, key);
    expect(blockersOf(await plan({ targets: [DB] }))).toEqual([`needed-by-kept ${DB}`]);
    expect([(await apply(made)).outcome, model.state.applications.has("db")]).toEqual(["left", true]);
  });

  test("names what only some releases take, never deletes it, and stays if it is protected", async () => {
    const { plan, protect } = deployed("2.9.47");
    const made = await plan({ targets: [DB] });
    expect(inCluster(deletedBy(made))).not.toContain(CHARMED[0]);
    expect(made.warnings.map(({ message }) => message).join()).toContain("/charmed");
    protect("clusterroles", "charmed");
    expect(blockersOf(await plan({ targets: [DB] }))).toEqual([`protected ${DB}`]);
  });

  test("is a blocker where its cluster is not reached", async () => {
    const { world, juju } = shop();
    const { plan } = engineOn(world, [juju], [provider()]);
    expect(blockersOf(await plan({ targets: [DB] }))).toEqual([`namespace-unseen ${DB}`]);
  });

  test("is not forced for the sake of a relation, whose check does not see its pods", async () => {
    const { plan, juju, model } = shop();
    const offerer = juju.addModel("maas", "default");
    offerer.deploy("etcd");
    model.consume(offerer.offer("etcd"));
    model.relate("db", "etcd");
    const { steps } = await plan({ targets: [DB], force: true });
    const forcers = steps.filter(({ escalations }) => escalations?.join().includes("force the application"));
    expect(forcers.map(({ address }) => address)).toEqual([DB]);
  });
});

test("storage whose claim is protected is not destroyed", async () => {
  const { plan, cluster, model } = shop(1);
  cluster.add.claim("shop/data-db-0", { volume: model.state.storage.get("data/0")!.volumeId, labels });
  const made = await plan({ targets: ["juju:application/admin/shop/db"], include: ["volumes"] });
  expect(blockersOf(made)).toEqual(["protected juju@maas:storage/admin/shop/data/0"]);
});
