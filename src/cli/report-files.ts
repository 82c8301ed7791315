import { extname } from "node:path";
import { type Plan, sweepReport } from "../index.ts";
import type { RunProgress } from "../model/sweep-report.ts";
import { failureOf } from "./exit.ts";
import type { Flags } from "./flags.ts";
import { type Host, toJson } from "./host.ts";
import { configPath } from "./input/config.ts";
import { writeOutput } from "./input/files.ts";
import { escaped } from "./views/plan-markdown.ts";
import { PLAIN, printableLines } from "./views/style.ts";
import { reportMarkdown, reportText } from "./views/sweep-report.ts";

interface Forms {
  readonly json: object;
  text(): string[];
  markdown(): string[];
}

/** Markdown is the default, since the file of a CI job's summary has no ending. */
async function writeEach(forms: Forms, flags: Flags, host: Host, planFile: string | undefined): Promise<void> {
  const inputs = [flags.file, flags.fromTerraform, flags.out, planFile, configPath(flags, host)];
  for (const path of flags.report ?? []) {
    const ending = extname(path).toLowerCase();
    const lines = ending === ".txt" ? forms.text : forms.markdown;
    await writeOutput(path, ending === ".json" ? toJson(forms.json) : `${lines().join("\n")}\n`, inputs, "--report");
  }
}

/** Writes each `--report`. */
export async function writeReports(
  plan: Plan,
  run: RunProgress | undefined,
  flags: Flags,
  host: Host,
  planFile?: string,
): Promise<void> {
  if (!flags.report) return;
  const json = sweepReport(plan, run);
  const text = (): string[] => reportText(json, PLAIN, flags.verbose);
  await writeEach({ json, text, markdown: () => reportMarkdown(json, flags.verbose) }, flags, host, planFile);
}

/** For a command that got no plan. The report of an earlier night would otherwise pass for this one's. */
export async function writeFailureReports(error: unknown, flags: Flags, host: Host, planFile?: string): Promise<void> {
  const { outcome, code, message } = failureOf(error, host.signal);
  const heading = "The sweep did not start, and nothing was changed.";
  const forms = {
    json: { version: 1, outcome, runId: null, environments: [], error: { code, message } },
    text: () => [heading, "", ...printableLines(message)],
    markdown: () => [`## ${heading}`, "", escaped(message)],
  };
  // The first error is the one to show.
  await writeEach(forms, flags, host, planFile).catch(() => {});
}
