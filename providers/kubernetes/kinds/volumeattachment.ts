import {
  applyCommand,
  type Diagnosis,
  defineKind,
  deleted,
  type Fact,
  type Lookup,
  type Observation,
  type Options,
  type Resource,
  TERMINATING,
} from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import type { Cluster, KubernetesContext } from "../cluster/cluster.ts";
import { permissionTo } from "../cluster/permissions.ts";
import { kubectl } from "../objects/kubectl.ts";
import { refuseOtherNames } from "../objects/names.ts";
import { readersOf } from "../objects/reading.ts";
import { ATTACHMENTS, ATTACHMENTS_BY_VOLUME, VOLUMES } from "../objects/resource-types.ts";
import { idOf, isDeleting, isReady } from "../objects/shapes.ts";
import { observeDeletion } from "../objects/terminating.ts";
import { deleteObject } from "../objects/writing.ts";
import { inspectDependents } from "../ownership/dependents.ts";
import { ATTACHER_FINALIZER, attacherHold, usesOnItsNode } from "../storage/attachment-holds.ts";
import { unprovedAmong } from "../storage/attachment-proof.ts";
import { type AttachmentState, describeAttachments, staleBecause } from "../storage/attachment-state.ts";
import { forceFacts, machineSlowToDetach, removeAttacherFinalizer, slowDetachFacts } from "../storage/forced-detach.ts";
import { fenceOrphan, orphanedUserFacts, orphanFences, proveOrphanStopped } from "../storage/orphan-fence.ts";
import { describeVolumes, isReclaimed, protectedIfRetained } from "../storage/volume-state.ts";

// Force is not suggested for a detach that may well be healthy.
const USUAL_DETACH_MS = 60_000;
const DETACH_PATIENCE_MS = 5 * 60_000;

function observe({ raw }: Resource<AttachmentState>, options: Options): Observation {
  const [hold] = usesOnItsNode(raw);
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
  const facts: Fact[] = usesOnItsNode(state).map((hold) => ({
    type: "blocks",
    address,
    heldBy: nodeAddress,
    ...hold,
    unlessHolderGoes: true,
    // A kubelet takes a moment to unmount after the last pod has gone.
    passing: users.length === 0 && node !== undefined && isReady(node),
  }));
  const reason = "the controller recreates the attachment for as long as a pod needs it";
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
  return { type: "warns", address, code: "disk-detached", message, unless: state.cloudLink };
}

const requestDeletion = {
  async act({ raw }: Resource<AttachmentState>, context: KubernetesContext): Promise<void> {
    await proveOrphanStopped(raw, context);
    await deleteObject(context, ATTACHMENTS, raw.attachment);
  },
  native: ({ raw }: Resource<AttachmentState>, scope: string) =>
    raw.isOrphan || usesOnItsNode(raw).length > 0 ? [] : kubectl(scope, "delete", ATTACHMENTS, raw.attachment.metadata),
  typicalMs: 500,
  patienceMs: DETACH_PATIENCE_MS,
};

const readers = readersOf(ATTACHMENTS, describeAttachments, () => true);

export const volumeAttachment = defineKind<Cluster, AttachmentState>({
  name: "volumeattachment",
  summary: "A VolumeAttachment that no pod uses. Its PV, PVC and disk stay.",
  testedOn: "real",
  selectedBy: ["name", "stale"],
  ...readers,
  async list(hint, context) {
    const all = `kubernetes@${context.scope}:volumeattachment`;
    const advice = (name: string): string =>
      `${name} is a volume, and not one of its attachments. Select those with: ${applyCommand(all, "--stale", "--volume", name)}`;
    await refuseOtherNames(context, ATTACHMENTS_BY_VOLUME, hint, advice);
    return readers.list(hint, context);
  },

  async inspect(attachments, context) {
    const { force, include, assumeFenced } = context.options;
    const states = attachments.map(({ raw }) => raw);
    const owners = attachments.map(({ id, raw }) => ({ id, address: raw.address, object: raw.attachment }));
    const [links, unproved, dependents] = await Promise.all([
      lookUp(context, force ? states.map(({ cloudLink }) => cloudLink) : []),
      unprovedAmong(states, context).then((blockers) => orphanFences(states, blockers, context)),
      inspectDependents(owners, context),
    ]);
    const linkOf = (state: AttachmentState): Lookup | undefined => links.get(state.cloudLink ?? "");
    const holderOf = (state: AttachmentState): string | undefined => machineSlowToDetach(context, state, linkOf(state));
    const holders = await lookUp(context, assumeFenced ? [] : states.map(holderOf));
    // To its instance, a pod's disk is one more data volume, which this word would delete.
    const atRisk = include.includes("volumes") ? attachments : [];
    const names = atRisk.flatMap(({ raw }) => raw.attachment.spec.source.persistentVolumeName ?? []);
    const volumes = await describeVolumes([...(await context.client.get(context, VOLUMES, names)).values()], context);
    const volumesByName = new Map(volumes.map((volume) => [volume.id, protectedIfRetained(volume)]));
    const findings = attachments.map((resource) => {
      const facts = [
        ...useFacts(resource.raw),
        ...(unproved.get(resource.raw.address) ?? []),
        ...orphanedUserFacts(resource.raw, context),
        ...forceFacts(resource.raw, linkOf(resource.raw)),
        ...slowDetachFacts(resource.raw, holders.get(holderOf(resource.raw) ?? ""), context.options),
        detachWarning(resource.raw),
      ];
      const volume = volumesByName.get(resource.raw.attachment.spec.source.persistentVolumeName ?? "");
      if (!volume?.raw.disk) return { about: resource.id, facts };
      const reason = "the PersistentVolume keeps its data on this disk";
      // The usual advice, to name the user or to cascade, would destroy a claim that only happened to be on the node.
      const remedy = `Keep the disk with --keep ${volume.raw.disk}, or leave out --include volumes and --include data.`;
      // With force, a volume may outlast the disk that it reclaims. Its own facts then give the order.
      const order = force && isReclaimed(volume.raw.volume) && { afterGoal: TERMINATING };
      facts.push({ type: "uses", user: volume.raw.address, used: volume.raw.disk, reason, remedy, ...order });
      return { about: resource.id, resources: [volume], facts };
    });
    return [...findings, ...dependents];
  },

  diagnose: async (attachments) =>
    attachments.flatMap(({ id: about, raw }): Diagnosis[] => {
      const evidence = staleBecause(raw);
      return evidence ? [{ about, trouble: "stale", evidence, since: raw.lastUsedAt }] : [];
    }),

  goals: {
    /** The user's program has powered off the machine of its deleted Node. Planned only by `free`. */
    fenced: { act: ({ raw }, context) => fenceOrphan(raw, context), provedByAct: true },
    /** Its deletion has been asked for. Planned only with force, so that the cloud's detach can come in between. */
    released: {
      ...requestDeletion,
      observe: (resource, options) =>
        isDeleting(resource.raw.attachment) && usesOnItsNode(resource.raw).length === 0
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
            usesOnItsNode(raw).length === 0 &&
            (raw.attachment.metadata.finalizers ?? []).some((each) => each.startsWith(ATTACHER_FINALIZER)),
          act: removeAttacherFinalizer,
        },
      ],
      async checkPermission(refs, context) {
        await permissionTo({ verb: "delete", resource: ATTACHMENTS })(refs, context);
        if (context.options.force) await permissionTo({ verb: "patch", resource: ATTACHMENTS })(refs, context);
      },
    },
  },
});
