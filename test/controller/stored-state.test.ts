import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { connectInProcess } from "../../sandbox/index.ts";
import { openOwnCluster } from "../../src/controller/own-cluster.ts";
import { States } from "../../src/controller/state/store.ts";
import { engineOn } from "../support/engine.ts";
import { annotated, CLUSTER_API, noteOn, packed, unpacked } from "./machines.ts";
import { operatorSandbox } from "./sandbox.ts";

type Box = ReturnType<typeof operatorSandbox>;

/** The state that `reconcile` gives for one server, made to look as if it were for another target. */
async function disguised(box: Box, victim: string, target: string) {
  const { teardown, clock } = engineOn(box.world, [box.cloud], [openstack()]);
  const { state } = await clock.run(teardown.reconcile({ targets: [`openstack:server/${victim}`] }));
  return packed(JSON.stringify({ ...state, plan: { ...state!.plan, request: { targets: [target] } } }));
}

describe("a Machine's state", () => {
  function withVictim() {
    const box = operatorSandbox(CLUSTER_API);
    const [own, victim] = ["worker", "victim"].map((name) => box.server(name).server.id) as [string, string];
    const machine = box.machine("fleet/worker", `openstack:///${own}`);
    const begin = async () => {
      const replica = box.start();
      await box.until(() => noteOn(machine.object, "phase") === "Hooked");
      machine.reach("pre-terminate");
      await box.until(() => noteOn(machine.object, "state"));
      await replica.stop();
    };
    return { box, machine, own, victim, begin };
  }

  type Site = ReturnType<typeof withVictim>;
  it.each<[string, (site: Site) => Promise<object> | object]>([
    [
      "written by hand",
      async ({ box, own, victim }) => annotated({ state: await disguised(box, victim, `openstack:server/${own}`) }),
    ],
    [
      "edited under its seal",
      ({ machine, own, victim }) => {
        const edited = unpacked(noteOn(machine.object, "state")).replaceAll(
          `@sandbox:server/${own}`,
          `@sandbox:server/${victim}`,
        );
        return annotated({ state: packed(edited) });
      },
    ],
    ["kept for another providerID", ({ victim }) => ({ spec: { providerID: `openstack:///${victim}` } })],
  ])("is never run once it has been %s", async (_, edit) => {
    const site = withVictim();
    await site.begin();
    await site.machine.patch(await edit(site));
    site.box.start();
    await site.box.wait(20);
    expect([noteOn(site.machine.object, "message"), site.box.changes()]).toEqual([expect.stringContaining("seal"), []]);
  });

  it("is run by another replica, but not for a copy of the Machine", async () => {
    const { box, machine, victim, begin } = withVictim();
    await begin();
    const { annotations } = machine.object.metadata;
    const copy = box.machine("fleet/copy", `openstack:///${victim}`, undefined, { metadata: { annotations } });
    copy.reach("pre-terminate");
    box.start();
    await box.until(() => noteOn(copy.object, "phase") === "Refused", 5);
    await copy.patch({ metadata: { finalizers: null } });
    await box.until(() => noteOn(machine.object, "phase") === "Done");
    expect([box.left("worker"), box.left("victim").length]).toEqual([[], 4]);
  });
});

describe("a Teardown's unsealed state", () => {
  const denyKey = (box: Box) => box.cluster.denies(({ resource }) => resource === "secrets");

  it.each([
    ["while the key is new", () => {}],
    ["by an operator that may not store a key", denyKey],
  ])("is not run %s", async (_, prepare) => {
    const box = operatorSandbox();
    const [own, victim] = ["worker", "victim"].map((name) => box.server(name).server.id);
    const target = `openstack:server/${own}`;
    const teardown = box.teardown("one", { targets: [target] }, 60_000);
    const status = { state: await disguised(box, victim!, target), startedAt: "2029-12-31T00:00:00Z" };
    teardown.edit((draft) => Object.assign(draft, { status }));
    prepare(box);
    box.start();
    await box.wait(20);
    expect([teardown.status.message, box.changes()]).toEqual([expect.stringContaining("seal"), []]);
  });

  async function withKeyLostMidRun() {
    const box = operatorSandbox();
    const { server } = box.server("worker");
    const teardown = box.teardown("one", { targets: ["openstack:server/worker"], requireApproval: true });
    const replica = box.start();
    await box.until(() => teardown.status.planId);
    const { planId } = teardown.status;
    teardown.set({ approvedPlan: planId });
    await box.until(() => box.changes().some(({ action }) => action === "DELETE servers"));
    await replica.stop();
    await box.until(() => !box.cloud.state.servers.has(server.id));
    box.cluster.delete("secrets", "teardown-system/teardown-state-key");
    return { box, teardown, planId };
  }

  it("is planned again and finished under the same approval", async () => {
    const { box, teardown, planId } = await withKeyLostMidRun();
    box.start();
    await box.until(() => teardown.status.completedAt, 60);
    expect([teardown.status.planId, box.left("worker")]).toEqual([planId, []]);
  });

  it("does not lead to the deletion of a replacement", async () => {
    const { box, teardown } = await withKeyLostMidRun();
    const { id } = box.cloud.build.server({ name: "worker" });
    teardown.set({ requireApproval: false, approvedPlan: undefined });
    box.start();
    await box.wait(30);
    expect([teardown.status.message, box.cloud.state.servers.has(id)]).toEqual([expect.stringContaining(id), true]);
  });
});

it("a Machine whose plan was edited into an invalid one is told how to go on", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const machine = box.machine("fleet/worker", `openstack:///${box.cloud.build.server({ name: "worker" }).id}`);
  const state = packed(JSON.stringify({ plan: { request: {}, blockers: [], steps: [1] }, progress: {} }));
  await machine.patch(CLUSTER_API.otherHook({}, "teardown", true));
  await machine.patch(annotated({ state }));
  machine.reach("pre-terminate");
  box.start();
  await box.wait(5);
  expect(noteOn(machine.object, "message")).toMatch(/damaged.*Remove the annotation \S+\/state/);
});

it("a damaged plan is made again, unless its Teardown has started", async () => {
  const box = operatorSandbox();
  box.server("worker");
  const [waiting, started] = [undefined, "2029-12-31T00:00:00Z"].map((startedAt, at) => {
    const teardown = box.teardown(`t${at}`, { targets: ["openstack:server/worker"], requireApproval: true });
    const state = packed(JSON.stringify({ plan: { sha256: "0".repeat(64), configMaps: 1 }, progress: {} }));
    teardown.edit((draft) => Object.assign(draft, { status: { state, startedAt } }));
    return teardown;
  });
  box.start();
  await box.wait(5);
  expect([waiting!.status, started!.status]).toMatchObject([
    { phase: "AwaitingApproval" },
    { phase: "Invalid", message: expect.stringMatching(/ConfigMaps.*Delete this Teardown and create it again/) },
  ]);
});

it("moves first the plan and then the progress out of an object that they outgrow, and clears up", async () => {
  const box = operatorSandbox();
  const { api } = openOwnCluster({ providers: [], ...connectInProcess(box.world, [box.cluster]) }, 5000);
  const states = new States(api, () => {}, { namespace: "teardown-system", name: "teardown" }, box.clock);
  const noise = (bytes: number) => randomBytes(bytes).toString("hex");
  const plan = { request: { targets: ["a"] }, blockers: [], steps: [noise(600)] };
  let stored: string | undefined;
  const pieces = () => box.cluster.list("configmaps").length;
  async function pass(progress: object | undefined) {
    const slot = states.slot(["uid"], 1200);
    const opened = await slot.open(stored);
    stored = progress && (await slot.pack({ version: 1, planId: "a", plan, progress } as never));
    await slot.tidy(stored);
    expect(stored?.length ?? 0).toBeLessThanOrEqual(1200);
    return opened;
  }
  const progresses = [{}, { 0: noise(300) }, { 0: noise(2000) }, { 0: noise(2000) }, { 0: true }, undefined];
  for (const [at, progress] of progresses.entries()) {
    const opened = await box.clock.run(pass(progress));
    if (at > 0)
      expect(opened).toEqual({
        isSealed: true,
        state: { version: 1, planId: "a", plan, progress: progresses[at - 1] },
      });
    expect(pieces()).toBe([0, 1, 2, 2, 1, 0][at]);
  }
  await box.clock.run(pass({ 0: noise(2000) }));
  for (const exists of [true, false]) {
    await box.clock.run(states.overflow.deleteOrphans(() => exists, box.clock.now() + 1000));
    expect(pieces()).toBe(exists ? 2 : 0);
  }
});
