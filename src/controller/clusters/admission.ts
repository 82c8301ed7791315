// A MachinePool and a managed control plane have no deletion hook. The admission policy in deploy/clusters-policy.yaml
// holds them, by refusing Cluster API's request to delete them.
import { hasReason } from "../../../providers/kubernetes/operator/index.ts";
import type { Informer } from "../informer.ts";
import { GROUP } from "../options.ts";
import type { Cluster } from "./shape.ts";

const PROBE = `${GROUP}/probe`;

/** A policy that exists may still be broken, or be bound elsewhere. One that works refuses this dry run. */
export function isPolicyInForce(cluster: Cluster, clusters: Informer<Cluster>): Promise<boolean> {
  return clusters.tryMerge(cluster, { metadata: { annotations: { [PROBE]: "" } } }).then(
    () => false,
    (error: unknown) => (hasReason(error, "Invalid") ? error.message.includes(PROBE) : Promise.reject(error)),
  );
}
