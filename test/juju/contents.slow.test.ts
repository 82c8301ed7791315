import { describe, expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { juju as provider } from "../../providers/juju/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { AwsSandbox } from "../../sandbox/aws/index.ts";
import { JujuSandbox, type JujuSandboxOptions } from "../../sandbox/juju/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import type { ReconcileState } from "../../src/index.ts";
import { deletedBy, engineOn, virtualWorld } from "../support/engine.ts";
import { at, blockersOf, emptyJuju, kubernetesModel, MODEL } from "./support.ts";

function shop(options?: JujuSandboxOptions) {
  const lab = emptyJuju(options);
  const model = lab.juju.addModel("maas", "shop");
  model.deploy("db", { storageGiB: 20, localStorage: true, peers: true });
  model.deploy("web", { to: model.addMachine(model.addMachine().id).id });
  model.deploy("logs", { subordinate: true });
  model.relate("web", "db");
  model.relate("logs", "db");
  return { ...lab, model, volume: model.state.storage.get("data/0")!.volumeId! };
}

describe("what a target takes", () => {
  test.each([
    [MODEL, 15],
    [at("application", "db"), 8],
    [at("application", "logs"), 3],
    [at("unit", "db/0"), 4],
    [at("relation", 2), 2],
  ])("%s: what vanishes is what was planned, and no call is refused", async (target, count) => {
    const { run, refusedCalls, clock, addresses } = shop().engine();
    const { plan, result, vanished } = await run({ targets: [target] });
    expect(result.stuck).toEqual([]);
    expect(vanished).toEqual(deletedBy(plan));
    expect(vanished).toHaveLength(count);
    expect(refusedCalls()).toEqual([]);
    const after = addresses();
    await clock.advance(600_000);
    expect(addresses()).toEqual(after);
  });

  test("a machine does not own its containers and units, unless --cascade", async () => {
    const { plan, run } = shop().engine();
    expect((await plan({ targets: [at("machine", 1)] })).blockers).toMatchObject([
      { heldBy: at("machine", "1/lxd/0") },
    ]);
    const { vanished } = await run({ targets: [at("machine", 1)], cascade: true });
    expect(vanished).toEqual([at("machine", 1), at("machine", "1/lxd/0"), at("unit", "web/0")]);
  });

  test("a Kubernetes application goes, though its units cannot be removed singly", async () => {
    const { model, plan, run, left } = kubernetesModel();
    model.deploy("db", { units: 2, storageGiB: 1 });
    expect(blockersOf(await plan({ targets: [at("unit", "db/0")] }))).toEqual([`inseparable ${at("unit", "db/0")}`]);
    await run({ targets: [at("application", "db")], include: ["volumes"] });
    expect(left()).toEqual([MODEL]);
  });

  test("one status call answers all of a model's machines, and they come about once a second", async () => {
    const { juju, engine, world } = emptyJuju();
    juju.addModel("maas", "shop").deploy("web", { units: 40 });
    const { plan, apply } = engine();
    const statuses = () => world.wire.log.filter((call) => call.action === "Client.FullStatus").length;
    const made = await plan({ targets: [MODEL] });
    expect(statuses()).toBe(1);
    const { durationMs, outcome } = await apply(made);
    expect(outcome).toBe("done");
    expect(statuses()).toBeLessThanOrEqual(4 + durationMs / 1000);
  });

  test("reconcile finishes the job from its stored state", async () => {
    const { engine, left } = shop();
    const { teardown, clock } = engine();
    let state: ReconcileState | undefined;
    for (let passes = 0; passes < 300; passes++) {
      const pass = await clock.run(teardown.reconcile({ targets: [MODEL] }, state));
      if (pass.done) break;
      state = JSON.parse(JSON.stringify(pass.state));
      await clock.advance(Math.max(pass.requeueAfterMs, 3000));
    }
    expect(left()).toEqual([]);
  });
});

describe("naming", () => {
  test("a model goes by its name, its uuid or a tag, and two owners' namesakes are ambiguous", async () => {
    const { engine, juju, model } = shop();
    model.state.config["resource-tags"] = "env=ci team=a";
    const { plan } = engine();
    for (const target of ["juju:model/shop", `juju:model/${model.state.uid}`])
      expect(deletedBy(await plan({ targets: [target] }))).toContain(MODEL);
    juju.addModel("maas", "shop", { owner: "ops" });
    const tagged = deletedBy(await plan({ targets: ["juju:model"], tags: { env: "ci" } }));
    expect(tagged.filter((address) => address.includes(":model/"))).toEqual([MODEL]);
    await expect(plan({ targets: ["juju:model/shop"] })).rejects.toMatchObject({ code: "ambiguous-name" });
  });

  test.each(["application/db", "offer/admin/shop", "relation/admin/shop/db", "unit/admin/shop/db"])(
    "%s is an error, and not something already gone",
    async (id) => {
      await expect(
        shop()
          .engine()
          .plan({ targets: [`juju:${id}`] }),
      ).rejects.toThrow(/Write it with its model/);
    },
  );
});

describe("storage", () => {
  test("is released unless --include volumes", async () => {
    const kept = shop();
    const { plan } = await kept.engine().run({ targets: [MODEL] });
    expect(kept.juju.removal.destroyedVolumes).toEqual([]);
    expect(plan.warnings.map(({ message }) => message).join()).toContain(`volume ${kept.volume} stays`);
    const lost = shop();
    const included = await lost.engine().run({ targets: [MODEL], include: ["volumes"] });
    expect(lost.juju.removal.destroyedVolumes).toEqual([lost.volume]);
    expect(included.plan.steps.filter((step) => step.sizeGiB)).toMatchObject([{ name: lost.volume, sizeGiB: 20 }]);
  });

  test("is a blocker on Juju 4, which would destroy it regardless, and under --snapshot-first", async () => {
    const { plan } = shop({ version: "4.0.12" }).engine();
    const blockers = async (more: object) => blockersOf(await plan({ targets: [MODEL], ...more }));
    expect(await blockers({ force: true })).toEqual([`storage-would-be-destroyed ${MODEL}`]);
    expect(await blockers({ include: ["volumes"] })).toEqual([]);
    expect(await blockers({ include: ["volumes"], snapshotFirst: true })).toEqual([
      `cannot-snapshot ${at("storage", "data/0")}`,
    ]);
  });
});

describe("guards", () => {
  type Model = ReturnType<typeof shop>["model"]["state"];
  const protections: Record<string, (model: Model) => unknown> = {
    "model config": (model) => (model.config["teardown-protect"] = "true"),
    "resource-tags": (model) => (model.config["resource-tags"] = "teardown-protect=yes"),
    "a model annotation": (model) => model.annotations.set(`model-${model.uid}`, { "teardown-protect": "1" }),
    "an application annotation": (model) => model.annotations.set("application-db", { "teardown-protect": "1" }),
    "a machine annotation": (model) => model.annotations.set("machine-0", { "teardown-protect": "1" }),
  };

  test.each(Object.keys(protections))("%s protects, also when it is added after the plan", async (how) => {
    const { engine, model, left } = shop();
    const { plan, apply } = engine();
    const request = { targets: [at("application", "db")], force: true, unlock: true };
    const made = await plan(request);
    protections[how]!(model.state);
    expect((await plan(request)).blockers).not.toEqual([]);
    expect((await plan({ ...request, targets: [MODEL] })).blockers).not.toEqual([]);
    await apply(made).catch((error) => expect(error.name).toBe("RefusedError"));
    expect(left()).toEqual(expect.arrayContaining([at("application", "db"), at("machine", 0)]));
    expect(model.state.applications.get("db")!.dying).toBeUndefined();
  });

  test("the controller's own model and its machine are protected", async () => {
    const targets = ["juju@maas:machine/admin/controller/0", "juju@maas:model/admin/controller"];
    const plan = await emptyJuju().engine().plan({ targets, force: true, unlock: true });
    expect(blockersOf(plan)).toEqual(targets.map((target) => `protected ${target}`));
  });

  test("a block is a blocker, and --unlock lifts only those in the way", async () => {
    const { engine, model, left } = shop();
    model.state.blocks.set("BlockDestroy", "production").set("BlockRemove", "change freeze");
    const { plan, run, refusedCalls } = engine();
    const targets = [at("application", "web")];
    expect((await plan({ targets })).blockers[0]).toMatchObject({
      code: "locked",
      reason: expect.stringContaining("change freeze"),
    });
    await run({ targets, unlock: true });
    expect([...model.state.blocks.keys()]).toEqual(["BlockDestroy"]);
    expect(blockersOf(await plan({ targets: [MODEL] }))).toEqual([`locked ${MODEL}`]);
    await run({ targets: [MODEL], unlock: true });
    expect([...left(), ...refusedCalls()]).toEqual([]);
  });

  test("an application deployed after the plan is reported, and keeps its model", async () => {
    const { engine, model, left } = shop();
    const { plan, apply } = engine();
    const made = await plan({ targets: [MODEL], force: true });
    model.deploy("late");
    expect((await apply(made)).stuck).toMatchObject([{ address: MODEL, code: "newcomer" }]);
    expect(left()).toContain(at("application", "late"));
  });

  test("someone who is not the model's admin is told so, and a model hidden in mid-run is not called gone", async () => {
    const { engine, model, juju } = shop();
    juju.controller("maas").superuser = false;
    const { plan, apply } = engine();
    const made = await plan({ targets: [MODEL] });
    model.state.access = "read";
    await expect(plan({ targets: [MODEL] })).rejects.toThrow("juju grant -c maas admin admin admin/shop");
    model.state.access = "none";
    expect(
      await apply(made).then(
        ({ done }) => done,
        (error) => error.errorClass === "forbidden" && 0,
      ),
    ).toBe(0);
  });
});

test("a failed hook is named by explain and by a stuck run, and force gets past it", async () => {
  const { engine, juju, model, left } = shop();
  model.state.units.get("web/0")!.failedHook = "stop";
  const { run, explain, clock } = engine();
  const { result } = await run({ targets: [at("application", "web")] });
  expect(result.stuck).toMatchObject([{ code: "hook-failed", heldBy: at("unit", "web/0") }]);
  expect(result.stuck[0]!.remedy).toContain("juju resolved -m maas:admin/shop web/0");
  juju.removal.destroy(model.state, model.state);
  await clock.advance(600_000);
  const causes = (await explain(MODEL)).holders.filter(({ cause }) => cause && cause.code !== "in-progress");
  expect(new Set(causes.map(({ cause }) => cause!.code))).toEqual(new Set(["hook-failed"]));
  expect(causes.map(({ address }) => address)).toContain(at("unit", "web/0"));
  await run({ targets: [MODEL], force: true });
  expect(left()).toEqual([]);
});

describe.each([
  ["aws", AwsSandbox, aws],
  ["openstack", OpenStackSandbox, openstack],
] as const)("on %s", (name, Sandbox, cloudProvider) => {
  function onCloud() {
    const world = virtualWorld();
    const cloud = new Sandbox(world);
    const { infrastructure } = cloud;
    const juju = new JujuSandbox(world, { infrastructure });
    const model = juju.addModel("maas", "shop");
    model.deploy("db", { units: 2, storageGiB: 5 });
    const states = [...model.state.machines.values()].map(
      ({ instanceId }) =>
        () =>
          infrastructure.machineState(instanceId),
    );
    return {
      world,
      juju,
      model,
      infrastructure,
      states,
      ...engineOn(world, [juju, cloud], [provider(), cloudProvider()]),
    };
  }

  test("--include machines deletes the instance that a forced removal left, and keeps the volumes", async () => {
    const { model, run, states, infrastructure } = onCloud();
    const { volumeId } = model.state.storage.get("data/0")!;
    model.state.machines.get("0")!.cloudRefuses = true;
    const { result } = await run({ targets: [MODEL], include: ["machines"], force: true });
    expect(result.stuck).toEqual([]);
    expect(states.map((state) => state())).toEqual(["gone", "gone"]);
    expect(infrastructure.attachedTo(volumeId!)).toEqual([]);
  });

  test("scan finds an instance that its model has forgotten, and no other", async () => {
    const { model, teardown, clock } = onCloud();
    const scan = async () => (await clock.run(teardown.scan(["juju", name], { staleAfter: "0" }))).leaks;
    expect(await scan()).toEqual([]);
    const { id, instanceId } = model.addMachine();
    model.state.machines.delete(id);
    expect(await scan()).toMatchObject([
      { address: expect.stringContaining(instanceId), evidence: expect.stringContaining("maas:admin/shop") },
    ]);
  });

  test("a cloud that cannot be reached makes the plan incomplete", async () => {
    const { world, juju } = onCloud();
    const plan = await engineOn(world, [juju], [provider()]).plan({ targets: [MODEL], include: ["machines"] });
    expect(plan.incomplete).toHaveLength(2);
  });
});
