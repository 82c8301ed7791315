import type { ApiResource, Selection } from "../api/paths.ts";
import type {
  Attachment,
  Budget,
  Claim,
  ContainerStatus,
  KubeObject,
  Namespace,
  Node,
  Pod,
  Service,
  Volume,
} from "./shapes.ts";

/** A resource of the API whose objects are listed, watched and indexed. */
export interface ObjectType<T extends KubeObject> extends ApiResource {
  readonly namespaced: boolean;
  /** The kinds whose observations depend on these objects. */
  readonly wakes: readonly string[];
  /** Even a short list of them is large. */
  readonly isBulky?: boolean;
  /** Controllers rarely change them under a step that is about to act, so only a wait needs them watched. */
  readonly isSteady?: boolean;
  /** Only the metadata of each object is fetched. */
  readonly metadataOnly?: boolean;
  /** Drops the bulky fields that nothing reads. */
  trim?(object: T): T;
}

/** A way to find objects by something that they say. */
export interface Index<T extends KubeObject> {
  readonly name: string;
  readonly type: ObjectType<T>;
  keysOf(object: T): readonly string[];
  /** The lists, short of the whole cluster's, that hold every object with this key. Narrowest first. */
  selections?(key: string): readonly Selection[];
}

function onlyWaits(statuses: readonly ContainerStatus[] = []): ContainerStatus[] | undefined {
  const waits = statuses.flatMap(({ state }) =>
    state?.waiting ? { state: { waiting: { reason: state.waiting.reason } } } : [],
  );
  return waits.length > 0 ? waits : undefined;
}

const core = { group: "", version: "v1" };

export const NODES: ObjectType<Node> = {
  ...core,
  plural: "nodes",
  namespaced: false,
  wakes: ["node", "pod", "volumeattachment"],
  trim: ({ metadata, spec, status }) => ({
    metadata,
    spec,
    status: { conditions: status?.conditions, volumesInUse: status?.volumesInUse },
  }),
};
export const PODS: ObjectType<Pod> = {
  ...core,
  plural: "pods",
  namespaced: true,
  wakes: ["pod", "node", "volumeattachment"],
  trim: ({ metadata, spec, status }) => ({
    metadata,
    spec: {
      nodeName: spec?.nodeName,
      priorityClassName: spec?.priorityClassName,
      tolerations: spec?.tolerations,
      volumes: spec?.volumes?.filter((volume) => !("projected" in volume)),
    },
    status: {
      phase: status?.phase,
      startTime: status?.startTime,
      conditions: status?.conditions?.filter(
        ({ type, status }) => type === "Ready" || (type === "PodScheduled" && status === "False"),
      ),
      initContainerStatuses: onlyWaits(status?.initContainerStatuses),
      containerStatuses: onlyWaits(status?.containerStatuses),
    },
  }),
};
export const CLAIMS: ObjectType<Claim> = {
  ...core,
  plural: "persistentvolumeclaims",
  namespaced: true,
  wakes: ["pvc"],
  isSteady: true,
};
export const VOLUMES: ObjectType<Volume> = { ...core, plural: "persistentvolumes", namespaced: false, wakes: ["pv"] };
export const SERVICES: ObjectType<Service> = { ...core, plural: "services", namespaced: true, wakes: ["service"] };
export const NAMESPACES: ObjectType<Namespace> = {
  ...core,
  plural: "namespaces",
  namespaced: false,
  wakes: ["namespace"],
  isSteady: true,
};
export const ATTACHMENTS: ObjectType<Attachment> = {
  group: "storage.k8s.io",
  version: "v1",
  plural: "volumeattachments",
  namespaced: false,
  wakes: ["volumeattachment", "node"],
};
export const BUDGETS: ObjectType<Budget> = {
  group: "policy",
  version: "v1",
  plural: "poddisruptionbudgets",
  namespaced: true,
  wakes: ["pod"],
  isSteady: true,
};

export const INGRESS_TYPE: ObjectType<KubeObject> = {
  group: "networking.k8s.io",
  version: "v1",
  plural: "ingresses",
  namespaced: true,
  wakes: [],
};

export const WEBHOOK_CONFIGURATIONS = ["validating", "mutating"].map(
  (stage): ObjectType<KubeObject> => ({
    group: "admissionregistration.k8s.io",
    version: "v1",
    plural: `${stage}webhookconfigurations`,
    namespaced: false,
    wakes: [],
  }),
);

export const PODS_BY_NODE: Index<Pod> = {
  name: "node",
  type: PODS,
  keysOf: ({ spec }) => (spec?.nodeName ? [spec.nodeName] : []),
  selections: (node) => [{ fields: { "spec.nodeName": node } }],
};
// The API selects attachments by nothing but their name.
export const ATTACHMENTS_BY_NODE: Index<Attachment> = {
  name: "node",
  type: ATTACHMENTS,
  keysOf: ({ spec }) => [spec.nodeName],
};
export const ATTACHMENTS_BY_VOLUME: Index<Attachment> = {
  name: "volume",
  type: ATTACHMENTS,
  keysOf: ({ spec }) => (spec.source.persistentVolumeName ? [spec.source.persistentVolumeName] : []),
};

export function byNamespace<T extends KubeObject>(type: ObjectType<T>): Index<T> {
  return {
    name: "namespace",
    type,
    keysOf: ({ metadata }) => [metadata.namespace ?? ""],
    selections: (namespace) => [{ namespace }],
  };
}

/** For a resource that only discovery knows, given some of its objects. */
export function typeOf<T extends KubeObject>(
  resource: ApiResource,
  [member]: readonly { readonly object: KubeObject }[],
): ObjectType<T> {
  return { ...resource, namespaced: member?.object.metadata.namespace !== undefined, wakes: [] };
}
