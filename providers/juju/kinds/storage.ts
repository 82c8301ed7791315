import { deleted, type Fact, type Observation, type Options, printable } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import { defineContentKind, type Placed } from "../contents/define-kind.ts";
import { markStorage, storageMarks } from "../models/annotations.ts";
import { guardedInCloud } from "../models/instances.ts";
import { TO_DESTROY_VOLUME } from "../models/losses.ts";
import { addressIn } from "../models/model.ts";
import { NAME, NUMBER } from "../models/names.ts";
import { observeLife } from "../removal/holds.ts";
import { forcingModel } from "../removal/ladder.ts";
import { destroysStorage, type Force, removeStorage } from "../removal/removals.ts";
import { whyNoRelease } from "../storage/backings.ts";
import { findStorage, type Storage, storageFacts, storageOf } from "../storage/storage.ts";

/** Where its backing was not seen, it may be one that holds data. */
const isReleased = ({ backing }: Storage, options: Options): boolean =>
  (backing?.persistent ?? true) && !destroysStorage(options);

function consequences({ entity, address, contents }: Placed<Storage>, options: Options): Fact[] {
  if (entity.broken) {
    const reason = "Juju does not say which unit has this storage";
    const units = contents.units.map(({ name }) => deleted(addressIn(contents.model, "unit", name)));
    return units.map((first) => ({ type: "order", step: deleted(address), first, reason }));
  }
  if (!entity.backing?.persistent) return [];
  const volume = printable(entity.backing.cloudId ?? `of ${entity.name}`);
  if (destroysStorage(options)) {
    const reason = `Juju would destroy volume ${volume}, and cannot take the snapshot that --snapshot-first asks for`;
    const remedy = "Take a snapshot with the cloud's own tools, and run again without --snapshot-first.";
    return options.snapshotFirst ? [{ type: "blocks", address, code: "cannot-snapshot", reason, remedy }] : [];
  }
  const why = whyNoRelease(contents.model);
  if (why) {
    const reason = `volume ${volume} cannot be kept: ${printable(why)}`;

    return [{ type: "blocks", address, code: "storage-would-be-destroyed", reason, remedy: TO_DESTROY_VOLUME }];
  }
  if (entity.dying) {
    const message = `${entity.name} is already being removed. If that request was to destroy volume ${volume}, nothing can now keep it.`;
    return [{ type: "warns", address, code: "storage-already-going", message }];
  }
  const message = `Juju forgets ${entity.name}, but volume ${volume} stays in the cloud. --include volumes would destroy it.`;
  return [{ type: "warns", address, code: "storage-released", message }];
}

async function inspect(placed: readonly Placed<Storage>[], context: JujuContext): Promise<Fact[][]> {
  const { options } = context;
  const destroyed = ({ backing }: Storage): string | undefined =>
    backing?.persistent && destroysStorage(options) ? backing.cloudId : undefined;
  const guards = await guardedInCloud(context, placed, "volume", destroyed);
  return placed.map((each, index) => [...consequences(each, options), ...(guards[index] ?? [])]);
}

function observe({ status, info, dying }: Storage): Observation {
  const detail = printable(`dying: ${info || status}`);
  const remedy = "Juju keeps trying. Fix the error that the cloud reports, and run the same command again.";
  return observeLife(
    dying,
    status === "error" ? { code: "volume-failed", reason: `it is ${detail}`, remedy } : undefined,
    detail,
  );
}

function remove({ entity, contents, name }: Placed<Storage>, options: Options, force?: Force): Promise<void> {
  return removeStorage(contents.model, name, !isReleased(entity, options), force);
}

export const storage = defineContentKind<Storage>({
  name: "storage",
  summary: "A model's record of storage. The volume is released where Juju can, or with --include volumes destroyed.",
  category: "volumes",
  example: "admin/default/data/0",
  namePattern: `${NAME}/${NUMBER}`,
  async find({ model }, name, context, { planned }) {
    const entity = await findStorage(context, model, name, planned?.backing);
    if (!entity) return undefined;
    const { backing, status } = entity;
    // A size marks a loss of data in the plan.
    const sizeGiB = backing?.persistent && destroysStorage(context.options) ? backing.sizeGiB : undefined;
    const label = backing?.persistent ? backing.cloudId : undefined;
    return { entity, label, status, sizeGiB, facts: storageFacts(model, entity), data: { backing: backing?.tag } };
  },
  inspect,
  marks: {
    among: ({ model }, context) => storageOf(context, model),
    read: (context, { model }, tags) => storageMarks(context, model, tags),
    add: markStorage,
  },
  deleted: {
    observe: ({ raw }) => observe(raw.entity),
    act: ({ raw }, { options }) => remove(raw, options),
    escalations: [
      {
        describe: "force the storage",
        // Once its own record has gone, no call can name it.
        applies: ({ raw: { entity } }) => !entity.backing || !!entity.backing.storage,
        act: ({ raw }, { options }) => remove(raw, options, options),
      },
      forcingModel(),
    ],
    typicalMs: 4000,
  },
});
