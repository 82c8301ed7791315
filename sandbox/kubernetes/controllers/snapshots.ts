import type { Cluster } from "../cluster.ts";
import { isDeleting, type KubeObject, keyOf, uidOf } from "../objects.ts";

export const SNAPSHOTS = "volumesnapshots.snapshot.storage.k8s.io";
export const CONTENTS = "volumesnapshotcontents.snapshot.storage.k8s.io";
export const SOURCE_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection";
export const BOUND_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";
export const CONTENT_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection";
const BEING_DELETED = "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted";

/** The deleting half of kubernetes-csi/external-snapshotter: its common controller, and the driver's sidecar. */
export function runSnapshotController(cluster: Cluster): void {
  const { store, registry, infrastructure } = cluster;

  const syncSnapshot = cluster.queue((key) => {
    const snapshot = store.get(SNAPSHOTS, key);
    if (!snapshot || !isDeleting(snapshot) || !cluster.canRun("snapshotter")) return;
    const named = store.get(CONTENTS, String(snapshot.status?.boundVolumeSnapshotContentName));
    // The binding must hold both ways.
    const content = named && named.spec?.volumeSnapshotRef?.uid === uidOf(snapshot) ? named : undefined;
    registry.release(SNAPSHOTS, key, SOURCE_FINALIZER);
    if (content) {
      registry.edit(CONTENTS, keyOf(content), ({ metadata }) => {
        metadata.annotations = { ...metadata.annotations, [BEING_DELETED]: "yes" };
      });
    }
    const doomed = content?.spec?.deletionPolicy === "Delete" && store.get(CONTENTS, keyOf(content));
    if (doomed) registry.delete(CONTENTS, doomed);
    else registry.release(SNAPSHOTS, key, BOUND_FINALIZER);
  });

  // A content that is deleted while its VolumeSnapshot stays keeps its finalizer, and its data.
  const mayGo = (content: KubeObject | undefined): content is KubeObject =>
    content !== undefined &&
    isDeleting(content) &&
    (!content.spec?.volumeSnapshotRef?.uid || content.metadata.annotations?.[BEING_DELETED] !== undefined) &&
    cluster.canRun("snapshotter");

  const syncContent = cluster.queue((name) => {
    if (!mayGo(store.get(CONTENTS, name))) return;
    cluster.operate("delete-snapshot", name, () => {
      const content = store.get(CONTENTS, name);
      if (!mayGo(content)) return;
      const handle = content.status?.snapshotHandle;
      if (handle && content.spec?.deletionPolicy === "Delete") infrastructure?.deleteSnapshot(String(handle));
      registry.release(CONTENTS, name, CONTENT_FINALIZER);
    });
  });

  cluster.on(SNAPSHOTS, ({ key }) => syncSnapshot(key));
  cluster.on(CONTENTS, ({ key, object }) => {
    const { namespace, name } = object.spec?.volumeSnapshotRef ?? {};
    syncContent(key);
    syncSnapshot(`${namespace}/${name}`);
  });
  cluster.onWake(() => {
    store.list(SNAPSHOTS).map(keyOf).forEach(syncSnapshot);
    store.list(CONTENTS).map(keyOf).forEach(syncContent);
  });
}
