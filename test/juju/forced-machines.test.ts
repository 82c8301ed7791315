import { expect, test } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { deletedBy } from "../support/engine.ts";
import { forcing, SHOP, stubbornMachine } from "./forced-machines-cases.ts";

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
