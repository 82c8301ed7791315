import { gunzipSync, gzipSync } from "node:zlib";
import { InputError } from "../../index.ts";

export const MOST_UNPACKED_BYTES = 64 * 2 ** 20;

export function damaged(): InputError {
  return new InputError("bad-state", "The stored state is damaged. Remove it, and the operator plans again.");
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
