import type { Clock } from "../../src/model/clock.ts";
import { obtain } from "../../src/model/collections.ts";
import { claimsOf, type KubeObject, keyOf } from "./objects.ts";

/** How long old revisions can still be paged or watched from. */
export const HISTORY_MS = 300_000;

export interface Change {
  readonly type: string;
  readonly key: string;
  readonly revision: number;
  readonly at: number;
  readonly before: KubeObject | undefined;
  /** Undefined once it is gone. */
  readonly after: KubeObject | undefined;
  /** `after`, or else its last state. */
  readonly object: KubeObject;
}

export type Index = `${"namespace" | "owner" | "node" | "claim" | "volume"}:${string}`;

class Table {
  readonly objects = new Map<string, KubeObject>();
  readonly indexes = new Map<Index, Set<string>>();
  readonly history = new Map<number, Change>();
  compactedThrough = 0;
}

function indexesOf(type: string, object: KubeObject | undefined): Index[] {
  if (!object) return [];
  const { metadata, spec } = object;
  const indexes: Index[] = (metadata.ownerReferences ?? []).map(({ uid }) => `owner:${uid}` as const);
  if (metadata.namespace) indexes.push(`namespace:${metadata.namespace}`);
  if (type === "pods" || type === "volumeattachments") indexes.push(`node:${spec?.nodeName ?? ""}`);
  if (type === "pods") indexes.push(...claimsOf(object).map((claim) => `claim:${claim}` as const));
  if (type === "volumeattachments") indexes.push(`volume:${spec?.source?.persistentVolumeName}`);
  return indexes;
}

/** What etcd and the watch cache hold. A stored object is never changed, only replaced. */
export class Store {
  revision = 1;
  /** Page tokens from before this revision have expired. */
  compactedAt = 0;
  readonly #tables = new Map<string, Table>();
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get(type: string, key: string | undefined): KubeObject | undefined {
    return key === undefined ? undefined : this.#tables.get(type)?.objects.get(key);
  }

  list(type: string, index?: Index): KubeObject[] {
    const table = this.#tables.get(type);
    if (!table) return [];
    if (!index) return [...table.objects.values()];
    return [...(table.indexes.get(index) ?? [])].flatMap((key) => table.objects.get(key) ?? []);
  }

  /** Objects of every type. */
  find(index: Index): { type: string; object: KubeObject }[] {
    const found: { type: string; object: KubeObject }[] = [];
    for (const [type, { indexes }] of this.#tables) {
      if (indexes.has(index)) for (const object of this.list(type, index)) found.push({ type, object });
    }
    return found;
  }

  put(type: string, object: KubeObject): KubeObject {
    return this.#write(type, object, true);
  }

  remove(type: string, object: KubeObject): KubeObject {
    return this.#write(type, object, false);
  }

  /** Returns a function that stops listening. */
  listen(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Undefined if some of them have been compacted away. */
  changesSince(type: string, revision: number): Change[] | undefined {
    const table = this.#table(type);
    if (revision < table.compactedThrough) return undefined;
    return [...table.history.values()].filter((change) => change.revision > revision);
  }

  /** Forgets the changes made up to a time. */
  forgetHistory(untilMs: number): void {
    for (const table of this.#tables.values()) {
      for (const { at, revision } of table.history.values()) {
        if (at > untilMs) break;
        table.history.delete(revision);
        table.compactedThrough = revision;
      }
    }
  }

  compact(): void {
    this.forgetHistory(this.#clock.now());
    this.compactedAt = ++this.revision;
  }

  #table(type: string): Table {
    return obtain(this.#tables, type, () => new Table());
  }

  #write(type: string, given: KubeObject, stays: boolean): KubeObject {
    const table = this.#table(type);
    const key = keyOf(given);
    const revision = ++this.revision;
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(revision) } };
    const before = table.objects.get(key);
    const after = stays ? object : undefined;
    if (after) table.objects.set(key, after);
    else table.objects.delete(key);
    const indexes = indexesOf(type, after);
    for (const index of indexesOf(type, before)) if (!indexes.includes(index)) table.indexes.get(index)?.delete(key);
    for (const index of indexes) obtain(table.indexes, index, () => new Set()).add(key);
    const change = { type, key, revision, at: this.#clock.now(), before, after, object };
    table.history.set(revision, change);
    for (const listener of this.#listeners) listener(change);
    return object;
  }
}
