import { CloudError, hasClass, type JsonObject, type Resource, type ResourceRef } from "../../../src/model/index.ts";
import { groupBy, inChunks, obtain } from "../../common/collections.ts";
import { type Ids, idsIn } from "../../kit/index.ts";
import { type Extras, listedProject, type OpenStackContext, type Query } from "./client.ts";
import { hasStatus, isUnknownPath } from "./errors.ts";
import type { Answer } from "./http.ts";
import { type Listed, listPages, type PagedList } from "./paging.ts";
import { type CloudRecord, distinct, idsOf, isUuid } from "./records.ts";
import type { Service } from "./service.ts";

/** By id: the record, or null where the API has said that there is none. One that a list lacked is left out. */
export type Found<R> = ReadonlyMap<string, R | null>;

/** How a collection differs from the usual. */
interface Shape extends Partial<Omit<PagedList, "service">> {
  /** The path of one record, less its id. Default: from the item's name. */
  readonly base?: string;
  /** One record comes under no key. */
  readonly isBare?: boolean;
  /** Sent with every read. */
  readonly always?: Query;
  /** Default: `project_id`. Null if no field names a record's project. */
  readonly projectField?: string | null;
  /** Without a project, the list is to be of all of them. */
  projectFilter?(project: string | undefined, isOwn: boolean): Query;
  /** The newest microversion whose 404 proves that a record is gone. */
  readonly provesAbsenceUpTo?: number;
  /** A cloud may lack it, and then there is nothing to list. */
  readonly isExtension?: boolean;
}

/** What one look has read of a collection. */
interface Seen<R> {
  readonly records: Map<string, R | null>;
  /** By project. */
  readonly lists: Map<string, Promise<R[]>>;
}

type Placed = Pick<Resource, "id" | "data">;

/** Up to this many single requests cost less than a list of unknown length. */
const FEW = 4;
/** Keeps a URL under the 8 kB that servers accept. */
const VALUES_PER_URL = 100;

/** A reference that says which project's list has the resource. */
export function within(project: string | undefined, id: string): ResourceRef {
  return { id, planned: project ? { project } : undefined };
}

export function projectIn(data: JsonObject | undefined): string | undefined {
  return typeof data?.project === "string" ? data.project : undefined;
}

export function present<R>(found: Found<R>): R[] {
  return [...found.values()].filter((record) => record !== null);
}

/** Runs a read for each project that these resources are in. */
export async function perProject<T extends Placed, R>(
  context: OpenStackContext,
  resources: readonly T[],
  read: (context: OpenStackContext, project: string, some: readonly T[]) => Promise<readonly R[]>,
): Promise<R[]> {
  const groups = groupBy(resources, ({ data }) => projectIn(data) ?? context.client.project.id);
  return (await Promise.all([...groups].map(([project, some]) => read(context, project, some)))).flat();
}

function meansEveryProject({ client, isEverywhere }: OpenStackContext, project: string): boolean {
  return isEverywhere === true && project === client.project.id;
}

/** The records of one type. Each read is shared within a look, and costs what was asked for, not what there is. */
export class Collection<R extends CloudRecord> implements PagedList {
  readonly service: Service;
  readonly base: string;
  readonly path: string;
  readonly key: string;
  readonly unlinked: PagedList["unlinked"];
  /** Cinder and Manila both have `snapshots`. */
  readonly #cacheKey: string;
  readonly #item: string;
  readonly #shape: Shape;

  /** `item` is the key of one record in a reply. */
  constructor(service: Service, item: string, shape: Shape = {}) {
    this.service = service;
    this.key = shape.key ?? `${item}s`;
    this.base = shape.base ?? `/${this.key.replaceAll("_", "-")}`;
    this.path = shape.path ?? this.base;
    this.unlinked = shape.unlinked;
    this.#cacheKey = `${service.name} ${this.key}`;
    this.#item = item;
    this.#shape = shape;
  }

  projectOf(record: R): string | undefined {
    const { projectField = "project_id" } = this.#shape;
    return projectField ? (record[projectField as keyof R] as string | undefined) : undefined;
  }

  /** Keeps a list to one project, even for an administrator. */
  projectFilter(context: OpenStackContext, asked: string): Query {
    const project = meansEveryProject(context, asked) ? undefined : asked;
    const isOwn = project === context.client.project.id;
    if (this.#shape.projectFilter) return this.#shape.projectFilter(project, isOwn);
    if (!this.service.needsAllTenants) return { project_id: project };
    return isOwn ? {} : { all_tenants: "1", project_id: project };
  }

  /** `path` is a record's id, and whatever comes below it. */
  request(
    { client }: OpenStackContext,
    method: string,
    path: readonly string[],
    extras?: Extras,
  ): Promise<Answer["body"]> {
    const query = { ...(client.isAdmin && this.service.adminQuery), ...extras?.query };
    const whole = [this.base, ...path.map(encodeURIComponent)].join("/");
    return client.request(this.service, method, whole, { ...extras, query });
  }

  async change(context: OpenStackContext, method: string, path: readonly string[], extras?: Extras): Promise<void> {
    await this.request(context, method, path, extras);
  }

  /** Nova's and Cinder's way to change a state. */
  action(context: OpenStackContext, id: string, body: object): Promise<void> {
    return this.change(context, "POST", [id, "action"], { body });
  }

  async remove(context: OpenStackContext, { id, raw }: Resource, query?: Query): Promise<void> {
    await this.change(context, "DELETE", [id], { query });
    context.client.noteAccepted(`delete ${id}`, raw);
  }

  /** Saves this look from reading these again. An id alone is known to be gone, though not from a 404. */
  async remember(context: OpenStackContext, known: readonly (R | string)[]): Promise<void> {
    const { records } = await this.#seen(context);
    for (const each of known) {
      const [id, record] = typeof each === "string" ? [each, null] : [each.id, each];
      if (!records.has(id)) records.set(id, record);
    }
  }

  /** One project's records, optionally filtered. The project is checked here too, since APIs ignore some filters. */
  async inProject(context: OpenStackContext, project = listedProject(context), filter?: Query): Promise<R[]> {
    const { client } = context;
    const load = async (): Promise<R[]> => {
      const { items, isShort } = await this.#list(context, { ...filter, ...this.projectFilter(context, project) });
      if (meansEveryProject(context, project)) return items;
      if (!filter) client.knowledge.shortLists[isShort ? "add" : "delete"](`${this.#cacheKey} ${project}`);
      return items.filter((record) => {
        const owner = this.#shape.projectField === null ? project : this.projectOf(record);
        if (owner !== undefined || project === client.project.id) return (owner ?? project) === project;
        throw new CloudError("fatal", `The list of ${this.key} does not say which project each entry belongs to.`);
      });
    };
    if (filter) return context.once(`list ${this.#cacheKey} ${project} ${JSON.stringify(filter)}`, load);
    return obtain((await this.#seen(context)).lists, project, load);
  }

  /** For an administrator. The filter must be one that only the wanted records can match. */
  inEveryProject(context: OpenStackContext, filter: Query): Promise<R[]> {
    return this.#filtered(context, { ...filter, all_tenants: this.service.needsAllTenants ? "1" : undefined });
  }

  /** Whether this look has yet to read several of these, and would list its own project to do so. */
  async wouldList(context: OpenStackContext, refs: readonly ResourceRef[]): Promise<boolean> {
    const { records } = await this.#seen(context);
    const unread = distinct(refs).filter(({ id }) => !records.has(id));
    return unread.length > 1 && this.#prefersList(context, context.client.project.id, unread.length);
  }

  /** For a filter that takes one value: a request for each of a few, or else the whole project. It may return more. */
  async byEach(context: OpenStackContext, field: string, values: Ids, project = listedProject(context)): Promise<R[]> {
    const wanted = idsIn(values);
    if (wanted.length === 0) return [];
    const isMany = wanted.length > FEW || (await this.#prefersList(context, project, wanted.length));
    if (isMany) return this.inProject(context, project);
    const lists = await Promise.all(wanted.map((value) => this.inProject(context, project, { [field]: value })));
    return distinct(lists.flat());
  }

  /** The same for a field that names one of these resources, in their own projects. */
  naming(context: OpenStackContext, field: string, resources: readonly Placed[]): Promise<R[]> {
    return perProject(context, resources, (_, project, some) => this.byEach(context, field, idsOf(some), project));
  }

  /** For a filter that takes many values: the records, of any project, whose field has one of these. */
  async where(context: OpenStackContext, field: string, values: Ids): Promise<R[]> {
    // An empty value would match every record that has none.
    const wanted = new Set<unknown>(idsIn(values));
    const records = await inChunks(idsIn(values).sort(), VALUES_PER_URL, (chunk) =>
      this.#filtered(context, { [field]: chunk }),
    );
    return distinct(records.filter((record) => [record[field as keyof R]].flat().some((value) => wanted.has(value))));
  }

  /** One record, read afresh, or null if the API says that this very id does not exist. */
  async fetchOne(context: OpenStackContext, id: string): Promise<R | null> {
    const upTo = this.#shape.provesAbsenceUpTo;
    try {
      return await this.#show(context, id, upTo);
    } catch (error) {
      if (upTo === undefined || !hasStatus(error, 500)) throw error;
      // The newest microversion gives a stub for a server whose cell is down.
      const stub = await this.#show(context, id);
      if (stub) return stub;
      if (context.phase === "wait") return { id, status: "UNKNOWN" } as R;
      const why = `Nova cannot say whether server ${id} is gone. This happens when the server's cell is down. ${error.message}`;
      throw new CloudError("transient", why, { requestId: error.requestId });
    }
  }

  /** Has this look ask for each of these alone, unless it has already seen that one. */
  async fetchEach(context: OpenStackContext, refs: readonly ResourceRef[]): Promise<void> {
    const { records } = await this.#seen(context);
    const one = async (id: string): Promise<void> => void records.set(id, await this.fetchOne(context, id));
    const unread = idsOf(refs).filter((id) => !records.has(id));
    await Promise.all(unread.map((id) => context.once(`get ${this.#cacheKey} ${id}`, () => one(id))));
  }

  /** With `prove`, whatever a list lacks is asked for alone, so that every id gets an answer. */
  async byIds(context: OpenStackContext, refs: readonly ResourceRef[], { prove = false } = {}): Promise<Found<R>> {
    const { client } = context;
    const valid = distinct(refs.filter(({ id }) => isUuid(id)));
    // An id shows that its service exists, so where the catalog lacks that the read must fail, not find everything gone.
    // A service that members may skip can be named by records that are none of theirs, so there it takes a plan.
    const isShown = valid.some(({ planned }) => !this.service.mayBeSkipped || projectIn(planned));
    if (!client.has(this.service) && !isShown) return new Map();
    const { records } = await this.#seen(context);
    const readProject = async (project: string, wanted: readonly ResourceRef[]): Promise<void> => {
      const isListed = await this.#listIfCheaper(context, project, new Set(idsOf(wanted)));
      // An id that was merely named may be in another project.
      return this.fetchEach(
        context,
        wanted.filter(({ planned }) => !isListed || prove || !projectIn(planned)),
      );
    };

    const wanted = valid.filter(({ id }) => !records.has(id));
    if (wanted.length <= 1 || !client.has(this.service)) await this.fetchEach(context, wanted);
    else if (this.service.takesManyValues) {
      await this.where(context, "id", idsOf(wanted));
      if (prove) await this.fetchEach(context, wanted);
    } else {
      const byProject = groupBy(wanted, ({ planned }) => projectIn(planned) ?? client.project.id);
      await Promise.all([...byProject].map(([project, some]) => readProject(project, some)));
    }
    // The answer to such a deletion, and then a list without the id, are two proofs.
    const isDeleted = (id: string): unknown => this.service.deletesAtOnce && client.accepted(`delete ${id}`);
    const answered = idsOf(valid).filter((id) => records.has(id) || isDeleted(id));
    return new Map(answered.map((id) => [id, records.get(id) ?? null]));
  }

  /** Says whether all of the project has now been seen. */
  async #listIfCheaper(context: OpenStackContext, project: string, ids: ReadonlySet<string>): Promise<boolean> {
    if (await this.#prefersList(context, project, ids.size)) {
      await this.inProject(context, project);
      return true;
    }
    if (ids.size <= FEW) return false;
    // Stop paging once asking for the rest one by one would have been as cheap.
    const enough = (items: readonly R[], pages: number): boolean =>
      pages >= ids.size - items.filter(({ id }) => ids.has(id)).length;
    const { isShort } = await this.#list(context, this.projectFilter(context, project), enough);
    if (isShort) context.client.knowledge.shortLists.add(`${this.#cacheKey} ${project}`);
    return isShort;
  }

  async #prefersList(context: OpenStackContext, project: string, count: number): Promise<boolean> {
    if ((await this.#seen(context)).lists.has(project)) return true;
    return count > 1 && context.client.knowledge.shortLists.has(`${this.#cacheKey} ${project}`);
  }

  #seen(context: OpenStackContext): Promise<Seen<R>> {
    return context.once(`seen ${this.#cacheKey}`, async () => ({ records: new Map(), lists: new Map() }));
  }

  async #filtered(context: OpenStackContext, query: Query): Promise<R[]> {
    return (await context.once(`where ${this.#cacheKey} ${JSON.stringify(query)}`, () => this.#list(context, query)))
      .items;
  }

  async #list(
    context: OpenStackContext,
    query: Query,
    enough?: (items: readonly R[], pages: number) => boolean,
  ): Promise<Listed<R>> {
    const { always, isExtension } = this.#shape;
    if (!context.client.has(this.service)) return { items: [], isShort: false };
    try {
      const { items, isShort } = await listPages(context.client, this, { ...always, ...query }, enough);
      await this.remember(context, distinct(items));
      return { items: distinct(items), isShort };
    } catch (error) {
      if (isExtension && isUnknownPath(error)) return { items: [], isShort: false };
      throw error;
    }
  }

  async #show(context: OpenStackContext, id: string, upTo?: number): Promise<R | null> {
    const { always, isBare } = this.#shape;
    try {
      const body = await this.request(context, "GET", [id], {
        query: always,
        expect: isBare ? "id" : this.#item,
        upTo,
      });
      return (isBare ? body : body[this.#item]) as R;
    } catch (error) {
      if (!hasClass(error, "gone")) throw error;
      // The message starts with the request, which has the id too.
      if (this.service.omitsMissingId || error.message.split(" answered ")[1]?.includes(id)) return null;
      throw new CloudError("transient", error.message, { requestId: error.requestId });
    }
  }
}
