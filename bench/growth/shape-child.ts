// shape-child.ts SHAPE SIZE: tears one shape down, and prints what it cost.
import type { World } from "../../sandbox/core/world.ts";
import { virtualWorld } from "../../test/support/engine.ts";
import { tearDown } from "../sandbox/trial.ts";
import { SHAPES } from "./shapes.ts";

export type Cost = Record<"cpuMs" | "peakBytes" | "planBytes" | "steps" | "reads", number>;

const cpuMs = (): number => Object.values(process.cpuUsage()).reduce((sum, each) => sum + each) / 1000;

/** The clouds run in this process, and the time of their answers and their controllers is not the product's. */
function meterClouds(world: World): { spentMs: number } {
  const meter = { spentMs: 0 };
  const metered = <T>(work: () => T): T => {
    const before = cpuMs();
    try {
      return work();
    } finally {
      meter.spentMs += cpuMs() - before;
    }
  };
  const [carry, after] = [world.wire.carry.bind(world.wire), world.after.bind(world)];
  world.wire.carry = (call, handler, signal) =>
    carry(call, { ...handler, perform: (distortion) => metered(() => handler.perform(distortion)) }, signal);
  world.after = (delayMs, callback) => after(delayMs, () => metered(callback));
  return meter;
}

async function measure(name: string, size: number): Promise<Cost> {
  const world = virtualWorld();
  const clouds = meterClouds(world);
  const work = SHAPES[name]!.build(world, size);
  const before = cpuMs() - clouds.spentMs;
  const request = { ...work.request, maxDeletions: 1_000_000 };
  const { plan, reads } = await tearDown(world, { ...work, request }, { apiShare: 1 }, { timeoutMs: 2 ** 30 });
  return {
    cpuMs: cpuMs() - clouds.spentMs - before,
    peakBytes: process.resourceUsage().maxRSS * 1024,
    planBytes: JSON.stringify(plan, undefined, 2).length,
    steps: plan.steps.length,
    reads,
  };
}

const [name = "", size] = process.argv.slice(2);
// Loading the SDKs costs the same at any size, and would flatter the ratio.
await measure(name, 2);
console.log(JSON.stringify(await measure(name, Number(size))));
