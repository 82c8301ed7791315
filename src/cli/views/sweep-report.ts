// A sweep's report for people: what needs someone first, and then each environment.
import {
  type EnvironmentReport,
  REPORT_LISTS,
  type ReportEntry,
  type ReportList,
  type SweepReport,
} from "../../model/sweep-report.ts";
import { plural, printable } from "../../model/text.ts";
import { code, escaped, sectionMarkdown } from "./plan-markdown.ts";
import {
  type Heading,
  holdNotes,
  incompleteSection,
  LIST_LIMIT,
  listLimit,
  messageSection,
  moreNote,
  type Row,
  type Section,
  section,
  sectionLines,
} from "./sections.ts";
import type { Style } from "./style.ts";
import { table } from "./words.ts";

/** A CI job's summary may hold 1 MiB, and nobody reads more. */
const MOST_ROWS = 1000;

function headingOf(list: ReportList, { outcome }: SweepReport): Heading {
  const isPlan = outcome === "planned" || outcome === "refused";
  const headings: Record<ReportList, Heading> = {
    stuck: { title: "Stuck", mark: "x", colour: "red" },
    next: { title: "Next", mark: "!", colour: "yellow" },
    pending: { title: isPlan ? "To delete" : "Not finished", mark: "-", colour: "yellow" },
    deleted: { title: "Deleted", mark: "-", colour: "green" },
    kept: { title: "Kept", mark: "=", colour: "green" },
  };
  return headings[list];
}

function rowOf(list: ReportList, entry: ReportEntry): Row {
  const { reason, remedy = "", heldBy, dueAt, owner = "unknown" } = entry;
  if (list === "stuck") return { resource: entry, notes: holdNotes({ reason, remedy, heldBy }) };
  if (list === "next") return { resource: entry, text: `due at ${dueAt}, owner ${owner}` };
  return { resource: entry, notes: list === "kept" ? [reason] : [] };
}

function listSection(report: SweepReport, list: ReportList, environment: EnvironmentReport, limit: number): Section {
  const { name, cloud, [list]: entries } = environment;
  const heading = headingOf(list, report);
  // An attachment or a rule says nothing that its two ends do not.
  const shown = entries.filter(({ origin }) => origin !== "link" || limit > LIST_LIMIT);
  const listed = section(
    { ...heading, title: printable(`${heading.title}: ${name ?? "other resources"} in ${cloud}`) },
    shown,
    limit,
    (entry) => rowOf(list, entry),
  );
  const links = entries.length - shown.length;
  return links > 0
    ? { ...listed, rows: [...listed.rows, { text: `${plural(links, "link")} between resources` }] }
    : listed;
}

/** Whole sections are left out once the report is long. */
function sectionsOf(report: SweepReport, verbose: boolean): { sections: Section[]; more: number } {
  const limit = listLimit(verbose);
  const { environments, blockers, incomplete, warnings } = report;
  const of = (list: ReportList): Section[] => environments.map((each) => listSection(report, list, each, limit));
  const all = [
    section({ title: "Blocked", mark: "x", colour: "red" }, blockers, limit, (each) => ({
      resource: each,
      notes: holdNotes(each),
    })),
    incompleteSection(incomplete, limit),
    ...of("stuck"),
    messageSection(warnings, limit),
    ...(["next", "pending", "deleted", "kept"] as const).flatMap(of),
  ].filter(({ rows }) => rows.length > 0);
  let rows = 0;
  const sections = all.filter((each) => {
    rows += each.rows.length;
    return verbose || rows <= MOST_ROWS;
  });
  return { sections, more: rows - sections.reduce((sum, each) => sum + each.rows.length, 0) };
}

function overviewOf(report: SweepReport, verbose: boolean): string[][] {
  const lists = REPORT_LISTS.filter((list) => report.totals[list] > 0);
  const rows = report.environments
    .slice(0, verbose ? undefined : MOST_ROWS)
    .map((each) => [
      each.name ?? "(none)",
      each.cloud,
      each.owners.join(", "),
      ...lists.map((list) => String(each[list].length)),
    ]);
  return rows.length > 0
    ? [["Environment", "Where", "Owner", ...lists.map((list) => headingOf(list, report).title)], ...rows]
    : [];
}

function verdictOf(report: SweepReport): string {
  const { outcome, totals } = report;
  const counts = REPORT_LISTS.filter((list) => totals[list] > 0).map(
    (list) => `${totals[list]} ${headingOf(list, report).title.toLowerCase()}`,
  );
  const opening = {
    planned: "Planned",
    refused: "Refused, and nothing was changed",
    unfinished: "Unfinished",
    done: "Done",
    left: "Something is left",
    interrupted: "Interrupted",
  }[outcome];
  return `${opening}: ${counts.join(", ") || "nothing matched"}.`;
}

export function reportText(report: SweepReport, style: Style, verbose = false): string[] {
  const { sections, more } = sectionsOf(report, verbose);
  const overview = table(overviewOf(report, verbose).map((row) => row.map(printable)));
  const run = report.runId ? ` ${style.dim(`Run ${printable(report.runId)}.`)}` : "";
  return [
    `Sweep of ${style.bold(printable(report.selection))}`,
    "",
    ...sectionLines(sections, style),
    ...(more > 0 ? [style.dim(moreNote(more)), ""] : []),
    ...(overview.length > 0 ? [...overview, ""] : []),
    `${style.bold(verdictOf(report))}${run}`,
  ];
}

export function reportMarkdown(report: SweepReport, verbose = false): string[] {
  const { sections, more } = sectionsOf(report, verbose);
  const [heading, ...rows] = overviewOf(report, verbose).map((row) => row.map(escaped));
  const overview = heading
    ? ["", ...[heading, heading.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`)]
    : [];
  return [
    `## ${verdictOf(report)}`,
    "",
    `Sweep of ${code(report.selection)}${report.runId ? `, run ${code(report.runId)}` : ""}`,
    ...overview,
    ...sections.flatMap((each) => sectionMarkdown({ ...each, title: escaped(each.title) })),
    ...(more > 0 ? ["", moreNote(more)] : []),
  ];
}

/** What a plan's own view does not say: which of the resources that it keeps will soon be due. */
export function nextSections(report: SweepReport, verbose = false): Section[] {
  const limit = listLimit(verbose);
  const next = report.environments.flatMap((each) => each.next);
  return next.length > 0 ? [section(headingOf("next", report), next, limit, (entry) => rowOf("next", entry))] : [];
}
