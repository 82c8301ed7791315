import { createHash } from "node:crypto";
import { isRecord } from "./json.ts";
import { compareText } from "./text.ts";

function sortKeys(_key: string, value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)));
}

/** A short name for a JSON value, whatever the order of its keys. Digests are stored, so this must never change. */
export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value, sortKeys)).digest("hex").slice(0, 20);
}
