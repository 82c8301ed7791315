import { describe, expect, test } from "vitest";
import { deletedBy } from "../support/engine.ts";
import {
  blockersOf,
  CONSUMER,
  connection,
  emptyJuju,
  OFFERER,
  orphanedCluster,
  runWithLoss,
  splitCluster,
} from "./support.ts";
import { QUICK_VERSION, socketCase, versionCases } from "./version-cases.ts";

const HOUR = 3_600_000;

test("control: destroying the consumer and then the offerer hangs, on different relations each time", async () => {
  const outcomes = new Set<string>();
  for (let seed = 1; seed <= 6; seed++) {
    const { juju, offerer, consumer, engine, left } = splitCluster({}, seed);
    const { clock } = engine();
    juju.removal.destroy(consumer.state, consumer.state);
    await clock.advance(HOUR);
    juju.removal.destroy(offerer.state, offerer.state);
    await clock.advance(24 * HOUR);
    const joined = [23, 24, 25, 26].filter((id) => left().includes(connection(id)));
    expect(left()).not.toContain(CONSUMER);
    expect(left().includes(OFFERER)).toBe(joined.length > 0);
    if (joined.length > 0) outcomes.add(joined.join());
  }
  expect(outcomes.size).toBeGreaterThanOrEqual(3);
});

describe(`on ${QUICK_VERSION}`, () => versionCases(QUICK_VERSION));

describe("naming both models", () => {
  test("forces only the orphans", async () => {
    const { seen, wanted, lost } = await runWithLoss(1, { maas: "2.9.47", edge: "3.6.14" });
    expect(lost).not.toEqual([]);
    expect(seen).toEqual(wanted);
  });

  test("without force, a lost removal stops at the orphan and says what to do", async () => {
    const { engine, juju, forced, left } = splitCluster();
    juju.removal.losesMessage = (relation) => relation.twin!.id === 24;
    const { result } = await engine().run({ targets: [CONSUMER, OFFERER] });
    expect(result.stuck).toMatchObject([{ address: connection(24), code: "orphaned-connection" }]);
    expect(result.stuck[0]!.reason).toBe(
      "maas:admin/default shows relation 24 on offer etcd as joined; its consumer edge:admin/k8s-worker has no such relation",
    );
    expect(result.stuck[0]!.remedy).toContain("Run again with --force");
    expect(forced).toEqual([]);
    // The SAAS entry stays, and leads the next run to the orphan.
    await engine().run({ targets: [CONSUMER], force: true });
    expect(left().filter((address) => address.includes("edge") || address === connection(24))).toEqual([]);
  });
});

describe("a model whose socket outlives it", () => {
  socketCase("2.9.47");

  test("is not taken for gone because a controller that is down hangs up", async () => {
    const { juju, engine } = orphanedCluster({ version: "4.0.12" });
    juju.onExchange = ({ request }, _, controller) => {
      if (controller.name === "edge" && request === "ListModelSummaries" && ++lists === 2) controller.down = true;
    };
    let lists = 0;
    const { blockers } = await engine().plan({ targets: [connection(23)] });
    expect(blockers).toMatchObject([{ code: "other-side-unreachable" }]);
  });
});

describe("matching the halves", () => {
  test("a wrong nickname and a namesake offer do not mislead it", async () => {
    const { juju, engine } = emptyJuju({ controllers: ["maas", "edge", "lab"] });
    const [real, namesake] = ["maas", "lab"].map((controller) => {
      const model = juju.addModel(controller, "default");
      model.deploy("etcd");
      return model.offer("etcd");
    });
    const [doomed, bystander] = ["doomed", "bystander"].map((name) => juju.addModel("edge", name));
    for (const model of [doomed!, bystander!]) model.deploy("app");
    doomed!.consume(real!, "db", "lab");
    bystander!.consume(namesake!, "db");
    for (const model of [doomed!, bystander!]) model.relate("app", "db");
    const { vanished, plan } = await engine().run({ targets: ["juju@edge:model/doomed"] });
    expect(vanished).toEqual(deletedBy(plan));
    expect(vanished.filter((address) => !address.includes("/doomed"))).toEqual([connection(0)]);
  });

  test("relations that look alike to the offerer go together or not at all", async () => {
    const { engine, consumer, left } = splitCluster();
    consumer.deploy("calico");
    consumer.relate("calico", "etcd");
    const { plan, run } = engine();
    const one = await plan({ targets: ["juju@edge:application/admin/k8s-worker/calico"] });
    expect(one.blockers[0]).toMatchObject({ code: "ambiguous-relation" });
    expect(one.blockers[0]!.remedy).toContain("juju remove-relation -m edge:admin/k8s-worker 4");
    const all = await run({ targets: ["juju@maas:offer/admin/default.etcd"] });
    expect(all.vanished).toEqual(deletedBy(all.plan));
    expect(left()).not.toContain(connection(27));
  });

  test("on Juju 4, which would break a SAAS entry's other relations, they go together or by force", async () => {
    const { engine, consumer, offerer } = splitCluster({ version: "4.0.12" });
    consumer.deploy("calico");
    const other = consumer.relate("calico", "etcd");
    // Another endpoint of the same offer, so that the two are not ambiguous.
    Object.assign(other.ends[1]!, { name: "proxy" });
    Object.assign(other.twin!.ends[1]!, { name: "proxy" });
    const [first, second] = [1, other.id].map((id) => `juju@edge:relation/admin/k8s-worker/${id}`);
    const { plan, run } = engine();
    expect(blockersOf(await plan({ targets: [first!] }))).toEqual([`breaks-other-relation ${first}`]);
    expect((await plan({ targets: [first!, second!] })).blockers).toEqual([]);
    const forced = await run({ targets: [first!], force: true });
    expect(forced.plan.warnings).toMatchObject([{ code: "breaks-other-relation" }]);
    expect([other.lostRemoteUnits, offerer.state.relations.has(24)]).toEqual([true, false]);
  });

  test("a connection that is counted but left out of the list is not taken for gone", async () => {
    const { engine, offerer } = splitCluster();
    const { plan, apply } = engine();
    const made = await plan({ targets: [CONSUMER] });
    offerer.state.relations.delete(24);
    offerer.state.offers.get("etcd")!.phantomConnections = 1;
    const { stuck } = await apply(made);
    expect(stuck.map(({ address }) => address)).toEqual([connection(24)]);
    expect(stuck[0]!.reason).toContain("counted but not listed");
  });

  test("a consumer that relates again in mid-run is not forced", async () => {
    const { engine, juju, consumer, forced } = splitCluster();
    juju.removal.losesMessage = () => true;
    const { plan, apply } = engine();
    const result = await apply(await plan({ targets: [connection(24)], force: true }), {
      onEvent: (event) =>
        event.type === "step-started" &&
        event.address === connection(24) &&
        void consumer.relate("kubernetes-worker", "etcd"),
    });
    expect(result.outcome).toBe("left");
    expect(forced).toEqual([]);
  });
});

describe("after the consumer has gone, with 23, 24 and 26 still joined", () => {
  const orphans = [23, 24, 26].map(connection);

  test("explain names them as the causes of a dying model, and force still clears it", async () => {
    const { engine, juju, offerer, writes, left } = orphanedCluster();
    const { clock, explain, run } = engine();
    juju.removal.destroy(offerer.state, offerer.state);
    await clock.advance(HOUR);
    const causes = (await explain(OFFERER)).holders.filter((holder) => holder.cause);
    expect(causes.map(({ address }) => address).sort()).toEqual(orphans);
    expect(JSON.stringify(causes)).not.toMatch(/juju [^"]*--force/);
    expect(writes()).toEqual([]);
    await run({ targets: [OFFERER], force: true });
    expect(left()).toEqual([]);
  });

  test("--stale selects them, and leaves a living consumer alone", async () => {
    const { engine, juju, offerer } = orphanedCluster();
    const living = juju.addModel("maas", "living");
    living.deploy("app");
    living.consume(offerer.state.offers.get("etcd")!);
    living.relate("app", "etcd");
    const { teardown, clock, run } = engine();
    expect((await clock.run(teardown.scan(["juju"]))).leaks.map(({ address }) => address)).toEqual(orphans);
    expect((await run({ targets: ["juju"], stale: true, staleAfter: "0s", force: true })).vanished).toEqual(orphans);
    expect((await clock.run(teardown.scan(["juju"]))).leaks).toEqual([]);
  });

  test("--stale-after keeps them however long ago they joined, since Juju does not say when a consumer went", async () => {
    const plan = await orphanedCluster()
      .engine()
      .plan({ targets: ["juju"], stale: true, force: true });
    expect(deletedBy(plan)).toEqual([]);
    expect(plan.kept).toMatchObject(
      orphans.map((address) => ({ address, reason: expect.stringContaining("how long") })),
    );
  });

  test("while a controller is down, --stale selects nothing and says that it could not tell", async () => {
    const { engine, juju } = orphanedCluster();
    juju.controller("edge").down = true;
    const plan = await engine().plan({ targets: ["juju"], stale: true, force: true });
    expect(plan.steps).toEqual([]);
    expect(plan.incomplete[0]!.reason).toContain("controller edge cannot be reached");
  });
});
