import { describe, expect, it } from "vitest";
import { SHAPES } from "../../bench/growth/shapes.ts";
import { attachedVolumes, cluster, oneMachine } from "../../bench/sandbox/aws-worlds.ts";
import { drain } from "../../bench/sandbox/cluster-worlds.ts";
import { otherClient, readsAmong } from "../../bench/sandbox/gentleness.ts";
import { type Job, lowerBoundMs } from "../../bench/sandbox/jobs.ts";
import { MODELS } from "../../bench/sandbox/models.ts";
import { tearDown } from "../../bench/sandbox/trial.ts";
import type { AwsSandbox } from "../../sandbox/aws/index.ts";
import { virtualWorld } from "../support/engine.ts";

describe("the bound and the models", () => {
  const job = (ms: number, ...after: Job[]): Job => ({ call: `call ${ms}`, ms, after });

  it("the bound is the longest chain, or the wait for the last token", () => {
    expect(lowerBoundMs([job(1000, job(2000), job(7000)), job(5000)])).toBe(8000);
    const [first, limit] = [job(3000), { size: 2, refillPerSecond: 1 }];
    const limited = [100, 100, 100, 100, 500].map((ms) => ({ call: "limited", limit, ms, after: [first] }));
    expect(lowerBoundMs(limited)).toBe(3000 + 3000 + 100);
  });

  it("each model loses time in its own way", () => {
    const crossed = [job(19_000, job(1000)), job(1000, job(19_000))];
    expect([lowerBoundMs(crossed), MODELS.waves(crossed), MODELS["retry-everything"](crossed)]).toEqual([
      20_000, 40_000, 25_000,
    ]);
    expect(MODELS["ten pollers"](Array.from({ length: 30 }, () => job(6000)))).toBe(30_000);
  });
});

describe("in virtual time", () => {
  it.each([
    ["a machine", oneMachine],
    ["a drain", (world: Parameters<typeof drain>[0]) => drain(world, 10)],
  ])("%s takes at most a tenth more than the bound", async (_, build) => {
    const world = virtualWorld();
    const stage = build(world);
    const ratio = (await tearDown(world, stage, { apiShare: 1 })).ms / lowerBoundMs(stage.jobs);
    expect(ratio).toBeGreaterThanOrEqual(1);
    expect(ratio).toBeLessThanOrEqual(1.1);
  });

  it("the default share leaves room for another client", async () => {
    const world = virtualWorld({ timeScale: 0 });
    const stage = attachedVolumes(world, 75);
    const other = otherClient(world, stage.clouds[0] as AwsSandbox);
    const { throttled } = await tearDown(world, stage);
    expect([throttled, other.throttled]).toEqual([0, 0]);
  });

  it("machines whose marks queue for a rate limit are still terminated together", async () => {
    const world = virtualWorld({ timeScale: 0 });
    const { calls } = await tearDown(world, cluster(world, 100));
    expect(calls.filter(({ action }) => action === "TerminateInstances").length).toBeLessThanOrEqual(4);
  });

  it("unrelated resources cost no reads", async () => {
    expect(await readsAmong(3000)).toBe(await readsAmong(50));
  });
});

it("the parts of servers that end one by one share their checks, and the last of them does not wait", async () => {
  const world = virtualWorld({ seed: 1 });
  const { calls } = await tearDown(world, SHAPES.project!.build(world, 20), { apiShare: 1 });
  const timesOf = (action: string) => calls.filter((call) => call.action === action).map(({ at }) => at);
  expect(timesOf("GET trunks").length).toBeLessThan(35);
  expect(Math.max(...timesOf("DELETE trunks")) - Math.max(...timesOf("GET servers/detail"))).toBeLessThan(1000);
});
