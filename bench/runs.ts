// What `teardown runs` costs once a nightly sweep has left thousands of journals.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cliFor } from "../test/cli/harness.ts";
import { BIN } from "../test/support/cli.ts";
import { inScratch, timed } from "./process.ts";
import { count, median, type Part, times } from "./row.ts";

const [FEW, MANY, ROUNDS] = [50, 5000, 5];
const PRINT_PEAK = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";

function cost(journal: string, copies: number): Promise<{ ms: number; mib: number }> {
  return inScratch(async (dir) => {
    mkdirSync(join(dir, "runs"));
    for (let index = 0; index < copies; index++)
      writeFileSync(join(dir, "runs", `${1e6 + index}.sweep.jsonl`), journal);
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++)
      rounds.push(await timed([process.execPath, "--import", PRINT_PEAK, BIN, "runs", "--state-dir", dir]));
    assert.equal(rounds[0]!.stdout.match(/ done /g)?.length, FEW);
    return { ms: median(rounds.map(({ ms }) => ms)), mib: median(rounds.map(({ stderr }) => Number(stderr) / 1024)) };
  });
}

export const run: Part = async () => {
  const cli = cliFor("sweep");
  await cli.run("apply aws@* --selector env --expired expires --yes");
  const [journal = ""] = cli.journals.texts.values();
  const [few, many] = [await cost(journal, FEW), await cost(journal, MANY)];
  const [slower, larger] = [many.ms / few.ms, many.mib / few.mib];
  return [
    {
      measure: `\`teardown runs\` with ${count(MANY)} journals, median of ${ROUNDS}`,
      ours: `${count(many.ms)} ms (${times(slower)}), ${count(many.mib)} MiB (${times(larger)})`,
      beside: `with ${FEW}: ${count(few.ms)} ms, ${count(few.mib)} MiB`,
      goal: { text: "≤ 2× each", met: slower <= 2 && larger <= 2 },
    },
  ];
};
