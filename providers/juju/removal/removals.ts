// Each of these only asks. With force, Juju reports success even when the removal failed.
import type { JsonObject, Options } from "../../../src/model/index.ts";
import type { Request } from "../api/controller.ts";
import { idIn, type Model, tagOf } from "../models/model.ts";

/** Passed to force a removal. */
export type Force = Pick<Options, "forceAfterMs">;

export const destroysStorage = ({ include }: Options): boolean => include.includes("volumes");

const NANOSECONDS_PER_MS = 1_000_000;
const LONGEST_ORDERLY_WAIT_MS = 60_000;

function forcing(force: Force | undefined): JsonObject {
  if (!force) return {};
  // Juju tries the orderly way once more for this long. A quarter leaves the forced one time before the next rung.
  const waitMs = Math.min(Math.round(force.forceAfterMs / 4), LONGEST_ORDERLY_WAIT_MS);
  return { force: true, "max-wait": waitMs * NANOSECONDS_PER_MS };
}

function inModel(
  model: Model,
  action: Request["action"],
  name: string,
  params: JsonObject,
  force?: Force,
): Promise<void> {
  const about = `${model.path}/${name}${force ? " (forced)" : ""}`;
  return model.controller.write({ action, model: model.uuid, about, params }, model.uuid);
}

export function removeRelation(model: Model, id: number, force?: Force): Promise<void> {
  return inModel(model, "Application.DestroyRelation", `${id}`, { "relation-id": id, ...forcing(force) }, force);
}

export function removeSaas(model: Model, name: string, force?: Force): Promise<void> {
  const applications = [{ "application-tag": tagOf("application", name), ...forcing(force) }];
  return inModel(model, "Application.DestroyConsumedApplications", name, { applications }, force);
}

export function removeOffer(model: Model, name: string, force?: Force): Promise<void> {
  const url = idIn(model, "offer", name);
  const params = { "offer-urls": [url], force: force !== undefined };
  const about = `${url}${force ? " (forced)" : ""}`;
  return model.controller.write({ action: "ApplicationOffers.DestroyOffers", about, params }, model.uuid);
}

/** Its storage is only detached: what becomes of that is a step of its own. Likewise for a unit. */
export function removeApplication(model: Model, name: string, force?: Force): Promise<void> {
  const applications = [{ "application-tag": tagOf("application", name), "destroy-storage": false, ...forcing(force) }];
  return inModel(model, "Application.DestroyApplication", name, { applications }, force);
}

export function removeUnit(model: Model, name: string, force?: Force): Promise<void> {
  const units = [{ "unit-tag": tagOf("unit", name), "destroy-storage": false, ...forcing(force) }];
  return inModel(model, "Application.DestroyUnit", name, { units }, force);
}

export function removeMachine(model: Model, id: string, force?: Force): Promise<void> {
  const params = { "machine-tags": [tagOf("machine", id)], ...forcing(force) };
  return inModel(model, "MachineManager.DestroyMachineWithParams", id, params, force);
}

export function removeStorage(model: Model, id: string, destroy: boolean, force?: Force): Promise<void> {
  const storage = [{ tag: tagOf("storage", id), "destroy-storage": destroy, ...forcing(force) }];
  return inModel(model, "Storage.Remove", id, { storage }, force);
}

/** After `timeoutMs`, Juju drops its records whatever is left in the cloud. */
export function removeModel(model: Model, destroyStorage: boolean, force?: Force, timeoutMs?: number): Promise<void> {
  const timeout = timeoutMs === undefined ? undefined : timeoutMs * NANOSECONDS_PER_MS;
  const models = [
    { "model-tag": tagOf("model", model.uuid), "destroy-storage": destroyStorage, ...forcing(force), timeout },
  ];
  const about = `${model.path}${force ? " (forced)" : ""}`;
  return model.controller.write({ action: "ModelManager.DestroyModels", about, params: { models } }, model.uuid);
}

export function liftBlock(model: Model, type: string): Promise<void> {
  return inModel(model, "Block.SwitchBlockOff", type, { type });
}
