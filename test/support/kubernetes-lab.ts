import { randomBytes } from "node:crypto";
import PQueue from "p-queue";
import * as manifests from "../../sandbox/kubernetes/manifests.ts";
import { isReady, keyOf, type Spec } from "../../sandbox/kubernetes/objects.ts";
import { Agents, type CloudHooks } from "./kubernetes-agents.ts";
import { KubernetesApi } from "./kubernetes-api.ts";
import { labEnv } from "./lab.ts";

export interface LabOptions extends CloudHooks {
  /** Chooses the CSI driver. Default: `aws`. */
  cloud?: "aws" | "openstack";
}

/**
 * One test's share of the real control plane, with a fake kubelet and CSI attacher for what it builds.
 * They run in this process, so run the CLI asynchronously. Names are used as given: make them with `unique`.
 * ```ts
 * const lab = new KubernetesLab({ attach, detach });
 * const ns = await lab.namespace();
 * const { key: node } = await lab.node(lab.unique("worker"), { providerID: `aws:///us-east-1a/${instance}` });
 * const { volume } = await lab.claim(`${ns}/data`, { disk });
 * const { attachments } = await lab.pod(`${ns}/mysql-0`, { node, claims: ["data"] });
 * await lab.makeUnreachable(node);
 * await lab.cleanUp();
 * ```
 */
export class KubernetesLab {
  /** KUBECONFIG, KUBECTL and PATH. */
  readonly env = labEnv("kubernetes");
  readonly context = "teardown-lab";
  readonly api = KubernetesApi.ofKubeconfig(this.env.KUBECONFIG!);
  readonly #prefix = `t${randomBytes(4).toString("hex")}`;
  readonly #made: { type: string; key: string }[] = [];
  readonly #driver: string;
  readonly #hooks: CloudHooks;
  readonly #agents: Agents;
  #count = 0;

  constructor({ cloud = "aws", ...hooks }: LabOptions = {}) {
    this.#driver = manifests.CSI_DRIVERS[cloud];
    this.#hooks = hooks;
    this.#agents = new Agents(this.api, hooks);
  }

  /** A new name on each call. */
  unique(name: string) {
    return `${this.#prefix}-${name}-${++this.#count}`;
  }

  /** Polls until `check` gives something truthy, and returns that. */
  async until<T>(what: string, check: () => Promise<T> | T, timeoutMs = 60_000): Promise<NonNullable<T>> {
    for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; ) {
      const found = await check();
      if (found) return found;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    throw new Error(`timed out waiting until ${what}`, { cause: this.#agents.lastError });
  }

  /** Creates anything, with its status, and has `cleanUp` remove it. */
  async object(type: string, { status, ...manifest }: any) {
    const made = await this.api.create(type, manifest);
    const key = keyOf(made);
    this.#made.push({ type, key });
    if (status) await this.api.patchStatus(type, key, status);
    return { key, uid: made.metadata.uid as string };
  }

  /** Returns its name, once pods can be made in it. */
  async namespace(name = this.unique("ns"), extra: manifests.Decoration = {}) {
    await this.object("namespaces", { metadata: { ...extra, name } });
    await this.until(`${name} has its service account`, () => this.api.get("serviceaccounts", `${name}/default`));
    return name;
  }

  /** A Ready node with a live kubelet. Its machine is the last part of `providerID`. */
  async node(name: string, { providerID, ...extra }: manifests.Decoration & { providerID?: string } = {}) {
    const built = await this.object("nodes", manifests.nodeManifest(name, providerID, extra));
    const object = await this.api.patchStatus("nodes", name, manifests.readyNodeStatus(Date.now()));
    await this.object("leases", manifests.nodeLeaseManifest(object, Date.now()));
    const machineId = providerID?.split("/").at(-1);
    this.#agents.nodes.set(name, { object, machineId, kubeletAlive: true, reported: "" });
    return { ...built, machineId };
  }

  /** A PersistentVolume with no claim, which is all that a stale attachment needs. No provisioner reclaims it. */
  async volume({ volume = this.unique("pv"), disk = "", reclaimPolicy = "Retain", spec = {} as Spec } = {}) {
    const csi = { driver: this.#driver, volumeHandle: disk || `vol-0${randomBytes(8).toString("hex")}` };
    const manifest = manifests.volumeManifest(volume, csi, reclaimPolicy);
    this.#agents.volumes.set(volume, csi);
    const built = await this.object("persistentvolumes", { ...manifest, spec: { ...manifest.spec, ...spec } });
    return { ...built, diskId: csi.volumeHandle };
  }

  /** A claim, once it is bound to a new PersistentVolume. */
  async claim(
    key: string,
    options: manifests.Decoration & { volume?: string; disk?: string; reclaimPolicy?: "Delete" | "Retain" } = {},
  ) {
    const { volume: name, disk, reclaimPolicy, ...extra } = options;
    const spec = { claimRef: manifests.named(key) };
    const { diskId, ...volume } = await this.volume({ volume: name, disk, reclaimPolicy, spec });
    this.#agents.claims.set(key, this.#agents.volumes.get(volume.key)!);
    // A claim that the controller sees before its volume waits 15 seconds for the next sync.
    const isSeen = async () => (await this.api.get("persistentvolumes", volume.key)).status.phase === "Available";
    await this.until(`${volume.key} is available`, isSeen);
    const claim = await this.object("persistentvolumeclaims", manifests.claimManifest(key, volume.key, extra));
    const isBound = async () => (await this.api.get("persistentvolumeclaims", key)).status.phase === "Bound";
    await this.until(`${key} is bound`, isBound);
    return { ...claim, volume, diskId };
  }

  /** A pod, once it runs with its volumes attached. With `phase: "Pending"` it is not waited for. */
  async pod(key: string, { phase = "Running", ...shape }: manifests.PodShape & { phase?: "Running" | "Pending" } = {}) {
    const pod = await this.object("pods", manifests.podManifest(key, shape));
    if (phase === "Pending" || !shape.node) return { ...pod, attachments: [] };
    await this.until(`${key} runs`, async () => isReady(await this.api.get("pods", key)));
    const attachments = (shape.claims ?? []).map(async (claim) => {
      const csi = this.#agents.claims.get(`${manifests.named(key).namespace}/${manifests.named(claim).name}`)!;
      const name = manifests.attachmentName(csi, shape.node!);
      // Until the controller has seen the attach finish, it does not treat the volume as mounted.
      await this.until(`${shape.node} lists ${claim}`, async () => {
        const { volumesAttached = [] } = (await this.api.get("nodes", shape.node!)).status;
        return volumesAttached.some((each: any) => each.name.endsWith(`^${csi.volumeHandle}`));
      });
      return { key: name, uid: (await this.api.get("volumeattachments", name)).metadata.uid as string };
    });
    return { ...pod, attachments: await Promise.all(attachments) };
  }

  /** A stale attachment, which the controller does not know of. The node need not exist. */
  async attachment(volume: string, node: string, extra: manifests.Decoration = {}) {
    const csi = this.#agents.volumes.get(volume)!;
    const machineId = this.#agents.nodes.get(node)?.machineId;
    if (machineId) await this.#hooks.attach?.(csi.volumeHandle, machineId);
    const marks = { ...manifests.attacherMarks(csi.driver, machineId), ...extra };
    const manifest = manifests.attachmentManifest(volume, csi, node, marks);
    return this.object("volumeattachments", { ...manifest, status: { attached: true } });
  }

  /** A PodDisruptionBudget, once its controller has counted the pods. */
  async budget(key: string, matchLabels: Record<string, string>, spec: Spec) {
    const budget = await this.object("poddisruptionbudgets", manifests.budgetManifest(key, matchLabels, spec));
    const isCounted = async () => (await this.api.get("poddisruptionbudgets", key)).status.observedGeneration;
    await this.until(`${key} is counted`, isCounted);
    return budget;
  }

  /** The real controller notices some 50 seconds later. */
  killKubelet(node: string) {
    this.#agents.nodes.get(node)!.kubeletAlive = false;
  }

  /** Kills the kubelet, and writes at once what the controller would after its grace period. */
  async makeUnreachable(node: string) {
    this.killKubelet(node);
    await this.#agents.renewLease(this.#agents.nodes.get(node)!, Date.now() - 600_000);
    await this.api.patchStatus("nodes", node, manifests.unreachableNodeStatus(Date.now()));
  }

  /** Its kubelet posts Ready=False and keeps renewing its Lease, but ends no pod. */
  async breakRuntime(node: string) {
    this.#agents.nodes.get(node)!.runtimeDown = true;
    await this.api.patchStatus("nodes", node, manifests.runtimeDownNodeStatus(Date.now()));
  }

  async reviveKubelet(node: string) {
    const revived = Object.assign(this.#agents.nodes.get(node)!, { kubeletAlive: true, runtimeDown: false });
    await this.#agents.renewLease(revived);
    await this.api.patchStatus("nodes", node, manifests.readyNodeStatus(Date.now()));
    this.#agents.wake();
  }

  switch(_addOn: "attacher", state: "on" | "off") {
    this.#agents.attacherOn = state === "on";
    this.#agents.wake();
  }

  /** Stops the fakes and removes all that was built, finalizers or not. Namespaces are left Terminating. */
  async cleanUp() {
    await this.#agents.stop();
    const remove = (objects: { type: string; key: string }[]) =>
      new PQueue({ concurrency: 16 }).addAll(
        objects.map(({ type, key }) => async () => {
          const last = await this.api.delete(type, key, { gracePeriodSeconds: 0 });
          const held = last?.metadata?.finalizers && type !== "customresourcedefinitions";
          if (held) await this.api.patch(type, key, { metadata: { finalizers: null } });
        }),
      );
    const pods = (await this.api.list("pods")).filter((pod) => this.#agents.nodes.has(pod.spec.nodeName));
    await remove(pods.map((pod) => ({ type: "pods", key: keyOf(pod) })));
    await remove(this.#made.splice(0).filter(({ type }) => type !== "volumeattachments"));
    const attachments = (await this.api.list("volumeattachments")).filter(
      ({ spec }) =>
        this.#agents.volumes.has(spec.source.persistentVolumeName) || spec.nodeName.startsWith(this.#prefix),
    );
    await remove(attachments.map((attachment) => ({ type: "volumeattachments", key: keyOf(attachment) })));
  }
}
