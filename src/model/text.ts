import { distance as editDistance } from "fastest-levenshtein";

// Control characters, line separators and the marks that reorder text on screen.
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;

/** Makes text from a cloud safe for one line of a terminal or a log. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x80 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

function shellWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (printable(word) === word) return `'${word.replaceAll("'", `'\\''`)}'`;
  return `$'${printable(word.replace(/[\\']/g, "\\$&"))}'`;
}

/** A command that is safe to paste into a shell, whatever its words hold. */
export function command(...words: readonly string[]): string {
  return words.map(shellWord).join(" ");
}

/** The valid words that the wrong one may be a misspelling of, the nearest first. */
export function nearest(wrong: string, valid: readonly string[]): string[] {
  const typed = wrong.slice(0, 64).toLowerCase();
  return valid
    .map((word) => ({ word, distance: editDistance(typed, word.toLowerCase()) }))
    .filter(({ word, distance }) => distance <= Math.max(2, word.length / 3))
    .sort((a, b) => a.distance - b.distance)
    .map(({ word }) => word);
}

/** The end of an error about a wrong word: the nearest valid one, if any is near, and then all of them. */
export function suggest(wrong: string, valid: readonly string[]): string {
  const [meant] = nearest(wrong, valid);
  return `${meant ? `Did you mean "${meant}"? ` : ""}Valid values: ${valid.join(", ")}.`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `a, b and 3 more`. */
export function listSome(names: readonly string[], most: number): string {
  return `${names.slice(0, most).join(", ")}${names.length > most ? ` and ${names.length - most} more` : ""}`;
}

/** `1 KiB`, `1.5 GiB` or `20 TiB`. Disks are sold by the GiB, so that unit is kept up to 10 TiB. */
export function formatSize(gib: number): string {
  if (gib >= 10_240) return `${Number((gib / 1024).toFixed(1))} TiB`;
  const units = ["GiB", "MiB", "KiB", "B"];
  let amount = gib;
  for (; amount < 1 && units.length > 1; amount *= 1024) units.shift();
  return `${Number(amount.toFixed(1))} ${units[0]}`;
}

/** Orders by code unit, so that no locale can change a plan. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Whether a longer name, such as an ARN, is that of the resource with this id. The id may itself begin with the slash. */
export function endsInId(name: string, id: string): boolean {
  return name === id || name.endsWith(`:${id}`) || name.endsWith(`/${id.replace(/^\//, "")}`);
}

/** Some remedies are written to follow the label `remedy:`. Among other sentences they need a capital and a full stop. */
export function asSentence(text: string): string {
  const begun = text.replace(/^(?!teardown\b)[a-z]/, (first) => first.toUpperCase());
  return begun === "" || /[.?]$/.test(begun) ? begun : `${begun}.`;
}
