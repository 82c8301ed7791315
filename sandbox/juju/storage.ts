// The reads of the Storage facade. A storage instance is one record, and its volume or filesystem is another.

import { brief, plainLife, tagOf } from "./replies.ts";
import { listIn, type Rpc, RpcError } from "./rpc.ts";
import { type Model, type Storage, where } from "./state.ts";
import { isJuju4 } from "./versions.ts";

const numberOf = ({ id }: Storage): string | undefined => id.split("/")[1];

export const canRelease = ({ cloud }: Model): boolean => cloud !== "azure" && cloud !== "oci";

/** Before 4.0, removing detached storage drops its own record at once, and leaves its volume's until the cloud is done. */
export const hasRecord = (model: Model, storage: Storage): boolean =>
  isJuju4(model.controller) ||
  !storage.dying ||
  storage.unit !== undefined ||
  !!(storage.unremovable || storage.unbacked);

function storageDetails(model: Model, storage: Storage): object {
  if (storage.unbacked && !isJuju4(model.controller))
    throw new RpcError(`filesystem for storage instance "${storage.id}" not found`, "not found");
  const unit = model.units.get(storage.unit ?? "");
  const tags = { "storage-tag": tagOf("storage", storage.id), "unit-tag": unit ? tagOf("unit", unit.name) : "" };
  const attachment = { ...tags, "machine-tag": unit?.machine ? tagOf("machine", unit.machine) : "", life: "alive" };
  return {
    "storage-tag": tags["storage-tag"],
    "owner-tag": tags["unit-tag"],
    kind: storage.volumeId ? 1 : 2,
    life: plainLife(storage),
    status: brief(unit ? "attached" : "detached"),
    // 4.0 never sets it here.
    persistent: storage.volumeId !== undefined && !isJuju4(model.controller),
    ...(unit ? { attachments: { [tags["unit-tag"]]: attachment } } : {}),
  };
}

function backingDetails(model: Model, storage: Storage): object {
  const failed = storage.dying && (storage.cloudRefuses || (!storage.destroysVolume && !canRelease(model)));
  return {
    life: plainLife(storage),
    status: failed ? brief("error", "the cloud refused") : brief(storage.unit ? "attached" : "detached"),
    storage: hasRecord(model, storage) ? storageDetails(model, storage) : undefined,
  };
}

const volumeDetails = (model: Model, storage: Storage): object => ({
  ...backingDetails(model, storage),
  "volume-tag": `volume-${numberOf(storage)}`,
  info: { "volume-id": storage.volumeId, size: storage.sizeGiB * 1024, persistent: true },
});

const filesystemDetails = (model: Model, storage: Storage): object => ({
  ...backingDetails(model, storage),
  "filesystem-tag": `filesystem-${numberOf(storage)}`,
  info: { "filesystem-id": storage.id, pool: storage.pool ?? "rootfs", size: storage.sizeGiB * 1024 },
  "machine-attachments": storage.machine && { [tagOf("machine", storage.machine)]: { life: "alive" } },
});

function listStorage(model: Model): object[] {
  return where(model.storage, (storage) => hasRecord(model, storage)).map((storage) => {
    try {
      return storageDetails(model, storage);
    } catch (error) {
      throw new RpcError(`getting details for storage ${storage.id}: ${(error as Error).message}`, "not found");
    }
  });
}

function describeStorage(model: Model, tag: unknown): object {
  const [storage] = where(model.storage, (each) => tagOf("storage", each.id) === tag && hasRecord(model, each));
  if (!storage) throw new RpcError(`storage instance "${tag}" not found`, "not found");
  return storageDetails(model, storage);
}

function answering(key: string, answer: (model: Model, tag: unknown) => object): (rpc: Rpc, model: Model) => object {
  return ({ params }, model) => ({
    results: listIn(params, key).map(({ tag }) => {
      try {
        return { result: answer(model, tag) };
      } catch (error) {
        if (!(error instanceof RpcError)) throw error;
        return { error: { message: error.message, code: error.code } };
      }
    }),
  });
}

export const STORAGE_READS = {
  "Storage.ListStorageDetails": answering("filters", listStorage),
  "Storage.StorageDetails": answering("entities", describeStorage),
  "Storage.ListVolumes": answering("filters", (model) =>
    where(model.storage, (storage) => storage.volumeId).map((storage) => volumeDetails(model, storage)),
  ),
  "Storage.ListFilesystems": answering("filters", (model) =>
    where(model.storage, (each) => !each.volumeId && !each.unbacked).map((each) => filesystemDetails(model, each)),
  ),
  "Storage.ListPools": (_: Rpc, { cloud }: Model): object => {
    const pools = { rootfs: "rootfs", tmpfs: "tmpfs", [cloud]: cloud, fast: cloud };
    return {
      results: [
        { "storage-pools": Object.entries(pools).map(([name, provider]) => ({ name, provider, attrs: null })) },
      ],
    };
  },
};
