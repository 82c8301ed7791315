import { type Fact, type Options, printable } from "../../../src/model/index.ts";
import { markStorage, storageMarks } from "../models/annotations.ts";
import { defineContent, type Placed } from "../models/contents.ts";
import { keptInCloud } from "../models/instances.ts";
import { jujuCommand } from "../models/model.ts";
import { type Storage, storageFacts, storageOf } from "../models/storage.ts";
import { byLife } from "../removal/holds.ts";
import { forcingModel } from "../removal/ladder.ts";
import { type Force, removeStorage } from "../removal/removals.ts";

const isReleased = ({ persistent }: Storage, { include }: Options): boolean =>
  persistent && !include.includes("volumes");

function consequences(placed: Placed<Storage>, options: Options): Fact[] {
  const { entity, address } = placed;
  const volume = printable(entity.volumeId ?? `of ${entity.name}`);
  if (isReleased(entity, options)) {
    const message = `Juju forgets ${entity.name}, but volume ${volume} stays in the cloud. --include volumes would destroy it.`;
    return [{ type: "warns", address, code: "storage-released", message }];
  }
  if (!options.snapshotFirst || !entity.persistent) return keptInCloud(placed, "volume", entity.volumeId);
  const reason = `Juju would destroy volume ${volume}, and cannot take the snapshot that --snapshot-first asks for`;
  const remedy =
    "Leave out --include volumes so that it is released, then delete it in its cloud with --snapshot-first.";
  return [{ type: "blocks", address, code: "cannot-snapshot", reason, remedy }];
}

function remove({ entity, view, name }: Placed<Storage>, options: Options, force?: Force): Promise<void> {
  return removeStorage(view.model, name, !isReleased(entity, options), force);
}

export const storage = defineContent<Storage>({
  name: "storage",
  summary: "A model's record of storage. The volume is released, or with --include volumes destroyed.",
  category: "volumes",
  example: "admin/default/data/0",
  namePattern: /^[a-z][a-z0-9-]*\/\d+$/,
  async find({ model }, name, context) {
    const entity = (await storageOf(context, model)).find((each) => each.name === name);
    if (!entity) return undefined;
    // A size marks a loss of data in the plan.
    const sizeGiB = isReleased(entity, context.options) ? undefined : entity.sizeGiB;
    return { entity, label: entity.volumeId, status: entity.status, sizeGiB, facts: storageFacts(model, entity) };
  },
  inspect: async (placed, { options }) => placed.map((each) => consequences(each, options)),
  marks: { among: ({ model }, context) => storageOf(context, model), read: storageMarks, add: markStorage },
  deleted: {
    observe: ({ raw: { entity } }) =>
      byLife(entity.dying, undefined, printable(`dying: ${entity.info || entity.status}`)),
    act: ({ raw }, { options }) => remove(raw, options),
    escalations: [
      { describe: "force the storage", act: ({ raw }, { options }) => remove(raw, options, options) },
      forcingModel(),
    ],
    typicalMs: 4000,
    native: ({ raw }) => jujuCommand(raw.view.model, "remove-storage", raw.name, "--no-destroy"),
  },
});
