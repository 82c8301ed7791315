// What the simulator has found in the providers. A seed's meaning shifts as the code does, so each is written out.
import { expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { buildBlue } from "../../sandbox/aws/clusters/index.ts";
import { AwsSandbox, KubernetesSandbox, OpenStackSandbox } from "../../sandbox/index.ts";
import { type CloudName, clusterOn, WITH_MACHINE } from "../kubernetes/support.ts";
import { deletedBy, engineOn, virtualWorld } from "../support/engine.ts";

test("a server stays while its ports cannot be listed, so that the next run still finds them", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const port = cloud.build.port({ name: "eth0", network: cloud.build.network({ name: "cluster" }) });
  const server = cloud.build.server({ ports: [port] });
  const { run } = engineOn(world, [cloud], [openstack()]);
  const request = { targets: [`openstack:server/${server.id}`] };
  world.wire.faults = ({ action }) => (action === "GET ports" ? "forbidden" : undefined);
  expect(await run(request)).toMatchObject({ vanished: [], result: { stuck: [{ code: "parts-unseen" }] } });
  world.wire.faults = undefined;
  await run(request);
  expect([cloud.state.servers.has(server.id), cloud.state.ports.has(port.id)]).toEqual([false, false]);
});

test("a namespace stays while its Services cannot be listed, since one may be protected", async () => {
  const world = virtualWorld();
  const cluster = new KubernetesSandbox(world);
  cluster.add.object("services", {
    metadata: { name: "web", namespace: "ci", labels: { "teardown-protect": "true" } },
  });
  cluster.denies(({ resource, verb }) => resource === "services" && verb === "list");
  const outcome = engineOn(world, [cluster], [kubernetes()]).run({ targets: ["kubernetes:namespace/ci"] });
  await expect(outcome).rejects.toThrow(/may not list services/);
});

test("a security group stays while the rules that link it to another cannot be listed", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const vpc = cloud.build.vpc({});
  const [group = "", peer] = ["web", "db"].map((name) => cloud.build.securityGroup({ vpc, name }));
  cloud.build.rule({ group, peer });
  cloud.denied.add("DescribeSecurityGroupRules");
  const { blockers } = await engineOn(world, [cloud], [aws()]).plan({ targets: [group] });
  expect(blockers).toMatchObject([{ code: "parts-unseen" }]);
});

test.each(["ports", "ports/tags"])("an outage of %s does not make a run go on without its marks", async (down) => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const port = cloud.build.port({ name: "eth0", network: cloud.build.network({ name: "cluster" }) });
  const request = { targets: [`openstack:server/${cloud.build.server({ ports: [port] }).id}`] };
  const { teardown, clock } = engineOn(world, [cloud], [openstack()]);
  let outageEnds: number | undefined;
  world.wire.faults = ({ action }) => {
    if (action === "PUT ports/tags") outageEnds ??= clock.now() + 200_000;
    return action.includes(down) && clock.now() < (outageEnds ?? 0) ? "server-error" : undefined;
  };
  let pass = await clock.run(teardown.reconcile(request, undefined));
  for (let passes = 0; passes < 200 && !pass.done; passes++) {
    await clock.advance(pass.requeueAfterMs ?? 0);
    pass = await clock.run(teardown.reconcile(request, pass.state));
  }
  const accepted = world.wire.log.flatMap(({ action, outcome }) => (outcome === "ok" ? action : []));
  expect([pass.done, accepted.find((action) => /^(PUT|DELETE)/.test(action))]).toEqual([true, "PUT ports/tags"]);
});

test("a VPC is resumed while the interfaces of its deleted balancer linger", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const vpc = cloud.build.vpc({});
  cloud.build.internetGateway({ vpc });
  cloud.build.balancer({ subnets: [cloud.build.subnet({ vpc })] });
  const { run } = engineOn(world, [cloud], [aws()]);
  const request = { targets: [vpc], cascade: true };
  world.stalled = (name) => name === "aws:free-balancer-interface";
  expect((await run(request, { timeoutMs: 30_000 })).result.outcome).toBe("left");
  const resumed = run(request);
  world.after(10_000, () => {
    world.stalled = undefined;
  });
  await resumed;
  expect(cloud.state.vpcs.get(vpc)).toBeUndefined();
});

test("a balancer's interface and a DHCP port are planned though a list leaves each out once", async () => {
  const world = virtualWorld();
  const [ec2, cloud] = [new AwsSandbox(world), new OpenStackSandbox(world)];
  const balancer = ec2.build.balancer({ subnets: [ec2.build.subnet({ vpc: ec2.build.vpc({}) })] });
  const network = cloud.build.network({ name: "cluster", dhcp: true });
  const { plan } = engineOn(world, [ec2, cloud], [aws(), openstack()]);
  const request = { targets: [ec2.addressOf(balancer), `openstack:network/${network.id}`] };
  const whole = deletedBy(await plan(request));
  world.wire.faults = ({ action }) =>
    ["DescribeNetworkInterfaces", "GET ports"].includes(action) ? "omit" : undefined;
  expect(whole.filter((address) => /:(port|network-interface)\//.test(address))).toHaveLength(2);
  expect(deletedBy(await plan(request))).toEqual(whole);
});

test("a NAT gateway's address association is planned though the list of addresses leaves it out", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const subnet = cloud.build.subnet({ vpc: cloud.build.vpc({}) });
  const gateway = cloud.build.natGateway({ subnet, address: cloud.build.address() });
  world.wire.faults = ({ action }) => (action === "DescribeAddresses" ? "omit" : undefined);
  const { plan, vanished } = await engineOn(world, [cloud], [aws()]).run({ targets: [gateway] });
  expect(vanished).toContainEqual(expect.stringContaining(":address-association/"));
  expect(deletedBy(plan)).toEqual(vanished);
});

test("a port that the plan could not list stops its server, though the next list leaves it out", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const port = cloud.build.port({ name: "", network: cloud.build.network({ name: "cluster" }) });
  const server = cloud.build.server({ ports: [port] });
  const { plan, apply } = engineOn(world, [cloud], [openstack()]);
  const onPorts = (fault: "forbidden" | "omit") => {
    world.wire.faults = ({ action }) => (action === "GET ports" ? fault : undefined);
  };
  onPorts("forbidden");
  const incomplete = await plan({ targets: [`openstack:server/${server.id}`] });
  onPorts("omit");
  expect((await apply(incomplete)).stuck).toMatchObject([{ code: "newcomer" }]);
  expect(cloud.state.servers.has(server.id)).toBe(true);
});

test("a pod does not take the attachment of the namesake that replaces it while the plan is made", async () => {
  const world = virtualWorld();
  const cluster = new KubernetesSandbox(world);
  for (const name of ["old", "new"]) cluster.add.node(name);
  const claims = [cluster.add.claim("db/data").key];
  cluster.add.pod("db/main-0", { node: "old", claims });
  world.wire.faults = ({ action }) => {
    if (!action.endsWith(" persistentvolumeclaims")) return undefined;
    world.wire.faults = undefined;
    cluster.delete("pods", "db/main-0", { gracePeriodSeconds: 0 });
    cluster.add.pod("db/main-0", { node: "new", claims });
    return undefined;
  };
  const { plan, addresses } = engineOn(world, [cluster], [kubernetes()]);
  const before = addresses();
  const planned = deletedBy(await plan({ targets: ["kubernetes:pod/db/main-0"] }));
  expect(addresses().filter((address) => address.includes(":volumeattachment/"))).toHaveLength(2);
  expect(planned.filter((address) => !before.includes(address))).toEqual([]);
});

test("what stays and needs a target blocks the plan, though a list leaves it out", async () => {
  const world = virtualWorld();
  const [ec2, cloud] = [new AwsSandbox(world), new OpenStackSandbox(world)];
  const vpc = ec2.build.vpc({});
  ec2.build.serviceInterface({ service: "instance-connect", owner: "unknown", subnet: ec2.build.subnet({ vpc }) });
  const volume = cloud.build.volume({});
  cloud.build.snapshot(volume);
  const { plan } = engineOn(world, [ec2, cloud], [aws(), openstack()]);
  const request = { targets: [vpc, `openstack:volume/${volume.id}`] };
  const { blockers } = await plan(request);
  expect(new Set(blockers.map(({ address }) => address.split("@")[0]))).toEqual(new Set(["aws", "openstack"]));
  world.wire.faults = ({ action }) => (/^Describe(Subnets|NetworkInt)|snapshots/.test(action) ? "omit" : undefined);
  expect((await plan(request)).blockers).toEqual(blockers);
});

test("reconcile is not done with a server that its plan could not list, though the last look leaves it out", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const tags = { cluster: "blue" };
  cloud.build.server({ tags });
  const { teardown, clock } = engineOn(world, [cloud], [openstack()]);
  const request = { targets: ["openstack"], tags };
  world.wire.faults = ({ action }) => (action === "GET servers/detail" ? "forbidden" : undefined);
  const { state } = await clock.run(teardown.reconcile(request, undefined));
  world.wire.faults = ({ action }) => (action === "GET servers/detail" ? "omit" : undefined);
  expect(await clock.run(teardown.reconcile(request, state))).toMatchObject({
    done: false,
    status: { reason: "Stuck" },
  });
});

test("a namespace is resumed while a kubelet is still unmounting its volume", async () => {
  const { world, cluster, add, run, clock } = clusterOn("openstack");
  add.node("worker");
  add.pod("ci/job", { node: "worker", claims: [add.claim("ci/data").key] });
  world.stalled = (name) => name.includes("unmount");
  cluster.delete("pods", "ci/job");
  await clock.advance(60_000);
  world.after(10_000, () => {
    world.stalled = undefined;
  });
  await run({ targets: ["kubernetes:namespace/ci"] });
  expect([cluster.get("namespaces", "ci"), cluster.harm]).toEqual([undefined, []]);
});

test("reconcile waits out a failing cloud, rather than plan a claim without its disk", async () => {
  const { world, add, teardown, clock } = clusterOn("openstack");
  add.claim("ci/data");
  world.wire.faults = ({ action }) => (action.startsWith("GET volumes") ? "server-error" : undefined);
  const pass = await clock.run(teardown.reconcile({ targets: ["kubernetes:pvc/ci/data"] }, undefined));
  expect(pass).toMatchObject({ state: undefined, status: { reason: "CloudError" } });
});

test("a server that goes while its project is being planned blocks nothing", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const port = cloud.build.port({ name: "eth0", network: cloud.build.network({ name: "cluster" }) });
  const volume = cloud.build.volume({ name: "data" });
  const server = cloud.build.server({ ports: [port], volumes: [volume] });
  // The kept volume has its server read first. The server then goes, between the lists of ports and of servers.
  world.wire.faults = ({ action }) => {
    if (action === "GET servers/detail") cloud.state.servers.remove(server);
    return undefined;
  };
  const request = { targets: ["openstack:project/sandbox"], keep: [`openstack:volume/${volume.id}`] };
  const plan = await engineOn(world, [cloud], [openstack()]).plan(request);
  expect(plan.blockers).toEqual([]);
  expect(deletedBy(plan)).toContain(`openstack@sandbox:port/${port.id}`);
});

test("an elastic IP that is freed while its VPC is being planned blocks nothing", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const vpc = cloud.build.vpc({});
  cloud.build.internetGateway({ vpc });
  const ip = cloud.build.address({ on: cloud.build.instance({ subnet: cloud.build.subnet({ vpc }) }) });
  const { addresses } = cloud.build.region;
  // The interfaces have been listed by then, and still name the association.
  world.wire.faults = ({ action }) => {
    if (action === "DescribeAddresses") addresses.update(addresses.need(ip), { association: undefined });
    return undefined;
  };
  const plan = await engineOn(world, [cloud], [aws()]).plan({ targets: [cloud.addressOf(vpc)], cascade: true });
  expect(plan.blockers).toEqual([]);
  expect(deletedBy(plan)).toContain(cloud.addressOf(vpc));
});

test("a VPC stays while its target groups cannot be listed, so that the next run still finds them", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const vpc = cloud.build.vpc({});
  const subnet = cloud.addressOf(cloud.build.subnet({ vpc }));
  cloud.build.targetGroup({ vpc });
  const { run, addresses } = engineOn(world, [cloud], [aws()]);
  world.wire.faults = ({ action }) => (action === "DescribeTargetGroups" ? "forbidden" : undefined);
  expect(await run({ targets: [vpc] })).toMatchObject({
    vanished: [subnet],
    result: { stuck: [{ code: "parts-unseen" }] },
  });
  world.wire.faults = undefined;
  await run({ targets: [vpc] });
  expect(addresses()).toEqual([]);
});

test("a resumed run empties a project of a volume that one list leaves out", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const volume = cloud.build.volume({ name: "data" });
  cloud.build.server({ volumes: [volume] });
  const { run } = engineOn(world, [cloud], [openstack()]);
  const request = { targets: ["openstack:project/sandbox"] };
  world.wire.faults = ({ action }) => (action.startsWith("DELETE") ? "forbidden" : undefined);
  await run(request);
  world.wire.faults = ({ action }) => (action === "GET volumes/detail" ? "omit" : undefined);
  await run(request);
  expect(cloud.state.volumes.has(volume.id)).toBe(false);
});

test.each([
  ["name", { targets: ["openstack:server/worker"] }],
  ["tag", { targets: ["openstack:server"], tags: { pool: "ci" } }],
])("a stale read of a server that was chosen by %s does not let its port off", async (_, request) => {
  const world = virtualWorld({ timeScale: 0.1 });
  const cloud = new OpenStackSandbox(world);
  const port = cloud.build.port({ name: "eth0", network: cloud.build.network() });
  const server = cloud.build.server({ name: "worker", metadata: { pool: "ci" }, ports: [port] });
  const { run, clock } = engineOn(world, [cloud], [openstack()]);
  const stop = new AbortController();
  world.wire.faults = ({ action }) => {
    if (action === "DELETE servers") stop.abort();
    return action === "PUT ports/tags" ? "forbidden" : undefined;
  };
  await run(request, { signal: stop.signal });
  await clock.advance(2500);
  expect(cloud.state.servers.has(server.id)).toBe(false);
  world.wire.faults = ({ action }) => (action === "GET servers" ? "stale" : undefined);
  await expect(run(request)).rejects.toThrow(/answers disagree/);
  world.wire.faults = undefined;
  expect((await run(request)).result.outcome).toBe("done");
  expect(cloud.state.ports.has(port.id)).toBe(false);
});

test("a node whose machine stops during its drain is named as unreachable, and the next run finishes", async () => {
  const { cluster, add, run } = clusterOn("openstack");
  for (const name of ["leaving", "steady"]) add.node(name);
  add.pod("db/main-0", { node: "leaving", claims: [add.claim("db/data").key] });
  cluster.powerOff("leaving");
  const request = { targets: ["kubernetes:node/leaving"], include: ["pods" as const] };
  expect((await run(request, { timeoutMs: 120_000 })).result.stuck).toMatchObject([{ code: "node-unreachable" }]);
  expect((await run(request)).result.outcome).toBe("done");
  expect([cluster.get("nodes", "leaving"), cluster.harm]).toEqual([undefined, []]);
});

test("a spot instance stays while its request cannot be read, since that would launch another", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const request = { targets: [cloud.build.instance({ spot: "persistent" })] };
  const { run, addresses } = engineOn(world, [cloud], [aws()]);
  world.wire.faults = ({ action }) => (action === "DescribeSpotInstanceRequests" ? "forbidden" : undefined);
  expect(await run(request)).toMatchObject({ vanished: [], result: { stuck: [{ code: "parts-unseen" }] } });
  world.wire.faults = undefined;
  await run(request);
  expect(addresses().filter((address) => /:(instance|spot-request)\//.test(address))).toEqual([]);
});

test("a machine that Karpenter would delete is not stopped while a part of it is missing from the plan", async () => {
  const { world, cluster, add, plan, apply, writes } = clusterOn("openstack");
  add.node("steady");
  add.node("worker", { manager: "karpenter" });
  add.pod("db/main-0", { node: "worker" });
  cluster.makeUnreachable("worker");
  world.wire.faults = ({ action }) => (action === "GET ports" ? "omit" : undefined);
  const made = await plan(WITH_MACHINE);
  world.wire.faults = undefined;
  expect(deletedBy(made)).not.toContainEqual(expect.stringContaining(":port/"));
  expect((await apply(made)).stuck).toMatchObject([{ code: "newcomer" }]);
  expect(writes()).toEqual([]);
});

test("a Service's balancer and floating IP are planned though a list leaves one out", async () => {
  const { world, add, plan } = clusterOn("openstack");
  add.node("worker");
  add.publicLoadBalancer("ci/preview", "controller");
  const request = { targets: ["kubernetes:service/ci/preview"] };
  const whole = deletedBy(await plan(request));
  expect(whole).toContainEqual(expect.stringContaining(":floating-ip/"));
  world.wire.faults = ({ action }) => (action === "GET floatingips" ? "omit" : undefined);
  expect(deletedBy(await plan(request))).toEqual(whole);
});

test("a step waits for what the cloud shows must go first, though its plan lacks that edge", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const network = cloud.build.network({ name: "cluster" });
  cloud.build.router({ networks: [network] });
  const port = cloud.build.port({ name: "eth0", network });
  cloud.build.server({ ports: [port] });
  const keep = [`openstack:floating-ip/${cloud.build.floatingIp({ port }).id}`];
  const { plan, apply, refusedCalls } = engineOn(world, [cloud], [openstack()]);
  const whole = await plan({ targets: ["openstack:project/sandbox"], keep });
  const steps = whole.steps.map((step) =>
    step.address.includes(":router-interface/") ? { ...step, after: [] } : step,
  );
  expect((await apply({ ...whole, steps })).outcome).toBe("done");
  expect(refusedCalls()).toEqual([]);
});

/** A run has deleted a node's machine, and stopped at a pod that came in that very instant. */
async function podOnDeletedMachine(cloud: CloudName) {
  const t = clusterOn(cloud);
  for (const name of ["worker", "steady"]) t.add.node(name);
  t.world.wire.faults = ({ action, targets }) => {
    if (/^(TerminateInstances|DELETE servers)$/.test(action) && targets?.length)
      t.add.pod("ci/late", { node: "worker" });
    return undefined;
  };
  expect((await t.run(WITH_MACHINE)).result.stuck).toMatchObject([{ code: "newcomer" }]);
  t.world.wire.faults = undefined;
  return t;
}

test("a drain finishes on a node that still looks Ready though its instance has terminated", async () => {
  const { run, cluster } = await podOnDeletedMachine("aws");
  const { plan, result } = await run(WITH_MACHINE);
  expect(plan.steps.map(({ goal }) => goal)).toContain("cordoned");
  expect([result.outcome, cluster.get("nodes", "worker"), cluster.harm]).toEqual(["done", undefined, []]);
});

test("a node that still looks Ready though Nova has no such server is refused, with the advice to wait", async () => {
  const { plan, run, clock } = await podOnDeletedMachine("openstack");
  expect((await plan(WITH_MACHINE)).blockers).toMatchObject([
    { code: "machine-not-found", remedy: expect.stringContaining("try again in a minute") },
  ]);
  await clock.advance(60_000);
  expect((await run(WITH_MACHINE)).result.outcome).toBe("done");
});

test.each([
  ["DescribeNetworkAcls", "networkAcl"],
  ["DescribeSecurityGroups", "securityGroup"],
] as const)("a VPC stays while %s is forbidden, since its default one may be protected", async (denied, part) => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const vpc = cloud.build.vpc({});
  cloud.build.tag(cloud.build.defaultsOf(vpc)[part], { "teardown-protect": "" });
  world.wire.faults = ({ action }) => (action === denied ? "forbidden" : undefined);
  const outcome = await engineOn(world, [cloud], [aws()]).run({ targets: [vpc] });
  expect(outcome).toMatchObject({ vanished: [], result: { stuck: [{ code: "parts-unseen" }] } });
});

test("a pod's interface is planned with its node though a list leaves out its trunk", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const instance = cloud.build.instance();
  const branch = cloud.build.branchInterface({ instance });
  const { trunkId } = cloud.state.interfaces.need(branch);
  world.omitOne = (items, idOf) => items.filter((item) => !idOf(item).endsWith(trunkId!));
  for (const faulty of [1, 2, 3]) {
    let lists = 0;
    world.wire.faults = ({ action }) =>
      action === "DescribeNetworkInterfaces" && ++lists === faulty ? "omit" : undefined;
    const plan = await engineOn(world, [cloud], [aws()]).plan({ targets: [instance] });
    expect(deletedBy(plan)).toContain(cloud.addressOf(branch));
  }
});

test("a server's trunk is planned though the list of trunks leaves it out", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const port = cloud.build.port({ name: "eth0" });
  cloud.build.trunk(port);
  const server = cloud.build.server({ ports: [port] });
  world.wire.faults = ({ action }) => (action === "GET trunks" ? "omit" : undefined);
  const plan = await engineOn(world, [cloud], [openstack()]).plan({ targets: [`openstack:server/${server.id}`] });
  expect(deletedBy(plan)).toContainEqual(expect.stringContaining(":trunk/"));
});

test("a newcomer that a check has seen stops its server, though the next list leaves it out", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const server = cloud.build.server({ ports: [] });
  const { plan, apply } = engineOn(world, [cloud], [openstack()]);
  const made = await plan({ targets: [`openstack:server/${server.id}`] });
  const late = cloud.build.novaPort(server);
  const secondLookAt = world.clock.now() + 1000;
  world.wire.faults = ({ action }) => (action === "GET ports" && world.clock.now() > secondLookAt ? "omit" : undefined);
  expect((await apply(made)).stuck).toMatchObject([{ code: "newcomer" }]);
  expect(cloud.state.ports.has(late.id)).toBe(true);
});

test("a VPC's run finds the marked disk of a machine that has gone, though one list leaves it out", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const vpc = cloud.build.vpc({});
  const volume = cloud.build.volume({ tags: { "teardown-with": vpc } });
  let lists = 0;
  world.wire.faults = ({ action }) => (action === "DescribeVolumes" && lists++ < 2 ? "omit" : undefined);
  const plan = await engineOn(world, [cloud], [aws()]).plan({ targets: [vpc], cascade: true, include: ["volumes"] });
  expect(deletedBy(plan)).toContain(`aws@eu-west-1:volume/${volume}`);
});

test("Fargate profiles take turns though one list leaves the first out", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const cluster = cloud.build.plain("eks-cluster", { name: "blue" });
  for (const name of ["batch", "jobs"]) cloud.build.plain("eks-fargate-profile", { cluster, name });
  world.omitOne = (items, idOf) => items.filter((item) => !idOf(item).includes("batch"));
  let lists = 0;
  world.wire.faults = ({ action }) => (action === "ListFargateProfiles" && lists++ === 0 ? "omit" : undefined);
  const targets = ["batch", "jobs"].map((name) => `aws:eks-fargate-profile/blue/${name}`);
  await engineOn(world, [cloud], [aws()]).run({ targets });
  const deletions = world.wire.log.filter(({ action }) => action === "DeleteFargateProfile");
  expect(deletions.map(({ outcome }) => outcome)).toEqual(["ok", "ok"]);
});

test("a Fargate profile that a list leaves out is planned, and one made later keeps its OIDC provider", async () => {
  const world = virtualWorld({ timeScale: 0.1 });
  const cloud = new AwsSandbox(world);
  buildBlue(cloud, { maker: "eksctl", broughtVpc: true, neighbours: [], stores: [], extras: ["fargate"] });
  const { plan, apply } = engineOn(world, [cloud], [aws()]);
  let lists = 0;
  world.wire.faults = ({ action }) => {
    if (action === "DeleteFargateProfile" && !cloud.state.find("eks-fargate-profile", "blue/late"))
      cloud.build.plain("eks-fargate-profile", { cluster: "blue", name: "late" });
    return action === "ListFargateProfiles" && lists++ === 0 ? "omit" : undefined;
  };
  const made = await plan({ targets: ["aws:cluster/blue"] });
  expect(deletedBy(made).filter((address) => address.includes(":eks-fargate-profile/"))).toHaveLength(2);
  expect((await apply(made)).outcome).toBe("left");
  expect(cloud.items().filter(({ address }) => address.includes(":oidc-provider/"))).toHaveLength(1);
});

test("a run is resumed though its server goes between the read of a kept volume and the search", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const [port, volume] = [cloud.build.port({ name: "eth0" }), cloud.build.volume()];
  const server = cloud.build.server({ metadata: { pool: "ci" }, ports: [port] });
  cloud.build.attach(volume, server, { deleteOnTermination: true });
  const request = { targets: ["openstack"], tags: { pool: "ci" }, keep: [`openstack:volume/${volume.id}`] };
  const { run, plan } = engineOn(world, [cloud], [openstack()]);
  const stop = new AbortController();
  world.wire.faults = ({ action }) => void (action === "DELETE servers" && stop.abort());
  await run(request, { signal: stop.signal });
  world.wire.faults = ({ action }) => void (action === "GET servers/detail" && cloud.state.servers.delete(server.id));
  expect(deletedBy(await plan(request))).toContain(`openstack@sandbox:port/${port.id}`);
});

test("--snapshot-first does not hide a snapshot that --include covers and the plan lacks", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const volume = cloud.build.volume({});
  const { plan, apply } = engineOn(world, [cloud], [aws()]);
  const made = await plan({ targets: [volume], include: ["snapshots"], snapshotFirst: true });
  cloud.build.snapshot({ volume });
  expect((await apply(made)).stuck).toContainEqual(expect.objectContaining({ code: "newcomer" }));
});
