import { messageOf } from "../../model/errors.ts";
import type { TextFile } from "./files.ts";
import { errorAt, type KeyPath, MAX_NESTING, type Source, tooDeep } from "./source.ts";
import { compose, offsetOf } from "./yaml.ts";

// JSON.parse keeps no positions. The YAML parser does, but is too slow to find a line in anything larger.
const MAX_LOCATED_LENGTH = 2 ** 21;

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

function checkNesting({ name, text }: TextFile): void {
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === "\\" ? 1 : 0;
    else if (character === "}" || character === "]") depth--;
    else if ((character === "{" || character === "[") && ++depth > MAX_NESTING) throw tooDeep(name, lineAt(text, at));
  }
}

/** The parser's own message quotes the file, which may hold secrets, so only its position is used. */
function syntaxError(file: TextFile, message: string): Error {
  const { name, text } = file;
  if (text.trim() === "") return errorAt(name, undefined, "bad-json", "the file is empty.");
  const position = message.startsWith("Unexpected end") ? text.length : /at position (\d+)/.exec(message)?.[1];
  if (Number(position) >= text.trimEnd().length) {
    return errorAt(
      name,
      lineAt(text, text.trimEnd().length),
      "bad-json",
      "the JSON ends too soon. Was the file cut short?",
    );
  }
  const small = text.length <= MAX_LOCATED_LENGTH;
  const offset = position ?? (small ? compose(file, "json").documents[0]?.errors[0]?.pos[0] : undefined);
  const line = offset === undefined ? undefined : lineAt(text, Number(offset));
  return errorAt(name, line, "bad-json", "this is not valid JSON.");
}

export function readJson(file: TextFile): Source {
  checkNesting(file);
  const { name, text } = file;
  const lineOf = (path: KeyPath): number | undefined =>
    text.length > MAX_LOCATED_LENGTH ? undefined : lineAt(text, offsetOf(compose(file, "json").documents[0], path));
  try {
    return { name, value: JSON.parse(text), lineOf };
  } catch (error) {
    throw syntaxError(file, messageOf(error));
  }
}
