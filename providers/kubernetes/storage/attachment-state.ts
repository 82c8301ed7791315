// Who uses a VolumeAttachment: the evidence on which it is called stale.

import { createHash } from "node:crypto";
import type { Address, Resource } from "../../../src/model/index.ts";
import { addTo, groupBy } from "../../common/collections.ts";
import { wants } from "../../kit/index.ts";
import { cloudAttachmentOf, diskOf, machineToPlace } from "../cloud/disks.ts";
import { instanceOf, isOnAnotherMachine, machineIdOf } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { identityOf } from "../objects/identity.ts";
import { ATTACHMENTS_BY_VOLUME, CLAIMS, NODES, PODS_BY_NODE, VOLUMES } from "../objects/resource-types.ts";
import {
  type Attachment,
  idOf,
  isDeleting,
  type Node,
  type Pod,
  type Volume,
  type VolumeSpec,
  volumeNamesOf,
} from "../objects/shapes.ts";
import { deletingForMs, isJustDeleted } from "../objects/terminating.ts";
import { canStillRun, claimIdsOf } from "../pods/spec.ts";
import { handleOf } from "./handles.ts";

export interface AttachmentState {
  readonly attachment: Attachment;
  readonly address: Address;
  readonly scope: string;
  readonly node: Node | undefined;
  readonly nodeAddress: Address;
  /** No Node speaks for its machine: the Node is gone, or its name has passed to another machine. */
  readonly isOrphan: boolean;
  /** The pods on its node that can still run and use the volume. */
  readonly users: readonly { readonly pod: Pod; readonly address: Address }[];
  /** The node lists it in `volumesInUse`. A dead node never takes it off. */
  readonly mounted: boolean;
  readonly deletingForMs: number;
  readonly justDeleted: boolean;
  readonly lastUsedAt: number;
  /** The driver's own id for the disk. */
  readonly handle: string | undefined;
  readonly disk: Address | undefined;
  readonly machineId: string | undefined;
  /** The same attachment in the disk's cloud. */
  readonly cloudLink: Address | undefined;
}

/** The pods on these nodes, finished ones too, under the key of each volume and disk that they use there. */
async function usersOn(context: KubernetesContext, nodeNames: readonly string[]): Promise<Map<string, Pod[]>> {
  const pods = [...(await context.client.find(context, PODS_BY_NODE, nodeNames)).values()].flat();
  const claims = await context.client.get(context, CLAIMS, pods.flatMap(claimIdsOf));
  const volumeNames = volumeNamesOf(claims);
  const volumes = await context.client.get(context, VOLUMES, volumeNames);
  const users = new Map<string, Pod[]>();
  for (const pod of pods) {
    const note = (what: string, id: string | undefined): void => {
      if (id) addTo(users, `${pod.spec?.nodeName} ${what} ${id}`, pod);
    };
    for (const volume of pod.spec?.volumes ?? []) note("disk", handleOf(volume));
    for (const claim of claimIdsOf(pod)) {
      const volumeName = claims.get(claim)?.spec?.volumeName;
      note("claim", claim);
      note("volume", volumeName);
      // Two PersistentVolumes may name one disk, and then share an attachment.
      note("disk", handleOf(volumes.get(volumeName ?? "")?.spec));
    }
  }
  return users;
}

function isMounted({ metadata, spec }: Attachment, source: VolumeSpec | undefined, node: Node | undefined): boolean {
  const handle = handleOf(source);
  return (node?.status?.volumesInUse ?? []).some((entry) => {
    if (handle && (entry.endsWith(`^${handle}`) || entry.endsWith(`/${handle}`))) return true;
    if (source?.csi) return false;
    // The driver's handle is unknown, but the attachment's name is a digest of it, the driver and the node.
    const digest = createHash("sha256").update(
      `${entry.slice(entry.indexOf("^") + 1)}${spec.attacher}${spec.nodeName}`,
    );
    return metadata.name === `csi-${digest.digest("hex")}`;
  });
}

/** Kubernetes does not record when an attachment fell out of use. This is the last use that it still shows. */
function lastUsedAt({ metadata }: Attachment, pods: readonly Pod[]): number {
  const ends = pods.flatMap(({ status }) => status?.conditions ?? []).flatMap((each) => each.lastTransitionTime ?? []);
  return Math.max(...[metadata.creationTimestamp ?? "", ...ends].map(Date.parse));
}

export function staleBecause({ attachment, node, users, mounted }: AttachmentState): string | undefined {
  const { nodeName } = attachment.spec;
  if (!node) return `its node ${nodeName} no longer exists`;
  if (users.length > 0 || mounted) return undefined;
  return `no pod on ${nodeName} that can still run uses the volume, and the node does not report it in use`;
}

/** The API refuses to change a volume's disk, so only a volume that seems to be missing needs a current list. */
async function volumesForTheirDisks(
  context: KubernetesContext,
  names: readonly string[],
): Promise<Map<string, Volume>> {
  const known = await context.client.get(context, VOLUMES, names, { immutable: true });
  return names.every((name) => known.has(name)) ? known : context.client.get(context, VOLUMES, names);
}

export async function describeAttachments(
  attachments: readonly Attachment[],
  context: KubernetesContext,
): Promise<Resource<AttachmentState>[]> {
  const nodeNames = attachments.map(({ spec }) => spec.nodeName);
  const volumeNames = attachments.flatMap(({ spec }) => spec.source.persistentVolumeName ?? []);
  const [nodes, volumes, users] = await Promise.all([
    context.client.get(context, NODES, nodeNames),
    volumesForTheirDisks(context, volumeNames),
    usersOn(context, nodeNames),
  ]);
  const sources = attachments.map(
    ({ spec: { source } }) => source.inlineVolumeSpec ?? volumes.get(source.persistentVolumeName ?? "")?.spec,
  );
  const sample = await machineToPlace(
    context,
    sources.filter((_, index) => !nodes.has(nodeNames[index] ?? "")),
  );
  return attachments.map((attachment, index) => {
    const { nodeName, source } = attachment.spec;
    const node = nodes.get(nodeName);
    const instance = node && instanceOf(context, node);
    const spec = sources[index];
    const handle = handleOf(spec);
    const claim = spec?.claimRef && idOf({ metadata: spec.claimRef });
    const keys = [`volume ${source.persistentVolumeName}`, `claim ${claim}`, `disk ${handle}`];
    const pods = [...new Set(keys.flatMap((key) => users.get(`${nodeName} ${key}`) ?? []))];
    const running = pods.filter(canStillRun);
    const machineId = machineIdOf(context, attachment, node);
    const disk = diskOf(context, spec, instance ?? sample);
    const raw: AttachmentState = {
      attachment,
      address: context.address("volumeattachment", idOf(attachment)),
      scope: context.scope,
      node,
      nodeAddress: context.address("node", nodeName),
      isOrphan: !node || (running.length === 0 && isOnAnotherMachine(context, attachment, node)),
      users: running.map((pod) => ({ pod, address: context.address("pod", idOf(pod)) })),
      mounted: isMounted(attachment, spec, node),
      deletingForMs: deletingForMs(context, attachment),
      justDeleted: isJustDeleted(context, attachment),
      lastUsedAt: lastUsedAt(attachment, pods),
      handle,
      disk,
      machineId,
      cloudLink: cloudAttachmentOf(context, disk, machineId),
    };
    const state = attachment.status?.attached ? "attached" : "not attached";
    return {
      ...identityOf("volumeattachment", attachment),
      aliases: [source.persistentVolumeName, claim, spec?.claimRef?.name, handle].filter((each) => each !== undefined),
      status: `${isDeleting(attachment) ? "detaching" : state}: ${source.persistentVolumeName ?? handle} on ${nodeName}`,
      facts: wants(
        raw.users.map((user) => user.address),
        raw.address,
        "the pod uses it",
      ),
      raw,
    };
  });
}

/** By the name of the PersistentVolume. */
export async function attachmentsOfVolumes(
  context: KubernetesContext,
  names: readonly string[],
): Promise<Map<string | undefined, Resource<AttachmentState>[]>> {
  const found = await context.client.find(context, ATTACHMENTS_BY_VOLUME, names);
  const described = await describeAttachments([...found.values()].flat(), context);
  return groupBy(described, ({ raw }) => raw.attachment.spec.source.persistentVolumeName);
}
