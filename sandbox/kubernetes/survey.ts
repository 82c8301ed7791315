import type { Survey } from "../core/survey.ts";
import type { Cluster } from "./cluster.ts";
import { CONTENTS } from "./controllers/snapshots.ts";
import { attachmentName } from "./manifests.ts";
import { claimsOf, hasFinished, homeOf, isDeleting, type KubeObject, uidOf } from "./objects.ts";

export function surveyCluster(cluster: Cluster, survey: Survey): void {
  const { store, registry, hosts } = cluster;
  const { leaving, working, needs, takes, runs, holds } = survey;
  const uidAt = (type: string, key: string | undefined): string | undefined => store.get(type, key)?.metadata.uid;

  for (const object of registry.catalog.all().flatMap(({ id }) => store.list(id))) {
    const { labels, annotations, namespace, ownerReferences = [] } = object.metadata;
    const [uid, home] = [uidOf(object), uidAt("namespaces", namespace)];
    survey.tagged(uid, labels, annotations);
    if (isDeleting(object)) leaving.add(uid);
    if (ownerReferences.length === 1) takes.add(ownerReferences[0]?.uid, uid);
    for (const arrows of [holds, takes]) arrows.add(home, uid);
  }
  for (const node of store.list("nodes")) runs.add(hosts.get(node.metadata.name)?.machineId, uidOf(node));
  for (const pod of store.list("pods")) {
    const [uid, nodeName = ""] = [uidOf(pod), pod.spec?.nodeName];
    const node = uidAt("nodes", nodeName);
    // The pod collector deletes a pod whose Node has gone.
    if (nodeName && !node) leaving.add(uid);
    takes.add(node, uid);
    if (hasFinished(pod)) continue;
    working.add(uid);
    runs.add(hosts.get(nodeName)?.machineId, uid);
    needs.add(uid, ...claimsOf(pod).map((claim) => uidAt("persistentvolumeclaims", claim)));
    needs.add(
      uid,
      ...cluster.volumesOf(pod).map(({ csi }) => uidAt("volumeattachments", attachmentName(csi, nodeName))),
    );
  }
  for (const [name, { manager, machineId }] of hosts) {
    const node = uidAt("nodes", name);
    if (!manager || !machineId) continue;
    takes.add(machineId, node);
    if (node && cluster.infrastructure?.machineState(machineId) === "gone") leaving.add(node);
    if (manager === "karpenter") survey.takesOnStop.add(machineId, node);
    if (manager !== "cloud-controller") takes.add(node, machineId);
  }
  for (const volume of store.list("persistentvolumes")) {
    surveyVolume(volume, survey);
    takes.add(hosts.get(homeOf(volume) ?? "")?.machineId, uidOf(volume));
  }
  for (const content of store.list(CONTENTS)) {
    const { deletionPolicy, volumeSnapshotRef } = content.spec ?? {};
    const handle = content.status?.snapshotHandle as string | undefined;
    for (const arrows of deletionPolicy === "Delete" ? [needs, takes] : [needs]) {
      arrows.add(volumeSnapshotRef?.uid, uidOf(content));
      arrows.add(uidOf(content), handle);
    }
  }
  for (const service of store.list("services")) {
    const { ingress = [] } = (service.status?.loadBalancer ?? {}) as { ingress?: { ip?: string; hostname?: string }[] };
    takes.add(uidOf(service), ...ingress.map(({ ip, hostname }) => ip ?? hostname));
  }
}

function surveyVolume(volume: KubeObject, { leaving, needs, takes }: Survey): void {
  const { claimRef, csi, persistentVolumeReclaimPolicy } = volume.spec ?? {};
  needs.add(claimRef?.uid, uidOf(volume));
  needs.add(uidOf(volume), csi?.volumeHandle);
  if (persistentVolumeReclaimPolicy !== "Delete") return;
  takes.add(claimRef?.uid, uidOf(volume));
  takes.add(uidOf(volume), csi?.volumeHandle);
  if (volume.status?.phase === "Released") leaving.add(uidOf(volume));
}
