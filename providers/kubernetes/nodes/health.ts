// Whether a node's kubelet is alive.

import { unlessForbidden } from "../api/errors.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { NODE_LEASES } from "../objects/resource-names.ts";
import type { ObjectType } from "../objects/resource-types.ts";
import { type Condition, idOf, isReady, type KubeObject, type Node } from "../objects/shapes.ts";
import { hasOutOfServiceTaint, isBeingRemoved } from "./removal-marks.ts";

interface Lease extends KubeObject {
  readonly spec?: { readonly renewTime?: string; readonly leaseDurationSeconds?: number };
}

/** `ailing` is not Ready, though its kubelet is alive. `unchecked` looks silent, but its Lease may not be read. */
export type Health = "ready" | "ailing" | "silent" | "unchecked";

export const LEASES: ObjectType<Lease> = {
  group: "coordination.k8s.io",
  version: "v1",
  plural: "leases",
  namespaced: true,
  wakes: [],
};
const DEFAULT_LEASE_SECONDS = 40;

export function readinessOf({ status }: Node): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === "Ready");
}

/** Only a kubelet posts True or False. The control plane writes Unknown once it stops hearing from it. */
export function isReporting(node: Node): boolean {
  const status = readinessOf(node)?.status;
  return status === "True" || status === "False";
}

/** What its Ready condition says, and since when. */
export function describeReadiness(node: Node): string {
  const ready = readinessOf(node);
  if (!ready) return `it has not reported since it was made at ${node.metadata.creationTimestamp}`;
  const since = ready.lastTransitionTime ? ` since ${ready.lastTransitionTime}` : "";
  const said = (ready.message ?? ready.reason)?.slice(0, 300).replace(/\.$/, "");
  return `it has been Ready=${ready.status}${since}${said ? ` (${said})` : ""}`;
}

// A kubelet dates its Lease by its own clock, which may be ahead.
function isRenewed(lease: Lease | undefined, context: KubernetesContext): boolean {
  const { renewTime = "", leaseDurationSeconds = DEFAULT_LEASE_SECONDS } = lease?.spec ?? {};
  return Math.abs(context.cloudTime() - Date.parse(renewTime)) < leaseDurationSeconds * 1000;
}

/** Reads the Leases of just those nodes that might yet be fenced. */
export async function healthOf(nodes: readonly Node[], context: KubernetesContext): Promise<(node: Node) => Health> {
  const leaseId = (node: Node): string => `${NODE_LEASES}/${idOf(node)}`;
  const isInDoubt = (node: Node): boolean =>
    context.phase !== "wait" && !isReporting(node) && !hasOutOfServiceTaint(node);
  // Leases change too often to be worth a watch.
  const leases = await unlessForbidden(
    context.client.get(context, LEASES, nodes.filter(isInDoubt).map(leaseId), { fresh: true }),
  );
  return (node) => {
    if (isReporting(node)) return isReady(node) ? "ready" : "ailing";
    if (!leases) return isInDoubt(node) ? "unchecked" : "silent";
    return isRenewed(leases.get(leaseId(node)), context) ? "ailing" : "silent";
  };
}

// More dead nodes than this look like a fault of the network or the control plane, under which they may all be fine.
const MOST_DEAD_SHARE = 0.25;

/** Why the silence of these nodes is more likely a partition than their death, if it is. */
export function outageOf(cluster: readonly Node[]): string | undefined {
  const nodes = cluster.filter((node) => isReady(node) || !isBeingRemoved(node));
  const dead = nodes.filter((node) => !isReady(node)).length;
  if (dead === nodes.length) return "no node is Ready";
  return dead > Math.max(1, nodes.length * MOST_DEAD_SHARE)
    ? `${dead} of ${nodes.length} nodes are not Ready`
    : undefined;
}
