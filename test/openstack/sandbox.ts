import { expect } from "vitest";
import { type OpenStackOptions, openstack } from "../../providers/openstack/index.ts";
import { OpenStackSandbox, type OpenStackOptions as Settings } from "../../sandbox/openstack/index.ts";
import type { TeardownRequest } from "../../src/index.ts";
import { deletedBy, engineOn, virtualWorld } from "../support/engine.ts";

export const at = (kind: string, ...rows: { id: string }[]) =>
  `openstack@sandbox:${kind}/${rows.map(({ id }) => id).join("/")}`;

export function sandbox(settings: Settings = {}, options?: OpenStackOptions) {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world, settings);
  const engine = engineOn(world, [cloud], [openstack(options)]);
  return {
    ...engine,
    world,
    cloud,
    build: cloud.build,
    state: cloud.state,
    writes: () => world.wire.log.filter((call) => call.write),
    blockers: async (request: TeardownRequest) =>
      (await engine.plan(request)).blockers.map(({ code, address, heldBy }) => ({ code, address, heldBy })),
    /** Runs it, and checks that exactly what was planned vanished, with no call refused and no harm done. */
    async clean(request: TeardownRequest) {
      const run = await engine.run(request);
      expect(run.result.stuck).toEqual([]);
      expect(run.result.outcome).toBe("done");
      expect(run.vanished).toEqual(deletedBy(run.plan));
      expect(engine.refusedCalls()).toEqual([]);
      expect(cloud.harm).toEqual([]);
      return run;
    },
  };
}
