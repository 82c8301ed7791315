// The sections of a plan about what is wrong with it.
import type { Blocker, Plan } from "../../index.ts";
import { groupBy } from "../../model/collections.ts";
import { plural } from "../../model/text.ts";
import type { Contents } from "./plan-contents.ts";
import {
  holdNotes,
  incompleteSection,
  LEFT_TITLE,
  LIST_LIMIT,
  listLimit,
  moreNote,
  type Row,
  type Section,
  section,
  WARNINGS,
} from "./sections.ts";
import { labelOf } from "./words.ts";

const FEWEST_OF_A_CODE = 10;
const MOST_BLOCKED = 5;

/** Each code gets a share of the list, so that a thousand warnings of one code do not crowd out another's. */
function warningSection({ warnings }: Plan, { named }: Contents, limit: number): Section {
  const codes = [...groupBy(warnings, ({ code }) => code).values()];
  const share = warnings.length <= limit ? limit : Math.max(FEWEST_OF_A_CODE, Math.floor(limit / codes.length));
  const rows = codes
    .flatMap((same) => same.slice(0, share))
    .map(({ address, message }): Row => (address ? { resource: named(address), notes: [message] } : { text: message }));
  return { ...WARNINGS, rows, more: warnings.length - rows.length };
}

/** What blocks several resources is one problem, so it is one row. */
function holdSection(title: string, holds: readonly Blocker[], { named }: Contents, verbose: boolean): Section {
  const groups = [...groupBy(holds, (hold) => (verbose ? hold : (hold.heldBy ?? hold))).values()];
  const heading = { title: `${title} (${holds.length})`, mark: "x", colour: "red" } as const;
  return section(heading, groups, verbose ? groups.length : LIST_LIMIT, (same) => {
    const [first] = same;
    if (!first?.heldBy || same.length === 1) return { resource: first, notes: first && holdNotes(first) };
    const shown = same.slice(0, MOST_BLOCKED);
    const holder = named(first.heldBy);
    // The row gives the holder's address, so the reasons under it need not.
    const label = (): string => labelOf(holder);
    const briefly = (reason: string): string =>
      reason.startsWith(`${holder.address} `)
        ? reason.replace(holder.address, label)
        : reason.replace(`${holder.name} (${holder.address})`, label);
    return {
      resource: holder,
      text: `blocks ${plural(same.length, "resource")}`,
      notes: [
        ...shown.map((hold) => `${labelOf(hold)}: ${briefly(hold.reason)}`),
        ...(same.length > shown.length ? [moreNote(same.length - shown.length)] : []),
        ...new Set(shown.map(({ remedy }) => `remedy: ${remedy}`)),
      ],
    };
  });
}

export function problemSections(plan: Plan, contents: Contents, verbose: boolean): Section[] {
  const limit = listLimit(verbose);
  return [
    warningSection(plan, contents, limit),
    holdSection(LEFT_TITLE, plan.left ?? [], contents, verbose),
    incompleteSection(plan.incomplete, limit),
    holdSection("Blockers", plan.blockers, contents, verbose),
  ];
}

/** Whether `--cascade` would clear any of the plan's blockers. */
export function needsCascade({ blockers, request }: Plan): boolean {
  return !request.cascade && request.action !== "free" && blockers.some(({ remedy }) => remedy.includes("--cascade"));
}
