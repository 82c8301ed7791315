import { describe, expect, it } from "vitest";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { deletedBy } from "../support/engine.ts";
import { clusterOn, codes, k8s, waitsFor } from "./support.ts";

const POLICY = { targets: ["kubernetes:namespace/policy"] };
const PROTECTED = { "teardown-protect": "true" };
const service = { namespace: "policy", name: "api" };
const webhooks = [{ name: "check.example.com", clientConfig: { service } }];

function operator() {
  const t = clusterOn();
  t.add.node("worker");
  t.add.namespace("policy", { labels: { team: "ci" } });
  t.add.pod("policy/api-0", { node: "worker", controller: "ReplicaSet", labels: { app: "api" } });
  t.add.object("services", { metadata: service, spec: { selector: { app: "api" } as object } });
  return { ...t, namespace: t.cluster.get("namespaces", "policy")! };
}

describe.each([
  ["validatingwebhookconfigurations", "admissionregistration.k8s.io", { webhooks }],
  ["mutatingwebhookconfigurations", "admissionregistration.k8s.io", { webhooks }],
  ["apiservices", "apiregistration.k8s.io", { spec: { group: "example.com", version: "v1", service } }],
])("%s that call a namespace's Service", (type, group, body) => {
  const caller = k8s(`object/${type}.${group}/guard`);

  it("block it, or with --cascade go before what answers them", async () => {
    const t = operator();
    t.add.object(type, { metadata: { name: "guard" }, ...body });
    expect((await t.plan(POLICY)).blockers).toMatchObject([{ code: "in-use", heldBy: caller }]);
    const { plan, result, vanished } = await t.run({ ...POLICY, cascade: true });
    expect([result.outcome, vanished, vanished.includes(caller)]).toEqual(["done", deletedBy(plan), true]);
    expect(waitsFor(plan, `deleted:${k8s("object/replicasets.apps/policy/api")}`, `deleted:${caller}`)).toBe(true);
  });

  it("keep the Service and its pods if they are protected", async () => {
    const t = operator();
    t.add.object(type, { metadata: { name: "guard", labels: PROTECTED }, ...body });
    expect(deletedBy(await t.plan({ targets: ["kubernetes:namespace"], tags: { team: "ci" }, cascade: true }))).toEqual(
      [],
    );
  });

  it("keep the Service if they come after the plan", async () => {
    const t = operator();
    const plan = await t.plan({ targets: [k8s("service/policy/api")] });
    t.add.object(type, { metadata: { name: "guard" }, ...body });
    expect([(await t.apply(plan)).outcome, t.cluster.list("services").length]).toEqual(["left", 1]);
  });

  it("block it if they may not be listed", async () => {
    const t = operator();
    t.cluster.denies(({ resource }) => resource === type);
    expect((await t.plan({ targets: [k8s("service/policy/api")] })).blockers).toMatchObject([
      { code: "parts-unseen", remedy: expect.stringContaining(`{apiGroups: ["${group}"], resources: [${type}]`) },
    ]);
  });
});

describe("a definition whose conversion webhook is in the namespace", () => {
  const definition = k8s("object/customresourcedefinitions.apiextensions.k8s.io/widgets.example.com");
  function converted(labels?: Record<string, string>) {
    const t = operator();
    const type = t.add.definition("example.com/v1", "Widget");
    t.cluster.edit("customresourcedefinitions", type, ({ spec }) => {
      spec!.conversion = { strategy: "Webhook", webhook: { clientConfig: { service } } };
    });
    t.add.object(type, { metadata: { namespace: "live", name: "w", labels } });
    return t;
  }

  it("must be named, and then has its objects in every namespace in the plan", async () => {
    const t = converted();
    expect((await t.plan({ ...POLICY, cascade: true })).blockers).toMatchObject([
      { code: "in-use", heldBy: definition },
    ]);
    const { plan, result, vanished } = await t.run({ targets: [...POLICY.targets, definition] });
    expect([result.outcome, vanished]).toEqual(["done", deletedBy(plan)]);
    expect(vanished).toContain(k8s("object/widgets.example.com/live/w"));
  });

  it("stays for a protected object", async () => {
    expect(codes((await converted(PROTECTED).plan({ targets: [definition] })).blockers)).toEqual(["needed-by-kept"]);
  });
});

describe("what the garbage collector takes", () => {
  it("with a namespace is in its plan, even a webhook that calls into it", async () => {
    const t = operator();
    const metadata = { name: "guard", ownerReferences: ownedBy(t.namespace) };
    t.add.object("clusterroles", { metadata });
    t.add.object("validatingwebhookconfigurations", { metadata, webhooks });
    const { plan, result, vanished } = await t.run(POLICY);
    expect([result.outcome, vanished]).toEqual(["done", deletedBy(plan)]);
    expect(vanished.filter((address) => address.endsWith("/guard"))).toHaveLength(2);
  });

  it.each([
    ["namespace/policy", "namespaces", "policy", "clusterroles"],
    ["service/policy/api", "services", "policy/api", "secrets"],
    ["pvc/policy/data", "persistentvolumeclaims", "policy/data", "configmaps"],
    ["pod/policy/driver", "pods", "policy/driver", "persistentvolumeclaims"],
  ])("keeps %s if it is protected", async (target, ownerType, key, type) => {
    const t = operator();
    t.add.claim("policy/data");
    t.add.pod("policy/driver", { node: "worker" });
    const ownerReferences = ownedBy(t.cluster.get(ownerType, key)!);
    t.add.object(type, { metadata: { namespace: "policy", name: "vital", labels: PROTECTED, ownerReferences } });
    expect(codes((await t.plan({ targets: [k8s(target)] })).blockers)).toEqual(["needed-by-kept"]);
  });
});

describe("a custom resource with a finalizer", () => {
  it("is warned of, and goes before the operator that OLM runs for it", async () => {
    const t = operator();
    const add = (type: string) =>
      t.add.object(type, { metadata: { namespace: "policy", name: "x", finalizers: ["example.com/x"] } });
    add(t.add.definition("example.com/v1", "Bucket"));
    add(t.add.definition("operators.coreos.com/v1alpha1", "ClusterServiceVersion"));
    const plan = await t.plan(POLICY);
    expect(codes(plan.warnings)).toContain("controller-cleans-up");
    for (const server of ["object/clusterserviceversions.operators.coreos.com/policy/x", "service/policy/api"]) {
      expect(waitsFor(plan, `deleted:${k8s(server)}`, `deleted:${k8s("object/buckets.example.com/policy/x")}`)).toBe(
        true,
      );
    }
  });

  it("that is a Machine needs --include machines, has its instance in the plan, and stays if that is kept", async () => {
    const t = clusterOn("aws");
    const machine = t.infrastructure.createMachine("worker");
    t.add.object(t.add.definition("cluster.x-k8s.io/v1beta2", "Machine"), {
      metadata: { namespace: "policy", name: "worker", finalizers: ["machine.cluster.x-k8s.io"] },
      spec: { providerID: t.infrastructure.providerId(machine) },
    });
    expect(codes((await t.plan(POLICY)).blockers)).toEqual(["takes-machine"]);
    expect(deletedBy(await t.plan({ ...POLICY, include: ["machines"] }))).toContain(t.addressOf(machine));
    const kept = await t.plan({ ...POLICY, include: ["machines"], keep: [t.addressOf(machine)] });
    expect(codes(kept.blockers)).toEqual(["needed-by-kept"]);
  });
});

it("an APIService that is down can be deleted, which frees a Terminating namespace", async () => {
  const t = operator();
  const { key } = t.add.unavailableApi();
  t.cluster.delete("namespaces", "policy");
  const { result } = await t.run({ targets: [k8s(`object/apiservices.apiregistration.k8s.io/${key}`)] });
  await t.clock.advance(60_000);
  expect([result.outcome, t.cluster.get("namespaces", "policy")]).toEqual(["done", undefined]);
});
