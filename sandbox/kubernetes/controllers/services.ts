import type { Cluster } from "../cluster.ts";
import { isDeleting, keyOf, uidOf } from "../objects.ts";

export const BALANCER_FINALIZER = "service.kubernetes.io/load-balancer-cleanup";

/** The cloud controller manager's part: a Service's balancer is deleted before the Service may go. */
export function runServiceController(cluster: Cluster): void {
  const { store, registry } = cluster;
  const sync = cluster.queue((key) => {
    const service = store.get("services", key);
    if (!service?.metadata.finalizers?.includes(BALANCER_FINALIZER) || !isDeleting(service)) return;
    cluster.operate("delete-balancer", uidOf(service), () => {
      if (store.get("services", key)?.metadata.uid !== uidOf(service) || !cluster.canRun("service-controller")) return;
      const balancer = cluster.balancers.get(uidOf(service));
      if (balancer) cluster.infrastructure?.deleteBalancer(balancer);
      registry.release("services", key, BALANCER_FINALIZER);
    });
  });
  cluster.on("services", ({ key }) => sync(key));
  cluster.onWake(() => store.list("services").map(keyOf).forEach(sync));
}
