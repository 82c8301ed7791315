import { expect, test } from "vitest";
import { describeFailure, simulate } from "./simulate.ts";

test.each([1, 2, 4, 20])("seed %i keeps every promise, and replays call for call", async (seed) => {
  const first = await simulate(seed);
  expect(first.violations, describeFailure(first)).toEqual([]);
  expect((await simulate(seed)).trace()).toBe(first.trace());
});
