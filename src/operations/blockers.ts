import type { Blocker } from "../model/plan.ts";
import { asSentence, plural, printable } from "../model/text.ts";

export function describeBlockers(blockers: readonly Blocker[]): string {
  const [first] = blockers;
  const more = blockers.length > 1 ? ` (This is the first of ${plural(blockers.length, "blocker")}.)` : "";
  return first ? printable(`${first.address} is blocked: ${first.reason}. ${asSentence(first.remedy)}${more}`) : "";
}
