import { InputError, type RunEvent } from "../../index.ts";
import { formatDuration } from "../../model/duration.ts";
import type { Run } from "../../model/events.ts";
import { printable } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { findRun } from "../input/run.ts";
import { LIST_LIMIT, moreNote } from "../views/sections.ts";
import { type Style, styleFor } from "../views/style.ts";
import { summaryLines } from "../views/summary.ts";
import { cloudName, describeCloud, formatTime, table } from "../views/words.ts";

const UNFINISHED = "unfinished";

/** Counted from the events, since a run that was killed has no result. */
function deletedOf({ plan, events }: Run): string {
  const planned = plan.steps.filter((step) => step.goal === "deleted").length;
  return `${events.filter((event) => event.type === "step-done" && event.goal === "deleted").length}/${planned}`;
}

function listLines(runs: readonly Run[], limit: number): string[] {
  if (runs.length === 0) return ["No runs yet."];
  const rows = runs.slice(0, limit).map((run) => {
    const [first = "", ...others] = run.plan.request.targets;
    const took = run.result ? formatDuration(run.result.durationMs) : "";
    const targets = others.length > 0 ? `${first} and ${others.length} more` : first;
    return [
      run.id,
      formatTime(run.startedAt),
      run.result?.outcome ?? UNFINISHED,
      deletedOf(run),
      took,
      run.operator,
      targets,
    ];
  });
  const heading = ["ID", "STARTED", "OUTCOME", "DELETED", "TOOK", "BY", "TARGETS"];
  const more = runs.length > limit ? [moreNote(runs.length - limit)] : [];
  return [...table([heading, ...rows.map((row) => row.map(printable))]), ...more];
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
  const ending = run.result
    ? summaryLines(run.plan, run.result, style, verbose)
    : [`Unfinished, with ${deletedOf(run)} deleted. The run is still going, or its process was killed.`];
  return [...table(facts.map((row) => row.map(printable))), "", ...trail, "", ...ending];
}

export async function run([id]: readonly string[], flags: Flags, host: Host): Promise<number> {
  const teardown = openEngine(flags, host);
  if (id === undefined) {
    const runs = await teardown.runs();
    const brief = ({ plan, events: _events, result, ...rest }: Run): object => ({
      ...rest,
      request: plan.request,
      outcome: result?.outcome ?? UNFINISHED,
      result: result ?? null,
    });
    if (flags.json) host.stdout.write(toJson(runs.map(brief)));
    else printLines(host.stdout, listLines(runs, flags.verbose ? runs.length : LIST_LIMIT));
    return EXIT.ok;
  }
  const found = await findRun(teardown, id);
  if (!found)
    throw new InputError("unknown-run", `No run's id starts with "${id}". To list the runs, run: teardown runs`);
  if (flags.json) host.stdout.write(toJson(found));
  else printLines(host.stdout, runLines(found, styleFor(host.stdout, host.env), flags.verbose));
  return EXIT.ok;
}
