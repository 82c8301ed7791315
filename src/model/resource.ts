import type { Fact } from "./facts.ts";
import type { Include } from "./include.ts";
import type { Json, JsonObject } from "./json.ts";

export type { Json, JsonObject };

/** Tags, labels and metadata together. A plain string tag `k=v` is `{k: "v"}`, and `k` alone is `{k: ""}`. */
export type Tags = Readonly<Record<string, string>>;
/** Matches a resource that has every key, each with any one of its values. Values are literal, never patterns. */
export type TagFilter = Readonly<Record<string, readonly string[]>>;

/** In place of a key's values: any at all. It is known by identity, so that no request can spell it. */
export const ANY_VALUE: readonly string[] = Object.freeze([""]);

export const PROTECT_TAG = "teardown-protect";

/** Names a resource within one scope of one provider. */
export interface ResourceRef {
  readonly id: string;
  /** The `data` that the plan recorded for it. Absent where there is no plan, or it recorded none. */
  readonly planned?: JsonObject;
}

/** One thing in a cloud, as it was just read. `Raw` is the provider's own record of it. */
export interface Resource<Raw = unknown> extends ResourceRef {
  readonly kind: string;
  /** What never changes and is never reused, where `id` is a name. Default: `id`. */
  readonly uid?: string;
  readonly name?: string;
  /** Other names that `--volume` may give. */
  readonly aliases?: readonly string[];
  readonly status?: string;
  readonly tags?: Tags;
  /** Set where `tags` cannot say it all, because a key has several values or the cloud ignores its letter case. */
  readonly valuesOfTag?: (key: string) => readonly string[];
  /** What its cloud's users call the one of its `tags` that has this key, if they do not call it a tag. */
  readonly nounOfTag?: (key: string, tags: Tags) => string;
  /** Set on what holds data, so that a plan can put the loss first. */
  readonly sizeGiB?: number;
  /** Milliseconds since 1970, by the cloud's clock. It may be later than the creation, but never earlier: `--older-than` goes by it. */
  readonly createdAt?: number;
  /** Someone has asked for its deletion, so `free` waits for it to go. */
  readonly leaving?: boolean;
  /** The names by which `--drop-finalizer` knows what must let go of it before it can vanish. */
  readonly finalizers?: readonly string[];
  /** Set on a machine: it is seen not to be running, so it cannot write to a disk. */
  readonly poweredOff?: boolean;
  /** Set on a machine that its cloud can only end, and never stop: why that is. */
  readonly cannotBeStopped?: string;
  /**
   * Data that a filter alone does not delete, such as a claim's disk. With the word `data`, as for a database, nothing
   * does but that word or its name. The reason is worded as "it is ...".
   */
  readonly precious?: { readonly include: Include; readonly reason: string };
  /** Why it is protected although it has no `teardown-protect` tag. Its parts are protected with it. */
  readonly protectedBecause?: string;
  /** Why it is not ours to delete, such as being shared by another account. Its parts may still be ours. */
  readonly foreignBecause?: string;
  /** Set on a container that has no record, so that any id would do. If nothing is found in it, this is the error. */
  readonly ifEmpty?: string;
  /** What its own record says: whose part it is, what it uses, which ends it links. */
  readonly facts?: readonly Fact[];
  /** Stored in the plan, and handed back as `planned`. Small, the same for the same world, and never secret. */
  readonly data?: JsonObject;
  /** Never stored. */
  readonly raw: Raw;
}

/** Proof that a resource is gone: the API's own 404 for it, a final state, or a consistent snapshot without it. */
export interface Tombstone {
  readonly id: string;
  readonly gone: true;
  /** Set on a machine whose end proves that it stopped running. A Nova deletion does not. */
  readonly poweredOff?: boolean;
}

export type Sighting<Raw = unknown> = Resource<Raw> | Tombstone;

export function isLive<Raw>(sighting: Sighting<Raw> | undefined): sighting is Resource<Raw> {
  return sighting !== undefined && !("gone" in sighting);
}

export function matchesTags(tags: Tags | undefined, filter: TagFilter): boolean {
  const wanted = Object.entries(filter);
  const has = (key: string, values: readonly string[]): boolean =>
    tags !== undefined && Object.hasOwn(tags, key) && (values === ANY_VALUE || values.includes(tags[key] ?? ""));
  return wanted.length > 0 && wanted.every(([key, values]) => has(key, values));
}

/** The first of these tags that is missing, or that has another value. */
export function firstMissing(wanted: Tags = {}, tags: Tags = {}): [key: string, value: string] | undefined {
  return Object.entries(wanted).find(([key, value]) => tags[key] !== value);
}

/** In any letter case, since whoever writes `Teardown-Protect` means the same. */
export function hasProtectTag(tags: Tags = {}): boolean {
  return Object.keys(tags).some((key) => key.length === PROTECT_TAG.length && key.toLowerCase() === PROTECT_TAG);
}

/** For a message: `teardown-protect tag`, or on Kubernetes `teardown-protect label`. */
export function tagCalled(key: string, resource: Pick<Resource, "tags" | "nounOfTag"> | undefined): string {
  return `${key} ${resource?.nounOfTag?.(key, resource.tags ?? {}) ?? "tag"}`;
}

/** Why the resource may never be deleted, if that is so. */
export function protectionOf(resource: Resource): string | undefined {
  return hasProtectTag(resource.tags) ? `it has the ${tagCalled(PROTECT_TAG, resource)}` : resource.protectedBecause;
}
