import {
  applyCommand,
  CloudError,
  command,
  defineKind,
  deleted,
  type Fact,
  type Hold,
  type Lookup,
  type Observation,
  type Options,
  type Resource,
} from "../../../src/model/index.ts";
import { hasReason } from "../api/errors.ts";
import { objectPath } from "../api/paths.ts";
import { cloudLinkOf, notFenced, unprovedAmong, whyNotDetached } from "../attachment-proof.ts";
import { type AttachmentState, describeAttachments } from "../attachment-state.ts";
import { isProvedOff, lookUp, machineBeside, whyNotFound } from "../cloud.ts";
import type { Cluster, Look } from "../cluster.ts";
import { refuseOtherNames } from "../names.ts";
import { isReporting } from "../node-health.ts";
import { type Attachment, idOf, isDeleting, isOutOfService, isReady } from "../objects.ts";
import { needs } from "../permissions.ts";
import { deleteObject, kubectl, observeDeletion, readers } from "../resources.ts";
import { ATTACHMENTS, ATTACHMENTS_BY_VOLUME, VOLUMES } from "../types.ts";
import { describeVolumes, reachedIndirectly } from "../volume-state.ts";

const ATTACHER_FINALIZER = "external-attacher/";
// Force is not suggested for a detach that may well be healthy.
const USUAL_DETACH_MS = 60_000;
const DETACH_PATIENCE_MS = 5 * 60_000;

/** Every reason to think that something on its node still writes to the disk. */
function inUse({ attachment, node, nodeAddress, users, mounted, scope }: AttachmentState): Hold[] {
  if (!node) return [];
  const { nodeName } = attachment.spec;
  const fence = `its kubelet does not answer, so power it off and remove it with ${applyCommand(nodeAddress)}`;
  if (users.length > 0) {
    return users.map(({ pod, address }) => ({
      code: "volume-in-use",
      heldBy: address,
      reason: `the pod ${idOf(pod)} on ${nodeName} uses the volume`,
      remedy: isReporting(node) ? `remove the pod first: ${applyCommand(address)}` : fence,
    }));
  }
  if (!mounted || isOutOfService(node)) return [];
  const see = command("kubectl", "--context", scope, "describe", "node", nodeName);
  const remedy = isReporting(node) ? `wait for its kubelet to unmount the volume; see ${see}` : fence;
  return [{ code: "volume-mounted", reason: `the node ${nodeName} reports the volume in use`, remedy }];
}

function withoutAttacher({ metadata }: Attachment): string[] {
  return (metadata.finalizers ?? []).filter((each) => !each.startsWith(ATTACHER_FINALIZER));
}

function removeFinalizerByHand({ scope, attachment }: AttachmentState): string {
  const patch = `--patch=${JSON.stringify({ metadata: { finalizers: withoutAttacher(attachment) } })}`;
  const words = kubectl(scope, "patch", ATTACHMENTS, attachment.metadata, "--type=merge", patch);
  return `bring the attacher back, or make sure in the storage system that the disk is detached and run ${command(...words)}`;
}

function attacherHold(state: AttachmentState, { force }: Options): Hold {
  const { metadata, status, spec } = state.attachment;
  const error = status?.detachError?.message ? `; its last error was: ${status.detachError.message.slice(0, 300)}` : "";
  const forceIt = `bring the attacher back, or detach the disk in the cloud with ${applyCommand(state.address, "--force")}`;
  return {
    code: "attacher-finalizer",
    reason: `the ${spec.attacher} attacher has not removed the finalizer ${metadata.finalizers?.join(", ")}${error}`,
    remedy: state.disk && !force ? forceIt : removeFinalizerByHand(state),
  };
}

function observe({ raw }: Resource<AttachmentState>, options: Options): Observation {
  const [hold] = inUse(raw);
  // A pod that is not on its way out has come since the plan, and waiting will not make it go.
  if (hold) return { state: raw.users.some(({ pod }) => !isDeleting(pod)) ? "stuck" : "held", hold };
  if (!isDeleting(raw.attachment) || raw.justDeleted) return observeDeletion(raw.attachment, undefined);
  // The attacher's time is counted from the deletion, whoever asked for that and whenever.
  const isOverdue = raw.deletingForMs >= (options.force ? options.forceAfterMs : DETACH_PATIENCE_MS);
  const seemsHealthy = raw.deletingForMs < USUAL_DETACH_MS && !raw.attachment.status?.detachError;
  if (seemsHealthy && !isOverdue) return observeDeletion(raw.attachment, undefined);
  return { state: isOverdue ? "stuck" : "held", hold: attacherHold(raw, options) };
}

function useFacts(state: AttachmentState): Fact[] {
  const { address, attachment, node, nodeAddress, users } = state;
  const facts: Fact[] = inUse(state).map((hold) => ({
    type: "blocks",
    address,
    heldBy: nodeAddress,
    ...hold,
    unlessHolderGoes: true,
    // A kubelet takes a moment to unmount after the last pod has gone.
    passing: users.length === 0 && node !== undefined && isReady(node),
  }));
  const reason = "the controller makes the attachment again while a pod wants it";
  for (const user of users) {
    for (const goal of ["released", "deleted"]) {
      facts.push({ type: "order", step: { address, goal }, first: deleted(user.address), reason });
    }
  }
  const [orphan] = state.node ? [] : users;
  if (!orphan) return facts;
  const message =
    `the pod ${idOf(orphan.pod)} is still bound to the deleted node ${attachment.spec.nodeName}; ` +
    "until it is collected, the controller may make the attachment again";
  return [...facts, { type: "warns", address, code: "pod-on-deleted-node", message, unless: orphan.address }];
}

/** With force, the detach is a step of its own. */
function detachWarning(state: AttachmentState): Fact {
  const { address, attachment, node, handle, machineId } = state;
  const { attacher, nodeName, source } = attachment.spec;
  const disk = handle ? `the disk ${handle}` : `the disk of ${source.persistentVolumeName ?? "its volume"}`;
  const machine = `${machineId ?? "the machine"} of ${node ? "the" : "the deleted"} node ${nodeName}`;
  const message = `${attacher} will detach ${disk} from ${machine}`;
  return { type: "warns", address, code: "disk-detached", message, unless: cloudLinkOf(state) };
}

/** The machine that is slow to let go of the disk. The next rung would force that, under whatever still writes. */
function machineHoldingOn({ node, disk, machineId }: AttachmentState, link: Lookup | undefined): string | undefined {
  const isBusy = link?.state === "found" && link.resource.status === "busy";
  return isBusy && node && !isOutOfService(node) && disk && machineId ? machineBeside(disk, machineId) : undefined;
}

/** It has been asked to go, and a node that will not be fenced has the volume in use all the same. */
function isTakenBack(state: AttachmentState): boolean {
  return isDeleting(state.attachment) && state.node !== undefined && isReady(state.node) && inUse(state).length > 0;
}

function holdingOnFacts(state: AttachmentState, machine: Lookup | undefined, { stale }: Options): Fact[] {
  if (machine?.state === "absent" || !machine || isProvedOff(machine) || !state.node) return [];
  const why = machine.state === "found" ? `${machine.address} is running` : whyNotFound(machine);
  const fact = notFenced(state, `${state.handle} is not being let go of, as when it is still mounted`, why);
  // A plan that removes the node too may have yet to drain or fence it.
  const mayPass = !isReady(state.node) || inUse(state).length > 0;
  return [{ ...fact, leaves: stale, ...(mayPass && { heldBy: state.nodeAddress, unlessHolderGoes: true }) }];
}

function forceFacts(raw: AttachmentState, link: Lookup | undefined): Fact[] {
  if (link?.state !== "found" || isTakenBack(raw)) return [];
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

async function proveDetached(state: AttachmentState, look: Look): Promise<void> {
  const why = whyNotDetached(state, await lookUp(look, [state.disk, cloudLinkOf(state)]));
  if (!why) return;
  const hold = attacherHold(state, look.options);
  const reason = `${hold.reason}, and nothing proves that the disk is detached: ${why}`;
  throw new CloudError("fatal", reason, { hold: { ...hold, code: "detach-unproved", reason } });
}

async function removeAttacherFinalizer({ raw }: Resource<AttachmentState>, look: Look): Promise<void> {
  await proveDetached(raw, look);
  const { name, uid, finalizers = [] } = raw.attachment.metadata;
  const body = [
    { op: "test", path: "/metadata/uid", value: uid },
    { op: "test", path: "/metadata/finalizers", value: finalizers },
    { op: "replace", path: "/metadata/finalizers", value: withoutAttacher(raw.attachment) },
  ];
  try {
    await look.client.api.request({ method: "PATCH", path: objectPath(ATTACHMENTS, { name }), name, body });
  } catch (error) {
    // A failed test means that the object has changed: look again.
    throw hasReason(error, "Invalid") ? new CloudError("transient", error.message) : error;
  }
}

const requestDeletion = {
  act: ({ raw }: Resource<AttachmentState>, look: Look) => deleteObject(look, ATTACHMENTS, raw.attachment),
  native: ({ raw }: Resource<AttachmentState>, scope: string) =>
    raw.isOrphan || inUse(raw).length > 0 ? [] : kubectl(scope, "delete", ATTACHMENTS, raw.attachment.metadata),
  typicalMs: 500,
  patienceMs: DETACH_PATIENCE_MS,
};

const { read, whyNoSuchId } = readers(ATTACHMENTS, describeAttachments);

export const volumeAttachment = defineKind<Cluster, AttachmentState>({
  name: "volumeattachment",
  summary: "A VolumeAttachment that no pod uses. Its volume, claim and disk stay.",
  testedOn: "real",
  read,
  whyNoSuchId,
  named: refuseOtherNames(
    ATTACHMENTS_BY_VOLUME,
    (name, _, { scope }) =>
      `${name} is a volume, and not one of its attachments. Select those with: ${applyCommand(`kubernetes@${scope}:volumeattachment`, "--stale", "--volume", name)}`,
  ),

  async inspect(attachments, look) {
    const { force, include, assumeFenced } = look.options;
    const states = attachments.map(({ raw }) => raw);
    const [links, unproved] = await Promise.all([
      lookUp(look, force ? states.map(cloudLinkOf) : []),
      unprovedAmong(states, look),
    ]);
    const linkOf = (state: AttachmentState): Lookup | undefined => links.get(cloudLinkOf(state) ?? "");
    const holderOf = (state: AttachmentState): string | undefined => machineHoldingOn(state, linkOf(state));
    const holders = await lookUp(look, assumeFenced ? [] : states.map(holderOf));
    // To its instance, a pod's disk is one more data volume, which this word would delete.
    const atRisk = include.includes("volumes") ? attachments : [];
    const names = atRisk.flatMap(({ raw }) => raw.attachment.spec.source.persistentVolumeName ?? []);
    const volumes = await describeVolumes([...(await look.client.get(look, VOLUMES, names)).values()], look);
    const volumesByName = new Map(volumes.map((volume) => [volume.id, reachedIndirectly(volume)]));
    return attachments.map((resource) => {
      const facts = [
        ...useFacts(resource.raw),
        ...[unproved.get(resource.raw.address) ?? []].flat(),
        ...forceFacts(resource.raw, linkOf(resource.raw)),
        ...holdingOnFacts(resource.raw, holders.get(holderOf(resource.raw) ?? ""), look.options),
        detachWarning(resource.raw),
      ];
      const volume = volumesByName.get(resource.raw.attachment.spec.source.persistentVolumeName ?? "");
      if (!volume?.raw.disk) return { about: resource.id, facts };
      const reason = "the PersistentVolume keeps its data on this disk";
      // The usual advice, to name the user or to cascade, would destroy a claim that only happened to be on the node.
      const remedy = `Keep the disk with --keep ${volume.raw.disk}, or leave out --include volumes and --include data.`;
      facts.push({ type: "uses", user: volume.raw.address, used: volume.raw.disk, reason, remedy });
      return { about: resource.id, resources: [volume], facts };
    });
  },

  async stale(look) {
    const all = await describeAttachments(await look.client.all(look, ATTACHMENTS), look);
    return all.filter(({ evidence }) => evidence);
  },

  goals: {
    /** Its deletion has been asked for. Planned only with force, so that the cloud's detach can come in between. */
    released: {
      ...requestDeletion,
      observe: (resource, options) =>
        isDeleting(resource.raw.attachment) && inUse(resource.raw).length === 0
          ? { state: "reached" }
          : observe(resource, options),
    },
    deleted: {
      ...requestDeletion,
      observe,
      escalations: [
        {
          describe: "remove the attacher's finalizer, once the cloud shows the disk detached from that machine",
          applies: ({ raw }) =>
            isDeleting(raw.attachment) &&
            inUse(raw).length === 0 &&
            (raw.attachment.metadata.finalizers ?? []).some((each) => each.startsWith(ATTACHER_FINALIZER)),
          act: removeAttacherFinalizer,
        },
      ],
      async checkPermission(refs, look) {
        await needs({ verb: "delete", resource: ATTACHMENTS })(refs, look);
        if (look.options.force) await needs({ verb: "patch", resource: ATTACHMENTS })(refs, look);
      },
    },
  },
});
