import { CloudError, type Context, type ResourceRef, type TagFilter, type Tombstone } from "../../src/model/index.ts";

/**
 * How the records of one kind are read. `Item` is a record as it is listed, and `Raw` the same once it is complete.
 * The reads that narrow a list may return more than was asked for, and `all` stands in for any that is left out.
 */
export interface Listing<Client, Item, Raw extends Item = Item> {
  id(item: Item): string;
  /** Every record in the scope. The kit shares one answer among all who ask in one look. */
  all(context: Context<Client>): Promise<readonly Item[]>;
  /** A tombstone is the API's own proof that an id is gone. */
  byIds?(refs: readonly ResourceRef[], context: Context<Client>): Promise<readonly (Item | Tombstone)[]>;
  byNames?(names: readonly string[], context: Context<Client>): Promise<readonly Item[]>;
  byTags?(tags: TagFilter, context: Context<Client>): Promise<readonly Item[]>;
  /** The records that have this tag, with any value. */
  byTagKey?(key: string, context: Context<Client>): Promise<readonly Item[]>;
  /** The records that have any of the values under a filter that a reference names. There is at least one value. */
  where?(filter: string, values: readonly string[], context: Context<Client>): Promise<readonly Item[]>;
  /** Adds what costs a further call, such as tags, to the records that are wanted. It may drop one that has gone. */
  complete?(items: readonly Item[], context: Context<Client>): Promise<readonly Raw[]>;
  /** Whether this failure means that the kind cannot be listed, and not that the plan has failed. Default: `forbidden`. */
  readonly isUnlistable?: (error: unknown) => boolean;
}

/** Follows a list to its end. Only a missing token ends it: a page may be empty. */
export async function allPages<Item>(
  fetch: (
    token: string | undefined,
  ) => Promise<readonly [items: readonly Item[] | undefined, next: string | undefined]>,
): Promise<Item[]> {
  const pages = new Map<string | undefined, readonly Item[]>();
  let token: string | undefined;
  do {
    if (pages.has(token))
      throw new CloudError(
        "transient",
        "The API returned the same page token twice, so teardown cannot read the whole list.",
      );
    const [items = [], next] = await fetch(token);
    pages.set(token, items);
    token = next;
  } while (token);
  return [...pages.values()].flat();
}
