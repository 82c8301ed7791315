import { type Address, type Fact, hasProtectTag, PROTECT_TAG, printable, type Tags } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import { READS } from "../api/reads.ts";
import { modelAnnotations } from "./annotations.ts";
import { readFrom } from "./listing.ts";
import { addressIn, addressOf, labelOf, type Model } from "./model.ts";

export interface Block {
  readonly type: string;
  readonly message: string;
}

export async function blocksOf(context: JujuContext, model: Model): Promise<Block[]> {
  const reply = await readFrom(context, model, READS.blocks);
  return reply?.results.map(({ result }) => result) ?? [];
}

/** What is dying cannot be saved, and gets no further call without force, so waiting for it needs no tags. */
export const isOnlyAwaited = (dying: boolean, { phase, options }: JujuContext): boolean =>
  phase === "wait" && dying && !options.force;

// The API gives it as a map, or as the `a=1 b=2` that was typed.
function resourceTags(value: unknown): [string, string][] {
  if (typeof value !== "string") return Object.entries(value ?? {}).map(([key, each]) => [key, String(each)]);
  return [...value.matchAll(/([^\s=]+)=?(\S*)/g)].map(([, key = "", each = ""]) => [key, each]);
}

/** A model's annotations and `resource-tags`, and `teardown-protect` from its config. The rest of that may be secret. */
export async function modelTags(context: JujuContext, model: Model): Promise<Tags> {
  const [reply, annotations] = await Promise.all([
    readFrom(context, model, READS.config),
    modelAnnotations(context, model),
  ]);
  const protect = reply?.config[PROTECT_TAG];
  return {
    ...Object.fromEntries(resourceTags(reply?.config["resource-tags"]?.value)),
    ...annotations,
    ...(protect && { [PROTECT_TAG]: String(protect.value) }),
  };
}

/** `BlockDestroy` stops only the model's own destruction. Juju lets an offer go despite a block, but we do not. */
export async function locksOn(context: JujuContext, model: Model, address: Address): Promise<Fact[]> {
  return (await blocksOf(context, model))
    .filter(({ type }) => type !== "BlockDestroy" || address === addressOf(model))
    .map(({ type, message }) => ({
      ...{ type: "lock", address, on: addressIn(model, "block", type) },
      reason: `${labelOf(model)} has a ${type}${message ? `: ${printable(message)}` : ""}`,
    }));
}

export const isProtected = async (context: JujuContext, model: Model): Promise<boolean> =>
  hasProtectTag(await modelTags(context, model));

/** Stated of everything in a protected model, so that a protection added after the plan stops each step. */
async function protectionOn(context: JujuContext, model: Model, address: Address): Promise<Fact[]> {
  if (!(await isProtected(context, model))) return [];
  const reason = `it is in ${labelOf(model)}, which has ${PROTECT_TAG}`;
  const remedy = `Leave this target out, or remove ${PROTECT_TAG} from the model's config, resource-tags and annotations.`;
  return [{ type: "blocks", address, heldBy: addressOf(model), code: "protected", reason, remedy }];
}

export async function guardsOn(context: JujuContext, model: Model, address: Address): Promise<Fact[]> {
  return (await Promise.all([locksOn(context, model, address), protectionOn(context, model, address)])).flat();
}
