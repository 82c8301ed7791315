// The seeds run compiled and in two processes, which is faster than inside the test runner.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { FIXED_FREE_SEEDS, FIXED_SEEDS, FIXED_SWEEP_SEEDS } from "./fixed-seeds.ts";

const FAULTS = [
  ...["throttle", "server-error", "lost-reply", "hang", "proxy-page", "stale", "omit", "shift", "expired-token"],
  ...["forbidden", "stall", "meddling", "crash-at-write", "torn-write", "disk-full", "kill", "interrupt"],
  ...["journal-lost", "silent-watch", "skew"],
];

async function run(program: string, ...args: (string | number)[]) {
  const { stdout } = await promisify(execFile)(program, args.map(String)).catch((error) =>
    expect.fail(`${error.stdout}${error.stderr}`),
  );
  return stdout;
}

function keysOf(output: string, table: string) {
  const rows = new RegExp(`^${table}: (.*)`, "m").exec(output)![1]!.split(", ");
  return new Set(rows.map((row) => row.split(" ")[0]));
}

test("the fixed seeds meet every fault, and keep every promise", async () => {
  const { length } = FIXED_SEEDS;
  const output = await run("npm", "run", "simulate", "--", "--seeds", length, "--processes", 2);
  expect(output).toContain(`${length} of ${length} seeds passed`);
  expect(keysOf(output, "seeds by fault")).toEqual(new Set(FAULTS));
  // Exit 2 needs a repeated command in one rare world, so any change of timing may add it to these seeds or remove it.
  const exits = [...keysOf(output, "commands by exit code")].filter((code) => code !== "2");
  expect(exits).toEqual(["0", "1", "3", "4", "130", "137"]);
});

test.each([
  ["free", FIXED_FREE_SEEDS],
  ["sweep", FIXED_SWEEP_SEEDS],
])("so do those of %s", async (world, { length }) => {
  const output = await run("npm", "run", "simulate", "--", "--seeds", length, "--world", world, "--processes", 2);
  expect(output).toContain(`${length} of ${length} seeds passed`);
});
