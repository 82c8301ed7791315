import type { HttpRequest, HttpResponse } from "../../../src/model/transport.ts";
import { apiVersionOf, type ResourceType } from "../catalog.ts";
import type { KubeObject } from "../objects.ts";
import { badRequest } from "./errors.ts";

/** What a request asks to do, in the terms of RBAC. */
export interface Access {
  readonly verb: string;
  readonly group: string;
  /** Empty for discovery and other paths that name no resource. */
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
}

export interface ApiRequest extends Access {
  readonly http: HttpRequest;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly version: string;
  /** `name` or `namespace/name`. */
  readonly key: string;
}

const VERBS: Readonly<Record<string, string>> = { POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function parseRequest(http: HttpRequest): ApiRequest {
  const { pathname, searchParams: query } = new URL(http.url);
  const [root, ...segments] = pathname.split("/").filter(Boolean).map(decoded);
  const [group = "", version = "", ...rest] = root === "api" ? ["", ...segments] : root === "apis" ? segments : [];
  const inNamespace = rest[0] === "namespaces" && rest[2] !== undefined && !["status", "finalize"].includes(rest[2]);
  const namespace = inNamespace ? rest[1] : undefined;
  const [resource = "", name, subresource] = rest.slice(inNamespace ? 2 : 0);
  const listing = ["true", "1"].includes(query.get("watch") ?? "") ? "watch" : "list";
  const verb = VERBS[http.method] ?? (resource && !name ? listing : "get");
  const key = namespace ? `${namespace}/${name}` : (name ?? "");
  const path = pathname.replace(/\/$/, "");
  return { http, path, query, verb, group, version, resource, subresource, namespace, name, key };
}

export function bodyOf<T>({ http }: ApiRequest): T {
  try {
    return JSON.parse(http.body ?? "") ?? {};
  } catch {
    throw badRequest("the body of the request is not JSON");
  }
}

export function json(status: number, body: unknown): HttpResponse {
  return { status, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
}

export function wantsMetadataOnly({ http }: ApiRequest): boolean {
  return http.headers.accept?.includes("as=PartialObjectMetadata") ?? false;
}

/** An object in the version and form that were asked for. */
export function present(request: ApiRequest, type: ResourceType, object: KubeObject): KubeObject {
  if (wantsMetadataOnly(request)) {
    return { kind: "PartialObjectMetadata", apiVersion: "meta.k8s.io/v1", metadata: object.metadata };
  }
  // The items of a built-in list do not repeat their kind.
  if (request.verb === "list" && !type.custom) return { ...object, apiVersion: undefined, kind: undefined };
  return { ...object, apiVersion: apiVersionOf(type.group, request.version) };
}
