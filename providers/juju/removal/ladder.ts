// What `--force` tries, from the narrowest to the widest. A stuck step holds up all that comes after it, so the wider
// rungs belong to that step too. Each is taken only if everything that it would remove is in the plan.

import {
  type Address,
  CloudError,
  type Escalation,
  hasProtectTag,
  PROTECT_TAG,
  printable,
} from "../../../src/model/index.ts";
import type { JujuClient, JujuContext } from "../api/client.ts";
import type { Placed } from "../contents/define-kind.ts";
import { noteOffers } from "../cross-model/forced-saas.ts";
import { annotationsOf } from "../models/annotations.ts";
import { MODEL_TAG } from "../models/cloud.ts";
import { guardsOn } from "../models/guards.ts";
import { TO_DESTROY_VOLUME } from "../models/losses.ts";
import { addressIn, addressOf, isDying, type Model, tagOf } from "../models/model.ts";
import { strayFacts } from "../models/strays.ts";
import { backingsOf } from "../storage/backings.ts";
import { noteInstances } from "./forced-machines.ts";
import { destroysStorage, type Force, removeApplication, removeModel, removeOffer, removeSaas } from "./removals.ts";
import { demandSafeModel } from "./safe-deletion.ts";

type Rung<Entity> = Escalation<JujuClient, Placed<Entity>>;
type Remove = (model: Model, name: string, force: Force) => Promise<void>;

const WIDER: Readonly<Record<"saas" | "offer" | "application", readonly [string, Remove]>> = {
  saas: ["force the SAAS entry", removeSaas],
  offer: ["force the offer, cutting off every consumer", removeOffer],
  application: ["force the application, skipping its hooks", removeApplication],
};

/** The engine checks only the step's own resource, so a wider rung checks the guards on all that it removes. */
async function checkGuards(context: JujuContext, { contents, structure }: Placed, address: Address): Promise<void> {
  const { model, applications, units, machines } = contents;
  const taken = new Set(structure.withParts(address));
  const tags = Object.entries({ application: applications, unit: units, machine: machines }).flatMap(([kind, all]) =>
    all.filter(({ name }) => taken.has(addressIn(model, kind, name))).map(({ name }) => tagOf(kind, name)),
  );
  const [[guard], annotations] = await Promise.all([
    guardsOn(context, model, address),
    annotationsOf(context, model, tags),
  ]);
  const guarded = tags.find((tag) => hasProtectTag(annotations.get(tag)));
  const reason = guard && "reason" in guard ? guard.reason : guarded && `${guarded} now has ${PROTECT_TAG}`;
  if (reason) throw new CloudError("fatal", `${address} cannot be forced: ${reason}`);
}

/** Only the check before an application's own step reads what it has in a cluster. Once it is dying, that is lost anyway. */
function isCheckedEnough({ contents: { model, applications }, address }: Placed, name: string): boolean {
  if (model.summary.type !== "caas" || address === addressIn(model, "application", name)) return true;
  return applications.some((each) => each.name === name && each.dying);
}

/** Forces the step's own resource, or the one of that kind which `nameOf` gives. */
export function forcing<Entity>(
  kind: keyof typeof WIDER,
  nameOf: (placed: Placed<Entity>) => string | undefined = (placed) => placed.name,
): Rung<Entity> {
  const [describe, remove] = WIDER[kind];
  return {
    describe,
    concerns({ raw }) {
      const name = nameOf(raw);
      return name !== undefined && (kind !== "application" || isCheckedEnough(raw, name));
    },
    applies: ({ raw }, doomed) =>
      raw.structure.withParts(addressIn(raw.contents.model, kind, nameOf(raw) ?? "")).every(doomed),
    async act({ raw }, context) {
      const { model } = raw.contents;
      const name = nameOf(raw) ?? "";
      await checkGuards(context, raw, addressIn(model, kind, name));
      if (kind === "saas") await noteOffers(raw.contents);
      await noteInstances(context, raw, addressIn(model, kind, name));
      await remove(model, name, context.options);
    },
  };
}

/** A forced model drops a volume's record before the volume is released, and then deletes all that bears its tags. */
export async function checkNothingKept(context: JujuContext, model: Model): Promise<void> {
  if (destroysStorage(context.options)) return;
  const kept = (await backingsOf(context, model)).filter((each) => each.persistent);
  if (kept.length === 0) return;
  const volumes = printable(kept.map(({ cloudId, tag }) => cloudId ?? tag).join(", "));
  const reason = `it is stuck, and forcing model ${model.path} would destroy volume ${volumes}, which is to be kept`;

  throw new CloudError("fatal", reason, {
    hold: { code: "storage-would-be-destroyed", reason, remedy: TO_DESTROY_VOLUME },
  });
}

/** Only the model's own step is checked against what has its tag and no record. */
async function checkStrays(
  context: JujuContext,
  { contents }: Placed,
  isForeseen: (loss: Address) => boolean,
): Promise<void> {
  const [model, facts] = [addressOf(contents.model), await strayFacts(context, contents)];
  for (const fact of facts) {
    if (fact.type !== "blocks" || fact.unseen) continue;
    const { code, reason, remedy } = fact;
    throw new CloudError("fatal", reason, { hold: { code, reason, remedy } });
  }
  const heldBy = facts
    .flatMap((fact) => (fact.type === "warns" && fact.cutsOff) || [])
    .find((lost) => !isForeseen(lost));
  if (!heldBy) return;
  const reason = `it is stuck, and forcing ${model} would destroy ${heldBy}, which has got the model's tag since the plan`;
  const remedy = `To keep that resource, remove its tag ${MODEL_TAG}. Otherwise plan again.`;
  throw new CloudError("fatal", reason, { hold: { code: "newcomer", reason, remedy, heldBy } });
}

export function forcingModel<Entity>(): Rung<Entity> {
  return {
    describe: "force the model",
    // Only the check before the model's own step reads what its namespace holds.
    concerns: ({ raw }) => raw.contents.model.summary.type !== "caas" || isDying(raw.contents.model.summary.life),
    applies: ({ raw }, doomed) =>
      [...raw.structure.withParts(addressOf(raw.contents.model)), ...raw.storageAtStake].every(doomed),
    async act({ raw }, context, foresees) {
      const { model } = raw.contents;
      await Promise.all([checkGuards(context, raw, addressOf(model)), checkNothingKept(context, model)]);
      await checkStrays(context, raw, (loss) => foresees(addressOf(model), loss));
      await demandSafeModel(context, model);
      await Promise.all([noteOffers(raw.contents), noteInstances(context, raw, addressOf(model))]);
      await removeModel(model, destroysStorage(context.options), context.options);
    },
  };
}
