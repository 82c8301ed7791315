import { describe, expect, test } from "vitest";
import type { JujuVersion } from "../../sandbox/juju/index.ts";
import type { Plan } from "../../src/index.ts";
import { emptyJuju, MODEL } from "./support.ts";

const APP = "juju@maas:application/admin/shop/db";
const SAAS = "juju@maas:saas/admin/shop/etcd";

function shop(version?: JujuVersion, units = 0) {
  const lab = emptyJuju({ version });
  const [model, offerer] = [lab.juju.addModel("maas", "shop"), lab.juju.addModel("edge", "default")];
  offerer.deploy("etcd");
  const offer = offerer.offer("etcd");
  model.deploy("db", { units });
  model.consume(offer);
  const engine = lab.engine();
  async function makeAgain(laterMs = 1000) {
    await engine.clock.advance(laterMs);
    for (const all of [model.state.units, model.state.machines]) all.clear();
    model.deploy("db", { units: 0 });
    model.consume(offer);
  }
  return { ...lab, ...engine, model, makeAgain };
}

describe.each([
  ["2.9.47", 0, 1000],
  ["3.6.14", 1, 1000],
  ["4.0.12", 0, 180_000],
  ["4.0.12", 1, 1000],
] as const)("on %s, with %i units", (version, units, laterMs) => {
  test.each([APP, SAAS, MODEL])(
    "a saved plan for %s spares a namesake that has no unit or relation",
    async (target) => {
      const { plan, apply, makeAgain, writes } = shop(version, units);
      const made = await plan({ targets: [target] });
      await makeAgain(laterMs);
      const { outcome, stuck } = await apply(JSON.parse(JSON.stringify(made)));
      expect([outcome, stuck[0]?.code]).toEqual(["left", "namesake"]);
      expect(writes().filter(({ action }) => action.includes("Destroy"))).toEqual([]);
    },
  );

  test("what was planned still goes", async () => {
    const { run } = shop(version, units);
    expect((await run({ targets: [APP, SAAS] })).vanished).toEqual(expect.arrayContaining([APP, SAAS]));
  });
});

test("a status that the run's own removals set is no sign of a namesake", async () => {
  const { run, model, juju, world } = shop(undefined, 1);
  model.relate("db", "etcd");
  juju.onExchange = ({ request }) => {
    if (request === "DestroyRelation") model.state.saas.get("etcd")!.statusSetAt = world.clock.now();
  };
  expect((await run({ targets: [SAAS] })).vanished).toContain(SAAS);
});

test("a plan that recorded only the model still runs", async () => {
  const { plan, apply, model, clock } = shop();
  const made = await plan({ targets: [APP, SAAS] });
  const older: Plan = { ...made, steps: made.steps.map((step) => ({ ...step, data: { model: model.state.uid } })) };
  await clock.advance(3_600_000);
  expect((await apply(older)).deleted).toBe(2);
});
