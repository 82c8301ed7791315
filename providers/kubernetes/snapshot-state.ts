// A VolumeSnapshot is to its VolumeSnapshotContent what a claim is to its volume.
import { type Address, deleted, type Fact, type Finding, type Hold, type Resource } from "../../src/model/index.ts";
import { isOnCinder, sampleInstance, snapshotCandidates } from "./cloud.ts";
import type { Look } from "./cluster.ts";
import { CONTENTS, type Member } from "./contents.ts";
import { idOf, isDeleting, type KubeObject } from "./objects.ts";
import { finalizerHold, identify } from "./resources.ts";
import type { Index, ObjectType } from "./types.ts";
import { unlessUnseen } from "./unseen.ts";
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

export function snapshotHandleOf({ spec, status }: SnapshotContent): string | undefined {
  return status?.snapshotHandle ?? spec.source?.snapshotHandle;
}

export function destroysSnapshot({ spec }: SnapshotContent): boolean {
  return spec.deletionPolicy === "Delete";
}

export async function describeContents(
  contents: readonly SnapshotContent[],
  look: Look,
): Promise<Resource<ContentState>[]> {
  const instance = contents.length > 0 ? await sampleInstance(look) : undefined;
  return contents.map((content) => {
    const address = look.address("volumesnapshotcontent", idOf(content));
    const handle = snapshotHandleOf(content);
    const candidates = snapshotCandidates(content.spec.driver, handle, instance);
    const bytes = content.status?.restoreSize;
    return {
      ...identify("volumesnapshotcontent", content),
      status: isDeleting(content) ? "Terminating" : content.spec.deletionPolicy,
      sizeGiB: bytes ? Math.ceil(bytes / 1024 ** 3) : undefined,
      facts: candidates.map((used) => ({ type: "wants", user: address, used, reason: "its data is in this snapshot" })),
      data: { reclaimed: destroysSnapshot(content) },
      raw: { content, address, handle, candidates, hold: finalizerHold(look, SNAPSHOT_CONTENTS, content) },
    };
  });
}

/** With `Retain` it is protected, and its snapshot with it, unless the request names it. */
function reachedIndirectly(resource: Resource<ContentState>): Resource<ContentState> {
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

/** Cinder refuses to delete a disk that has a snapshot, so the claim that would ask for that waits. */
async function sourceFacts({ object }: Member, { content, candidates }: ContentState, look: Look): Promise<Fact[]> {
  const disk = content.spec.source?.volumeHandle;
  // One that has an owner may itself have to wait for the claim.
  if (!disk || !isOnCinder(content.spec.driver) || object.metadata.ownerReferences?.length) return [];
  const volumes = (await look.client.find(look, VOLUMES_BY_DISK, [disk])).get(disk) ?? [];
  const claims = volumes.flatMap(({ spec }) => spec.claimRef ?? []);
  const reason = "Cinder cannot delete a volume that has a snapshot";
  return claims.flatMap((metadata) =>
    candidates.map(
      (snapshot): Fact => ({
        type: "order",
        step: deleted(look.address("pvc", idOf({ metadata }))),
        first: deleted(snapshot),
        reason,
      }),
    ),
  );
}

/** What becomes of the content of each VolumeSnapshot. */
export function inspectSnapshots(snapshots: readonly Member[], look: Look): Promise<Finding[]> {
  return unlessUnseen(snapshots, CONTENTS, "whether it takes a snapshot in the cloud along", async () => {
    const uids = snapshots.map(({ object }) => object.metadata.uid);
    const bound = await look.client.find(look, CONTENTS_BY_SNAPSHOT, uids);
    return Promise.all(
      snapshots.map(async (member) => {
        const contents = await describeContents(bound.get(member.object.metadata.uid) ?? [], look);
        const orders = await Promise.all(contents.map(({ raw }) => sourceFacts(member, raw, look)));
        const facts = [...contents.map(({ raw }) => contentFact(member.address, raw)), ...orders.flat()];
        return { about: member.id, resources: contents.map(reachedIndirectly), facts };
      }),
    );
  });
}
