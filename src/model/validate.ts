import type { z } from "zod";
import { InputError } from "./errors.ts";
import { printable, suggest } from "./text.ts";

/** Checks a document, and turns the first fault into an InputError that says where it is. */
export function validate<T>(
  schema: z.ZodType<T>,
  value: unknown,
  what: "plan" | "request" | "journal" | "state",
  keys: readonly string[] = [],
): T {
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success) return parsed.data;
  const { issues } = parsed.error;
  // A misspelt key explains a missing one, so it is the better thing to report.
  const issue = issues.find((each) => each.code === "unrecognized_keys") ?? issues[0];
  const path = (issue?.path ?? []).filter((key) => typeof key !== "symbol");
  const fail = (problem: string, at = path): InputError =>
    new InputError(
      `bad-${what}`,
      printable(`The ${what} is not valid${at.length ? ` at ${at.join(".")}` : ""}: ${problem}`),
      at,
    );
  if (issue?.code === "unrecognized_keys") {
    const key = (issue.keys[0] ?? "").slice(0, 80);
    throw fail(`unknown key "${key}".${path.length === 0 && keys.length ? ` ${suggest(key, keys)}` : ""}`, [
      ...path,
      key,
    ]);
  }
  if (issue?.code === "invalid_value" && issue.values.length === 1) {
    throw fail(
      `the value must be ${JSON.stringify(issue.values[0])}, not ${JSON.stringify(issue.input)?.slice(0, 80) ?? "missing"}.`,
    );
  }
  if (issue?.code === "invalid_value") {
    const wrong = typeof issue.input === "object" ? "" : String(issue.input).slice(0, 80);
    throw fail(`"${wrong}" is not allowed. ${suggest(wrong, issue.values.map(String))}`);
  }
  if (issue?.code === "invalid_type" && issue.input === undefined)
    throw fail("a value is required, but it is missing.");
  throw fail(`${issue?.message.replace(/^Invalid (input|string): /, "")}.`);
}
