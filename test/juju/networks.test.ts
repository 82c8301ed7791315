import { describe, expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { juju as provider } from "../../providers/juju/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { AwsSandbox } from "../../sandbox/aws/index.ts";
import { JujuSandbox } from "../../sandbox/juju/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import type { Plan } from "../../src/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";
import { at, blockersOf, emptyJuju, MODEL } from "./support.ts";

const PROTECT = { "teardown-protect": "true" };
const MACHINE = at("machine", 1);
const warningsOf = ({ warnings }: Plan) => warnings.map(({ message }) => message).join();

describe("the ports and groups that Juju deletes on OpenStack", () => {
  function shop() {
    const world = virtualWorld();
    const cloud = new OpenStackSandbox(world);
    const juju = new JujuSandbox(world, { infrastructure: cloud.infrastructure });
    const { state } = juju.addModel("maas", "shop");
    const { build } = cloud;
    const group = (suffix: string) =>
      build.securityGroup({ name: `juju-${state.controller.uuid}-${state.uid}${suffix}` });
    const [named, users] = [`juju-${state.uid}-x7k2p9ab`, "mine"].map((name) => build.port({ name, ageMs: 1e11 }));
    const server = build.server({ ports: [named!, users!] });
    state.machines.set("1", { uid: "machine", id: "1", instanceId: server.id });
    const rows = { named: named!, users: users!, novas: build.novaPort(server), machines: group("-1") };
    const others = { neighbours: group("-11"), models: group(""), loose: build.port({ name: `juju-${state.uid}-0` }) };
    return { cloud, state, rows: { ...rows, ...others }, ...engineOn(world, [juju, cloud], [provider(), openstack()]) };
  }

  test.each([
    ["named", "port", MACHINE],
    ["novas", "port", MACHINE],
    ["loose", "port", MACHINE],
    ["machines", "security-group", MACHINE],
    ["models", "security-group", MODEL],
  ] as const)("are in the plan, and can be kept or protected: %s", async (which, kind, target) => {
    const { rows, cloud, plan } = shop();
    const request = { targets: [target] };
    expect(warningsOf(await plan(request))).toContain(rows[which].id);
    const keep = [`openstack:${kind}/${rows[which].id}`];
    expect(blockersOf(await plan({ ...request, keep }))).toContain(`needed-by-kept ${target}`);
    cloud.tag(rows[which], PROTECT);
    expect(blockersOf(await plan(request))).toEqual([`protected ${target}`]);
  });

  test("do not include what outlives a machine", async () => {
    const { rows, cloud, plan } = shop();
    for (const row of [rows.users, rows.neighbours, rows.models]) cloud.tag(row, PROTECT);
    expect((await plan({ targets: [MACHINE] })).blockers).toEqual([]);
  });

  test("are checked again before the removal, with --include machines too", async () => {
    const { rows, cloud, plan, apply, state } = shop();
    const made = await plan({ targets: [MACHINE], include: ["machines"] });
    cloud.tag(rows.machines, PROTECT);
    expect((await apply(made)).stuck).toMatchObject([{ code: "protected", address: MACHINE }]);
    expect(state.machines.get("1")?.dying).toBeUndefined();
  });

  test("are a blocker while Neutron cannot be asked", async () => {
    const { cloud, plan } = shop();
    cloud.settings.forbidden = ["network"];
    expect(blockersOf(await plan({ targets: [MACHINE] }))).toEqual([`cloud-not-checked ${MACHINE}`]);
  });
});

test("on EC2, Juju deletes any group of an instance with its machine, and the model's group with the model", async () => {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const juju = new JujuSandbox(world, { infrastructure: cloud.infrastructure });
  const { state } = juju.addModel("maas", "shop");
  const { build } = cloud;
  const vpc = build.vpc();
  const tags = { "juju-model-uuid": state.uid, ...PROTECT };
  const groups = [
    build.securityGroup({ vpc, name: "mine" }),
    build.securityGroup({ vpc, name: `juju-${state.uid}`, tags }),
  ];
  const instanceId = build.instance({ subnet: build.subnet({ vpc }), groups });
  state.machines.set("1", { uid: "machine", id: "1", instanceId });
  const { plan } = engineOn(world, [juju, cloud], [provider(), aws()]);
  expect(blockersOf(await plan({ targets: [MODEL] }))).toEqual([`protected ${MODEL}`]);
  expect(blockersOf(await plan({ targets: [MACHINE] }))).toEqual([]);
  build.tag(groups[0]!, PROTECT);
  expect(blockersOf(await plan({ targets: [MACHINE] }))).toEqual([`protected ${MACHINE}`]);
});

test("on Azure, a model takes its whole resource group along, and so needs --include hidden", async () => {
  const { juju, engine, left } = emptyJuju();
  juju.addModel("maas", "shop", { cloud: "azure" });
  const { plan, run } = engine();
  expect(blockersOf(await plan({ targets: [MODEL], include: ["data"] }))).toEqual([`hidden-objects ${MODEL}`]);
  await run({ targets: [MODEL], include: ["hidden"] });
  expect(left()).toEqual([]);
});
