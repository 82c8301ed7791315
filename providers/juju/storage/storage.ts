import { CloudError, type Fact, printable } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import { refusal } from "../api/errors.ts";
import { oneStorageRead, READS } from "../api/reads.ts";
import type { StorageDetails } from "../api/replies.ts";
import type { Entity } from "../contents/contents.ts";
import { EMPTIED_FIRST } from "../contents/structure.ts";
import { fetchFrom, readFrom } from "../models/listing.ts";
import { addressIn, addressOf, isDying, type Model, tagOf } from "../models/model.ts";
import { type Backing, backingsOf } from "./backings.ts";

export interface Storage extends Entity {
  readonly info: string;
  readonly units: readonly string[];
  readonly backing: Backing | undefined;
  /** Juju cannot describe it, and so does not say which unit has it. */
  readonly broken?: boolean;
}

interface StorageList {
  readonly storage: Storage[];
  /** Juju's words, if broken storage made the list fail. All that has a backing is still there. */
  readonly failure?: string;
}

const UNBACKED = /(?:volume|filesystem) for storage instance "([^"]+)" not found/;

/** `storage-my-data-0` is `my-data/0`, and likewise for a unit. */
const nameIn = (tag: string): string => tag.replace(/^[a-z]+-/, "").replace(/-(\d+)$/, "/$1");

function toStorage({ "storage-tag": tag, life, status, attachments }: StorageDetails, backing?: Backing): Storage {
  const units = Object.keys(attachments).map(nameIn);
  return { name: nameIn(tag), status: status.status, info: status.info, dying: isDying(life), units, backing };
}

function brokenStorage(name: string): Storage {
  const info = "it has no volume or filesystem";
  return { name, status: "broken", info, dying: false, units: [], backing: undefined, broken: true };
}

async function fetchStorage(context: JujuContext, model: Model): Promise<StorageList> {
  let listed = (await readFrom(context, model, READS.storage))?.results[0];
  // Storage that is removed while the list is being put together fails it too, but only once.
  if (listed?.error) listed = (await fetchFrom(model, READS.storage))?.results[0];
  const { result = [], error } = listed ?? {};
  if (!error) {
    const backings = result.length > 0 ? await backingsOf(context, model) : [];
    const backingOf = new Map(backings.map((each) => [each.storage?.["storage-tag"], each]));
    return { storage: result.map((each) => toStorage(each, backingOf.get(each["storage-tag"]))) };
  }
  const broken = UNBACKED.exec(error.message)?.[1];
  if (!broken) {
    const { errorClass, message } = refusal(READS.storage.action, error);
    throw new CloudError(errorClass === "gone" ? "transient" : errorClass, message);
  }
  const backed = (await backingsOf(context, model)).flatMap((each) =>
    each.storage ? toStorage(each.storage, each) : [],
  );
  return { storage: [...backed, brokenStorage(broken)], failure: printable(error.message) };
}

export function storageListOf(context: JujuContext, model: Model): Promise<StorageList> {
  return context.once(`storage of ${model.uuid}`, () => fetchStorage(context, model));
}

export async function storageOf(context: JujuContext, model: Model): Promise<Storage[]> {
  return (await storageListOf(context, model)).storage;
}

/** `backingTag` is what a plan saw behind it. Until that record has gone too, the cloud has not done its part. */
export async function findStorage(
  context: JujuContext,
  model: Model,
  name: string,
  backingTag: unknown,
): Promise<Storage | undefined> {
  const { storage, failure } = await storageListOf(context, model);
  const byName = await context.once(
    `storage by name in ${model.uuid}`,
    async () => new Map(storage.map((each) => [each.name, each])),
  );
  if (byName.has(name)) return byName.get(name);
  if (backingTag) {
    const backing = (await backingsOf(context, model)).find(({ tag }) => tag === backingTag);
    return backing && { name, ...backing.status, dying: true, units: [], backing };
  }
  if (!failure) return undefined;
  // The list names only the first that is broken.
  const reply = await readFrom(context, model, oneStorageRead(tagOf("storage", name)));
  return UNBACKED.test(reply?.results[0]?.error?.message ?? "") ? brokenStorage(name) : undefined;
}

export function storageFacts(model: Model, { name, units, backing }: Storage): Fact[] {
  const storage = addressIn(model, "storage", name);
  const attachments = units.flatMap((each): Fact[] => {
    const unit = addressIn(model, "unit", each);
    const inUse: Fact = {
      type: "uses",
      user: unit,
      used: storage,
      reason: "storage cannot be removed while it is attached",
    };
    const reason = "it lives on its unit's machine, and cannot outlive the unit";
    return backing?.persistent
      ? [inUse, { type: "extra", extra: storage, owner: unit, include: "volumes", reason: "it is the unit's data" }]
      : [inUse, { type: "part", part: storage, owner: unit, when: "after", implicit: true, reason }];
  });
  const host = units.length === 0 && !backing?.persistent ? backing?.machine : undefined;
  if (host) {
    const [owner, reason] = [addressIn(model, "machine", host), "it is on the machine's own disk"];
    attachments.push({ type: "part", part: storage, owner, when: "after", implicit: true, reason });
  }
  return [
    { type: "part", part: storage, owner: addressOf(model), when: "before", reason: EMPTIED_FIRST },
    ...attachments,
  ];
}
