// npm run simulate -- --seed N | --seeds N [--from M] [--world NAME] [--processes N]
import { fork } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { FIRST_FREE_SEED, FIRST_SWEEP_SEED } from "./fixed-seeds.ts";
import { describeFailure, draw, type Report, simulate, WORLD_NAMES } from "./simulate.ts";

const USAGE =
  "Use --seed N to replay one seed with a trace, or --seeds N [--from M] [--world NAME] [--processes N] to run many.";

// A seed makes much short-lived garbage and many errors, and only a replay shows their stacks.
const THRIFT = ["--max-semi-space-size=64", "--single-threaded-gc", "--stack-trace-limit=0"];

type Result = Omit<Report, "trace"> & { cpuMs: number };

function readArguments() {
  const option = { type: "string" } as const;
  try {
    const options = { seed: option, seeds: option, from: option, world: option, processes: option };
    const { world = "", ...values } = parseArgs({ options }).values;
    if (world && !WORLD_NAMES.includes(world))
      throw new Error(`The worlds are ${[...new Set(WORLD_NAMES)].join(", ")}.`);
    if (Object.values(values).some((value) => !/^[1-9]\d{0,8}$/.test(value)))
      throw new Error("Give whole numbers from 1 up.");
    if (values.seed && (Object.keys(values).length > 1 || world)) throw new Error("--seed goes alone.");
    const first = Number(
      values.from ?? (world.startsWith("free") ? FIRST_FREE_SEED : world.startsWith("sweep") ? FIRST_SWEEP_SEED : 1),
    );
    const seeds = Array.from({ length: Number(values.seeds ?? 500) }, (_, index) => first + index);
    return {
      seed: values.seed && Number(values.seed),
      seeds: world ? seeds.filter((seed) => `${draw(seed).name} `.startsWith(`${world} `)) : seeds,
      processes: Number(values.processes ?? 1),
    };
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    return process.exit(2);
  }
}

async function replay(seed: number) {
  const report = await simulate(seed);
  console.log(report.trace());
  for (const line of new Set(report.violations.map(({ rule, detail }) => `${rule}: ${detail}`))) console.log(line);
  console.log(`seed ${seed} ${report.violations.length > 0 ? "failed" : "passed"}`);
  return report.violations.length === 0;
}

function serve() {
  let spent = 0;
  process.on("message", async (seed: number) => {
    const { trace: _, ...report } = await simulate(seed);
    const { user, system } = process.cpuUsage();
    const cpuMs = (user + system) / 1000 - spent;
    spent += cpuMs;
    process.send!({ ...report, cpuMs });
  });
  process.send!("ready");
}

/** Gives a process one seed after another. A seed that ends the process has failed, and a new process takes over. */
async function work(queue: number[], record: (result: Result) => void) {
  while (queue.length > 0) {
    const child = fork(process.argv[1]!, { execArgv: THRIFT });
    const died = new AbortController();
    child.on("exit", () => died.abort());
    const reply = async () => (await once(child, "message", { signal: died.signal }))[0];
    await reply();
    for (let seed = queue.pop(); seed !== undefined; seed = died.signal.aborted ? undefined : queue.pop()) {
      const { name: world, schedule } = draw(seed);
      const violations = [{ rule: "crash", detail: "the process died" } as const];
      const death = { seed, world, driver: schedule.driver, exits: [], faults: {}, violations, cpuMs: 0 };
      child.send(seed);
      record(await reply().catch(() => death));
    }
    if (child.connected) child.disconnect();
  }
}

async function runMany(seeds: readonly number[], processes: number) {
  const tallies = new Map<string, Map<string, number>>();
  const tally = (table: string, key: string | number, count = 1) => {
    const counts = tallies.get(table) ?? new Map<string, number>();
    tallies.set(table, counts.set(String(key), (counts.get(String(key)) ?? 0) + count));
  };
  let [ran, failed, cpuMs] = [0, 0, 0];
  const record = (result: Result) => {
    tally("seeds by world", result.world.split(" ")[0]!);
    tally("seeds by driver", result.driver);
    for (const exit of result.exits) tally("commands by exit code", exit);
    for (const [fault, count] of Object.entries(result.faults)) {
      tally("seeds by fault", fault);
      tally("faults dealt", fault, count);
    }
    cpuMs += result.cpuMs;
    if (result.violations.length > 0) {
      failed++;
      console.log(describeFailure(result));
    }
    if (++ran % 1000 === 0) console.error(`${ran} seeds, ${failed} failed`);
  };
  const queue = seeds.toReversed();
  await Promise.all(Array.from({ length: processes }, () => work(queue, record)));
  for (const [table, counts] of tallies) {
    const rows = [...counts].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    console.log(`${table}: ${rows.map((row) => row.join(" ×")).join(", ")}`);
  }
  console.log(`${ran - failed} of ${ran} seeds passed, at ${Math.round(cpuMs / (ran || 1))} ms of CPU each`);
  return failed === 0;
}

if (process.send) serve();
else {
  const { seed, seeds, processes } = readArguments();
  process.exitCode = (await (seed ? replay(seed) : runMany(seeds, processes))) ? 0 : 1;
}
