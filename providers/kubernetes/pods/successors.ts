// Which pod does the work of one that has gone. `free` watches until that one runs.

import type { Observation, ResourceRef } from "../../../src/model/index.ts";
import { moving, REACHED } from "../../kit/index.ts";
import { unlessForbidden } from "../api/errors.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { byNamespace, type ObjectType, PODS } from "../objects/resource-types.ts";
import { idOf, isDeleting, type KubeObject, type Pod } from "../objects/shapes.ts";
import { canStillRun, claimIdsOf, controllerOf, isDaemonOrMirror } from "./spec.ts";
import { startOf, strandingOf } from "./starting.ts";

/** What a plan remembers of a pod, to know its successor by. */
export type Trace = {
  readonly id: string;
  readonly uid: string;
  readonly owner: { readonly kind: string; readonly name: string; readonly uid: string } | null;
  readonly hasClaims: boolean;
};

interface Workload extends KubeObject {
  readonly spec?: { readonly replicas?: number; readonly ordinals?: { readonly start?: number } };
}

const workloadType = (group: string, plural: string): ObjectType<Workload> => ({
  group,
  version: "v1",
  plural,
  namespaced: true,
  wakes: [],
});

const SCALED: Readonly<Record<string, ObjectType<Workload>>> = {
  "apps/v1 ReplicaSet": workloadType("apps", "replicasets"),
  "apps/v1 StatefulSet": workloadType("apps", "statefulsets"),
  "v1 ReplicationController": workloadType("", "replicationcontrollers"),
};

export function traceOf(pod: Pod): Trace {
  const found = isDaemonOrMirror(pod) ? undefined : controllerOf(pod);
  const owner = found ? { kind: `${found.apiVersion} ${found.kind}`, name: found.name, uid: found.uid } : null;
  return { id: idOf(pod), uid: pod.metadata.uid, owner, hasClaims: claimIdsOf(pod).length > 0 };
}

export function namespaceOf({ id }: Pick<Trace, "id">): string {
  return id.slice(0, id.indexOf("/"));
}

function keepsNames({ owner }: Trace): boolean {
  return owner?.kind.endsWith(" StatefulSet") ?? false;
}

export function youngestFirst(pods: readonly Pod[]): Pod[] {
  const createdAt = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp ?? "");
  return pods.toSorted((a, b) => createdAt(b) - createdAt(a));
}

/** Whether its controller still wants a pod in its place. Undefined if that cannot be told. */
async function isWanted(
  { id, owner }: Trace,
  siblings: number,
  byName: boolean,
  context: KubernetesContext,
): Promise<boolean | undefined> {
  const type = SCALED[owner?.kind ?? ""];
  if (!owner || !type) return undefined;
  const key = `${namespaceOf({ id })}/${owner.name}`;
  const found = await unlessForbidden(context.client.get(context, type, [key], { fresh: true }));
  if (!found) return undefined;
  const workload = found.get(key);
  if (workload?.metadata.uid !== owner.uid || isDeleting(workload)) return false;
  const { replicas = 1, ordinals } = workload.spec ?? {};
  if (!byName) return siblings < replicas;
  return Number(id.slice(id.lastIndexOf("-") + 1)) < (ordinals?.start ?? 0) + replicas;
}

/** Held, if its controller is short of a pod. `byName` asks about this very pod of a StatefulSet, and not its count. */
export async function unreplaced(
  trace: Trace,
  siblings: number,
  context: KubernetesContext,
  byName = false,
): Promise<Observation | undefined> {
  const isLikely = keepsNames(trace) || (trace.hasClaims && siblings === 0);
  if (!((await isWanted(trace, siblings, byName, context)) ?? isLikely)) return undefined;
  const reason = `the pod ${trace.id} is gone, but ${trace.owner?.name} has not created a replacement`;
  const remedy = "see the events of that controller, which may be waiting for its other pods or for a quota";
  return { state: "held", hold: { code: "not-replaced", reason, remedy } };
}

async function successionOf(
  trace: Trace,
  neighbours: readonly Pod[],
  context: KubernetesContext,
): Promise<Observation> {
  const { id, uid, owner } = trace;
  const namesake = neighbours.find((pod) => idOf(pod) === id);
  if (namesake?.metadata.uid === uid && isDeleting(namesake))
    return (await strandingOf(namesake, context)) ?? moving(`the pod ${id} is terminating`);
  if (namesake) return startOf(namesake, context);
  if (!owner) return REACHED;
  const siblings = neighbours.filter(
    (pod) => canStillRun(pod) && !isDeleting(pod) && traceOf(pod).owner?.uid === owner.uid,
  );
  const missing = await unreplaced(trace, siblings.length, context, keepsNames(trace));
  if (missing) return missing;
  // Several may have been replaced at once, and nothing says which is this one's.
  const candidates = keepsNames(trace) ? [] : youngestFirst(siblings);
  const newest = candidates.filter(({ status }, index) => index === 0 || status?.phase === "Pending");
  return mostUrgent(await Promise.all(newest.map((pod) => startOf(pod, context))));
}

const URGENCY: readonly Observation["state"][] = ["stuck", "held", "moving"];

export function mostUrgent(all: readonly Observation[]): Observation {
  return URGENCY.flatMap((state) => all.find((each) => each.state === state) ?? [])[0] ?? REACHED;
}

/** For a kind whose `data` has the traces of the pods that it serves, as `pods`: whether those or their successors run. */
export async function podsMovedOn({ planned }: ResourceRef, context: KubernetesContext): Promise<Observation> {
  const traces = (planned?.pods ?? []) as readonly Trace[];
  const pods = await context.client.find(context, byNamespace(PODS), traces.map(namespaceOf));
  const all = await Promise.all(traces.map((each) => successionOf(each, pods.get(namespaceOf(each)) ?? [], context)));
  return mostUrgent(all);
}
