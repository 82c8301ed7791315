import { expect } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { AwsSandbox } from "../../sandbox/aws/index.ts";
import type { WorldOptions } from "../../sandbox/core/world.ts";
import type { Plan, TeardownOptions, TeardownRequest } from "../../src/index.ts";
import { deletedBy, engineOn, virtualWorld } from "../support/engine.ts";

/** An empty account in the strict sandbox, with the real engine and provider on it. */
export function account(options: Partial<TeardownOptions> = {}, worldOptions?: WorldOptions) {
  const world = virtualWorld(worldOptions);
  const cloud = new AwsSandbox(world);
  const engine = engineOn(world, [cloud], [aws()], options);
  return {
    ...engine,
    world,
    cloud,
    build: cloud.build,
    at: (id: string) => cloud.addressOf(id),
    exists: (id: string) =>
      engine.addresses().some((address) => address.endsWith(`:${cloud.state.tableOf(id)?.kind}/${id}`)),
    calls: (action: string) => world.wire.log.filter((call) => call.action === action),
    writes: () => world.wire.log.filter((call) => call.write),
    /** Runs the request, and holds it to the promises: done, no more and no less than planned, nothing refused. */
    async tearDown(request: TeardownRequest) {
      const outcome = await engine.run(request);
      expect(outcome.result.stuck).toEqual([]);
      expect(outcome.result.outcome).toBe("done");
      expect(outcome.vanished).toEqual(deletedBy(outcome.plan));
      expect(engine.refusedCalls()).toEqual([]);
      expect(cloud.harm).toEqual([]);
      return outcome;
    },
  };
}

export const holdersIn = (plan: Plan) => [...new Set(plan.blockers.map(({ heldBy }) => heldBy))].sort();
