import { describe, expect, test } from "vitest";
import { juju as provider } from "../../providers/juju/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { deletedBy, engineOn } from "../support/engine.ts";
import { forcing, SHOP, stubbornMachine } from "./forced-machines-cases.ts";
import { emptyJuju } from "./support.ts";

test("with the journal lost, the same command deletes the instance that force left, and no other", async () => {
  const { killed, engine, instance } = stubbornMachine(OpenStackSandbox, openstack);
  const request = forcing("juju@maas:application/admin/shop/db");
  await killed(request);
  expect((await engine().plan(forcing("juju@maas:application/admin/shop/other"))).steps).toEqual([]);
  const { result } = await engine().run(request);
  expect([result.outcome, instance()]).toEqual(["done", "gone"]);
  expect((await engine().plan(request)).steps).toEqual([]);
});

test("a note leads to no instance that is another model's, or still a machine's", async () => {
  const { model, engine, infrastructure } = stubbornMachine(OpenStackSandbox, openstack);
  const note = (instance: string) => JSON.stringify({ instance, marks: {} });
  model.state.annotations.set(`model-${model.state.uid}`, {
    "teardown-machine:7": note(infrastructure.createMachine("stranger", { "juju-model-uuid": "another" })),
    "teardown-machine:8": note(model.state.machines.get("1")!.instanceId),
    "teardown-machine:9": "{",
  });
  const planned = deletedBy(await engine().plan({ targets: [SHOP] }));
  expect(planned.filter((address) => /^openstack|machine\/admin\/shop\/[789]/.test(address))).toEqual([]);
});

describe("force without --include machines", () => {
  const DB = "juju@maas:application/admin/shop/db";
  const request = (target: string) => ({ ...forcing(target), include: [] });

  test.each([
    [DB, undefined],
    [DB, "stop"],
    [SHOP, undefined],
  ])("is no success while an instance runs: %s, with the failed hook %s", async (target, failedHook) => {
    const { engine, instance, model } = stubbornMachine(OpenStackSandbox, openstack);
    model.state.units.get("db/0")!.failedHook = failedHook;
    const { result } = await engine().run(request(target));
    expect([result.outcome, result.stuck.map(({ code }) => code), instance()]).toEqual([
      "left",
      ["instance-left"],
      "running",
    ]);
    expect([(await engine().run(request(target))).result.outcome, instance()]).toEqual(["done", "gone"]);
  });

  test("is a success once the cloud shows the instance gone", async () => {
    const { engine, instance, model } = stubbornMachine(OpenStackSandbox, openstack);
    model.state.machines.get("0")!.cloudRefuses = false;
    model.state.units.get("db/0")!.failedHook = "stop";
    expect([(await engine().run(request(DB))).result.outcome, instance()]).toEqual(["done", "gone"]);
  });

  test("is no success, then or later, without the cloud's credentials", async () => {
    const { world, juju } = stubbornMachine(OpenStackSandbox, openstack);
    const run = async () => (await engineOn(world, [juju], [provider({ checkCloud: false })]).run(request(DB))).result;
    expect(await run()).toMatchObject({ outcome: "left", stuck: [{ code: "instance-unconfirmed" }] });
    expect((await run()).outcome).toBe("left");
  });

  test.each([
    [DB, "unit", ["instance-unconfirmed"]],
    [SHOP, "machine", ["instance-unconfirmed"]],
    [SHOP, "unit", []],
  ])("in a cloud that cannot be asked, %s with a stuck %s ends with %j", async (target, stuck, codes) => {
    const { juju, engine } = emptyJuju();
    const model = juju.addModel("maas", "shop", { cloud: "maas" });
    model.deploy("db");
    if (stuck === "unit") model.state.units.get("db/0")!.failedHook = "stop";
    else model.state.machines.get("0")!.cloudRefuses = true;
    expect((await engine().run(request(target))).result.stuck.map(({ code }) => code)).toEqual(codes);
  });

  test.each([DB, SHOP])("%s is no success in any later run either, until the user vouches", async (target) => {
    const { juju, engine, left } = emptyJuju();
    const model = juju.addModel("maas", "shop", { cloud: "maas" });
    model.deploy("db");
    model.state.machines.get("0")!.cloudRefuses = true;
    const kill = new AbortController();
    juju.onExchange = ({ params }) => params?.force && kill.abort();
    await engine().run(request(target), { signal: kill.signal });
    await engine().clock.advance(60_000);
    for (const again of [request(target), { targets: [target] }]) {
      const plan = await engine().plan(again);
      expect(target === SHOP ? plan.blockers : plan.left).toMatchObject([{ code: "instance-unconfirmed" }]);
    }
    expect((await engine().run({ ...request(target), assumeFenced: true })).result.outcome).toBe("done");
    const { plan, result } = await engine().run(request(target));
    expect([plan.steps, result.outcome, left()]).toEqual([[], "done", target === SHOP ? [] : [SHOP]]);
  });

  test("is no success, then or later, with another account's credentials", async () => {
    const { world, juju, cloud, model } = stubbornMachine(OpenStackSandbox, openstack);
    const engine = () => engineOn(world, [juju, cloud], [provider({ checkCloud: false }), openstack()]);
    Object.assign(model.state.machines.get("0")!, { instanceId: "11111111-2222-4333-8444-555555555555" });
    const codes = async () => (await engine().run(request(DB))).result.stuck.map(({ code }) => code);
    expect([await codes(), await codes()]).toEqual([["instance-unconfirmed"], ["instance-unconfirmed"]]);
  });

  test("takes nobody's word for an instance that the cloud shows", async () => {
    const { engine } = stubbornMachine(OpenStackSandbox, openstack);
    const { result } = await engine().run({ ...request(DB), assumeFenced: true });
    expect(result.stuck).toMatchObject([{ code: "instance-left" }]);
  });

  test("has Juju abandon a model's cloud only on the user's word", async () => {
    const { juju, engine, left } = emptyJuju();
    juju.addModel("maas", "shop").state.unremovable = true;
    const { stuck } = (await engine().run(request(SHOP))).result;
    expect([stuck, left()]).toMatchObject([[{ remedy: expect.stringContaining("--assume-fenced") }], [SHOP]]);
    const { result } = await engine().run({ ...request(SHOP), assumeFenced: true });
    expect([result.outcome, left()]).toEqual(["done", []]);
  });
});
