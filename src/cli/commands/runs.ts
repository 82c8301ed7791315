import { InputError, type RunEvent, sweepReport, type Teardown } from "../../index.ts";
import { formatDuration } from "../../model/duration.ts";
import { type Run, type RunList, type RunSummary, summaryOf } from "../../model/events.ts";
import { filterFlags } from "../../model/filter/filter.ts";
import { command, plural, printable } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { findRun } from "../input/run.ts";
import { durationFlag } from "../input/values.ts";
import { writeReports } from "../report-files.ts";
import { LIST_LIMIT, moreNote } from "../views/sections.ts";
import { type Style, styleFor } from "../views/style.ts";
import { summaryLines } from "../views/summary.ts";
import { reportText } from "../views/sweep-report.ts";
import { cloudName, describeCloud, formatTime, table } from "../views/words.ts";

const UNFINISHED = "unfinished";

const MOST_TARGETS_SHOWN = 3;

function selectionOf({ request }: RunSummary): string {
  const { targets } = request;
  const filter = filterFlags(request).flat();
  const shown = targets.slice(0, filter.length > 0 ? MOST_TARGETS_SHOWN : 1);
  const others = targets.length > shown.length ? [`and ${targets.length - shown.length} more`] : [];
  return [...shown, ...others, ...(filter.length > 0 ? [command(...filter)] : [])].join(" ");
}

function listLines({ runs, more }: RunList): string[] {
  if (runs.length === 0) return ["No runs yet."];
  const rows = runs.map((run) => [
    run.id,
    formatTime(run.startedAt),
    run.result?.outcome ?? UNFINISHED,
    `${run.deleted}/${run.planned}`,
    run.result ? formatDuration(run.result.durationMs) : "",
    run.operator,
    selectionOf(run),
  ]);
  const heading = ["ID", "STARTED", "OUTCOME", "DELETED", "TOOK", "BY", "TARGETS"];
  return [...table([heading, ...rows.map((row) => row.map(printable))]), ...(more > 0 ? [moreNote(more)] : [])];
}

/** What an audit asks about: each change sent, with the cloud's id for it, and what came of it. */
function auditEntry(event: RunEvent, confirmed: ReadonlySet<string>): string | undefined {
  switch (event.type) {
    case "request":
      return `${event.cloud} ${event.request}: ${event.outcome}${event.requestId ? ` (${event.requestId})` : ""}`;
    case "step-acting":
      if (event.forced) return `forcing ${event.address}: ${event.forced}`;
      // A call that was in flight when the run ended has no other entry, and may well have taken effect.
      return confirmed.has(event.step) ? undefined : `attempted, not confirmed ${event.goal}: ${event.address}`;
    case "step-done":
      return event.goal === "marked" ? undefined : `confirmed ${event.goal}: ${event.address}`;
    case "step-stuck":
      return `stuck: ${event.address}: ${event.hold.reason}`;
    case "warning":
      return `warning: ${event.message}`;
    default:
      return undefined;
  }
}

function runLines(run: Run, style: Style, verbose: boolean | undefined): string[] {
  const clouds = run.plan.clouds.map((cloud) => {
    const user = run.users[cloudName(cloud)];
    return ["In", `${describeCloud(cloud)}${user ? `, as ${user}` : ""}`];
  });
  const facts = [
    ["Run", run.id],
    ["Started", formatTime(run.startedAt)],
    ["By", run.operator],
    ...clouds,
    ["Request", JSON.stringify(run.plan.request)],
  ];
  const confirmed = new Set(run.events.flatMap((event) => (event.type === "step-done" ? [event.step] : [])));
  const trail = run.events.flatMap((event) => {
    const entry = auditEntry(event, confirmed);
    return entry ? [`${style.dim(formatTime(event.at))}  ${printable(entry)}`] : [];
  });
  const { deleted, planned } = summaryOf(run);
  const ending = run.plan.labels
    ? reportText(sweepReport(run.plan, run), style, verbose)
    : run.result
      ? summaryLines(run.plan, run.result, style, verbose)
      : [`Unfinished, with ${deleted}/${planned} deleted. The run is still going, or its process was killed.`];
  return [...table(facts.map((row) => row.map(printable))), "", ...trail, "", ...ending];
}

async function list(teardown: Teardown, flags: Flags, host: Host): Promise<void> {
  const listed = await teardown.listRuns(flags.json || flags.verbose ? undefined : LIST_LIMIT);
  const asJson = ({ result, ...rest }: RunSummary): object => ({
    ...rest,
    outcome: result?.outcome ?? UNFINISHED,
    result: result ?? null,
  });
  if (flags.json) host.stdout.write(toJson(listed.runs.map(asJson)));
  else printLines(host.stdout, listLines(listed));
}

async function prune(teardown: Teardown, olderThan: string, flags: Flags, host: Host): Promise<void> {
  durationFlag("--prune", olderThan);
  const removed = await teardown.pruneRuns(olderThan);
  if (flags.json) host.stdout.write(toJson({ removed }));
  else
    printLines(host.stdout, [
      `Removed ${plural(removed.length, "journal")}. A journal that a run could still resume from is never removed.`,
    ]);
}

export async function run([id]: readonly string[], flags: Flags, host: Host): Promise<number> {
  if (id === undefined && flags.report)
    throw new InputError("bad-flag", "--report needs the id of a run. To list the runs, run: teardown runs");
  if (id !== undefined && flags.prune !== undefined)
    throw new InputError(
      "bad-flag",
      "--prune selects runs by age, so it cannot be combined with a run's id. Leave out one of the two.",
    );
  const teardown = openEngine(flags, host);
  if (id === undefined) {
    await (flags.prune === undefined ? list(teardown, flags, host) : prune(teardown, flags.prune, flags, host));
    return EXIT.ok;
  }
  const found = await findRun(teardown, id);
  if (!found)
    throw new InputError("unknown-run", `No run's id starts with "${id}". To list the runs, run: teardown runs`);
  await writeReports(found.plan, found, flags, host);
  if (flags.json) host.stdout.write(toJson(found));
  else printLines(host.stdout, runLines(found, styleFor(host.stdout, host.env), flags.verbose));
  return EXIT.ok;
}
