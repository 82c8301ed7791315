import { openstack } from "../providers/openstack/index.ts";
import { connectInProcess, MemoryJournals, scenarios, VirtualClock, World } from "../sandbox/index.ts";
import { renderGraph } from "../src/cli/graph/index.ts";
import { createTeardown } from "../src/index.ts";

/** The plan of `teardown demo`, for the README. */
export async function demoPicture(): Promise<string> {
  const clock = new VirtualClock();
  const world = new World(clock);
  const { clouds, request } = scenarios.find(({ name }) => name === "machine")!.build(world);
  const providers = [openstack()];
  const teardown = createTeardown({ providers, journals: new MemoryJournals(), ...connectInProcess(world, clouds) });
  try {
    return renderGraph({ plan: await clock.run(teardown.plan(request)), providers }, "svg");
  } finally {
    world.stop();
  }
}
