import type { LabelSelector } from "../../common/label-selector.ts";

export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion?: string;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly deletionGracePeriodSeconds?: number;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
  /** Not the API's own field: the clients that its `managedFields` credit with `spec.unschedulable`. */
  readonly cordonedBy?: readonly string[];
  readonly ownerReferences?: readonly {
    apiVersion?: string;
    kind: string;
    name: string;
    uid: string;
    controller?: boolean;
  }[];
}

export interface KubeObject {
  readonly metadata: Metadata;
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

export interface Node extends KubeObject {
  readonly spec?: {
    readonly providerID?: string;
    readonly unschedulable?: boolean;
    readonly taints?: readonly { key: string; value?: string; effect: string; timeAdded?: string }[];
  };
  readonly status?: { readonly conditions?: readonly Condition[]; readonly volumesInUse?: readonly string[] };
}

/** A disk, as a PersistentVolume or a pod's inline volume names it. */
export interface DiskSource {
  readonly csi?: { readonly driver: string; readonly volumeHandle?: string };
  readonly awsElasticBlockStore?: { readonly volumeID: string };
  readonly cinder?: { readonly volumeID: string };
  readonly gcePersistentDisk?: { readonly pdName: string };
  readonly azureDisk?: { readonly diskURI: string };
  readonly vsphereVolume?: { readonly volumePath: string };
  readonly portworxVolume?: { readonly volumeID: string };
}

export interface PodVolume extends DiskSource {
  readonly name: string;
  readonly persistentVolumeClaim?: { readonly claimName: string };
  readonly ephemeral?: object;
  readonly emptyDir?: { readonly medium?: string };
  readonly hostPath?: { readonly path: string };
}

export interface Pod extends KubeObject {
  readonly spec?: {
    readonly nodeName?: string;
    readonly priorityClassName?: string;
    readonly tolerations?: readonly Toleration[];
    readonly volumes?: readonly PodVolume[];
  };
  readonly status?: {
    readonly phase?: string;
    readonly startTime?: string;
    readonly conditions?: readonly Condition[];
    readonly initContainerStatuses?: readonly ContainerStatus[];
    readonly containerStatuses?: readonly ContainerStatus[];
  };
}

export interface Toleration {
  readonly key?: string;
  readonly operator?: string;
  readonly value?: string;
  readonly effect?: string;
  readonly tolerationSeconds?: number;
}

export interface ContainerStatus {
  readonly state?: { readonly waiting?: { readonly reason?: string } };
}

export interface NodeRequirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

export interface VolumeSpec extends DiskSource {
  readonly accessModes?: readonly string[];
  readonly capacity?: { readonly storage?: string };
  readonly claimRef?: { readonly namespace: string; readonly name: string; readonly uid?: string };
  readonly persistentVolumeReclaimPolicy?: string;
  readonly local?: object;
  readonly hostPath?: object;
  readonly nodeAffinity?: {
    readonly required?: {
      readonly nodeSelectorTerms?: { matchExpressions?: NodeRequirement[]; matchFields?: NodeRequirement[] }[];
    };
  };
}

export interface Volume extends KubeObject {
  readonly spec: VolumeSpec;
  readonly status?: { readonly phase?: string; readonly message?: string; readonly lastPhaseTransitionTime?: string };
}

export interface Claim extends KubeObject {
  readonly spec?: { readonly volumeName?: string };
  readonly status?: { readonly phase?: string };
}

export interface Attachment extends KubeObject {
  readonly spec: {
    readonly attacher: string;
    readonly nodeName: string;
    readonly source: { readonly persistentVolumeName?: string; readonly inlineVolumeSpec?: VolumeSpec };
  };
  readonly status?: { readonly attached?: boolean; readonly detachError?: { readonly message?: string } };
}

export interface Budget extends KubeObject {
  readonly spec?: { readonly selector?: LabelSelector | null; readonly unhealthyPodEvictionPolicy?: string };
  readonly status?: { disruptionsAllowed?: number; currentHealthy?: number; desiredHealthy?: number };
}

export interface Service extends KubeObject {
  readonly spec?: { readonly type?: string; readonly selector?: Readonly<Record<string, string>> };
  readonly status?: { readonly loadBalancer?: { readonly ingress?: readonly { ip?: string; hostname?: string }[] } };
}

export interface Namespace extends KubeObject {
  readonly status?: { readonly phase?: string; readonly conditions?: readonly Condition[] };
}

/** `name`, or `namespace/name`. */
export function idOf({ metadata }: { metadata: Pick<Metadata, "name" | "namespace"> }): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export function volumeNamesOf(claims: ReadonlyMap<string, Claim>): string[] {
  return [...claims.values()].flatMap(({ spec }) => spec?.volumeName ?? []);
}

export function ingressOf({ status }: Pick<Service, "status">): string[] {
  return (status?.loadBalancer?.ingress ?? []).flatMap(({ hostname, ip }) => hostname ?? ip ?? []);
}

/** Kubernetes adds this taint in answer to a cordon. */
export const UNSCHEDULABLE = "node.kubernetes.io/unschedulable";

export function coversCordon({ key, effect }: Toleration): boolean {
  return (!key || key === UNSCHEDULABLE) && (!effect || effect === "NoSchedule");
}

export function isDeleting({ metadata }: KubeObject): boolean {
  return Boolean(metadata.deletionTimestamp);
}

export function isReady({ status }: Node | Pod): boolean {
  return status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

interface UntrimmedMetadata {
  managedFields?: { manager?: string; fieldsV1?: Record<string, Record<string, unknown> | undefined> }[];
  annotations?: Record<string, string>;
  cordonedBy?: readonly string[];
}

/** The API server knows a client by the first word of its user agent. */
export const OUR_MANAGER = "teardown";

/** It holds a copy of the whole object, which may be a Secret. */
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** Drops what can be larger than the object itself, and may repeat its secrets. */
export function trimMetadata<T extends KubeObject>(object: T): T {
  const metadata: UntrimmedMetadata = object.metadata;
  const cordons = metadata.managedFields?.filter(({ fieldsV1 }) => fieldsV1?.["f:spec"]?.["f:unschedulable"]) ?? [];
  if (cordons.length > 0) metadata.cordonedBy = cordons.map(({ manager = "" }) => manager);
  metadata.managedFields = undefined;
  delete metadata.annotations?.[LAST_APPLIED];
  return object;
}
