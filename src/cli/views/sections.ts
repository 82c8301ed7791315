import type { Blocker } from "../../index.ts";
import { isNameApart } from "../../model/naming.ts";
import type { Incomplete, Warning } from "../../model/plan.ts";
import { formatSize, printable } from "../../model/text.ts";
import type { Colour, Style } from "./style.ts";
import { kindOf, type Named } from "./words.ts";

/** One entry of a list. Its text is raw: each format escapes it in its own way. */
export interface Row {
  readonly resource?: Named & { readonly sizeGiB?: number };
  readonly text?: string;
  readonly notes?: readonly string[];
}

export interface Section {
  readonly title: string;
  /** Starts each row, so that sections differ by more than colour. */
  readonly mark: string;
  readonly colour: Colour;
  readonly rows: readonly Row[];
  /** How many rows were left out. */
  readonly more: number;
}

/** The most rows that a list has without `--verbose`. */
export const LIST_LIMIT = 50;
/** The most rows in each list of a plan that is long enough to be summarised. */
export const SUMMARY_LIMIT = 20;

export function listLimit(verbose: boolean): number {
  return verbose ? Number.POSITIVE_INFINITY : LIST_LIMIT;
}

export type Heading = Pick<Section, "title" | "mark" | "colour">;

export function section<T>(heading: Heading, items: readonly T[], limit: number, toRow: (item: T) => Row): Section {
  return { ...heading, rows: items.slice(0, limit).map(toRow), more: Math.max(0, items.length - limit) };
}

export function moreNote(more: number): string {
  return `and ${more} more; --verbose lists them`;
}

export function holdNotes({ reason, heldBy, remedy }: Pick<Blocker, "reason" | "heldBy" | "remedy">): string[] {
  return [reason, ...(heldBy && !reason.includes(heldBy) ? [`held by: ${heldBy}`] : []), `remedy: ${remedy}`];
}

export const LEFT_TITLE = "Selected, but cannot be deleted";
export const UNLISTED_TITLE = "Could not be listed, so there may be more";
export const WARNINGS: Heading = { title: "Warnings", mark: "!", colour: "yellow" };

export function incompleteSection(incomplete: readonly Incomplete[], limit: number): Section {
  return section({ title: UNLISTED_TITLE, mark: "?", colour: "yellow" }, incomplete, limit, ({ what, reason }) => ({
    text: `${what}: ${reason}`,
  }));
}

/** Warnings by their words alone. */
export function messageSection(warnings: readonly Warning[], limit: number): Section {
  return section(WARNINGS, warnings, limit, ({ message }) => ({ text: message }));
}

export function resourceText({ address, name, sizeGiB }: NonNullable<Row["resource"]>, style: Style): string {
  const size = sizeGiB === undefined ? "" : ` (${formatSize(sizeGiB)})`;
  if (!isNameApart(address, name)) return `${style.bold(printable(address))}${size}`;
  return `${printable(kindOf(address))} ${style.bold(printable(name))}${size}  ${style.dim(printable(address))}`;
}

/** Each section that has rows, followed by an empty line. */
export function sectionLines(sections: readonly Section[], style: Style): string[] {
  const lines: string[] = [];
  for (const { title, mark, colour, rows, more } of sections.filter((each) => each.rows.length > 0)) {
    lines.push(style.bold(style[colour](`${title}:`)));
    for (const { resource, text, notes = [] } of rows) {
      const parts = [resource && resourceText(resource, style), text && printable(text)];
      lines.push(`  ${style[colour](mark)} ${parts.filter(Boolean).join(": ")}`);
      for (const note of notes) lines.push(`      ${printable(note)}`);
    }
    if (more > 0) lines.push(style.dim(`    ${moreNote(more)}`));
    lines.push("");
  }
  return lines;
}
