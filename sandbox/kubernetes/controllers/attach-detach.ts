import { obtain } from "../../../src/model/collections.ts";
import type { Cluster } from "../cluster.ts";
import { attachmentManifest, attachmentName, type Csi, MANAGED_ATTACH } from "../manifests.ts";
import {
  isDeleting,
  isOutOfService,
  isReady,
  type KubeObject,
  needsVolumes,
  timestamp,
  uidOf,
  uniqueVolumeName,
} from "../objects.ts";
import { changesStanding } from "./node-lifecycle.ts";

const FORCE_DETACH_MS = 360_000;
const DETACH_TIMEOUT_MS = 120_000;

/** An attachment that the controller knows of. It ignores all others. */
interface Tracked {
  readonly volume: string;
  readonly node: string;
  readonly csi: Csi;
  readonly uniqueName: string;
  /** The Node's last word, which is remembered after the Node has gone. */
  inUse: boolean;
  listed: boolean;
  unwantedSince?: number;
  detachingSince?: number;
}

export class AttachDetachController {
  readonly #cluster: Cluster;
  readonly #byVolume = new Map<string, Map<string, Tracked>>();
  readonly #byNode = new Map<string, Set<Tracked>>();
  readonly #sync: (volume: string | undefined) => void;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#sync = cluster.queue((volume) => this.#reconcile(volume));
    cluster.on("pods", ({ object }) => {
      for (const { name } of cluster.volumesOf(object)) this.#sync(name);
    });
    cluster.on("persistentvolumes", ({ key }) => this.#sync(key));
    cluster.on("volumeattachments", ({ object }) => this.#sync(object.spec?.source?.persistentVolumeName));
    cluster.on("nodes", (change) => {
      const standingChanged = changesStanding(change);
      if (!standingChanged && change.before?.status?.volumesInUse === change.after?.status?.volumesInUse) return;
      const reported = change.after && new Set(change.after.status?.volumesInUse);
      for (const tracked of this.#byNode.get(change.key) ?? []) {
        const inUse = reported?.has(tracked.uniqueName) ?? tracked.inUse;
        if (standingChanged || inUse !== tracked.inUse) this.#sync(tracked.volume);
        tracked.inUse = inUse;
      }
    });
  }

  /** Takes on an attachment as its own. */
  track(volume: string, csi: Csi, node: string): void {
    const known = obtain(this.#byVolume, volume, () => new Map());
    if (known.has(node)) return;
    const uniqueName = uniqueVolumeName(csi);
    const inUse = this.#cluster.store.get("nodes", node)?.status?.volumesInUse?.includes(uniqueName);
    const tracked = { volume, node, csi, uniqueName, inUse: inUse ?? false, listed: false };
    known.set(node, tracked);
    obtain(this.#byNode, node, () => new Set()).add(tracked);
    this.#sync(volume);
  }

  #forget(tracked: Tracked): void {
    this.#list(tracked, false);
    if (this.#byNode.get(tracked.node)?.delete(tracked)) this.#byVolume.get(tracked.volume)?.delete(tracked.node);
    this.#sync(tracked.volume);
  }

  #attachmentOf({ csi, node }: Tracked): KubeObject | undefined {
    return this.#cluster.store.get("volumeattachments", attachmentName(csi, node));
  }

  #reconcile(volume: string): void {
    const pods = this.#cluster.podsUsing(volume).filter((pod) => pod.spec?.nodeName && needsVolumes(pod));
    for (const tracked of [...(this.#byVolume.get(volume)?.values() ?? [])]) {
      const attachment = this.#attachmentOf(tracked);
      if (!attachment && tracked.detachingSince !== undefined) this.#forget(tracked);
      else if (!attachment) this.#noticeLoss(tracked);
      else if (!pods.some((pod) => pod.spec?.nodeName === tracked.node)) this.#detach(tracked, attachment);
      else {
        tracked.unwantedSince = undefined;
        if (attachment.status?.attached && !isDeleting(attachment)) this.#list(tracked, true);
      }
    }
    for (const pod of pods) this.#attach(volume, pod);
  }

  // Someone else deleted it, which the controller only sees at its next periodic check.
  #noticeLoss(tracked: Tracked): void {
    this.#cluster.operate("resync", attachmentName(tracked.csi, tracked.node), () => {
      if (!this.#attachmentOf(tracked)) this.#forget(tracked);
    });
  }

  #detach(tracked: Tracked, attachment: KubeObject): void {
    const cluster = this.#cluster;
    const node = cluster.store.get("nodes", tracked.node);
    tracked.unwantedSince ??= cluster.now();
    if (tracked.inUse && !isOutOfService(node)) {
      const retry = (): void => this.#sync(tracked.volume);
      if (isReady(node) || !cluster.isPast(tracked.unwantedSince + FORCE_DETACH_MS, uidOf(attachment), retry)) return;
    }
    this.#list(tracked, false);
    tracked.detachingSince ??= cluster.now();
    cluster.registry.delete("volumeattachments", attachment);
  }

  #attach(volume: string, pod: KubeObject): void {
    const { store, registry } = this.#cluster;
    const node = pod.spec?.nodeName ?? "";
    const { csi, accessModes } = store.get("persistentvolumes", volume)?.spec ?? {};
    const managed = store.get("nodes", node)?.metadata.annotations?.[MANAGED_ATTACH];
    if (!csi || !managed || this.#byVolume.get(volume)?.has(node)) return;
    if (!store.get("volumeattachments", attachmentName(csi, node))) {
      const shared = accessModes?.some((mode) => mode.endsWith("Many"));
      if (!shared && this.#isHeldElsewhere(volume)) {
        this.#reportMultiAttach(volume, pod);
        return;
      }
      registry.create("volumeattachments", attachmentManifest(volume, csi, node));
    }
    this.track(volume, csi, node);
  }

  #isHeldElsewhere(volume: string): boolean {
    const known = this.#byVolume.get(volume) ?? new Map<string, Tracked>();
    const hasGivenUpOn = ({ detachingSince }: Tracked): boolean =>
      detachingSince !== undefined &&
      this.#cluster.isPast(detachingSince + DETACH_TIMEOUT_MS, volume, () => this.#sync(volume));
    const attachments = this.#cluster.store.list("volumeattachments", `volume:${volume}`);
    return attachments.some(({ spec }) => !known.has(spec?.nodeName ?? "")) || ![...known.values()].every(hasGivenUpOn);
  }

  #reportMultiAttach(volume: string, pod: KubeObject): void {
    const { store, registry } = this.#cluster;
    const { name, namespace, uid = "" } = pod.metadata;
    const metadata = { name: `${name}.${uid.slice(0, 8)}`, namespace };
    if (store.get("events", `${namespace}/${metadata.name}`) || isDeleting(store.get("namespaces", namespace))) return;
    const rivals = this.#cluster.podsUsing(volume).filter((each) => each.spec?.nodeName !== pod.spec?.nodeName);
    const why =
      rivals.length > 0
        ? `Volume is already used by pod(s) ${rivals.map((each) => each.metadata.name).join(", ")}`
        : "Volume is already exclusively attached to one node and can't be attached to another";
    registry.create("events", {
      metadata,
      involvedObject: { apiVersion: "v1", kind: "Pod", namespace, name, uid },
      type: "Warning",
      reason: "FailedAttachVolume",
      message: `Multi-Attach error for volume "${volume}" ${why}`,
      source: { component: "attachdetach-controller" },
      lastTimestamp: timestamp(this.#cluster.now()),
    });
  }

  #list(tracked: Tracked, listed: boolean): void {
    if (tracked.listed === listed) return;
    tracked.listed = listed;
    const name = tracked.uniqueName;
    const { store, registry } = this.#cluster;
    const others = (store.get("nodes", tracked.node)?.status?.volumesAttached ?? []).filter(
      (each) => each.name !== name,
    );
    registry.setNodeVolumes(tracked.node, "volumesAttached", listed ? [...others, { name, devicePath: "" }] : others);
  }
}
