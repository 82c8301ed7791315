// Whether a pod has got going, and if not, what it is waiting for.

import {
  applyCommand,
  command,
  formatDuration,
  freeCommand,
  type Hold,
  type Observation,
} from "../../../src/model/index.ts";
import { moving, REACHED } from "../../kit/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { describeReadiness } from "../nodes/health.ts";
import { isLocal } from "../nodes/local-volumes.ts";
import { kubectl } from "../objects/kubectl.ts";
import { CLAIMS, NODES, PODS, VOLUMES } from "../objects/resource-types.ts";
import { idOf, isDeleting, isReady, type Node, type Pod, volumeNamesOf } from "../objects/shapes.ts";
import { attachmentsOfPods, waitFor } from "./attachments.ts";
import { hasReturned } from "./returning.ts";
import { canStillRun, claimIdsOf, isDaemonOrMirror } from "./spec.ts";

// Long enough to attach a disk and pull an image.
const USUAL_START_MS = 2 * 60_000;
// A replacement may have spent minutes waiting for its disk, so a run that comes later still watches it start.
const LONGEST_START_MS = 10 * 60_000;
const USUAL_WAITS = ["ContainerCreating", "PodInitializing"];

function seeItsEvents(pod: Pod, { scope }: KubernetesContext): string {
  return `see ${command(...kubectl(scope, "describe", PODS, pod.metadata))}`;
}

function ageOf({ metadata }: Pod, context: KubernetesContext): number {
  return context.cloudTime() - Date.parse(metadata.creationTimestamp ?? "");
}

/** The scheduler's or the kubelet's own word that the pod cannot start. */
function startHold(pod: Pod, context: KubernetesContext): Hold | undefined {
  const remedy = seeItsEvents(pod, context);
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unscheduled) {
    const reason = `the pod ${idOf(pod)} cannot be scheduled: ${(unscheduled.message ?? unscheduled.reason)?.slice(0, 300)}`;
    return { code: "unschedulable", reason, remedy: `make room for it on another node; ${remedy}` };
  }
  const failure = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])]
    .map(({ state }) => state?.waiting?.reason)
    .find((reason) => reason && !USUAL_WAITS.includes(reason));
  return failure ? { code: "not-starting", reason: `the pod ${idOf(pod)} is in ${failure}`, remedy } : undefined;
}

/** Its data is on that node, so a replacement could start nowhere else. */
async function localVolumeHold(pod: Pod, node: Node, context: KubernetesContext): Promise<Hold | undefined> {
  const ephemeral = new Set(pod.spec?.volumes?.map(({ name, ephemeral }) => ephemeral && `${idOf(pod)}-${name}`));
  const lasting = claimIdsOf(pod).filter((id) => !ephemeral.has(id));
  const claims = await context.client.get(context, CLAIMS, lasting);
  const names = volumeNamesOf(claims);
  const volumes = await context.client.get(context, VOLUMES, names);
  const local = [...volumes.values()].find((volume) => isLocal(context, volume));
  if (!local) return undefined;
  const reason = `its volume ${idOf(local)} is on the node ${idOf(node)}, which is not Ready, so it can run nowhere else`;
  return { code: "local-volume", reason, remedy: "repair the node, or restore the data to a new PVC" };
}

/** Where a pod stands whose node is not Ready. Undefined if that node is in order. */
export async function strandingOf(pod: Pod, context: KubernetesContext): Promise<Observation | undefined> {
  const nodeName = pod.spec?.nodeName;
  if (!nodeName || !canStillRun(pod)) return undefined;
  const node = (await context.client.get(context, NODES, [nodeName])).get(nodeName);
  if (!node) return moving(`its node ${nodeName} has been deleted, and Kubernetes collects it within a minute`);
  if (isReady(node)) return undefined;
  const local = await localVolumeHold(pod, node, context);
  if (local) return { state: "stuck", hold: local };
  const heldBy = context.address("node", nodeName);
  const reason = `the pod ${idOf(pod)} is on ${nodeName}, and ${describeReadiness(node)}`;
  const isTied = !isDeleting(pod) && (isDaemonOrMirror(pod) || hasReturned(pod, node));
  const remedy = isTied
    ? `a fence would not move it from that node, so repair the node, or remove it with ${applyCommand(heldBy)}`
    : `repair the node, or fence it with ${freeCommand(heldBy)}`;
  return { state: "held", hold: { code: "node-unreachable", heldBy, reason, remedy } };
}

async function attachmentHold(pod: Pod, context: KubernetesContext): Promise<Hold | undefined> {
  const attachment = (await attachmentsOfPods([pod], context))(pod).find((each) => waitFor(pod, each));
  const wait = attachment && waitFor(pod, attachment);
  // A kubelet reports a volume in use for some seconds after its last pod there has gone.
  if (!wait || (attachment.state.users.length === 0 && ageOf(pod, context) < USUAL_START_MS)) return undefined;
  const remedy = `to see what uses it there, run ${command("teardown", "explain", wait.on)}`;
  return { code: "volume-elsewhere", heldBy: wait.on, reason: wait.reason, remedy };
}

/** `reached` once the pod runs, or has run to its end. */
export async function startOf(pod: Pod, context: KubernetesContext): Promise<Observation> {
  const stranding = await strandingOf(pod, context);
  if (stranding) return stranding;
  const isPending = (pod.status?.phase ?? "Pending") === "Pending";
  const hold = startHold(pod, context) ?? (isPending ? await attachmentHold(pod, context) : undefined);
  if (hold) return { state: "held", hold };
  if (!isPending) return REACHED;
  const ageMs = ageOf(pod, context);
  if (ageMs < (context.phase === "plan" ? LONGEST_START_MS : USUAL_START_MS))
    return moving(`the pod ${idOf(pod)} is starting`);
  const reason = `the pod ${idOf(pod)} is Pending, and was created ${formatDuration(ageMs)} ago`;
  return { state: "held", hold: { code: "not-starting", reason, remedy: seeItsEvents(pod, context) } };
}

/** For a pod that is not Ready: why not. */
export async function readinessOfPod(pod: Pod, context: KubernetesContext): Promise<Observation> {
  const start = await startOf(pod, context);
  if (start.state !== "reached") return start;
  const reason = `the pod ${idOf(pod)} is running, but is not Ready`;
  if (ageOf(pod, context) < USUAL_START_MS) return moving(reason);
  return { state: "held", hold: { code: "not-ready", reason, remedy: seeItsEvents(pod, context) } };
}
