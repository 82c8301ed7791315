import { describe, expect, it } from "vitest";
import { addClusterApi } from "../../sandbox/openstack/clusters.ts";
import { annotated, CLUSTER_API, conditionOn, GROUP, LABEL, noteOn, OPENSHIFT, vouchedFor } from "./machines.ts";
import { backedBy, infrastructure, OPENSHIFT_BLUE, openStackMachine } from "./objects.ts";
import { operatorSandbox } from "./sandbox.ts";

const CREATED_BY = "Created by cluster-api-provider-openstack cluster";

it("a snapshot of the root volume is reported at hooking, and the advice gets the Machine going", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const bootVolume = box.cloud.build.volume({ name: "root" });
  const server = box.cloud.build.server({ name: "worker", bootVolume, metadata: vouchedFor("fleet") });
  box.cloud.build.snapshot(bootVolume);
  const machine = box.machine("fleet/worker", `openstack:///${server.id}`);
  const advice = `the annotation ${GROUP}/include=snapshots`;
  box.start();
  await box.until(() => conditionOn(machine.object));
  expect(conditionOn(machine.object)).toMatchObject({ status: "True", message: expect.stringContaining(advice) });
  machine.reach("pre-terminate");
  await box.until(() => noteOn(machine.object, "phase") === "Blocked");
  expect(noteOn(machine.object, "message")).toContain(advice);
  expect(noteOn(machine.object, "message")).not.toContain(" --");
  await machine.patch(annotated({ include: "snapshots" }));
  await box.until(() => noteOn(machine.object, "phase") === "Done");
  expect(box.cloud.state.volumes.get(bootVolume.id)).toBeUndefined();
});

it("releases a blocked Machine whose label is removed, since nothing has begun", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const { server } = box.server("worker");
  box.cloud.state.servers.update(server, { lockedBy: "owner" });
  const machine = box.machine("fleet/worker", `openstack:///${server.id}`);
  box.start();
  await box.until(() => conditionOn(machine.object));
  machine.reach("pre-terminate");
  await box.wait(5);
  expect(conditionOn(machine.object).reason).toBe("Blocked");
  await machine.patch({ metadata: { labels: { [LABEL]: null } } });
  await box.wait(5);
  expect([CLUSTER_API.hooksOf(machine.object), box.changes()]).toEqual([[], []]);
});

it("hooks a Machine with a policy though its instance is not found, and reports those that it cannot hook", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const providerID = "openstack:///00000000-0000-4000-8000-000000000000";
  const machines = [
    annotated({ snapshotFirst: "true" }),
    { metadata: { annotations: { "cluster.x-k8s.io/paused": "" } } },
    {},
  ].map((extra, at) => box.machine(`fleet/w${at}`, providerID, undefined, extra));
  machines[2]!.reach("drain");
  box.start();
  await box.wait(5);
  expect(machines.map(({ object }) => [conditionOn(object), CLUSTER_API.hooksOf(object)])).toMatchObject([
    [{ status: "False", reason: "Refused" }, ["teardown"]],
    [{ status: "False", reason: "NotHooked" }, []],
    [{ status: "False", reason: "NotHooked" }, []],
  ]);
});

it("follows include, keep, snapshotFirst and unlock", async () => {
  const box = operatorSandbox(OPENSHIFT);
  const { server, volume } = box.server("worker");
  box.cloud.state.servers.update(server, { lockedBy: "owner" });
  const policy = { include: "volumes", keep: "openstack:port/worker-port-1", snapshotFirst: "true", unlock: "true" };
  const machine = box.machine("fleet/worker", `openstack:///${server.id}`, undefined, annotated(policy));
  box.start({ permit: ["unlock"] });
  await box.until(() => noteOn(machine.object, "phase") === "Hooked");
  machine.reach("pre-terminate");
  await box.until(() => noteOn(machine.object, "phase") === "Done");
  expect([box.left("worker"), box.cloud.state.volumes.get(volume.id)]).toEqual([["worker-port-1"], undefined]);
  expect(box.cloud.items().filter(({ address }) => address.includes(":backup/"))).toHaveLength(1);
});

it("holds a Machine whose policy is wrong, and says so before it is deleted", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const cases: [Record<string, string>, RegExp][] = [
    [{ unlock: "true" }, /--permit unlock/],
    [{ kept: "openstack:volume/logs" }, /kept is unknown. Did you mean "keep"/],
    [{ "snapshot-first": "true" }, /Did you mean "snapshotFirst"/],
    [{ include: "volume" }, /Did you mean "volumes"/],
    [{ snapshotFirst: "yes" }, /"true" or "false"/],
    [{ keep: "openstack:volume/no-such" }, /^The annotation .*no-such.* off the list in the annotation \S+keep\.$/],
  ];
  const providerID = `openstack:///${box.server("worker").server.id}`;
  const machines = cases.map(([policy], at) => box.machine(`fleet/w${at}`, providerID, undefined, annotated(policy)));
  box.start();
  await box.wait(5);
  for (const [at, [, why]] of cases.entries()) {
    expect(conditionOn(machines[at]!.object)).toMatchObject({ status: "False", message: expect.stringMatching(why) });
    expect(CLUSTER_API.hooksOf(machines[at]!.object)).toEqual(["teardown"]);
    machines[at]!.reach("pre-terminate");
  }
  await box.wait(10);
  expect(box.changes()).toEqual([]);
});

it.each([
  ["not allowed", "aws:///us-east-1a/i-0123456789abcdef0", "Refused", []],
  ["silent", "aws:///eu-west-1a/i-0123456789abcdef0", "CloudError", ["teardown"]],
])("a Machine whose cloud is %s says so when it is hooked", async (_, providerID, reason, hooks) => {
  const box = operatorSandbox(OPENSHIFT);
  box.world.wire.faults = ({ cloud }) => (cloud === "aws" ? "hang" : undefined);
  const machine = box.machine("fleet/worker", providerID);
  box.start();
  await box.until(() => conditionOn(machine.object), 35);
  expect(conditionOn(machine.object)).toMatchObject({ status: "False", reason });
  expect([box.events(), OPENSHIFT.hooksOf(machine.object)]).toEqual([[`worker ${reason}`], hooks]);
});

it("a Machine whose cloud is ambiguous says which annotation settles that", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const machine = box.machine("fleet/worker", `openstack:///${box.server("worker").server.id}`);
  box.start({ env: { OS_CLOUD: "" }, allow: ["openstack@sandbox"] });
  await box.until(() => conditionOn(machine.object), 5);
  expect(conditionOn(machine.object).message).toMatch(/sandbox-other.*Name one in the annotation \S+\/scope\.$/);
  await machine.patch(annotated({ scope: "sandbox" }));
  await box.until(() => conditionOn(machine.object).reason === "Hooked", 5);
});

describe("a Machine that never got a providerID", () => {
  async function deleted(box: ReturnType<typeof operatorSandbox>, extra: object, key = "fleet/worker") {
    const machine = box.machine(key, undefined, undefined, extra);
    const master = box.cloud.items().find(({ name }) => name === "blue-control-plane-r8m2c");
    if (master) box.machine("fleet/master", `openstack:///${master.uid}`, null);
    box.start({ machineNamespaces: ["*"] });
    await box.until(() => noteOn(machine.object, "phase") === "Hooked", 10);
    machine.reach("pre-terminate");
    await box.until(() => noteOn(machine.object, "phase") === "Done");
  }

  it.each([
    [false, []],
    [true, ["blue-md-0-k5v7d-0"]],
  ])(
    "loses its server, and no namesake. With an OpenStackServer (%s), its port is left to that",
    async (hasServer, left) => {
      const box = operatorSandbox(CLUSTER_API);
      const name = "blue-md-0-k5v7d";
      addClusterApi(box.cloud, "blue", { namespace: "fleet" });
      const stranger = box.cloud.build.server({ name });
      box.put(openStackMachine(`fleet/${name}`, "worker"));
      if (hasServer) box.put(infrastructure("OpenStackServer", "fleet", name, {}));
      await deleted(box, backedBy("OpenStackMachine", name));
      expect([box.left(name), box.left("blue-control").length]).toEqual([[name, ...left], 2]);
      expect(box.cloud.state.servers.has(stranger.id)).toBe(true);
    },
  );

  it("loses its port, though its annotations were written for a server", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const name = "blue-md-0-k5v7d";
    addClusterApi(box.cloud, "blue", { namespace: "fleet" });
    const server = box.cloud.items().find((item) => item.name === name && item.address.includes(":server/"))!;
    const port = box.cloud.items().find((item) => item.name === `${name}-0`)!;
    box.cloud.state.ports.update(box.cloud.state.ports.get(port.uid)!, { device_id: "", device_owner: "" });
    box.cloud.state.servers.update(box.cloud.state.servers.get(server.uid)!, { name: "other" });
    box.put(openStackMachine(`fleet/${name}`, "worker"));
    await deleted(box, { ...backedBy("OpenStackMachine", name), ...annotated({ snapshotFirst: "true" }) });
    expect(box.left(name)).toEqual([]);
  });

  it.each([true, false])(
    "keeps the root volume that it names, whether or not it got a server (%s)",
    async (isBuilt) => {
      const box = operatorSandbox(CLUSTER_API);
      const { build, state } = box.cloud;
      const name = isBuilt ? "blue-md-0-k5v7d" : "blue-md-0-x2f9q";
      const { network } = addClusterApi(box.cloud, "blue", { namespace: "fleet" });
      if (!isBuilt) {
        const description = `${CREATED_BY} fleet-blue`;
        build.port({ name: `${name}-0`, description, network });
        build.volume({ name: `${name}-root`, description: `Root volume for ${name}` });
        box.machine("fleet/other", `openstack:///${state.servers.all().at(-1)!.id}`, null);
      }
      box.put(openStackMachine(`fleet/${name}`, "worker"));
      box.put(infrastructure("OpenStackServer", "fleet", name, {}));
      await deleted(box, {
        ...backedBy("OpenStackMachine", name),
        ...annotated({ keep: `openstack:volume/${name}-root` }),
      });
      const root = state.volumes.all().find((volume) => volume.name === `${name}-root`);
      expect([box.left(name), root?.metadata]).toEqual([
        [`${name}-0`],
        expect.objectContaining({ "teardown-kept": "" }),
      ]);
    },
  );

  it.each([true, false])(
    "goes on if a blocked root volume is then kept, with or without a port (%s)",
    async (ownsPort) => {
      const box = operatorSandbox(CLUSTER_API);
      const { build, state } = box.cloud;
      const name = "blue-md-0-x2f9q";
      const { network, servers } = addClusterApi(box.cloud, "blue", { namespace: "fleet" });
      for (const server of servers) box.machine(`fleet/${server.name}`, `openstack:///${server.id}`, null);
      const description = `${CREATED_BY} fleet-blue`;
      build.port({ name: `${name}-0`, description, network });
      const root = build.volume({ name: `${name}-root`, description: `Root volume for ${name}` });
      build.snapshot(root);
      box.put(openStackMachine(`fleet/${name}`, "worker"));
      if (!ownsPort) box.put(infrastructure("OpenStackServer", "fleet", name, {}));
      const machine = box.machine("fleet/worker", undefined, undefined, backedBy("OpenStackMachine", name));
      box.start();
      await box.until(() => noteOn(machine.object, "phase") === "Hooked", 10);
      machine.reach("pre-terminate");
      await box.until(() => noteOn(machine.object, "phase") === "Blocked", 30);
      expect(noteOn(machine.object, "message")).toContain(`keep the volume with the annotation ${GROUP}/keep`);
      await machine.patch(annotated({ keep: `openstack:volume/${name}-root` }));
      await box.until(() => noteOn(machine.object, "phase") === "Done", 30);
      expect([box.left(name), state.volumes.get(root.id)?.metadata]).toEqual([
        ownsPort ? [] : [`${name}-0`],
        expect.objectContaining({ "teardown-kept": "" }),
      ]);
    },
  );

  async function refusedOrDone(box: ReturnType<typeof operatorSandbox>, name: string) {
    box.put(openStackMachine(`fleet/${name}`, "worker"));
    const machine = box.machine("fleet/worker", undefined, undefined, backedBy("OpenStackMachine", name));
    box.start();
    await box.until(() => noteOn(machine.object, "phase") === "Hooked", 10);
    machine.reach("pre-terminate");
    await box.until(() => ["Refused", "Done"].includes(noteOn(machine.object, "phase")), 30);
    return machine;
  }

  it.each(["server", "port"])("stops at a %s that shows no namespace, until someone vouches for it", async (kind) => {
    const box = operatorSandbox(CLUSTER_API);
    const { build } = box.cloud;
    const name = "blue-md-0-x2f9q";
    const port = build.port({
      name: `${name}-0`,
      description: `${CREATED_BY} blue`,
    });
    const found = kind === "server" ? build.server({ name, ports: [port] }) : port;
    const machine = await refusedOrDone(box, name);
    expect([noteOn(machine.object, "message"), box.changes()]).toEqual([expect.stringContaining(found.id), []]);
    box.cloud.tag(found, vouchedFor("fleet/worker"));
    await box.until(() => noteOn(machine.object, "phase") === "Done", 120);
    expect(box.left(name)).toEqual([]);
  });

  it("does not take a loose port that shows no namespace along with a server that is vouched for", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const name = "blue-md-0-x2f9q";
    const port = () => box.cloud.build.port({ name: `${name}-0`, description: `${CREATED_BY} blue` });
    box.cloud.build.server({ name, ports: [port()], metadata: vouchedFor("fleet/worker") });
    const loose = port();
    const machine = await refusedOrDone(box, name);
    expect([noteOn(machine.object, "message"), box.changes()]).toEqual([expect.stringContaining(loose.id), []]);
  });

  it("loses its own server beside those of a namesake that shows no namespace", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const name = "blue-md-0-k5v7d";
    const { build, state } = box.cloud;
    const { servers } = addClusterApi(box.cloud, "blue", { namespace: "fleet" });
    const theirs = [name, "blue-md-1-q4z8n"].map((each) =>
      build.server({ name: each, ports: [build.port({ name: `${each}-0`, description: `${CREATED_BY} blue` })] }),
    );
    box.put(openStackMachine(`fleet/${name}`, "worker"));
    await deleted(box, backedBy("OpenStackMachine", name));
    expect([servers[1]!, ...theirs].map(({ id }) => state.servers.has(id))).toEqual([false, true, true]);
  });

  it("loses its EC2 instance, and not another cluster's of that name", async () => {
    const box = operatorSandbox(OPENSHIFT);
    const [own, other] = ["blue", "green"].map((cluster) =>
      box.account.build.instance({ tags: { Name: "worker", [`kubernetes.io/cluster/${cluster}`]: "owned" } }),
    );
    const labels = { [`${GROUP}/hook`]: "pre-terminate", "machine.openshift.io/cluster-api-cluster": "blue" };
    const value = { kind: "AWSMachineProviderConfig", placement: { region: "eu-west-1" } };
    box.put(OPENSHIFT_BLUE);
    await deleted(box, { metadata: { labels }, spec: { providerSpec: { value } } }, "openshift-machine-api/worker");
    expect([own, other].filter((id) => box.account.items().some(({ address }) => address.endsWith(`/${id}`)))).toEqual([
      other,
    ]);
  });
});

it("a Teardown and a Machine may use hidden only with --permit hidden", async () => {
  const box = operatorSandbox(CLUSTER_API);
  box.cluster.add.pod("db/job", { node: box.cluster.add.node("a").key });
  box.cluster.denies(({ resource }) => resource === "serviceaccounts");
  const object = box.teardown("job", { targets: ["kubernetes:pod/db/job"], include: ["hidden"] });
  const { server } = box.server("worker");
  const machine = box.machine("fleet/worker", `openstack:///${server.id}`, undefined, annotated({ include: "hidden" }));
  const allow = ["kubernetes", "openstack"];
  const first = box.start({ allow });
  await box.until(() => object.status.phase === "Refused" && noteOn(machine.object, "phase") === "Refused", 10);
  await first.stop();
  box.start({ allow, permit: ["hidden"] });
  machine.reach("pre-terminate");
  await box.until(() => object.status.phase === "Done" && noteOn(machine.object, "phase") === "Done", 120);
});

it.each([
  [[], true],
  [["unlock"], false],
] as const)("with --permit %j, whether advice to unlock names that flag is %s", async (permit, isNamed) => {
  const box = operatorSandbox(CLUSTER_API);
  const { server } = box.server("worker");
  box.cloud.state.servers.update(server, { lockedBy: "owner" });
  const machine = box.machine("fleet/worker", `openstack:///${server.id}`);
  const teardown = box.teardown("one", { targets: ["openstack:server/worker"] });
  box.start({ permit });
  await box.until(() => conditionOn(machine.object) && teardown.status.message);
  for (const { message } of [conditionOn(machine.object), teardown.status])
    expect([/unlock(=|: )true/.test(message), message.endsWith("needs --permit unlock.")]).toEqual([true, isNamed]);
});
