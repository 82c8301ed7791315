import type { HttpRequest, HttpResponse } from "../../../src/model/transport.ts";
import { randomUuid } from "../../core/random.ts";
import type { Answer, ApiCall, Outcome, Rejection } from "../../core/wire.ts";
import { qualifiedName, type ResourceType } from "../catalog.ts";
import type { Cluster } from "../cluster.ts";
import { discover, unavailableApis } from "./discovery.ts";
import { ApiError, noSuchPath } from "./errors.ts";
import { Lists } from "./lists.ts";
import { PatchMismatch } from "./patches.ts";
import { type Access, type ApiRequest, bodyOf, json, parseRequest, present } from "./request.ts";
import { Watches } from "./watches.ts";
import { isDryRun, write } from "./writes.ts";

export const TOKEN = "sandbox-kubernetes-token";
const USER = "sandbox-admin";
const READS = new Set(["get", "list", "watch"]);
const REVIEWS = new Set(["selfsubjectaccessreviews", "selfsubjectreviews"]);

export interface ServerOptions {
  /** Caps the `limit` of a list. Default: none. */
  readonly maxPageSize?: number;
  /** Requests beyond this many in one second get a 429. Default: no limit. */
  readonly requestsPerSecond?: number;
}

export interface ServerHooks {
  /** Brings whatever follows the clock up to date. */
  catchUp(): void;
  /** Runs a client's request, and judges what it changed. */
  supervise<T>(request: () => T): T;
}

function plain(status: number, body: string, headers: Record<string, string> = {}): HttpResponse {
  return { status, headers: { "content-type": "text/plain; charset=utf-8", ...headers }, body };
}

function resourceOf({ resource, subresource }: Access): string {
  return subresource ? `${resource}/${subresource}` : resource;
}

function callOf(request: ApiRequest): ApiCall {
  const { verb, resource, name, key, path, query, http } = request;
  const writes = !READS.has(verb) && !REVIEWS.has(resource) && !isDryRun(request);
  return {
    cloud: "kubernetes",
    action: `${verb} ${resource ? resourceOf(request) : path}`,
    write: writes,
    targets: writes && name ? [key] : undefined,
    // Reads are consistent, unless they ask for any version at all.
    key: verb !== "watch" && query.get("resourceVersion") === "0" ? http.url : undefined,
  };
}

function denial(request: ApiRequest): ApiError {
  const { verb, group, resource, namespace, name, path } = request;
  if (!resource) return new ApiError(403, "Forbidden", `forbidden: User "${USER}" cannot get path "${path}"`, {});
  const subject = qualifiedName({ plural: resource, group }) + (name ? ` "${name}"` : "");
  const scope = namespace ? `in the namespace "${namespace}"` : "at the cluster scope";
  const why = `User "${USER}" cannot ${verb} resource "${resourceOf(request)}" in API group "${group}" ${scope}`;
  const details = { name, group: group || undefined, kind: resource };
  return new ApiError(403, "Forbidden", `${subject} is forbidden: ${why}`, details);
}

function outcomeOf(error: ApiError, request: ApiRequest): Outcome {
  if (error.code === 404) return "not-found";
  // Losing a race with another writer is not the same as coming too early.
  const lostRace = error.code === 409 || error instanceof PatchMismatch;
  return lostRace || READS.has(request.verb) ? "error" : "refused";
}

function isRoutable(type: ResourceType, { namespace, name, subresource }: ApiRequest): boolean {
  if (namespace ? !type.namespaced : type.namespaced && name) return false;
  if (subresource === "status") return type.hasStatus;
  return !subresource || ["pods/eviction", "namespaces/finalize"].includes(`${type.id}/${subresource}`);
}

export class ApiServer {
  readonly watches: Watches;
  denies: ((access: Access) => boolean) | undefined;
  readonly #cluster: Cluster;
  readonly #hooks: ServerHooks;
  readonly #lists: Lists;
  readonly #requestsPerSecond: number;
  #window = { second: 0, requests: 0 };

  constructor(cluster: Cluster, hooks: ServerHooks, { maxPageSize, requestsPerSecond = Infinity }: ServerOptions) {
    this.#cluster = cluster;
    this.#hooks = hooks;
    this.#requestsPerSecond = requestsPerSecond;
    this.#lists = new Lists(cluster.store, cluster.world.clock, maxPageSize);
    this.watches = new Watches(cluster.store, cluster.world.clock, hooks.catchUp);
  }

  async handle(http: HttpRequest): Promise<HttpResponse> {
    const { wire, random } = this.#cluster.world;
    const request = parseRequest(http);
    const reply = await wire.carry<HttpResponse>(
      callOf(request),
      { perform: () => this.#answer(request), reject: (rejection) => this.#reject(request, rejection) },
      http.signal,
    );
    const date = new Date(this.#cluster.now()).toUTCString();
    return { ...reply, headers: { ...reply.headers, date, "audit-id": randomUuid(random) } };
  }

  #reject(request: ApiRequest, rejection: Rejection): HttpResponse {
    switch (rejection) {
      case "throttle":
        return plain(429, "Too many requests, please try again later.\n", { "retry-after": "1" });
      case "server-error":
        return json(500, new ApiError(500, "", "etcdserver: request timed out").toStatus());
      case "forbidden":
        return json(403, denial(request).toStatus());
      case "expired-token":
        return json(401, new ApiError(401, "Unauthorized", "Unauthorized").toStatus());
      case "proxy-page": {
        const title = this.#cluster.world.random() < 0.5 ? "404 Not Found" : "502 Bad Gateway";
        const page = `<html><head><title>${title}</title></head><body><h1>${title}</h1></body></html>`;
        return plain(Number.parseInt(title, 10), page, { "content-type": "text/html" });
      }
    }
  }

  #answer(request: ApiRequest): Answer<HttpResponse> {
    const rejected = (rejection: Rejection, outcome: Outcome = "error"): Answer<HttpResponse> => ({
      reply: this.#reject(request, rejection),
      outcome,
    });
    // Clients send no credentials in the clear, so plain HTTP is open, as it is behind `kubectl proxy`.
    const { url, headers } = request.http;
    if (url.startsWith("https:") && headers.authorization !== `Bearer ${TOKEN}`) return rejected("expired-token");
    if (this.#isOverLimit()) return rejected("throttle", "throttled");
    if (request.resource && !REVIEWS.has(request.resource) && this.denies?.(request)) return rejected("forbidden");
    this.#hooks.catchUp();
    try {
      const reply = this.#route(request);
      return { reply, outcome: reply.status < 400 ? "ok" : "error" };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return { reply: json(error.code, error.toStatus()), outcome: outcomeOf(error, request) };
    }
  }

  #isOverLimit(): boolean {
    const second = Math.floor(this.#cluster.now() / 1000);
    if (second !== this.#window.second) this.#window = { second, requests: 0 };
    return ++this.#window.requests > this.#requestsPerSecond;
  }

  #route(request: ApiRequest): HttpResponse {
    const { registry } = this.#cluster;
    const { verb, group, version, resource, key } = request;
    if (unavailableApis(registry).includes(`${group}/${version}`)) return plain(503, "service unavailable\n");
    if (group && !REVIEWS.has(resource) && !registry.catalog.all().some((type) => type.group === group)) {
      return plain(404, "404 page not found\n");
    }
    if (!resource) return discover(registry, request);
    if (verb === "create" && REVIEWS.has(resource)) return this.#review(request);
    const type = registry.catalog.served(group, version, resource);
    if (!type || !isRoutable(type, request)) throw noSuchPath();
    if (verb === "get") return json(200, present(request, type, registry.require(type.id, key)));
    if (verb === "list") return this.#lists.page(type, request);
    if (verb === "watch") return this.watches.open(type, request);
    return this.#cluster.transact(() => this.#hooks.supervise(() => write(registry, type, request)));
  }

  #review(request: ApiRequest): HttpResponse {
    const review = bodyOf<{ spec?: { resourceAttributes?: Partial<Access> } }>(request);
    if (request.resource === "selfsubjectreviews") {
      return json(201, { ...review, status: { userInfo: { username: USER, groups: ["system:authenticated"] } } });
    }
    const denied = this.denies?.({ verb: "", group: "", resource: "", ...review.spec?.resourceAttributes });
    return json(201, { ...review, status: { allowed: !denied } });
  }
}
