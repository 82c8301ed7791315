// An object that cannot be listed may be protected, and may be garbage-collected with what teardown deletes.
import { describe, expect, it } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { selectionKey } from "../../src/model/request.ts";
import { engineOn } from "../support/engine.ts";
import { allows, rolesIn } from "./roles.ts";
import { clusterOn, codes, k8s, mysql, WORKER } from "./support.ts";

const HIDDEN = { include: ["hidden" as const] };

function cluster() {
  const t = mysql("aws");
  t.add.object("services", { metadata: { namespace: "db", name: "mysql" } });
  t.add.object("configmaps", { metadata: { namespace: "db", name: "settings" } });
  const loose = t.add.claim("db/loose");
  const stale = t.add.attachment(loose.volume.key, "spare");
  return { ...t, stale, hide: () => t.cluster.denies(({ resource }) => resource === "secrets") };
}

describe.each([
  ["node/worker", "nodes", "worker"],
  ["pod/db/mysql-0", "pods", "db/mysql-0"],
  ["pvc/db/loose", "persistentvolumeclaims", "db/loose"],
  ["service/db/mysql", "services", "db/mysql"],
  ["object/configmaps/db/settings", "configmaps", "db/settings"],
  ["namespace/db", "namespaces", "db"],
  ["volumeattachment", "volumeattachments", undefined],
])("%s, which owns a protected Secret that this user may not list,", (target, type, key) => {
  it("is refused, is stopped by its check, and goes with --include hidden", async () => {
    const t = cluster();
    const request = { targets: [k8s(target)], stale: key ? undefined : true };
    const saved = await t.plan(request);
    const ownerReferences = ownedBy(t.cluster.get(type, key ?? t.stale.key)!, false);
    const labels = { "teardown-protect": "true" };
    t.add.object("secrets", { metadata: { namespace: "db", name: "key", labels, ownerReferences } });
    t.hide();
    expect((await t.plan(request)).blockers).toMatchObject([
      {
        code: "hidden-objects",
        reason: expect.stringContaining("may not list secrets"),
        remedy: expect.stringMatching(/teardown-dependents.*resources: \[secrets\].*--include hidden/),
      },
    ]);
    expect(codes((await t.apply(saved)).stuck)).toContain("hidden-objects");
    expect(t.writes().filter(({ cloud }) => cloud === "kubernetes")).toEqual([]);
    const { plan, result } = await t.run({ ...request, ...HIDDEN });
    expect([result.outcome, codes(plan.warnings).filter((code) => code === "dependents-unsearched")]).toEqual([
      "done",
      ["dependents-unsearched"],
    ]);
  });
});

it("a list that fails is a blocker too", async () => {
  const t = cluster();
  t.world.wire.faults = ({ action }) => (action === "list secrets" ? "server-error" : undefined);
  expect(codes((await t.plan(WORKER)).blockers)).toEqual(["hidden-objects"]);
});

it.each([
  ["example.com/v1", ["hidden-objects"]],
  ["metrics.k8s.io/v1beta1", []],
])("while the API %s is down, the blockers are %j, unless its APIService is deleted too", async (api, blockers) => {
  const t = cluster();
  const service = k8s(`object/apiservices.apiregistration.k8s.io/${t.add.unavailableApi(api).key}`);
  expect(codes((await t.plan(WORKER)).blockers)).toEqual(blockers);
  expect((await t.plan({ targets: [...WORKER.targets, service] })).blockers).toEqual([]);
});

it("a whole cluster is refused while one of its APIs is down", async () => {
  const t = clusterOn("aws");
  t.add.node("worker", { tags: { "kubernetes.io/cluster/blue": "owned" } });
  t.add.unavailableApi("example.com/v1");
  const request = { targets: [k8s("cluster/sandbox")] };
  expect(codes((await t.plan(request)).blockers)).toEqual(["hidden-objects"]);
  expect((await t.plan({ ...request, ...HIDDEN })).blockers).toEqual([]);
});

it.for([
  ["aws", "server-error"],
  ["aws", "expired-token"],
  ["openstack", "expired-token"],
  ["openstack", "forbidden"],
] as const)("a disk is not given up unread because %s answers every call with %s", async ([name, fault]) => {
  const t = mysql(name);
  t.add.claim("db/loose");
  t.world.wire.faults = ({ cloud }) => (cloud === "kubernetes" ? undefined : fault);
  const request = { targets: [k8s("pvc/db/loose")] };
  expect(codes((await t.plan(request)).blockers)).toEqual(["cloud-unanswered"]);
  expect((await t.plan({ ...request, ...HIDDEN })).blockers).toEqual([]);
});

it.for(["aws", "openstack"] as const)("without any credentials for %s, the cluster's word is taken", async (name) => {
  const t = mysql(name);
  t.add.claim("db/loose");
  const providers = [kubernetes(), aws({ region: "eu-west-1" }), openstack()];
  const { blockers, steps } = await engineOn(t.world, [t.cluster], providers).plan({ targets: [k8s("pvc/db/loose")] });
  expect([blockers, steps.length]).toEqual([[], 2]);
});

it("nor is the disk of a Terminating PVC, which a finalizer still holds", async () => {
  const t = cluster();
  t.cluster.get("persistentvolumeclaims", "db/loose")!.metadata.finalizers = ["example.com/backup"];
  t.cluster.delete("persistentvolumeclaims", "db/loose");
  t.world.wire.faults = ({ cloud }) => (cloud === "kubernetes" ? undefined : "server-error");
  const { blockers } = await t.plan({ targets: [k8s("pvc/db/loose")], dropFinalizers: ["example.com/backup"] });
  expect(codes(blockers)).toEqual(["cloud-unanswered"]);
});

it("no flag gives up a namespace's Ingresses unseen", async () => {
  const t = cluster();
  t.cluster.denies(({ resource }) => resource === "ingresses");
  expect(codes((await t.plan({ targets: [k8s("namespace/db")], ...HIDDEN })).blockers)).toContain("parts-unseen");
});

describe("a namespace's blockers do not offer --include hidden in vain", () => {
  const [base] = rolesIn("deploy/cli-rbac.yaml");
  const remedies = async (t: ReturnType<typeof cluster>) =>
    (await t.plan({ targets: [k8s("namespace/db")] })).blockers.map(({ remedy }) => remedy).join("\n");

  it("to a user who has only the role teardown", async () => {
    const t = cluster();
    t.cluster.denies((access) => !allows(base!, access));
    const advice = await remedies(t);
    expect(advice).toMatch(/teardown-dependents.*--namespace db create rolebinding .*teardown-namespace/s);
    expect(advice).not.toContain("--include hidden");
  });

  it("beside a list that no flag stands in for", async () => {
    const t = cluster();
    t.cluster.denies(({ resource }) => resource === "ingresses" || resource === "csinodes");
    expect(await remedies(t)).toEqual(expect.not.stringContaining("--include hidden"));
  });
});

it("a whole cluster's blocker names every denied list at once", async () => {
  const t = clusterOn("aws");
  t.add.node("worker", { tags: { "kubernetes.io/cluster/blue": "owned" } });
  t.cluster.denies(({ resource }) => resource === "secrets" || resource === "serviceaccounts");
  const { blockers } = await t.plan({ targets: [k8s("cluster/sandbox")] });
  expect(blockers.find(({ code }) => code === "parts-unseen")?.remedy).toMatch(/secrets.*serviceaccounts/);
});

describe("free", () => {
  const FREE = { action: "free" as const, targets: [k8s("pod/db/mysql-0")] };
  function dead() {
    const t = cluster();
    t.cluster.delete("daemonsets", "kube-system/agent");
    t.cluster.makeUnreachable("worker");
    t.hide();
    return t;
  }

  it("needs --include hidden to delete a pod, and takes no other word", async () => {
    const t = dead();
    expect(codes((await t.plan(FREE)).blockers)).toEqual(["hidden-objects"]);
    await expect(t.plan({ ...FREE, include: ["data"] })).rejects.toThrow(/any word but hidden/);
    expect((await t.run({ ...FREE, ...HIDDEN })).result.outcome).toBe("done");
  });

  it("is told to delete a dead APIService with a command of its own, which names any other", async () => {
    const t = dead();
    t.cluster.denies(() => false);
    const [one, two] = ["a.example.com/v1", "b.example.com/v1"].map((api) =>
      k8s(`object/apiservices.apiregistration.k8s.io/${t.add.unavailableApi(api).key}`),
    );
    expect((await t.plan(FREE)).blockers[0]?.remedy).toContain(`first run teardown apply ${one}.`);
    expect((await t.plan({ targets: [one!] })).blockers[0]?.remedy).toContain(`name ${two} too`);
    expect((await t.run({ targets: [one!, two!] })).result.outcome).toBe("done");
    expect((await t.plan(FREE)).blockers).toEqual([]);
  });

  it("is not told to name a pod's custom resource, which it would refuse", async () => {
    const t = dead();
    const ownerReferences = ownedBy(t.cluster.get("pods", "db/mysql-0")!, false);
    const metadata = { namespace: "db", name: "w", ownerReferences, finalizers: ["example.com/cleanup"] };
    t.add.object(t.add.definition("example.com/v1", "Widget"), { metadata });
    const { blockers } = await t.plan(FREE);
    expect(blockers.find(({ code }) => code === "controller-cleans-up")?.remedy).toMatch(/clean up, first .*widgets/);
  });

  it("fences a node whose pods someone has already deleted, with no flag", async () => {
    const t = dead();
    t.cluster.delete("pods", "db/mysql-0");
    const { plan, result } = await t.run(FREE);
    expect([result.outcome, plan.steps.map(({ goal }) => goal)]).toEqual([
      "done",
      expect.arrayContaining(["stopped", "tainted", "deleted"]),
    ]);
  });
});

it("a namespace that is already Terminating is waited for, with its volumes", async () => {
  const t = cluster();
  t.cluster.delete("volumeattachments", t.stale.key);
  t.cluster.delete("namespaces", "db");
  t.cluster.denies(({ resource }) => resource === "csinodes");
  expect((await t.run({ targets: [k8s("namespace/db")] })).result.outcome).toBe("done");
});

it("explain still gives the real cause, and no command that would skip the check", async () => {
  const t = cluster();
  t.hide();
  const { holders } = await t.explain(k8s(`volumeattachment/${t.stale.key}`));
  expect(holders).toMatchObject([{ cause: { code: "stale", native: undefined } }]);
});

it("a run with --include hidden takes up the marks and the journal of one without it", () => {
  expect(selectionKey({ ...WORKER, ...HIDDEN })).toBe(selectionKey(WORKER));
});
