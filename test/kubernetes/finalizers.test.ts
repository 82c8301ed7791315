import { describe, expect, it } from "vitest";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import type { Plan, RunEvent } from "../../src/index.ts";
import { CLOUDS, type CloudName, clusterOn, codes, k8s, waitsFor } from "./support.ts";

const CLEANUP = "example.com/cleanup";
const gone = (rest: string) => `deleted:${k8s(rest)}`;
const namespaces = (...names: string[]) => ({
  targets: names.map((name) => k8s(`namespace/${name}`)),
  include: ["hidden" as const],
});
const WIDGET = "object/widgets.example.com/shop/w";
const OPERATOR = "object/replicasets.apps/ops/operator";
const HOOK = "object/validatingwebhookconfigurations.admissionregistration.k8s.io/hook";
const goalsOn = (plan: Plan, rest: string) => plan.steps.filter((s) => s.address === k8s(rest)).map(({ goal }) => goal);

/** An operator in `ops`, and one of its resources in `shop`. Nothing removes that finalizer. */
function operated(finalizers = [CLEANUP]) {
  const t = clusterOn();
  t.add.node("worker");
  t.add.pod("ops/operator-a", { node: "worker", controller: "ReplicaSet", labels: { app: "operator" } });
  const type = t.add.definition("example.com/v1", "Widget");
  t.add.object(type, { metadata: { namespace: "shop", name: "w", finalizers } });
  const grant = () => {
    const rules = [{ apiGroups: ["example.com"], resources: ["widgets"], verbs: ["update"] }];
    t.add.object("clusterroles", { metadata: { name: "operator" }, rules } as any);
    const subjects = [{ kind: "ServiceAccount", namespace: "ops", name: "operator" }];
    const roleRef = { kind: "ClusterRole", name: "operator" };
    t.add.object("clusterrolebindings", { metadata: { name: "operator" }, roleRef, subjects } as any);
  };
  const webhook = (app = "operator") => {
    t.add.object("services", { metadata: { namespace: "ops", name: "hook" }, spec: { selector: { app } } } as any);
    const webhooks = [{ clientConfig: { service: { namespace: "ops", name: "hook" } } }];
    t.add.object("validatingwebhookconfigurations", { metadata: { name: "hook" }, webhooks } as any);
  };
  return { ...t, type, grant, webhook };
}

describe("what must finalize something", () => {
  it("outlives it in another namespace, with all that it needs, and holds up no bystander", async () => {
    const t = operated();
    t.grant();
    t.webhook();
    t.add.object("secrets", { metadata: { namespace: "ops", name: "tls" } });
    t.add.pod("other/app-a", { node: "worker", controller: "ReplicaSet" });
    const access = ["clusterroles", "clusterrolebindings"].map((r) => `object/${r}.rbac.authorization.k8s.io/operator`);
    const targets = [...namespaces("ops", "shop", "other").targets, ...access.map(k8s)];
    const plan = await t.plan({ targets, cascade: true, include: ["hidden"] });
    for (const need of [OPERATOR, HOOK, "service/ops/hook", "pod/ops/operator-a", "object/secrets/ops/tls", ...access])
      expect(waitsFor(plan, gone(need), gone(WIDGET)), need).toBe(true);
    expect(waitsFor(plan, gone(OPERATOR), gone(HOOK))).toBe(true);
    expect(waitsFor(plan, gone("namespace/other"), gone(WIDGET))).toBe(false);
  });

  it("may be any workload, where no role shows which", async () => {
    const plan = await operated().plan(namespaces("ops", "shop"));
    expect(waitsFor(plan, gone(OPERATOR), gone(WIDGET))).toBe(true);
  });

  it("does not keep a webhook that no pod answers, since that would refuse the finalizer's removal", async () => {
    const t = operated();
    t.webhook("gone");
    const plan = await t.plan({ ...namespaces("ops", "shop"), cascade: true });
    expect(goalsOn(plan, HOOK)).toEqual(["deleted"]);
    expect(waitsFor(plan, gone(HOOK), gone(WIDGET))).toBe(false);
  });

  it("keeps a ClusterServiceVersion until a resource that has workloads of its own is gone", async () => {
    const t = operated();
    const versions = t.add.definition("operators.coreos.com/v1alpha1", "ClusterServiceVersion");
    const finalizers = ["operators.coreos.com/csv-cleanup"];
    t.add.object(versions, { metadata: { namespace: "shop", name: "v1", finalizers } });
    for (const [name, owner] of [
      ["operator", t.cluster.get(versions, "shop/v1")!],
      ["operand", t.cluster.get(t.type, "shop/w")!],
    ] as const)
      t.add.object("deployments", { metadata: { namespace: "shop", name, ownerReferences: ownedBy(owner) } });
    const plan = await t.plan(namespaces("shop"));
    expect(waitsFor(plan, gone(`object/${versions}/shop/v1`), gone(WIDGET))).toBe(true);
  });

  it("outlives a finalized pod, whose own workload goes first", async () => {
    const t = operated();
    t.add.pod("ops/job-0", { node: "worker", controller: "StatefulSet", finalizers: [CLEANUP] });
    const plan = await t.plan(namespaces("ops", "shop"));
    expect(waitsFor(plan, gone(OPERATOR), gone("pod/ops/job-0"))).toBe(true);
    expect(waitsFor(plan, gone("pod/ops/job-0"), gone("object/statefulsets.apps/ops/job"))).toBe(true);
  });

  it.each([true, false])("keeps its node only if none is to stay (one stays: %s)", async (stays) => {
    const t = operated();
    if (stays) t.add.node("spare");
    const plan = await t.plan({ targets: [k8s(WIDGET), k8s("node/worker")] });
    expect(waitsFor(plan, `drained:${k8s("node/worker")}`, gone(WIDGET))).toBe(!stays);
  });

  it("costs edges in proportion to the objects", async () => {
    const t = operated();
    for (let index = 0; index < 100; index++) {
      t.add.object(t.type, { metadata: { namespace: "shop", name: `w${index}`, finalizers: [CLEANUP] } });
      t.add.object("deployments", { metadata: { namespace: index % 2 ? "shop" : "ops", name: `d${index}` } });
    }
    const plan = await t.plan(namespaces("ops", "shop"));
    expect(plan.steps.flatMap(({ after }) => after).length).toBeLessThan(4 * plan.steps.length);
    for (const { id } of plan.steps.filter(({ id }) => id.includes("deployments")))
      expect(waitsFor(plan, id, gone(`${WIDGET}57`)), id).toBe(true);
  });
});

describe("a custom resource whose operator is unknown", () => {
  const SHOP = { targets: [k8s("namespace/shop")] };

  it("blocks its namespace, even if its finalizer came after the plan", async () => {
    const t = operated([]);
    const plan = await t.plan(SHOP);
    t.cluster.edit(t.type, "shop/w", ({ metadata }) => Object.assign(metadata, { finalizers: [CLEANUP] }));
    expect((await t.plan(SHOP)).blockers).toMatchObject([{ address: k8s(WIDGET), code: "controller-cleans-up" }]);
    expect([codes((await t.apply(plan)).stuck), t.writes()]).toEqual([["controller-cleans-up"], []]);
  });

  it.each([
    { targets: [...SHOP.targets, k8s(WIDGET)] },
    { include: ["hidden" as const] },
    { include: ["data" as const] },
    { dropFinalizers: [CLEANUP] },
  ])("goes with %j", async (consent) => {
    expect((await operated().plan({ ...SHOP, ...consent })).blockers).toEqual([]);
  });

  it.each([
    ["argoproj.io/v1alpha1", "Application", 1],
    ["cert-manager.io/v1", "Certificate", 0],
  ])("is like a %s %s, which makes %i blockers", async (apiVersion, kind, count) => {
    const t = clusterOn();
    const metadata = { namespace: "shop", name: "a", finalizers: [CLEANUP] };
    t.add.object(t.add.definition(apiVersion, kind), { metadata });
    expect((await t.plan(SHOP)).blockers).toHaveLength(count);
  });
});

describe("--drop-finalizer", () => {
  const DROP = { targets: [k8s("namespace/shop")], dropFinalizers: [CLEANUP] };

  it("is advised by the hold, and is then a step with a warning", async () => {
    const t = operated();
    const { result: held } = await t.run(namespaces("shop"));
    expect(held.stuck).toMatchObject([{ remedy: expect.stringContaining(`--drop-finalizer ${CLEANUP}`) }]);
    const { plan, result } = await t.run(DROP);
    expect(goalsOn(plan, WIDGET)).toEqual(["terminating", "unfinalized", "deleted"]);
    expect(codes(plan.warnings)).toContain("finalizer-dropped");
    expect([result.outcome, t.cluster.get("namespaces", "shop"), t.cluster.harm]).toEqual(["done", undefined, []]);
  });

  it("gives a living controller its chance", async () => {
    const t = operated();
    t.world.after(20_000, () => t.cluster.edit(t.type, "shop/w", ({ metadata }) => delete metadata.finalizers));
    expect((await t.run(DROP)).result.outcome).toBe("done");
    expect(t.writes().filter(({ action }) => action.startsWith("patch"))).toEqual([]);
  });

  it("removes no other finalizer", async () => {
    const t = operated(["example.com/other", CLEANUP]);
    expect(codes((await t.run({ ...DROP, include: ["hidden"] })).result.stuck)).toEqual(["finalizer"]);
    expect(t.cluster.get(t.type, "shop/w")?.metadata.finalizers).toEqual(["example.com/other"]);
  });

  it("spares an object that was protected after the plan", async () => {
    const t = operated();
    const plan = await t.plan(DROP);
    t.cluster.edit(t.type, "shop/w", ({ metadata }) => Object.assign(metadata, { labels: { "teardown-protect": "" } }));
    expect((await t.apply(plan)).outcome).toBe("left");
    expect(t.writes().filter(({ action }) => action.includes("widgets"))).toEqual([]);
  });

  it("works on pods, claims, nodes and a namespace's metadata, in their usual order", async () => {
    const t = clusterOn("aws");
    const finalizers = [CLEANUP];
    t.add.node("spare");
    t.add.node("worker", { finalizers });
    t.add.namespace("shop", { finalizers });
    t.add.claim("shop/data", { finalizers });
    t.add.pod("shop/db-0", { node: "worker", claims: ["data"], controller: "StatefulSet", finalizers });
    const { plan, result } = await t.run({ ...DROP, targets: [...DROP.targets, k8s("node/worker")] });
    expect(plan.steps.filter(({ goal }) => goal === "unfinalized")).toHaveLength(4);
    expect(waitsFor(plan, `terminating:${k8s("pvc/shop/data")}`, gone("pod/shop/db-0"))).toBe(true);
    expect([result.stuck, result.outcome, t.cluster.harm]).toEqual([[], "done", []]);
  });

  it("warns of a name that nothing in the plan has", async () => {
    const { warnings } = await operated().plan({ ...DROP, dropFinalizers: [CLEANUP, "example.com/typo"] });
    const idle = warnings.filter(({ code }) => code === "finalizer-not-found");
    expect(idle).toMatchObject([{ message: expect.stringContaining("example.com/typo") }]);
  });

  it.each(["kubernetes", "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection", "external-attacher/ebs"])(
    "refuses %s",
    (name) => expect(operated().plan({ ...DROP, dropFinalizers: [name] })).rejects.toThrow(`does not remove ${name}`),
  );

  it("lets free finish a Terminating namespace", async () => {
    const t = operated();
    t.cluster.delete("namespaces", "shop");
    await t.clock.advance(60_000);
    const { blockers } = await t.plan({ ...namespaces("shop"), action: "free" });
    expect(blockers).toMatchObject([{ address: k8s(WIDGET), reason: expect.stringContaining(CLEANUP) }]);
    const { result } = await t.run({ ...DROP, action: "free" });
    expect([result.outcome, t.cluster.get("namespaces", "shop")]).toEqual(["done", undefined]);
  });

  it("does not let free destroy a disk", async () => {
    const t = clusterOn("aws");
    t.add.claim("shop/data", { finalizers: [CLEANUP] });
    t.cluster.delete("namespaces", "shop");
    await t.clock.advance(60_000);
    expect(codes((await t.plan({ ...DROP, action: "free" })).blockers)).toContain("would-delete");
  });
});

describe.each(CLOUDS)("--force on %s, with the cloud's controllers gone", (cloud) => {
  const FORCE = { ...namespaces("shop"), forceAfter: "1m" };

  function abandoned(name: CloudName, options?: Parameters<typeof clusterOn>[1]) {
    const t = clusterOn(name, options);
    t.add.node("worker");
    const { diskId, volume } = t.add.claim("shop/data");
    const { balancerId } = name === "aws" ? t.add.loadBalancer("shop/web") : t.add.publicLoadBalancer("shop/web");
    t.cluster.switch("provisioner", "off");
    t.cluster.switch("service-controller", "off");
    return { ...t, volume, disk: t.addressOf(diskId), balancer: t.addressOf(balancerId) };
  }

  it("deletes the balancer and the disk, and only then removes their finalizers", async () => {
    const t = abandoned(cloud);
    const ingress = cloud === "aws" ? t.addressOf(t.add.ingresses(["shop/site"]).balancerId) : undefined;
    const { plan, result, vanished } = await t.run(FORCE);
    expect([result.stuck, result.outcome, t.refusedCalls()]).toEqual([[], "done", []]);
    for (const [object, part] of [
      ["service/shop/web", t.balancer],
      [`pv/${t.volume.key}`, t.disk],
      ...(ingress ? [["object/ingresses.networking.k8s.io/shop/site", ingress]] : []),
    ]) {
      expect(vanished).toEqual(expect.arrayContaining([k8s(object!), part]));
      expect(waitsFor(plan, `finalized:${k8s(object!)}`, `deleted:${part}`)).toBe(true);
      expect(waitsFor(plan, `deleted:${part}`, `terminating:${k8s(object!)}`)).toBe(true);
    }
    expect(t.addresses().filter((address) => address.includes("floating-ip"))).toEqual([]);
  });

  it("finishes where the balancer is already gone, and leaves a finalizer that it does not know", async () => {
    const t = abandoned(cloud);
    await t.run({ targets: [t.balancer] });
    t.cluster.edit("services", "shop/web", ({ metadata }) => metadata.finalizers!.push(CLEANUP));
    await t.run({ ...FORCE, targets: [k8s("service/shop/web")] });
    expect(t.cluster.get("services", "shop/web")?.metadata.finalizers).toEqual([CLEANUP]);
  });

  it("does not touch a Service whose balancer is kept", async () => {
    const t = abandoned(cloud);
    const plan = await t.plan({ ...FORCE, targets: [k8s("service/shop/web")], keep: [t.balancer] });
    expect([codes(plan.blockers), plan.steps]).toEqual([["needed-by-kept"], []]);
  });

  it("removes nothing where the cloud cannot be read", async () => {
    const t = abandoned(cloud, { cloudAccess: false });
    const { result } = await t.run(FORCE);
    expect(codes(result.stuck)).toEqual(["finalizer", "finalizer"]);
    expect(t.writes().filter(({ action }) => action.startsWith("patch"))).toEqual([]);
  });

  it("leaves the work to controllers that are alive after all", async () => {
    const t = abandoned(cloud);
    t.cluster.switch("provisioner", "on");
    t.cluster.switch("service-controller", "on");
    expect((await t.run(FORCE)).result.outcome).toBe("done");
    expect(t.writes().filter(({ action }) => /^patch|^DELETE|^Delete(Volume|Load)/.test(action))).toEqual([]);
  });
});

describe("a volume that a dead attacher's finalizer holds", () => {
  function held(cloud: CloudName, policy: string) {
    const t = clusterOn(cloud);
    t.add.node("worker");
    const { volume, diskId } = t.add.claim("shop/data");
    t.cluster.switch("provisioner", "off");
    t.cluster.edit("persistentvolumes", volume.key, ({ metadata, spec }) => {
      metadata.finalizers = ["external-attacher/gone-example-com"];
      spec!.persistentVolumeReclaimPolicy = policy;
    });
    t.cluster.delete("persistentvolumeclaims", "shop/data");
    return { ...t, volume, diskId, request: { targets: [k8s("pvc/shop/data"), k8s(`pv/${volume.key}`)] } };
  }

  it.each(["aws", "metal"] as const)("on %s goes with --force if it is retained, and its disk stays", async (cloud) => {
    const t = held(cloud, "Retain");
    expect((await t.run(t.request)).result.stuck).toMatchObject([
      { remedy: expect.stringContaining("--force removes its finalizer once no attachment") },
    ]);
    const { result, vanished } = await t.run({ ...t.request, forceAfter: "1m" });
    expect([result.outcome, vanished]).toEqual(["done", [k8s(`pv/${t.volume.key}`)]]);
  });

  it("keeps the finalizer if an attachment comes during the run", async () => {
    const t = held("metal", "Retain");
    const onEvent = (event: RunEvent) =>
      event.type === "step-done" && event.goal === "terminating" && t.add.attachment(t.volume.key, "worker");
    expect((await t.run({ ...t.request, forceAfter: "1m" }, { onEvent })).result.outcome).toBe("left");
    expect(t.writes().filter(({ action }) => action.startsWith("patch"))).toEqual([]);
  });

  it("says what to do by hand where no cloud can show its disk deleted", async () => {
    const t = held("metal", "Delete");
    const { result } = await t.run({ ...t.request, forceAfter: "1m" });
    expect(result.stuck).toMatchObject([{ remedy: expect.stringMatching(/attacher's finalizer with kubectl .*edit/) }]);
  });
});

it("a Service is refused while its security group cannot be read", async () => {
  const t = clusterOn("openstack");
  t.add.node("worker");
  t.add.publicLoadBalancer("shop/web");
  t.world.wire.faults = ({ action }) => (action.includes("security-groups") ? "forbidden" : undefined);
  expect(codes((await t.plan({ targets: [k8s("service/shop/web")] })).blockers)).toContain("parts-unseen");
});
