import {
  type Address,
  type Diagnosis,
  deleted,
  type Fact,
  type Lookup,
  type Observation,
  parseAddress,
  type Resource,
} from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { unlessForbidden } from "../api/errors.ts";
import { beforeItsControllers } from "../cloud/controllers-last.ts";
import { diskOf, whyUnseenInCloud } from "../cloud/disks.ts";
import { unreadIncludedFacts } from "../cloud/included.ts";
import { unreadFacts } from "../cloud/lookups.ts";
import { reachableCloudOnceGone } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionTo } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { isStoredOnNodes } from "../nodes/local-volumes.ts";
import { timeOf } from "../objects/identity.ts";
import { kubectl } from "../objects/kubectl.ts";
import { refuseOtherNames } from "../objects/names.ts";
import { readersOf } from "../objects/reading.ts";
import { CLAIMS, VOLUMES } from "../objects/resource-types.ts";
import { idOf, isDeleting, type Volume } from "../objects/shapes.ts";
import { isOverdue, observeDeletion, overdueDiagnosis } from "../objects/terminating.ts";
import { deleteObject, patchObject } from "../objects/writing.ts";
import { inspectDependents } from "../ownership/dependents.ts";
import { podsMovedOn } from "../pods/successors.ts";
import { type AttachmentState, attachmentsOfVolumes } from "../storage/attachment-state.ts";
import { tracingUsers } from "../storage/claim-users.ts";
import { handleOf } from "../storage/handles.ts";
import {
  describeVolumes,
  isReclaimed,
  NOW_RETAINED,
  protectedIfRetained,
  VOLUMES_BY_DISK,
  type VolumeState,
} from "../storage/volume-state.ts";

/** A disk is often moved to a new claim by writing a second volume for it. The first must not take it along. */
function sharingFacts(
  { volume, address, disk }: VolumeState,
  sameDisk: readonly Volume[],
  context: KubernetesContext,
): Fact[] {
  if (!disk && !isReclaimed(volume)) return [];
  // Two drivers may use one handle for different disks. An in-tree volume may be any driver's.
  const isSame = ({ spec }: Volume): boolean =>
    !spec.csi || !volume.spec.csi || spec.csi.driver === volume.spec.csi.driver || (!!disk && !!diskOf(context, spec));
  return sameDisk
    .filter((other) => idOf(other) !== idOf(volume) && isSame(other))
    .map((other) => ({
      type: "blocks",
      address: isReclaimed(volume) ? address : (disk ?? address),
      heldBy: context.address("pv", idOf(other)),
      unlessHolderGoes: true,
      code: "disk-shared",
      reason: `the volume ${idOf(other)} keeps its data on ${handleOf(volume.spec)} too`,
      remedy: isReclaimed(volume)
        ? `set the reclaim policy of ${idOf(volume)} to Retain`
        : "leave out --include volumes",
    }));
}

function diskFacts({ volume, address }: VolumeState, disk: Lookup | undefined, context: KubernetesContext): Fact[] {
  const named = handleOf(volume.spec) ?? "the storage behind it";
  if (!isReclaimed(volume)) {
    if (disk?.state !== "found") return [];
    const reason = "the PersistentVolume keeps its data on this disk";
    return [{ type: "extra", extra: disk.address, owner: address, include: "volumes", when: "after", reason }];
  }
  const whyUnseen = whyUnseenInCloud(context, disk);
  const unconfirmed = disk?.state === "found" ? "" : `; that cannot be confirmed, since ${whyUnseen}`;
  const message = `the reclaim policy of ${idOf(volume)} is Delete, so ${named} and its data will be destroyed${unconfirmed}`;
  const facts: Fact[] = [{ type: "warns", address, code: "reclaim-destroys-disk", message }];
  if (disk?.state === "found") {
    const reason = "the reclaim policy is Delete";
    return [...facts, { type: "part", part: disk.address, owner: address, when: "after", implicit: true, reason }];
  }
  // Once it is released, its provisioner is destroying the disk already.
  if (!context.options.snapshotFirst || volume.status?.phase === "Released") return facts;
  const reason = `--snapshot-first cannot copy ${named}, since ${whyUnseen}`;
  const remedy = "give teardown its cloud's credentials, or copy the data another way and leave out --snapshot-first";
  return [...facts, { type: "blocks", address, code: "cannot-snapshot", reason, remedy }];
}

/** Teardown itself deletes a disk that no provisioner will, and any disk's snapshots. */
async function includedFacts(
  { volume, address }: VolumeState,
  lookup: Lookup | undefined,
  context: KubernetesContext,
): Promise<Fact[]> {
  const [disk, whyUnseen] = [
    handleOf(volume.spec) ?? `the storage behind ${idOf(volume)}`,
    whyUnseenInCloud(context, lookup),
  ];
  if (!isReclaimed(volume)) {
    const wanted = { include: "volumes", what: disk, lookup, whyUnseen } as const;
    return isStoredOnNodes(context, volume) ? [] : unreadIncludedFacts(context, address, wanted);
  }
  if (lookup?.state !== "unknown") return [];
  // `--include data` is also consent to losses inside the cluster, which need no cloud, and the disk may have no snapshot.
  if (context.options.include.includes("data")) {
    const message = `any snapshot of ${disk} will stay in its cloud despite --include data, since ${whyUnseen}`;
    return [{ type: "warns", address, code: "not-searched", message }];
  }
  return unreadIncludedFacts(context, address, {
    include: "snapshots",
    what: `any snapshot of ${disk}`,
    lookup,
    whyUnseen,
  });
}

function attachmentFacts(address: Address, attachment: AttachmentState, context: KubernetesContext): Fact[] {
  const reason = "the attacher reads the PersistentVolume in order to detach it";
  const facts: Fact[] = [{ type: "link", link: attachment.address, end: address, when: "before", reason }];
  if (!attachment.cloudLink) return facts;
  // With force, the attachment orders its own detach in the cloud, between `released` and `deleted`.
  const first = { address: attachment.address, goal: context.options.force ? "released" : "deleted" };
  const step = deleted(attachment.cloudLink);
  return [...facts, { type: "order", step, first, reason: "Kubernetes detaches the disk once no pod uses it" }];
}

function isNowRetained({ raw, planned }: Resource<VolumeState>): boolean {
  return planned?.reclaimed === true && !isReclaimed(raw.volume);
}

function observe(resource: Resource<VolumeState>): Observation {
  const { volume, hold } = resource.raw;
  if (isNowRetained(resource)) return NOW_RETAINED;
  if (volume.status?.phase === "Bound" && !isDeleting(volume)) return { state: "moving", detail: "not yet released" };
  return observeDeletion(volume, hold);
}

function diagnosisOf(volume: Volume, context: KubernetesContext): Diagnosis[] {
  if (isOverdue(volume, context)) return overdueDiagnosis(volume, context);
  const { phase, message, lastPhaseTransitionTime } = volume.status ?? {};
  const since = timeOf(lastPhaseTransitionTime);
  const isRecent = since !== undefined && context.cloudTime() - since < context.options.staleAfterMs;
  if ((phase !== "Released" && phase !== "Failed") || isRecent) return [];
  const policy = volume.spec.persistentVolumeReclaimPolicy;
  const evidence = `${phase}: its PVC has been deleted, and its reclaim policy is ${policy}${message ? ` (${message})` : ""}`;
  return [{ about: idOf(volume), trouble: "broken", evidence, since }];
}

function remove({ raw }: Resource<VolumeState>, context: KubernetesContext): Promise<void> {
  return deleteObject(context, VOLUMES, raw.volume);
}

async function retains(disks: readonly Address[], context: KubernetesContext): Promise<Address[]> {
  const handleFor = (disk: Address): string => parseAddress(disk).id ?? "";
  const keepsDisk = (volume: Volume): boolean => !isReclaimed(volume) || volume.status?.phase === "Bound";
  const volumes = await unlessForbidden(context.client.find(context, VOLUMES_BY_DISK, disks.map(handleFor)));
  return disks.filter((disk) => volumes?.get(handleFor(disk))?.some(keepsDisk));
}

const readers = readersOf(
  VOLUMES,
  async (volumes, context) => tracingUsers(await describeVolumes(volumes, context), ({ raw }) => raw.claimId, context),
  (volume, context) => diagnosisOf(volume, context).length > 0,
);

export const pv = defineObjectKind<VolumeState>(({ volume }) => ({ resource: VOLUMES, object: volume }), {
  name: "pv",
  summary: "A PersistentVolume. It is deleted after its PVC and its attachments. Its disk follows its reclaim policy.",
  testedOn: "real",
  entrustsTo: reachableCloudOnceGone,
  retains,
  freeing: { movedOn: podsMovedOn },
  category: "volumes",
  storesData: true,
  selectedBy: ["name", "tag"],
  ...readers,
  async list(hint, context) {
    const advice = (name: string, meant: string): string => `${name} is a disk. Its PersistentVolume is pv/${meant}.`;
    await refuseOtherNames(context, VOLUMES_BY_DISK, hint, advice);
    const volumes = await readers.list(hint, context);
    // `scan` leaves out what is protected, and a retained volume without a claim is worth reporting.
    return hint.trouble ? volumes : volumes.map(protectedIfRetained);
  },

  async inspect(volumes, context) {
    const claimIds = volumes.flatMap(({ raw }) => raw.claimId ?? []);
    const diskAddresses = volumes.map(({ raw }) => raw.disk);
    const handles = volumes.flatMap(({ raw }) =>
      raw.disk || isReclaimed(raw.volume) ? (handleOf(raw.volume.spec) ?? []) : [],
    );
    const owners = volumes.map(({ id, raw }) => ({ id, address: raw.address, object: raw.volume }));
    const [claims, attachments, disks, sameDisk, dependents] = await Promise.all([
      context.client.get(context, CLAIMS, claimIds),
      attachmentsOfVolumes(
        context,
        volumes.map(({ id }) => id),
      ),
      lookUp(context, diskAddresses),
      context.client.find(context, VOLUMES_BY_DISK, handles),
      inspectDependents(owners, context),
    ]);
    const findings = await Promise.all(
      volumes.map(async ({ id, raw }) => {
        const { volume, address, claimId = "" } = raw;
        const own = attachments.get(id) ?? [];
        const facts = [
          ...diskFacts(raw, disks.get(raw.disk ?? ""), context),
          ...(await includedFacts(raw, disks.get(raw.disk ?? ""), context)),
          ...sharingFacts(raw, sameDisk.get(handleOf(volume.spec) ?? "") ?? [], context),
          ...own.flatMap((attachment) => attachmentFacts(address, attachment.raw, context)),
        ];
        if (claims.get(claimId)?.spec?.volumeName === id) {
          const user = context.address("pvc", claimId);
          facts.push({ type: "uses", user, used: address, reason: "the PVC is bound to the PV" });
        }
        if (isReclaimed(volume)) {
          facts.push(
            ...(await unreadFacts(context, address, disks.get(raw.disk ?? ""), volume.status?.phase === "Released")),
            ...(await beforeItsControllers(context, address, volume.spec.claimRef?.namespace)),
          );
        }
        return { about: id, resources: own, facts };
      }),
    );
    return [...findings, ...dependents];
  },

  diagnose: async (volumes, context) => volumes.flatMap(({ raw }) => diagnosisOf(raw.volume, context)),

  goals: {
    preserved: {
      observe: ({ raw }) => ({
        state: raw.volume.spec.persistentVolumeReclaimPolicy === "Retain" ? "reached" : "ready",
      }),
      act: ({ raw }, context) =>
        patchObject(context, VOLUMES, raw.volume, { spec: { persistentVolumeReclaimPolicy: "Retain" } }),
      typicalMs: 200,
      checkPermission: permissionTo({ verb: "patch", resource: VOLUMES }),
    },
    deleted: {
      observe,
      act: remove,
      escalations: [
        {
          describe: "delete the PersistentVolume without waiting for its provisioner",
          applies: (resource) => resource.raw.hold?.code === "provisioner" && !isNowRetained(resource),
          act: remove,
        },
      ],
      checkPermission: permissionTo({ verb: "delete", resource: VOLUMES }),
      native: ({ raw }, scope) => kubectl(scope, "delete", VOLUMES, raw.volume.metadata),
    },
  },
});
