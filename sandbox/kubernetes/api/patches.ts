import { isDeepStrictEqual } from "node:util";
import type { ResourceType } from "../catalog.ts";
import type { KubeObject } from "../objects.ts";
import { ApiError, badRequest } from "./errors.ts";

type Container = Record<string, unknown>;

interface Operation {
  readonly op: string;
  readonly path: string;
  readonly value?: unknown;
}

/** A JSON Patch that does not fit the object. The real API does not say which operation failed, either. */
export class PatchMismatch extends ApiError {
  constructor() {
    super(422, "Invalid", "the server rejected our request due to an error in our request", {});
  }
}

function isRecord(value: unknown): value is Container {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function merge(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) merged.delete(name);
    else merged.set(name, merge(merged.get(name), value));
  }
  return Object.fromEntries(merged);
}

function child(parent: unknown, name: string): unknown {
  const present = typeof parent === "object" && parent !== null && Object.hasOwn(parent, name);
  return present ? (parent as Container)[name] : undefined;
}

function perform(document: unknown, { op, path, value }: Operation): void {
  const names = String(path)
    .split("/")
    .slice(1)
    .map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
  const last = names.pop() ?? "";
  const parent = names.reduce(child, document);
  if (typeof parent !== "object" || parent === null) throw new PatchMismatch();
  const current = child(parent, last);
  if (op === "test") {
    if (!isDeepStrictEqual(current ?? null, value ?? null)) throw new PatchMismatch();
    return;
  }
  if (!["add", "replace", "remove"].includes(op)) throw new PatchMismatch();
  if (Array.isArray(parent)) {
    const index = last === "-" ? parent.length : Number(last);
    if (!(index < parent.length + (op === "add" ? 1 : 0))) throw new PatchMismatch();
    parent.splice(index, op === "add" ? 0 : 1, ...(op === "remove" ? [] : [value]));
  } else if (op !== "remove") {
    // The API server's patch library lets `replace` add a missing member.
    (parent as Container)[last] = value;
  } else if (current === undefined) throw new PatchMismatch();
  else delete (parent as Container)[last];
}

export function patched(type: ResourceType, object: KubeObject, contentType: string, patch: unknown): KubeObject {
  const format = contentType.split(";")[0];
  if (format === "application/json-patch+json") {
    if (!Array.isArray(patch)) throw badRequest("error decoding patch: a JSON Patch is an array");
    const document = structuredClone(object);
    for (const operation of patch) perform(document, operation);
    return document;
  }
  const strategic = format === "application/strategic-merge-patch+json" && !type.custom;
  if (format !== "application/merge-patch+json" && !strategic) {
    throw new ApiError(415, "UnsupportedMediaType", "the body of the request was in an unknown format");
  }
  if (!isRecord(patch)) throw badRequest("error decoding patch: a merge patch is an object");
  return merge(object, patch) as KubeObject;
}
