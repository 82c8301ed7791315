// The seeds run compiled and in two processes, which is faster than inside the test runner.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { FIXED_SEEDS } from "./fixed-seeds.ts";

const FAULTS = [
  ...["throttle", "server-error", "lost-reply", "hang", "proxy-page", "stale", "omit", "shift", "expired-token"],
  ...["forbidden", "stall", "meddling", "crash-at-write", "torn-write", "disk-full", "kill", "interrupt"],
  "journal-lost",
];

async function run(program: string, ...args: (string | number)[]) {
  const { stdout } = await promisify(execFile)(program, args.map(String)).catch((error) =>
    expect.fail(`${error.stdout}${error.stderr}`),
  );
  return stdout;
}

function keysOf(outputs: string[], table: string) {
  const rows = outputs.flatMap((output) => new RegExp(`^${table}: (.*)`, "m").exec(output)![1]!.split(", "));
  return new Set(rows.map((row) => row.split(" ")[0]));
}

test("the fixed seeds meet every fault, and keep every promise", async () => {
  await run("node_modules/.bin/tsc", "-p", "test/simulation");
  const half = FIXED_SEEDS.length / 2;
  const main = ["--max-semi-space-size=64", ".simulation/test/simulation/main.js", "--seeds", half, "--from"];
  const outputs = await Promise.all([0, half].map((at) => run(process.execPath, ...main, FIXED_SEEDS[at]!)));
  for (const output of outputs) expect(output).toContain(`${half} of ${half} seeds passed`);
  expect(keysOf(outputs, "seeds by fault")).toEqual(new Set(FAULTS));
  expect(keysOf(outputs, "commands by exit code")).toEqual(new Set(["0", "1", "3", "4", "130", "137"]));
});
