// For a service whose lists show no tags, so that each resource's tags cost a read.
import { hasClass, matchesTags, type TagFilter, type Tags } from "../../../src/model/index.ts";
import type { Listing } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import { eachThatExists } from "../api/reading.ts";
import { taggedArns } from "./tag-leads.ts";

export type Tagged<Item> = Item & { readonly tags: Tags };

interface Shape<Item> extends Pick<Listing<AwsClient, Item>, "id" | "all" | "byIds"> {
  readonly isGlobal?: boolean;
  arn(item: Item, context: AwsContext): string | undefined;
  /** Throws `gone` for a resource that is. */
  readTags(item: Item, context: AwsContext): Promise<Tags>;
}

export interface TaggedListing<Item> extends Listing<AwsClient, Item, Tagged<Item>> {
  complete(items: readonly Item[], context: AwsContext): Promise<Tagged<Item>[]>;
}

export function taggedListing<Item>(name: string, shape: Shape<Item>): TaggedListing<Item> {
  const { id, byIds, arn, readTags, isGlobal = false } = shape;
  const all = (context: AwsContext): Promise<readonly Item[]> => context.once(name, () => shape.all(context));
  const withTags = async (item: Item, context: AwsContext): Promise<Tagged<Item>> => ({
    ...item,
    tags: await context.once(`${name} tags ${id(item)}`, () => readTags(item, context)),
  });
  const byTags = async (filter: TagFilter, context: AwsContext): Promise<Item[]> => {
    const items = await all(context);
    const leads = (): Promise<Set<string> | undefined> => taggedArns(filter, isGlobal, context).catch(unlessForbidden);
    const isAmong = (arns: Set<string> | undefined, item: Item): boolean => arns?.has(arn(item, context) ?? "") ?? true;
    // The Tagging API lags behind a new tag, so only a read of each resource is sure to show it.
    const narrowing = context.client.trustsTaggingApi && items.length > 0 ? await leads() : undefined;
    const candidates = items.filter((item) => isAmong(narrowing, item));
    const read = await eachThatExists(candidates, (item) =>
      withTags(item, context).catch(async (error: unknown) => {
        // One whose own policy shuts us out must not spoil a search that it has no part in.
        if (hasClass(error, "forbidden") && !isAmong(await leads(), item)) return undefined;
        throw error;
      }),
    );
    return read.filter(({ tags }) => matchesTags(tags, filter));
  };
  const complete = async (items: readonly Item[], context: AwsContext): Promise<Tagged<Item>[]> =>
    context.phase === "wait"
      ? items.map((item) => ({ ...item, tags: {} }))
      : eachThatExists(items, (item) => withTags(item, context));
  return { id, all, byIds, byTags, complete };
}
