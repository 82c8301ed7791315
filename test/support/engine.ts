import type { SimulatedCloud } from "../../sandbox/core/cloud.ts";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import { MemoryJournals } from "../../sandbox/core/memory-journals.ts";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import { World, type WorldOptions } from "../../sandbox/core/world.ts";
import {
  type ApplyOptions,
  createTeardown,
  type Plan,
  type Provider,
  type TeardownOptions,
  type TeardownRequest,
} from "../../src/index.ts";

export const virtualWorld = (options?: WorldOptions) => new World(new VirtualClock(), options);

/** The real engine and adapters, on simulated clouds and the world's virtual clock. */
export function engineOn(
  world: World,
  clouds: SimulatedCloud[],
  providers: Provider[],
  options: Partial<TeardownOptions> = {},
) {
  const clock = world.clock as VirtualClock;
  const journals = new MemoryJournals();
  const teardown = createTeardown({
    providers,
    journals,
    advice: "flags",
    ...connectInProcess(world, clouds),
    ...options,
  });
  const plan = (request: TeardownRequest) => clock.run(teardown.plan(request));
  const apply = (made: Plan, applyOptions?: ApplyOptions) => clock.run(teardown.apply(made, applyOptions));
  const addresses = () => clouds.flatMap((cloud) => cloud.items().map((item) => item.address)).sort();
  return {
    teardown,
    journals,
    clock,
    plan,
    apply,
    addresses,
    explain: (target: string) => clock.run(teardown.explain(target)),
    refusedCalls: () => world.wire.log.filter((call) => call.outcome === "refused"),
    /** Plans and applies, and says what vanished by the clouds' own account. */
    async run(request: TeardownRequest, applyOptions?: ApplyOptions) {
      const before = addresses();
      const made = await plan(request);
      const result = await apply(made, applyOptions);
      const after = new Set(addresses());
      return { plan: made, result, vanished: before.filter((address) => !after.has(address)) };
    },
  };
}

export const deletedBy = (plan: Plan) =>
  plan.steps
    .filter((step) => step.goal === "deleted")
    .map((step) => step.address)
    .sort();

export const uidsOf = (cloud: SimulatedCloud) =>
  cloud
    .items()
    .map(({ uid }) => uid)
    .sort();
