// What the kind `cluster` says alike in every cloud.
import { type Diagnosis, plural, type Resource } from "../../src/model/index.ts";
import { groupBy } from "./collections.ts";

/** Kubernetes' own tag on a cluster's cloud resources. The cluster's name ends the key. */
export const CLUSTER_TAG_PREFIX = "kubernetes.io/cluster/";

/** For `scan`. `lacks` is what shows that the cluster no longer runs, such as `no server`. */
export function diagnoseLeftovers(cluster: string, lacks: string, leftovers: readonly Resource[]): Diagnosis {
  const counts = [...groupBy(leftovers, ({ kind }) => kind)].map(([kind, same]) => `${same.length} × ${kind}`).sort();
  const evidence = `the cluster has ${lacks}, but has left ${plural(leftovers.length, "resource")} behind: ${counts.join(", ")}`;
  return { about: cluster, trouble: "broken", evidence };
}
