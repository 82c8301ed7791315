import { expect, test } from "vitest";
import { connection, withSlowConsumer } from "./support.ts";

test("after an unfinished run, the next still waits for the consumer's half", async () => {
  const { engine, consumer, offerer, recoverSoon } = withSlowConsumer();
  const { run } = engine();
  const request = { targets: [connection(23)] };
  expect((await run(request, { timeoutMs: 30_000 })).result.outcome).toBe("left");
  expect([offerer.state.relations.has(23), consumer.state.relations.has(0)]).toEqual([false, true]);
  recoverSoon();
  expect([(await run(request)).result.outcome, consumer.state.relations.has(0)]).toEqual(["done", false]);
});
