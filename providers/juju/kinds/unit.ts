import { CloudError, type Fact } from "../../../src/model/index.ts";
import type { JujuContext } from "../client.ts";
import { defineContent, type Placed } from "../models/contents.ts";
import { jujuCommand } from "../models/model.ts";
import { NAME, NUMBER } from "../models/names.ts";
import { storageFacts, storageOf } from "../models/storage.ts";
import type { Unit } from "../models/view.ts";
import { noteInstances } from "../removal/forced-machines.ts";
import { byLife, unitHold } from "../removal/holds.ts";
import { forcingModel } from "../removal/ladder.ts";
import { type Force, removeUnit } from "../removal/removals.ts";

async function attachedStorage({ view: { model }, name }: Placed<Unit>, context: JujuContext): Promise<Fact[]> {
  const attached = (await storageOf(context, model)).filter(({ units }) => units.includes(name));
  return attached.flatMap((storage) => storageFacts(model, storage));
}

async function remove({ entity, view, name }: Placed<Unit>, force?: Force): Promise<void> {
  if (!entity.principal) return removeUnit(view.model, name, force);
  const reason = `it is a subordinate of ${entity.principal.name}, and cannot be removed by itself`;
  const remedy = "Name its application, its principal, or the relation between them.";
  throw new CloudError("fatal", reason, { hold: { code: "subordinate", reason, remedy } });
}

export const unit = defineContent<Unit>({
  name: "unit",
  summary: "A unit, with its subordinates, and its machine if that is left empty.",
  example: "admin/default/etcd/0",
  namePattern: `${NAME}/${NUMBER}`,
  annotated: true,
  find({ units }, name) {
    const entity = units.find((each) => each.name === name);
    return entity && { entity, status: entity.dying ? "dying" : entity.status };
  },
  inspect: (placed, context) => Promise.all(placed.map((each) => attachedStorage(each, context))),
  deleted: {
    observe({ raw: { entity, view } }) {
      const subordinates = view.units.filter((each) => each.principal === entity);
      return byLife(entity.dying, unitHold(view.model, [entity, ...subordinates]), "dying, and running its last hooks");
    },
    act: ({ raw }) => remove(raw),
    escalations: [
      {
        describe: "force the unit, skipping its hooks",
        concerns: ({ raw }) => !raw.entity.principal,
        async act({ raw }, context) {
          await noteInstances(context, raw, raw.address);
          await remove(raw, context.options);
        },
      },
      forcingModel(),
    ],
    typicalMs: 8000,
    native: ({ raw }) => jujuCommand(raw.view.model, "remove-unit", raw.name),
  },
});
