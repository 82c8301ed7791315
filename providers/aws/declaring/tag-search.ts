// Searches that go by EC2's one list of all tags, whatever they are on.
import { hasClass, type TagFilter, type Tags } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { ec2 } from "../services/ec2.ts";
import { type Ec2Listing, isIdOf, literal } from "./ec2-listing.ts";

const MAX_PAGES = 5;
const MAX_VALUES = 199;
const OWN_TAGS = "teardown-";
export const describeTags = ec2.action("DescribeTags");

type TagSearches<Item> = Pick<Ec2Listing<Item>, "byTags" | "byAnyTag">;

function unlessRefused(error: unknown): undefined {
  if (!hasClass(error, "forbidden", "fatal")) throw error;
}

/** True if EC2 shows that nothing of this type has any of the filter's keys. */
async function noneIsTagged(prefix: string, filter: TagFilter, context: AwsContext): Promise<boolean> {
  const Filters = [
    { Name: "resource-id", Values: [`${prefix}-*`] },
    { Name: "key", Values: Object.keys(filter).map(literal) },
  ];
  const page = await describeTags.send(context, { Filters, MaxResults: 5 }).catch(unlessRefused);
  return page !== undefined && !page.Tags?.length && !page.NextToken;
}

/** For a list that a policy or a server may refuse. That must not spoil a search by tag that has none to find. */
export function onlyIfTagged<Item>(listing: TagSearches<Item> & { readonly prefix: string }): TagSearches<Item> {
  const guarded =
    (search: Ec2Listing<Item>["byTags"]): Ec2Listing<Item>["byTags"] =>
    async (filter, context) =>
      (await noneIsTagged(listing.prefix, filter, context)) ? [] : search(filter, context);
  return { byTags: guarded(listing.byTags), byAnyTag: guarded(listing.byAnyTag) };
}

/** Every plan searches several kinds for teardown's own marks, and one read shows which of them have any. */
export async function mayBeMarked(prefix: string, filter: TagFilter, context: AwsContext): Promise<boolean> {
  const [[key, values] = ["", []], another] = Object.entries(filter);
  if (another || !key.startsWith(OWN_TAGS) || values.includes("") || values.length > MAX_VALUES) return true;
  const Filters = [
    { Name: "key", Values: [`${OWN_TAGS}*`] },
    { Name: "value", Values: values.map(literal) },
  ];
  const read = () =>
    describeTags.list(context, { Filters, MaxResults: 1000 }, (page) => page.Tags).catch(unlessRefused);
  const tags = await context.once(`marks ${JSON.stringify(values)}`, read);
  return tags?.some(({ Key, ResourceId }) => Key === key && isIdOf(prefix, ResourceId)) ?? true;
}

/** The tags under these keys, in any letter case, on resources whose ids `isWanted` accepts. */
export async function tagsInUse(
  keys: readonly string[],
  isWanted: (id: string) => boolean,
  context: AwsContext,
): Promise<Tags[]> {
  // A filter minds the letter case, so each letter becomes a wildcard.
  const Filters = [{ Name: "key", Values: keys.map((key) => literal(key).replace(/\p{L}/gu, "?")) }];
  const wanted = new Set(keys.map((key) => key.toLowerCase()));
  const found: Tags[] = [];
  let NextToken: string | undefined;
  for (let pages = 0; pages === 0 || (NextToken && pages < MAX_PAGES); pages++) {
    const page = await describeTags.send(context, { Filters, MaxResults: 1000, NextToken });
    for (const { Key = "", Value = "", ResourceId = "" } of page.Tags ?? []) {
      if (wanted.has(Key.toLowerCase()) && isWanted(ResourceId)) found.push({ [Key]: Value });
    }
    NextToken = page.NextToken;
  }
  return found;
}
