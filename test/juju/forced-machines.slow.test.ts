import { describe, expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { juju as provider } from "../../providers/juju/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { AwsSandbox } from "../../sandbox/aws/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { engineOn } from "../support/engine.ts";
import { forcing, SHOP, stubbornMachine } from "./forced-machines-cases.ts";

describe.each([
  ["aws", "2.9.47", AwsSandbox, aws],
  ["openstack", "4.0.12", OpenStackSandbox, openstack],
] as const)("an instance that force left on %s, under Juju %s", (_, version, Sandbox, cloudProvider) => {
  test.each([
    forcing(SHOP),
    forcing("juju@maas:model/shop"),
    forcing("juju@maas:application/admin/shop/db"),
    forcing("juju@maas:unit/admin/shop/db/0"),
    { ...forcing("juju@maas:machine/admin/shop/0"), cascade: true },
    { ...forcing(SHOP), include: [] },
  ])("is deleted by the same command without a journal: $targets, including $include", async (request) => {
    const { killed, engine, instance, juju } = stubbornMachine(Sandbox, cloudProvider, version);
    await killed(request);
    const { plan, apply } = engine();
    const result = await apply(JSON.parse(JSON.stringify(await plan(request))));
    expect([result.outcome, result.stuck, instance(), juju.harm]).toEqual(["done", [], "gone", []]);
  });

  test("is deleted with the journal too, and before its model is asked to go", async () => {
    const { killed, instance, juju } = stubbornMachine(Sandbox, cloudProvider, version);
    const { run } = await killed(forcing(SHOP));
    const seen: string[] = [];
    juju.onExchange = ({ request }) => request === "DestroyModels" && seen.push(instance());
    expect([(await run(forcing(SHOP))).result.outcome, seen]).toEqual(["done", ["gone"]]);
  });

  test("makes the plan incomplete if its cloud cannot be asked", async () => {
    const { killed, world, juju } = stubbornMachine(Sandbox, cloudProvider, version);
    const request = forcing("juju@maas:application/admin/shop/db");
    await killed(request);
    const { incomplete } = await engineOn(world, [juju], [provider()]).plan(request);
    expect(incomplete).toMatchObject([{ what: expect.stringContaining("machine/admin/shop/0") }]);
  });
});
