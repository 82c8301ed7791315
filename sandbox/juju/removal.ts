import type { World } from "../core/world.ts";
import {
  type Application,
  backingOf,
  connectionsOf,
  containersOn,
  exists,
  isTerminated,
  type Machine,
  type Model,
  type Mortal,
  type Offer,
  pathOf,
  type Relation,
  relationsOf,
  type Storage,
  stands,
  type Unit,
  unitsOn,
  where,
} from "./state.ts";
import { canRelease } from "./storage.ts";

const DURATIONS_MS = {
  notify: [1000, 12_000],
  "leave-relation": [2000, 8000],
  "remove-saas": [200, 1000],
  "remove-unit": [3000, 10_000],
  "remove-application": [500, 2000],
  "remove-machine": [8000, 25_000],
  "remove-storage": [1000, 6000],
  "remove-model": [3000, 9000],
} as const;
const WORKER_RESTART_MS = 15_000;

/** Juju's workers: they carry on, in the background, what an API call only marked as dying. */
export class Removal {
  /** Loses word of the removal of this consumer's half, though its model lives on. */
  losesMessage: ((relation: Relation) => boolean) | undefined;
  readonly harm: string[] = [];
  readonly destroyedVolumes: string[] = [];
  readonly #world: World;
  readonly #onModelGone: (model: Model) => void;
  readonly #started = new Set<string>();

  constructor(world: World, onModelGone: (model: Model) => void) {
    this.#world = world;
    this.#onModelGone = onModelGone;
  }

  /** With `forceAfterMs`, whatever still holds it by then is ignored. */
  destroy(model: Model, entity: Mortal, forceAfterMs?: number): void {
    entity.dying = true;
    if (forceAfterMs !== undefined) this.#wait(model, "force", entity, forceAfterMs, () => (entity.forced = true));
    this.settle(model);
  }

  /** A forced destroy's `timeout`: the records are dropped, whatever is left in the cloud. */
  abandonAfter(model: Model, timeoutMs: number): void {
    this.#wait(model, "abandon-model", model, timeoutMs, () => this.#dropModel(model));
  }

  /** Starts whatever can now go. Call it after mending something by hand. */
  settle(model: Model): void {
    if (!exists(model)) return;
    if (model.dying) this.#settleModel(model);
    for (const each of where(model.applications, isDying)) this.#settleApplication(model, each);
    for (const offer of where(model.offers, isDying)) this.#settleOffer(offer);
    for (const saas of where(model.saas, isDying)) {
      const relations = relationsOf(model, saas.name);
      condemn(relations, saas.forced || isTerminated(saas));
      if (relations.length === 0) this.#start(model, "remove-saas", saas, () => model.saas.delete(saas.name));
    }
    for (const each of where(model.machines, isDying)) this.#settleMachine(model, each);
    for (const each of where(model.relations, isDying)) this.#settleRelation(each);
    for (const each of where(model.units, isDying)) this.#settleUnit(model, each);
    for (const each of where(model.storage, isDying)) this.#settleStorage(model, each);
  }

  #settleModel(model: Model): void {
    const contents = [...model.applications.values(), ...model.machines.values(), ...model.storage.values()];
    for (const storage of where(model.storage, (each) => !each.dying)) storage.destroysVolume = model.destroysStorage;
    condemn([...contents, ...model.offers.values(), ...where(model.saas, (saas) => !isTerminated(saas))], model.forced);
    // Relations do not count, which is how a consumer can vanish before the offerer has heard.
    if (contents.length === 0) this.#start(model, "remove-model", model, () => this.#dropModel(model));
  }

  #settleApplication(model: Model, application: Application): void {
    const units = where(model.units, (unit) => unit.application === application.name);
    for (const unit of units) unit.destroysStorage ||= application.destroysStorage;
    const offers = where(model.offers, (offer) => offer.application === application.name);
    const held = [...units, ...offers, ...relationsOf(model, application.name)];
    condemn(held, application.forced);
    if (held.length > 0) return;
    this.#start(model, "remove-application", application, () => {
      model.cluster?.deleteApplication(application.name);
      model.applications.delete(application.name);
    });
  }

  #settleOffer(offer: Offer): void {
    const { model } = offer;
    const connections = connectionsOf(offer);
    condemn(connections, offer.forced);
    if (connections.length > 0 || offer.unremovable || (offer.phantomConnections > 0 && !offer.forced)) return;
    model.offers.delete(offer.name);
    offer.removedAt = this.#world.clock.now();
    this.#world.after(0, () => this.settle(model));
  }

  #settleRelation(relation: Relation): void {
    const { model, twin, offer, saas } = relation;
    if (twin) this.#start(model, "notify", relation, () => this.#notify(relation, twin));
    const units = where(model.units, (unit) => relation.ends.some((end) => end.application === unit.application));
    condemn(
      units.filter((unit) => unit.principal && !isPlaced(model, unit.application, unit.principal.application)),
      relation.forced,
    );
    const awaitsRemote = (offer && !relation.remoteUnitsLeft) || (saas && isTerminated(saas));
    if (!relation.forced && (awaitsRemote || units.some((unit) => unit.failedHook))) return;
    this.#start(model, "leave-relation", relation, () => {
      if (offer && stands(twin) && !twin.dying)
        this.harm.push(`relation ${relation.id} of ${pathOf(model)} was forced while its consumer still used it`);
      model.relations.delete(relation.id);
    });
  }

  /** Both directions are the work of one worker, which lives only as long as the consumer's model and SAAS entry. */
  #notify(relation: Relation, twin: Relation): void {
    const { model, saas } = relation.saas ? relation : twin;
    if (!exists(model) || model.saas.get(saas?.name ?? "") !== saas) return;
    if (relation.model.controller.down || twin.model.controller.down) {
      this.#world.after(WORKER_RESTART_MS, () => this.#notify(relation, twin));
    } else if (!(relation.saas && this.losesMessage?.(relation))) {
      twin.remoteUnitsLeft = true;
      this.destroy(twin.model, twin);
    }
  }

  #settleUnit(model: Model, unit: Unit): void {
    const subordinates = where(model.units, (each) => each.principal?.unit === unit.name);
    condemn(subordinates, unit.forced);
    for (const subordinate of subordinates) this.#settleUnit(model, subordinate);
    if (subordinates.length > 0 || (unit.failedHook && !unit.forced)) return;
    this.#start(model, "remove-unit", unit, () => {
      model.units.delete(unit.name);
      const machine = model.machines.get(unit.machine ?? "");
      for (const storage of where(model.storage, (each) => each.unit === unit.name)) {
        storage.unit = undefined;
        if (storage.volumeId && machine) model.infrastructure?.detachDisk(storage.volumeId, machine.instanceId);
        if ((!backingOf(storage) && !storage.unbacked) || unit.destroysStorage)
          Object.assign(storage, { dying: true, destroysVolume: true });
      }
      // A machine goes with its last unit, and by force if that did.
      if (machine && !model.isController && unitsOn(model, machine).length + containersOn(model, machine).length === 0)
        condemn([machine], unit.forced);
    });
  }

  #settleMachine(model: Model, machine: Machine): void {
    const guests = [...unitsOn(model, machine), ...containersOn(model, machine)];
    condemn(guests, machine.forced);
    for (const container of containersOn(model, machine)) this.#settleMachine(model, container);
    if (guests.length > 0 || (machine.cloudRefuses && !machine.forced)) return;
    this.#start(model, "remove-machine", machine, () => {
      model.machines.delete(machine.id);
      for (const { id } of where(model.storage, (each) => each.machine === machine.id && !backingOf(each)))
        model.storage.delete(id);
      if (!machine.cloudRefuses && !machine.id.includes("/")) model.infrastructure?.deleteMachine(machine.instanceId);
    });
  }

  #settleStorage(model: Model, storage: Storage): void {
    const refused = storage.cloudRefuses || (!storage.destroysVolume && !canRelease(model));
    if (storage.unit || (refused && !model.forced)) return;
    this.#start(model, "remove-storage", storage, () => {
      model.storage.delete(storage.id);
      const backing = backingOf(storage);
      if (!backing) return;
      // A forced model drops a volume's record with its tags still on, and then deletes whatever has those tags.
      if (storage.destroysVolume || model.forced) this.#destroyVolume(model, backing, !storage.destroysVolume);
      else if (model.type === "caas") model.forgottenClaims.push(backing);
      else model.infrastructure?.tagDisk(backing, { "juju-model-uuid": "" });
    });
  }

  #destroyVolume(model: Model, id: string, wasReleased: boolean): void {
    if (wasReleased) this.harm.push(`volume ${id} of ${pathOf(model)} was released, and yet destroyed`);
    this.destroyedVolumes.push(id);
    model.infrastructure?.deleteDisk(id);
  }

  #dropModel(model: Model): void {
    for (const claim of model.forgottenClaims.splice(0)) this.#destroyVolume(model, claim, true);
    model.cluster?.deleteModel();
    model.controller.models.delete(model.uid);
    this.#onModelGone(model);
  }

  #start(model: Model, name: keyof typeof DURATIONS_MS, entity: Mortal, finish: () => void): void {
    if (!entity.unremovable || name === "notify") this.#operate(model, name, entity, DURATIONS_MS[name], finish);
  }

  #wait(model: Model, name: string, entity: Mortal, delayMs: number, finish: () => void): void {
    this.#operate(model, name, entity, [delayMs, delayMs], finish);
  }

  #operate(model: Model, name: string, { uid }: Mortal, rangeMs: readonly [number, number], finish: () => void): void {
    if (this.#started.has(`${name} ${uid}`)) return;
    this.#started.add(`${name} ${uid}`);
    this.#world.operate(`juju:${name}`, uid, rangeMs, () => {
      finish();
      this.settle(model);
    });
  }
}

const isPlaced = (model: Model, subordinate: string, principal: string): boolean =>
  relationsOf(model, subordinate).some(
    ({ dying, ends }) => !dying && ends.some((end) => end.application === principal),
  );

const isDying = (entity: Mortal): unknown => entity.dying;

function condemn(entities: readonly Mortal[], forced: boolean | undefined): void {
  for (const entity of entities) Object.assign(entity, { dying: true, forced: entity.forced || forced });
}
