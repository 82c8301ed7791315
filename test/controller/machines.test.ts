import { describe, expect, it } from "vitest";
import { allows, rolesIn } from "../kubernetes/roles.ts";
import { annotated, CLUSTER_API, LABEL, noteOn, OLD_CLUSTER_API, OPENSHIFT } from "./machines.ts";
import { operatorSandbox } from "./sandbox.ts";

function withMachine(kind: typeof CLUSTER_API, hook?: string | null, key = "fleet/worker") {
  const box = operatorSandbox(kind);
  const { server } = box.server("worker");
  const machine = box.machine(key, `openstack:///${server.id}`, hook);
  const replica = box.start();
  return { box, machine, replica, hooks: (stage?: "pre-drain") => kind.hooksOf(machine.object, stage) };
}

it.each([CLUSTER_API, OPENSHIFT])("$name is finished under the role of the first release", async (kind) => {
  const { box, machine, hooks } = withMachine(kind);
  const rules = rolesIn("test/fixtures/v1/rbac.yaml").flat();
  box.cluster.denies((access) => !allows(rules, access));
  await box.until(() => hooks().includes("teardown"));
  machine.reach("pre-terminate");
  box.cluster.edit(`machines.${kind.apiVersion.split("/")[0]}`, "fleet/worker", ({ status }: any) => {
    status.conditions.push({ type: "Paused", status: "False" });
  });
  await box.until(() => hooks().length === 0);
  expect([noteOn(machine.object, "phase"), box.left("worker")]).toEqual(["Done", []]);
});

describe.each([CLUSTER_API, OLD_CLUSTER_API, OPENSHIFT])("$name", (kind) => {
  it("acts only at its hook and after the others, and lets go only when all is gone", async () => {
    const { box, machine, hooks } = withMachine(kind);
    await box.until(() => hooks().includes("teardown"));
    await machine.patch(kind.otherHook(machine.object, "backup", true));
    for (const stage of ["pre-drain", "drain", "pre-terminate"] as const) {
      machine.reach(stage);
      await box.wait(8);
    }
    expect([box.changes(), noteOn(machine.object, "message")]).toEqual([[], expect.stringContaining("backup")]);
    await machine.patch(kind.otherHook(machine.object, "backup", false));
    await box.until(() => !hooks().includes("teardown"));
    expect(box.left("worker")).toEqual([]);
    expect([machine.object.metadata.finalizers, noteOn(machine.object, "state")]).toEqual([
      [kind.finalizer],
      undefined,
    ]);
  });

  it.each(["pre-drain", "pre-terminate"] as const)("asked for pre-drain, acts when %s is reached", async (stage) => {
    const { box, machine, hooks } = withMachine(kind, "pre-drain");
    await box.until(() => hooks("pre-drain").length > 0);
    machine.reach(stage);
    await box.until(() => hooks().length === 0);
    expect([box.left("worker"), hooks("pre-drain")]).toEqual([[], []]);
  });

  it("takes its own hook, and no other, off a Machine that opts out", async () => {
    const { box, machine, hooks } = withMachine(kind);
    await box.until(() => hooks().length > 0);
    await machine.patch(kind.otherHook(machine.object, "backup", true));
    await machine.patch({ metadata: { labels: { [LABEL]: null } } });
    await box.wait(5);
    expect([hooks(), box.changes()]).toEqual([["backup"], []]);
  });
});

describe("a control-plane Machine", () => {
  const owned = { ownerReferences: [{ apiVersion: "v1", kind: "TalosControlPlane", name: "blue", uid: "1" }] };
  it.each([
    ["its label", CLUSTER_API, { metadata: { labels: { "cluster.x-k8s.io/control-plane": "" } } }],
    ["its owner", CLUSTER_API, { metadata: owned }],
    ["kubeadm's hook", CLUSTER_API, CLUSTER_API.otherHook({}, "kcp-cleanup", true)],
    ["RKE2's hook", CLUSTER_API, CLUSTER_API.otherHook({}, "rke2-cleanup", true)],
    ["its role", OPENSHIFT, { metadata: { labels: { "machine.openshift.io/cluster-api-machine-role": "master" } } }],
  ])("that is known by %s loses our hook, and keeps its server", async (_, kind, patch) => {
    const { box, machine, hooks } = withMachine(kind);
    await box.until(() => hooks().includes("teardown"));
    await machine.patch(patch);
    await machine.patch(annotated({ keep: "openstack:volume/etcd" }));
    machine.reach("pre-terminate");
    await box.wait(60);
    expect([hooks().includes("teardown"), box.changes()]).toEqual([false, []]);
    expect(noteOn(machine.object, "message")).toMatch(/control-plane.*keep has an effect only while its Cluster/);
  });

  it("is never hooked", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const machine = box.machine("fleet/master", `openstack:///${box.server("master").server.id}`);
    await machine.patch({ metadata: { labels: { "cluster.x-k8s.io/control-plane": "" } } });
    box.start();
    await box.wait(10);
    expect([CLUSTER_API.hooksOf(machine.object), box.events()]).toEqual([[], ["master Refused"]]);
  });
});

describe("a paused Machine", () => {
  async function hooked() {
    const t = withMachine(CLUSTER_API);
    await t.box.until(() => t.hooks().length > 0);
    return t;
  }
  const paused = (value: string | null) => ({ metadata: { annotations: { "cluster.x-k8s.io/paused": value } } });

  it("keeps its server until the pause ends", async () => {
    const { box, machine, hooks } = await hooked();
    await machine.patch(paused(""));
    machine.reach("pre-terminate");
    await box.wait(60);
    expect([box.changes(), noteOn(machine.object, "phase")]).toEqual([[], "Paused"]);
    await machine.patch(paused(null));
    await box.until(() => hooks().length === 0);
    expect(box.left("worker")).toEqual([]);
  });

  it("keeps its server while its Cluster is paused, or cannot be read", async () => {
    const { box, machine, hooks } = await hooked();
    const clusters = box.cluster.add.definition(CLUSTER_API.apiVersion, "Cluster");
    box.cluster.add.object(clusters, { metadata: { namespace: "fleet", name: "blue" }, spec: { paused: true } });
    machine.reach("pre-terminate");
    await box.wait(60);
    expect([box.changes(), noteOn(machine.object, "phase")]).toEqual([[], "Paused"]);
    box.cluster.denies(({ resource }) => resource === "clusters");
    await box.wait(60);
    expect([box.changes(), noteOn(machine.object, "message")]).toEqual([
      [],
      expect.stringContaining("get on clusters"),
    ]);
    box.cluster.denies(undefined);
    box.cluster.edit(clusters, "fleet/blue", (draft) => Object.assign(draft, { spec: {} }));
    await box.until(() => hooks().length === 0);
  });

  it("is seen to be paused though the watch has fallen silent", async () => {
    const { box, machine } = await hooked();
    machine.reach("pre-terminate");
    await box.until(() => noteOn(machine.object, "state"));
    box.cluster.silenceWatches();
    await machine.patch(paused(""));
    await box.wait(60);
    expect([box.left("worker").includes("worker"), noteOn(machine.object, "phase")]).toEqual([true, "Paused"]);
  });
});

describe("a Machine whose server is not where the operator looks", () => {
  const ELSEWHERE = "openstack://other-region/01234567-89ab-4def-8123-456789abcdef";

  it("is not hooked, and says where it was looked for", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const machine = box.machine("fleet/worker", ELSEWHERE);
    box.start();
    await box.wait(10);
    expect([CLUSTER_API.hooksOf(machine.object), box.events()]).toEqual([[], ["worker Refused"]]);
    expect(noteOn(machine.object, "message")).toContain("was not found in");
  });

  it("keeps a hook that it already had, until its label is removed", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const machine = box.machine("fleet/worker", ELSEWHERE);
    await machine.patch(CLUSTER_API.otherHook({}, "teardown", true));
    machine.reach("pre-terminate");
    box.start();
    await box.wait(90);
    expect([CLUSTER_API.hooksOf(machine.object), box.events()]).toEqual([["teardown"], ["worker Refused"]]);
    await machine.patch({ metadata: { labels: { [LABEL]: null } } });
    await box.until(() => CLUSTER_API.hooksOf(machine.object).length === 0, 10);
  });

  it("is released if the server was seen there before it went", async () => {
    const { box, machine, hooks } = withMachine(CLUSTER_API);
    await box.until(() => hooks().length > 0);
    box.cloud.infrastructure.deleteMachine(machine.object.spec.providerID.split("/").at(-1));
    await box.wait(60);
    machine.reach("pre-terminate");
    await box.until(() => hooks().length === 0, 30);
    expect(noteOn(machine.object, "phase")).toBe("Done");
  });
});

it("leaves the ports of an OpenStackMachine to its provider, which would make them again", async () => {
  const { box, machine, hooks } = withMachine(CLUSTER_API);
  await box.until(() => hooks().length > 0);
  const others = box.cloud.items().filter(({ address }) => /:(port|trunk)\//.test(address));
  await machine.patch({ spec: { infrastructureRef: { kind: "OpenStackMachine" } } });
  machine.reach("pre-terminate");
  await box.until(() => hooks().length === 0);
  expect(box.cloud.items().filter(({ address }) => /:(server|port|trunk)\//.test(address))).toEqual(others);
});

it("keeps the hook, and says why, while the server cannot go", async () => {
  const box = operatorSandbox(OPENSHIFT);
  const { server } = box.server("worker", { tags: { "teardown-protect": "" } });
  const machine = box.machine("fleet/worker", `openstack:///${server.id}`);
  box.start();
  await box.wait(5);
  machine.reach("pre-terminate");
  await box.wait(90);
  expect([OPENSHIFT.hooksOf(machine.object), box.changes()]).toEqual([["teardown"], []]);
  expect(noteOn(machine.object, "message")).toContain("teardown-protect");
  expect(box.events().sort()).toEqual(["worker Blocked", "worker Hooked"]);
});

it("leaves alone what has not opted in, is elsewhere, or names no machine", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const providerID = `openstack:///${box.server("worker").server.id}`;
  const volume = box.account.build.volume();
  const machines = [
    box.machine("fleet/unlabelled", providerID, null),
    box.machine("elsewhere/worker", providerID),
    box.machine("fleet/misspelt", providerID, "true"),
    box.machine("fleet/volume", `aws:///eu-west-1a/${volume}`),
    box.machine("fleet/address", "openstack:server/worker"),
    box.machine("fleet/unprovisioned", undefined),
  ];
  box.start();
  await box.wait(5);
  for (const machine of machines) machine.reach("pre-terminate");
  await box.wait(20);
  expect([machines.flatMap(({ object }) => CLUSTER_API.hooksOf(object)), box.changes()]).toEqual([[], []]);
  expect(box.events().sort()).toEqual([
    "address Invalid",
    "address NotHooked",
    "misspelt Invalid",
    "misspelt NotHooked",
    "unprovisioned NotHooked",
    "volume Invalid",
    "volume NotHooked",
  ]);
});

it("a Machine that is deleted while its cloud is silent at the first check still loses its server and ports", async () => {
  const { box, machine, replica, hooks } = withMachine(CLUSTER_API);
  replica.drop = ({ url }) => url.includes("openstack");
  await box.wait(5);
  machine.reach("pre-terminate");
  await box.wait(5);
  replica.drop = () => false;
  await box.until(() => noteOn(machine.object, "phase") === "Done");
  expect([box.left("worker"), hooks()]).toEqual([[], []]);
});

it("a Machine that is paused during its first check is not reported to have no hook", async () => {
  const { box, machine, replica, hooks } = withMachine(CLUSTER_API);
  replica.drop = ({ url }) => url.includes("openstack");
  await box.wait(5);
  await machine.patch({ metadata: { annotations: { "cluster.x-k8s.io/paused": "" } } });
  await box.wait(5);
  expect([hooks(), box.events()]).toEqual([["teardown"], []]);
});

it("a Machine with a policy is hooked as soon as its label is corrected, although its cloud is silent", async () => {
  const { box, machine, replica, hooks } = withMachine(CLUSTER_API, "pre-terminat");
  await machine.patch(annotated({ snapshotFirst: "true" }));
  await box.until(() => noteOn(machine.object, "phase") === "Invalid", 10);
  replica.drop = ({ url }) => url.includes("openstack");
  await machine.patch({ metadata: { labels: { [LABEL]: "pre-terminate" } } });
  await box.wait(5);
  expect(hooks()).toEqual(["teardown"]);
});
