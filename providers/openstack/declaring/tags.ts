import type { Kind, Resource, Session, TagFilter, Tags } from "../../../src/model/index.ts";
import { OWNER_MARK, SELECTION_MARK, WITH_MARK } from "../../../src/model/mark-keys.ts";
import { chunks, mapValues } from "../../common/collections.ts";
import type { OpenStackClient, OpenStackContext, Query } from "../api/client.ts";
import type { Collection } from "../api/collection.ts";
import type { CloudRecord } from "../api/records.ts";

const TAGS_PER_URL = 20;

/** The marks whose value is the id of another resource. */
const ID_MARKS = [OWNER_MARK, WITH_MARK];

export function asksOnlyForMarks(filter: TagFilter): boolean {
  return Object.keys(filter).every((key) => ID_MARKS.includes(key) || key === SELECTION_MARK);
}

function pairsOf(record: CloudRecord): [string, string][] {
  const plain = (record.tags ?? []).map((tag): [string, string] => {
    const at = tag.indexOf("=");
    return at < 0 ? [tag, ""] : [tag.slice(0, at), tag.slice(at + 1)];
  });
  return [...Object.entries(record.metadata ?? {}), ...plain];
}

export function tagsOf(record: CloudRecord): Tags {
  return Object.fromEntries(pairsOf(record));
}

/** For a record whose `tags` cannot say it all. A second expiry or exception must not be hidden by the first. */
export function everyTagValue(record: CloudRecord): Pick<Resource, "valuesOfTag"> {
  const pairs = Array.isArray(record.tags ?? []) ? pairsOf(record) : [];
  if (!record.ignoresCase && new Map(pairs).size === pairs.length) return {};
  const spelt = (key: string): string => (record.ignoresCase ? key.toLowerCase() : key);
  return { valuesOfTag: (key) => pairs.flatMap(([each, value]) => (each === spelt(key) ? [value] : [])) };
}

/**
 * Plain tags may give one key several values, such as `role=a` and `role=b`. This shows the one that was asked for,
 * and notes it in the plan, so that `withPlannedTags` can show the same one.
 */
export function withTagsAskedFor(resource: Resource, filter: TagFilter): Resource {
  const asks = (key: string, value: string | undefined): boolean =>
    value !== undefined && Object.hasOwn(filter, key) && !!filter[key]?.includes(value);
  const record = resource.raw as CloudRecord;
  const asSpelt = (key: string): string =>
    (record.ignoresCase && Object.keys(filter).find((asked) => asked.toLowerCase() === key)) || key;
  const pairs = pairsOf(record).map(([key, value]): [string, string] => [asSpelt(key), value]);
  const hidden = pairs.filter(([key, value]) => asks(key, value) && !asks(key, resource.tags?.[key]));
  if (hidden.length === 0) return resource;
  const chosenTags = Object.fromEntries(hidden);
  return { ...resource, tags: { ...resource.tags, ...chosenTags }, data: { ...resource.data, chosenTags } };
}

export function withPlannedTags(resource: Resource, planned: Resource["planned"]): Resource {
  const filter = mapValues((planned?.chosenTags ?? {}) as Tags, (value) => [value]);
  return withTagsAskedFor(resource, filter);
}

export function plainTags(tags: Tags): string[] {
  return Object.entries(tags).map(([key, value]) => (value ? `${key}=${value}` : key));
}

/** Filters on the first key; the engine checks the others. Undefined stands for the whole list. */
export function anyTagQueries(filter: TagFilter): (Query | undefined)[] {
  const [key = "", values = []] = Object.entries(filter)[0] ?? [];
  const tags = values.flatMap((value) => (value ? [`${key}=${value}`] : [key, `${key}=`]));
  // The API splits the filter at commas.
  if (tags.some((tag) => tag.includes(","))) return [undefined];
  return chunks(tags, TAGS_PER_URL).map((chunk) => ({ "tags-any": chunk.join(",") }));
}

/** An administrator may have marked the parts of another project's server. Such a mark holds an id, so it is unique. */
export function spansProjects(filter: TagFilter, { client }: OpenStackContext): boolean {
  return client.isAdmin && Object.keys(filter).every((key) => ID_MARKS.includes(key));
}

/** Our own project's records that may match, for the APIs that filter by `tags-any`. */
export async function byAnyTag<R extends CloudRecord>(
  collection: Collection<R>,
  filter: TagFilter,
  context: OpenStackContext,
): Promise<R[]> {
  const search = (query: Query | undefined): Promise<R[]> =>
    query && spansProjects(filter, context)
      ? collection.inEveryProject(context, query)
      : collection.inProject(context, undefined, query);
  return (await Promise.all(anyTagQueries(filter).map(search))).flat();
}

/** No service can list its tags or ignore their case, so this reads the project. What cannot be listed is skipped. */
export function tagsInUseAmong(kinds: readonly Kind<OpenStackClient>[]): Session<OpenStackClient>["tagsInUse"] {
  return async (_keys, wanted, context) => {
    const lists = kinds.filter(({ name }) => wanted.includes(name)).map((kind) => kind.list?.({}, context));
    const listed = (await Promise.allSettled(lists)).flatMap(
      (list) => (list.status === "fulfilled" && list.value) || [],
    );
    return listed.map(({ tags = {} }) => tags);
  };
}
