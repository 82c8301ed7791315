import { extname } from "node:path";
import { InputError, type Plan, type RunEvent } from "../../index.ts";
import { parseJournal } from "../../journal/read.ts";
import { printable } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { renderGraph } from "../graph/index.ts";
import { type Host, printLines } from "../host.ts";
import { fileIdentity, readInput, STDIN, writeOutput } from "../input/files.ts";
import { parsePlanFile } from "../input/plan-file.ts";
import { findRun } from "../input/run.ts";
import { checked } from "../input/source.ts";
import { providersOf } from "../providers.ts";

type Format = Parameters<typeof renderGraph>[1];

const ENDINGS: ReadonlyMap<string, Format> = new Map([
  [".html", "html"],
  [".svg", "svg"],
  [".dot", "dot"],
  [".mmd", "mermaid"],
]);

function formatOf({ format, out }: Flags): Format {
  const chosen = format ?? (out === undefined ? "html" : ENDINGS.get(extname(out).toLowerCase()));
  if (chosen) return chosen as Format;
  throw new InputError(
    "bad-flag",
    `The name ${out} does not say which format to use. End it with one of ${[...ENDINGS.keys()].join(", ")}, or add --format.`,
  );
}

async function load(name: string, flags: Flags, host: Host): Promise<{ plan: Plan; events?: readonly RunEvent[] }> {
  if (name !== STDIN && fileIdentity(name) === undefined) {
    const run = await findRun(openEngine(flags, host), name);
    if (run) return run;
    throw new InputError(
      "unknown-run",
      `${name} is neither a file nor the id of a run. To list the runs, run: teardown runs`,
    );
  }
  const file = await readInput(name, "plan", host);
  if (!/^\s*\{\s*"type":\s*"journal"/.test(file.text)) return { plan: parsePlanFile(file) };
  return checked({ name: file.name, value: file.text, lineOf: () => 1 }, () => parseJournal(file.text));
}

export async function run([name = ""]: readonly string[], flags: Flags, host: Host): Promise<number> {
  const format = formatOf(flags);
  if (host.stdout.isTTY && !flags.out && !flags.format) {
    throw new InputError(
      "bad-flag",
      "Say where the graph should go. Add --out plan.html to write a file, or --format to print it.",
    );
  }
  const drawing = renderGraph({ ...(await load(name, flags, host)), providers: providersOf(host) }, format);
  if (flags.out) {
    await writeOutput(flags.out, drawing, [name]);
    printLines(host.stderr, [`Saved ${printable(flags.out)}.`]);
  } else {
    host.stdout.write(drawing);
  }
  return EXIT.ok;
}
