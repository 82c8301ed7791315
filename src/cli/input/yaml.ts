import {
  Composer,
  type CST,
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
} from "yaml";
import { messageOf } from "../../model/errors.ts";
import type { TextFile } from "./files.ts";
import { errorAt, type KeyPath, MAX_NESTING, type Source, tooDeep } from "./source.ts";

interface Composed {
  readonly documents: readonly Document.Parsed[];
  lineAt(offset: number): number;
}

/** Feeds the parser by hand, so that deep nesting is refused before anything recurses over it. */
export function compose({ name, text }: TextFile, schema: "core" | "json"): Composed {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const parser = new Parser(lines.addNewLine);
  function* tokens(): Generator<CST.Token> {
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // The stack also holds the document and the scalar being read.
      if (parser.stack.length > MAX_NESTING + 2) throw tooDeep(name, lineAt(parser.offset));
    }
    yield* parser.end();
  }
  // The library's own check for repeated keys is quadratic.
  const composer = new Composer({ schema, uniqueKeys: false, logLevel: "silent" });
  return { documents: [...composer.compose(tokens(), true, text.length)], lineAt };
}

export function offsetOf(document: Document.Parsed | undefined, path: KeyPath): number {
  let node: unknown = document?.contents;
  let offset = document?.contents?.range[0] ?? 0;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    const start = pair?.key ?? node;
    if (isNode(start)) offset = start.range?.[0] ?? offset;
  }
  return offset;
}

/**
 * Reads a spec or a config. An id such as 012345678901 or 12e45678 stays the text that was typed: only top-level
 * booleans, and the top-level keys in `numeric`, are anything but text.
 */
export function readYaml(file: TextFile, numeric: readonly string[]): Source {
  // The parser takes a lone CR for text, so a comment would swallow the lines after it.
  const text = file.text.replace(/\r\n?/g, "\n");
  const { documents, lineAt } = compose({ ...file, text }, "core");
  const bad = (offset: number, message: string): Error => errorAt(file.name, lineAt(offset), "bad-yaml", message);
  // Pasting from a web page brings these. They look like spaces, and would join a key or an address.
  const pasted = text.search(/^([ -]*|[^#"'\n]*:)\u00a0/m);
  if (pasted >= 0) throw bad(pasted, "this line has a no-break space (U+00A0). Replace it with an ordinary one.");
  const [problem] = documents.flatMap((each) => [...each.errors, ...each.warnings]);
  if (problem) throw bad(problem.pos[0], `this is not valid YAML: ${problem.message.slice(0, 200)}.`);
  const [document, second] = documents.filter(({ contents }) => contents && !(isScalar(contents) && !contents.source));
  if (second) throw bad(second.range[0], "a second YAML document starts here. Put everything in one document.");

  const typed = new Set<unknown>();
  for (const { key, value } of isMap(document?.contents) ? document.contents.items : []) {
    if (!isScalar(key) || !isScalar(value)) continue;
    const isCount = numeric.includes(String(key.value)) && /^\d+$/.test(value.source ?? "");
    if (isCount) value.value = Number(value.source);
    if (isCount || typeof value.value === "boolean") typed.add(value);
  }
  visit(document ?? null, {
    Scalar(_, scalar) {
      if (scalar.source && !typed.has(scalar) && typeof scalar.value !== "string") scalar.value = scalar.source;
    },
    Map(_, map) {
      const seen = new Set<string | undefined>();
      for (const { key } of map.items) {
        const offset = (isNode(key) ? key : map).range?.[0] ?? 0;
        if (!isScalar(key)) throw bad(offset, "a key must be plain text. Is this a template that was not filled in?");
        if (seen.has(key.source)) throw bad(offset, `"${key.source}" is given twice. Merge the two entries.`);
        seen.add(key.source);
      }
    },
  });
  try {
    return { name: file.name, value: document?.toJS(), lineOf: (path) => lineAt(offsetOf(document, path)) };
  } catch (error) {
    throw errorAt(file.name, undefined, "bad-yaml", `this is not valid YAML: ${messageOf(error)}.`);
  }
}
