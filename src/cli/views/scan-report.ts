// A scan's findings, for people and as a spec.
import type { ScanReport } from "../../index.ts";
import type { Leak } from "../../model/api.ts";
import { formatDuration } from "../../model/duration.ts";
import { formatSize, plural, printable } from "../../model/text.ts";
import { planText } from "./plan-text.ts";
import { incompleteSection, messageSection, section } from "./sections.ts";
import type { Style } from "./style.ts";
import { describeCloud, totalSize } from "./words.ts";

function evidenceOf({ evidence, ageMs }: Leak): string {
  return `${evidence} (age ${ageMs === null ? "unknown" : formatDuration(ageMs)})`;
}

export function reportLines({ clouds, leaks, incomplete, warnings = [] }: ScanReport, style: Style): string[] {
  const size = totalSize(leaks) > 0 ? ` (${formatSize(totalSize(leaks))})` : "";
  const found =
    leaks.length > 0 ? `${plural(leaks.length, "stuck or leaked resource")}${size}` : "nothing stuck or leaked";
  const sections = [
    section({ title: "Stuck or leaked", mark: "!", colour: "yellow" }, leaks, leaks.length, (leak) => ({
      resource: leak,
      notes: [evidenceOf(leak)],
    })),
    messageSection(warnings, warnings.length),
    incompleteSection(incomplete, incomplete.length),
  ];
  const verdict = `${incomplete.length > 0 ? "An incomplete scan found" : "Found"} ${found}.`;
  return planText({ clouds: clouds.map(describeCloud), sections, footnotes: [], verdict }, style);
}

/** Each target under a comment that gives its evidence. A JSON string is also a YAML one. */
export function specText({ clouds, leaks }: ScanReport, except: readonly string[] | undefined): string {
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
