import assert from "node:assert/strict";
import type { World } from "../../sandbox/core/world.ts";
import { plural } from "../../src/model/text.ts";
import { virtualWorld } from "../../test/support/engine.ts";
import { count, median, type Row, seconds, times } from "../row.ts";
import { attachedVolumes, cluster, oneMachine } from "./aws-worlds.ts";
import { drain, jujuModels } from "./cluster-worlds.ts";
import { eksCluster } from "./eks-world.ts";
import { lowerBoundMs } from "./jobs.ts";
import { MODELS } from "./models.ts";
import { type Stage, tearDown } from "./trial.ts";

const WORLDS = {
  machine: ["One machine", oneMachine],
  cluster: ["200 machines and their VPC", cluster],
  volumes: ["1,300 attached volumes", attachedVolumes],
  eks: ["An EKS cluster with its stacks", eksCluster],
  drain: ["A drain of 100 nodes", drain],
  juju: ["Two Juju models", jujuModels],
} as const;

const GOAL = 1.05;

type WorldName = keyof typeof WORLDS;
export const WORLD_NAMES = Object.keys(WORLDS) as WorldName[];

async function measure(build: (world: World) => Stage, seed: number) {
  const world = virtualWorld({ seed });
  const stage = build(world);
  const { ms, reads, throttled, calls } = await tearDown(world, stage, { apiShare: 1 });
  const bound = lowerBoundMs(stage.jobs);
  const models = Object.values(MODELS).map((model) => model(stage.jobs) / bound);
  assert.ok(Math.min(ms / bound, ...models) >= 1, `seed ${seed}: something beat the bound, so the bound is wrong`);
  const overRisky = ms / lowerBoundMs(stage.riskyJobs ?? stage.jobs);
  return { bound, ratio: ms / bound, overRisky, models, reads, throttled, calls: calls.length };
}

export async function againstBound(name: WorldName, seeds: number): Promise<Row[]> {
  const [title, build] = WORLDS[name];
  type Run = Awaited<ReturnType<typeof measure>>;
  const runs: Run[] = [];
  for (let seed = 1; seed <= seeds; seed++) runs.push(await measure(build, seed));
  const middle = (of: (run: Run) => number): number => median(runs.map(of));
  const total = (field: "calls" | "throttled"): number => runs.reduce((sum, run) => sum + run[field], 0);
  const ratio = middle((run) => run.ratio);
  const worst = Math.max(...runs.map((run) => run.ratio));
  const models = Object.keys(MODELS).map((model, at) => `${model} ${times(middle((run) => run.models[at]!))}`);
  const overRisky = middle((run) => run.overRisky);
  const risky = overRisky > ratio ? `. We are at ${times(overRisky)} the bound of a riskier order` : "";
  const throttled = `${count(total("throttled"))} of ${count(total("calls"))} calls throttled in all`;
  return [
    {
      measure: `${title}: time over a bound of ${seconds(middle((run) => run.bound))}, median of ${plural(seeds, "seed")}`,
      ours: `${ratio.toFixed(3)}× (worst ${times(worst)}), ${count(middle((run) => run.reads))} reads; ${throttled}`,
      beside: `Models: ${models.join(", ")}${risky}`,
      goal: {
        text: `≤ ${times(GOAL)}, under 1% throttled`,
        met: ratio <= GOAL && total("throttled") < total("calls") / 100,
      },
    },
  ];
}
