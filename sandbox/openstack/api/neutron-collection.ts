// What every Neutron collection does alike: list, show, delete and tag.
import { z } from "zod";
import type { Row } from "../cloud/records.ts";
import type { State } from "../cloud/state.ts";
import type { Table, Wanted } from "../cloud/table.ts";
import { byId, fieldTest, pageOf, TAG_FILTERS, tagsIn, tagTest, wantedIn } from "./listing.ts";
import { bodyOf, type Call, NO_CONTENT, ok, owns, type Reply, type Route, refuse, timestamp } from "./service.ts";

export interface Collection<T extends Row> {
  /** As in the URL. */
  readonly path: string;
  /** The key of one item in a body. */
  readonly singular: string;
  /** Starts the type of its 404. */
  readonly title: string;
  /** Besides the ones that every collection has. */
  readonly filters: readonly string[];
  table(state: State): Table<T>;
  /** The fields of its own. */
  fields(state: State, row: T): object;
  /** Whether a member sees it though it is another project's. */
  visible?(call: Call, row: T): boolean;
  /** Whether such a member may delete it too. */
  readonly deletableIfVisible?: boolean;
  /** Filters that are more than a comparison, with the index that serves them. */
  narrow?(query: URLSearchParams): { readonly wanted: Wanted; test(row: T): boolean };
  loaded?(state: State): boolean;
  /** Refuses, or deletes it. */
  remove(call: Call, row: T): void;
}

const COMMON_FILTERS = ["id", "description", "project_id", "tenant_id", "revision_number"];
const NOT_FIELDS = [...TAG_FILTERS, "fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir", "fixed_ips"];
const tagSchema = z.string().min(1).max(255);

export function viewOf<T extends Row>(collection: Collection<T>, state: State, row: T): object {
  return {
    id: row.id,
    name: row.name,
    description: row.description,
    project_id: row.project_id,
    tenant_id: row.project_id,
    tags: row.tags,
    revision_number: row.revision_number,
    created_at: timestamp(row.createdAt),
    updated_at: timestamp(row.updatedAt),
    ...collection.fields(state, row),
  };
}

export function shown<T extends Row>(collection: Collection<T>, call: Call, row: T, status = 200): Reply {
  return { status, body: { [collection.singular]: pickFields(call, viewOf(collection, call.state, row)) } };
}

function pickFields({ query }: Call, view: object): object {
  const fields = query.getAll("fields");
  return fields.length > 0 ? Object.fromEntries(Object.entries(view).filter(([key]) => fields.includes(key))) : view;
}

function requireLoaded<T extends Row>(collection: Collection<T>, state: State): void {
  if (collection.loaded?.(state) === false) refuse(404, "The resource could not be found.", "HTTPNotFound");
}

export function rowOf<T extends Row>(collection: Collection<T>, call: Call, id = call.id): T {
  requireLoaded(collection, call.state);
  const row = collection.table(call.state).get(id);
  if (row && (owns(call, row) || collection.visible?.(call, row))) return row;
  return refuse(404, `${collection.title} ${id} could not be found.`, `${collection.title}NotFound`);
}

/** The row that a write names, once policy and `If-Match` allow it. */
export function rowToChange<T extends Row>(collection: Collection<T>, call: Call): T {
  const row = rowOf(collection, call);
  if (!owns(call, row) && !collection.deletableIfVisible) {
    refuse(403, `rule:update_${collection.singular} is disallowed by policy`, "PolicyNotAuthorized");
  }
  const expected = /^revision_number=(\d+)$/.exec(call.headers["if-match"] ?? "")?.[1];
  if (expected && Number(expected) !== row.revision_number) {
    const message = `Constrained to ${expected}, but current revision is ${row.revision_number}`;
    refuse(412, message, "RevisionNumberConstraintFailed");
  }
  return row;
}

function list<T extends Row>(collection: Collection<T>, call: Call): Reply {
  const { state, query } = call;
  requireLoaded(collection, state);
  const filters = [...COMMON_FILTERS, ...collection.filters];
  const unknown = [...query.keys()].find((name) => !filters.includes(name) && !NOT_FIELDS.includes(name));
  if (unknown && state.settings.validateNetworkFilters) {
    refuse(400, `['${unknown}'] is invalid attribute for filtering`, "HTTPBadRequest");
  }
  const { tenant_id, ...rest } = wantedIn(query, filters);
  const wanted = tenant_id ? { project_id: tenant_id, ...rest } : rest;
  const view = (row: T): object => viewOf(collection, state, row);
  const [hasFields, hasTags, narrowed] = [fieldTest(wanted, view), tagTest(query), collection.narrow?.(query)];
  const tags = tagsIn(query, "tags")?.slice(0, 1) ?? tagsIn(query, "tags-any");
  const matching = collection
    .table(state)
    .candidates({ ...wanted, ...narrowed?.wanted, tags })
    .filter((row) => owns(call, row) || collection.visible?.(call, row))
    .filter((row) => hasFields(row) && hasTags(row) && (narrowed?.test(row) ?? true));
  const { rows, next } = pageOf(call, matching, { order: byId, marked: (id) => rowOf(collection, call, id) });
  const previous = new URL(call.url);
  previous.searchParams.set("marker", rows[0]?.id ?? "");
  previous.searchParams.set("page_reverse", "True");
  const links = [...(next ? [{ rel: "next", href: next.href }] : []), { rel: "previous", href: previous.href }];
  const key = `${collection.singular}s`;
  return ok({ [key]: rows.map((row) => pickFields(call, view(row))), [`${key}_links`]: links });
}

export function routesOf<T extends Row>(collection: Collection<T>): Route[] {
  const { path } = collection;
  const retag = (call: Call, tagsFrom: (tags: readonly string[]) => readonly string[]): readonly string[] => {
    const row = rowToChange(collection, call);
    collection.table(call.state).update(row, { tags: [...new Set(tagsFrom(row.tags))] } as Partial<Row> as Partial<T>);
    return row.tags;
  };
  return [
    { on: `GET ${path}`, handle: (call) => list(collection, call) },
    { on: `GET ${path}/:id`, handle: (call) => shown(collection, call, rowOf(collection, call)) },
    {
      on: `DELETE ${path}/:id`,
      handle: (call) => {
        collection.remove(call, rowToChange(collection, call));
        return NO_CONTENT;
      },
    },
    { on: `GET ${path}/:id/tags`, handle: (call) => ok({ tags: rowOf(collection, call).tags }) },
    {
      on: `PUT ${path}/:id/tags`,
      handle: (call) => ok({ tags: retag(call, () => bodyOf(call, z.object({ tags: z.array(tagSchema) })).tags) }),
    },
    {
      on: `PUT ${path}/:id/tags/:tag`,
      handle: (call) => {
        if (!tagSchema.safeParse(call.subId).success) refuse(400, "Invalid input for tag.", "InvalidInput");
        retag(call, (tags) => [...tags, call.subId]);
        return { status: 201 };
      },
    },
    {
      on: `DELETE ${path}/:id/tags/:tag`,
      handle: (call) => {
        if (!rowOf(collection, call).tags.includes(call.subId)) {
          refuse(404, `Tag ${call.subId} could not be found.`, "TagNotFound");
        }
        retag(call, (tags) => tags.filter((tag) => tag !== call.subId));
        return NO_CONTENT;
      },
    },
  ];
}
