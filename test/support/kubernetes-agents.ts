// The lab has no kubelet and no CSI driver. These stand in, for the nodes and volumes of one test alone.
import PQueue from "p-queue";
import {
  attacherMarks,
  attachmentName,
  type Csi,
  NODE_LEASES,
  nodeLeaseManifest,
  runningPodStatus,
} from "../../sandbox/kubernetes/manifests.ts";
import {
  attacherFinalizer,
  claimsOf,
  isDeleting,
  type KubeObject,
  keyOf,
  needsVolumes,
  uniqueVolumeName,
} from "../../sandbox/kubernetes/objects.ts";
import { type KubernetesApi, pathOf } from "./kubernetes-api.ts";

/** What the attacher does in a cloud, before it tells Kubernetes. Called only for a node that has a machine. */
export interface CloudHooks {
  attach?(diskId: string, machineId: string): Promise<unknown>;
  detach?(diskId: string, machineId: string): Promise<unknown>;
}

export interface LabNode {
  object: KubeObject;
  machineId?: string;
  kubeletAlive: boolean;
  runtimeDown?: boolean;
  /** The `volumesInUse` that the kubelet last wrote. */
  reported: string;
}

const HEARTBEAT_MS = 10_000;
const PASS_MS = 50;
const RETRY_MS = 500;

export class Agents {
  readonly nodes = new Map<string, LabNode>();
  /** By the name of the PersistentVolume. */
  readonly volumes = new Map<string, Csi>();
  /** By the key of the claim. */
  readonly claims = new Map<string, Csi>();
  attacherOn = true;
  lastError: unknown;
  readonly #pods = new Map<string, KubeObject>();
  readonly #attachments = new Map<string, KubeObject>();
  readonly #handled = new Set<string>();
  readonly #queue = new PQueue({ concurrency: 16 });
  readonly #reports = new PQueue({ concurrency: 1 });
  readonly #stopped = new AbortController();
  readonly #heartbeat = setInterval(() => this.#renewLeases(), HEARTBEAT_MS);
  #nextPass: NodeJS.Timeout | undefined;

  constructor(
    private readonly api: KubernetesApi,
    private readonly hooks: CloudHooks,
  ) {
    void this.#follow("pods", this.#pods);
    void this.#follow("volumeattachments", this.#attachments);
  }

  wake(afterMs = PASS_MS) {
    this.#nextPass ??= setTimeout(() => {
      this.#nextPass = undefined;
      if (this.#stopped.signal.aborted) return;
      for (const [name, node] of this.nodes) if (node.kubeletAlive && !node.runtimeDown) this.#playKubelet(name, node);
      if (this.attacherOn) for (const attachment of this.#attachments.values()) this.#playAttacher(attachment);
    }, afterMs);
  }

  async stop() {
    this.#stopped.abort();
    clearInterval(this.#heartbeat);
    this.#queue.clear();
    await this.#queue.onIdle();
  }

  renewLease({ object }: LabNode, atMs = Date.now()) {
    const { spec } = nodeLeaseManifest(object, atMs);
    return this.api.patch("leases", `${NODE_LEASES}/${object.metadata.name}`, { spec });
  }

  #renewLeases() {
    for (const node of this.nodes.values()) {
      if (node.kubeletAlive) this.renewLease(node).catch((error) => (this.lastError = error));
    }
  }

  async #follow(type: string, cache: Map<string, KubeObject>) {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      cache.clear();
      try {
        for await (const event of this.api.watch(`${pathOf(type)}?watch=true`, signal)) {
          if (event.type === "ERROR") break;
          if (event.type === "DELETED") cache.delete(keyOf(event.object));
          else cache.set(keyOf(event.object), event.object);
          this.wake();
        }
      } catch (error) {
        if (signal.aborted) return;
        this.lastError = error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  /** Does a job once, and again only if it failed. */
  #once(job: string, { metadata }: KubeObject, work: () => Promise<unknown>) {
    const id = `${job} ${metadata.uid}`;
    if (this.#handled.has(id)) return;
    this.#handled.add(id);
    this.#queue.add(work).catch((error) => {
      this.lastError = error;
      this.#handled.delete(id);
      this.wake(RETRY_MS);
    });
  }

  #playKubelet(name: string, node: LabNode) {
    const pods = [...this.#pods.values()].filter((pod) => pod.spec?.nodeName === name);
    const disksOf = (pod: KubeObject) => claimsOf(pod).flatMap((claim) => this.claims.get(claim) ?? []);
    const volumesInUse = [...new Set(pods.filter(needsVolumes).flatMap(disksOf).map(uniqueVolumeName))].sort();
    if (node.reported !== volumesInUse.join()) {
      node.reported = volumesInUse.join();
      this.#reports
        .add(() => this.api.patchStatus("nodes", name, { volumesInUse }))
        .catch((error) => (this.lastError = error));
    }
    for (const pod of pods) {
      const attached = disksOf(pod).every((csi) => this.#attachments.get(attachmentName(csi, name))?.status?.attached);
      if (isDeleting(pod)) {
        const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
        this.#once("stop", pod, () => this.api.delete("pods", keyOf(pod), options));
      } else if (pod.status?.phase === "Pending" && attached) {
        this.#once("start", pod, async () => {
          await this.#reports.onIdle();
          await this.api.patchStatus("pods", keyOf(pod), runningPodStatus(Date.now()));
        });
      }
    }
  }

  #playAttacher(attachment: KubeObject) {
    const { name, finalizers = [] } = attachment.metadata;
    const csi = this.volumes.get(attachment.spec?.source?.persistentVolumeName ?? "");
    if (!csi) return;
    const machineId = this.nodes.get(attachment.spec?.nodeName ?? "")?.machineId;
    const finalizer = attacherFinalizer(csi.driver);
    if (isDeleting(attachment) && finalizers.includes(finalizer)) {
      this.#once("detach", attachment, async () => {
        if (machineId) await this.hooks.detach?.(csi.volumeHandle, machineId);
        const metadata = { finalizers: finalizers.filter((each) => each !== finalizer) };
        await this.api.patch("volumeattachments", name, { metadata });
      });
    } else if (!isDeleting(attachment) && !attachment.status?.attached && !finalizers.includes(finalizer)) {
      this.#once("attach", attachment, async () => {
        if (machineId) await this.hooks.attach?.(csi.volumeHandle, machineId);
        await this.api.patch("volumeattachments", name, { metadata: attacherMarks(csi.driver, machineId) });
        await this.api.patchStatus("volumeattachments", name, { attached: true });
      });
    }
  }
}
