import { InputError, type ScanReport } from "../../index.ts";
import { MAX_ADDRESSES } from "../../model/request.ts";
import { command } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { configPath, loadGuards } from "../input/config.ts";
import { fitsLimit, limitOf, writeOutput } from "../input/files.ts";
import { withFilterFlags } from "../input/filter.ts";
import { durationFlag } from "../input/values.ts";
import { reportLines, specText } from "../views/scan-report.ts";
import { styleFor } from "../views/style.ts";

async function writeSpec(path: string, report: ScanReport, flags: Flags, host: Host): Promise<void> {
  const text = specText(report, flags.except);
  if (report.leaks.length > MAX_ADDRESSES || !fitsLimit(text, "spec")) {
    throw new InputError(
      "too-large",
      `The scan found ${report.leaks.length} resources, and plan reads a spec of at most ${MAX_ADDRESSES} targets and ${limitOf("spec")}, so ${path} was not written. ` +
        "Scan one kind at a time, as in aws:volume, or narrow the scan with --older-than or --selector.",
    );
  }
  await writeOutput(path, text, [configPath(flags, host)]);
}

export async function run(clouds: readonly string[], flags: Flags, host: Host): Promise<number> {
  durationFlag("--stale-after", flags.staleAfter);
  const teardown = openEngine(flags, host, await loadGuards(flags, host));
  const report = await teardown.scan(clouds, {
    ...withFilterFlags({}, flags),
    staleAfter: flags.staleAfter,
    signal: host.signal,
  });
  if (flags.out) await writeSpec(flags.out, report, flags, host);
  if (flags.json) host.stdout.write(toJson(report));
  else printLines(host.stdout, reportLines(report, styleFor(host.stdout, host.env)));
  if (flags.out && report.leaks.length > 0) {
    printLines(host.stderr, [
      `The spec is saved. Review it, then run: ${command("teardown", "plan", "-f", flags.out)}`,
    ]);
  }
  return report.incomplete.length > 0 ? EXIT.left : EXIT.ok;
}
