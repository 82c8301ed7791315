import {
  type Address,
  defineKind,
  deleted,
  type Fact,
  hasClass,
  type Lookup,
  type Observation,
  parseAddress,
  type Resource,
} from "../../../src/model/index.ts";
import { type AttachmentState, attachmentsOfVolumes } from "../attachment-state.ts";
import { cloudAttachmentOf, handleOf, lookUp, reachableCloudOnceGone, whyNotFound } from "../cloud.ts";
import type { Cluster, Look } from "../cluster.ts";
import { beforeItsControllers } from "../inside-out.ts";
import { refuseOtherNames } from "../names.ts";
import { idOf, isDeleting, type Volume } from "../objects.ts";
import { needs } from "../permissions.ts";
import { deleteObject, kubectl, observeDeletion, overdueDeletion, patchObject, readers, timeOf } from "../resources.ts";
import { CLAIMS, VOLUMES } from "../types.ts";
import { unreadFacts } from "../unseen.ts";
import {
  describeVolumes,
  isReclaimed,
  NOW_RETAINED,
  reachedIndirectly,
  VOLUMES_BY_DISK,
  type VolumeState,
} from "../volume-state.ts";

/** A disk is often moved to a new claim by writing a second volume for it. The first must not take it along. */
function sharingFacts({ volume, address, disk }: VolumeState, sameDisk: readonly Volume[], look: Look): Fact[] {
  return sameDisk
    .filter((other) => idOf(other) !== idOf(volume))
    .map((other) => ({
      type: "blocks",
      address: isReclaimed(volume) ? address : (disk ?? address),
      heldBy: look.address("pv", idOf(other)),
      unlessHolderGoes: true,
      code: "disk-shared",
      reason: `the volume ${idOf(other)} keeps its data on ${handleOf(volume.spec)} too`,
      remedy: isReclaimed(volume)
        ? `set the reclaim policy of ${idOf(volume)} to Retain`
        : "leave out --include volumes",
    }));
}

function diskFacts({ volume, address }: VolumeState, disk: Lookup | undefined, look: Look): Fact[] {
  const named = handleOf(volume.spec) ?? "the storage behind it";
  if (!isReclaimed(volume)) {
    if (disk?.state !== "found") return [];
    const reason = "the PersistentVolume keeps its data on this disk";
    return [{ type: "extra", extra: disk.address, owner: address, include: "volumes", when: "after", reason }];
  }
  const whyUnseen = disk ? whyNotFound(disk) : "it is not in EBS or Cinder";
  const unconfirmed = disk?.state === "found" ? "" : `; that cannot be confirmed, since ${whyUnseen}`;
  const message = `the reclaim policy of ${idOf(volume)} is Delete, so ${named} and its data will be destroyed${unconfirmed}`;
  const facts: Fact[] = [{ type: "warns", address, code: "reclaim-destroys-disk", message }];
  if (disk?.state === "found") {
    const reason = "the reclaim policy is Delete";
    return [...facts, { type: "part", part: disk.address, owner: address, when: "after", implicit: true, reason }];
  }
  // Once it is released, its provisioner is destroying the disk already.
  if (!look.options.snapshotFirst || volume.status?.phase === "Released") return facts;
  const reason = `--snapshot-first cannot copy ${named}, since ${whyUnseen}`;
  const remedy = "give teardown its cloud's credentials, or copy the data another way and leave out --snapshot-first";
  return [...facts, { type: "blocks", address, code: "cannot-snapshot", reason, remedy }];
}

function attachmentFacts(address: Address, attachment: AttachmentState, look: Look): Fact[] {
  const reason = "the attacher reads the PersistentVolume in order to detach it";
  const facts: Fact[] = [{ type: "link", link: attachment.address, end: address, when: "before", reason }];
  if (!attachment.disk || !attachment.machineId) return facts;
  // With force, the attachment orders its own detach in the cloud, between `released` and `deleted`.
  const first = { address: attachment.address, goal: look.options.force ? "released" : "deleted" };
  const step = deleted(cloudAttachmentOf(attachment.disk, attachment.machineId));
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

function leakOf(volume: Volume, look: Look): Pick<Resource, "evidence" | "since"> | undefined {
  const overdue = overdueDeletion(volume, look);
  if (overdue) return { evidence: overdue, since: timeOf(volume.metadata.deletionTimestamp) };
  const { phase, message, lastPhaseTransitionTime } = volume.status ?? {};
  const since = timeOf(lastPhaseTransitionTime);
  const isRecent = since !== undefined && look.cloudTime() - since < look.options.staleAfterMs;
  if ((phase !== "Released" && phase !== "Failed") || isRecent) return undefined;
  const policy = volume.spec.persistentVolumeReclaimPolicy;
  const evidence = `${phase}: its claim is gone, and its reclaim policy is ${policy}${message ? ` (${message})` : ""}`;
  return { evidence, since };
}

function remove({ raw }: Resource<VolumeState>, look: Look): Promise<void> {
  return deleteObject(look, VOLUMES, raw.volume);
}

async function retains(disks: readonly Address[], look: Look): Promise<Address[]> {
  const handleFor = (disk: Address): string => parseAddress(disk).id ?? "";
  const keepsDisk = (volume: Volume): boolean => !isReclaimed(volume) || volume.status?.phase === "Bound";
  try {
    const volumes = await look.client.find(look, VOLUMES_BY_DISK, disks.map(handleFor));
    return disks.filter((disk) => volumes.get(handleFor(disk))?.some(keepsDisk));
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    return [];
  }
}

const { read, tagged, whyNoSuchId } = readers(VOLUMES, describeVolumes);

export const pv = defineKind<Cluster, VolumeState>({
  name: "pv",
  summary: "A PersistentVolume, after its claim and attachments. Its disk follows its reclaim policy.",
  testedOn: "real",
  entrustsTo: reachableCloudOnceGone,
  retains,
  category: "volumes",
  storesData: true,
  read,
  whyNoSuchId,
  named: refuseOtherNames(VOLUMES_BY_DISK, (name, meant) => `${name} is a disk. Its PersistentVolume is pv/${meant}.`),
  tagged: async (filter, look) => (await tagged(filter, look)).map(reachedIndirectly),

  async inspect(volumes, look) {
    const claimIds = volumes.flatMap(({ raw }) => raw.claimId ?? []);
    const diskAddresses = volumes.map(({ raw }) => raw.disk);
    const handles = volumes.flatMap(({ raw }) => (raw.disk && handleOf(raw.volume.spec)) ?? []);
    const [claims, attachments, disks, sameDisk] = await Promise.all([
      look.client.get(look, CLAIMS, claimIds),
      attachmentsOfVolumes(
        look,
        volumes.map(({ id }) => id),
      ),
      lookUp(look, diskAddresses),
      look.client.find(look, VOLUMES_BY_DISK, handles),
    ]);
    return Promise.all(
      volumes.map(async ({ id, raw }) => {
        const { volume, address, claimId = "" } = raw;
        const own = attachments.get(id) ?? [];
        const facts = [
          ...diskFacts(raw, disks.get(raw.disk ?? ""), look),
          ...sharingFacts(raw, sameDisk.get(handleOf(volume.spec) ?? "") ?? [], look),
          ...own.flatMap((attachment) => attachmentFacts(address, attachment.raw, look)),
        ];
        if (claims.get(claimId)?.spec?.volumeName === id) {
          const user = look.address("pvc", claimId);
          facts.push({ type: "uses", user, used: address, reason: "the claim is bound to the volume" });
        }
        if (isReclaimed(volume)) {
          facts.push(
            ...(await unreadFacts(look, address, disks.get(raw.disk ?? ""), volume.status?.phase === "Released")),
            ...(await beforeItsControllers(look, address, volume.spec.claimRef?.namespace)),
          );
        }
        return { about: id, resources: own, facts };
      }),
    );
  },

  async leaked(look) {
    const leaked = (await look.client.all(look, VOLUMES)).filter((volume) => leakOf(volume, look));
    return (await describeVolumes(leaked, look)).map((each) => ({ ...each, ...leakOf(each.raw.volume, look) }));
  },

  goals: {
    preserved: {
      observe: ({ raw }) => ({
        state: raw.volume.spec.persistentVolumeReclaimPolicy === "Retain" ? "reached" : "ready",
      }),
      act: ({ raw }, look) =>
        patchObject(look, VOLUMES, raw.volume, { spec: { persistentVolumeReclaimPolicy: "Retain" } }),
      typicalMs: 200,
      checkPermission: needs({ verb: "patch", resource: VOLUMES }),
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
      checkPermission: needs({ verb: "delete", resource: VOLUMES }),
      native: ({ raw }, scope) => kubectl(scope, "delete", VOLUMES, raw.volume.metadata),
    },
  },
});
