import type { Snapshot, Volume } from "@aws-sdk/client-ec2";
import {
  type Address,
  type Fact,
  isCopiedFirst,
  type Observation,
  type Resource,
} from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { moving, REACHED, READY } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { AT_ONCE_MS, type AwsGoal } from "../../api/service.ts";
import { byId, ec2Kind, mark } from "../../declaring/ec2-kind.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { tagsOf } from "../../declaring/kind.ts";
import { ec2 } from "../../services/ec2.ts";
import { asOlderCopies, type CopyProgress, observeNewCopies } from "../../storage/last-copy.ts";
import { LAST_COPY_TAG, preciousDisk } from "../../storage/precious.ts";
import { attachmentsOf, SNAPSHOTS, VOLUMES, type VolumeAttachment } from "../../storage/volumes.ts";

interface Raw extends Volume {
  readonly attachments: readonly VolumeAttachment[];
  /** What `--snapshot-first` has made of it, in this run or an earlier one. Unset if no copy was asked for. */
  readonly copies: readonly Snapshot[] | undefined;
}

const modifyInstance = ec2.action("ModifyInstanceAttribute", "KeepAndUnlock");
// Tagging a snapshot as it is made needs this permission too.
ec2.action("CreateTags", "SnapshotFirstTag");

async function complete(volumes: readonly Volume[], context: AwsContext): Promise<Raw[]> {
  const isCopied = (id = ""): boolean => isCopiedFirst(context.options, context.address("volume", id));
  const [attachments, copies] = await Promise.all([
    attachmentsOf(volumes, context),
    SNAPSHOTS.where(`tag:${LAST_COPY_TAG}`, volumes.map(({ VolumeId }) => VolumeId).filter(isCopied), context),
  ]);
  const attachmentsTo = indexBy(attachments, ({ VolumeId }) => [VolumeId]);
  const copiesOf = indexBy(copies, (copy) => (tagsOf(copy.Tags)[LAST_COPY_TAG] ? [copy.VolumeId] : []));
  return volumes.map((volume) => {
    const id = volume.VolumeId ?? "";
    return { ...volume, attachments: attachmentsTo(id), copies: isCopied(id) ? copiesOf(id) : undefined };
  });
}

/** A volume that a service such as Fargate holds has no instance, and cannot be detached. */
function serviceHolds({ Attachments = [] }: Volume, address: Address): Fact[] {
  return Attachments.filter(({ InstanceId, State }) => !InstanceId && State !== "detached").map((attachment) => ({
    type: "blocks",
    address,
    code: "held-by-service",
    reason: `it is attached to ${attachment.AssociatedResource ?? attachment.InstanceOwningService ?? "an AWS service"}`,
    remedy: "Delete the resource that has the volume first, with its own service.",
  }));
}

function observeDeletion({ raw: { Attachments = [] } }: Resource<Raw>): Observation {
  const isLeaving = Attachments.every(({ State, DeleteOnTermination }) => State === "detaching" || DeleteOnTermination);
  return Attachments.length > 0 && isLeaving ? moving("leaving its instance") : READY;
}

function progressOf({ SnapshotId: name, State, Progress, StateMessage }: Snapshot): CopyProgress {
  if (State === "pending") return { name, state: "pending", detail: `is at ${Progress || "0%"}` };
  return State === "completed"
    ? { name, state: "done" }
    : { name, state: "failed", detail: `failed: ${StateMessage ?? State}` };
}

const preserved: AwsGoal<Raw> = {
  observe({ raw: { attachments } }) {
    if (attachments.some(({ goesWithInstance }) => goesWithInstance)) return READY;
    // An instance that was missing from one list may still be about to take the volume with it.
    const isUnknown = attachments.some(({ State, instance }) => State !== "detaching" && !instance);
    return isUnknown ? moving("its instance is not listed") : REACHED;
  },
  async act({ raw }, context) {
    for (const { InstanceId, VolumeId, device } of raw.attachments.filter(({ goesWithInstance }) => goesWithInstance)) {
      const BlockDeviceMappings = [{ DeviceName: device, Ebs: { VolumeId, DeleteOnTermination: false } }];
      await modifyInstance.send(context, { InstanceId, BlockDeviceMappings });
    }
  },
  checkPermission: (_, { client }) =>
    client.dryRun(modifyInstance, {
      InstanceId: madeUp("i"),
      BlockDeviceMappings: [{ DeviceName: "/dev/sdf", Ebs: { DeleteOnTermination: false } }],
    }),
  typicalMs: AT_ONCE_MS,
};

const snapshotted: AwsGoal<Raw> = {
  ...ec2.action("CreateSnapshot", "SnapshotFirst").goal(
    ({ id }) => ({
      VolumeId: id,
      Description: `Taken by teardown before it deleted ${id}`,
      TagSpecifications: [{ ResourceType: "snapshot", Tags: [{ Key: LAST_COPY_TAG, Value: id }] }],
    }),
    { VolumeId: madeUp("vol") },
  ),
  observe: ({ status, raw: { copies = [] }, planned }) =>
    status === "deleting" ? moving(status) : (observeNewCopies(copies.map(progressOf), planned) ?? READY),
  typicalMs: 60_000,
  patienceMs: 6 * 3_600_000,
};

const listing = { ...VOLUMES, complete };

export const volume = ec2Kind<Volume, Raw>(listing, {
  name: "volume",
  summary: "An EBS volume",
  testedOn: "moto",
  category: "volumes",
  storesData: true,
  foundByIdOnly: true,
  terraform: ["aws_ebs_volume"],
  mark,
  freeing: {},
  gone: ({ State }) => State === "deleted",
  createdAt: ({ CreateTime }) => CreateTime,
  describe: (raw, self) => ({
    status: raw.State,
    leaving: raw.State === "deleting",
    sizeGiB: raw.Size,
    facts: serviceHolds(raw, self),
    precious: preciousDisk(tagsOf(raw.Tags)),
    data: asOlderCopies(raw.copies?.map(({ SnapshotId }) => SnapshotId)),
  }),
  suspects: (context) => VOLUMES.where("status", ["available", "error"], context),
  trouble: ({ status }) =>
    status === "error"
      ? { trouble: "broken", evidence: "it is in the error state" }
      : status === "available" && { trouble: "idle", evidence: "it is not attached to anything" },
  busy: ["creating", "deleting"],
  delete: { ...byId(ec2.action("DeleteVolume"), "VolumeId", "vol"), observe: observeDeletion, typicalMs: 3000 },
  goals: { preserved, snapshotted },
});
