// npm run simulate -- --seed N | --seeds N [--from M] [--world NAME]
import { parseArgs } from "node:util";
import { describeFailure, draw, GENERATORS, type Report, simulate } from "./simulate.ts";

const USAGE = "Use --seed N to replay one seed with a trace, or --seeds N [--from M] [--world NAME] to run many.";

function readArguments() {
  const option = { type: "string" } as const;
  try {
    const options = { seed: option, seeds: option, from: option, world: option };
    const { world, ...values } = parseArgs({ options }).values;
    const worlds = Object.keys(GENERATORS);
    if (world !== undefined && !worlds.includes(world)) throw new Error(`The worlds are ${worlds.join(", ")}.`);
    if (Object.values(values).some((value) => !/^\d{1,9}$/.test(value))) throw new Error("Give whole numbers.");
    if (values.seed && (values.seeds || values.from || world)) throw new Error("--seed goes alone.");
    const count = values.seed ? 1 : Number(values.seeds ?? 500);
    return { first: Number(values.seed ?? values.from ?? 1), count, world, traced: values.seed !== undefined };
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    return process.exit(2);
  }
}

const tallies = new Map<string, Map<string, number>>();

function tally(table: string, key: string | number, count = 1) {
  const counts = tallies.get(table) ?? new Map<string, number>();
  tallies.set(table, counts.set(String(key), (counts.get(String(key)) ?? 0) + count));
}

function record({ world, driver, exits, faults }: Report) {
  tally("seeds by world", world.split(" ")[0]!);
  tally("seeds by driver", driver);
  for (const exit of exits) tally("commands by exit code", exit);
  for (const [fault, count] of Object.entries(faults)) {
    tally("seeds by fault", fault);
    tally("faults dealt", fault, count);
  }
}

const { first, count, world, traced } = readArguments();
let seed = first;
let ran = 0;
let failed = 0;
process.on("uncaughtExceptionMonitor", () => console.error(`npm run simulate -- --seed ${seed}`));
for (; seed < first + count; seed++) {
  if (world && !draw(seed).name.startsWith(`${world} `)) continue;
  const report = await simulate(seed);
  record(report);
  if (traced) console.log(report.trace());
  if (report.violations.length > 0) {
    failed++;
    console.log(describeFailure(report));
  }
  if (++ran % 1000 === 0) console.error(`${ran} seeds, ${failed} failed`);
}
for (const [table, counts] of traced ? [] : tallies) {
  const rows = [...counts].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  console.log(`${table}: ${rows.map((row) => row.join(" ×")).join(", ")}`);
}
const { user, system } = process.cpuUsage();
console.log(
  `${ran - failed} of ${ran} seeds passed, at ${Math.round((user + system) / 1000 / (ran || 1))} ms of CPU each`,
);
process.exitCode = failed > 0 ? 1 : 0;
