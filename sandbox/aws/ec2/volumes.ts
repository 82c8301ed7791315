import type { VolumeAttachment as AttachmentView, EC2, Volume as VolumeView } from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { ApiError, NotFound } from "../errors.ts";
import { deleteVolume, detachVolume } from "../lifecycle.ts";
import { operatorOf, tagList } from "../listing.ts";
import type { Volume, VolumeAttachment } from "../records.ts";
import { attachmentOf, ROOT_DEVICE, volumeInstances } from "../relations.ts";
import { byId, describe, type Listing } from "./describe.ts";

function stateOf({ deleting, attachments }: Volume): "deleting" | "in-use" | "available" {
  return deleting ? "deleting" : attachments.length > 0 ? "in-use" : "available";
}

const listing: Listing<Volume> = {
  hidesManaged: true,
  maxResults: Number.POSITIVE_INFINITY,
  longestPage: 500,
  filters: {
    "volume-id": byId,
    status: stateOf,
    size: (row) => row.sizeGiB,
    "availability-zone": (row) => row.zone,
    "snapshot-id": (row) => row.snapshotId,
    "multi-attach-enabled": (row) => row.multiAttach,
    "attachment.instance-id": volumeInstances,
    "attachment.status": (row) => row.attachments.map((each) => each.state),
    "attachment.device": (row) => row.attachments.map((each) => each.device),
    "attachment.delete-on-termination": (row) => row.attachments.map((each) => each.deleteOnTermination),
  },
};

function attachmentView(volume: Volume, attachment: VolumeAttachment): AttachmentView {
  return {
    VolumeId: volume.id,
    InstanceId: attachment.instanceId,
    Device: attachment.device,
    State: attachment.state,
    AttachTime: new Date(attachment.attachedAt),
    DeleteOnTermination: attachment.deleteOnTermination,
  };
}

export function volumeView(row: Volume): VolumeView {
  return {
    VolumeId: row.id,
    Size: row.sizeGiB,
    AvailabilityZone: row.zone,
    State: stateOf(row),
    CreateTime: new Date(row.createdAt),
    SnapshotId: row.snapshotId ?? "",
    VolumeType: row.multiAttach ? "io2" : "gp3",
    MultiAttachEnabled: row.multiAttach,
    Operator: operatorOf(row),
    Attachments: row.attachments.map((each) => attachmentView(row, each)),
    Tags: tagList(row),
  };
}

export const volumeActions: Actions<EC2> = {
  DescribeVolumes(region, input, distortion) {
    const { rows, next } = describe(region, region.volumes, listing, input.VolumeIds, input, distortion);
    return { Volumes: rows.map(volumeView), NextToken: next };
  },

  DetachVolume(region, { VolumeId, InstanceId, Device, Force = false }) {
    const row = region.volumes.own(VolumeId);
    const [first] = row.attachments;
    if (!first) throw new NotFound("IncorrectState", `Volume '${row.id}' is in the '${stateOf(row)}' state.`);
    if (row.operator) throw new ApiError("OperationNotPermitted", `Volume '${row.id}' is managed by ${row.operator}.`);
    if (row.multiAttach && !InstanceId) {
      throw new ApiError("InvalidParameterCombination", "A Multi-Attach volume is detached by instance id.");
    }
    const attachment = InstanceId ? attachmentOf(row, InstanceId) : first;
    if (!attachment || (Device ?? attachment.device) !== attachment.device) {
      throw new NotFound("InvalidAttachment.NotFound", `Volume '${row.id}' is not attached there to '${InstanceId}'.`);
    }
    if (attachment.device === ROOT_DEVICE && region.instances.get(attachment.instanceId)?.state !== "stopped") {
      throw new ApiError(
        "IncorrectState",
        `Unable to detach root volume '${row.id}' from instance '${attachment.instanceId}'`,
      );
    }
    detachVolume(region, row, attachment, Force);
    return { ...attachmentView(row, attachment), State: "detaching" };
  },

  DeleteVolume(region, { VolumeId }) {
    const row = region.volumes.own(VolumeId);
    const [attachment] = row.attachments;
    if (attachment)
      throw new ApiError("VolumeInUse", `Volume ${row.id} is currently attached to ${attachment.instanceId}`);
    deleteVolume(region, row);
    return {};
  },
};
