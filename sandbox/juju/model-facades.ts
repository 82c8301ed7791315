import { plural } from "../../src/model/text.ts";
import { getAnnotations, setAnnotations } from "./annotations.ts";
import { fullStatus, tagOf } from "./replies.ts";
import { checkBlocks, forceAfterMs, forEach, type Params, type Rpc, RpcError } from "./rpc.ts";
import {
  type BlockType,
  connectionsOf,
  containersOn,
  type Model,
  pathOf,
  relationsOf,
  unitsOn,
  where,
} from "./state.ts";
import { hasRecord, STORAGE_READS } from "./storage.ts";
import { isJuju4 } from "./versions.ts";

type Method = (rpc: Rpc, model: Model) => object;

/** Finds what a removal names. */
function target<T>(rpc: Rpc, model: Model, kind: string, map: ReadonlyMap<string, T>, tag: unknown): T {
  const [id, entity] = [...map].find(([key]) => tagOf(kind, key) === tag) ?? [];
  if (entity === undefined) {
    const isModern = isJuju4(rpc.controller);
    if (kind === "machine" && isModern) throw new RpcError(`getting machine UUID: machine "${tag}": machine not found`);
    throw kind === "unit" && !isModern
      ? new RpcError(`unit "${tag}" does not exist`)
      : new RpcError(`${kind} "${tag}" not found`, "not found");
  }
  rpc.targets.push(`${pathOf(model)}/${id}`);
  return entity;
}

function removing<T = Params>(key: string, remove: (rpc: Rpc, model: Model, item: T) => void): Method {
  return (rpc, model) => {
    checkBlocks(model);
    return forEach<T>(rpc, key, (item) => remove(rpc, model, item));
  };
}

function destroyRelation(rpc: Rpc, model: Model): object {
  const id = Number(rpc.params["relation-id"] ?? 0);
  rpc.targets.push(`${pathOf(model)}/${id}`);
  checkBlocks(model);
  const relation = model.relations.get(id);
  if (!relation) throw new RpcError(`relation ${id} not found`, "not found");
  if (relation.ends.length === 1) throw new RpcError(`cannot destroy relation ${id}: is a peer relation`);
  if (relation.saas && isJuju4(rpc.controller))
    for (const other of relationsOf(model, relation.saas.name)) other.lostRemoteUnits = true;
  rpc.removal.destroy(model, relation, forceAfterMs(rpc, rpc.params));
  return {};
}

function destroySaas(rpc: Rpc, model: Model, params: Params): void {
  const saas = target(rpc, model, "application", model.saas, params["application-tag"]);
  rpc.removal.destroy(model, saas, forceAfterMs(rpc, params));
}

function destroyApplication(rpc: Rpc, model: Model, params: Params): void {
  const application = target(rpc, model, "application", model.applications, params["application-tag"]);
  const consumers = where(model.offers, (offer) => offer.application === application.name).flatMap(connectionsOf);
  if (consumers.length > 0 && !isJuju4(rpc.controller)) {
    const count = plural(where(model.relations, (relation) => relation.twin).length, "consumer");
    throw new RpcError(`cannot destroy application "${application.name}": application is used by ${count}`);
  }
  application.destroysStorage = params["destroy-storage"];
  rpc.removal.destroy(model, application, forceAfterMs(rpc, params));
}

function destroyUnit(rpc: Rpc, model: Model, params: Params): void {
  if (model.type === "caas")
    throw new RpcError("removing units on a non-container model not supported", "not supported");
  const unit = target(rpc, model, "unit", model.units, params["unit-tag"]);
  if (unit.principal) throw new RpcError(`unit "${unit.name}" is a subordinate, to remove use remove-relation`);
  unit.destroysStorage = params["destroy-storage"];
  rpc.removal.destroy(model, unit, forceAfterMs(rpc, params));
}

function destroyMachine(rpc: Rpc, model: Model, tag: string): void {
  const machine = target(rpc, model, "machine", model.machines, tag);
  const [unit] = unitsOn(model, machine);
  const [container] = containersOn(model, machine);
  if ((unit ?? container) && !rpc.params.force && isJuju4(rpc.controller)) {
    const why = `machine has ${container ? "containers" : "units"}`;
    throw new RpcError(`removing machine: cannot set machine "${machine.uid}" to dying without force: ${why}`);
  }
  if (unit && !rpc.params.force)
    throw new RpcError(`machine ${machine.id} has unit "${unit.name}" assigned`, "machine has assigned units");
  if (container && !rpc.params.force)
    throw new RpcError(
      `machine ${machine.id} is hosting containers "${container.id}"`,
      "machine is hosting containers",
    );
  rpc.removal.destroy(model, machine, forceAfterMs(rpc, rpc.params));
}

function removeStorage(rpc: Rpc, model: Model, params: Params): void {
  const storage = target(rpc, model, "storage", model.storage, params.tag);
  if (!hasRecord(model, storage)) throw new RpcError(`storage instance "${storage.id}" not found`, "not found");
  if (storage.unit) {
    throw isJuju4(rpc.controller)
      ? new RpcError(`removing storage "${storage.id}": storage instance still attached`)
      : new RpcError(`cannot destroy storage "${storage.id}": storage is attached`, "storage is attached");
  }
  storage.destroysVolume = params["destroy-storage"];
  rpc.removal.destroy(model, storage, forceAfterMs(rpc, params));
}

/** The methods of a `/model/<uuid>/api` socket. */
export const MODEL_METHODS: Readonly<Record<string, Method>> = {
  "Pinger.Ping": () => ({}),
  "Client.FullStatus": ({ world }, model) => fullStatus(model, world.clock.now()),
  "Application.DestroyRelation": destroyRelation,
  "Application.DestroyConsumedApplications": removing("applications", destroySaas),
  "Application.DestroyApplication": removing("applications", destroyApplication),
  "Application.DestroyUnit": removing("units", destroyUnit),
  "MachineManager.DestroyMachineWithParams": removing("machine-tags", destroyMachine),
  "Storage.Remove": removing("storage", removeStorage),
  ...STORAGE_READS,
  "Block.List": (_, model) => ({
    results: [...model.blocks].map(([type, message], id) => ({
      result: { id: `${id}`, tag: `model-${model.uid}`, type, message },
    })),
  }),
  "Block.SwitchBlockOff": ({ params, targets }, model) => {
    targets.push(`${pathOf(model)}/${params.type}`);
    model.blocks.delete(params.type as BlockType);
    return {};
  },
  "ModelConfig.ModelGet": (_, model) => {
    const entries = Object.entries({ name: model.name, uuid: model.uid, ...model.config });
    return { config: Object.fromEntries(entries.map(([key, value]) => [key, { value, source: "model" }])) };
  },
  "Annotations.Get": getAnnotations,
  "Annotations.Set": setAnnotations,
};
