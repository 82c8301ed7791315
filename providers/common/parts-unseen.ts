import type { Gap, Hold } from "../../src/model/index.ts";

export function partsUnseen(gap: Gap): Hold {
  const reason = `its ${gap.what} cannot be listed, and teardown could not find them again after deleting it: ${gap.reason}`;
  return {
    code: "parts-unseen",
    reason,
    remedy: "Fix the cause of the failed listing, then run the same command again.",
  };
}
