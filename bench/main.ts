// npm run bench -- [PART...] [--seeds N] [--save DIR] [--print DIR]
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, loadavg, totalmem } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { atTenTimes } from "./growth/growth.ts";
import { SHAPES } from "./growth/shapes.ts";
import { formatTable, type Part, type Row } from "./row.ts";
import { againstBound, WORLD_NAMES } from "./sandbox/bound.ts";

type Load = () => Promise<{ run: Part }>;

function family<Name extends string>(
  prefix: string,
  names: Name[],
  partFor: (name: Name) => Part,
): Record<string, Load> {
  return Object.fromEntries(names.map((name) => [`${prefix}:${name}`, async () => ({ run: partFor(name) })]));
}

const PARTS: Record<string, Load> = {
  ...family(
    "bound",
    WORLD_NAMES,
    (world) =>
      ({ seeds }) =>
        againstBound(world, seeds),
  ),
  gentleness: () => import("./sandbox/gentleness.ts"),
  terraform: () => import("./peers/terraform.ts"),
  "terraform-as-is": () => import("./peers/terraform.ts").then(({ runAsIs }) => ({ run: runAsIs })),
  cleanup: () => import("./peers/cleanup.ts"),
  kubectl: () => import("./peers/kubectl.ts"),
  ...family("growth", Object.keys(SHAPES), (shape) => () => atTenTimes(shape)),
  "growth:engine": () => import("./growth/engine.ts"),
  regions: () => import("./sandbox/regions.ts"),
  runs: () => import("./runs.ts"),
  help: () => import("./help.ts"),
};

const USAGE = `Usage: npm run bench -- [PART...] [--seeds N] [--save DIR] [--print DIR]
  PART         ${Object.keys(PARTS).join(", ")}
               "bound" and "growth" stand for all of their parts. Default: every part.
  --seeds N    seeds for each world of "bound" (default: 20)
  --save DIR   also write each part's result there, as JSON
  --print DIR  run nothing, and print the results saved there`;

interface Result {
  part: string;
  machine: string;
  /** The one-minute load average as the part ended. */
  load: number;
  rows: Row[];
}

function readArguments(): { parts: string[]; seeds: number; save?: string; print?: string } {
  const text = { type: "string" } as const;
  try {
    const options = { seeds: text, save: text, print: text };
    const { values, positionals } = parseArgs({ allowPositionals: true, options });
    const named = (name: string): string[] => Object.keys(PARTS).filter((part) => `${part}:`.startsWith(`${name}:`));
    const unknown = positionals.find((name) => named(name).length === 0);
    if (unknown !== undefined) throw new Error(`There is no part named "${unknown}".`);
    if (!/^[1-9]\d{0,3}$/.test(values.seeds ?? "20")) throw new Error("--seeds takes a number from 1 to 9999.");
    const parts = positionals.length > 0 ? positionals.flatMap(named) : Object.keys(PARTS);
    return { ...values, parts, seeds: Number(values.seeds ?? 20) };
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    return process.exit(2);
  }
}

const { parts, seeds, save, print } = readArguments();
const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
const results: Result[] = [];

for (const part of parts) {
  try {
    if (print) {
      const path = join(print, `${part}.json`);
      if (!existsSync(path)) throw new Error(`${print} holds no result of it`);
      results.push(JSON.parse(readFileSync(path, "utf8")));
      continue;
    }
    console.error(`Running ${part}`);
    const rows = await (await PARTS[part]!()).run({ seeds });
    results.push({ part, machine, load: loadavg()[0]!, rows });
    if (!save) continue;
    mkdirSync(save, { recursive: true });
    writeFileSync(join(save, `${part}.json`), `${JSON.stringify(results.at(-1), undefined, 2)}\n`);
  } catch (error) {
    console.error(`${part} is left out: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}

if (results.length > 0) {
  console.log(formatTable(results.flatMap(({ rows }) => rows)));
  console.log(`\nMachine: ${[...new Set(results.map((result) => result.machine))].join("; ")}.`);
  console.log(`Load average: ${results.map(({ part, load }) => `${part} ${load.toFixed(1)}`).join(", ")}.`);
}
