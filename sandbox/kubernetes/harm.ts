import type { Cluster } from "./cluster.ts";
import { attacherFinalizer, claimsOf, homeOf, isDeleting, isOutOfService, type KubeObject, keyOf } from "./objects.ts";
import type { Change } from "./store.ts";

function isRunning(pod: KubeObject): boolean {
  return pod.status?.phase === "Running";
}

/** Judges what clients do by the truth about the machines, which the API does not know. */
export class HarmMonitor {
  readonly #recorded = new Set<string>();
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  supervise<T>(request: () => T): T {
    const stop = this.#cluster.store.listen((change) => {
      const harm = this.#judge(change);
      if (harm) this.#recorded.add(harm);
    });
    try {
      return request();
    } finally {
      stop();
    }
  }

  all(): string[] {
    for (const name of this.#cluster.hosts.keys()) this.#checkDisks(name);
    return [...this.#recorded, ...this.#lostVolumes()];
  }

  #lostVolumes(): string[] {
    const { store, hosts, infrastructure } = this.#cluster;
    return store.list("persistentvolumes").flatMap((volume) => {
      const machineId = hosts.get(homeOf(volume) ?? "")?.machineId;
      const isLost = machineId && volume.spec?.claimRef && infrastructure?.machineState(machineId) === "gone";
      return isLost ? [`the data of local volume ${keyOf(volume)} was lost with the machine of ${homeOf(volume)}`] : [];
    });
  }

  #checkDisks(node: string, disks?: readonly string[]): void {
    const { hosts, infrastructure } = this.#cluster;
    const host = hosts.get(node);
    if (!host?.machineId || !this.#cluster.isPoweredOn(host)) return;
    for (const disk of disks ?? host.mounted) {
      if (!host.mounted.has(disk) || infrastructure?.attachedTo(disk)?.includes(host.machineId)) continue;
      this.#recorded.add(`disk ${disk} was detached in the cloud while ${node} could still write to it`);
    }
  }

  #isUp(node: string | undefined): boolean {
    return this.#cluster.isPoweredOn(this.#cluster.hosts.get(node ?? ""));
  }

  #judge({ type, key, before, after, object }: Change): string | undefined {
    const { store } = this.#cluster;
    if (!before) return undefined;
    if (type === "volumeattachments") return this.#judgeAttachment(before, after);
    if (type === "nodes" && this.#isUp(key)) {
      if (isOutOfService(after) && !isOutOfService(before)) {
        return `node ${key} was tainted out of service while its machine was running`;
      }
      if (!after && store.list("pods", `node:${key}`).some((pod) => isRunning(pod) && claimsOf(pod).length > 0)) {
        return `node ${key} was deleted while its machine was running a pod with a volume`;
      }
    }
    if (type === "pods" && isRunning(before) && this.#isUp(before.spec?.nodeName)) {
      const isForced = (pod: KubeObject): boolean => pod.metadata.deletionGracePeriodSeconds === 0;
      // Kubernetes does the same to a pod whose Node has gone, which costs nothing if it has no volume.
      const matters = claimsOf(before).length > 0 || store.get("nodes", before.spec?.nodeName);
      if (matters && isForced(object) && !isForced(before)) {
        return `pod ${key} was force-deleted while its machine was running`;
      }
    }
    if (type === "namespaces" && before.spec?.finalizers && !object.spec?.finalizers) {
      return `the finalizer of namespace ${key} was removed before its controller had finished`;
    }
    return undefined;
  }

  #judgeAttachment(before: KubeObject, after: KubeObject | undefined): string | undefined {
    const { hosts, infrastructure } = this.#cluster;
    const node = before.spec?.nodeName ?? "";
    const { csi, machineId } = this.#cluster.endsOf(before);
    const disk = csi?.volumeHandle ?? "";
    this.#checkDisks(node, [disk]);
    const deleted = !isDeleting(before) && (!after || isDeleting(after));
    if (deleted && this.#isUp(node) && hosts.get(node)?.mounted.has(disk)) {
      return `attachment ${keyOf(before)} was deleted while ${node} could still write to ${disk}`;
    }
    const finalizer = attacherFinalizer(String(before.spec?.attacher));
    const released =
      before.metadata.finalizers?.includes(finalizer) && !after?.metadata.finalizers?.includes(finalizer);
    const attached =
      infrastructure && machineId
        ? infrastructure.attachedTo(disk)?.includes(machineId)
        : before.status?.attached && this.#isUp(node);
    return released && attached
      ? `the finalizer of attachment ${keyOf(before)} was removed while ${disk} was still attached to ${node}`
      : undefined;
  }
}
