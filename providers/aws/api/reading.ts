import { unlessGone } from "../../../src/model/index.ts";

/** Completes each item with reads of its own, and leaves out one that has gone since it was listed. */
export async function eachThatExists<Item, Whole>(
  items: readonly Item[],
  read: (item: Item) => Promise<Whole | undefined>,
): Promise<Whole[]> {
  const answers: (Whole | undefined)[] = await Promise.all(items.map((item) => read(item).catch(unlessGone)));
  return answers.filter((each) => each !== undefined);
}
