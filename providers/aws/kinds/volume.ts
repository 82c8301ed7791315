import type { Snapshot, Volume } from "@aws-sdk/client-ec2";
import {
  defineKind,
  type Fact,
  isCopiedFirst,
  type Observation,
  type Resource,
  type Sighting,
} from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { findings, together } from "../facts.ts";
import { AT_ONCE_MS, byEc2Call, byIdCall, madeUp, moving, REACHED, READY } from "../goals.ts";
import { SNAPSHOTS, VOLUMES } from "../listings.ts";
import { preciousDisk } from "../precious.ts";
import { where } from "../query.ts";
import { basics, ec2Records, idle, idsOf, indexBy, living, mark, tagsOf, withEvidence } from "../records.ts";
import { LAST_COPY_TAG, toSnapshot } from "./snapshot.ts";
import { attachmentsOf, type VolumeAttachment } from "./volume-attachment.ts";

interface Raw {
  readonly volume: Volume;
  readonly attachments: readonly Resource<VolumeAttachment>[];
  /** What `--snapshot-first` has made of it, in this run or an earlier one. */
  readonly copies: readonly Snapshot[];
}

/** A volume that a service such as Fargate holds has no instance, and cannot be detached. */
function serviceHolds({ Attachments = [] }: Volume, address: string): Fact[] {
  return Attachments.filter(({ InstanceId, State }) => !InstanceId && State !== "detached").map((attachment) => ({
    type: "blocks",
    address,
    code: "held-by-service",
    reason: `it is attached to ${attachment.AssociatedResource ?? attachment.InstanceOwningService ?? "an AWS service"}`,
    remedy: "delete that with its own service first",
  }));
}

async function toVolumes(volumes: Volume[], context: AwsContext): Promise<Sighting<Raw>[]> {
  const isCopied = (id = ""): boolean => isCopiedFirst(context.options, context.address("volume", id));
  const ids = volumes.map(({ VolumeId }) => VolumeId);
  const [attachments, copies] = await Promise.all([
    attachmentsOf(volumes, context),
    where(SNAPSHOTS, context, `tag:${LAST_COPY_TAG}`, ids.filter(isCopied)),
  ]);
  const attachmentsTo = indexBy(attachments, ({ raw }) => [raw.VolumeId]);
  const copiesOf = indexBy(copies, (copy) => (tagsOf(copy.Tags)[LAST_COPY_TAG] ? [copy.VolumeId] : []));
  return volumes.map((volume) => {
    const own = basics("volume", volume.VolumeId, volume, context);
    if (volume.State === "deleted") return { id: own.id, gone: true };
    const raw = { volume, attachments: attachmentsTo(own.id), copies: copiesOf(own.id) };
    return {
      ...own,
      status: volume.State,
      sizeGiB: volume.Size,
      createdAt: volume.CreateTime?.getTime(),
      facts: serviceHolds(volume, context.address("volume", own.id)),
      precious: preciousDisk(own.tags),
      data: isCopied(own.id) ? { olderCopies: raw.copies.map(({ SnapshotId = "" }) => SnapshotId).sort() } : undefined,
      raw,
    };
  });
}

function observeDeletion({ status, raw }: Resource<Raw>): Observation {
  if (status === "creating" || status === "deleting") return moving(status);
  const attachments = raw.volume.Attachments ?? [];
  const isLeaving = attachments.every(({ State, DeleteOnTermination }) => State === "detaching" || DeleteOnTermination);
  return attachments.length > 0 && isLeaving ? moving("leaving its instance") : READY;
}

function observeCopy({ status, raw, planned }: Resource<Raw>): Observation {
  if (status === "deleting") return moving(status);
  // The volume may have been written to since a copy that was already there when the plan was made.
  const older = Array.isArray(planned?.olderCopies) ? planned.olderCopies : [];
  const copies = raw.copies.filter(({ SnapshotId }) => !older.includes(SnapshotId));
  if (copies.some(({ State }) => State === "completed")) return REACHED;
  const pending = copies.find(({ State }) => State === "pending");
  if (pending) return moving(`${pending.SnapshotId} is at ${pending.Progress || "0%"}`);
  const [failed] = copies;
  if (!failed) return READY;
  const reason = `snapshot ${failed.SnapshotId} failed: ${failed.StateMessage ?? failed.State}`;
  return { state: "stuck", hold: { code: "snapshot-failed", reason, remedy: "plan again, to take a new one" } };
}

function doomedAttachments({ raw }: Resource<Raw>): VolumeAttachment[] {
  return raw.attachments.map((attachment) => attachment.raw).filter(({ goesWithInstance }) => goesWithInstance);
}

function observePreserving(resource: Resource<Raw>): Observation {
  if (doomedAttachments(resource).length > 0) return READY;
  // An instance that was missing from one list may still be about to take the volume with it.
  const isUnknown = resource.raw.attachments.some(({ status, raw }) => status !== "detaching" && !raw.instance);
  return isUnknown ? moving("its instance is not listed") : REACHED;
}

export const volume = defineKind<AwsClient, Raw>({
  name: "volume",
  summary: "An EBS volume",
  testedOn: "moto",
  category: "volumes",
  storesData: true,
  foundByIdOnly: true,
  ...ec2Records(VOLUMES, toVolumes),
  mark,
  inspect: async (volumes, context) => {
    const snapshots = await where(SNAPSHOTS, context, "volume-id", idsOf(volumes));
    const snapshotsOf = indexBy(living(snapshots.map((one) => toSnapshot(one, context))), ({ raw }) => [raw.VolumeId]);
    return together(
      volumes.map(({ id, raw }) => ({ about: id, resources: raw.attachments })),
      findings(volumes, snapshotsOf),
    );
  },
  leaked: async (context) => {
    const found = await toVolumes(await where(VOLUMES, context, "status", ["available", "error"]), context);
    return [
      ...withEvidence(found, ({ status }) => (status === "error" ? "it is in the error state" : undefined)),
      ...idle(found, ({ status }) => (status === "available" ? "it is attached to nothing" : undefined)),
    ];
  },
  goals: {
    deleted: { ...byIdCall("DeleteVolume", "VolumeId", "vol"), observe: observeDeletion, typicalMs: 3000 },
    preserved: {
      observe: observePreserving,
      act: async (resource, { client }) => {
        for (const { InstanceId, VolumeId, device } of doomedAttachments(resource)) {
          const BlockDeviceMappings = [{ DeviceName: device, Ebs: { VolumeId, DeleteOnTermination: false } }];
          await client.send("ec2", "ModifyInstanceAttribute", { InstanceId, BlockDeviceMappings });
        }
      },
      checkPermission: (_, { client }) =>
        client.dryRun("ModifyInstanceAttribute", {
          InstanceId: madeUp("i"),
          BlockDeviceMappings: [{ DeviceName: "/dev/sdf", Ebs: { DeleteOnTermination: false } }],
        }),
      typicalMs: AT_ONCE_MS,
    },
    snapshotted: {
      ...byEc2Call(
        "CreateSnapshot",
        ({ id }) => ({
          VolumeId: id,
          Description: `Taken by teardown before it deleted ${id}`,
          TagSpecifications: [{ ResourceType: "snapshot" as const, Tags: [{ Key: LAST_COPY_TAG, Value: id }] }],
        }),
        { VolumeId: madeUp("vol") },
      ),
      observe: observeCopy,
      typicalMs: 60_000,
      patienceMs: 6 * 3_600_000,
    },
  },
});
