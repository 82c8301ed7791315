// Once the offerer has dropped its half of a relation, the journal or the stored state must still lead to the consumer's.
import { expect, test } from "vitest";
import type { TeardownRequest } from "../../src/index.ts";
import { OFFERER, withSlowConsumer } from "./support.ts";

const request = { targets: [OFFERER] };
const briefly = { timeoutMs: 60_000 };

test.each([1, 2, 3])("after %i unfinished runs, the next still waits for the consumer's half", async (runs) => {
  const { engine, consumer, recoverSoon } = withSlowConsumer();
  const { run } = engine();
  for (let each = 0; each < runs; each++) expect((await run(request, briefly)).result.outcome).toBe("left");
  recoverSoon();
  expect((await run(request)).result.outcome).toBe("done");
  expect(consumer.state.relations.size).toBe(0);
});

async function reconciling() {
  const lab = withSlowConsumer();
  const { teardown, clock } = lab.engine();
  let pass = await clock.run(teardown.reconcile(request, undefined));
  const reconcile = async (asked: TeardownRequest, passes: number) => {
    for (let each = 0; each < passes && !pass.done; each++) {
      await clock.advance(pass.requeueAfterMs);
      pass = await clock.run(teardown.reconcile(asked, JSON.parse(JSON.stringify(pass.state))));
    }
    return pass.done;
  };
  return { ...lab, clock, reconcile };
}

test("reconcile still waits for it after the request has changed", async () => {
  const { reconcile, consumer, recoverSoon } = await reconciling();
  expect(await reconcile(request, 25)).toBe(false);
  recoverSoon();
  expect([await reconcile({ ...request, force: true }, 300), consumer.state.relations.size]).toEqual([true, 0]);
});

test("reconcile still waits for it after two plans in a row, of which the first could still find it", async () => {
  const { reconcile, clock, consumer, recoverSoon } = await reconciling();
  await reconcile(request, 2);
  await reconcile({ ...request, unlock: true }, 1);
  await clock.advance(120_000);
  recoverSoon();
  expect([await reconcile(request, 300), consumer.state.relations.size]).toEqual([true, 0]);
});

function withTwoSlowConsumers() {
  const lab = withSlowConsumer();
  const { juju, offerer, slow } = lab;
  const other = juju.addModel("far", "client");
  other.deploy("client");
  offerer.deploy("database");
  other.consume(offerer.offer("database"));
  other.relate("client", "database");
  slow.push([...other.state.relations.values()][0]!.uid);
  return { ...lab, other };
}

test("a consumer's controller that no longer answers rules out success, and the others are still waited for", async () => {
  const { juju, engine, other, recoverSoon } = withTwoSlowConsumers();
  const { run } = engine();
  await run(request, briefly);
  juju.controller("edge").down = true;
  recoverSoon();
  const { plan, result } = await run(request);
  expect(plan.warnings.filter(({ code }) => code !== "deleted-by-tag")).toMatchObject([
    { code: "link-not-checked", address: "juju@edge:relation/admin/k8s-worker/0" },
  ]);
  expect(plan.incomplete.map(({ what }) => what).join()).toContain("the other half of relation");
  expect([result.outcome, result.stuck, other.state.relations.size]).toEqual(["left", [], 0]);
});

test("once that controller answers again, its half is waited for too", async () => {
  const { juju, engine, consumer, slow, recoverSoon } = withTwoSlowConsumers();
  const { run } = engine();
  await run(request, briefly);
  juju.controller("edge").down = true;
  expect((await run(request, briefly)).result.outcome).toBe("left");
  juju.controller("edge").down = false;
  slow.pop();
  recoverSoon();
  expect([(await run(request)).result.outcome, consumer.state.relations.size]).toEqual(["done", 0]);
});
