// A VolumeSnapshot is to its VolumeSnapshotContent what a claim is to its volume.

import type { Address, Fact, Finding, Hold, Resource } from "../../../src/model/index.ts";
import { inGiB } from "../../common/stores.ts";
import { goesBefore, wants } from "../../kit/index.ts";
import { resourceNamed } from "../api/discovery.ts";
import { snapshotCandidates } from "../cloud/disks.ts";
import { hostingOf } from "../cloud/hostings.ts";
import { sampleInstance } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { identityOf } from "../objects/identity.ts";
import { SNAPSHOT_CONTENTS_NAME } from "../objects/resource-names.ts";
import type { Index, ObjectType } from "../objects/resource-types.ts";
import { idOf, isDeleting, type KubeObject } from "../objects/shapes.ts";
import { finalizerHold } from "../objects/terminating.ts";
import type { Member } from "../ownership/members.ts";
import { unlessUnseen } from "../ownership/unseen.ts";
import { VOLUMES_BY_DISK } from "./volume-state.ts";

export interface SnapshotContent extends KubeObject {
  readonly spec: {
    readonly driver: string;
    readonly deletionPolicy: string;
    readonly source?: { readonly volumeHandle?: string; readonly snapshotHandle?: string };
    readonly volumeSnapshotRef: { readonly namespace: string; readonly name: string; readonly uid?: string };
  };
  readonly status?: { snapshotHandle?: string; volumeGroupSnapshotHandle?: string; restoreSize?: number };
}

export interface ContentState {
  readonly content: SnapshotContent;
  readonly address: Address;
  readonly hold: Hold | undefined;
  /** The driver's own id for the snapshot. */
  readonly handle: string | undefined;
  /** The addresses under which the cloud may have it. */
  readonly candidates: readonly Address[];
}

export const SNAPSHOT_CONTENTS: ObjectType<SnapshotContent> = {
  group: "snapshot.storage.k8s.io",
  version: "v1",
  plural: "volumesnapshotcontents",
  namespaced: false,
  wakes: ["volumesnapshotcontent"],
};

// The controller deletes a content only with the very VolumeSnapshot that it is bound to.
const CONTENTS_BY_SNAPSHOT: Index<SnapshotContent> = {
  name: "snapshot",
  type: SNAPSHOT_CONTENTS,
  keysOf: ({ spec }) => [spec.volumeSnapshotRef.uid ?? ""],
};

export async function hasSnapshots(context: KubernetesContext): Promise<boolean> {
  return resourceNamed(await context.client.discovery(context), SNAPSHOT_CONTENTS_NAME) !== undefined;
}

export function snapshotHandleOf({ spec, status }: SnapshotContent): string | undefined {
  return status?.snapshotHandle ?? spec.source?.snapshotHandle;
}

export function destroysSnapshot({ spec }: SnapshotContent): boolean {
  return spec.deletionPolicy === "Delete";
}

export async function describeContents(
  contents: readonly SnapshotContent[],
  context: KubernetesContext,
): Promise<Resource<ContentState>[]> {
  const instance = contents.length > 0 ? await sampleInstance(context) : undefined;
  return contents.map((content) => {
    const address = context.address("volumesnapshotcontent", idOf(content));
    const handle = snapshotHandleOf(content);
    const candidates = snapshotCandidates(context, content.spec.driver, handle, instance);
    const bytes = content.status?.restoreSize;
    return {
      ...identityOf("volumesnapshotcontent", content),
      status: isDeleting(content) ? "Terminating" : content.spec.deletionPolicy,
      sizeGiB: inGiB(bytes || undefined),
      facts: wants(address, candidates, "its data is in this snapshot"),
      data: { reclaimed: destroysSnapshot(content) },
      raw: { content, address, handle, candidates, hold: finalizerHold(context, SNAPSHOT_CONTENTS, content) },
    };
  });
}

/** With `Retain` it is protected, and its snapshot with it, unless the request names it. */
function contentProtectedIfRetained(resource: Resource<ContentState>): Resource<ContentState> {
  const { content, handle = "its snapshot" } = resource.raw;
  if (destroysSnapshot(content)) return resource;
  return { ...resource, protectedBecause: `its deletion policy is Retain, so ${handle} stays` };
}

function contentFact(owner: Address, { address, content }: ContentState): Fact {
  const implicit = destroysSnapshot(content);
  // The members of a group are destroyed by the group's policy, whatever their own say.
  const preservable = implicit && !content.status?.volumeGroupSnapshotHandle;
  const reason = "a VolumeSnapshotContent follows its VolumeSnapshot";
  return { type: "part", part: address, owner, when: "after", implicit, preservable, reason };
}

/** Some clouds refuse to delete a disk that has a snapshot, so the claim that would ask for that waits. */
async function sourceFacts(
  { object }: Member,
  { content, candidates }: ContentState,
  context: KubernetesContext,
): Promise<Fact[]> {
  const disk = content.spec.source?.volumeHandle;
  const reason = hostingOf(context, candidates[0])?.disks?.snapshotHoldsDisk;
  // One that has an owner may itself have to wait for the claim.
  if (!disk || !reason || object.metadata.ownerReferences?.length) return [];
  const volumes = (await context.client.find(context, VOLUMES_BY_DISK, [disk])).get(disk) ?? [];
  const claims = volumes.flatMap(({ spec }) => spec.claimRef ?? []);
  return goesBefore(
    candidates,
    claims.map((metadata) => context.address("pvc", idOf({ metadata }))),
    reason,
  );
}

/** What becomes of the content of each VolumeSnapshot. */
export function inspectSnapshots(snapshots: readonly Member[], context: KubernetesContext): Promise<Finding[]> {
  return unlessUnseen(
    snapshots,
    SNAPSHOT_CONTENTS_NAME,
    "whether a snapshot in the cloud would be deleted with it",
    async () => {
      const uids = snapshots.map(({ object }) => object.metadata.uid);
      const bound = await context.client.find(context, CONTENTS_BY_SNAPSHOT, uids);
      return Promise.all(
        snapshots.map(async (member) => {
          const contents = await describeContents(bound.get(member.object.metadata.uid) ?? [], context);
          const orders = await Promise.all(contents.map(({ raw }) => sourceFacts(member, raw, context)));
          const facts = [...contents.map(({ raw }) => contentFact(member.address, raw)), ...orders.flat()];
          return { about: member.id, resources: contents.map(contentProtectedIfRetained), facts };
        }),
      );
    },
  );
}
