import { LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { InputError, printable, type Runtime } from "../../../src/model/index.ts";

/** Checks the part of a file that these keys lead to, so that a fault elsewhere in it does not matter. */
export type YamlFile = <T>(schema: z.ZodType<T>, ...keys: readonly string[]) => T;

/** A missing file, or a missing part of one, reads as an empty map. */
export function readYaml(runtime: Runtime, path: string): YamlFile {
  const lineCounter = new LineCounter();
  // Every scalar stays text, so that a password of digits survives.
  const document = parseDocument(runtime.readFile(path) ?? "", {
    schema: "failsafe",
    lineCounter,
    prettyErrors: false,
  });
  // The parser's own messages can quote the line, which may hold a password.
  const malformed = (offset: number, why: string): InputError =>
    new InputError("bad-config", `${path}:${lineCounter.linePos(offset).line}: ${printable(why)}. Correct that line.`);
  const [error] = document.errors;
  if (error) throw malformed(error.pos[0], `it is not valid YAML (${error.code})`);
  let whole: unknown;
  try {
    whole = document.toJS();
  } catch {
    throw malformed(0, "it has a YAML alias that cannot be resolved");
  }
  return (schema, ...keys) => {
    const part = keys.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], whole);
    const parsed = schema.safeParse(part || {});
    if (parsed.success) return parsed.data;
    const { path: within = [], message = "" } = parsed.error.issues[0] ?? {};
    const where = [...keys, ...within];
    const node = document.getIn(where, true) as { range?: number[] } | undefined;
    throw malformed(node?.range?.[0] ?? 0, `${where.join(".") || "the file"}: ${message}`);
  };
}
