// With force, the disk is detached in its cloud, and only then is the attacher's finalizer removed.

import { deleted, type Fact, type Lookup, type Options, type Resource } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { stoppedBy } from "../api/errors.ts";
import { isProvedOff, whyNotFound } from "../cloud/lookups.ts";
import { machineBeside } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { isOutOfService } from "../nodes/removal-marks.ts";
import { ATTACHMENTS } from "../objects/resource-types.ts";
import { isDeleting, isReady } from "../objects/shapes.ts";
import { setFinalizers } from "../objects/writing.ts";
import { attacherHold, usesOnItsNode, withoutAttacher } from "./attachment-holds.ts";
import { notFenced, whyNotDetached } from "./attachment-proof.ts";
import type { AttachmentState } from "./attachment-state.ts";

/** The machine that is slow to let go of the disk. The next rung would force that, under whatever still writes. */
export function machineSlowToDetach(
  context: KubernetesContext,
  { node, disk, machineId }: AttachmentState,
  link: Lookup | undefined,
): string | undefined {
  const isBusy = link?.state === "found" && link.resource.status === "busy";
  return isBusy && node && !isOutOfService(node) ? machineBeside(context, disk, machineId) : undefined;
}

/** It has been asked to go, and a node that will not be fenced has the volume in use all the same. */
function isInUseAgain(state: AttachmentState): boolean {
  return (
    isDeleting(state.attachment) && state.node !== undefined && isReady(state.node) && usesOnItsNode(state).length > 0
  );
}

export function slowDetachFacts(state: AttachmentState, machine: Lookup | undefined, { stale }: Options): Fact[] {
  if (machine?.state === "absent" || !machine || isProvedOff(machine) || !state.node) return [];
  const why = machine.state === "found" ? `${machine.address} is running` : whyNotFound(machine);
  const fact = notFenced(
    state,
    `${state.handle} is not detaching, which happens when it is still mounted`,
    why,
    machine,
  );
  // A plan that removes the node too may have yet to drain or fence it.
  const mayPass = !isReady(state.node) || usesOnItsNode(state).length > 0;
  return [{ ...fact, leaves: stale, ...(mayPass && { heldBy: state.nodeAddress, unlessHolderGoes: true }) }];
}

export function forceFacts(raw: AttachmentState, link: Lookup | undefined): Fact[] {
  if (link?.state !== "found" || isInUseAgain(raw)) return [];
  const released = { address: raw.address, goal: "released" };
  const detached = deleted(link.address);
  const askFirst = "the attacher is asked first";
  return [
    { type: "requires", step: deleted(raw.address), first: released, reason: askFirst },
    { type: "order", step: detached, first: released, reason: askFirst },
    {
      type: "requires",
      step: deleted(raw.address),
      first: detached,
      standby: true,
      reason: "the finalizer stays until the cloud shows the disk detached",
    },
  ];
}

async function proveDetached(state: AttachmentState, context: KubernetesContext): Promise<void> {
  const why = whyNotDetached(state, await lookUp(context, [state.disk, state.cloudLink]));
  if (!why) return;
  const hold = attacherHold(state, context.options);
  const reason = `${hold.reason}, and nothing proves that the disk is detached: ${why}`;
  throw stoppedBy({ ...hold, code: "detach-unproved", reason });
}

export async function removeAttacherFinalizer(
  { raw }: Resource<AttachmentState>,
  context: KubernetesContext,
): Promise<void> {
  await proveDetached(raw, context);
  await setFinalizers(context, ATTACHMENTS, raw.attachment, withoutAttacher(raw.attachment));
}
