import { type Document, LineCounter, parseDocument } from "yaml";
import type { InputErrorCode } from "../../src/model/error-codes.ts";
import { InputError, printable } from "../../src/model/index.ts";

interface Parsed {
  readonly whole: unknown;
  readonly document: Document;
  /** The error for what is wrong at this offset of the text. */
  malformed(offset: number, why: string): InputError;
}

/** Reads a file that may hold passwords. Every scalar stays text, so that an id or a password of digits survives. */
export function parseSecretYaml(path: string, text: string, code: InputErrorCode): Parsed {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { schema: "failsafe", merge: true, lineCounter, logLevel: "error" });
  const malformed = (offset: number, why: string): InputError =>
    new InputError(code, `${path}:${lineCounter.linePos(offset).line}: ${printable(why)}`);
  // The parser's own messages quote the line.
  const [error] = document.errors;
  if (error) {
    const what = error.code.toLowerCase().replaceAll("_", " ");
    const advice = "Check the indentation, and quote values that hold punctuation.";
    throw malformed(error.pos[0], `the file is not valid YAML (${what}). ${advice}`);
  }
  try {
    return { whole: document.toJS(), document, malformed };
  } catch {
    throw new InputError(code, `${path}: an alias cannot be resolved. Quote values that start with *.`);
  }
}
