import assert from "node:assert/strict";
import type { SimulatedCloud } from "../../sandbox/core/cloud.ts";
import type { LoggedCall } from "../../sandbox/core/wire.ts";
import type { World } from "../../sandbox/core/world.ts";
import type { ApplyOptions, Plan, Provider, TeardownOptions, TeardownRequest } from "../../src/index.ts";
import { deletedBy, engineOn } from "../../test/support/engine.ts";
import type { Job } from "./jobs.ts";

/** A world that is ready to be torn down. */
export interface Stage {
  readonly clouds: SimulatedCloud[];
  readonly providers: Provider[];
  readonly request: TeardownRequest;
  /** The jobs that end its teardown. */
  readonly jobs: readonly Job[];
  /** The same jobs in an order that the cloud accepts and that may leave something behind, if there is a faster one. */
  readonly riskyJobs?: readonly Job[];
  /** How many resources must be left, by the word of whoever built it. */
  readonly survivors: number;
}

export interface Trial {
  readonly plan: Plan;
  /** Virtual time from the request to the end of `apply`, planning included. */
  readonly ms: number;
  readonly calls: readonly LoggedCall[];
  readonly reads: number;
  readonly throttled: number;
}

/** Plans and applies. Throws unless exactly what was planned has gone, with no harm and no refused call. */
export async function tearDown(
  world: World,
  stage: Omit<Stage, "jobs">,
  options?: Partial<TeardownOptions>,
  applying?: ApplyOptions,
): Promise<Trial> {
  const engine = engineOn(world, stage.clouds, stage.providers, options);
  const startedAt = world.clock.now();
  const { plan, result, vanished } = await engine.run(stage.request, applying);
  const ms = world.clock.now() - startedAt;
  world.stop();
  assert.deepEqual([result.outcome, result.stuck], ["done", []]);
  assert.equal(engine.addresses().length, stage.survivors, "too much or too little was deleted");
  assert.deepEqual(vanished, deletedBy(plan));
  assert.deepEqual([...engine.refusedCalls(), ...stage.clouds.flatMap(({ harm }) => harm)], []);
  const calls = world.wire.log;
  const reads = calls.filter(({ write }) => !write).length;
  return { plan, ms, calls, reads, throttled: calls.filter(({ outcome }) => outcome === "throttled").length };
}
