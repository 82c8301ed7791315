// Someone changes the cloud after the plan. Each case runs twice: as a saved plan, which is first checked as a whole,
// and with the change made once the run has begun, when only the check before each step can see it.
import { describe, expect, it } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { juju } from "../../providers/juju/index.ts";
import { AwsSandbox, JujuSandbox } from "../../sandbox/index.ts";
import type { Plan, RunEvent } from "../../src/index.ts";
import { account } from "../aws/support.ts";
import { CLOUDS, clusterOn, k8s } from "../kubernetes/support.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

const PROTECT = { "teardown-protect": "" };

const lock = ({ state: { instances } }: any, id: string) =>
  instances.update(instances.get(id), { terminationProtection: true });

function deadNode(cloud: (typeof CLOUDS)[number]) {
  const t = clusterOn(cloud);
  const machineId = t.add.node("worker").machineId!;
  t.add.node("spare");
  t.add.claim("db/data");
  t.add.pod("db/mysql-0", { node: "worker", claims: ["data"] });
  t.cluster.makeUnreachable("worker");
  return { ...t, machineId };
}

function routedVpc() {
  const t = account();
  const vpc = t.build.vpc();
  const subnet = t.build.subnet({ vpc });
  t.build.routeTable({ vpc, subnets: [subnet], routes: { "0.0.0.0/0": t.build.internetGateway({ vpc }) } });
  return { ...t, vpc, subnet, instance: t.build.instance({ subnet }) };
}

describe.each(["before a saved plan is applied", "once the run has begun"])("a change made %s", (moment) => {
  function applyAfter({ apply }: ReturnType<typeof engineOn>, plan: Plan, change: () => unknown) {
    if (moment.startsWith("once"))
      return apply(plan, { onEvent: ({ type }: RunEvent) => type === "started" && change() });
    change();
    return apply(JSON.parse(JSON.stringify(plan)));
  }

  it.each(CLOUDS)("protects a dead node's pod, so nothing that ends it runs (%s)", async (cloud) => {
    const t = deadNode(cloud);
    const { stuck } = await applyAfter(t, await t.plan({ targets: [k8s("node/worker")] }), () =>
      t.cluster.edit("pods", "db/mysql-0", ({ metadata }) => Object.assign(metadata, { labels: PROTECT })),
    );
    expect([t.writes(), t.infrastructure.machineState(t.machineId)]).toEqual([[], "running"]);
    expect(stuck).toMatchObject([{ address: k8s("pod/db/mysql-0"), code: "now-protected" }]);
    expect(stuck[0]?.native).toBeUndefined();
  });

  it.each(CLOUDS)("binds a new pod to a dead node, which is a newcomer (%s)", async (cloud) => {
    const t = deadNode(cloud);
    const { stuck } = await applyAfter(t, await t.plan({ targets: [k8s("node/worker")] }), () =>
      t.add.pod("db/late", { node: "worker", phase: "Pending" }),
    );
    expect([t.writes(), stuck]).toMatchObject([[], [{ code: "newcomer", heldBy: k8s("pod/db/late") }]]);
  });

  it("protects an instance in a VPC, so all that it needs stays", async () => {
    const t = routedVpc();
    const plan = await t.plan({ targets: [t.at(t.vpc)], cascade: true });
    const before = t.addresses();
    const { stuck } = await applyAfter(t, plan, () => t.build.tag(t.instance, PROTECT));
    expect([t.writes(), t.addresses()]).toEqual([[], before]);
    expect(stuck).toMatchObject([{ address: t.at(t.instance), code: "now-protected" }]);
  });

  it("locks an instance in a VPC, which keeps its way out", async () => {
    const t = routedVpc();
    const plan = await t.plan({ targets: [t.at(t.vpc)], cascade: true });
    const { stuck } = await applyAfter(t, plan, () => lock(t.cloud, t.instance));
    const cuts = t.writes().filter(({ action }) => action === "DeleteRoute" || action === "DetachInternetGateway");
    expect([cuts, stuck]).toMatchObject([[], [{ address: t.at(t.instance), code: "locked" }]]);
  });

  it("locks a dead node's instance, which is then not stopped either", async () => {
    const t = deadNode("aws");
    const plan = await t.plan({ targets: [k8s("node/worker")], include: ["machines"] });
    const { stuck } = await applyAfter(t, plan, () => lock(t.cloud, t.machineId));
    expect([t.infrastructure.machineState(t.machineId), stuck]).toMatchObject(["running", [{ code: "locked" }]]);
  });

  it("routes a kept instance through a doomed gateway, which then stays", async () => {
    const t = routedVpc();
    const gateway = t.build.natGateway({ subnet: t.subnet });
    const table = t.build.routeTable({ vpc: t.vpc, routes: { "0.0.0.0/0": gateway } });
    const subnet = t.build.subnet({ vpc: t.vpc });
    const plan = await t.plan({ targets: [t.at(gateway)], keep: [t.at(t.build.instance({ subnet }))] });
    const { stuck } = await applyAfter(t, plan, () => t.build.associateRouteTable(table, subnet));
    expect([t.calls("DeleteRoute").filter(({ write }) => write), stuck[0]?.code]).toEqual([[], "now-protected"]);
  });

  it("starts another instance in a VPC, which keeps its way out", async () => {
    const t = routedVpc();
    const plan = await t.plan({ targets: [t.at(t.vpc)], cascade: true });
    const { stuck } = await applyAfter(t, plan, () => t.build.instance({ subnet: t.subnet }));
    expect([t.calls("DeleteRoute"), t.calls("DetachInternetGateway")].flat().filter(({ write }) => write)).toEqual([]);
    expect([t.exists(t.instance), new Set(stuck.map(({ code }) => code))]).toEqual([false, new Set(["newcomer"])]);
  });

  it("protects a stopped instance, so its data volume stays attached", async () => {
    const t = routedVpc();
    const volume = t.build.volume({ instance: t.instance });
    t.build.stop(t.instance);
    await t.clock.advance(300_000);
    const plan = await t.plan({ targets: [t.at(volume)] });
    const { stuck } = await applyAfter(t, plan, () => t.build.tag(t.instance, PROTECT));
    expect([t.writes(), stuck]).toMatchObject([[], [{ code: "now-protected", heldBy: t.at(t.instance) }]]);
  });

  it("takes the tag off one of two machines, which keeps its parts and its address", async () => {
    const t = routedVpc();
    const [saved, other] = [t.instance, t.build.instance({ subnet: t.subnet })];
    for (const id of [saved, other]) t.build.tag(id, { env: "ci" });
    const address = t.build.address({ on: saved });
    const plan = await t.plan({ targets: ["aws"], tags: { env: "ci" }, include: ["addresses"] });
    const { stuck } = await applyAfter(t, plan, () => t.build.tag(saved, { env: "prod" }));
    expect([saved, address, other].map(t.exists)).toEqual([true, true, false]);
    expect(stuck).toMatchObject([{ address: t.at(saved), code: "no-longer-selected" }]);
  });
});

it("a deletion that the cloud rejected is no progress, so a disk can still be saved", async () => {
  const t = routedVpc();
  const volume = t.build.volume({ instance: t.instance });
  const plan = JSON.stringify(await t.plan({ targets: [t.at(t.instance)], include: ["volumes"] }));
  t.world.wire.faults = ({ action, write }) => (write && action === "TerminateInstances" ? "forbidden" : undefined);
  expect((await t.apply(JSON.parse(plan))).stuck).toMatchObject([{ code: "forbidden" }]);
  t.world.wire.faults = () => undefined;
  await t.run({ targets: [`aws:volume-attachment/${volume}/${t.instance}`] });
  expect([(await t.apply(JSON.parse(plan))).stuck[0]?.code, t.exists(volume)]).toEqual(["no-longer-a-part", true]);
});

describe("a plan sees as far as a check does", () => {
  it("so a gateway is not taken from a protected instance behind it", async () => {
    const t = routedVpc();
    t.build.tag(t.instance, PROTECT);
    const gateway = t.addresses().find((address) => address.includes(":internet-gateway/"))!;
    const { blockers } = await t.plan({ targets: [gateway] });
    expect(blockers).toMatchObject([{ code: "needed-by-kept", heldBy: t.at(t.instance) }]);
  });

  it("and so does explain, which names the protection and gives no command", async () => {
    const t = routedVpc();
    t.build.tag(t.instance, PROTECT);
    const { holders } = await t.explain(t.addresses().find((address) => address.includes(":internet-gateway/"))!);
    expect(holders).toHaveLength(1);
    expect(holders[0]!.cause).toEqual({
      code: "protected",
      evidence: expect.any(String),
      remedy: expect.stringContaining(t.instance),
    });
  });

  it("so a protected instance's disk is not detached by naming the attachment", async () => {
    const t = routedVpc();
    const volume = t.build.volume({ instance: t.instance });
    t.build.tag(t.instance, PROTECT);
    const { blockers } = await t.plan({ targets: [`aws:volume-attachment/${volume}/${t.instance}`] });
    expect(blockers).toMatchObject([{ code: "needed-by-kept", heldBy: t.at(t.instance) }]);
  });
});

it.each(["kept", "lost"])("a disk that Juju detaches for us is no drift, with the journal %s", async (journal) => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const controllers = new JujuSandbox(world, { infrastructure: cloud.infrastructure });
  controllers.addModel("maas", "shop").deploy("db", { storageGiB: 10, units: 2 });
  const t = engineOn(world, [controllers, cloud], [juju(), aws()]);
  const plan = await t.plan({ targets: ["juju@maas:application/admin/shop/db"], include: ["volumes", "machines"] });
  const stop = new AbortController();
  const onEvent = (event: RunEvent) =>
    event.type === "request" && event.request.includes("Storage.Remove") && stop.abort();
  expect((await t.apply(plan, { signal: stop.signal, onEvent })).outcome).toBe("interrupted");
  if (journal === "lost") t.journals.texts.clear();
  await t.clock.advance(1000);
  expect((await t.apply(plan, { strict: true })).outcome).toBe("done");
});

it("an instance that is already terminating is not unlocked", async () => {
  const t = routedVpc();
  lock(t.cloud, t.instance);
  const plan = await t.plan({ targets: [t.at(t.instance)], unlock: true });
  t.build.terminate(t.instance);
  const { outcome } = await t.apply(plan);
  expect([outcome, t.writes().filter(({ action }) => action === "ModifyInstanceAttribute")]).toEqual(["done", []]);
});
