import {
  type ApiClient,
  type ApiResource,
  hasReason,
  type KubeObject,
  objectPath,
  qualifiedName,
} from "../../providers/kubernetes/operator/index.ts";
import type { Clock } from "../index.ts";
import { backoffMs } from "../model/backoff.ts";
import type { Random } from "../model/clock.ts";
import { hasClass } from "../model/cloud-error.ts";
import { obtain } from "../model/collections.ts";
import { messageOf } from "../model/errors.ts";
import type { Log } from "./options.ts";
import { atMost, pause } from "./pause.ts";

const WATCH_SECONDS = 60;
// A connection that died silently never delivers the server's end of the watch.
const SILENCE_MS = (WATCH_SECONDS + 15) * 1000;
const NOT_SERVED_MS = 30_000;
const BACKOFF_CAP_MS = 15_000;

export interface Watched extends KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface InformerContext {
  readonly api: ApiClient;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Log;
}

/** All objects of one resource, kept up to date by a list and a watch, and by our own writes. */
export class Informer<T extends Watched> {
  /** By uid. */
  readonly objects = new Map<string, T>();
  state: "starting" | "synced" | "not-served" | "failing" = "starting";
  onChange: (object: T, before: T | undefined) => void = () => {};
  onDelete: (object: T) => void = () => {};
  readonly #context: InformerContext;
  readonly #versions: readonly ApiResource[];
  readonly #indexes: { keyOf(object: T): string | undefined; readonly uids: Map<string, Set<string>> }[] = [];
  #resource: ApiResource;

  /** The first of `versions` that the cluster serves is used. */
  constructor(context: InformerContext, versions: readonly [ApiResource, ...ApiResource[]]) {
    this.#context = context;
    this.#versions = versions;
    this.#resource = versions[0];
  }

  get name(): string {
    return qualifiedName(this.#resource);
  }

  /** Gives a function that finds the objects with a key. Call it before `run`. */
  index(keyOf: (object: T) => string | undefined): (key: string) => T[] {
    const uids = new Map<string, Set<string>>();
    this.#indexes.push({ keyOf, uids });
    return (key) => [...(uids.get(key) ?? [])].flatMap((uid) => this.objects.get(uid) ?? []);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, random, log } = this.#context;
    for (let failures = 0; !signal.aborted; ) {
      try {
        let version = await this.#list();
        if (version === undefined) await pause(clock, NOT_SERVED_MS, signal);
        while (version !== undefined && !signal.aborted) {
          version = await this.#follow(version, signal);
          failures = 0;
          await pause(clock, backoffMs(1, BACKOFF_CAP_MS, random), signal);
        }
      } catch (error) {
        if (signal.aborted) return;
        if (!hasReason(error, "Expired", "Gone")) {
          this.state = "failing";
          log("warn", "A watch failed.", { resource: this.name, error: messageOf(error) });
        }
        await pause(clock, backoffMs(++failures, BACKOFF_CAP_MS, random), signal);
      }
    }
  }

  /** Asks the API server whether this is still the object's present state. A watch can fall silent unnoticed. */
  async isLatest(object: T): Promise<boolean> {
    await this.#send(object, "GET", "");
    return this.objects.get(object.metadata.uid)?.metadata.resourceVersion === object.metadata.resourceVersion;
  }

  /** Changes an object, unless someone else has since it was read: that throws a Conflict. */
  merge(object: T, patch: { readonly metadata?: object; readonly spec?: object }): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    return this.#send(object, "PATCH", "", { ...patch, metadata: { ...patch.metadata, uid, resourceVersion } });
  }

  /** A dry run, which changes nothing. It throws if the API server would refuse the patch. */
  async tryMerge({ metadata }: T, patch: object): Promise<void> {
    const path = `${objectPath(this.#resource, metadata)}?dryRun=All`;
    await this.#context.api.request({ method: "PATCH", path, name: metadata.name, body: patch });
  }

  /** Like `merge`, for the fields of a status that belongs to another controller. */
  mergeStatus(object: T, status: object): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    return this.#send(object, "PATCH", "/status", { metadata: { uid, resourceVersion }, status });
  }

  /** Like `merge`, but replaces the whole status. */
  setStatus(object: T, status: object): Promise<void> {
    return this.#send(object, "PUT", "/status", { ...object, status });
  }

  async #send(object: T, method: "GET" | "PUT" | "PATCH", suffix: string, body?: object): Promise<void> {
    const { name, uid } = object.metadata;
    const path = `${objectPath(this.#resource, object.metadata)}${suffix}`;
    try {
      const latest = await this.#context.api.request<T>({ method, path, name, body });
      if (latest.metadata.uid !== uid) this.#forget(uid);
      else if (this.objects.has(uid)) this.#accept(latest);
    } catch (error) {
      if (hasClass(error, "gone")) this.#forget(uid);
      if (hasReason(error, "Conflict") && method !== "GET") await this.#send(object, "GET", "");
      throw error;
    }
  }

  #accept(object: T): void {
    const known = this.objects.get(object.metadata.uid)?.metadata.resourceVersion;
    // The watch may still be delivering what came before our own write.
    if (!(Number(known) >= Number(object.metadata.resourceVersion))) this.#replace(object);
  }

  #forget(uid: string): void {
    const object = this.objects.get(uid);
    this.#reindex(uid, undefined);
    this.objects.delete(uid);
    if (object) this.onDelete(object);
  }

  #reindex(uid: string, next: T | undefined): void {
    const before = this.objects.get(uid);
    for (const { keyOf, uids } of this.#indexes) {
      const [from, to] = [before && keyOf(before), next && keyOf(next)];
      if (from && uids.get(from)?.delete(uid) && uids.get(from)?.size === 0) uids.delete(from);
      if (to) obtain(uids, to, () => new Set<string>()).add(uid);
    }
  }

  #replace(object: T): void {
    const before = this.objects.get(object.metadata.uid);
    this.#reindex(object.metadata.uid, object);
    this.objects.set(object.metadata.uid, object);
    this.onChange(object, before);
  }

  async #list(): Promise<string | undefined> {
    const { api, log } = this.#context;
    for (const resource of this.#versions) {
      const listing = await api.list<T>(resource).catch((error) => {
        if (!hasReason(error, "NotFound", "HTTP404")) throw error;
      });
      if (!listing) continue;
      this.#resource = resource;
      const listed = new Set(listing.items.map(({ metadata }) => metadata.uid));
      for (const uid of this.objects.keys()) if (!listed.has(uid)) this.#forget(uid);
      // A list is believed whatever its versions, which fall when etcd is restored.
      for (const object of listing.items) this.#replace(object);
      this.state = "synced";
      return listing.resourceVersion;
    }
    if (this.state !== "not-served") log("info", "The cluster does not serve this resource.", { resource: this.name });
    this.state = "not-served";
    for (const uid of this.objects.keys()) this.#forget(uid);
    return undefined;
  }

  /** One watch. Resolves with the version that the next one starts from. */
  async #follow(from: string, signal: AbortSignal): Promise<string> {
    const { api, clock } = this.#context;
    const over = new AbortController();
    const close = (): void => over.abort();
    let version = from;
    const read = async (): Promise<void> => {
      const options = { resourceVersion: from, timeoutSeconds: WATCH_SECONDS, signal: over.signal };
      for await (const { type, object } of await api.watch<T>(this.#resource, options)) {
        version = object.metadata.resourceVersion ?? version;
        if (type === "DELETED") this.#forget(object.metadata.uid);
        else if (type !== "BOOKMARK") this.#accept(object);
      }
    };
    signal.addEventListener("abort", close);
    try {
      await atMost(clock, SILENCE_MS, read());
      return version;
    } finally {
      signal.removeEventListener("abort", close);
      close();
    }
  }
}
