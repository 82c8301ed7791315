// The list of past runs, and the audit trail of one.
import { type RunEvent, sweepReport } from "../../index.ts";
import { formatDuration } from "../../model/duration.ts";
import { type Run, type RunList, type RunSummary, summaryOf } from "../../model/events.ts";
import { filterFlags } from "../../model/filter/filter.ts";
import { formatMoment } from "../../model/moment.ts";
import { command, printable } from "../../model/text.ts";
import { moreNote } from "./sections.ts";
import type { Style } from "./style.ts";
import { summaryLines } from "./summary.ts";
import { reportText } from "./sweep-report.ts";
import { cloudName, describeCloud, table } from "./words.ts";

const MOST_TARGETS_SHOWN = 3;

export function outcomeOf({ result }: Pick<Run, "result">): string {
  return result?.outcome ?? "unfinished";
}

function selectionOf({ request }: RunSummary): string {
  const { targets } = request;
  const filter = filterFlags(request).flat();
  const shown = targets.slice(0, filter.length > 0 ? MOST_TARGETS_SHOWN : 1);
  const others = targets.length > shown.length ? [`and ${targets.length - shown.length} more`] : [];
  return [...shown, ...others, ...(filter.length > 0 ? [command(...filter)] : [])].join(" ");
}

export function listLines({ runs, more }: RunList): string[] {
  if (runs.length === 0) return ["No runs yet."];
  const rows = runs.map((run) => [
    run.id,
    formatMoment(run.startedAt),
    outcomeOf(run),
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

export function runLines(run: Run, style: Style, verbose: boolean | undefined): string[] {
  const clouds = run.plan.clouds.map((cloud) => {
    const user = run.users[cloudName(cloud)];
    return ["In", `${describeCloud(cloud)}${user ? `, as ${user}` : ""}`];
  });
  const facts = [
    ["Run", run.id],
    ["Started", formatMoment(run.startedAt)],
    ["By", run.operator],
    ...clouds,
    ["Request", JSON.stringify(run.plan.request)],
  ];
  const confirmed = new Set(run.events.flatMap((event) => (event.type === "step-done" ? [event.step] : [])));
  const trail = run.events.flatMap((event) => {
    const entry = auditEntry(event, confirmed);
    return entry ? [`${style.dim(formatMoment(event.at))}  ${printable(entry)}`] : [];
  });
  const { deleted, planned } = summaryOf(run);
  const ending = run.plan.labels
    ? reportText(sweepReport(run.plan, run), style, verbose)
    : run.result
      ? summaryLines(run.plan, run.result, style, verbose)
      : [`Unfinished, with ${deleted}/${planned} deleted. The run is still going, or its process was killed.`];
  return [...table(facts.map((row) => row.map(printable))), "", ...trail, "", ...ending];
}
