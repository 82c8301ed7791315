// Where an object that is being deleted stands.

import {
  applyCommand,
  command,
  type Diagnosis,
  formatDuration,
  type Hold,
  type Observation,
  type Resource,
} from "../../../src/model/index.ts";
import type { ApiResource } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { forceableOn, isRetainedVolume, mayBeDropped } from "../finalizers/names.ts";
import { memberOf } from "../ownership/members.ts";
import { timeOf } from "./identity.ts";
import { kubectl } from "./kubectl.ts";
import { idOf, isDeleting, type KubeObject } from "./shapes.ts";

const FINALIZER_GRACE_MS = 5000;

/** NaN, which is neither more nor less than anything, unless it is being deleted. */
export function deletingForMs(context: KubernetesContext, { metadata }: KubeObject): number {
  return context.cloudTime() - Date.parse(metadata.deletionTimestamp ?? "");
}

/** A finalizer is worth naming only once its controller has had a moment. */
export function isJustDeleted(context: KubernetesContext, object: KubeObject): boolean {
  return Math.abs(deletingForMs(context, object)) < FINALIZER_GRACE_MS;
}

/** The flags that go on without its controller. */
function lastResort(context: KubernetesContext, resource: ApiResource, object: KubeObject): string {
  const { force, action } = context.options;
  const { address } = memberOf(context, resource, object);
  const forceable = forceableOn({ resource, object });
  const isForceUntried = !force || action === "free";
  const droppable = (object.metadata.finalizers ?? []).filter(
    (name) => mayBeDropped(name) && !(isForceUntried && forceable.includes(name)),
  );
  const flags = droppable.flatMap((name) => ["--drop-finalizer", name]);
  const isRetained = isRetainedVolume({ resource, object });
  const effect = isRetained
    ? "removes its finalizer once no attachment names the volume"
    : "deletes what it made in the cloud, and then removes its finalizer";
  const forcing = `. If it is gone for good, ${applyCommand(address, "--force")} ${effect}`;
  const byHand = forceable.every(mayBeDropped)
    ? ""
    : `. Otherwise, once no attachment names the volume, remove the attacher's finalizer with ${command(...kubectl(context.scope, "edit", resource, object.metadata))}`;
  const dropping = `. If it is gone for good, add ${command(...flags)} to a teardown apply or free, which may leave behind what it would have cleaned up`;
  const unforced = `. --force removes it only where teardown can read the cloud, and no other object shares its resource there${byHand}`;
  return `${forceable.length === 0 ? "" : isForceUntried || isRetained ? forcing : unforced}${flags.length > 0 ? dropping : ""}`;
}

export function finalizerHold(context: KubernetesContext, resource: ApiResource, object: KubeObject): Hold | undefined {
  const { metadata } = object;
  if (!isDeleting(object) || !metadata.finalizers?.length || isJustDeleted(context, object)) return undefined;
  return {
    code: "finalizer",
    reason: `it is being deleted, but the finalizer ${metadata.finalizers.join(", ")} has not been removed`,
    remedy: `bring back the controller that owns the finalizer (see ${command(...kubectl(context.scope, "describe", resource, metadata))})${lastResort(context, resource, object)}`,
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

/** Its deletion has taken longer than `--stale-after`. */
export function isOverdue(object: KubeObject, context: KubernetesContext): boolean {
  return deletingForMs(context, object) >= context.options.staleAfterMs;
}

export function overdueDiagnosis(object: KubeObject, context: KubernetesContext, hold?: Hold): Diagnosis[] {
  if (!isOverdue(object, context)) return [];
  const evidence = `terminating for ${formatDuration(deletingForMs(context, object))}${hold ? `: ${hold.reason}` : ""}`;
  return [{ about: idOf(object), trouble: "broken", evidence, since: timeOf(object.metadata.deletionTimestamp) }];
}

/** A kind's `diagnose`: the objects whose deletion is overdue, and what holds each. */
export function diagnoseOverdue<Raw extends { readonly hold: Hold | undefined }>(
  objectOf: (raw: Raw) => KubeObject,
): (resources: readonly Resource<Raw>[], context: KubernetesContext) => Promise<Diagnosis[]> {
  return async (resources, context) =>
    resources.flatMap(({ raw }) => overdueDiagnosis(objectOf(raw), context, raw.hold));
}
