import fc from "fast-check";
import { expect, test } from "vitest";
import { compareWithFreshPlan } from "./fresh-plan.ts";

// A wider search: TEARDOWN_PROPERTY_RUNS=3000.
const numRuns = Number(process.env.TEARDOWN_PROPERTY_RUNS ?? 30);

test("after a random change, apply makes no write that a fresh plan would not contain", {
  timeout: numRuns * 2000,
}, async () => {
  const property = fc.asyncProperty(fc.noBias(fc.integer({ min: 1, max: 20_000 })), async (seed) => {
    const compared = await compareWithFreshPlan(seed);
    fc.pre(compared !== undefined);
    expect(compared.strays, compared.story).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns, endOnFailure: true });
});
