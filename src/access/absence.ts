import { afresh, type View } from "./view.ts";

/**
 * The one policy for when an absence is believed. A list may be stale, or may shift between its pages, so one that
 * lacks something proves nothing: where `restsOnAbsence` says that a conclusion would follow from what the first look
 * lacks, a second look is taken that shares no read with it. What neither shows is absent.
 */
export async function lookTwice<Answer>(
  view: View,
  look: (view: View, first?: Answer) => Promise<Answer>,
  restsOnAbsence: (first: Answer) => boolean,
): Promise<readonly [first: Answer, second: Answer] | readonly [only: Answer]> {
  const first = await look(view);
  return restsOnAbsence(first) ? [first, await look(afresh(view), first)] : [first];
}
