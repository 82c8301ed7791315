// Juju ends a model by deleting every instance and volume that has the model's tag, whether or not it has a record of
// them. One that `remove-machine --keep-instance` spared still has that tag, and so does a copy of a volume.
import type { Fact, Lookup } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { ModelContents } from "../contents/contents.ts";
import { destroysStorage } from "../removal/removals.ts";
import { backingsOf } from "../storage/backings.ts";
import { kindInCloud, MODEL_TAG } from "./cloud.ts";
import { type FoundObject, isFound, partsOf, uncheckedLoss, unplannedLoss } from "./losses.ts";
import { addressOf, isDying, type Model } from "./model.ts";

async function tagged(context: JujuContext, model: Model, what: "machine" | "volume"): Promise<Lookup[]> {
  const kind = kindInCloud(context, model, what);
  return kind ? context.lookupTagged(kind, { [MODEL_TAG]: [model.uuid] }) : [];
}

function volumeBlocker(model: Model, { address: volume }: FoundObject): Fact {
  const reason = `Juju has no record of ${volume}, and would destroy that volume because it has the model's tag`;
  const remedy = `To keep the volume, remove its tag ${MODEL_TAG}. To destroy the model's volumes, add --include volumes.`;
  return { type: "blocks", address: addressOf(model), code: "storage-would-be-destroyed", reason, remedy };
}

/** The facts about what the model's machines and storage do not account for. */
export async function strayFacts(context: JujuContext, { model, machines }: ModelContents): Promise<Fact[]> {
  if (model.summary.type === "caas") return [];
  const [address, isAlive] = [addressOf(model), !isDying(model.summary.life)];
  const [instances, volumes] = await Promise.all([tagged(context, model, "machine"), tagged(context, model, "volume")]);
  const backings = volumes.some(isFound) ? await backingsOf(context, model) : [];
  const known = new Set([...machines.map(({ instanceId }) => instanceId), ...backings.map(({ cloudId }) => cloudId)]);
  const isStray = ({ resource }: FoundObject): boolean => !known.has(resource.id) && !resource.leaving;
  const ownDisks = new Set(instances.flatMap((each) => partsOf(context, model, each)));
  const strayInstances = instances.filter(isFound).filter(isStray);
  const strayVolumes = volumes.filter(isFound).filter((each) => isStray(each) && !ownDisks.has(each.address));
  const parts = await lookUp(
    context,
    strayInstances.flatMap((each) => partsOf(context, model, each)),
  );

  const facts = [...strayInstances, ...[...parts.values()].filter(isFound), ...strayVolumes].flatMap((lost) =>
    unplannedLoss(
      address,
      lost,
      `Juju's clean-up of the model's cloud also deletes ${lost.address}, of which Juju has no record`,
    ),
  );
  // Before the model's own step, the disk of a machine that has just gone may be on its way out.
  if (context.phase === "plan" && isAlive && !destroysStorage(context.options))
    facts.push(...strayVolumes.map((each) => volumeBlocker(model, each)));
  // A machine that cannot be looked up says so itself.
  const [instanceFailure, volumeFailure] = [instances[0], volumes[0]].map(
    (each) => each?.state === "unknown" && each.why,
  );
  const failure = instanceFailure ? !machines.some(({ instanceId }) => instanceId) && instanceFailure : volumeFailure;
  if (!failure) return facts;
  const doubt = `Juju would destroy every instance and volume that has the model's tag, and teardown cannot list them. ${failure}`;
  return [...facts, uncheckedLoss(context, model, address, doubt, isAlive)];
}
