// The cases that every release must pass. The fast suite runs them on one, and the slow suite on the others.
import { expect, test } from "vitest";
import type { JujuVersion } from "../../sandbox/juju/index.ts";
import { deletedBy } from "../support/engine.ts";
import { blockersOf, CONSUMER, connection, OFFERER, orphanedCluster, splitCluster } from "./support.ts";

const HOUR = 3_600_000;
export const QUICK_VERSION = "4.0.12";

export function versionCases(version: JujuVersion) {
  test("naming both models removes exactly what was planned, with no refusal and no force", async () => {
    const { engine, left, forced, juju } = splitCluster({ version });
    const { run, refusedCalls } = engine();
    const { plan, result, vanished } = await run({ targets: [CONSUMER, OFFERER] });
    expect(result.stuck).toEqual([]);
    expect(left()).toEqual([]);
    expect(vanished).toEqual(deletedBy(plan));
    expect([...refusedCalls(), ...forced]).toEqual([]);
    expect(juju.openSockets).toBe(0);
  });

  test("the consumer leaves even a protected offerer whole, with no connection", async () => {
    const { engine, left, offerer } = splitCluster({ version });
    offerer.state.config["teardown-protect"] = "true";
    const connections = [23, 24, 25, 26].map(connection);
    const whole = left().filter((address) => address.includes("@maas") && !connections.includes(address));
    const { plan, result } = await engine().run({ targets: [CONSUMER] });
    expect(result.outcome).toBe("done");
    expect(left()).toEqual(whole);
    expect(offerer.state.annotations.size).toBe(0);
    expect(plan.steps.find((step) => step.address === connection(23))?.changes).toContain(OFFERER);
  });

  test("the plan names the orphans 23, 24 and 26, and force clears the model", async () => {
    const orphans = [23, 24, 26].map(connection);
    const { engine, left, forced } = orphanedCluster({ version });
    const { plan, run } = engine();
    expect(blockersOf(await plan({ targets: [OFFERER] }))).toEqual(
      orphans.map((each) => `orphaned-connection ${each}`),
    );
    expect((await run({ targets: [OFFERER], force: true })).result.outcome).toBe("done");
    expect(left()).toEqual([]);
    expect(forced.sort()).toEqual(["DestroyRelation 23", "DestroyRelation 24", "DestroyRelation 26"]);
  });

  test("a relation that nothing removes ends the run, with what was tried", async () => {
    const { engine, offerer, forced, world } = orphanedCluster({ version });
    offerer.state.relations.get(24)!.unremovable = true;
    offerer.state.relations.delete(23);
    offerer.state.relations.delete(26);
    const { result } = await engine().run({ targets: [OFFERER], force: true }, { timeoutMs: HOUR / 2 });
    expect(result.outcome).toBe("left");
    expect(result.durationMs).toBeLessThan(HOUR / 6);
    expect(result.stuck).toMatchObject([{ address: connection(24), code: "orphaned-connection" }]);
    const [stuck] = result.stuck;
    expect(stuck!.reason).toMatch(
      /shows relation 24 on offer etcd as joined; its consumer, model \S+, is on none of your/,
    );
    expect(stuck!.remedy).toContain("no API call repairs");
    expect(stuck!.tried).toHaveLength(3);
    expect(forced).toEqual([
      "DestroyRelation 24",
      "DestroyOffers admin/default.etcd",
      `DestroyModels model-${offerer.state.uid}`,
    ]);
    const at = (action: string) => world.wire.log.findLast((call) => call.action.endsWith(action))!.at;
    expect(at("DestroyOffers") - at("DestroyRelation")).toBeGreaterThanOrEqual(60_000);
    expect(at("DestroyModels") - at("DestroyOffers")).toBeGreaterThanOrEqual(60_000);
  });
}

export function socketCase(version: JujuVersion, { superuser = false, hangsUpOnMissingModel = false } = {}) {
  test(`is seen gone on ${version} (superuser: ${superuser}, hangs up: ${hangsUpOnMissingModel})`, async () => {
    const { juju, engine, left, consumer } = splitCluster({ version });
    for (const name of ["maas", "edge"]) Object.assign(juju.controller(name), { superuser, hangsUpOnMissingModel });
    // Someone else destroys one of them meanwhile, so its contents are still being read when it goes.
    juju.onExchange = ({ request }, _, { name }) =>
      request === "DestroyApplication" && name === "edge" && juju.removal.destroy(consumer.state, consumer.state, 0);
    const { result } = await engine().run({ targets: [CONSUMER, OFFERER] });
    expect([result.outcome, left()]).toEqual(["done", []]);
    expect(result.durationMs).toBeLessThan(100_000);
  });
}
