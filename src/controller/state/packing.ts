import { gunzipSync, gzipSync } from "node:zlib";
import { InputError } from "../../index.ts";
import { START_AFRESH } from "../../model/dialect.ts";

export const MOST_UNPACKED_BYTES = 64 * 2 ** 20;

export function damaged(): InputError {
  return new InputError(
    "bad-state",
    `The stored plan is damaged, or the ConfigMaps that held it are gone. ${START_AFRESH}.`,
  );
}

/** A plan repeats its addresses, so it shrinks well, and the API server cannot prune one string. */
export function pack(json: string): string {
  return gzipSync(json).toString("base64");
}

export function unpack(packed: string): string {
  try {
    return gunzipSync(Buffer.from(packed, "base64"), { maxOutputLength: MOST_UNPACKED_BYTES }).toString();
  } catch {
    throw damaged();
  }
}
