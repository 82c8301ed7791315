import { hasClass, type Runtime } from "../../src/model/index.ts";
import type { ApiClient, WatchEvent } from "./api/client.ts";
import type { Selection } from "./api/paths.ts";
import { idOf, type KubeObject } from "./objects.ts";
import type { Index, ObjectType } from "./types.ts";

// A short watch costs one cheap request each time, and its clean end proves that the connection was alive.
const WATCH_SECONDS = 30;
const OVERDUE_AFTER_MS = 5000;
// How long the objects are trusted while a watch is being opened.
const BLIND_GRACE_MS = 3000;
const SHORTEST_WATCH_MS = 1000;

/** Drops what can be larger than the object itself, and may repeat its secrets. */
export function trimMetadata<T extends KubeObject>(object: T): T {
  const metadata: { managedFields?: unknown; annotations?: Record<string, string> } = object.metadata;
  metadata.managedFields = undefined;
  delete metadata.annotations?.["kubectl.kubernetes.io/last-applied-configuration"];
  return object;
}

/** The objects of one list, indexed, and kept current by a watch if `follow` is called. */
export class View<T extends KubeObject> {
  /** Settles once the list has been read. */
  readonly loaded: Promise<void>;
  readonly #api: ApiClient;
  readonly #runtime: Runtime;
  readonly #type: ObjectType<T>;
  readonly #selection: Selection;
  readonly #objects = new Map<string, T>();
  readonly #indexes = new Map<string, { index: Index<T>; entries: Map<string, Set<T>> }>();
  readonly #closed = new AbortController();
  #resourceVersion = "";
  #blindSince: number | undefined;
  #wanted = true;
  #overdue: unknown;

  constructor(api: ApiClient, runtime: Runtime, type: ObjectType<T>, selection: Selection) {
    this.#api = api;
    this.#runtime = runtime;
    this.#type = type;
    this.#selection = selection;
    this.loaded = api.list<T>(type, { ...selection, trim: (object) => this.#trim(object) }).then((listing) => {
      for (const object of listing.items) this.#objects.set(idOf(object), object);
      this.#resourceVersion = listing.resourceVersion;
    });
  }

  /** False once it may have missed a change. Then list again, with a new view. */
  get isCurrent(): boolean {
    const blindMs = this.#blindSince === undefined ? 0 : this.#runtime.clock.now() - this.#blindSince;
    return !this.#closed.signal.aborted && blindMs <= BLIND_GRACE_MS;
  }

  all(): T[] {
    this.#wanted = true;
    return [...this.#objects.values()];
  }

  find(index: Index<T>, key: string): T[] {
    this.#wanted = true;
    let built = this.#indexes.get(index.name);
    if (!built) {
      built = { index, entries: new Map() };
      this.#indexes.set(index.name, built);
      for (const object of this.#objects.values()) enter(built.entries, index, object);
    }
    return [...(built.entries.get(key) ?? [])];
  }

  /** Watches for as long as someone reads the view. Resolves, never rejecting, with whether watching is allowed. */
  async follow(): Promise<boolean> {
    try {
      await this.loaded;
      while (this.#wanted && !this.#closed.signal.aborted) {
        this.#wanted = false;
        const openedAt = this.#runtime.clock.now();
        await this.#watchOnce();
        if (this.#runtime.clock.now() - openedAt < SHORTEST_WATCH_MS) break;
      }
      return true;
    } catch (error) {
      // Whatever broke it, an expired version included, the next read lists again and reports what is still wrong.
      return !hasClass(error, "forbidden");
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#runtime.clock.clearTimeout(this.#overdue);
    this.#closed.abort();
  }

  async #watchOnce(): Promise<void> {
    const { clock } = this.#runtime;
    this.#blindSince = clock.now();
    const events = await this.#api.watch<T>(this.#type, {
      ...this.#selection,
      resourceVersion: this.#resourceVersion,
      timeoutSeconds: WATCH_SECONDS,
      signal: this.#closed.signal,
    });
    this.#blindSince = undefined;
    if (!this.#closed.signal.aborted) {
      this.#overdue = clock.setTimeout(() => this.close(), WATCH_SECONDS * 1000 + OVERDUE_AFTER_MS);
    }
    for await (const event of events) this.#apply(event);
    clock.clearTimeout(this.#overdue);
  }

  #apply({ type, object }: WatchEvent<T>): void {
    this.#resourceVersion = object.metadata.resourceVersion ?? this.#resourceVersion;
    if (type === "BOOKMARK") return;
    const id = idOf(object);
    const before = this.#objects.get(id);
    const after = type === "DELETED" ? undefined : this.#trim(object);
    if (after) this.#objects.set(id, after);
    else this.#objects.delete(id);
    for (const { index, entries } of this.#indexes.values()) {
      if (before) for (const key of index.keysOf(before)) entries.get(key)?.delete(before);
      if (after) enter(entries, index, after);
    }
    for (const kind of this.#type.wakes) this.#runtime.changed(kind);
  }

  #trim(object: T): T {
    return trimMetadata(this.#type.trim?.(object) ?? object);
  }
}

function enter<T extends KubeObject>(entries: Map<string, Set<T>>, index: Index<T>, object: T): void {
  for (const key of index.keysOf(object)) entries.set(key, (entries.get(key) ?? new Set<T>()).add(object));
}
