import { InputError, type ScanReport } from "../../index.ts";
import type { Leak } from "../../model/api.ts";
import { formatDuration } from "../../model/duration.ts";
import { MAX_ADDRESSES } from "../../model/request.ts";
import { command, formatSize, plural, printable } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { configPath, loadGuards } from "../input/config.ts";
import { fitsLimit, limitOf, writeOutput } from "../input/files.ts";
import { withFilterFlags } from "../input/filter.ts";
import { durationFlag } from "../input/values.ts";
import { planText } from "../views/plan-text.ts";
import { incompleteSection, section } from "../views/sections.ts";
import { type Style, styleFor } from "../views/style.ts";
import { describeCloud, totalSize } from "../views/words.ts";

function evidenceOf({ evidence, ageMs }: Leak): string {
  return `${evidence} (age ${ageMs === null ? "unknown" : formatDuration(ageMs)})`;
}

function reportLines({ clouds, leaks, incomplete, warnings = [] }: ScanReport, style: Style): string[] {
  const size = totalSize(leaks) > 0 ? ` (${formatSize(totalSize(leaks))})` : "";
  const found =
    leaks.length > 0 ? `${plural(leaks.length, "stuck or leaked resource")}${size}` : "nothing stuck or leaked";
  const sections = [
    section({ title: "Stuck or leaked", mark: "!", colour: "yellow" }, leaks, leaks.length, (leak) => ({
      resource: leak,
      notes: [evidenceOf(leak)],
    })),
    section({ title: "Warnings", mark: "!", colour: "yellow" }, warnings, warnings.length, ({ message }) => ({
      text: message,
    })),
    incompleteSection(incomplete, incomplete.length),
  ];
  const verdict = `${incomplete.length > 0 ? "An incomplete scan found" : "Found"} ${found}.`;
  return planText({ clouds: clouds.map(describeCloud), sections, footnotes: [], verdict }, style);
}

/** Each target under a comment that gives its evidence. A JSON string is also a YAML one. */
function specText({ clouds, leaks }: ScanReport, except: readonly string[] | undefined): string {
  const comment = (leak: Leak): string =>
    [leak.name, leak.sizeGiB === undefined ? "" : formatSize(leak.sizeGiB), evidenceOf(leak)]
      .filter(Boolean)
      .join(", ");
  return [
    ...clouds.map((cloud) => `# Found by teardown scan in ${printable(describeCloud(cloud))}`),
    "# An unused resource may still be wanted. Remove the lines of those to keep, then pass this file to teardown plan -f.",
    // The scan has left these out, but only a plan can protect their parts and dependencies too.
    ...(except ? [`except: ${printable(JSON.stringify(except))}`] : []),
    leaks.length > 0 ? "targets:" : "targets: []",
    ...leaks.flatMap((leak) => [
      `  # ${printable(comment(leak))}`,
      ...(leak.doubt
        ? [`  # Left out, because ${printable(leak.doubt)}. To delete it, take the # off the next line.`]
        : []),
      `  ${leak.doubt ? "# " : ""}- ${printable(JSON.stringify(leak.address))}`,
    ]),
    "",
  ].join("\n");
}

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
