// Juju ends a model by deleting every instance and volume that has the model's tag, whether or not it has a record of
// them. One that `remove-machine --keep-instance` spared still has that tag, and so does a copy of a volume.
import type { Fact } from "../../../src/model/index.ts";
import { type Found, isFound, lookUp } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { ModelContents } from "../contents/contents.ts";
import { destroysStorage } from "../removal/removals.ts";
import { backingsOf } from "../storage/backings.ts";
import { hostingOf, kindInCloud, MODEL_TAG, taggedInCloud } from "./cloud.ts";
import { partsOf, uncheckedLoss, unplannedLoss } from "./losses.ts";
import { addressOf, isDying, type Model } from "./model.ts";
import { modelNetworkFacts } from "./networks.ts";

/** Juju's names for a cloud of machines that were added by hand, in which it deletes nothing. */
const MANUAL_CLOUDS = ["manual", "unmanaged"];

function unreadableCloudFacts(model: Model): Fact[] {
  const type = model.summary["provider-type"];
  const message = `With a model, Juju deletes every instance and volume that it has marked as that model's, even one of which it has no record. teardown cannot list those in a cloud of type ${type}.`;
  return MANUAL_CLOUDS.includes(type)
    ? []
    : [{ type: "warns", address: addressOf(model), code: "deleted-by-tag", message, once: true }];
}

/** The plan records these, so that any other is a newcomer. Other facts name them, so this warning is never shown. */
function rollOf(model: Model, lost: readonly Found[]): Fact {
  const [address, cutsOff] = [addressOf(model), lost.map((each) => each.address).sort()];
  const message = "Juju deletes all that has the model's tag.";
  return { type: "warns", address, code: "deleted-by-tag", message, cutsOff, unless: address };
}

function volumeBlocker(model: Model, { address: volume }: Found): Fact {
  const reason = `Juju has no record of ${volume}, and would destroy that volume because it has the model's tag`;
  const remedy = `To keep the volume, remove its tag ${MODEL_TAG}. To destroy the model's volumes, add --include volumes.`;
  return { type: "blocks", address: addressOf(model), code: "storage-would-be-destroyed", reason, remedy };
}

/** An instance's root disk has the model's tag too, and outlasts the instance for a moment. */
const isRootDisk = ({ resource }: Found): boolean => resource.name?.endsWith("-root") ?? false;

/** On Azure, Juju deletes the model's whole resource group, as it does a namespace on Kubernetes. */
function resourceGroupFact(model: Model, { options }: JujuContext): Fact {
  const address = addressOf(model);
  const reason =
    "Juju deletes the model's Azure resource group with whatever anyone has put there, and teardown cannot see what that is";
  if (options.hidden) return { type: "warns", address, code: "deleted-in-cloud", message: `${reason}.` };
  const remedy = "Move whatever must stay out of that resource group. Then add --include hidden.";
  return { type: "blocks", address, code: "hidden-objects", reason, remedy, unseen: true };
}

/** The facts about what the model's machines and storage do not account for. */
export async function strayFacts(context: JujuContext, { model, machines }: ModelContents): Promise<Fact[]> {
  if (model.summary.type === "caas") return [];
  if (model.summary["provider-type"] === "azure" && !hostingOf(context, model))
    return [resourceGroupFact(model, context)];
  if (!kindInCloud(context, model, "machine")) return unreadableCloudFacts(model);
  const [address, isAlive] = [addressOf(model), !isDying(model.summary.life)];
  const [instances, volumes] = await Promise.all([
    taggedInCloud(context, model, "machine"),
    taggedInCloud(context, model, "volume"),
  ]);
  const backings = volumes.some(isFound) ? await backingsOf(context, model) : [];
  const known = new Set([...machines.map(({ instanceId }) => instanceId), ...backings.map(({ cloudId }) => cloudId)]);
  const isStray = ({ resource }: Found): boolean => !known.has(resource.id) && !resource.leaving;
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
  if (isAlive) {
    const isPlan = context.phase === "plan";
    const disks = strayVolumes.filter((each) => isPlan || !isRootDisk(each));
    const takesDisks = destroysStorage(context.options);
    if (!takesDisks) facts.push(...disks.map((each) => volumeBlocker(model, each)));
    // A plan records those that Juju knows too, since one of them may outlast its record.
    const roll = isPlan
      ? [...instances, ...volumes].filter(isFound)
      : [...strayInstances, ...(takesDisks ? disks : [])];
    facts.push(rollOf(model, roll));
  }
  // A machine that cannot be looked up says so itself.
  const [instanceFailure, volumeFailure] = [instances[0], volumes[0]].map(
    (each) => each?.state === "unknown" && each.why,
  );
  const failure = instanceFailure ? !machines.some(({ instanceId }) => instanceId) && instanceFailure : volumeFailure;
  if (!instanceFailure) facts.push(...(await modelNetworkFacts(context, model, strayInstances)));
  if (!failure) return facts;
  const doubt = `Juju would destroy every instance and volume that has the model's tag, and teardown cannot list them. ${failure}`;
  return [...facts, uncheckedLoss(context, model, address, doubt, isAlive)];
}
