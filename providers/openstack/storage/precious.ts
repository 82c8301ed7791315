// Data that another system made, and that often inherits a cluster's tags without being the cluster's to lose.

import type { Resource } from "../../../src/model/index.ts";
import { BACKUP_TOOLS, JUJU_STORAGE, markedBy } from "../../common/data-marks.ts";
import type { CloudRecord } from "../api/records.ts";

/** The Cinder CSI driver, and the driver that Kubernetes had built in before it. */
const CSI_KEY = /^(cinder\.csi\.openstack\.org\/cluster$|csi\.storage\.k8s\.io\/|kubernetes\.io\/created-for\/)/;
const CSI_DESCRIPTION = "Created by OpenStack Cinder CSI driver";

function hasKey({ metadata }: CloudRecord, pattern: RegExp): boolean {
  return Object.keys(metadata ?? {}).some((key) => pattern.test(key));
}

// Cinder shows a backup's metadata only from 3.43, but always its description.
function isVeleros(record: CloudRecord): boolean {
  return hasKey(record, /^velero\.io\/backup$/) || /^Velero (snapshot|volume )/.test(record.description ?? "");
}

function isKubernetes(record: CloudRecord): boolean {
  return hasKey(record, CSI_KEY) || record.description === CSI_DESCRIPTION;
}

export function preciousVolume(record: CloudRecord): Resource["precious"] {
  if (isVeleros(record)) return { include: "volumes", reason: "it is a volume that Velero made" };
  const reason = "it is the disk of a Kubernetes PVC, whose reclaim policy OpenStack does not know";
  return isKubernetes(record)
    ? { include: "volumes", reason }
    : markedBy(JUJU_STORAGE, record.metadata ?? {}, "volumes");
}

/** For a snapshot, a backup or an image. */
export function preciousCopy(record: CloudRecord): Resource["precious"] {
  if (isVeleros(record)) return { include: "snapshots", reason: "it is part of a Velero backup" };
  const reason = "it is a copy of a Kubernetes PVC's disk";
  return isKubernetes(record)
    ? { include: "snapshots", reason }
    : markedBy(BACKUP_TOOLS, record.metadata ?? {}, "snapshots");
}
