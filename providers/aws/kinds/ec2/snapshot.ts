import type { Snapshot } from "@aws-sdk/client-ec2";
import type { Finding, Resource } from "../../../../src/model/index.ts";
import { advisedCall } from "../../api/cli.ts";
import type { AwsContext } from "../../api/client.ts";
import { unlessForbidden } from "../../api/errors.ts";
import { byId, ec2Kind, mark } from "../../declaring/ec2-kind.ts";
import { PAGE } from "../../declaring/ec2-listing.ts";
import { tagsOf } from "../../declaring/kind.ts";
import { ec2 } from "../../services/ec2.ts";
import { asBackup, LAST_COPY_TAG } from "../../storage/precious.ts";
import { type Sharing, sharingOf } from "../../storage/sharing.ts";
import { SNAPSHOTS } from "../../storage/volumes.ts";

const describeAttribute = ec2.action("DescribeSnapshotAttribute");

const SHARING: Sharing<Snapshot> = {
  action: describeAttribute,
  use: "make volumes from it",
  async holders({ id: SnapshotId }, context) {
    const answer = await describeAttribute.send(context, { SnapshotId, Attribute: "createVolumePermission" });
    return (answer.CreateVolumePermissions ?? []).map(({ UserId }) => UserId);
  },
};

const describeLocks = ec2.action("DescribeLockedSnapshots").mayBeUnsupported();

/** EC2 itself refuses to delete a locked one, so a check, or a policy that may not ask, leaves that to it. */
async function locksOn(snapshots: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  if (context.phase !== "plan") return [];
  const list = () => describeLocks.list(context, PAGE, (page) => page.Snapshots).catch(unlessForbidden);
  const locks = new Map((await context.once("snapshot locks", list))?.map((lock) => [lock.SnapshotId, lock]));
  return snapshots.flatMap(({ kind, id }) => {
    const { LockState = "expired", LockExpiresOn } = locks.get(id) ?? {};
    if (LockState === "expired") return [];
    const reason = `it has a ${LockState} lock until ${LockExpiresOn?.toISOString()}`;
    const remedy =
      LockState === "compliance"
        ? "Nobody can lift that lock. Run the same command again after that time."
        : advisedCall("ec2", "UnlockSnapshot", { SnapshotId: id }, context.client.scopeIn(context.scope));
    return {
      about: id,
      facts: [{ type: "blocks", address: context.address(kind, id), code: "locked", reason, remedy, leaves: true }],
    };
  });
}

export const snapshot = ec2Kind(SNAPSHOTS, {
  name: "snapshot",
  summary: "An EBS snapshot of this account",
  testedOn: "moto",
  category: "snapshots",
  storesData: true,
  foundByIdOnly: true,
  // Only its volume leads to it.
  ifUnlisted: "fail",
  terraform: ["aws_ebs_snapshot", "aws_ebs_snapshot_copy"],
  mark,
  createdAt: ({ StartTime }) => StartTime,
  describe: ({ Tags, State, VolumeSize }) => ({ ...asBackup(tagsOf(Tags)), status: State, sizeGiB: VolumeSize }),
  refs: {
    volume: {
      ids: ({ VolumeId }) => VolumeId,
      // A resumed run with `--include snapshots` must not take the copy that was made to outlive the volume.
      facts: (extra, owner, { Tags }) =>
        LAST_COPY_TAG in tagsOf(Tags)
          ? []
          : [{ type: "extra", extra, owner, include: "snapshots", reason: "a snapshot outlives its volume" }],
      filter: "volume-id",
    },
  },
  inspect: async (snapshots, context) =>
    (await Promise.all([sharingOf(snapshots, SHARING, context), locksOn(snapshots, context)])).flat(),
  suspects: (context) => SNAPSHOTS.where("status", "error", context),
  trouble: ({ status, raw, createdAt }) =>
    status === "error" && {
      trouble: "broken",
      evidence: "it is in the error state",
      since: raw.CompletionTime?.getTime() ?? createdAt,
    },
  delete: byId(ec2.action("DeleteSnapshot"), "SnapshotId", "snap"),
});
