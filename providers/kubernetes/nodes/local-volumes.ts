// PersistentVolumes whose data is on a node's own machine, and so cannot outlive it.
import {
  type Address,
  applyCommand,
  type Fact,
  formatSize,
  hasProtectTag,
  type Resource,
} from "../../../src/model/index.ts";
import { goesBefore, wants } from "../../kit/index.ts";
import { diskOf } from "../cloud/disks.ts";
import { type Hostings, hostingOf } from "../cloud/hostings.ts";
import { isProvedOff } from "../cloud/lookups.ts";
import { instanceOf } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { type Index, NODES, VOLUMES } from "../objects/resource-types.ts";
import { idOf, type Node, type NodeRequirement, type Volume } from "../objects/shapes.ts";
import { claimIdsOf } from "../pods/spec.ts";
import { describeVolumes, protectedIfRetained, type VolumeState } from "../storage/volume-state.ts";
import type { NodeState } from "./emptying.ts";
import { isMachineGone, type MachineFate, terminationsOf } from "./machine-fate.ts";

export interface LocalVolume {
  readonly volume: Resource<VolumeState>;
  /** The other nodes that hold a copy of it. */
  readonly replicas: readonly Address[];
}

const NAME = "metadata.name";
const HOSTNAME = "kubernetes.io/hostname";
// TopoLVM deletes the claims of a Node that is deleted.
const CLAIM_DELETERS = ["topolvm.io/node", "topolvm.cybozu.com/node"];
/** These drivers keep a volume's data on the cluster's own nodes. */
const STORED_IN_CLUSTER = /longhorn|rook|openshift-storage|openebs|portworx|linstor|topolvm/;

const isOnHost = ({ spec }: Volume): boolean => spec.local !== undefined || spec.hostPath !== undefined;

function termsOf({ spec }: Volume): NodeRequirement[][] {
  const terms = spec.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  return terms.map(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields]);
}

/** What ties it to its machines. A driver's volume may be tied to a zone or a rack, which outlives any one of them. */
function pinsOf(context: Hostings, volume: Volume): NodeRequirement[] {
  if (diskOf(context, volume.spec)) return [];
  const pins = termsOf(volume).flat();
  return pins.filter(({ key }) => isOnHost(volume) || key === NAME || /(host|node)-?(name|id)?$/i.test(key));
}

export function isLocal(context: Hostings, volume: Volume): boolean {
  return isOnHost(volume) || pinsOf(context, volume).length > 0;
}

export function isStoredOnNodes(context: Hostings, volume: Volume): boolean {
  return isLocal(context, volume) || STORED_IN_CLUSTER.test(volume.spec.csi?.driver ?? "");
}

function labelsOf({ metadata }: Node): Map<string, string> {
  return new Map([[HOSTNAME, metadata.name], ...Object.entries(metadata.labels ?? {}), [NAME, metadata.name]]);
}

function pinKeys(context: Hostings, volume: Volume): string[] {
  return pinsOf(context, volume).flatMap(({ key, operator, values = [] }) => {
    if (operator === "In") return values.map((value) => `${key}=${value}`);
    return operator === "Exists" ? [key] : [];
  });
}

function labelKeys(node: Node): string[] {
  return [...labelsOf(node)].flatMap(([key, value]) => [key, `${key}=${value}`]);
}

function volumesByPin(context: Hostings): Index<Volume> {
  return {
    name: "pin",
    type: VOLUMES,
    keysOf(volume) {
      const { claimRef } = volume.spec;
      // A host path with no affinity is on whichever node its pod runs.
      const isUnpinned = isOnHost(volume) && termsOf(volume).length === 0;
      return isUnpinned && claimRef ? [`claim ${idOf({ metadata: claimRef })}`] : pinKeys(context, volume);
    },
  };
}

const NODES_BY_LABEL: Index<Node> = { name: "label", type: NODES, keysOf: labelKeys };

function admits(volume: Volume, node: Node): boolean {
  const labels = labelsOf(node);
  const holds = ({ key, operator, values = [] }: NodeRequirement): boolean =>
    operator !== "In" || values.includes(labels.get(key) ?? "");
  const terms = termsOf(volume);
  return terms.length === 0 || terms.some((term) => term.every(holds));
}

/** Finds each node's local volumes. */
export async function localVolumesOf(
  states: readonly NodeState[],
  context: KubernetesContext,
): Promise<(state: NodeState) => LocalVolume[]> {
  const keysOf = ({ node, pods }: NodeState): string[] => [
    ...labelKeys(node),
    ...pods.flatMap(claimIdsOf).map((id) => `claim ${id}`),
  ];
  const byPin = await context.client.find(context, volumesByPin(context), states.flatMap(keysOf));
  const found = [...new Set([...byPin.values()].flat())];
  const replicated = found.filter((volume) => !isOnHost(volume) && pinKeys(context, volume).length > 1);
  const [volumes, byLabel] = await Promise.all([
    describeVolumes(found, context),
    context.client.find(
      context,
      NODES_BY_LABEL,
      replicated.flatMap((volume) => pinKeys(context, volume)),
    ),
  ]);
  const described = new Map(volumes.map((volume) => [volume.raw.volume, protectedIfRetained(volume)]));
  return (state) =>
    [...new Set(keysOf(state).flatMap((key) => byPin.get(key) ?? []))].flatMap((object) => {
      const volume = described.get(object);
      if (!volume || !admits(object, state.node)) return [];
      const homes = isOnHost(object) ? [] : pinKeys(context, object).flatMap((key) => byLabel.get(key) ?? []);
      const others = homes.filter((home) => idOf(home) !== idOf(state.node) && admits(object, home));
      return [{ volume, replicas: others.map((home) => context.address("node", idOf(home))) }];
    });
}

/** How removing the node would lose this volume, if it would. */
function lossOf(
  context: Hostings,
  { node }: NodeState,
  { volume }: VolumeState,
  fate: MachineFate,
): string | undefined {
  const instance = instanceOf(context, node);
  if (fate.manager || (fate.goes && instance)) return "would be lost with its machine";
  const isOwned = volume.metadata.ownerReferences?.some(({ uid }) => uid === node.metadata.uid);
  if (isOwned || node.metadata.finalizers?.some((each) => CLAIM_DELETERS.includes(each)))
    return "would be deleted by its controller once the Node is";
  const isErased = fate.fence && hostingOf(context, instance)?.machines?.stopErasesLocalDisks;
  return isErased ? "would be erased by the stop if it is on instance storage" : undefined;
}

/** A volume or claim that is protected keeps its node, since no pod could reach its data again. */
function keepingFacts(
  context: KubernetesContext,
  used: Address,
  { tags = {}, protectedBecause, raw }: Resource<VolumeState>,
): Fact[] {
  // `Retain` alone protects the data, which may stay on the machine.
  const users = protectedBecause && !hasProtectTag(tags) ? [] : [raw.address];
  if (raw.claimId) users.push(context.address("pvc", raw.claimId));
  return wants(users, used, "its data is on the node");
}

function strandedFacts(context: Hostings, { node, address }: NodeState, { id, raw }: Resource<VolumeState>): Fact[] {
  if (!raw.claimId) return [];
  const message = `the local volume ${id} of ${raw.claimId} stays on the machine of ${idOf(node)}, where no pod can reach it`;
  const facts: Fact[] = [{ type: "warns", address, code: "local-volume-stranded", message, unless: raw.address }];
  const used = instanceOf(context, node);
  const remedy = `Leave the machine out, or name ${raw.address} too.`;
  // The same request may select the machine in its cloud.
  if (used) facts.push({ type: "uses", user: raw.address, used, reason: "its data is on the machine", remedy });
  return facts;
}

function lossFacts(
  context: KubernetesContext,
  state: NodeState,
  { volume, replicas }: LocalVolume,
  loss: string,
  fate: MachineFate,
): Fact[] {
  const { address } = state;
  const { id, raw, sizeGiB, protectedBecause } = volume;
  if (!raw.claimId && !protectedBecause && replicas.length === 0) {
    const reason = "an unclaimed local volume is of no use without its machine";
    return [{ type: "part", part: raw.address, owner: address, when: "after", volatile: true, reason }];
  }
  const claim = raw.volume.status?.phase === "Bound" && raw.claimId ? [context.address("pvc", raw.claimId)] : [];
  const named = protectedBecause || claim.length === 0 ? [...claim, raw.address] : claim;
  const reason = "a local volume is deleted while its provisioner can still reach it";
  const facts: Fact[] = [];
  if (!protectedBecause && replicas.length === 0)
    facts.push({
      type: "extra",
      extra: claim[0] ?? raw.address,
      owner: address,
      include: "volumes",
      when: "before",
      reason,
    });
  facts.push(...goesBefore(raw.address, terminationsOf(fate), reason));
  const isLostAlready =
    isMachineGone(state, fate.machine) || (!fate.goes && !fate.manager && !!fate.fence && isProvedOff(fate.machine));
  if (isLostAlready) return facts;
  const what = [raw.claimId && `PVC ${raw.claimId}`, sizeGiB && formatSize(sizeGiB)].filter(Boolean).join(", ");
  facts.push({
    type: "blocks",
    address,
    heldBy: raw.address,
    unlessHolderGoes: true,
    onlyWith: replicas,
    code: "local-volume",
    reason: `the local volume ${id} (${what}) ${loss}`,
    remedy: `copy its data elsewhere, and then delete it with the node: ${applyCommand(address, ...named)}`,
  });
  return facts;
}

export function localVolumeFacts(
  context: KubernetesContext,
  state: NodeState,
  volumes: readonly LocalVolume[],
  fate: MachineFate,
): Fact[] {
  return volumes.flatMap((local) => {
    const loss = lossOf(context, state, local.volume.raw, fate);
    const fated = loss ? lossFacts(context, state, local, loss, fate) : [];
    if (local.replicas.length > 0) return fated;
    return [
      ...keepingFacts(context, state.address, local.volume),
      ...(loss ? fated : strandedFacts(context, state, local.volume)),
    ];
  });
}
