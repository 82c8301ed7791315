import type { Plan, Provider } from "../../index.ts";
import { plural } from "../../model/text.ts";
import { type Contents, contentsOf } from "./plan-contents.ts";
import { amountOf, deletionSections } from "./plan-deletions.ts";
import { orderSection } from "./plan-order.ts";
import { needsCascade, problemSections } from "./plan-problems.ts";
import { survivorSections } from "./plan-survivors.ts";
import { LIST_LIMIT, type Section, SUMMARY_LIMIT, section } from "./sections.ts";
import { describeCloud, kindOf, labelOf } from "./words.ts";

/** What a plan has to say, in the order that it says it, for any format. */
export interface Outline {
  readonly clouds: readonly string[];
  readonly sections: readonly Section[];
  readonly footnotes: readonly string[];
  readonly verdict: string;
}

export interface OutlineOptions {
  readonly verbose?: boolean;
  /** They say which kinds are machines, and which hold data. */
  readonly providers: readonly Provider[];
}

/** Reasons say `name (address)`, or the address alone. Where the plan lists that resource anyway, `kind name` is enough. */
function withLabels(listed: Section, { named }: Contents): Section {
  const shorten = (note: string): string => {
    let short = note;
    for (const [address] of note.matchAll(
      /(?<= \()[^\s()]+(?=\))|(?<=\b(?:of|in|to|from|without) )[^\s;,]+:[^\s;,]+/g,
    )) {
      const resource = named(address);
      // Only what the plan lists has more than an address.
      if (Object.keys(resource).length === 1) continue;
      const label = (): string => labelOf(resource);
      const described = `${resource.name} (${address})`;
      if (short.includes(described))
        short = short.replace(`${kindOf(address)} ${described}`, label).replace(described, label);
      else if (!short.includes(`(${address})`)) short = short.replace(address, label);
    }
    return short;
  };
  return { ...listed, rows: listed.rows.map((row) => ({ ...row, notes: row.notes?.map(shorten) })) };
}

function absentSections({ absent }: Plan, limit: number): Section[] {
  const [gone, unmatched] = [absent.filter(({ filter }) => !filter), absent.filter(({ filter }) => filter)];
  return [
    section({ title: "Already gone", mark: "=", colour: "green" }, gone, limit, ({ target, lookedIn, nearMisses }) => ({
      text: `${target} (looked in ${lookedIn})`,
      notes: nearMisses && [`Did you mean ${nearMisses.join(" or ")}? Names must match exactly.`],
    })),
    section({ title: "Nothing matched", mark: "?", colour: "yellow" }, unmatched, limit, (each) => ({
      text: `${each.target} ${each.filter} (looked in ${each.lookedIn})`,
      notes: each.nearMisses && [`These tags or labels are in use there: ${each.nearMisses.join(", ")}`],
    })),
  ];
}

function verdictOf(plan: Plan, contents: Contents): string {
  const { deletions, passengers, changed, kept, holdsData } = contents;
  const stores = deletions.filter(holdsData);
  const lost = amountOf(stores, contents);
  const among = [
    stores.length > 0 && (lost ? `${lost} of data` : `${stores.length} with data`),
    passengers.size > 0 && plural(passengers.size, "link"),
  ].filter(Boolean);
  const deleted = `${deletions.length} to delete${among.length > 0 ? ` (including ${among.join(" and ")})` : ""}`;
  const counts = `${deleted}, ${changed.length} to change, ${kept.length} kept`;
  if (plan.blockers.length > 0)
    return `Blocked by ${plural(plan.blockers.length, "blocker")}, so this plan cannot be applied: ${counts}.`;
  if (plan.left?.length) return `Partial plan: ${counts}, ${plan.left.length} that cannot be deleted.`;
  if (plan.incomplete.length > 0) return `Incomplete plan: ${counts}.`;
  const nothing = plan.request.action === "free" ? "Nothing is stuck." : "Nothing to delete.";
  return plan.steps.length === 0 ? nothing : `Plan: ${counts}.`;
}

function footnotesOf(plan: Plan): string[] {
  const { steps, request, made, hosted = [] } = plan;
  const marks = steps.filter((step) => step.goal === "marked").length;
  const whenApplied = [
    marks > 0 &&
      `${plural(marks, "resource")} will be tagged first, so that the same command can finish the job if this run is interrupted.`,
    request.fenceCommand && `To power a node off, this plan may run the program ${request.fenceCommand}`,
    request.assumeFenced &&
      "Because of --assume-fenced, a machine that cannot be checked is assumed to be powered off.",
  ];
  const whenBlocked = [needsCascade(plan) && "To delete the dependent resources too, add --cascade and plan again."];
  const notes = [
    made && `This plan was made at ${made.at} by ${made.by}.`,
    ...hosted.map(
      ({ targets, cluster }) =>
        `${targets[0]} runs on ${cluster}, so all of its objects are deleted with that cluster.`,
    ),
    ...(plan.blockers.length > 0 ? whenBlocked : whenApplied),
  ];
  return notes.filter((note) => typeof note === "string");
}

export function outlinePlan(plan: Plan, { verbose = false, providers }: OutlineOptions): Outline {
  const contents = contentsOf(plan, providers);
  const blocked = plan.blockers.length > 0;
  const summarised = !verbose && contents.deletions.length - contents.passengers.size > LIST_LIMIT;
  const limit = verbose ? Number.POSITIVE_INFINITY : summarised ? SUMMARY_LIMIT : LIST_LIMIT;
  const watched = plan.steps.filter(({ goal }) => goal === "freed");
  const watching = { title: "Then watched until it is no longer stuck", mark: ">", colour: "cyan" } as const;
  const consequences = [
    ...deletionSections(contents, { verbose, summarised, blocked }),
    ...survivorSections(contents, limit, verbose),
    section(watching, watched, limit, (resource) => ({ resource })),
    ...absentSections(plan, limit),
    // A blocked plan will not run, so it ends on its blockers instead of its order.
    ...(blocked && !verbose ? [] : [orderSection(contents, verbose)]),
  ];
  const sections = [
    ...consequences.map((each) => withLabels(each, contents)),
    ...problemSections(plan, contents, verbose),
  ];
  return {
    clouds: plan.clouds.map(describeCloud),
    sections: sections.filter(({ rows }) => rows.length > 0),
    footnotes: footnotesOf(plan),
    verdict: verdictOf(plan, contents),
  };
}
