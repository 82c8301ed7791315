import type { Fact } from "../../../src/model/index.ts";
import * as replies from "../api/replies.ts";
import type { JujuContext } from "../client.ts";
import { readFrom } from "./listing.ts";
import { addressIn, addressOf, isDying, type Model } from "./model.ts";
import { EMPTIED_FIRST } from "./structure.ts";
import type { Entity } from "./view.ts";

export interface Storage extends Entity {
  readonly info: string;
  /** It can outlive its unit and its machine. */
  readonly persistent: boolean;
  readonly units: readonly string[];
  readonly volumeId: string | undefined;
  readonly sizeGiB: number | undefined;
}

/** `storage-my-data-0` is `my-data/0`, and likewise for a unit. */
const nameIn = (tag: string): string => tag.replace(/^[a-z]+-/, "").replace(/-(\d+)$/, "/$1");

async function fetchStorage(context: JujuContext, model: Model): Promise<Storage[]> {
  const params = { filters: [{}] };
  const details = await readFrom(
    context,
    model,
    { action: "Storage.ListStorageDetails", params },
    replies.storageDetails,
  );
  if (!details?.length) return [];
  const volumes = await readFrom(context, model, { action: "Storage.ListVolumes", params }, replies.volumes);
  const volumeOf = new Map(volumes?.map(({ storage, info }) => [storage?.["storage-tag"], info]));
  return details.map(({ "storage-tag": tag, life, status, persistent, attachments }) => {
    const volume = volumeOf.get(tag);
    return {
      ...{ name: nameIn(tag), status: status.status, info: status.info, dying: isDying(life) },
      // A filesystem never calls itself persistent. The volume under it may, or it may already have outlived its unit.
      persistent:
        persistent || volume?.persistent === true || (!isDying(life) && Object.keys(attachments).length === 0),
      units: Object.keys(attachments).map(nameIn),
      volumeId: volume?.["volume-id"] || undefined,
      sizeGiB: volume && Math.ceil(volume.size / 1024),
    };
  });
}

export function storageOf(context: JujuContext, model: Model): Promise<Storage[]> {
  return context.once(`storage of ${model.uuid}`, () => fetchStorage(context, model));
}

export function storageFacts(model: Model, { name, units, persistent }: Storage): Fact[] {
  const storage = addressIn(model, "storage", name);
  const attachments = units.flatMap((each): Fact[] => {
    const unit = addressIn(model, "unit", each);
    const inUse: Fact = { type: "uses", user: unit, used: storage, reason: "storage cannot go while it is attached" };
    const reason = "it lives on its unit's machine, and cannot outlive the unit";
    return persistent
      ? [inUse, { type: "extra", extra: storage, owner: unit, include: "volumes", reason: "it is the unit's data" }]
      : [inUse, { type: "part", part: storage, owner: unit, when: "after", implicit: true, reason }];
  });
  return [
    { type: "part", part: storage, owner: addressOf(model), when: "before", reason: EMPTIED_FIRST },
    ...attachments,
  ];
}
