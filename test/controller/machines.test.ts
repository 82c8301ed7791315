import { describe, expect, it } from "vitest";
import { CLUSTER_API, LABEL, noteOn, OLD_CLUSTER_API, OPENSHIFT } from "./machines.ts";
import { operatorSandbox } from "./sandbox.ts";

function withMachine(kind: typeof CLUSTER_API, hook?: string | null, key = "fleet/worker") {
  const box = operatorSandbox(kind);
  const { server } = box.cloud.build.machine("worker");
  const machine = box.machine(key, `openstack:///${server.id}`, hook);
  box.start();
  return { box, machine, hooks: (stage?: "pre-drain") => kind.hooksOf(machine.object, stage) };
}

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

it("does not wait for the control plane's hook, which runs last, and leaves it", async () => {
  const { box, machine, hooks } = withMachine(CLUSTER_API);
  await box.until(() => hooks().length > 0);
  await machine.patch(CLUSTER_API.otherHook(machine.object, "kcp-cleanup", true));
  machine.reach("pre-terminate");
  await box.until(() => !hooks().includes("teardown"));
  expect([hooks(), box.left("worker")]).toEqual([["kcp-cleanup"], []]);
});

it("keeps the hook, and says why, while the server cannot go", async () => {
  const box = operatorSandbox(OPENSHIFT);
  const { server } = box.cloud.build.machine("worker", { tags: { "teardown-protect": "" } });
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
  const providerID = `openstack:///${box.cloud.build.machine("worker").server.id}`;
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
  expect(box.events().sort()).toEqual(["address Invalid", "misspelt Invalid", "volume Invalid"]);
});
