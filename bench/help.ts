import assert from "node:assert/strict";
import { BIN } from "../test/support/cli.ts";
import { timed } from "./process.ts";
import { count, median, type Part, times } from "./row.ts";

const ROUNDS = 11;
// Extra certificates slow every start of Node alike, which would flatter the ratio.
const PLAIN = { NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: undefined };

export const run: Part = async () => {
  const bare: number[] = [];
  const help: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    bare.push((await timed([process.execPath, "-e", "0"], PLAIN)).ms);
    const { ms, stdout } = await timed([process.execPath, BIN, "--help"], PLAIN);
    assert.match(stdout, /apply/);
    help.push(ms);
  }
  const ratio = median(help) / median(bare);
  return [
    {
      measure: `\`teardown --help\`, median of ${ROUNDS}`,
      ours: `${count(median(help))} ms, ${times(ratio)}`,
      beside: `\`node -e 0\`: ${count(median(bare))} ms`,
      goal: { text: "≤ 3×", met: ratio <= 3 },
    },
  ];
};
