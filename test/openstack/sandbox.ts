import { type OpenStackOptions, openstack } from "../../providers/openstack/index.ts";
import { OpenStackSandbox, type OpenStackOptions as Settings } from "../../sandbox/openstack/index.ts";
import type { TeardownRequest } from "../../src/index.ts";
import { cleanRun } from "../support/clean-run.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

export const at = (kind: string, ...rows: { id: string }[]) =>
  `openstack@sandbox:${kind}/${rows.map(({ id }) => id).join("/")}`;

export const PROJECT = { targets: ["openstack:project/sandbox"] };
export const PROTECT = { "teardown-protect": "" };
export const DATA = { include: ["data"] } as const;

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
    clean: (request: TeardownRequest) => cleanRun(engine, cloud, request),
  };
}
