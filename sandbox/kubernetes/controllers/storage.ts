import { CLAIM_PROTECTION, VOLUME_PROTECTION } from "../api/admission.ts";
import type { Cluster } from "../cluster.ts";
import { claimsOf, isDeleting, type KubeObject, keyOf, uidOf } from "../objects.ts";

export const PROVISIONER_FINALIZER = "external-provisioner.volume.kubernetes.io/finalizer";
const RETRY_MS = 10_000;

/** Binds claims to the volumes that they name, protects both while in use, and reclaims released volumes. */
export function runStorage(cluster: Cluster): void {
  const { store, registry, infrastructure } = cluster;

  const setPhase = (type: string, object: KubeObject, phase: string): void => {
    if (object.status?.phase === phase) return;
    registry.edit(type, keyOf(object), (draft) => {
      draft.status = { ...draft.status, phase };
    });
  };

  const bind = (claim: KubeObject): void => {
    const volume = store.get("persistentvolumes", claim.spec?.volumeName);
    if (!volume && claim.status?.phase === "Bound") setPhase("persistentvolumeclaims", claim, "Lost");
    if (!volume || claim.status?.phase === "Bound" || (volume.spec?.claimRef?.uid ?? uidOf(claim)) !== uidOf(claim))
      return;
    const { namespace = "", name, uid } = claim.metadata;
    registry.edit("persistentvolumes", keyOf(volume), (draft) => {
      draft.spec = { ...draft.spec, claimRef: { namespace, name, uid } };
    });
    setPhase("persistentvolumeclaims", claim, "Bound");
  };

  const phaseOf = ({ spec }: KubeObject): string => {
    if (!spec?.claimRef?.uid) return "Available";
    const { namespace, name, uid } = spec.claimRef;
    return store.get("persistentvolumeclaims", `${namespace}/${name}`)?.metadata.uid === uid ? "Bound" : "Released";
  };

  const isReclaimable = (volume: KubeObject | undefined): volume is KubeObject =>
    volume?.spec?.persistentVolumeReclaimPolicy === "Delete" &&
    phaseOf(volume) === "Released" &&
    store.list("volumeattachments", `volume:${keyOf(volume)}`).length === 0 &&
    cluster.canRun("provisioner");

  const reclaim = (name: string): void => {
    const volume = store.get("persistentvolumes", name);
    if (!isReclaimable(volume)) return;
    const disk = volume.spec?.csi?.volumeHandle ?? "";
    const holders = infrastructure?.attachedTo(disk);
    const isRefused = holders?.length || infrastructure?.isHeldBySnapshot(disk);
    if (isRefused) return void cluster.isPast(cluster.now() + RETRY_MS, name, () => reclaim(name));
    if (holders) infrastructure?.deleteDisk(disk);
    registry.delete("persistentvolumes", volume);
    registry.release("persistentvolumes", name, PROVISIONER_FINALIZER);
  };

  const syncClaim = cluster.queue((key) => {
    const claim = store.get("persistentvolumeclaims", key);
    if (!claim) return;
    if (!isDeleting(claim)) bind(claim);
    else if (!store.list("pods", `claim:${key}`).some((pod) => pod.spec?.nodeName)) {
      registry.release("persistentvolumeclaims", key, CLAIM_PROTECTION);
    }
  });

  const syncVolume = cluster.queue((name) => {
    const volume = store.get("persistentvolumes", name);
    if (!volume) return;
    const phase = phaseOf(volume);
    setPhase("persistentvolumes", volume, phase);
    if (isDeleting(volume) && phase !== "Bound") registry.release("persistentvolumes", name, VOLUME_PROTECTION);
    if (volume.spec?.persistentVolumeReclaimPolicy !== "Delete" || (isDeleting(volume) && phase === "Available")) {
      registry.release("persistentvolumes", name, PROVISIONER_FINALIZER);
    }
    if (isReclaimable(volume)) cluster.operate("delete-volume", name, () => reclaim(name));
  });

  cluster.on("pods", ({ object }) => claimsOf(object).forEach(syncClaim));
  cluster.on("persistentvolumeclaims", ({ key, object }) => {
    syncClaim(key);
    syncVolume(object.spec?.volumeName);
  });
  cluster.on("persistentvolumes", ({ key, object: { spec } }) => {
    syncVolume(key);
    syncClaim(spec?.claimRef && `${spec.claimRef.namespace}/${spec.claimRef.name}`);
  });
  cluster.on("volumeattachments", ({ object }) => syncVolume(object.spec?.source?.persistentVolumeName));
  cluster.onWake(() => store.list("persistentvolumes").map(keyOf).forEach(syncVolume));
}
