import type { Blocker, Plan, RunResult } from "../../index.ts";
import { formatDuration } from "../../model/duration.ts";
import { plural, printable } from "../../model/text.ts";
import { holdNotes, incompleteSection, listLimit, section, sectionLines } from "./sections.ts";
import type { Style } from "./style.ts";
import { labelOf } from "./words.ts";

/** What has changed since the plan was made. */
export function driftLines(drift: readonly Blocker[], style: Style, verbose = false): string[] {
  const heading = { title: `Changed since the plan was made (${drift.length})`, mark: "!", colour: "yellow" } as const;
  const limit = listLimit(verbose);
  return sectionLines([section(heading, drift, limit, (each) => ({ resource: each, notes: [each.reason] }))], style);
}

/** How a run ended: what is stuck and what to run, what had to wait, and the totals. */
export function summaryLines(plan: Plan, result: RunResult, style: Style, verbose = false): string[] {
  const limit = listLimit(verbose);
  const pendingIds = new Set(result.pending);
  const pending = plan.steps.filter((step) => pendingIds.has(step.id) && step.goal !== "marked");
  const sections = [
    section({ title: `Not finished (${pending.length})`, mark: "-", colour: "yellow" }, pending, limit, (step) => ({
      resource: step,
      text: step.goal === "deleted" ? undefined : `not yet ${step.goal}`,
    })),
    incompleteSection(result.incomplete, limit),
    section({ title: `Stuck (${result.stuck.length})`, mark: "x", colour: "red" }, result.stuck, limit, (stuck) => ({
      resource: stuck,
      text: `not ${stuck.goal}`,
      notes: [
        ...stuck.tried.map((tried) => `tried: ${tried}`),
        ...holdNotes(stuck),
        ...(stuck.native ? [`or by hand: ${stuck.native}`] : []),
      ],
    })),
  ];
  const planned = plan.steps.filter((step) => step.goal === "deleted").length;
  const took = `in ${formatDuration(result.durationMs)}`;
  const partial = `${result.deleted} of ${plural(planned, "resource")} deleted ${took}`;
  const freed = plan.steps.filter(({ goal }) => goal === "freed").map(labelOf);
  const [idle, done, left] =
    plan.request.action === "free"
      ? ["nothing was changed", `freed ${printable(freed.join(", "))} ${took}`, "Something is still stuck"]
      : ["nothing was deleted", `${plural(result.deleted, "resource")} confirmed gone ${took}`, "Something is left"];
  const verdict = {
    done: style.green(`Done: ${plan.steps.length === 0 ? idle : done}.`),
    left: style.red(`${left}: ${partial}.`),
    interrupted: style.yellow(`Interrupted: ${partial}.`),
  }[result.outcome];
  return [...sectionLines(sections, style), `${style.bold(verdict)} ${style.dim(`Run ${printable(result.runId)}.`)}`];
}
