import { hasClass, type Runtime } from "../../../src/model/index.ts";
import { type ApiClient, PAGE_SIZE, type WatchEvent } from "../api/client.ts";
import type { Selection } from "../api/paths.ts";
import type { Index, ObjectType } from "../objects/resource-types.ts";
import { idOf, type KubeObject, trimMetadata } from "../objects/shapes.ts";

/** A check sees every change that was made at least this long before it asked. */
export const MOST_CHECK_AGE_MS = 3000;
const MOST_WAIT_AGE_MS = 60_000;
const MOST_BULKY_OBJECTS = 20;
const WATCH_SECONDS = 30;
// The server sends a bookmark about two seconds before a watch ends, and otherwise only once a minute.
const PROVING_WATCH_SECONDS = 3;
const PROVE_AHEAD_FOR_MS = 5000;
const OVERDUE_AFTER_MS = 5000;
// How long the objects are trusted while a watch is being opened.
const BLIND_GRACE_MS = 3000;
const SHORTEST_WATCH_MS = 1000;

export type Keys<T extends KubeObject> = Pick<Index<T>, "name" | "keysOf">;

interface Watch {
  readonly isProving: boolean;
  readonly interrupt: AbortController;
  readonly ended: Promise<void>;
}

/** A write of ours, which found the object still at this version. So any later version is younger than `sentAt`. */
interface Write {
  readonly id: string;
  readonly resourceVersion: string | undefined;
  readonly sentAt: number;
}

/**
 * The objects of one list, indexed, and kept current by a watch if `follow` is called. A watch that has gone silent
 * looks just like a quiet one, so whoever is about to change something calls `proveCurrent` first.
 */
export class WatchedList<T extends KubeObject> {
  /** Settles once the list has been read. */
  readonly loaded: Promise<void>;
  readonly #api: ApiClient;
  readonly #runtime: Runtime;
  readonly #type: ObjectType<T>;
  readonly #selection: Selection;
  readonly #indexes = new Map<string, { index: Keys<T>; entries: Map<string, Set<T>> }>();
  readonly #closed = new AbortController();
  #objects = new Map<string, T>();
  #resourceVersion = "";
  /** The version of the latest list. Older events are already part of it. */
  #listedVersion = 0;
  #eventsDuringList: WatchEvent<T>[] | undefined;
  readonly #writes: Write[] = [];
  #watch: Watch | undefined;
  #proof: Promise<void> | undefined;
  /** Unknown until tried. An older server's cache of a quiet resource never learns the latest version. */
  #doBookmarksProve: boolean | undefined;
  /** Every change made before this instant is known to be in it. */
  #provedAt = Number.NEGATIVE_INFINITY;
  #checkedAt = Number.NEGATIVE_INFINITY;
  #readAt: number;
  #blindSince: number | undefined;
  #overdue: unknown;
  #startFollowing: (() => void) | undefined;

  constructor(api: ApiClient, runtime: Runtime, type: ObjectType<T>, selection: Selection) {
    this.#api = api;
    this.#runtime = runtime;
    this.#type = type;
    this.#selection = selection;
    this.#readAt = runtime.clock.now();
    this.loaded = this.#list();
  }

  /** False once it is known that it may have missed a change. Then read it again, into a new WatchedList. */
  get isFollowing(): boolean {
    const blindMs = this.#blindSince === undefined ? 0 : this.#runtime.clock.now() - this.#blindSince;
    const isForgotten = this.#startFollowing && this.#runtime.clock.now() - this.#readAt > WATCH_SECONDS * 1000;
    return !isForgotten && !this.#closed.signal.aborted && blindMs <= BLIND_GRACE_MS;
  }

  all(): T[] {
    return [...this.#objects.values()];
  }

  find(index: Keys<T>, key: string): T[] {
    let built = this.#indexes.get(index.name);
    if (!built) {
      built = { index, entries: new Map() };
      this.#indexes.set(index.name, built);
      for (const object of this.#objects.values()) enter(built.entries, index, object);
    }
    return [...(built.entries.get(key) ?? [])];
  }

  /** Resolves once it holds every change older than MOST_CHECK_AGE_MS. All who ask meanwhile share one proof. */
  proveCurrent(): Promise<void> {
    this.#checkedAt = this.#runtime.clock.now();
    return this.#proveWithin(MOST_CHECK_AGE_MS);
  }

  /** The same for someone who only waits, so that a silent watch delays them and no more. */
  proveRecent(): Promise<void> {
    this.#startFollowing?.();
    return this.#proveWithin(MOST_WAIT_AGE_MS);
  }

  /** Call it before sending a write whose precondition is this version, and call the result if that is accepted. */
  witness(object: KubeObject): () => void {
    const write = {
      id: idOf(object),
      resourceVersion: object.metadata.resourceVersion,
      sentAt: this.#runtime.clock.now(),
    };
    return this.#isPast(write) ? () => {} : () => void this.#writes.push(write);
  }

  /** A check reads a short list again whatever its watch says, so a steady one is watched only for a wait. */
  followOnceUseful(onForbidden: () => void): void {
    this.loaded.catch(() => this.close());
    this.#startFollowing = () => {
      this.#startFollowing = undefined;
      void this.follow().then((allowed) => allowed || onForbidden());
    };
    if (!this.#type.isSteady) this.#startFollowing();
  }

  /** Watches for as long as someone reads the list. Resolves, never rejecting, with whether watching is allowed. */
  async follow(): Promise<boolean> {
    const { clock } = this.#runtime;
    try {
      await this.loaded;
      do {
        const openedAt = clock.now();
        const isProving =
          this.#mayProveByWatch && (this.#proof !== undefined || openedAt - this.#checkedAt < PROVE_AHEAD_FOR_MS);
        const interrupt = new AbortController();
        const ended = isProving ? this.#watchToProve(interrupt) : this.#watchOnce(WATCH_SECONDS, interrupt.signal);
        this.#watch = { isProving, interrupt, ended };
        await this.#watch.ended;
        if (!interrupt.signal.aborted && clock.now() - openedAt < SHORTEST_WATCH_MS) break;
      } while (clock.now() - this.#readAt < WATCH_SECONDS * 1000 && !this.#closed.signal.aborted);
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

  get #isLarge(): boolean {
    return this.#objects.size > (this.#type.isBulky ? MOST_BULKY_OBJECTS : PAGE_SIZE);
  }

  get #mayProveByWatch(): boolean {
    return this.#isLarge && this.#doBookmarksProve !== false;
  }

  #isPast({ id, resourceVersion }: Write): boolean {
    return this.#objects.get(id)?.metadata.resourceVersion !== resourceVersion;
  }

  async #proveWithin(ageMs: number): Promise<void> {
    this.#readAt = this.#runtime.clock.now();
    const since = this.#readAt - ageMs;
    await this.loaded;
    if (this.#isLarge) this.#startFollowing?.();
    // A watch that has shown the effect of a write has shown all that came before it, at the cost of no request.
    for (const write of this.#provedAt < since ? this.#writes.splice(0) : []) {
      if (this.#isPast(write)) this.#provedAt = Math.max(this.#provedAt, write.sentAt);
    }
    while (this.#provedAt < since) {
      this.#proof ??= this.#prove().finally(() => {
        this.#proof = undefined;
      });
      await this.#proof;
    }
  }

  // A list is the quicker proof, but it costs as much as it is long.
  async #prove(): Promise<void> {
    const before = this.#provedAt;
    if (this.#mayProveByWatch && this.isFollowing) {
      // A watch that has only just been asked for opens first.
      await this.loaded;
      if (this.#watch && !this.#watch.isProving) {
        this.#watch.interrupt.abort();
        await this.#watch.ended.catch(() => {});
      }
      await this.#watch?.ended.catch(() => {});
    }
    if (this.#provedAt === before) await this.#list();
  }

  async #list(): Promise<void> {
    const startedAt = this.#runtime.clock.now();
    const meanwhile: WatchEvent<T>[] = [];
    this.#eventsDuringList = meanwhile;
    try {
      const listing = await this.#api.list<T>(this.#type, {
        ...this.#selection,
        metadataOnly: this.#type.metadataOnly,
        trim: (object) => this.#trim(object),
      });
      this.#objects = new Map(listing.items.map((object) => [idOf(object), object]));
      this.#resourceVersion = listing.resourceVersion;
      this.#listedVersion = Number(listing.resourceVersion);
    } finally {
      this.#eventsDuringList = undefined;
    }
    this.#indexes.clear();
    for (const event of meanwhile) this.#apply(event);
    this.#provedAt = Math.max(this.#provedAt, startedAt);
  }

  /** A watch is served from a cache that may have stalled, so it proves only the versions that it has itself reached. */
  async #watchToProve(interrupt: AbortController): Promise<void> {
    const askedAt = this.#runtime.clock.now();
    const latest = Number(await this.#api.latestVersion(this.#type, this.#selection.namespace));
    const hasReached = (): boolean => Number(this.#resourceVersion) >= latest;
    const isKnownAlready = hasReached();
    if (isKnownAlready) this.#provedAt = Math.max(this.#provedAt, askedAt);
    await this.#watchOnce(PROVING_WATCH_SECONDS, interrupt.signal, () => interrupt.abort());
    if (isKnownAlready) return;
    this.#doBookmarksProve = hasReached();
    if (this.#doBookmarksProve) this.#provedAt = Math.max(this.#provedAt, askedAt);
  }

  async #watchOnce(timeoutSeconds: number, interrupt: AbortSignal, onBookmark?: () => void): Promise<void> {
    const { clock } = this.#runtime;
    const signal = AbortSignal.any([this.#closed.signal, interrupt]);
    this.#blindSince = clock.now();
    // Counted from the request, so that one which hangs before it opens is given up on too.
    if (!signal.aborted) this.#overdue = clock.setTimeout(() => this.close(), timeoutSeconds * 1000 + OVERDUE_AFTER_MS);
    try {
      const resourceVersion = this.#resourceVersion;
      const events = await this.#api.watch<T>(this.#type, {
        ...this.#selection,
        metadataOnly: this.#type.metadataOnly,
        resourceVersion,
        timeoutSeconds,
        signal,
      });
      this.#blindSince = undefined;
      for await (const event of events) {
        this.#apply(event);
        if (event.type === "BOOKMARK") onBookmark?.();
      }
    } catch (error) {
      if (!interrupt.aborted) throw error;
    } finally {
      clock.clearTimeout(this.#overdue);
    }
  }

  #apply(event: WatchEvent<T>): void {
    const { type, object } = event;
    // The versions of one resource count upward.
    if (Number(object.metadata.resourceVersion) <= this.#listedVersion) return;
    this.#eventsDuringList?.push(event);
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

function enter<T extends KubeObject>(entries: Map<string, Set<T>>, index: Keys<T>, object: T): void {
  for (const key of index.keysOf(object)) entries.set(key, (entries.get(key) ?? new Set<T>()).add(object));
}
