import { type Address, type Fact, hasProtectTag, type Waits } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { identityOf } from "../objects/identity.ts";
import { CLAIMS, VOLUMES } from "../objects/resource-types.ts";
import { idOf, type Pod, volumeNamesOf } from "../objects/shapes.ts";
import { type AttachmentState, attachmentsOfVolumes } from "../storage/attachment-state.ts";
import { claimIdsOf, controllerOf } from "./spec.ts";

export interface PodAttachment {
  readonly claim: string;
  readonly volume: string;
  readonly state: AttachmentState;
  readonly isShareable: boolean;
  /** The pod is among its users. */
  readonly isUsed: boolean;
}

/** An attachment goes with the last of the pods that share it, unless a replacement has come by then. */
function sharedUseFacts(
  address: Address,
  volume: string,
  { attachment, address: heldBy, users }: AttachmentState,
): Fact[] {
  const reason = `the volume ${volume} is detached from ${attachment.spec.nodeName} once the last of its ${users.length} pods there has gone`;
  if (!hasProtectTag(identityOf("volumeattachment", attachment).tags))
    return [{ type: "warns", address, code: "volume-may-move", message: reason, unless: heldBy }];
  const onlyWith = users.map((user) => user.address);
  const remedy = `leave out one of those pods, or stop protecting ${heldBy}`;
  return [{ type: "blocks", address, heldBy, onlyWith, code: "needed-by-kept", reason, remedy }];
}

/** The attachments of each pod's volumes, on whichever node. */
export async function attachmentsOfPods(
  pods: readonly Pod[],
  context: KubernetesContext,
): Promise<(pod: Pod) => PodAttachment[]> {
  const claims = await context.client.get(context, CLAIMS, pods.flatMap(claimIdsOf));
  const names = volumeNamesOf(claims);
  const [volumes, attachments] = await Promise.all([
    context.client.get(context, VOLUMES, names),
    attachmentsOfVolumes(context, names),
  ]);
  return (pod) =>
    claimIdsOf(pod).flatMap((claim) => {
      const volume = claims.get(claim)?.spec?.volumeName ?? "";
      const isShareable = volumes.get(volume)?.spec.accessModes?.some((mode) => mode.endsWith("Many")) ?? false;
      return (attachments.get(volume) ?? []).map(({ raw: state }) => {
        // A StatefulSet may since have made its namesake on another node.
        const isUsed = state.users.some((user) => user.pod.metadata.uid === pod.metadata.uid);
        return { claim, volume, state, isShareable, isUsed };
      });
    });
}

/** The attachment is on another node, and keeps the volume from this pod. */
export function waitFor(
  pod: Pod,
  { volume, state, isShareable, isUsed }: PodAttachment,
): Pick<Waits, "on" | "reason"> | undefined {
  const { nodeName } = state.attachment.spec;
  if (isUsed || pod.status?.phase !== "Pending" || nodeName === pod.spec?.nodeName || isShareable) return undefined;
  return { on: state.address, reason: `the volume ${volume} is still attached to ${nodeName}` };
}

function soleUseFacts(pod: Pod, { claim, volume, state }: PodAttachment, context: KubernetesContext): Fact[] {
  const address = context.address("pod", idOf(pod));
  const reason = "a volume is detached once its last pod is gone";
  const part: Fact = {
    type: "part",
    part: state.address,
    owner: address,
    when: "after",
    implicit: true,
    volatile: true,
    reason,
  };
  if (!controllerOf(pod)) return [part];
  const message = `the volume ${volume} is detached from ${state.attachment.spec.nodeName}, unless the controller of ${idOf(pod)} starts it there again`;
  return [
    { ...part, inheritableWhile: context.address("pvc", claim) },
    { type: "warns", address, code: "volume-may-move", message, unless: state.address },
  ];
}

/** Whether the attachment goes with the pod, or keeps its volume from it. */
export function attachmentFacts(pod: Pod, each: PodAttachment, context: KubernetesContext): Fact[] {
  const { volume, state, isUsed } = each;
  const [address, wait] = [context.address("pod", idOf(pod)), waitFor(pod, each)];
  if (!isUsed) return wait ? [{ type: "waits", address, ...wait }] : [];
  const facts = state.users.length === 1 ? soleUseFacts(pod, each, context) : sharedUseFacts(address, volume, state);
  if (state.node || context.options.action !== "free") return facts;
  // The pod itself is collected soon, but its replacement will wait for the volume.
  const reason = `the volume ${volume} is attached to the deleted node ${pod.spec?.nodeName}`;
  return [...facts, { type: "waits", address, on: state.address, reason }];
}
