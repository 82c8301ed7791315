import type { HttpResponse } from "../../../src/model/transport.ts";
import type { ResourceType } from "../catalog.ts";
import type { KubeObject } from "../objects.ts";
import { ApiError, badRequest, conflict, detailsOf, invalid } from "./errors.ts";
import { evict } from "./eviction.ts";
import { patched } from "./patches.ts";
import type { DeleteOptions, Registry } from "./registry.ts";
import { type ApiRequest, bodyOf, json, present } from "./request.ts";

const RETURNED_WHEN_DELETED = new Set([
  "pods",
  "services",
  "serviceaccounts",
  "persistentvolumes",
  "persistentvolumeclaims",
  "volumeattachments",
]);
const SUCCESS = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success" };

function deleteOptionsOf(request: ApiRequest): DeleteOptions {
  const { query, http, subresource } = request;
  const dryRun = query.getAll("dryRun");
  if (subresource === "eviction") return { dryRun, ...bodyOf<{ deleteOptions?: object }>(request).deleteOptions };
  // With a body, the query is ignored, and a dry run asked for there deletes for real.
  if (http.body) return bodyOf(request);
  const grace = query.get("gracePeriodSeconds");
  return { dryRun, gracePeriodSeconds: grace === null ? undefined : Number(grace) };
}

export function isDryRun(request: ApiRequest): boolean {
  if (request.verb !== "delete" && request.subresource !== "eviction") return request.query.has("dryRun");
  try {
    return Boolean(deleteOptionsOf(request).dryRun?.length);
  } catch {
    return false;
  }
}

function remove(registry: Registry, type: ResourceType, request: ApiRequest, current: KubeObject): HttpResponse {
  const last = registry.delete(type.id, current, deleteOptionsOf(request));
  if (last.metadata.deletionTimestamp || RETURNED_WHEN_DELETED.has(type.id)) {
    return json(200, present(request, type, last));
  }
  return json(200, { ...SUCCESS, details: { ...detailsOf(type, last.metadata.name), uid: last.metadata.uid } });
}

function replacement(type: ResourceType, request: ApiRequest, current: KubeObject): KubeObject {
  if (request.verb === "patch") {
    return patched(type, current, request.http.headers["content-type"] ?? "", bodyOf(request));
  }
  const given = bodyOf<KubeObject>(request);
  const { name, uid } = current.metadata;
  if (given.metadata?.uid && given.metadata.uid !== uid) {
    throw conflict(type, name, `Precondition failed: UID in precondition: ${given.metadata.uid}`);
  }
  if (type.custom && !given.metadata?.resourceVersion) {
    throw invalid(type, name, "metadata.resourceVersion", "Invalid value: 0: must be specified for an update");
  }
  return given;
}

export function write(registry: Registry, type: ResourceType, request: ApiRequest): HttpResponse {
  const { verb, name, namespace, subresource } = request;
  const dryRun = isDryRun(request);
  if (verb === "create" && !name) {
    const given = bodyOf<KubeObject>(request);
    if (namespace && (given.metadata?.namespace ?? namespace) !== namespace) {
      throw badRequest("the namespace of the provided object does not match the namespace sent on the request");
    }
    const created = registry.create(type.id, { ...given, metadata: { ...given.metadata, namespace } }, { dryRun });
    return json(201, present(request, type, created));
  }
  if (!name || (verb === "create") !== (subresource === "eviction")) {
    throw new ApiError(405, "MethodNotAllowed", "the server does not allow this method on the requested resource", {});
  }
  if (subresource === "eviction") registry.requireOpenNamespace(type.id, namespace ?? "", name);
  const current = registry.require(type.id, request.key);
  if (verb === "delete") return remove(registry, type, request, current);
  if (subresource === "eviction") {
    if (bodyOf<KubeObject>(request).metadata?.name !== name) {
      throw badRequest("name in URL does not match name in Eviction object");
    }
    evict(registry, current, deleteOptionsOf(request));
    return json(201, { ...SUCCESS, code: 201 });
  }
  const updated = registry.update(type.id, current, replacement(type, request, current), { subresource, dryRun });
  return json(200, present(request, type, updated));
}
