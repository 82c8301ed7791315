import { describe, expect, test } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { blockersOf, CONSUMER, connection, OFFERER, orphanedCluster, splitCluster } from "./support.ts";

describe("one side alone", () => {
  test("the offerer cuts the consumers' relations, as a change to a model that stays", async () => {
    const { engine, left } = splitCluster();
    const kept = left().filter((address) => address.includes("@edge") && !address.includes(":relation/"));
    const { plan, result } = await engine().run({ targets: [OFFERER] });
    expect(result.outcome).toBe("done");
    expect(left()).toEqual(kept);
    expect(plan.warnings.map(({ code }) => code).sort()).toEqual([
      "deleted-by-tag",
      ...Array(4).fill("saas-terminated"),
    ]);
    const cut = plan.steps.filter((step) => step.address.includes("@edge"));
    expect(cut.map((step) => step.changes?.includes(CONSUMER))).toEqual([true, true, true, true]);
  });

  test("either half of a relation takes the other, and nothing else", async () => {
    const { run } = splitCluster().engine();
    const consumed = (id: number) => `juju@edge:relation/admin/k8s-worker/${id}`;
    expect((await run({ targets: [connection(24)] })).vanished).toEqual([consumed(1), connection(24)]);
    expect((await run({ targets: [consumed(0)] })).vanished).toEqual([consumed(0), connection(23)]);
  });

  test("a kept consumer keeps the offer that it needs", async () => {
    const plan = await splitCluster()
      .engine()
      .plan({ targets: [OFFERER], keep: [CONSUMER] });
    expect(blockersOf(plan)).toEqual([`needed-by-kept ${OFFERER}`]);
  });

  test.each([
    ["maas", CONSUMER],
    ["edge", OFFERER],
  ])("with %s down, the other side is a blocker unless forced", async (down, target) => {
    const { engine, juju, left } = splitCluster();
    juju.controller(down).down = true;
    const { plan, run } = engine();
    const { blockers } = await plan({ targets: [target] });
    expect(blockers.map(({ code }) => code)).toEqual(Array(4).fill("other-side-unreachable"));
    expect(blockers[0]!.reason).toContain(`controller ${down} cannot be reached`);
    expect((await run({ targets: [target], force: true })).result.outcome).toBe("done");
    expect(left().filter((address) => !address.includes(`@${down}`))).toEqual([]);
  });
});

describe("what force can and cannot do", () => {
  test("a terminated SAAS entry is stale, and goes without force, freeing its application", async () => {
    const { engine, juju, offerer, left, forced } = splitCluster();
    juju.controller("maas").models.delete(offerer.state.uid);
    const { plan, run } = engine();
    const stale = deletedBy(await plan({ targets: ["juju@edge"], stale: true }));
    expect(stale.map((address) => /:(\w+)/.exec(address)![1])).toEqual([
      ...Array(4).fill("relation"),
      ...Array(4).fill("saas"),
    ]);
    await run({ targets: [CONSUMER] });
    expect([...left(), ...forced]).toEqual([]);
  });

  test("on the consumer the rungs are relation, SAAS entry, application, model", async () => {
    const { engine, consumer, forced } = splitCluster();
    consumer.state.relations.get(1)!.unremovable = true;
    const { result } = await engine().run({ targets: [CONSUMER], force: true });
    expect(result.stuck[0]!.reason).toContain("its offerer maas:admin/default has no such relation");
    expect(forced.map((each) => each.split(" ")[0])).toEqual([
      "DestroyRelation",
      "DestroyConsumedApplications",
      "DestroyApplication",
      "DestroyModels",
    ]);
  });

  test("no rung removes what the plan leaves", async () => {
    const { engine, offerer, forced } = orphanedCluster();
    offerer.state.relations.get(24)!.unremovable = true;
    const { result, vanished } = await engine().run({ targets: [connection(24)], force: true });
    expect(result.outcome).toBe("left");
    expect([...forced, ...vanished]).toEqual(["DestroyRelation 24"]);
  });

  test("a count that matches no relation is named, and only forcing the offer clears it", async () => {
    const { engine, offerer, forced, left } = splitCluster();
    offerer.state.offers.get("etcd")!.phantomConnections = 1;
    const { run, refusedCalls } = engine();
    const { result } = await run({ targets: [OFFERER] });
    expect(result.stuck.map(({ reason }) => reason)).toEqual([
      "Juju counts 1 connection but lists 0, so the count matches no relation",
    ]);
    await run({ targets: [OFFERER], force: true });
    expect(left()).not.toContain(OFFERER);
    expect([...forced, ...refusedCalls()]).toEqual(["DestroyOffers admin/default.etcd"]);
  });
});
