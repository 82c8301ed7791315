// What every kind does alike: describing, reading, selecting and deleting its objects.
import {
  type Address,
  CloudError,
  command,
  formatDuration,
  type Hold,
  type Observation,
  type Part,
  PROTECT_TAG,
  type Resource,
  type ResourceRef,
  type Sighting,
  type TagFilter,
} from "../../src/model/index.ts";
import { hasReason } from "./api/errors.ts";
import { type ApiResource, objectPath, qualifiedName, type Selection } from "./api/paths.ts";
import { isValidId, type Look } from "./cluster.ts";
import { idOf, isDeleting, type KubeObject, type Metadata } from "./objects.ts";
import type { ObjectType } from "./types.ts";
import { trimMetadata } from "./view.ts";

export type Describe<T, Raw> = (objects: readonly T[], look: Look) => Promise<Resource<Raw>[]> | Resource<Raw>[];

const FINALIZER_GRACE_MS = 5000;
const LABEL_KEY = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

/** The fields that come from an object's metadata. */
export function identify(kind: string, object: KubeObject): Omit<Resource, "raw"> {
  const { name, uid, labels, annotations, creationTimestamp } = object.metadata;
  const protect = annotations?.[PROTECT_TAG];
  return {
    kind,
    id: idOf(object),
    uid,
    name,
    tags: protect === undefined ? labels : { ...labels, [PROTECT_TAG]: protect },
    createdAt: creationTimestamp ? Date.parse(creationTimestamp) : undefined,
  };
}

export function partOfNamespace(look: Look, part: Address, { namespace = "" }: Metadata): Part {
  const owner = look.address("namespace", namespace);
  return { type: "part", part, owner, when: "before", reason: "a namespace is emptied in order before it is deleted" };
}

/** Adds a tombstone for each id that a consistent list lacks. */
export function withTombstones<Raw>(ids: readonly string[], found: readonly Resource<Raw>[]): Sighting<Raw>[] {
  const live = new Set(found.map(({ id }) => id));
  return [...found, ...ids.filter((id) => !live.has(id)).map((id) => ({ id, gone: true as const }))];
}

/** A kind's `read`, `named` and `tagged`. */
export function readers<T extends KubeObject, Raw>(
  type: ObjectType<T>,
  describe: Describe<T, Raw>,
): {
  read(refs: readonly ResourceRef[], look: Look): Promise<Sighting<Raw>[]>;
  named(names: readonly string[], look: Look): Promise<Resource<Raw>[]>;
  tagged(filter: TagFilter, look: Look): Promise<Resource<Raw>[]>;
} {
  const select = async (selection: Selection, look: Look): Promise<Resource<Raw>[]> =>
    describe((await look.client.api.list<T>(type, { ...selection, trim: trimMetadata })).items, look);
  return {
    async read(refs, look) {
      const ids = refs.map(({ id }) => id).filter((id) => isValidId(type, id));
      return withTombstones(ids, await describe([...(await look.client.get(look, type, ids)).values()], look));
    },
    async named(names, look) {
      const [name, ...others] = names.filter((each) => type.namespaced && isValidId({ namespaced: false }, each));
      if (name === undefined) return [];
      return select(others.length > 0 ? {} : { fields: { "metadata.name": name } }, look);
    },
    async tagged(filter, look) {
      const terms = Object.entries(filter).map(([key, values]) => ({
        key,
        values: values.filter((value) => LABEL_VALUE.test(value)),
      }));
      // What cannot be a label matches nothing, and must not reach the selector's syntax.
      if (terms.length === 0 || terms.some(({ key, values }) => !LABEL_KEY.test(key) || values.length === 0)) return [];
      const written = terms.map(({ key, values }) =>
        values.length === 1 ? `${key}=${values[0]}` : `${key} in (${values.join(",")})`,
      );
      return select({ labelSelector: written.join(",") }, look);
    },
  };
}

/** Sends a write that carries a uid precondition. Its failure means that ours is gone and a namesake is there. */
export async function unlessReplaced(write: Promise<unknown>): Promise<void> {
  try {
    await write;
  } catch (error) {
    throw hasReason(error, "Conflict") && /\buid\b/i.test(error.message)
      ? new CloudError("gone", error.message)
      : error;
  }
}

export function deleteObject(
  look: Look,
  resource: ApiResource,
  { metadata }: KubeObject,
  options: { readonly gracePeriodSeconds?: number } = {},
): Promise<void> {
  const body = {
    apiVersion: "v1",
    kind: "DeleteOptions",
    preconditions: { uid: metadata.uid },
    // A Job's default is to orphan its pods.
    propagationPolicy: "Background",
    ...options,
  };
  const path = objectPath(resource, metadata);
  return unlessReplaced(look.client.api.request({ method: "DELETE", path, name: metadata.name, body }));
}

/** Changes an object only if it is still exactly as it was read. A conflict is transient: read it and decide again. */
export async function patchObject(
  look: Look,
  resource: ApiResource,
  { metadata }: KubeObject,
  change: { readonly spec: object; readonly annotations?: Readonly<Record<string, string>> },
): Promise<void> {
  const { uid, resourceVersion, name } = metadata;
  const body = { metadata: { uid, resourceVersion, annotations: change.annotations }, spec: change.spec };
  await look.client.api.request({ method: "PATCH", path: objectPath(resource, metadata), name, body });
}

/** The words of a kubectl command about one object. */
export function kubectl(
  scope: string,
  verb: string,
  resource: ApiResource,
  { name, namespace }: Pick<Metadata, "name" | "namespace">,
  ...rest: readonly string[]
): string[] {
  const within = namespace ? ["-n", namespace] : [];
  return ["kubectl", "--context", scope, ...within, verb, qualifiedName(resource), name, ...rest];
}

export function applyCommand(address: Address, ...flags: readonly string[]): string {
  return command("teardown", "apply", address, ...flags);
}

/** NaN, which is neither more nor less than anything, unless it is being deleted. */
export function deletingForMs(look: Look, { metadata }: KubeObject): number {
  return look.clock.now() - Date.parse(metadata.deletionTimestamp ?? "");
}

/** A finalizer is worth naming only once its controller has had a moment. */
export function isJustDeleted(look: Look, object: KubeObject): boolean {
  return Math.abs(deletingForMs(look, object)) < FINALIZER_GRACE_MS;
}

export function finalizerHold(look: Look, resource: ApiResource, object: KubeObject): Hold | undefined {
  const { metadata } = object;
  if (!isDeleting(object) || !metadata.finalizers?.length || isJustDeleted(look, object)) return undefined;
  return {
    code: "finalizer",
    reason: `it is being deleted, but the finalizer ${metadata.finalizers.join(", ")} has not been removed`,
    remedy:
      "bring back the controller that owns the finalizer, since removing it by hand skips that controller's " +
      `clean-up; see ${command(...kubectl(look.scope, "describe", resource, metadata))}`,
  };
}

export function observeDeletion(object: KubeObject, hold: Hold | undefined): Observation {
  if (hold) return { state: "held", hold };
  if (!isDeleting(object)) return { state: "ready" };
  const { finalizers = [] } = object.metadata;
  return {
    state: "moving",
    detail: finalizers.length > 0 ? `waiting for the finalizer ${finalizers.join(", ")}` : "terminating",
  };
}

/** Evidence for `scan`, once a deletion has taken longer than `--stale-after`. */
export function overdueDeletion(object: KubeObject, look: Look): string | undefined {
  const waitedMs = deletingForMs(look, object);
  return waitedMs >= look.options.staleAfterMs ? `terminating for ${formatDuration(waitedMs)}` : undefined;
}

/** A kind's `leaked`: the objects whose deletion is overdue, and what holds each. */
export function overdue<T extends KubeObject, Raw extends { readonly hold?: Hold | undefined }>(
  type: ObjectType<T>,
  describe: Describe<T, Raw>,
): (look: Look) => Promise<Resource<Raw>[]> {
  return async (look) => {
    const late = (await look.client.all(look, type)).filter((object) => overdueDeletion(object, look));
    const waited = new Map(late.map((object) => [idOf(object), overdueDeletion(object, look)]));
    return (await describe(late, look)).map((resource) => ({
      ...resource,
      evidence: [waited.get(resource.id), resource.raw.hold?.reason].filter(Boolean).join(": "),
    }));
  };
}
