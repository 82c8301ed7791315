import { expect } from "vitest";
import type { SimulatedCloud } from "../../sandbox/core/cloud.ts";
import type { TeardownRequest } from "../../src/index.ts";
import { deletedBy, type engineOn } from "./engine.ts";

/** Runs the request, and checks that exactly what was planned vanished, with no call refused and no harm done. */
export async function cleanRun(engine: ReturnType<typeof engineOn>, cloud: SimulatedCloud, request: TeardownRequest) {
  const run = await engine.run(request);
  expect(run.result.stuck).toEqual([]);
  expect(run.result.outcome).toBe("done");
  expect(run.vanished).toEqual(deletedBy(run.plan));
  expect(engine.refusedCalls()).toEqual([]);
  expect(cloud.harm).toEqual([]);
  return run;
}
