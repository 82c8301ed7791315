import type { Reader } from "./lookup.ts";

export type Looks<Answer> = readonly [first: Answer, second: Answer] | readonly [only: Answer];

/**
 * The one policy for when an absence is believed. A list may be stale, or may shift between its pages, so one that
 * lacks something proves nothing: where `isInDoubt` says that a conclusion would follow from what the first look lacks,
 * a second look is taken `afresh`, sharing no read with it. What neither shows is absent.
 */
export async function askTwice<Look, Answer>(
  look: Look,
  afresh: (look: Look) => Look,
  ask: (look: Look, first?: Answer) => Promise<Answer>,
  isInDoubt: (first: Answer) => boolean,
): Promise<Looks<Answer>> {
  const first = await ask(look);
  return isInDoubt(first) ? [first, await ask(afresh(look), first)] : [first];
}

/**
 * For a provider whose conclusion rests on what a list lacks. The list is made again, sharing no read with the first.
 * `isInDoubt` spares the second where the first answer shows no need.
 */
export function listTwice<Look extends Reader, Answer>(
  context: Look,
  list: (look: Look, first?: Answer) => Promise<Answer>,
  isInDoubt: (first: Answer) => boolean = () => true,
): Promise<Looks<Answer>> {
  const once: Reader["once"] = (key, load) => context.once(`again ${key}`, load);
  return askTwice(context, (look) => ({ ...look, once }), list, isInDoubt);
}
