// The controllers that tie a Node to its machine, and delete the one when the other goes.
import { budgetsOver } from "../api/eviction.ts";
import type { Cluster, Host } from "../cluster.ts";
import type { Decoration } from "../manifests.ts";
import { hasFinished, isDeleting, isReady, type KubeObject } from "../objects.ts";

const KARPENTER_FINALIZER = "karpenter.sh/termination";
const REQUEUE_MS = 5000;

/** What each manager writes on its Nodes. */
export function managerMarks(manager: Host["manager"], name: string): Decoration {
  if (manager === "karpenter")
    return { finalizers: [KARPENTER_FINALIZER], labels: { "karpenter.sh/nodepool": "default" } };
  if (manager === "openshift")
    return { annotations: { "machine.openshift.io/machine": `openshift-machine-api/${name}` } };
  if (manager !== "cluster-api") return {};
  return { annotations: { "cluster.x-k8s.io/machine": name, "cluster.x-k8s.io/cluster-namespace": "default" } };
}

function isEvictable(pod: KubeObject): boolean {
  return !hasFinished(pod) && !pod.metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet");
}

/**
 * Karpenter, a MachineHealthCheck, and the cloud controller's node lifecycle. Returns what to call when machines may
 * have stopped or gone, since no cloud tells the cluster so.
 */
export function runNodeManagers(cluster: Cluster): () => void {
  const { store, registry, infrastructure, hosts } = cluster;
  const stateOf = ({ machineId }: Host): string | undefined => machineId && infrastructure?.machineState(machineId);
  const terminate = (host: Host): void => {
    if (host.machineId && stateOf(host) !== "gone") infrastructure?.deleteMachine(host.machineId);
  };

  // It drains, waits for the volumes, terminates the instance, and lets the Node go once that is gone.
  const finalize = (host: Host): void => {
    const { name } = host;
    if (stateOf(host) === "gone") {
      registry.release("nodes", name, KARPENTER_FINALIZER);
      return;
    }
    registry.edit("nodes", name, ({ spec = {} }) => {
      const others = (spec.taints ?? []).filter(({ key }) => key !== "karpenter.sh/disrupted");
      spec.taints = [...others, { key: "karpenter.sh/disrupted", effect: "NoSchedule" }];
    });
    const pods = store.list("pods", `node:${name}`).filter(isEvictable);
    for (const pod of pods.filter((each) => !isDeleting(each))) {
      if (budgetsOver(registry, pod).every(({ status }) => status?.disruptionsAllowed)) registry.delete("pods", pod);
    }
    if (pods.length + store.list("volumeattachments", `node:${name}`).length > 0) return;
    terminate(host);
    cluster.isPast(cluster.now() + REQUEUE_MS, `karpenter ${name}`, () => sync(name));
  };

  const sync = cluster.queue((name) => {
    const host = hosts.get(name);
    const node = store.get("nodes", name);
    if (!host || cluster.switchedOff.has("node-manager")) return;
    if (!node) {
      if (host.manager === "cluster-api" || host.manager === "openshift") terminate(host);
    } else if (isDeleting(node)) {
      if (node.metadata.finalizers?.includes(KARPENTER_FINALIZER)) finalize(host);
    } else {
      // Karpenter's interruption queue hears of a stop as it does of a termination.
      const isInterrupted = host.manager === "karpenter" && stateOf(host) !== "running";
      const isCollected = host.manager !== undefined && stateOf(host) === "gone" && !isReady(node);
      if (isInterrupted || isCollected) registry.delete("nodes", node);
    }
  });

  const syncIfManaged = (name = ""): void => sync(hosts.get(name)?.manager && name);
  const syncAll = (): void => {
    for (const name of hosts.keys()) syncIfManaged(name);
  };
  cluster.on("nodes", ({ key }) => syncIfManaged(key));
  for (const type of ["pods", "volumeattachments"]) {
    cluster.on(type, ({ after, object }) => syncIfManaged(after ? undefined : object.spec?.nodeName));
  }
  cluster.onWake(syncAll);
  return syncAll;
}
