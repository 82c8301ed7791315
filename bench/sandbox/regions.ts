// A sweep that finds nothing, in one region and in every region, by the built command line over real sockets.
import assert from "node:assert/strict";
import { AwsSandbox, serveOnLoopback, World } from "../../sandbox/index.ts";
import { systemClock } from "../../src/model/clock.ts";
import { BIN } from "../../test/support/cli.ts";
import { inScratch, timed } from "../process.ts";
import { median, type Part, seconds, times } from "../row.ts";

const [REGIONS, ROUNDS] = [17, 3];

export const run: Part = async () => {
  const world = new World(systemClock);
  const cloud = new AwsSandbox(world);
  // The account has its home region and us-east-1 already.
  for (let index = 2; index < REGIONS; index++) cloud.stateIn(`eu-north-${index}`);
  const served = await serveOnLoopback([cloud]);
  const sweep = async (target: string): Promise<{ ms: number; calls: number }> => {
    const [before, rounds] = [world.wire.log.length, [] as number[]];
    for (let round = 0; round < ROUNDS; round++) {
      const flags = ["--selector", "env", "--expired", "expires", "--yes", "--state-dir"];
      const { ms, stdout } = await inScratch((dir) =>
        timed([process.execPath, BIN, "apply", target, ...flags, dir], served.env),
      );
      assert.match(stdout, /Done: nothing matched/);
      rounds.push(ms);
    }
    return { ms: median(rounds), calls: (world.wire.log.length - before) / ROUNDS };
  };
  try {
    const [one, all] = [await sweep("aws"), await sweep("aws@*")];
    return [
      {
        measure: `A sweep that finds nothing in ${REGIONS} regions, median of ${ROUNDS}`,
        ours: `${seconds(all.ms)}, ${times(all.ms / one.ms)}; ${all.calls} calls`,
        beside: `one region: ${seconds(one.ms)}; ${one.calls} calls`,
        goal: { text: "≤ 3×", met: all.ms <= 3 * one.ms },
      },
    ];
  } finally {
    await served.close();
    world.stop();
  }
};
