import { printable } from "../../model/text.ts";

/** Text that is already HTML or SVG. Whatever else goes into `markup` is escaped. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Content = Markup | string | number | false | undefined | readonly Content[];

/** One line, without the code points that XML forbids. */
export function plain(text: string): string {
  return printable(text).replace(/[\p{Cs}\ufffe\uffff]/gu, "\ufffd");
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (typeof content === "number") return String(Math.round(content * 100) / 100);
  if (typeof content === "string") return plain(content).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return content ? content.map(sourceOf).join("") : "";
}

/** A line break in the template is dropped, with the indent after it. */
export function markup(parts: TemplateStringsArray, ...contents: readonly Content[]): Markup {
  return new Markup(parts.map((part, at) => part.replace(/\n */g, "") + sourceOf(contents[at])).join(""));
}

export function shorten(text: string, most: number): string {
  const letters = [...plain(text)];
  if (letters.length <= most) return letters.join("");
  // Names that differ mostly do so at the end.
  const tail = Math.floor(most / 3);
  return `${letters.slice(0, most - tail - 1).join("")}…${letters.slice(-tail).join("")}`;
}

export function wrap(text: string, width: number, mostLines: number): string[] {
  const lines = plain(text).match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{1,${width}}`, "gu")) ?? [];
  return lines.length > mostLines ? [...lines.slice(0, mostLines - 1), `${lines[mostLines - 1]}…`] : lines;
}
