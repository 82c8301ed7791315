// What `--force` tries, from the narrowest to the widest. A stuck step holds up all that comes after it, so the wider
// rungs belong to that step too. Each is taken only if everything that it would remove is in the plan.
import { type Address, CloudError, type Escalation } from "../../src/model/index.ts";
import type { JujuClient, JujuContext } from "./client.ts";
import type { Placed } from "./contents.ts";
import { guardsOn } from "./guards.ts";
import { addressIn, addressOf, type Model } from "./models.ts";
import { type Force, removeApplication, removeModel, removeOffer, removeSaas } from "./removals.ts";
import { storageOf } from "./storage.ts";

type Rung<Entity> = Escalation<JujuClient, Placed<Entity>>;
type Remove = (model: Model, name: string, force: Force) => Promise<void>;

const WIDER: Readonly<Record<"saas" | "offer" | "application", readonly [string, Remove]>> = {
  saas: ["force the SAAS entry", removeSaas],
  offer: ["force the offer, cutting off every consumer", removeOffer],
  application: ["force the application, skipping its hooks", removeApplication],
};

/** The engine checks only the step's own resource, so a rung that removes another checks that one's guards. */
async function checkGuards(context: JujuContext, model: Model, address: Address): Promise<void> {
  const [guard] = await guardsOn(context, model, address);
  if (guard && "reason" in guard) throw new CloudError("fatal", `${address} cannot be forced: ${guard.reason}`);
}

/** Forces the step's own resource, or the one of that kind which `nameOf` gives. */
export function forcing<Entity>(
  kind: keyof typeof WIDER,
  nameOf: (placed: Placed<Entity>) => string | undefined = (placed) => placed.name,
): Rung<Entity> {
  const [describe, remove] = WIDER[kind];
  return {
    describe,
    applies({ raw }, doomed) {
      const name = nameOf(raw);
      return name !== undefined && raw.structure.withParts(addressIn(raw.view.model, kind, name)).every(doomed);
    },
    async act({ raw }, context) {
      const { model } = raw.view;
      const name = nameOf(raw) ?? "";
      await checkGuards(context, model, addressIn(model, kind, name));
      await remove(model, name, context.options);
    },
  };
}

export function forcingModel<Entity>(): Rung<Entity> {
  return {
    describe: "force the model",
    applies: ({ raw }, doomed) => raw.structure.withParts(addressOf(raw.view.model)).every(doomed),
    async act({ raw }, context) {
      const { model } = raw.view;
      await checkGuards(context, model, addressOf(model));
      const keepsVolumes = !context.options.include.includes("volumes");
      if (model.major >= 4 && keepsVolumes && (await storageOf(context, model)).some((each) => each.persistent))
        throw new CloudError("fatal", `${model.path} cannot be forced: Juju 4 would destroy its storage`);
      await removeModel(model, !keepsVolumes, context.options);
    },
  };
}
