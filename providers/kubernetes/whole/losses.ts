// What is lost with a whole cluster, and what it means to keep.

import { type Address, type Fact, type Interior, listSome, type Resource } from "../../../src/model/index.ts";
import { warns } from "../../kit/index.ts";
import { diskOf } from "../cloud/disks.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { isStoredOnNodes } from "../nodes/local-volumes.ts";
import { recordIdOf } from "../nodes/managers.ts";
import { NODES, VOLUMES } from "../objects/resource-types.ts";
import { idOf, type KubeObject, type Node, type Volume } from "../objects/shapes.ts";
import type { Contents } from "../ownership/contents.ts";
import {
  describeContents,
  destroysSnapshot,
  hasSnapshots,
  SNAPSHOT_CONTENTS,
  type SnapshotContent,
} from "../storage/snapshot-state.ts";
import { describeVolumes, isReclaimed, protectedIfRetained, retainedVolumes } from "../storage/volume-state.ts";
import { isPlatforms } from "./outward.ts";

const MOST_NAMES = 8;

export function listOf(names: readonly string[]): string {
  return listSome(names.toSorted(), MOST_NAMES);
}

async function snapshotContents(context: KubernetesContext): Promise<readonly SnapshotContent[]> {
  return (await hasSnapshots(context)) ? context.client.all(context, SNAPSHOT_CONTENTS) : [];
}

export async function retainedData(context: KubernetesContext): Promise<Interior["retained"]> {
  const snapshots = await describeContents(
    (await snapshotContents(context)).filter((content) => !destroysSnapshot(content)),
    context,
  );
  const disks = (await retainedVolumes(context)).flatMap(({ id, raw, protectedBecause }) => {
    const reason = `it is the disk of the volume ${id}${raw.claimId ? ` (PVC ${raw.claimId})` : ""}, and ${protectedBecause}`;
    return raw.disk ? [{ address: raw.disk, reason }] : [];
  });
  return [
    ...disks,
    ...snapshots.flatMap(({ id, raw }) =>
      raw.candidates.map((address) => ({ address, reason: `it is the data of ${id}, whose policy is Retain` })),
    ),
  ];
}

/** Their policy is Delete, but nothing will ask their controller for that, and the cloud may have no mark on them. */
export async function unreclaimedData(context: KubernetesContext): Promise<Interior["unreclaimed"]> {
  const isPassedOver = (volume: Volume): boolean =>
    volume.spec.persistentVolumeReclaimPolicy === "Delete" &&
    (!isReclaimed(volume) || isPlatforms({ metadata: { ...volume.metadata, ...volume.spec.claimRef } }));
  const volumes = await describeVolumes((await context.client.all(context, VOLUMES)).filter(isPassedOver), context);
  const snapshots = await describeContents((await snapshotContents(context)).filter(destroysSnapshot), context);
  const reasonFor = (id: string): string =>
    `it is the data of ${id}, which is deleted with the cluster. To delete the data too, name it as a target`;
  return [
    ...volumes.flatMap(({ id, raw }) => (raw.disk ? { address: raw.disk, reason: reasonFor(id) } : [])),
    ...snapshots.flatMap(({ id, raw }) => raw.candidates.map((address) => ({ address, reason: reasonFor(id) }))),
  ];
}

function volumeFacts(address: Address, kept: readonly Volume[], context: KubernetesContext): Fact[] {
  const isLost = (volume: Volume): boolean => isStoredOnNodes(context, volume);
  const elsewhere = kept.filter((volume) => !isLost(volume)).map(idOf);
  const message = `the storage behind ${listOf(elsewhere)} is retained, and nothing will record where it is once the cluster is gone`;
  return [
    ...kept.filter(isLost).map((volume): Fact => {
      const heldBy = context.address("pv", idOf(volume));
      const reason = `the volume ${idOf(volume)} is to be retained, but its data is on the cluster's machines`;
      const remedy = `copy its data elsewhere, and then name ${heldBy} too`;
      return { type: "blocks", address, heldBy, unlessHolderGoes: true, code: "local-volume", reason, remedy };
    }),
    ...(elsewhere.length > 0 ? warns(address, "storage-stays", message) : []),
  ];
}

export function isServerless({ metadata }: KubeObject): boolean {
  return metadata.labels?.["eks.amazonaws.com/compute-type"] === "fargate";
}

/** The system that manages the cluster from outside, and that would make its machines again. */
function outsideManagerOf(node: Node, members: Contents["members"], context: KubernetesContext): string | undefined {
  const { annotations = {}, labels = {} } = node.metadata;
  if (labels["node.gardener.cloud/machine-name"]) return "Gardener";
  const isHere = members.has(context.address("object", `machines.cluster.x-k8s.io/${recordIdOf(node)}`));
  if (annotations["cluster.x-k8s.io/machine"] !== undefined && !isHere) return "Cluster API";
  return labels["hypershift.openshift.io/nodePool"] ? "HyperShift" : undefined;
}

function nodeFacts(
  address: Address,
  nodes: readonly Node[],
  members: Contents["members"],
  context: KubernetesContext,
): Fact[] {
  const manager = nodes.map((node) => outsideManagerOf(node, members, context)).find(Boolean);
  const reason = `${manager} manages it from another cluster, and would build it again. Delete the cluster there instead, or unlock it only once it is paused or deleted there`;
  return manager ? [{ type: "lock", address, reason }] : [];
}

export async function lossesWith(
  address: Address,
  members: Contents["members"],
  context: KubernetesContext,
): Promise<{ resources: Resource[]; facts: Fact[] }> {
  const [nodes, volumes] = await Promise.all([
    context.client.all(context, NODES),
    context.client.all(context, VOLUMES),
  ]);
  const kept = volumes.filter(
    ({ spec }) => spec.claimRef && spec.persistentVolumeReclaimPolicy !== "Delete" && !diskOf(context, spec),
  );
  return {
    // A volume that a fact alone names would be read as if it were a target, and so without its protection.
    resources: (await describeVolumes(kept, context)).map(protectedIfRetained),
    facts: [...volumeFacts(address, kept, context), ...nodeFacts(address, nodes, members, context)],
  };
}
