// The BeforeClusterDelete hooks of a ClusterClass. One may be taking a backup, so nothing is deleted before they end.
import type { Machine } from "../machines/hooks.ts";
import { type Cluster, conditionOn } from "./shape.ts";

const CLEARED = "runtime.cluster.x-k8s.io/ok-to-delete";
const WAITING = "Waiting for Cluster API to finish the Cluster's BeforeClusterDelete hooks.";

/** A message, while they may be running. They are called only if Cluster API's feature RuntimeSDK is on. */
export function waitForRuntimeHooks(cluster: Cluster, machines: readonly Machine[]): string | undefined {
  const { annotations, deletionTimestamp = "" } = cluster.metadata;
  if (!cluster.spec?.topology || annotations?.[CLEARED] !== undefined) return undefined;
  const deleting = conditionOn(cluster, "Deleting");
  if (deleting)
    return deleting.status === "True" && deleting.reason !== "WaitingForBeforeDeleteHook" ? undefined : WAITING;
  // Before Cluster API 1.9, only the deletion of a Machine shows that it has gone on.
  const hasGoneOn = machines.some(
    ({ metadata }) => Date.parse(metadata.deletionTimestamp ?? "") >= Date.parse(deletionTimestamp),
  );
  return hasGoneOn ? undefined : `${WAITING} If it has none, add the annotation ${CLEARED}.`;
}
