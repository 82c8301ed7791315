import type { Context, Runtime } from "../../../src/model/index.ts";
import type { ApiClient } from "../api/client.ts";
import { type Discovery, discover } from "../api/discovery.ts";
import { type ApiResource, qualifiedName, type Selection, selectionPath } from "../api/paths.ts";
import type { Index, ObjectType } from "../objects/resource-types.ts";
import { idOf, type KubeObject } from "../objects/shapes.ts";
import { MetadataLists } from "./metadata-lists.ts";
import { WatchedList } from "./watched-list.ts";

export type KubernetesContext = Context<Cluster>;

export interface ReadOptions {
  /** Asks the API server now. Without it, a check may miss the changes of the last three seconds. */
  readonly fresh?: boolean;
  /** The answer may be as old as a wait's, since only what can never change is read from it. */
  readonly immutable?: boolean;
}

/** By resource, then by the path of the list. */
type WatchedLists = Map<string, Map<string, WatchedList<KubeObject>>>;

// Beyond this many lists of one resource, one wider list is cheaper.
const MOST_NARROW_LISTS = 3;
const DNS_NAME = /^[a-zA-Z0-9][\w.-]*$/;
// Together these stay within the three seconds that a check may be behind.
const EXHAUSTIVE_REDISCOVER_AFTER_MS = 1000;
const RECENT_MS = 2000;
const REDISCOVER_AFTER_MS = 60_000;

function byId<T extends KubeObject>(type: ObjectType<T>): Index<T> {
  return {
    name: "id",
    type,
    keysOf: (object) => [idOf(object)],
    selections: (id) => {
      const [namespace = "", name = ""] = id.split("/");
      if (!type.namespaced) return [{ fields: { "metadata.name": id } }];
      return [{ namespace, fields: { "metadata.name": name } }, { namespace }];
    },
  };
}

export function isValidId(type: { readonly namespaced: boolean }, id: string): boolean {
  const names = id.split("/");
  return names.length === (type.namespaced ? 2 : 1) && names.every((name) => DNS_NAME.test(name));
}

function ready<T extends KubeObject>(list: WatchedList<T>, { phase }: Pick<KubernetesContext, "phase">): Promise<void> {
  if (phase === "plan") return list.loaded;
  return phase === "check" ? list.proveCurrent() : list.proveRecent();
}

/** One cluster's objects. Every answer comes from a consistent list, so what it lacks does not exist. */
export class Cluster {
  readonly api: ApiClient;
  readonly runtime: Runtime;
  /** The namespace that the context sets. */
  readonly namespace: string | undefined;
  readonly #watched: WatchedLists = new Map();
  readonly #metadata: MetadataLists;
  readonly #unwatchable = new Set<string>();
  readonly #recent = new Map<string, { readonly at: number; readonly result: Promise<unknown> }>();
  #discovery: { readonly at: number; readonly result: Discovery } | undefined;

  constructor(api: ApiClient, runtime: Runtime, namespace?: string) {
    this.api = api;
    this.runtime = runtime;
    this.namespace = namespace;
    this.#metadata = new MetadataLists(api, runtime);
  }

  /** The objects that exist, by id. */
  async get<T extends KubeObject>(
    context: KubernetesContext,
    type: ObjectType<T>,
    ids: readonly string[],
    options?: ReadOptions,
  ): Promise<Map<string, T>> {
    const valid = ids.filter((id) => isValidId(type, id));
    const found = await this.find(context, byId(type), valid, options);
    return new Map([...found].flatMap(([id, objects]) => objects.map((object) => [id, object] as const)));
  }

  /** The objects under each key, from the fewest and narrowest lists that hold them. */
  async find<T extends KubeObject>(
    context: KubernetesContext,
    index: Index<T>,
    keys: readonly string[],
    options?: ReadOptions,
  ): Promise<Map<string, T[]>> {
    if (keys.length === 0) return new Map();
    const { type } = index;
    const { open, lists } = await this.#listsOf(context, type, options);
    const distinct = [...new Set(keys)];
    const whole = lists.get(selectionPath(type, {}));
    const chosen = new Map<string, WatchedList<T>>();
    const uncovered = new Map<string, readonly Selection[]>();
    for (const key of distinct) {
      const selections = whole ? [] : (index.selections?.(key) ?? []);
      const list = whole ?? selections.map((each) => lists.get(selectionPath(type, each))).findLast(Boolean);
      if (list) chosen.set(key, list);
      else uncovered.set(key, selections);
    }
    const fits = (level: number): boolean => {
      const paths = [...uncovered.values()].map((selections) => selectionPath(type, selections[level] ?? {}));
      return lists.size + new Set(paths).size <= MOST_NARROW_LISTS;
    };
    const level = [0, 1].find(fits);
    for (const [key, selections] of uncovered) chosen.set(key, open((level !== undefined && selections[level]) || {}));
    const phase = options?.immutable && context.phase === "check" ? "wait" : context.phase;
    await Promise.all([...new Set(chosen.values())].map((list) => ready(list, { phase })));
    return new Map(distinct.map((key) => [key, chosen.get(key)?.find(index, key) ?? []]));
  }

  async all<T extends KubeObject>(context: KubernetesContext, type: ObjectType<T>): Promise<T[]> {
    const list = (await this.#listsOf(context, type)).open({});
    await ready(list, context);
    return list.all();
  }

  /** The same, but only if they have been listed whole already. */
  async allIfListed(context: KubernetesContext, resource: ApiResource): Promise<KubeObject[] | undefined> {
    return (await this.#wholeList(context, resource))?.all();
  }

  /** For a check: a list that has at least the metadata of these objects. Without a namespace, the whole cluster's. */
  async currentMetadata(
    context: KubernetesContext,
    resource: ApiResource,
    namespace: string | undefined,
  ): Promise<Pick<WatchedList<KubeObject>, "find">> {
    const whole = namespace === undefined ? await this.#wholeList(context, resource) : undefined;
    return whole ?? this.#metadata.current(resource, namespace);
  }

  /** Sends a write whose precondition is the version of `object`. Its effect later shows which watches are alive. */
  async writeAndProveWatches(resource: ApiResource, object: KubeObject, send: () => Promise<unknown>): Promise<void> {
    const lists = this.#watched.get(qualifiedName(resource))?.values() ?? [];
    const accepted = [...lists].map((list) => list.witness(object));
    await send();
    for (const record of accepted) record();
  }

  /** Like `context.once`, but checks that follow each other closely share a costly read too. */
  recent<T>(context: KubernetesContext, key: string, load: () => Promise<T>): Promise<T> {
    if (context.phase !== "check" || !this.runtime.mayWatch) return context.once(key, load);
    return context.once(key, () => {
      const now = this.runtime.clock.now();
      // They are in order of age.
      for (const [old, { at }] of this.#recent) {
        if (now - at < RECENT_MS) break;
        this.#recent.delete(old);
      }
      if (!this.#recent.has(key)) this.#recent.set(key, { at: now, result: load() });
      return this.#recent.get(key)?.result as Promise<T>;
    });
  }

  /** `exhaustive` is for a check that must not overlook a resource that was defined moments ago. */
  discovery(context: KubernetesContext, { exhaustive = false } = {}): Promise<Discovery> {
    const mostAgeMs = exhaustive && context.phase !== "plan" ? EXHAUSTIVE_REDISCOVER_AFTER_MS : REDISCOVER_AFTER_MS;
    return this.discoveryWithin(context, mostAgeMs);
  }

  discoveryWithin(context: KubernetesContext, mostAgeMs: number): Promise<Discovery> {
    return context.once(`kubernetes discovery ${mostAgeMs}`, async () => {
      const now = this.runtime.clock.now();
      const known = this.#discovery;
      if (known && now - known.at < mostAgeMs) return known.result;
      const result = await discover(this.api);
      this.#discovery = { at: now, result };
      return result;
    });
  }

  async release(): Promise<void> {
    for (const lists of this.#watched.values()) for (const list of lists.values()) list.close();
    this.#watched.clear();
    this.#recent.clear();
    this.#metadata.close();
    await this.api.close();
  }

  async #wholeList(context: KubernetesContext, resource: ApiResource): Promise<WatchedList<KubeObject> | undefined> {
    const { lists } = await this.#listsOf(context, { ...resource, namespaced: false, wakes: [] });
    const list = lists.get(selectionPath(resource, {}));
    if (list) await ready(list, context);
    return list;
  }

  async #listsOf<T extends KubeObject>(
    context: KubernetesContext,
    type: ObjectType<T>,
    { fresh }: ReadOptions = {},
  ): Promise<{ lists: ReadonlyMap<string, WatchedList<T>>; open(selection: Selection): WatchedList<T> }> {
    // A plan is one look, and has nothing to wait for.
    const mayWatch = this.runtime.mayWatch && context.phase !== "plan" && !this.#unwatchable.has(qualifiedName(type));
    const watch = mayWatch && !fresh;
    const all = watch
      ? this.#watched
      : await context.once("kubernetes lists", async (): Promise<WatchedLists> => new Map());
    const lists = (all.get(qualifiedName(type)) ?? new Map()) as Map<string, WatchedList<T>>;
    all.set(qualifiedName(type), lists as unknown as Map<string, WatchedList<KubeObject>>);
    for (const [path, list] of lists) {
      if (list.isFollowing) continue;
      list.close();
      lists.delete(path);
    }
    const open = (selection: Selection): WatchedList<T> => {
      const path = selectionPath(type, selection);
      const known = lists.get(path);
      if (known) return known;
      const list = new WatchedList(this.api, this.runtime, type, selection);
      lists.set(path, list);
      if (watch) list.followOnceUseful(() => this.#unwatchable.add(qualifiedName(type)));
      return list;
    };
    return { lists, open };
  }
}
