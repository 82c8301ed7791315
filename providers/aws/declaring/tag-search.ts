// Searches that go by EC2's one list of all tags, whatever they are on.
import type { Filter, TagDescription } from "@aws-sdk/client-ec2";
import { hasClass, type TagFilter, type Tags } from "../../../src/model/index.ts";
import { OWN_TAG_PREFIX } from "../../../src/model/mark-keys.ts";
import { groupBy, inChunks } from "../../common/collections.ts";
import { idsIn } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { ec2 } from "../services/ec2.ts";
import { type Ec2Listing, isIdOf, literal } from "./ec2-listing.ts";
import { tagsOf } from "./kind.ts";

const MAX_PAGES = 5;
const MAX_VALUES = 199;
const describeTags = ec2.action("DescribeTags");

type TagSearches<Item> = Pick<Ec2Listing<Item>, "prefix" | "byTags" | "byAnyTag">;

function unlessRefused(error: unknown): undefined {
  if (!hasClass(error, "forbidden", "fatal")) throw error;
}

/** The tags that pass all the filters. Within one look, the same question is asked once. */
export function ec2TagsWhere(Filters: Filter[], context: AwsContext): Promise<TagDescription[]> {
  return context.once(`tags ${JSON.stringify(Filters)}`, () =>
    describeTags.list(context, { Filters, MaxResults: 1000 }, (page) => page.Tags),
  );
}

/** The tags that have one of the filter's keys and one of its values. It may return more. */
export function ec2TagsLike(filter: TagFilter, context: AwsContext): Promise<TagDescription[]> {
  const [keys, values] = [Object.keys(filter), Object.values(filter).flat()];
  const takesAnyValue = values.includes("") || keys.length + values.length > MAX_VALUES;
  const byValue = takesAnyValue ? [] : [{ Name: "value", Values: idsIn(values).map(literal) }];
  return ec2TagsWhere([{ Name: "key", Values: keys.map(literal) }, ...byValue], context);
}

/** All the tags of these resources, by id. */
export async function ec2TagsOn(ids: readonly string[], context: AwsContext): Promise<Map<string, Tags>> {
  const all = await inChunks(ids, MAX_VALUES, (Values) => ec2TagsWhere([{ Name: "resource-id", Values }], context));
  return new Map([...groupBy(all, ({ ResourceId = "" }) => ResourceId)].map(([id, tags]) => [id, tagsOf(tags)]));
}

/** True if EC2 shows that nothing of this type has any of these tags. One read answers for every type. */
async function noneIsTagged(prefix: string, filter: TagFilter, context: AwsContext): Promise<boolean> {
  const tags = await ec2TagsLike(filter, context).catch(unlessRefused);
  return tags?.every(({ ResourceId }) => !ResourceId?.startsWith(`${prefix}-`)) ?? false;
}

/** For a list that a policy or a server may refuse. That must not spoil a search by tag that has none to find. */
export function onlyIfTagged<Listing extends TagSearches<unknown>>(listing: Listing): Listing {
  const guarded =
    (search: Listing["byTags"]): Listing["byTags"] =>
    async (filter, context) =>
      (await noneIsTagged(listing.prefix, filter, context)) ? [] : search(filter, context);
  return { ...listing, byTags: guarded(listing.byTags), byAnyTag: guarded(listing.byAnyTag) };
}

/** Every plan searches several kinds for teardown's own marks, and one read shows which of them have any. */
export async function mayBeMarked(prefix: string, filter: TagFilter, context: AwsContext): Promise<boolean> {
  const [[key, values] = ["", []], another] = Object.entries(filter);
  if (another || !key.startsWith(OWN_TAG_PREFIX) || values.includes("") || values.length > MAX_VALUES) return true;
  const Filters = [
    { Name: "key", Values: [`${OWN_TAG_PREFIX}*`] },
    { Name: "value", Values: values.map(literal) },
  ];
  const tags = await ec2TagsWhere(Filters, context).catch(unlessRefused);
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
