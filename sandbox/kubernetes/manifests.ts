// Objects that a real API server accepts too, so that a sandbox and a real control plane can be seeded alike.
import { createHash } from "node:crypto";
import {
  attacherFinalizer,
  type KubeObject,
  type Metadata,
  type Spec,
  type Status,
  timestamp,
  uidOf,
} from "./objects.ts";

export const CSI_DRIVERS = { aws: "ebs.csi.aws.com", openstack: "cinder.csi.openstack.org" } as const;
export const MANAGED_ATTACH = "volumes.kubernetes.io/controller-managed-attach-detach";
export const NODE_ID = "csi.alpha.kubernetes.io/node-id";
export const NODE_LEASES = "kube-node-lease";

export type Csi = NonNullable<Spec["csi"]>;
export type Decoration = Pick<Metadata, "labels" | "annotations" | "finalizers" | "ownerReferences">;

/** Reads `namespace/name`, or a bare name in `default`. */
export function named(key: string): { namespace: string; name: string } {
  const slash = key.indexOf("/");
  return { namespace: slash < 0 ? "default" : key.slice(0, slash), name: key.slice(slash + 1) };
}

export function ownedBy(owner: KubeObject, controller = true): Metadata["ownerReferences"] {
  const { apiVersion = "", kind = "", metadata } = owner;
  return [{ apiVersion, kind, name: metadata.name, uid: uidOf(owner), controller }];
}

export function nodeManifest(name: string, providerID?: string, extra: Decoration = {}): KubeObject {
  const labels = { "kubernetes.io/hostname": name, ...extra.labels };
  return {
    metadata: { ...extra, name, labels, annotations: { [MANAGED_ATTACH]: "true", ...extra.annotations } },
    spec: { providerID },
  };
}

export function readyNodeStatus(nowMs: number): Status {
  const times = { lastHeartbeatTime: timestamp(nowMs), lastTransitionTime: timestamp(nowMs) };
  return { conditions: [{ type: "Ready", status: "True", reason: "KubeletReady", ...times }] };
}

export function unreachableNodeStatus(nowMs: number): Status {
  const why = { reason: "NodeStatusUnknown", message: "Kubelet stopped posting node status." };
  const times = { lastHeartbeatTime: timestamp(nowMs - 50_000), lastTransitionTime: timestamp(nowMs) };
  return { conditions: [{ type: "Ready", status: "Unknown", ...why, ...times }] };
}

/** What a live kubelet posts while its container runtime does not answer. */
export function runtimeDownNodeStatus(nowMs: number): Status {
  const why = { reason: "KubeletNotReady", message: "container runtime is down" };
  const times = { lastHeartbeatTime: timestamp(nowMs), lastTransitionTime: timestamp(nowMs) };
  return { conditions: [{ type: "Ready", status: "False", ...why, ...times }] };
}

export function nodeLeaseManifest(node: KubeObject, renewedAtMs: number): KubeObject {
  const { name } = node.metadata;
  const renewTime = new Date(renewedAtMs).toISOString().replace("Z", "000Z");
  return {
    metadata: { name, namespace: NODE_LEASES, ownerReferences: ownedBy(node, false) },
    spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime },
  };
}

export function volumeManifest(name: string, csi: Csi, reclaimPolicy: string, extra: Decoration = {}): KubeObject {
  return {
    metadata: { ...extra, name, annotations: { "pv.kubernetes.io/provisioned-by": csi.driver, ...extra.annotations } },
    spec: {
      capacity: { storage: "10Gi" },
      accessModes: ["ReadWriteOnce"],
      persistentVolumeReclaimPolicy: reclaimPolicy,
      csi,
    },
  };
}

export function localVolumeManifest(name: string, node: string, reclaimPolicy: string): KubeObject {
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [node] }];
  return {
    metadata: { name },
    spec: {
      capacity: { storage: "10Gi" },
      accessModes: ["ReadWriteOnce"],
      persistentVolumeReclaimPolicy: reclaimPolicy,
      local: { path: `/mnt/disks/${name}` },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    },
  };
}

export function claimManifest(key: string, volumeName: string, extra: Decoration = {}): KubeObject {
  const resources = { requests: { storage: "10Gi" } };
  return {
    metadata: { ...extra, ...named(key) },
    spec: { accessModes: ["ReadWriteOnce"], resources, storageClassName: "", volumeName },
  };
}

export interface PodShape extends Decoration {
  readonly node?: string;
  /** Claims of the pod's own namespace, with or without it. */
  readonly claims?: readonly string[];
  /** Laid over the spec. Its `volumes` are added to the claims. */
  readonly spec?: Spec;
}

export function podManifest(key: string, { node, claims = [], spec, ...extra }: PodShape = {}): KubeObject {
  const claimed = claims.map((claim, index) => ({
    name: `data-${index}`,
    persistentVolumeClaim: { claimName: named(claim).name },
  }));
  const volumes = [...claimed, ...(spec?.volumes ?? [])];
  return {
    metadata: { ...extra, ...named(key) },
    spec: {
      nodeName: node,
      containers: [{ name: "main", image: "app.invalid/main" }],
      automountServiceAccountToken: false,
      ...spec,
      volumes: volumes.length > 0 ? volumes : undefined,
    },
  };
}

export function runningPodStatus(nowMs: number): Status {
  const state = { running: { startedAt: timestamp(nowMs) } };
  return {
    phase: "Running",
    conditions: [{ type: "Ready", status: "True", lastTransitionTime: timestamp(nowMs) }],
    containerStatuses: [{ name: "main", image: "app.invalid/main", imageID: "", ready: true, restartCount: 0, state }],
  };
}

export function attachmentName({ driver, volumeHandle }: Csi, node: string): string {
  return `csi-${createHash("sha256").update(`${volumeHandle}${driver}${node}`).digest("hex")}`;
}

export function attachmentManifest(volume: string, csi: Csi, node: string, extra: Decoration = {}): KubeObject {
  return {
    metadata: { ...extra, name: attachmentName(csi, node) },
    spec: { attacher: csi.driver, nodeName: node, source: { persistentVolumeName: volume } },
  };
}

/** What an attacher writes on an attachment that it has taken on. */
export function attacherMarks(driver: string, machineId: string | undefined): Decoration {
  return { finalizers: [attacherFinalizer(driver)], annotations: machineId ? { [NODE_ID]: machineId } : undefined };
}

export function budgetManifest(key: string, matchLabels: Record<string, string>, spec: Spec): KubeObject {
  return { metadata: named(key), spec: { selector: { matchLabels }, ...spec } };
}
