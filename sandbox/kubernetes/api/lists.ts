import type { Clock } from "../../../src/model/clock.ts";
import type { HttpResponse } from "../../../src/model/transport.ts";
import { apiVersionOf, type ResourceType } from "../catalog.ts";
import { type KubeObject, keyOf } from "../objects.ts";
import { HISTORY_MS, type Index, type Store } from "../store.ts";
import { ApiError, badRequest } from "./errors.ts";
import { type ApiRequest, json, present, wantsMetadataOnly } from "./request.ts";
import { matcherOf } from "./selectors.ts";

interface Snapshot {
  readonly id: number;
  readonly revision: number;
  readonly at: number;
  readonly objects: readonly KubeObject[];
}

/** Without a snapshot, the list goes on after `lastKey` from whatever exists by then. */
interface Token {
  readonly lastKey: string;
  readonly snapshot?: number;
  readonly offset?: number;
}

function encode(token: Token): string {
  return Buffer.from(JSON.stringify(token)).toString("base64url");
}

function decode(text: string): Token {
  try {
    return { ...JSON.parse(Buffer.from(text, "base64url").toString()) };
  } catch {
    throw badRequest("invalid continue token");
  }
}

/** The objects that a request selects, in the order of their keys. */
export function select(store: Store, type: ResourceType, { namespace, query }: ApiRequest): KubeObject[] {
  const matches = matcherOf(type, namespace, query);
  const node = /(?:^|,)spec\.nodeName==?([^,]*)/.exec(query.get("fieldSelector") ?? "")?.[1];
  const index: Index | undefined = node ? `node:${node}` : namespace ? `namespace:${namespace}` : undefined;
  return store
    .list(type.id, index)
    .filter(matches)
    .map((object) => ({ key: keyOf(object), object }))
    .sort((one, other) => (one.key < other.key ? -1 : 1))
    .map(({ object }) => object);
}

/** Every page of a list comes from the snapshot that its first page took. */
export class Lists {
  readonly #snapshots = new Map<number, Snapshot>();
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #maxPageSize: number;
  #taken = 0;

  constructor(store: Store, clock: Clock, maxPageSize = Infinity) {
    this.#store = store;
    this.#clock = clock;
    this.#maxPageSize = maxPageSize;
  }

  page(type: ResourceType, request: ApiRequest): HttpResponse {
    const { query } = request;
    const token = query.get("continue") ? decode(query.get("continue") ?? "") : { lastKey: "" };
    this.#expire();
    const snapshot = token.snapshot ? this.#snapshots.get(token.snapshot) : this.#take(type, request, token.lastKey);
    if (!snapshot) {
      const message = "The provided continue parameter is too old to display a consistent list result.";
      return json(
        410,
        new ApiError(410, "Expired", message).toStatus({ continue: encode({ lastKey: token.lastKey }) }),
      );
    }
    const limit = query.get("resourceVersion") === "0" ? 0 : Number(query.get("limit"));
    const start = token.offset ?? 0;
    const offset = limit > 0 ? start + Math.min(limit, this.#maxPageSize) : Infinity;
    const objects = snapshot.objects.slice(start, offset);
    const last = offset < snapshot.objects.length ? objects.at(-1) : undefined;
    if (last) this.#snapshots.set(snapshot.id, snapshot);
    const head = wantsMetadataOnly(request)
      ? { kind: "PartialObjectMetadataList", apiVersion: "meta.k8s.io/v1" }
      : { kind: `${type.kind}List`, apiVersion: apiVersionOf(type.group, request.version) };
    const next = last && encode({ lastKey: keyOf(last), snapshot: snapshot.id, offset });
    const metadata = { resourceVersion: String(snapshot.revision), continue: next ?? (type.custom ? "" : undefined) };
    return json(200, { ...head, metadata, items: objects.map((object) => present(request, type, object)) });
  }

  #take(type: ResourceType, request: ApiRequest, lastKey: string): Snapshot {
    const objects = select(this.#store, type, request).filter((object) => keyOf(object) > lastKey);
    return { id: ++this.#taken, revision: this.#store.revision, at: this.#clock.now(), objects };
  }

  #expire(): void {
    for (const { id, revision, at } of this.#snapshots.values()) {
      if (revision >= this.#store.compactedAt && this.#clock.now() - at < HISTORY_MS) return;
      this.#snapshots.delete(id);
    }
  }
}
