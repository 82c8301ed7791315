import type { Cluster } from "../cluster.ts";
import { attacherMarks } from "../manifests.ts";
import { attacherFinalizer, isDeleting, type KubeObject, keyOf, timestamp, uidOf } from "../objects.ts";

/** The CSI external attacher and its driver: they make the cloud agree with each VolumeAttachment. */
export function runAttacher(cluster: Cluster): void {
  const { store, registry, infrastructure } = cluster;
  const driverOf = (attachment: KubeObject): string => String(attachment.spec?.attacher);

  const fail = (attachment: KubeObject, field: "attachError" | "detachError", message: string): void => {
    if (attachment.status?.[field]) return;
    registry.edit("volumeattachments", keyOf(attachment), (draft) => {
      draft.status = { ...draft.status, [field]: { message, time: timestamp(cluster.now()) } };
    });
  };

  const attach = (attachment: KubeObject): void => {
    const { csi, machineId } = cluster.endsOf(attachment);
    if (infrastructure && csi && machineId) {
      const holders = infrastructure.attachedTo(csi.volumeHandle);
      if (!holders || infrastructure.machineState(machineId) === "gone") {
        fail(attachment, "attachError", "rpc error: code = NotFound desc = the volume or the instance was not found");
        return;
      }
      if (holders.some((holder) => holder !== machineId)) {
        fail(attachment, "attachError", `rpc error: code = Internal desc = ${csi.volumeHandle} is already attached`);
        return;
      }
      if (holders.length === 0) infrastructure.attachDisk(csi.volumeHandle, machineId);
    }
    registry.edit("volumeattachments", keyOf(attachment), (draft) => {
      draft.status = { attached: true };
    });
  };

  const detach = (attachment: KubeObject): void => {
    const { csi, machineId } = cluster.endsOf(attachment);
    if (!csi) {
      fail(attachment, "detachError", `persistentvolume "${attachment.spec?.source?.persistentVolumeName}" not found`);
      return;
    }
    if (machineId && infrastructure?.attachedTo(csi.volumeHandle)?.includes(machineId)) {
      infrastructure.detachDisk(csi.volumeHandle, machineId);
    }
    cluster.hosts.get(attachment.spec?.nodeName ?? "")?.mounted.delete(csi.volumeHandle);
    registry.edit("volumeattachments", keyOf(attachment), (draft) => {
      draft.status = { attached: false };
    });
    registry.release("volumeattachments", keyOf(attachment), attacherFinalizer(driverOf(attachment)));
  };

  const sync = cluster.queue((name) => {
    const attachment = store.get("volumeattachments", name);
    if (!attachment || cluster.switchedOff.has("attacher")) return;
    const isOurs = attachment.metadata.finalizers?.includes(attacherFinalizer(driverOf(attachment)));
    const leaving = isDeleting(attachment);
    if (leaving ? !isOurs : attachment.status?.attached) return;
    if (!isOurs) {
      const marks = attacherMarks(driverOf(attachment), cluster.endsOf(attachment).machineId);
      registry.edit("volumeattachments", name, ({ metadata }) => {
        metadata.finalizers = [...(metadata.finalizers ?? []), ...(marks.finalizers ?? [])];
        metadata.annotations = { ...metadata.annotations, ...marks.annotations };
      });
    }
    cluster.operate(leaving ? "detach" : "attach", uidOf(attachment), () => {
      const current = store.get("volumeattachments", name);
      if (!current || uidOf(current) !== uidOf(attachment) || cluster.switchedOff.has("attacher")) return;
      if (leaving) detach(current);
      else if (!isDeleting(current)) attach(current);
    });
  });

  cluster.on("volumeattachments", ({ key, after, object }) => {
    if (after) sync(key);
    // The disk may now be free for an attachment that failed.
    const volume = object.spec?.source?.persistentVolumeName;
    if (!after && volume) for (const other of store.list("volumeattachments", `volume:${volume}`)) sync(keyOf(other));
  });
  cluster.onWake(() => {
    for (const attachment of store.list("volumeattachments")) sync(keyOf(attachment));
  });
}
