// What a Machine says of itself.
import { CLUSTER_API } from "../objects/resource-names.ts";
import type { Condition, KubeObject } from "../objects/shapes.ts";

export interface Hook {
  readonly name: string;
  readonly owner?: string;
}

export interface Machine extends KubeObject {
  readonly spec?: {
    readonly providerID?: string;
    readonly lifecycleHooks?: { readonly preDrain?: readonly Hook[]; readonly preTerminate?: readonly Hook[] };
  };
  readonly status?: {
    readonly phase?: string;
    /** Of a NodeClaim. */
    readonly providerID?: string;
    readonly nodeRef?: { readonly name?: string };
    readonly conditions?: readonly Condition[];
    readonly v1beta2?: { readonly conditions?: readonly Condition[] };
  };
}

const CONTROL_PLANE_LABELS = [
  "cluster.x-k8s.io/control-plane",
  "cluster.x-k8s.io/control-plane-name",
  "cluster.x-k8s.io/etcd-cluster",
  "rke.cattle.io/control-plane-role",
  "rke.cattle.io/etcd-role",
];
const ROLE_LABELS = ["machine.openshift.io/cluster-api-machine-role", "machine.openshift.io/cluster-api-machine-type"];

/** The label or the owner that shows that its instance runs the API server or etcd. */
export function controlPlaneMarkOf({ metadata: { labels = {}, ownerReferences = [] } }: Machine): string | undefined {
  const label =
    CONTROL_PLANE_LABELS.find((key) => labels[key] !== undefined && labels[key] !== "false") ??
    ROLE_LABELS.find((key) => labels[key] === "master" || labels[key] === "control-plane");
  if (label) return `it has the label ${label}`;
  const owner = ownerReferences.find(({ kind }) => /ControlPlane|^Etcd/.test(kind));
  return owner && `it belongs to a ${owner.kind}`;
}

export function pausedCondition(machine: Machine): string | undefined {
  return conditionsOf(machine).find(({ type }) => type === "Paused")?.status;
}

export function isPaused(machine: Machine): boolean {
  return machine.metadata.annotations?.[`${CLUSTER_API}/paused`] !== undefined || pausedCondition(machine) === "True";
}

export function conditionsOf({ status }: Machine): Condition[] {
  return [...(status?.v1beta2?.conditions ?? []), ...(status?.conditions ?? [])];
}
