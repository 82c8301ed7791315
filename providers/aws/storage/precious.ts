// The tags by which other systems mark data as theirs to keep. A cluster's own tags are on all of it too.
import type { Resource, Tags } from "../../../src/model/index.ts";
import { BACKUP_TOOLS, JUJU_STORAGE, type Makers, markedBy } from "../../common/data-marks.ts";

/** On a snapshot that `--snapshot-first` took, with the volume's id as its value. */
export const LAST_COPY_TAG = "teardown-snapshot-of";

const CLAIM_MARKS: Makers = [
  [
    /^(kubernetes\.io\/created-for\/|CSIVolumeName$|ebs\.csi\.(aws|eks\.amazonaws)\.com\/)/,
    "it is the disk of a Kubernetes PVC, whose reclaim policy may be Retain",
  ],
  ...JUJU_STORAGE,
];

const BACKUP_MARKS: Makers = [
  [/^(velero\.io|ark\.heptio\.com)\//, "it is part of a Velero backup"],
  [/^CSIVolumeSnapshotName$/, "it is the data of a Kubernetes VolumeSnapshot"],
  [/^(aws:)?dlm:/, "it is a backup that Data Lifecycle Manager made"],
  ...BACKUP_TOOLS,
  // Backup tools copy a disk's tags to its snapshots.
  ...CLAIM_MARKS.map(([key]) => [key, "it is a snapshot of the disk of a PVC or of Juju storage"] as const),
];

export function preciousDisk(tags: Tags): Resource["precious"] {
  return markedBy(CLAIM_MARKS, tags, "volumes");
}

/** What a snapshot or an image is, if a backup tool made it. EC2 lets only AWS Backup delete what that made. */
export function asBackup(tags: Tags): Pick<Resource, "precious" | "foreignBecause"> {
  const precious = markedBy(BACKUP_MARKS, tags, "snapshots");
  return "aws:backup:source-resource" in tags ? { precious, foreignBecause: "it belongs to AWS Backup" } : { precious };
}
