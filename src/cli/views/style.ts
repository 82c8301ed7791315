import { printable } from "../../model/text.ts";
import type { Host, Output } from "../host.ts";

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold" | "dim";
export type Style = Readonly<Record<Colour, (text: string) => string>>;

/** Whether the cursor can be moved, to draw over what was drawn. */
export function isLive(output: Output, env: Host["env"]): boolean {
  return Boolean(output.isTTY) && env.TERM !== "dumb";
}

export function styleFor(output: Output, env: Host["env"]): Style {
  return styleOf(isLive(output, env) && !env.NO_COLOR);
}

/** For a file. */
export const PLAIN: Style = styleOf(false);

function styleOf(coloured: boolean): Style {
  const paint =
    (on: number, off: number) =>
    (text: string): string =>
      coloured && text ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  return {
    red: paint(31, 39),
    green: paint(32, 39),
    yellow: paint(33, 39),
    cyan: paint(36, 39),
    bold: paint(1, 22),
    dim: paint(2, 22),
  };
}

/** For our own messages, whose line breaks are meant. */
export function printableLines(text: string): string[] {
  return text.split("\n").map(printable);
}
