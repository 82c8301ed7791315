import { describe, expect, test } from "vitest";
import { juju as provider } from "../../providers/juju/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { JujuSandbox } from "../../sandbox/juju/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";
import { blockersOf, emptyJuju, orphanedCluster } from "./support.ts";

const MODEL = "juju@maas:model/admin/shop";

function shop() {
  const lab = emptyJuju();
  const model = lab.juju.addModel("maas", "shop");
  model.deploy("db", { storageGiB: 1 });
  return { ...lab, model };
}

describe("a stuck step does not force its model", () => {
  async function planned() {
    const lab = shop();
    lab.model.deploy("web");
    lab.model.state.units.get("web/0")!.unremovable = true;
    const { plan, apply } = lab.engine();
    const made = await plan({ targets: [MODEL], forceAfter: "30s", include: ["volumes"] });
    return { ...lab, apply: () => apply(made, { timeoutMs: 120_000 }) };
  }

  test("over an application that was protected after the plan", async () => {
    const { model, apply } = await planned();
    model.state.annotations.set("application-db", { "teardown-protect": "1" });
    await apply();
    expect([...model.state.units.keys()]).toContain("db/0");
  });

  test("over storage that came after the plan", async () => {
    const { model, apply } = await planned();
    model.state.storage.set("late/9", { uid: "late", id: "late/9", sizeGiB: 1, volumeId: "late" });
    await apply();
    expect([...model.state.storage.keys()]).toContain("late/9");
  });
});

test("--keep on the instance or the volume behind a model blocks it, and nothing else contacts their cloud", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const juju = new JujuSandbox(world, { infrastructure: cloud.infrastructure });
  const model = juju.addModel("maas", "shop");
  model.deploy("db", { storageGiB: 1 });
  const { plan } = engineOn(world, [juju, cloud], [provider(), openstack()]);
  const request = { targets: [MODEL], include: ["volumes"] as const };
  await plan(request);
  expect(world.wire.log.filter((call) => call.cloud === "openstack")).toEqual([]);
  const { machines, storage } = model.state;
  for (const kept of [`server/${machines.get("0")!.instanceId}`, `volume/${storage.get("data/0")!.volumeId}`])
    expect(blockersOf(await plan({ ...request, keep: [`openstack:${kept}`] }))).toEqual([`needed-by-kept ${MODEL}`]);
});

test("a filesystem that outlives its unit is released, though Juju does not call it persistent", async () => {
  const { juju, engine, model } = shop();
  model.state.storage.set("share/9", { uid: "share", id: "share/9", sizeGiB: 1 });
  const removals: string[] = [];
  juju.onExchange = ({ request, params }) => request === "Remove" && removals.push(JSON.stringify(params));
  const { plan } = await engine().run({ targets: ["juju@maas:storage/admin/shop/share/9"] });
  expect(removals).toEqual([expect.stringContaining('"destroy-storage":false')]);
  expect(plan.warnings).toMatchObject([{ code: "storage-released" }]);
});

test("a model that the controller fails to describe is not already gone", async () => {
  const { engine, model } = shop();
  model.state.summaryError = "cannot read its status";
  const { plan } = engine();
  await expect(plan({ targets: [MODEL] })).rejects.toThrow("cannot read its status");
  expect((await plan({ targets: ["juju:model"], tags: { env: "ci" } })).incomplete).toHaveLength(1);
});

test.each(["model/maas:admin/shop", "model/maas:shop", "application/maas:admin/shop/db"])(
  "%s, with its controller as juju writes it, is an error and not already gone",
  async (id) => {
    const { plan } = shop().engine();
    await expect(plan({ targets: [`juju:${id}`] })).rejects.toMatchObject({ code: "bad-address" });
  },
);

test("a plan lists only the forceful steps that could be taken", async () => {
  const { plan } = orphanedCluster().engine();
  const { steps } = await plan({ targets: ["juju"], stale: true, force: true });
  expect(steps[0]?.escalations).toEqual(["force the relation by its id, skipping its hooks"]);
});
