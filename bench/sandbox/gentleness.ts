import type { AwsSandbox } from "../../sandbox/aws/index.ts";
import type { World } from "../../sandbox/core/world.ts";
import { virtualWorld } from "../../test/support/engine.ts";
import { count, type Part, type Row, seconds } from "../row.ts";
import { attachedVolumes, oneMachine } from "./aws-worlds.ts";
import { lowerBoundMs } from "./jobs.ts";
import { tearDown } from "./trial.ts";

const VOLUMES = 1300;
const POLL_MS = 5000;

/** Another user of the account, who reads volumes five times a second and detaches one every two. */
export function otherClient(world: World, cloud: AwsSandbox): { calls: number; throttled: number } {
  const tally = { calls: 0, throttled: 0 };
  const every = (ms: number, action: string): void => {
    tally.calls++;
    if (!cloud.spend(action)) tally.throttled++;
    world.after(ms, () => every(ms, action));
  };
  every(200, "DescribeVolumes");
  every(2000, "DetachVolume");
  return tally;
}

async function besideAnotherClient(): Promise<Row> {
  const world = virtualWorld();
  const stage = attachedVolumes(world, VOLUMES);
  const other = otherClient(world, stage.clouds[0] as AwsSandbox);
  const { ms, calls, throttled } = await tearDown(world, stage);
  return {
    measure: "1,300 volumes at the default share, beside a client that makes 5 reads a second and a detach every 2 s",
    ours: `${seconds(ms)}, ${count(throttled)} of ${count(calls.length)} calls throttled`,
    beside: `That client: ${count(other.throttled)} of ${count(other.calls)} throttled`,
    goal: { text: "never throttled", met: other.throttled === 0 },
  };
}

async function readsWhileWaiting(): Promise<Row> {
  const world = virtualWorld();
  const stage = attachedVolumes(world, VOLUMES);
  const { ms, reads, calls } = await tearDown(world, stage, { apiShare: 1 });
  // The poller is given the bound's pace, so that being slower earns us no reads.
  const pace = lowerBoundMs(stage.jobs) / ms;
  const firstWriteAt = calls.find(({ write }) => write)!.at;
  const untilGone = world.operations.filter(({ name }) => name === "aws:delete-volume");
  const polls = (waits: number[]): number => waits.reduce((sum, ms) => sum + Math.ceil(ms / POLL_MS), 0);
  const whileLeft = polls(untilGone.map(({ startedAt, durationMs }) => pace * (startedAt + durationMs - firstWriteAt)));
  const whileMoving = polls(world.operations.map(({ durationMs }) => durationMs));
  return {
    measure: "All reads for 1,300 volumes at a share of 1, planning and drift checks included",
    ours: count(reads),
    beside: `One poll for each volume every 5 s: ${count(whileLeft)} until it is gone, ${count(whileMoving)} if only while it detaches or is deleted`,
    goal: { text: "≤ a tenth of the first", met: reads <= whileLeft / 10 },
  };
}

export async function readsAmong(unrelated: number): Promise<number> {
  const world = virtualWorld();
  return (await tearDown(world, oneMachine(world, unrelated))).reads;
}

async function oneAmongMany(): Promise<Row> {
  const [few, many] = [await readsAmong(50), await readsAmong(50_000)];
  return {
    measure: "Reads for one machine among 50,000 unrelated resources",
    ours: count(many),
    beside: `Among 50: ${count(few)}`,
    goal: { text: "the same, and ≤ 60", met: few === many && many <= 60 },
  };
}

export const run: Part = async () => [await besideAnotherClient(), await readsWhileWaiting(), await oneAmongMany()];
