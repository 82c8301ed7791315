import { describe, expect, it } from "vitest";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import type { Plan, RunEvent } from "../../src/index.ts";
import { deletedBy } from "../support/engine.ts";
import { type CloudName, clusterOn, codes, k8s, WITH_MACHINE, WORKER, waitsFor } from "./support.ts";

const IDS = { "cluster-api": "default", openshift: "openshift-machine-api", karpenter: "karpenter.sh" } as const;
const MANAGERS = Object.keys(IDS) as (keyof typeof IDS)[];
const PROTECTED = { "teardown-protect": "" };

/** Its machine has a port or an interface that does not go with it by itself. */
function managed(manager: keyof typeof IDS, cloud: CloudName = "aws", instance = {}) {
  const t = clusterOn(cloud);
  t.add.node("spare");
  const { build } = t.cloud as any;
  const machine: string = cloud === "aws" ? build.instance(instance) : build.machine("worker").server.id;
  if (cloud === "aws") build.networkInterface({ instance: machine });
  t.add.node("worker", { machine, manager });
  const { type, key } = t.add.record("worker");
  t.add.pod("db/mysql-0", { node: "worker", claims: [t.add.claim("db/data").key], controller: "StatefulSet" });
  return {
    ...t,
    type,
    key,
    machine,
    record: k8s(`machine/${IDS[manager]}/worker`),
    instance: t.addressOf(machine),
    edit: (change: (draft: any) => unknown) => t.cluster.edit(type, key, change),
    left: (plan: Plan) => [
      ...t.addresses().filter((address) => deletedBy(plan).includes(address) && !address.includes(":pod/")),
      ...t.cluster.list(type),
    ],
    terminations: () => t.writes().filter(({ action }) => /TerminateInstances|DELETE.*servers\/[^/]*$/.test(action)),
  };
}

describe.each(MANAGERS)("a node of %s", (manager) => {
  it.each([
    ["aws", "record"],
    ["openstack", "node"],
  ] as const)("on %s goes by its manager's object, after the drain, when the %s is named", async (cloud, named) => {
    const t = managed(manager, cloud);
    const { plan, result, vanished } = await t.run(named === "node" ? WITH_MACHINE : { targets: [t.record] });
    expect([result.stuck, t.left(plan), t.terminations(), t.cluster.harm]).toEqual([[], [], [], []]);
    expect(deletedBy(plan)).toEqual(expect.arrayContaining([...vanished, t.record, t.instance, k8s("node/worker")]));
    expect(waitsFor(plan, `deleted:${t.record}`, `drained:${k8s("node/worker")}`)).toBe(true);
    expect(plan.warnings).toContainEqual(expect.objectContaining({ code: "will-be-replaced", address: t.record }));
  });

  it.each([{}, { spot: "one-time" }])("that is dead is fenced first (%j)", async (instance) => {
    const t = managed(manager, "aws", instance);
    t.cluster.makeUnreachable("worker");
    const { plan, result } = await t.run(WITH_MACHINE);
    expect([result.stuck, t.left(plan), t.cluster.harm]).toEqual([[], [], []]);
  });

  it.each(["node", "record"])("leaves no part after a kill, when the %s is named", async (named) => {
    const t = managed(manager);
    const request = named === "node" ? WITH_MACHINE : { targets: [t.record] };
    const stop = new AbortController();
    const onEvent = (event: RunEvent) =>
      event.type === "step-done" && event.step === `deleted:${t.record}` && stop.abort();
    const { plan } = await t.run(request, { signal: stop.signal, onEvent });
    t.journals.texts.clear();
    expect(t.left(plan)).not.toEqual([]);
    expect([(await t.run(request)).result.outcome, t.left(plan)]).toEqual(["done", []]);
  });

  it("is kept by its instance, and by a pod that is protected after the plan", async () => {
    const t = managed(manager);
    for (const request of [WITH_MACHINE, { targets: [t.record] }])
      expect((await t.plan({ ...request, keep: [t.instance] })).blockers).not.toEqual([]);
    const plan = await t.plan({ targets: [t.record] });
    t.cluster.edit("pods", "db/mysql-0", ({ metadata }) => Object.assign(metadata, { labels: PROTECTED }));
    expect((await t.apply(plan)).outcome).toBe("left");
    expect(t.cluster.get(t.type, t.key)?.metadata.deletionTimestamp).toBeUndefined();
  });

  it("goes as a stored plan says, which knew nothing of that object", async () => {
    const t = managed(manager);
    const record = t.cluster.get(t.type, t.key)!;
    t.edit(({ spec, status }) => delete (spec ?? status).providerID);
    const made = await t.plan(WITH_MACHINE);
    const steps = made.steps.map(({ data: { record: _, ...data } = {}, ...step }) => ({ ...step, data }));
    t.edit((draft) => Object.assign(draft, { spec: record.spec, status: record.status }));
    expect(deletedBy(made)).not.toContain(t.record);
    expect((await t.apply({ ...made, steps }, { strict: true })).stuck).toEqual([]);
  });
});

describe("a Machine", () => {
  it("is not deleted for its node without --include machines", async () => {
    const t = managed("cluster-api");
    expect((await t.plan(WORKER)).blockers).toMatchObject([
      { code: "machine-managed", remedy: expect.stringContaining(`teardown apply ${t.record}`) },
    ]);
  });

  it("is not taken for a node's when it only has that name", async () => {
    const t = managed("cluster-api");
    t.edit(({ spec }) =>
      Object.assign(spec, { providerID: t.infrastructure.providerId(t.infrastructure.createMachine("x")) }),
    );
    expect(deletedBy(await t.plan(WITH_MACHINE))).not.toContain(t.record);
  });

  it("takes its infrastructure machine along, with no further consent", async () => {
    const t = managed("cluster-api");
    const type = t.add.definition("infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachine");
    const { spec, ...machine } = t.cluster.get(t.type, t.key)!;
    const metadata = { namespace: "default", name: "worker", finalizers: ["x/y"], ownerReferences: ownedBy(machine) };
    t.add.object(type, { metadata, spec });
    const plan = await t.plan({ targets: [t.record] });
    expect([plan.blockers, deletedBy(plan).includes(k8s(`object/${type}/default/worker`))]).toEqual([[], true]);
  });

  it.each([
    ["machine-paused", { annotations: { "cluster.x-k8s.io/paused": "" } }],
    ["locked", { labels: { "cluster.x-k8s.io/control-plane": "" } }],
  ])("is refused as %s with %j", async (code, metadata) => {
    const t = managed("cluster-api");
    t.edit((draft) => Object.assign(draft.metadata, metadata));
    expect(codes((await t.plan({ targets: [t.record] })).blockers)).toEqual([code]);
  });

  it("whose hook is never released is named with that hook, and keeps its instance", async () => {
    const t = managed("cluster-api");
    const annotations = { "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup": "velero" };
    t.edit(({ metadata }) => Object.assign(metadata, { annotations }));
    expect((await t.run(WITH_MACHINE)).result.stuck).toMatchObject([{ address: t.record, code: "machine-hook" }]);
    expect(t.infrastructure.machineState(t.machine)).toBe("running");
  });

  it("of another cluster takes turns with its peers, and never goes below quorum", async () => {
    const t = clusterOn("aws");
    const type = t.add.definition("cluster.x-k8s.io/v1beta2", "Machine");
    const [a, b, cp0, cp1] = ["a", "b", "cp-0", "cp-1", "cp-2"].map((name) => {
      const labels = name.startsWith("cp") ? { "cluster.x-k8s.io/control-plane": "" } : undefined;
      t.add.object(type, {
        metadata: { namespace: "fleet", name, labels },
        status: { phase: "Running", nodeRef: { name } },
      });
      return k8s(`machine/fleet/${name}`);
    }) as [string, string, string, string];
    expect(codes((await t.plan({ targets: [cp0, cp1], unlock: true })).blockers)).toEqual(["quorum", "quorum"]);
    const { plan, result } = await t.run({ targets: [a, b, cp0], unlock: true });
    expect([result.outcome, waitsFor(plan, `deleted:${b}`, `deleted:${a}`)]).toEqual(["done", true]);
  });
});

it("a Karpenter node goes by its Node for a user who may not read NodeClaims, and accepts that", async () => {
  const t = managed("karpenter");
  t.cluster.denies(({ resource }) => resource === "nodeclaims");
  const { result } = await t.run({ ...WORKER, include: ["hidden"] });
  expect([result.outcome, t.infrastructure.machineState(t.machine)]).toEqual(["done", "gone"]);
});
