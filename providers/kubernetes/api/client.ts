import {
  type Attempt,
  CloudError,
  type HttpResponse,
  type RateLimit,
  type Runtime,
  TeardownError,
} from "../../../src/model/index.ts";
import { bodyText, excerpt } from "../../common/http.ts";
import { OUR_MANAGER } from "../objects/shapes.ts";
import { Connection } from "./connection.ts";
import { errorFromNetwork, errorFromReply, hasReason, parseJson, type Status } from "./errors.ts";
import type { ClusterAccess } from "./kubeconfig.ts";
import { Logins } from "./logins.ts";
import { type ApiResource, type Selection, selectionPath } from "./paths.ts";

export interface ApiRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  /** The object that it is about. Only a 404 that names it is `gone`. */
  readonly name?: string;
  /** A PATCH sends an array as a JSON Patch, and an object as a merge patch. */
  readonly body?: unknown;
  readonly accept?: string;
  /** A POST that changes nothing, such as an access review. */
  readonly readOnly?: boolean;
  /** A 503 is the answer, as for an API service that is down, and is not retried. */
  readonly mayBeDown?: boolean;
}

export interface ListOptions<T> extends Selection {
  /** Asks for each object's metadata alone, so that no Secret's data is fetched. */
  readonly metadataOnly?: boolean;
  /** Applied page by page, so that a large list never lies whole in memory. */
  readonly trim?: (object: T) => T;
}

/** One consistent snapshot. */
export interface Listing<T> {
  readonly items: T[];
  readonly resourceVersion: string;
}

export interface WatchOptions extends Selection {
  readonly metadataOnly?: boolean;
  readonly resourceVersion: string;
  /** When the server ends the stream. */
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
}

export interface WatchEvent<T> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: T;
}

interface Page<T> {
  readonly items?: T[] | null;
  readonly metadata?: { readonly resourceVersion?: string; readonly continue?: string };
}

// The API server publishes no rate: its own fairness queues each client, and answers 429 when that is not enough.
const LIMIT: RateLimit = { name: "kubernetes", burst: 2000, perSecond: 2000, concurrency: 32 };
export const PAGE_SIZE = 1000;
const MAX_RELISTS = 3;
const JSON_TYPE = "application/json";
const asMeta = (kind: string): string => `${JSON_TYPE};as=${kind};g=meta.k8s.io;v=v1,${JSON_TYPE}`;
const METADATA = asMeta("PartialObjectMetadata");
const METADATA_LIST = asMeta("PartialObjectMetadataList");

function contentTypeOf({ method, body }: ApiRequest): string {
  if (method !== "PATCH") return JSON_TYPE;
  return Array.isArray(body) ? "application/json-patch+json" : "application/merge-patch+json";
}

function describe({ method, path }: ApiRequest): string {
  return `${method} ${path.replace(/continue=[^&]*/, "continue=...")}`;
}

function notTheApi(request: ApiRequest, body: string): CloudError {
  // JSON that was cut short may hold an object's secrets; a proxy's page does not.
  const gist = body.trimStart().startsWith("<") ? `: ${excerpt(body)}` : "";
  return new CloudError("transient", `${describe(request)} was not answered with the API's JSON${gist}.`);
}

/** The Kubernetes API, untyped and uncached. Every failure of a call is a CloudError whose code is the API's reason. */
export class ApiClient {
  readonly #server: URL;
  readonly #runtime: Runtime;
  readonly #connection: Connection;

  constructor(access: ClusterAccess, runtime: Runtime, logins: Logins = new Logins()) {
    this.#server = access.server;
    this.#runtime = runtime;
    this.#connection = new Connection(access, runtime, logins);
  }

  request<T>(request: ApiRequest): Promise<T> {
    return this.#json(request, () => true);
  }

  /** Follows every page. If the snapshot expires on the way, it starts again rather than mix two. */
  async list<T>(resource: ApiResource, options: ListOptions<T> = {}): Promise<Listing<T>> {
    for (let relists = 0; ; relists++) {
      try {
        return await this.#listOnce(resource, options);
      } catch (error) {
        if (!hasReason(error, "Expired") || relists === MAX_RELISTS) throw error;
      }
    }
  }

  /** The version that a whole list would have now, at the cost of one object. */
  async latestVersion(resource: ApiResource, namespace: string | undefined): Promise<string | undefined> {
    const path = selectionPath(resource, { namespace }, { limit: "1" });
    return (await this.request<Page<unknown>>({ method: "GET", path, accept: METADATA_LIST })).metadata
      ?.resourceVersion;
  }

  /** Resolves once the stream is open. It throws `Expired` if the version is too old: list again. */
  watch<T>(resource: ApiResource, options: WatchOptions): Promise<AsyncIterable<WatchEvent<T>>> {
    const { resourceVersion, timeoutSeconds, signal } = options;
    const query = { watch: "true", allowWatchBookmarks: "true", resourceVersion, timeoutSeconds: `${timeoutSeconds}` };
    const accept = options.metadataOnly ? METADATA : undefined;
    const request: ApiRequest = { method: "GET", path: selectionPath(resource, options, query), accept };
    return this.#runtime.call({ describe: describe(request), write: false, limits: [LIMIT] }, async (attempt) => {
      // The call's deadline covers only the opening; the stream lives on under the caller's signal.
      const opening = new AbortController();
      const abort = (): void => opening.abort(attempt.signal.reason);
      attempt.signal.addEventListener("abort", abort);
      try {
        signal.throwIfAborted();
        const response = await this.#send(request, AbortSignal.any([signal, opening.signal]));
        return this.#events<T>(request, response.body);
      } catch (error) {
        throw signal.aborted ? new CloudError("fatal", "The watch was closed.") : this.#asOurs(request, error);
      } finally {
        attempt.signal.removeEventListener("abort", abort);
      }
    });
  }

  /** Closes every socket. A later call opens a new one. */
  close(): Promise<void> {
    return this.#connection.close();
  }

  async #listOnce<T>(resource: ApiResource, options: ListOptions<T>): Promise<Listing<T>> {
    const items: T[] = [];
    const accept = options.metadataOnly ? METADATA_LIST : undefined;
    let next: string | undefined;
    for (;;) {
      const path = selectionPath(resource, options, { limit: `${PAGE_SIZE}`, continue: next });
      // A list is proof of absence, so some other JSON must not pass for an empty one.
      const page = await this.#json<Page<T>>({ method: "GET", path, accept }, (reply) => "items" in reply);
      for (const item of page.items ?? []) items.push(options.trim ? options.trim(item) : item);
      next = page.metadata?.continue;
      if (!next) return { items, resourceVersion: page.metadata?.resourceVersion ?? "" };
    }
  }

  #json<T>(request: ApiRequest, isExpected: (reply: T) => boolean): Promise<T> {
    const write = request.method !== "GET" && !request.readOnly;
    const send = async (attempt: Attempt): Promise<T> => {
      try {
        const response = await this.#send(request, attempt.signal);
        attempt.setRequestId(response.headers["audit-id"]);
        attempt.setDate(response.headers.date);
        const body = await bodyText(response.body);
        const reply = parseJson<T>(body);
        if (!reply || !isExpected(reply)) throw notTheApi(request, body);
        return reply;
      } catch (error) {
        throw this.#asOurs(request, error);
      }
    };
    const call = (): Promise<T> => this.#runtime.call({ describe: describe(request), write, limits: [LIMIT] }, send);
    // A write rests on a recent check, so its deadline also covers any login that it has to wait for.
    return (write ? undefined : this.#connection.logIn()?.then(call)) ?? call();
  }

  async #send(request: ApiRequest, signal: AbortSignal): Promise<HttpResponse> {
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    const response = await this.#connection.send({
      method: request.method,
      url: `${this.#server.origin}${this.#server.pathname.replace(/\/$/, "")}${request.path}`,
      headers: {
        accept: request.accept ?? JSON_TYPE,
        "user-agent": OUR_MANAGER,
        ...(body !== undefined && { "content-type": contentTypeOf(request) }),
      },
      body,
      signal,
    });
    if (response.status < 300) return response;
    const failure = { ...response, body: await bodyText(response.body) };
    const error = errorFromReply(describe(request), request.name, failure, this.#runtime.clock);
    throw request.mayBeDown && response.status === 503 ? new CloudError("fatal", error.message) : error;
  }

  async *#events<T>(request: ApiRequest, body: HttpResponse["body"]): AsyncIterable<WatchEvent<T>> {
    let partial = "";
    try {
      for await (const chunk of typeof body === "string" ? [body] : body) {
        const lines = (partial + chunk).split("\n");
        partial = lines.pop() ?? "";
        for (const line of lines) if (line.trim()) yield this.#event<T>(request, line);
      }
    } catch (error) {
      throw this.#asOurs(request, error);
    }
    if (partial.trim()) yield this.#event<T>(request, partial);
  }

  #event<T>(request: ApiRequest, line: string): WatchEvent<T> {
    const event = parseJson<WatchEvent<T> | { type: "ERROR"; object: Status }>(line);
    if (!event?.object) throw notTheApi(request, line);
    if (event.type !== "ERROR") return event;
    const failure = { status: event.object.code ?? 500, headers: {}, body: JSON.stringify(event.object) };
    throw errorFromReply(describe(request), undefined, failure, this.#runtime.clock);
  }

  #asOurs(request: ApiRequest, error: unknown): TeardownError {
    return error instanceof TeardownError ? error : errorFromNetwork(describe(request), this.#server, error);
  }
}
