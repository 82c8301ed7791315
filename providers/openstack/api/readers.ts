// Bulk reads. Each is shared within one look, and costs what was asked for, not what the project holds.
import { CloudError, type Context, hasClass, type ResourceRef } from "../../../src/model/index.ts";
import { groupBy, inChunks } from "../../common/collections.ts";
import type { Client, Query } from "./client.ts";
import { hasStatus } from "./errors.ts";
import { listPages } from "./paging.ts";
import type { CloudRecord, Collection } from "./records.ts";

export type Look = Context<Client>;

/** By id: the record, or null where the API has said that there is none. One that a list lacked is left out. */
export type Found<R> = ReadonlyMap<string, R | null>;

/** Up to this many single requests cost less than a list of unknown length. */
const FEW = 4;
/** Keeps a URL under the 8 kB that servers accept. */
const VALUES_PER_URL = 100;
/** Neutron's optional extensions: without them there is nothing to list. */
const EXTENSIONS = new Set([
  "trunks",
  "routers",
  "floatingips",
  "security_groups",
  "security_group_rules",
  "rbac_policies",
]);

export function isUuid(id: string): boolean {
  return /^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/.test(id);
}

export function pathOf<R extends CloudRecord>({ base }: Collection<R>, id: string): string {
  return `${base}/${encodeURIComponent(id)}`;
}

/** A reference that says which project's list has the resource. */
export function within(project: string | undefined, id: string): ResourceRef {
  return { id, planned: project ? { project } : undefined };
}

function knownProject({ planned }: ResourceRef): string | undefined {
  return typeof planned?.project === "string" ? planned.project : undefined;
}

function projectOfRef(ref: ResourceRef, look: Look): string {
  return knownProject(ref) ?? look.client.project.id;
}

export function distinct<R extends { readonly id: string }>(records: readonly R[]): R[] {
  return [...new Map(records.map((record) => [record.id, record])).values()];
}

export function present<R>(found: Found<R>): R[] {
  return [...found.values()].filter((record) => record !== null);
}

interface Seen<R> {
  readonly records: Map<string, R | null>;
  /** By project. */
  readonly lists: Map<string, Promise<R[]>>;
}

function seenIn<R extends CloudRecord>(look: Look, collection: Collection<R>): Promise<Seen<R>> {
  return look.once(`seen ${collection.key}`, async () => ({ records: new Map(), lists: new Map() }));
}

/** Saves this look from reading again what the engine has just handed over. */
export async function remember<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  records: readonly R[],
): Promise<void> {
  const seen = await seenIn(look, collection);
  for (const record of records) if (!seen.records.has(record.id)) seen.records.set(record.id, record);
}

/** For a proof of absence that came some other way than a 404. */
export async function rememberGone<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  ids: readonly string[],
): Promise<void> {
  const seen = await seenIn(look, collection);
  for (const id of ids) if (!seen.records.has(id)) seen.records.set(id, null);
}

async function list<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  query: Query,
  enough?: (items: readonly R[], pages: number) => boolean,
): Promise<{ records: R[]; isShort: boolean }> {
  if (!look.client.has(collection.service)) return { records: [], isShort: false };
  try {
    const { items, pages, complete } = await listPages(
      look.client,
      collection,
      { ...collection.always, ...query },
      enough,
    );
    const records = distinct(items);
    await remember(look, collection, records);
    return { records, isShort: complete && pages === 1 };
  } catch (error) {
    const isNotLoaded = hasStatus(error, 404) && error.code === "HTTPNotFound" && EXTENSIONS.has(collection.key);
    if (isNotLoaded) return { records: [], isShort: false };
    throw error;
  }
}

/** One project's records, optionally filtered. The project is checked here too, since APIs ignore some filters. */
export async function inProject<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  project: string = look.client.project.id,
  filter?: Query,
): Promise<R[]> {
  const { client } = look;
  const isOwn = project === client.project.id;
  const load = async (): Promise<R[]> => {
    const { records, isShort } = await list(look, collection, { ...filter, ...collection.bind(project, isOwn) });
    if (!filter) client.knowledge.shortLists[isShort ? "add" : "delete"](`${collection.key} ${project}`);
    return records.filter((record) => {
      const owner = collection.projectOf ? collection.projectOf(record) : project;
      if (owner !== undefined || isOwn) return (owner ?? project) === project;
      throw new CloudError("fatal", `The list of ${collection.key} does not say which project each is in.`);
    });
  };
  if (filter) return look.once(`list ${collection.key} ${project} ${JSON.stringify(filter)}`, load);
  const { lists } = await seenIn(look, collection);
  const pending = lists.get(project) ?? load();
  lists.set(project, pending);
  return pending;
}

/** For an administrator. The filter must be one that only the wanted records can match. */
export async function inEveryProject<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  filter: Query,
): Promise<R[]> {
  const needsAsking = collection.service === "compute" || collection.service === "volume";
  return (await list(look, collection, { ...filter, all_tenants: needsAsking ? "1" : undefined })).records;
}

async function prefersList<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  project: string,
  count: number,
): Promise<boolean> {
  if ((await seenIn(look, collection)).lists.has(project)) return true;
  return count > 1 && look.client.knowledge.shortLists.has(`${collection.key} ${project}`);
}

/** Whether this look has yet to read several of these, and would list its own project to do so. */
export async function wouldList<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  refs: readonly ResourceRef[],
): Promise<boolean> {
  const { records } = await seenIn(look, collection);
  const unread = distinct(refs).filter(({ id }) => !records.has(id));
  return unread.length > 1 && prefersList(look, collection, look.client.project.id, unread.length);
}

/** For an API whose filter takes one value: a request for each of a few, or else the whole project. It may return more. */
export async function byEach<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  filters: readonly Query[],
  project: string = look.client.project.id,
): Promise<R[]> {
  if (filters.length === 0) return [];
  const isMany = filters.length > FEW || (await prefersList(look, collection, project, filters.length));
  if (isMany) return inProject(look, collection, project);
  const lists = await Promise.all(filters.map((filter) => inProject(look, collection, project, filter)));
  return distinct(lists.flat());
}

/** Neutron's records, of any project, whose field has one of these values. */
export async function where<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  field: keyof R & string,
  values: readonly (string | null | undefined)[],
): Promise<R[]> {
  // An empty value would match every record that has none.
  const wanted = new Set(values.filter((value): value is string => Boolean(value)));
  const records = await inChunks([...wanted].sort(), VALUES_PER_URL, (chunk) =>
    look.once(`where ${collection.key} ${field} ${chunk}`, async () => {
      return (await list(look, collection, { [field]: chunk })).records;
    }),
  );
  const matching = records.filter((record) => [record[field]].flat().some((value) => wanted.has(value as string)));
  return distinct(matching);
}

async function show<R extends CloudRecord>(
  { client }: Look,
  collection: Collection<R>,
  id: string,
  upTo?: number,
): Promise<R | null> {
  const { service, item, always } = collection;
  try {
    const body = await client.request(service, "GET", pathOf(collection, id), {
      query: always,
      expect: item ?? "id",
      upTo,
    });
    return (item ? body[item] : body) as R;
  } catch (error) {
    if (!hasClass(error, "gone")) throw error;
    // The message starts with the request, which has the id too.
    if (error.message.split(" answered ")[1]?.includes(id)) return null;
    throw new CloudError("transient", error.message, { requestId: error.requestId });
  }
}

/** One record, read afresh, or null if the API says that this very id does not exist. */
export async function fetchOne<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  id: string,
): Promise<R | null> {
  const upTo = collection.provesAbsenceUpTo;
  try {
    return await show(look, collection, id, upTo);
  } catch (error) {
    if (upTo === undefined || !hasStatus(error, 500)) throw error;
    // The newest microversion gives a stub for a server whose cell is down.
    const stub = await show(look, collection, id);
    if (stub) return stub;
    if (look.phase === "wait") return { id, status: "UNKNOWN" } as R;
    const why = `Nova cannot say whether server ${id} is gone, as when its cell is down. ${error.message}`;
    throw new CloudError("transient", why, { requestId: error.requestId });
  }
}

/** Reads by id. With `prove`, whatever a list lacks is asked for alone, so that every id gets an answer. */
export async function byIds<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  refs: readonly ResourceRef[],
  { prove = false } = {},
): Promise<Found<R>> {
  const valid = [...new Map(refs.filter(({ id }) => isUuid(id)).map((ref) => [ref.id, ref])).values()];
  // A plan that names a service which has since left the catalog must fail, not find everything gone.
  if (!look.client.has(collection.service) && !valid.some(knownProject)) return new Map();
  const { records } = await seenIn(look, collection);
  const unknown = (some: readonly ResourceRef[]): ResourceRef[] => some.filter(({ id }) => !records.has(id));
  const fetchEach = async (some: readonly ResourceRef[]): Promise<void> => {
    const one = async (id: string): Promise<void> => void records.set(id, await fetchOne(look, collection, id));
    await Promise.all(unknown(some).map(({ id }) => look.once(`get ${collection.key} ${id}`, () => one(id))));
  };
  const readProject = async (project: string, wanted: readonly ResourceRef[]): Promise<void> => {
    if (await prefersList(look, collection, project, wanted.length)) {
      await inProject(look, collection, project);
      // An id that was merely named may be in another project.
      return fetchEach(wanted.filter((ref) => prove || !knownProject(ref)));
    }
    if (wanted.length > FEW) {
      // Stop paging once asking for the rest one by one would have been as cheap.
      const ids = new Set(wanted.map(({ id }) => id));
      const enough = (items: readonly R[], pages: number): boolean =>
        pages >= ids.size - items.filter(({ id }) => ids.has(id)).length;
      const query = collection.bind(project, project === look.client.project.id);
      const { isShort } = await list(look, collection, query, enough);
      if (isShort) look.client.knowledge.shortLists.add(`${collection.key} ${project}`);
      if (isShort) return fetchEach(wanted.filter((ref) => prove || !knownProject(ref)));
    }
    return fetchEach(wanted);
  };

  const wanted = unknown(valid);
  if (wanted.length <= 1 || !look.client.has(collection.service)) await fetchEach(wanted);
  else if (collection.service === "network") {
    const ids = wanted.map(({ id }) => id);
    await where(look, collection, "id", ids);
    if (prove) await fetchEach(wanted);
  } else {
    const byProject = groupBy(wanted, (ref) => projectOfRef(ref, look));
    await Promise.all([...byProject].map(([project, some]) => readProject(project, some)));
  }
  return new Map(valid.filter(({ id }) => records.has(id)).map(({ id }) => [id, records.get(id) ?? null]));
}

/** Runs a read for each project that these resources are in. */
export async function perProject<T extends { readonly data?: ResourceRef["planned"] }, R>(
  look: Look,
  resources: readonly T[],
  read: (project: string, some: readonly T[]) => Promise<readonly R[]>,
): Promise<R[]> {
  const groups = groupBy(resources, ({ data }) => projectOfRef({ id: "", planned: data }, look));
  return (await Promise.all([...groups].map(([project, some]) => read(project, some)))).flat();
}
