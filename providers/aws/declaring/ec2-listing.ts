import type { Filter } from "@aws-sdk/client-ec2";
import { matchesTags, type TagFilter } from "../../../src/model/index.ts";
import { inChunks, uniqueBy } from "../../common/collections.ts";
import { type Ids, idsIn, type Listing } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import type { Action } from "../api/service.ts";
import { idsOf, nameIn, type TagList, tagsOf } from "./kind.ts";

const MAX_FILTER_VALUES = 200;
const MAX_EXTRA_TAG_FILTERS = 20;

export const PAGE = { MaxResults: 1000 };
/** An account can hide what services such as EKS Auto Mode manage. It still holds subnets and groups, and still runs. */
export const WITH_MANAGED = { IncludeManagedResources: true };

export interface Ec2Listing<Item, Raw extends Item = Item> extends Listing<AwsClient, Item, Raw> {
  readonly prefix: string;
  all(context: AwsContext): Promise<Item[]>;
  byNames(names: readonly string[], context: AwsContext): Promise<Item[]>;
  byTags(filter: TagFilter, context: AwsContext): Promise<Item[]>;
  byAnyTag(tags: TagFilter, context: AwsContext): Promise<Item[]>;
  /** Those that have any of the values. Unlike a list of ids, a filter does not fail when one is missing. */
  where(filter: string, values: Ids, context: AwsContext): Promise<Item[]>;
  /** Those that exist, by id. Within one look, no id is asked for twice. */
  find(ids: Ids, context: AwsContext): Promise<Map<string, Item>>;
}

interface Shape<In, Out, Item> {
  /** Default: pages of 1,000. */
  readonly input?: In;
  /** Where `input` lists only our own: the same, with what other accounts share with us or with everyone. */
  readonly ofAnyOwner?: In;
  items(page: Out): Item[] | undefined;
  id(item: NoInfer<Item>): string | undefined;
  /** What its ids start with. */
  readonly prefix: string;
  /** Left out: it is listed whole. That is only for types of which a region holds few. */
  readonly idFilter?: string;
  /** Default: `tag:Name`. */
  readonly nameFilter?: string;
  /** A few actions spell it in the singular. */
  readonly filterField?: "Filter";
}

/** EC2 reads `*` and `?` in a filter as wildcards. */
export function literal(value: string): string {
  return value.replace(/[\\*?]/g, "\\$&");
}

/** The longest text that is in all of them. */
function commonPartOf(texts: readonly string[]): string {
  const [shortest = ""] = texts.toSorted((a, b) => a.length - b.length);
  for (let length = shortest.length; length > 0; length--) {
    for (let start = 0; start + length <= shortest.length; start++) {
      const part = shortest.slice(start, start + length);
      if (texts.every((text) => text.includes(part))) return part;
    }
  }
  return "";
}

export function isIdOf(prefix: string, id: string | undefined): id is string {
  return id !== undefined && /^([a-z]+(?:-[a-z]+)*)-[0-9a-z]{1,64}$/.exec(id)?.[1] === prefix;
}

/** A well-formed id that names nothing, for dry runs. */
export function madeUp(prefix: string): string {
  return `${prefix}-00000000000000000`;
}

export function ec2Listing<In extends object, Out, Item>(
  action: Action<In, Out>,
  shape: Shape<NoInfer<In>, Out, Item>,
): Ec2Listing<Item> {
  const { input = PAGE as In, ofAnyOwner, items, nameFilter = "tag:Name", filterField = "Filters" } = shape;
  const { prefix, idFilter } = shape;
  const listed = `${prefix} of ${action.permission}`;
  const id = (item: Item): string => shape.id(item) ?? "";
  const list = (context: AwsContext, filters: Filter[], fixed = input): Promise<Item[]> => {
    const whole = { ...fixed, [filterField]: filters.length > 0 ? filters : undefined };
    return context.once(`${listed} ${JSON.stringify(whole)}`, () => action.list(context, whole, items));
  };
  const where = async (Name: string, values: Ids, context: AwsContext, others: Filter[] = [], fixed = input) => {
    const found = await inChunks(idsIn(values).sort().map(literal), MAX_FILTER_VALUES - others.length, (Values) =>
      list(context, [{ Name, Values }, ...others], fixed),
    );
    // A list whose pages shift can repeat an item.
    return uniqueBy(found, id);
  };
  const find = async (ids: Ids, context: AwsContext): Promise<Map<string, Item>> => {
    const wanted = idsIn(ids).filter((each) => isIdOf(prefix, each));
    const asked = await context.once(`${listed} by id`, async () => new Map<string, Promise<Map<string, Item>>>());
    const fresh = wanted.filter((each) => !asked.has(each));
    if (fresh.length > 0) {
      const records = idFilter ? where(idFilter, fresh, context) : list(context, []);
      const answer = records.then((all) => new Map(all.map((item) => [id(item), item])));
      for (const each of fresh) asked.set(each, answer);
    }
    const found = await Promise.all(wanted.map(async (each) => [each, (await asked.get(each))?.get(each)] as const));
    return new Map(found.flatMap(([each, item]) => (item ? [[each, item]] : [])));
  };
  return {
    ...{ prefix, id, where, find },
    all: (context) => list(context, []),
    byNames: (names, context) => where(nameFilter, names.map(nameIn), context),
    async byIds(refs, context) {
      const own = await find(idsOf(refs), context);
      // A plan must not take another account's image or snapshot for one of ours that has gone.
      const isWidened = ofAnyOwner && context.phase === "plan";
      const missing = isWidened ? idsOf(refs).filter((each) => isIdOf(prefix, each) && !own.has(each)) : [];
      return [...own.values(), ...(await where(idFilter ?? "", missing, context, [], ofAnyOwner))];
    },
    // One pattern covers all the keys in one call. Given several keys, moto finds only what has no other.
    async byAnyTag(tags, context) {
      const found = await list(context, [
        { Name: "tag-key", Values: [`*${literal(commonPartOf(Object.keys(tags)))}*`] },
      ]);
      return found.filter((item) => {
        const { Tags, TagSet = Tags } = item as { Tags?: TagList; TagSet?: TagList };
        return Object.entries(tags).some(([key, values]) => matchesTags(tagsOf(TagSet), { [key]: values }));
      });
    },
    // The key with most values is split across calls. A tag without a value has the empty one, which `where` drops.
    byTags(filter, context) {
      const [[key, values] = ["", []], ...rest] = Object.entries(filter).sort(([, a], [, b]) => b.length - a.length);
      const single = rest.filter(([, each]) => each.length === 1).slice(0, MAX_EXTRA_TAG_FILTERS);
      const others = single.map(([name, each]) => ({ Name: `tag:${name}`, Values: each.map(literal) }));
      return values.includes("")
        ? where("tag-key", key, context, others)
        : where(`tag:${key}`, values, context, others);
    },
  };
}

/** For a type that some regions lack. A search finds none of it there, while a read by id is never answered in that way. */
export function optionalListing<In extends object, Out, Item>(
  declare: () => Action<In, Out>,
  shape: Shape<NoInfer<In>, Out, Item>,
): Ec2Listing<Item> {
  const { byIds } = ec2Listing(declare(), shape);
  return { ...ec2Listing(declare().mayBeUnsupported(), shape), byIds };
}
