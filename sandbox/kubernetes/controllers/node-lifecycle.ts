import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../cluster.ts";
import { unreachableNodeStatus } from "../manifests.ts";
import {
  isDeleting,
  isOutOfService,
  isReady,
  type KubeObject,
  keyOf,
  type Status,
  type Taint,
  timestamp,
  uidOf,
  withCondition,
} from "../objects.ts";
import type { Change } from "../store.ts";

const TAINT_BY_READINESS: Readonly<Record<string, string>> = {
  Unknown: "node.kubernetes.io/unreachable",
  False: "node.kubernetes.io/not-ready",
};
const UNSCHEDULABLE = "node.kubernetes.io/unschedulable";

function readinessOf(status: Status | undefined): string | undefined {
  return status?.conditions?.find(({ type }) => type === "Ready")?.status;
}

export function markUnreachable(cluster: Cluster, name: string): void {
  cluster.registry.edit("nodes", name, (node) => {
    node.status = { ...node.status, ...unreachableNodeStatus(cluster.now()) };
  });
  for (const pod of cluster.store.list("pods", `node:${name}`).filter(isReady)) {
    cluster.registry.edit("pods", keyOf(pod), (draft) => {
      draft.status = withCondition(draft.status, { type: "Ready", status: "False" });
    });
  }
}

/** Whether a change to a Node matters to its pods, as most changes to its status do not. */
export function changesStanding({ before, after }: Change): boolean {
  return readinessOf(before?.status) !== readinessOf(after?.status) || !isDeepStrictEqual(before?.spec, after?.spec);
}

/** For how long a pod may stay on a node with this taint. */
export function toleratedMs(pod: KubeObject, taint: Taint): number {
  const toleration = pod.spec?.tolerations?.find(
    ({ key, operator, value, effect }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === "Exists" || (value ?? "") === (taint.value ?? "")),
  );
  return toleration ? (toleration.tolerationSeconds ?? Infinity) * 1000 : 0;
}

function syncTaints(cluster: Cluster, name: string): void {
  cluster.registry.edit("nodes", name, ({ spec = {}, status }) => {
    const key = TAINT_BY_READINESS[readinessOf(status) ?? ""];
    const wanted = [
      ...(spec.unschedulable ? [{ key: UNSCHEDULABLE, effect: "NoSchedule" }] : []),
      ...(key ? ["NoSchedule", "NoExecute"].map((effect) => ({ key, effect })) : []),
    ];
    const isAmong = (taints: readonly Taint[], { key, effect }: Taint): boolean =>
      taints.some((each) => each.key === key && each.effect === effect);
    const kept = (spec.taints ?? []).filter(
      (taint) => ![...Object.values(TAINT_BY_READINESS), UNSCHEDULABLE].includes(taint.key) || isAmong(wanted, taint),
    );
    const added = wanted.filter((taint) => !isAmong(kept, taint));
    spec.taints = [...kept, ...added.map((taint) => ({ ...taint, timeAdded: timestamp(cluster.now()) }))];
  });
}

/** Taints nodes, deletes the pods that do not tolerate that, and collects those that no kubelet will ever finish. */
export function runNodeLifecycle(cluster: Cluster): void {
  const { store, registry } = cluster;
  const taintedAt = new Map<string, number>();

  const collectorOf = (pod: KubeObject): "collect-orphan" | "collect-pod" | undefined => {
    const node = store.get("nodes", pod.spec?.nodeName);
    if (!node) return "collect-orphan";
    return isDeleting(pod) && isOutOfService(node) && !isReady(node) ? "collect-pod" : undefined;
  };

  const evictIfTainted = (pod: KubeObject): void => {
    const taints = store.get("nodes", pod.spec?.nodeName)?.spec?.taints ?? [];
    const stayMs = Math.min(
      ...taints.filter((each) => each.effect === "NoExecute").map((each) => toleratedMs(pod, each)),
    );
    if (stayMs === Infinity) return void taintedAt.delete(uidOf(pod));
    const since = taintedAt.get(uidOf(pod)) ?? cluster.now();
    taintedAt.set(uidOf(pod), since);
    if (cluster.isPast(since + stayMs, uidOf(pod), () => syncPod(keyOf(pod)))) registry.delete("pods", pod);
  };

  const syncPod = cluster.queue((key) => {
    const pod = store.get("pods", key);
    if (!pod?.spec?.nodeName) return;
    if (!isDeleting(pod)) evictIfTainted(pod);
    const collector = collectorOf(pod);
    if (!collector) return;
    cluster.operate(collector, uidOf(pod), () => {
      const current = store.get("pods", key);
      if (!current || uidOf(current) !== uidOf(pod) || collectorOf(current) !== collector) return;
      registry.delete("pods", current, { gracePeriodSeconds: 0 });
    });
  });
  const syncNode = cluster.queue((name) => syncTaints(cluster, name));

  cluster.on("pods", ({ key }) => syncPod(key));
  cluster.on("nodes", (change) => {
    if (!changesStanding(change)) return;
    syncNode(change.key);
    for (const pod of store.list("pods", `node:${change.key}`)) syncPod(keyOf(pod));
  });
}
