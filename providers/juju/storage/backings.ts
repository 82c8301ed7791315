// The volume or filesystem behind a piece of storage is a record of its own, and may outlast the storage's.

import type { JujuContext } from "../api/client.ts";
import { READS } from "../api/reads.ts";
import type { StorageDetails } from "../api/replies.ts";
import { readFrom } from "../models/listing.ts";
import type { Model } from "../models/model.ts";

export interface Backing {
  readonly tag: string;
  /** The cloud's id for it, once it has been made. */
  readonly cloudId: string | undefined;
  readonly sizeGiB: number;
  /** It can outlive its unit and its machine. */
  readonly persistent: boolean;
  readonly machine: string | undefined;
  readonly status: { readonly status: string; readonly info: string };
  readonly storage: StorageDetails | undefined;
}

/** The storage providers that use a machine's own disk or memory. Each is also the name of a pool. */
const MACHINE_BOUND = ["rootfs", "tmpfs", "loop"];

type Listed = Pick<Backing, "status"> & {
  readonly storage?: StorageDetails | null;
  readonly "machine-attachments": object;
  readonly info: { readonly size: number };
};

function toBacking(listed: Listed, tag: string, cloudId: string, persistent: boolean): Backing {
  const [machineTag] = Object.keys(listed["machine-attachments"]);
  return {
    ...{ tag, persistent, status: listed.status, storage: listed.storage ?? undefined },
    cloudId: cloudId || undefined,
    sizeGiB: listed.info.size / 1024,
    machine: machineTag?.replace(/^machine-/, "").replaceAll("-", "/"),
  };
}

async function fetchBackings(context: JujuContext, model: Model): Promise<Backing[]> {
  const [volumes = [], filesystems = []] = await Promise.all([
    readFrom(context, model, READS.volumes),
    readFrom(context, model, READS.filesystems),
  ]);
  const { type } = model.summary;
  const bare = filesystems.filter((each) => !each["volume-tag"]);
  const mayOutlive = bare.some(({ info }) => !MACHINE_BOUND.includes(info.pool));
  const pools = mayOutlive ? await readFrom(context, model, READS.pools) : [];
  const outlives = (pool: string): boolean =>
    !MACHINE_BOUND.includes(pools?.find(({ name }) => name === pool)?.provider ?? pool);
  // Kubernetes makes a claim before Juju hears of it, so there one with no id may already hold data.
  const isMade = (id: string): boolean => id !== "" || type === "caas";
  return [
    ...volumes.map(({ "volume-tag": tag, ...each }) =>
      toBacking(each, tag, each.info["volume-id"], each.info.persistent || type === "caas"),
    ),
    ...bare.map(({ "filesystem-tag": tag, ...each }) => {
      const { "filesystem-id": id, pool } = each.info;
      return toBacking(each, tag, id, isMade(id) && outlives(pool));
    }),
  ];
}

/** A filesystem on a volume is left out, since the volume decides what becomes of it. */
export function backingsOf(context: JujuContext, model: Model): Promise<Backing[]> {
  return context.once(`backings of ${model.uuid}`, () => fetchBackings(context, model));
}

const CAN_RELEASE = ["ec2", "openstack", "gce", "lxd"];

/** Why Juju cannot forget this model's volumes and leave them in the cloud, if that is so. */
export function whyNoRelease({ summary: { type, "provider-type": cloud } }: Model): string | undefined {
  if (type === "caas") return "on Kubernetes a released PVC stays in the model's namespace, and is deleted with it";
  return CAN_RELEASE.includes(cloud) ? undefined : `Juju cannot release a volume in a cloud of type ${cloud}`;
}
