// How Kubernetes and Juju name what they have in AWS.
import type { Hosting } from "../../src/model/index.ts";
import { regionOfZone } from "./api/regions.ts";
import { balancers } from "./clusters/balancers.ts";
import { clusters } from "./clusters/hosting.ts";
import { SCALING_GROUP_TAG } from "./compute/managers.ts";
import { jujuNetworks } from "./network/juju-networks.ts";

const PROVIDER_ID = /^(?:aws:\/\/([^/]*)\/(?:([^/]*)\/)?)?(i-[0-9a-f]+)$/;
const VOLUME_HANDLE = /^(?:aws:\/\/([^/]*)\/)?(vol-[0-9a-f]+)$/;
// The second is EKS Auto Mode's, and the third is the in-tree volume.
const EBS_DRIVERS = ["ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "awsElasticBlockStore"];
const MADE_BY_DRIVER = "ebs.csi.aws.com/cluster";

function regionOf(...zones: readonly (string | undefined)[]): string | undefined {
  return zones.map((zone = "") => regionOfZone(zone)).find(Boolean);
}

export const hosting: Hosting = {
  regional: true,
  juju: { cloudType: "ec2", kinds: { machine: "instance", volume: "volume" }, networks: jujuNetworks },
  balancers,
  clusters,

  machines: {
    service: "EC2",
    kind: "instance",
    locate(providerId, labels) {
      const [, host, zone, id] = PROVIDER_ID.exec(providerId) ?? [];
      return id ? { id, scope: regionOf(zone, host, labels["topology.kubernetes.io/region"]) } : undefined;
    },
    isId: (nodeId) => /^i-[0-9a-f]+$/.test(nodeId),
    stopErasesLocalDisks: true,
    groupOf({ tags }) {
      const id = tags?.[SCALING_GROUP_TAG];
      return id ? { kind: "auto-scaling-group", id, label: `Auto Scaling group ${id}` } : undefined;
    },
  },

  disks: {
    service: "EBS",
    locate({ driver, handle, zones }) {
      const [, zone, id] = VOLUME_HANDLE.exec(handle) ?? [];
      return id && EBS_DRIVERS.includes(driver) ? { kind: "volume", id, scope: regionOf(zone, ...zones) } : undefined;
    },
    attachmentOf: (diskId, machineId) => ({ kind: "volume-attachment", id: `${diskId}/${machineId}` }),
    locateSnapshot: (driver, id) =>
      EBS_DRIVERS.includes(driver) && /^snap-[0-9a-f]+$/.test(id) ? [{ kind: "snapshot", id }] : [],
  },

  // Root disks carry the cluster's tag too, and only the driver's own tag tells a claim's disk from them.
  clusterMarks(tags, usual) {
    const made = tags[MADE_BY_DRIVER];
    return made === undefined ? usual : usual.map((marks) => ({ [MADE_BY_DRIVER]: [made], ...marks }));
  },
};
