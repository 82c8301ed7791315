// The resources that get special treatment, by their qualified names.

export const SNAPSHOTS = "volumesnapshots.snapshot.storage.k8s.io";

export const SNAPSHOT_CONTENTS_NAME = "volumesnapshotcontents.snapshot.storage.k8s.io";

export const DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io";

export const INGRESSES = "ingresses.networking.k8s.io";

export const GATEWAYS = "gateways.gateway.networking.k8s.io";

export const NODE_POOLS = "nodepools.karpenter.sh";

/** The namespace of the kubelets' Leases. */
export const NODE_LEASES = "kube-node-lease";

/** The API groups of Machines. */
export const CLUSTER_API = "cluster.x-k8s.io";
export const OPENSHIFT = "machine.openshift.io";

/** The resources that have a kind of their own. All others are of the kind `object`. */
export const OWN_KINDS: ReadonlyMap<string, string> = new Map([
  ["pods", "pod"],
  ["persistentvolumeclaims", "pvc"],
  ["services", "service"],
  ["persistentvolumes", "pv"],
  ["namespaces", "namespace"],
  ["nodes", "node"],
  ["volumeattachments.storage.k8s.io", "volumeattachment"],
  [SNAPSHOT_CONTENTS_NAME, "volumesnapshotcontent"],
]);

/** Cluster-scoped objects that make the API server call a Service. */
export const CALLERS = [
  "validatingwebhookconfigurations.admissionregistration.k8s.io",
  "mutatingwebhookconfigurations.admissionregistration.k8s.io",
  "apiservices.apiregistration.k8s.io",
  DEFINITIONS,
];
