import {
  type Address,
  command,
  type Fact,
  type Hold,
  type Observation,
  type Part,
  type Resource,
} from "../../../src/model/index.ts";
import { inGiB } from "../../common/stores.ts";
import { wants } from "../../kit/index.ts";
import { diskOf, machineToPlace } from "../cloud/disks.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { identityOf } from "../objects/identity.ts";
import { kubectl } from "../objects/kubectl.ts";
import { type Index, VOLUMES } from "../objects/resource-types.ts";
import { idOf, isDeleting, type Volume } from "../objects/shapes.ts";
import { finalizerHold } from "../objects/terminating.ts";
import { handleOf } from "./handles.ts";

export interface VolumeState {
  readonly volume: Volume;
  readonly address: Address;
  readonly hold: Hold | undefined;
  readonly claimId: string | undefined;
  readonly disk: Address | undefined;
}

export const VOLUMES_BY_DISK: Index<Volume> = {
  name: "disk",
  type: VOLUMES,
  keysOf: ({ spec }) => [handleOf(spec) ?? []].flat(),
};

export const NOW_RETAINED: Observation = {
  state: "stuck",
  hold: {
    code: "now-retained",
    reason: "its reclaim policy or its PVC has changed since the plan, so its data must no longer be destroyed",
    remedy: "plan again to see what has changed",
  },
};

const BYTES: Readonly<Record<string, number>> = {
  "": 1,
  ...Object.fromEntries(["k", "M", "G", "T", "P"].map((unit, index) => [unit, 1000 ** (index + 1)])),
  ...Object.fromEntries(["Ki", "Mi", "Gi", "Ti", "Pi"].map((unit, index) => [unit, 1024 ** (index + 1)])),
};

function gibibytes(quantity: string | undefined): number | undefined {
  const [, amount, unit = ""] = /^([\d.]+)([A-Za-z]*)$/.exec(quantity ?? "") ?? [];
  return inGiB(Number(amount) * (BYTES[unit] ?? Number.NaN));
}

/** Its disk is destroyed once its claim is gone. A volume that was never claimed is never reclaimed. */
export function isReclaimed({ spec }: Volume): boolean {
  return spec.persistentVolumeReclaimPolicy === "Delete" && spec.claimRef?.uid !== undefined;
}

// Deleting the object first would leak the disk, with a provisioner that sets no finalizer.
function provisionerHold(volume: Volume, context: KubernetesContext): Hold | undefined {
  const provisioner = volume.metadata.annotations?.["pv.kubernetes.io/provisioned-by"];
  if (!provisioner || !isReclaimed(volume) || isDeleting(volume) || volume.status?.phase === "Bound") return undefined;
  const see = command(...kubectl(context.scope, "describe", VOLUMES, volume.metadata));
  const failure = volume.status?.message ? `: ${volume.status.message}` : "";
  return {
    code: "provisioner",
    reason: `the provisioner ${provisioner} has not yet deleted its disk${failure}`,
    remedy: `see that the provisioner runs, and read its events with ${see}; or add --force`,
  };
}

export function wantsDisk(user: Address, disk: Address | undefined): Fact[] {
  return wants(user, disk ?? [], "its data is on this disk");
}

export async function describeVolumes(
  volumes: readonly Volume[],
  context: KubernetesContext,
): Promise<Resource<VolumeState>[]> {
  const specs = volumes.map(({ spec }) => spec);
  const machine = await machineToPlace(context, specs);
  return volumes.map((volume) => {
    const { spec, status } = volume;
    const address = context.address("pv", idOf(volume));
    const claimId = spec.claimRef && idOf({ metadata: spec.claimRef });
    const disk = diskOf(context, spec, machine);
    const identity = identityOf("pv", volume);
    return {
      ...identity,
      // For other providers, under a key that no label can have.
      tags: claimId ? { ...identity.tags, "spec:claim": claimId } : identity.tags,
      status: isDeleting(volume) ? "Terminating" : status?.phase,
      sizeGiB: gibibytes(spec.capacity?.storage),
      facts: wantsDisk(address, disk),
      data: { reclaimed: isReclaimed(volume) },
      raw: {
        volume,
        address,
        hold: provisionerHold(volume, context) ?? finalizerHold(context, VOLUMES, volume),
        claimId,
        disk,
      },
    };
  });
}

/**
 * A volume that was reached through something else. With `Retain` it is protected, and its disk with it, from
 * `--include` and from a filter alike. One that the request names was read before this, and is not.
 */
export function protectedIfRetained(resource: Resource<VolumeState>): Resource<VolumeState> {
  const policy = resource.raw.volume.spec.persistentVolumeReclaimPolicy;
  return policy === "Delete"
    ? resource
    : { ...resource, protectedBecause: `its reclaim policy is ${policy ?? "Retain"}` };
}

/** The volumes whose disks no selection in the cloud may take. */
export async function retainedVolumes(context: KubernetesContext): Promise<Resource<VolumeState>[]> {
  const retained = (await context.client.all(context, VOLUMES)).filter(
    ({ spec }) => spec.persistentVolumeReclaimPolicy !== "Delete",
  );
  return (await describeVolumes(retained, context)).filter(({ raw }) => raw.disk).map(protectedIfRetained);
}

/** How a volume follows `owner`, which is its claim, or the namespace of a claim that is gone. */
export function reclaimFact({ volume, address }: VolumeState, owner: Address, when: "before" | "after"): Part {
  // Recycling erases the data too. Such a volume is kept, so it is set to Retain before its claim goes.
  const isRecycled = volume.spec.persistentVolumeReclaimPolicy === "Recycle" && volume.status?.phase === "Bound";
  const implicit = (isReclaimed(volume) || isRecycled) && when === "after";
  return {
    type: "part",
    part: address,
    owner,
    when,
    implicit,
    preservable: implicit,
    reason: "a PV is reclaimed after its PVC is deleted",
  };
}
