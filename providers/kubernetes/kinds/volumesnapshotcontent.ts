import type { Address, Fact, Lookup, Resource } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { beforeItsControllers } from "../cloud/controllers-last.ts";
import { whyUnseenInCloud } from "../cloud/disks.ts";
import { unreadIncludedFacts } from "../cloud/included.ts";
import { bestAnswer, unreadFacts } from "../cloud/lookups.ts";
import { reachableCloudOnceGone } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionTo } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { kubectl } from "../objects/kubectl.ts";
import { readersOf, withTombstones } from "../objects/reading.ts";
import { SNAPSHOTS } from "../objects/resource-names.ts";
import type { Index } from "../objects/resource-types.ts";
import { idOf, isDeleting } from "../objects/shapes.ts";
import { diagnoseOverdue, observeDeletion } from "../objects/terminating.ts";
import { deleteObject, patchObject } from "../objects/writing.ts";
import { inspectDependents } from "../ownership/dependents.ts";
import {
  type ContentState,
  describeContents,
  destroysSnapshot,
  hasSnapshots,
  SNAPSHOT_CONTENTS,
  type SnapshotContent,
  snapshotHandleOf,
} from "../storage/snapshot-state.ts";
import { NOW_RETAINED } from "../storage/volume-state.ts";

const CONTENTS_BY_HANDLE: Index<SnapshotContent> = {
  name: "handle",
  type: SNAPSHOT_CONTENTS,
  keysOf: (content) => [keyOf(content)],
};

function keyOf(content: SnapshotContent): string {
  return `${content.spec.driver} ${snapshotHandleOf(content) ?? idOf(content)}`;
}

/** A snapshot is copied to another namespace by writing a second content for it. The first must not take it along. */
function sharingFacts(
  { content, address, handle }: ContentState,
  doomed: Address,
  same: readonly SnapshotContent[],
  context: KubernetesContext,
): Fact[] {
  return same
    .filter((other) => idOf(other) !== idOf(content))
    .map((other) => ({
      type: "blocks",
      address: doomed,
      heldBy: context.address("volumesnapshotcontent", idOf(other)),
      unlessHolderGoes: true,
      code: "snapshot-shared",
      reason: `the VolumeSnapshot ${idOf({ metadata: other.spec.volumeSnapshotRef })} keeps its data in ${handle} too`,
      remedy:
        doomed === address
          ? `add --keep ${address}, which sets its deletion policy to Retain`
          : "leave out --include snapshots",
    }));
}

function snapshotFacts(
  { content, address, handle = "its snapshot" }: ContentState,
  snapshot: Lookup | undefined,
  context: KubernetesContext,
): Fact[] {
  const found = snapshot?.state === "found" ? snapshot.address : undefined;
  if (!destroysSnapshot(content)) {
    const reason = "the VolumeSnapshotContent keeps its data in this snapshot";
    return found ? [{ type: "extra", extra: found, owner: address, include: "snapshots", when: "after", reason }] : [];
  }
  const whyUnseen = whyUnseenInCloud(context, snapshot);
  const unconfirmed = found ? "" : `; that cannot be confirmed, since ${whyUnseen}`;
  const name = idOf({ metadata: content.spec.volumeSnapshotRef });
  const message = `the deletion policy of the VolumeSnapshot ${name} is Delete, so ${handle} will be destroyed${unconfirmed}`;
  const warning: Fact = { type: "warns", address, code: "snapshot-destroyed", message };
  const reason = "the deletion policy is Delete";
  return found
    ? [warning, { type: "part", part: found, owner: address, when: "after", implicit: true, reason }]
    : [warning];
}

async function retainedFacts(
  { address, handle }: ContentState,
  lookup: Lookup | undefined,
  context: KubernetesContext,
): Promise<Fact[]> {
  const whyUnseen = whyUnseenInCloud(context, lookup);
  return handle ? unreadIncludedFacts(context, address, { include: "snapshots", what: handle, lookup, whyUnseen }) : [];
}

const { read, list, whyNoSuchId } = readersOf(SNAPSHOT_CONTENTS, describeContents);

export const volumeSnapshotContent = defineObjectKind<ContentState>(
  ({ content }) => ({ resource: SNAPSHOT_CONTENTS, object: content }),
  {
    name: "volumesnapshotcontent",
    summary: "What a VolumeSnapshot is bound to. Its snapshot in the cloud follows its deletion policy.",
    testedOn: "sandbox",
    entrustsTo: reachableCloudOnceGone,
    storesData: true,
    whyNoSuchId,

    async read(refs, context) {
      if (await hasSnapshots(context)) return read(refs, context);
      return withTombstones(
        refs.map(({ id }) => id),
        [],
      );
    },

    async inspect(contents, context) {
      const [snapshots, same] = await Promise.all([
        lookUp(
          context,
          contents.flatMap(({ raw }) => raw.candidates),
        ),
        context.client.find(
          context,
          CONTENTS_BY_HANDLE,
          contents.map(({ raw }) => keyOf(raw.content)),
        ),
      ]);
      const inspectOne = async ({ id, raw }: Resource<ContentState>) => {
        const { content, address } = raw;
        const snapshot = bestAnswer(snapshots, raw.candidates);
        const doomed = destroysSnapshot(content) ? address : snapshot?.address;
        const reference = content.spec.volumeSnapshotRef;
        const user = context.address("object", `${SNAPSHOTS}/${idOf({ metadata: reference })}`);
        const facts: Fact[] = [
          ...snapshotFacts(raw, snapshot, context),
          ...(destroysSnapshot(content)
            ? await unreadFacts(context, address, snapshot, isDeleting(content))
            : await retainedFacts(raw, snapshot, context)),
          ...(doomed ? sharingFacts(raw, doomed, same.get(keyOf(content)) ?? [], context) : []),
          ...(await beforeItsControllers(context, address, reference.namespace)),
          { type: "uses", user, used: address, reason: "the VolumeSnapshot is bound to it" },
        ];
        return { about: id, facts };
      };
      const owners = contents.map(({ id, raw }) => ({ id, address: raw.address, object: raw.content }));
      return (await Promise.all([...contents.map(inspectOne), inspectDependents(owners, context)])).flat();
    },

    list: async (hint, context) => ((await hasSnapshots(context)) ? list(hint, context) : []),
    diagnose: diagnoseOverdue(({ content }) => content),

    goals: {
      preserved: {
        observe: ({ raw }) => ({ state: destroysSnapshot(raw.content) ? "ready" : "reached" }),
        act: ({ raw }, context) =>
          patchObject(context, SNAPSHOT_CONTENTS, raw.content, { spec: { deletionPolicy: "Retain" } }),
        typicalMs: 200,
        checkPermission: permissionTo({ verb: "patch", resource: SNAPSHOT_CONTENTS }),
      },
      deleted: {
        observe: ({ raw, planned }) =>
          planned?.reclaimed === true && !destroysSnapshot(raw.content)
            ? NOW_RETAINED
            : observeDeletion(raw.content, raw.hold),
        act: ({ raw }, context) => deleteObject(context, SNAPSHOT_CONTENTS, raw.content),
        checkPermission: permissionTo({ verb: "delete", resource: SNAPSHOT_CONTENTS }),
        native: ({ raw }, scope) => kubectl(scope, "delete", SNAPSHOT_CONTENTS, raw.content.metadata),
      },
    },
  },
);
