// Which of a request's keys, and so which flags, mean something to `free`.
import { keyOfFlag } from "./dialect.ts";

/** The keys that choose, copy or report what is deleted. */
export const NOT_FOR_FREE = [
  "tags",
  "selectors",
  "names",
  "olderThan",
  "expired",
  "except",
  "expiringWithin",
  "ownerTag",
  "environmentTag",
  "stale",
  "staleAfter",
  "volume",
  "cascade",
  "snapshotFirst",
  "finalSnapshots",
  "finalSnapshotNames",
  "keepIfData",
  "keepClusterData",
] as const;

/** Of `--include`, `free` takes only the word that selects nothing. */
export function isIdleForFree([flag = "", value]: readonly string[]): boolean {
  return flag === "--include" ? value !== "hidden" : NOT_FOR_FREE.some((key) => key === keyOfFlag(flag));
}
