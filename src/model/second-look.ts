import type { Reader } from "./lookup.ts";

/**
 * For a provider whose conclusion rests on what a list lacks. A list may be stale or shift between its pages, so it is
 * made again, sharing no read with the first. `isInDoubt` spares the second where the first answer shows no need.
 */
export async function listTwice<Look extends Reader, Answer>(
  context: Look,
  list: (look: Look, first?: Answer) => Promise<Answer>,
  isInDoubt: (first: Answer) => boolean = () => true,
): Promise<readonly [first: Answer, second: Answer] | readonly [only: Answer]> {
  const first = await list(context);
  const once: Reader["once"] = (key, load) => context.once(`again ${key}`, load);
  return isInDoubt(first) ? [first, await list({ ...context, once }, first)] : [first];
}
