import { isNameApart } from "../../model/naming.ts";
import { formatSize, printable } from "../../model/text.ts";
import type { Outline } from "./plan-outline.ts";
import { moreNote, type Row, type Section } from "./sections.ts";
import { kindOf } from "./words.ts";

/** Escapes markup and links anywhere, and what would start a heading or a list at the start. */
export function escaped(text: string): string {
  return printable(text.trim())
    .replace(/[\\`*_[\]<>&|~$]|:(?=\/\/)|(?<=www)\./g, "\\$&")
    .replace(/^[#+=-]|(?<=^\d+)[.)]/, "\\$&");
}

/** A code span has no escapes: its fence must be longer than any run of backticks inside it. */
export function code(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = "`".repeat(longest + 1);
  const space = longest > 0 ? " " : "";
  return `${fence}${space}${printable(text)}${space}${fence}`;
}

function resourceMarkdown({ address, name, sizeGiB }: NonNullable<Row["resource"]>): string {
  const size = sizeGiB === undefined ? "" : ` **${formatSize(sizeGiB)}**`;
  return isNameApart(address, name)
    ? `${escaped(kindOf(address))} ${code(name)}${size} (${code(address)})`
    : `${code(address)}${size}`;
}

function rowMarkdown({ resource, text, notes = [] }: Row): string[] {
  const parts = [resource && resourceMarkdown(resource), text && escaped(text)];
  return [`- ${parts.filter(Boolean).join(": ")}`, ...notes.map((note) => `  - ${escaped(note)}`)];
}

export function sectionMarkdown({ title, rows, more }: Section): string[] {
  return ["", `### ${title}`, "", ...rows.flatMap(rowMarkdown), ...(more > 0 ? [`- ${moreNote(more)}`] : [])];
}

export function planMarkdown({ clouds, sections, footnotes, verdict }: Outline): string[] {
  return [
    `## ${verdict}`,
    ...clouds.flatMap((cloud) => ["", `In ${code(cloud)}`]),
    ...sections.flatMap(sectionMarkdown),
    ...footnotes.flatMap((note) => ["", escaped(note)]),
  ];
}
