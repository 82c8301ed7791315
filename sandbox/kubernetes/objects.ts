/** An object of any kind. Only the fields that the sandbox acts on are spelt out; the rest are stored as given. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
  spec?: Spec;
  status?: Status;
  [field: string]: unknown;
}

export interface Metadata {
  name: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
  timeAdded?: string;
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface Spec {
  nodeName?: string;
  volumes?: { name: string; persistentVolumeClaim?: { claimName: string }; [source: string]: unknown }[];
  tolerations?: Toleration[];
  terminationGracePeriodSeconds?: number;
  taints?: Taint[];
  unschedulable?: boolean;
  providerID?: string;
  source?: { persistentVolumeName?: string; inlineVolumeSpec?: Spec; volumeHandle?: string; snapshotHandle?: string };
  volumeSnapshotRef?: { namespace: string; name: string; uid?: string };
  csi?: { driver: string; volumeHandle: string };
  nodeAffinity?: { required: { nodeSelectorTerms: LabelSelector[] } };
  accessModes?: string[];
  claimRef?: { namespace: string; name: string; uid?: string };
  volumeName?: string;
  finalizers?: string[];
  selector?: LabelSelector;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
  replicas?: number;
  [field: string]: unknown;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  [time: `last${string}Time`]: string;
}

export interface Status {
  phase?: string;
  conditions?: Condition[];
  containerStatuses?: { state?: { running?: unknown }; [field: string]: unknown }[];
  volumesInUse?: string[];
  volumesAttached?: { name: string; devicePath: string }[];
  attached?: boolean;
  disruptionsAllowed?: number;
  currentHealthy?: number;
  desiredHealthy?: number;
  [field: string]: unknown;
}

export const OUT_OF_SERVICE = "node.kubernetes.io/out-of-service";

/** `name`, or `namespace/name`. */
export function keyOf({ metadata: { namespace, name } }: KubeObject): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function uidOf(object: KubeObject): string {
  return object.metadata.uid ?? "";
}

/** Most times in the API have whole seconds. */
export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
}

export function isDeleting(object: KubeObject | undefined): boolean {
  return object?.metadata.deletionTimestamp !== undefined;
}

export function isReady(object: KubeObject | undefined): boolean {
  return object?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

export function isOutOfService(node: KubeObject | undefined): boolean {
  return node?.spec?.taints?.some(({ key }) => key === OUT_OF_SERVICE) ?? false;
}

export function hasFinished(pod: KubeObject): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

/** A Terminating pod keeps its volumes for as long as its status shows a running container. */
export function needsVolumes(pod: KubeObject): boolean {
  const running = pod.status?.containerStatuses?.some(({ state }) => state?.running) ?? false;
  return !hasFinished(pod) && (running || !isDeleting(pod));
}

/** The keys of a pod's claims, generic ephemeral ones included. */
export function claimsOf(pod: KubeObject): string[] {
  return (pod.spec?.volumes ?? []).flatMap((volume) => {
    const name = volume.ephemeral ? `${pod.metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return name ? [`${pod.metadata.namespace}/${name}`] : [];
  });
}

/** The node whose machine holds a `local` volume's data. */
export function homeOf(volume: KubeObject | undefined): string | undefined {
  const [term] = volume?.spec?.nodeAffinity?.required.nodeSelectorTerms ?? [];
  return volume?.spec?.local ? term?.matchExpressions?.[0]?.values?.[0] : undefined;
}

/** How a node's status names a volume. */
export function uniqueVolumeName({ driver, volumeHandle }: NonNullable<Spec["csi"]>): string {
  return `kubernetes.io/csi/${driver}^${volumeHandle}`;
}

export function attacherFinalizer(driver: string): string {
  return `external-attacher/${driver.replaceAll(".", "-")}`;
}

export function withCondition(status: Status | undefined, condition: Condition): Status {
  const others = (status?.conditions ?? []).filter(({ type }) => type !== condition.type);
  return { ...status, conditions: [...others, condition] };
}
