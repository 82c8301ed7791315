// The shell's patterns, for names. A `*` also matches `/`.
import { InputError } from "../errors.ts";
import { printable } from "../text.ts";

/** Any text, or a test of one character. */
type Piece = "*" | ((character: string) => boolean);

export interface Glob {
  readonly text: string;
  readonly pieces: readonly Piece[];
  /** It asks for no particular letter or digit, as `*` and `?*` do. */
  readonly isUniversal: boolean;
}

const PIECE = /\\(?<escaped>.)|\[(?<not>[!^]?)(?<set>[^\]]+)\]|./gsu;

function inSet(set: string, isNegated: boolean): Piece {
  const ranges = [...set.matchAll(/(.)(?:-(.))?/gsu)];
  return (character) => ranges.some(([, low = "", high = low]) => character >= low && character <= high) !== isNegated;
}

function faultIn(text: string): string | undefined {
  const bare = text.replace(/\\.|\[[^\]]+\]/gs, "_");
  if (bare.trim() === "") return "It is empty. Is a shell variable unset?";
  if (/\$[{\w]|\{\{/.test(bare)) return "It looks like a variable that was not filled in.";
  if (/^\^|\$$/.test(bare)) return "It looks like a regular expression. Write a pattern such as ci-* instead.";
  if (/[,|]/.test(bare)) return "It looks like a list. Give each pattern by itself, or put a \\ before the character.";
  return /[[\\]/.test(bare) ? "It has a [ with no ], or ends with a \\." : undefined;
}

/** Throws InputError. */
export function parseGlob(text: string): Glob {
  const fault = faultIn(text);
  if (fault) throw new InputError("bad-filter", printable(`"${text.slice(0, 200)}" is not a name pattern. ${fault}`));
  let isUniversal = true;
  const pieces = [...text.matchAll(PIECE)].map(({ 0: whole, groups: { escaped, not, set } = {} }): Piece => {
    if (whole === "*") return "*";
    if (whole === "?") return () => true;
    if (set) return inSet(set, not !== "");
    const literal = escaped ?? whole;
    isUniversal &&= !/[\p{L}\p{N}]/u.test(literal);
    return (character) => character === literal;
  });
  return { text, pieces, isUniversal };
}

/** It goes back only to the last `*`, where a regular expression could take exponential time. */
export function matchesGlob({ pieces }: Glob, name: string): boolean {
  const characters = [...name];
  let [next, afterStar, retryAt] = [0, -1, 0];
  for (let at = 0; at < characters.length; ) {
    const piece = pieces[next];
    if (piece === "*") [afterStar, retryAt] = [++next, at];
    else if (piece?.(characters[at] ?? "")) [next, at] = [next + 1, at + 1];
    else if (afterStar < 0) return false;
    else [next, at] = [afterStar, ++retryAt];
  }
  return pieces.slice(next).every((piece) => piece === "*");
}
