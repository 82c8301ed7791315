// Once the offerer has dropped its half of a relation, only the journal or the stored state leads to the consumer's.
import { expect, test } from "vitest";
import { OFFERER, splitCluster } from "./support.ts";

const request = { targets: [OFFERER] };
const briefly = { timeoutMs: 60_000 };

function withSlowConsumer() {
  const lab = splitCluster({ controllers: ["maas", "edge", "far"] });
  const slow = [[...lab.consumer.state.relations.values()][0]!.uid];
  lab.world.stalled = (name, id) => name === "juju:leave-relation" && slow.includes(id);
  const recoverSoon = () =>
    lab.world.after(200_000, () => {
      lab.world.stalled = undefined;
    });
  return { ...lab, slow, recoverSoon };
}

test.each([1, 2, 3])("after %i unfinished runs, the next still waits for the consumer's half", async (runs) => {
  const { engine, consumer, recoverSoon } = withSlowConsumer();
  const { run } = engine();
  for (let each = 0; each < runs; each++) expect((await run(request, briefly)).result.outcome).toBe("left");
  recoverSoon();
  expect((await run(request)).result.outcome).toBe("done");
  expect(consumer.state.relations.size).toBe(0);
});

test("reconcile still waits for it after the request has changed", async () => {
  const { engine, consumer, recoverSoon } = withSlowConsumer();
  const { teardown, clock } = engine();
  let pass = await clock.run(teardown.reconcile(request, undefined));
  const reconcile = async (asked: typeof request, passes: number) => {
    for (let each = 0; each < passes && !pass.done; each++) {
      await clock.advance(pass.requeueAfterMs);
      pass = await clock.run(teardown.reconcile(asked, pass.state));
    }
  };
  await reconcile(request, 25);
  expect(pass.done).toBe(false);
  recoverSoon();
  await reconcile({ ...request, force: true }, 300);
  expect([pass.done, consumer.state.relations.size]).toEqual([true, 0]);
});

test("a consumer's controller that no longer answers gets a warning, and the others are still waited for", async () => {
  const { juju, engine, offerer, slow, recoverSoon } = withSlowConsumer();
  const other = juju.addModel("far", "client");
  other.deploy("client");
  offerer.deploy("database");
  other.consume(offerer.offer("database"));
  other.relate("client", "database");
  slow.push([...other.state.relations.values()][0]!.uid);
  const { run } = engine();
  await run(request, briefly);
  juju.controller("edge").down = true;
  recoverSoon();
  const { plan, result } = await run(request);
  expect(plan.warnings).toMatchObject([{ code: "link-not-checked", address: "juju@edge:relation/admin/k8s-worker/0" }]);
  expect([result.outcome, other.state.relations.size]).toEqual(["done", 0]);
});
