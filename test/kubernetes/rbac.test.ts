import { expect, it } from "vitest";
import type { Access } from "../../sandbox/kubernetes/api/request.ts";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { allows, rolesIn } from "./roles.ts";
import { clusterOn, k8s } from "./support.ts";

const [base, dependents, inNamespace] = rolesIn("deploy/cli-rbac.yaml");

const mayAnywhere = (access: Access) => allows([...base!, ...dependents!], access);

const isInShop = ({ namespace, resource, name }: Access) =>
  (namespace ?? (resource === "namespaces" && name)) === "shop";

function shop() {
  const t = clusterOn("aws");
  t.add.node("worker");
  const kept = t.add.claim("shop/kept");
  t.add.claim("shop/data");
  t.add.pod("shop/db-0", { node: "worker", claims: ["data"] });
  t.add.loadBalancer("shop/web");
  return { ...t, kept };
}

/** Runs with both roles, and returns the patches. */
async function keepingAnAddressAndASnapshot() {
  const t = clusterOn("openstack");
  t.add.node("worker");
  const { addressId } = t.add.publicLoadBalancer("shop/web");
  const { snapshotId } = t.add.snapshot("shop/nightly", t.add.claim("shop/data").diskId);
  t.cluster.denies((access) => !mayAnywhere(access) && !(isInShop(access) && allows(inNamespace!, access)));
  const keep = [addressId, snapshotId].map(t.addressOf);
  expect((await t.run({ targets: ["kubernetes:namespace/shop"], keep })).result.outcome).toBe("done");
  return t.writes().filter(({ action }) => action.startsWith("patch"));
}

it("the role covers every call, and grants no change that is not made", async () => {
  const t = shop();
  for (const manager of ["cluster-api", "karpenter"] as const) t.add.record(t.add.node(manager, { manager }).key);
  t.add.definition("machine.openshift.io/v1beta1", "Machine");
  t.add.node("dead");
  t.add.pod("shop/other", { node: "dead" });
  t.cluster.makeUnreachable("dead");
  const loose = t.add.claim("shop/loose", { reclaimPolicy: "Retain" });
  t.add.attachment(loose.volume.key, "worker");
  const denied: Access[] = [];
  t.cluster.denies((access) => !mayAnywhere(access) && denied.push(access) > 0);

  await t.clock.run(t.teardown.scan(["kubernetes"]));
  t.cluster.switch("attacher", "off");
  const stale = await t.run({ targets: ["kubernetes:volumeattachment"], stale: true, forceAfter: "5s" });
  t.cluster.switch("attacher", "on");
  const names = [
    "service/shop/web",
    "pvc/shop/kept",
    "pvc/shop/loose",
    `pv/${loose.volume.key}`,
    "node/worker",
    "node/dead",
    "machine/default/cluster-api",
    "node/karpenter",
  ];
  const rest = await t.run({
    targets: names.map((name) => `kubernetes:${name}`),
    keep: [t.addressOf(t.kept.diskId)],
    include: ["pods"],
  });

  expect([stale.result.outcome, rest.result.outcome, denied]).toEqual(["done", "done", []]);
  const made = [...t.writes(), ...(await keepingAnAddressAndASnapshot())].flatMap(({ cloud, action }) =>
    cloud === "kubernetes" ? action : [],
  );
  const granted = base!.flatMap(({ verbs, resources }) =>
    verbs.flatMap((verb) => resources.map((each) => `${verb} ${each}`)),
  );
  expect(new Set(made)).toEqual(new Set(granted.filter((each) => !/^(get|list|watch) /.test(each))));
});

it("the second role, bound in one namespace, is enough to delete it", async () => {
  const t = shop();
  t.add.object("secrets", { metadata: { namespace: "shop", name: "password" } });
  t.cluster.denies((access) => !mayAnywhere(access) && !(isInShop(access) && allows(inNamespace!, access)));
  expect((await t.run({ targets: ["kubernetes:namespace/shop"] })).result.outcome).toBe("done");
});

it.each(["node/worker", "pod/shop/job", "namespace/shop"])(
  "the roles of the first release delete %s only with --include hidden, or with the role that lists everything",
  async (name) => {
    const [oldBase, oldInNamespace] = rolesIn("test/fixtures/v1/cli-rbac.yaml");
    const t = clusterOn("aws");
    for (const node of ["worker", "spare"]) t.add.node(node);
    t.add.claim("shop/data");
    t.add.pod("shop/db-0", { node: "worker", claims: ["data"], controller: "StatefulSet" });
    t.add.pod("shop/job", { node: "worker", controller: "ReplicaSet" });
    t.add.claim("shop/scratch", { ownerReferences: ownedBy(t.cluster.get("pods", "shop/job")!, false) });
    t.add.snapshot("other/nightly", t.add.claim("other/data").diskId);
    const isBound = (access: Access) =>
      name === "namespace/shop" && isInShop(access) && allows(oldInNamespace!, access);
    const request = { targets: [k8s(name)] };
    t.cluster.denies((access) => !allows([...oldBase!, ...dependents!], access) && !isBound(access));
    expect((await t.plan(request)).blockers).toEqual([]);
    t.cluster.denies((access) => !allows(oldBase!, access) && !isBound(access));
    expect((await t.plan(request)).blockers).toMatchObject([{ address: k8s(name), code: "hidden-objects" }]);
    const { plan, result, vanished } = await t.run({ ...request, include: ["hidden"] });
    expect([result.outcome, plan.incomplete, vanished]).toEqual(["done", [], expect.arrayContaining([k8s(name)])]);
  },
);

it("a missing permission is found before the first change", async () => {
  const t = shop();
  t.cluster.denies(({ verb, resource }) => verb === "delete" && resource === "nodes");
  await expect(t.run({ targets: ["kubernetes:node/worker"], include: ["pods"] })).rejects.toThrow(
    /may not delete nodes "worker"/,
  );
  expect(t.writes()).toEqual([]);
});

it("a user who may not watch is served by lists", async () => {
  const t = shop();
  t.cluster.denies(({ verb }) => verb === "watch");
  expect((await t.run({ targets: ["kubernetes:pod/shop/db-0"] })).result.outcome).toBe("done");
  expect(t.reads().filter(({ action }) => action === "watch pods").length).toBeLessThan(5);
});
