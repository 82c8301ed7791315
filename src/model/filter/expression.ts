// kubectl's selector grammar, over tags. A tag may hold more than a label can, so a word may also be in double quotes.
import { InputError } from "../errors.ts";
import { printable } from "../text.ts";

export interface Requirement {
  readonly key: string;
  readonly operator: "exists" | "absent" | "in" | "notin" | ">" | "<";
  readonly values: readonly string[];
}

/** Every requirement must hold. */
export interface Expression {
  readonly text: string;
  readonly requirements: readonly Requirement[];
}

const WORD = String.raw`(?:"[^"]*"|[\p{L}\p{N}_.:/@+-]+)`;
const REQUIREMENT = new RegExp(
  String.raw`[ \t]*(?:![ \t]*(?<absent>${WORD})|(?<key>${WORD})(?:[ \t]*(?<sign>==?|!=|[<>])[ \t]*(?<value>${WORD})` +
    String.raw`|[ \t]+(?<set>in|notin)[ \t]*\((?<list>[ \t]*${WORD}(?:[ \t]*,[ \t]*${WORD})*)[ \t]*\))?)[ \t]*(?:,(?!$)|$)`,
  "uy",
);
const WHOLE_NUMBER = /^-?\d{1,15}$/;

const unquoted = (word: string): string => word.replace(/^"(.*)"$/s, "$1");

function adviceOn(rest: string): string {
  if (/^\s*($|[=,])|[=(,]\s*($|[,)])/.test(rest))
    return 'A key or a value is empty. Is a shell variable unset? If you do mean an empty value, write key="".';
  if (/\$|\{\{/.test(rest)) return "It looks like a variable that was not filled in.";
  if (/[*?]/.test(rest)) return "A selector has no wildcards. List the values, as in env in (a,b), or use --name.";
  return 'Write terms such as env=ci, env!=prod, env in (a,b), env notin (a,b), env or !env, with commas between them. Put a word that has other characters in double quotes, as in team="web shop".';
}

function requirementOf({
  absent,
  key = "",
  sign,
  value = "",
  set,
  list = "",
}: Partial<Record<string, string>>): Requirement {
  if (absent) return { key: unquoted(absent), operator: "absent", values: [] };
  if (!sign && !set) return { key: unquoted(key), operator: "exists", values: [] };
  const values = (set ? (list.match(new RegExp(WORD, "gu")) ?? []) : [value]).map(unquoted);
  const operator = sign === ">" || sign === "<" ? sign : sign === "!=" || set === "notin" ? "notin" : "in";
  return { key: unquoted(key), operator, values };
}

/** Throws InputError. An expression that is misread could select more, so nothing is guessed. */
export function parseExpression(text: string): Expression {
  const bad = (advice: string): InputError =>
    new InputError("bad-filter", printable(`"${text.slice(0, 200)}" is not a selector. ${advice}`));
  const requirements: Requirement[] = [];
  let at = 0;
  do {
    REQUIREMENT.lastIndex = at;
    const groups = REQUIREMENT.exec(text)?.groups;
    if (!groups) throw bad(adviceOn(text.slice(at)));
    const requirement = requirementOf(groups);
    const { key, operator, values } = requirement;
    if (key === "") throw bad(adviceOn(""));
    if ((operator === ">" || operator === "<") && !WHOLE_NUMBER.test(values[0] ?? ""))
      throw bad(`${operator} compares whole numbers only.`);
    requirements.push(requirement);
    at = REQUIREMENT.lastIndex;
  } while (at < text.length);
  return { text: text.trim(), requirements };
}

/** A resource with no tags at all would meet it. */
export function onlyExcludes({ operator }: Requirement): boolean {
  return operator === "absent" || operator === "notin";
}

/** `found` holds every value that the resource has under the requirement's key. */
export function isMet({ operator, values }: Requirement, found: readonly string[]): boolean {
  if (operator === "exists" || operator === "absent") return found.length > 0 === (operator === "exists");
  if (operator === "in" || operator === "notin")
    return found.some((each) => values.includes(each)) === (operator === "in");
  const sign = operator === ">" ? 1 : -1;
  return found.some((each) => WHOLE_NUMBER.test(each) && Math.sign(Number(each) - Number(values[0])) === sign);
}
