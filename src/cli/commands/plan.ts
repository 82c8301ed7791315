import { InputError, sweepReport } from "../../index.ts";
import { localUser } from "../../model/local-user.ts";
import { command } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { clockOf, type Host, printLines } from "../host.ts";
import { configPath, loadGuards } from "../input/config.ts";
import { writeOutput } from "../input/files.ts";
import { planSelection } from "../input/selection.ts";
import { planJson } from "../plan-json.ts";
import { providersOf } from "../providers.ts";
import { writeReports } from "../report-files.ts";
import { planMarkdown } from "../views/plan-markdown.ts";
import { outlinePlan } from "../views/plan-outline.ts";
import { planText } from "../views/plan-text.ts";
import { styleFor } from "../views/style.ts";
import { nextSections } from "../views/sweep-report.ts";

export async function run(args: readonly string[], flags: Flags, host: Host): Promise<number> {
  const format = flags.format ?? (flags.json ? "json" : "text");
  if (flags.json && format !== "json") throw new InputError("bad-flag", `Give --json or --format ${format}, not both.`);
  const planned = await planSelection(openEngine(flags, host, await loadGuards(flags, host)), args, flags, host);
  const at = new Date(clockOf(host).now()).toISOString();
  const plan = flags.out ? { ...planned, made: { at, by: localUser() } } : planned;
  const json = flags.out || format === "json" ? planJson(plan) : "";
  if (flags.out) await writeOutput(flags.out, json, [flags.file, flags.fromTerraform, configPath(flags, host)]);
  await writeReports(plan, undefined, flags, host);

  if (format === "json") {
    host.stdout.write(json);
  } else {
    const own = outlinePlan(plan, { verbose: flags.verbose, providers: providersOf(host) });
    const next = plan.request.expiringWithin ? nextSections(sweepReport(plan), flags.verbose) : [];
    const outline = { ...own, sections: [...own.sections, ...next] };
    const lines = format === "markdown" ? planMarkdown(outline) : planText(outline, styleFor(host.stdout, host.env));
    printLines(host.stdout, lines);
  }
  if (plan.blockers.length > 0) return EXIT.refused;
  if (flags.out)
    printLines(host.stderr, [`The plan is saved. To apply it: ${command("teardown", "apply", flags.out)}`]);
  return EXIT.ok;
}
