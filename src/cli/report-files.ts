import { extname } from "node:path";
import { type Plan, sweepReport } from "../index.ts";
import type { RunProgress } from "../model/sweep-report.ts";
import type { Flags } from "./flags.ts";
import { type Host, toJson } from "./host.ts";
import { configPath } from "./input/config.ts";
import { writeOutput } from "./input/files.ts";
import { PLAIN } from "./views/style.ts";
import { reportMarkdown, reportText } from "./views/sweep-report.ts";

/** Writes each `--report`. Markdown is the default, since the file of a CI job's summary has no ending. */
export async function writeReports(
  plan: Plan,
  run: RunProgress | undefined,
  flags: Flags,
  host: Host,
  planFile?: string,
): Promise<void> {
  if (!flags.report) return;
  const report = sweepReport(plan, run);
  const inputs = [flags.file, flags.fromTerraform, flags.out, planFile, configPath(flags, host)];
  for (const path of flags.report) {
    const ending = extname(path).toLowerCase();
    const lines = (): string[] =>
      ending === ".txt" ? reportText(report, PLAIN, flags.verbose) : reportMarkdown(report, flags.verbose);
    await writeOutput(path, ending === ".json" ? toJson(report) : `${lines().join("\n")}\n`, inputs, "--report");
  }
}
