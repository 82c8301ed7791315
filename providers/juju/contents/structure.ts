// How the contents of one model hang together. All of it follows from those contents, with no further call.
import { type Address, deleted, type Fact } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { JujuContext } from "../api/client.ts";
import { addressIn, addressOf } from "../models/model.ts";
import { applicationsOf, isTerminated, type ModelContents, type Relation, saasOf } from "./contents.ts";

/** A fact, with the dependent that it is about and what that depends on. */
interface Tie {
  readonly dependent: Address;
  readonly on: Address;
  readonly fact: Fact;
}

export interface Structure {
  /** Whose part it is, what it uses, which ends it links, and what Juju would remove after it unasked. */
  own(address: Address): Fact[];
  /** Its parts, users and links. */
  dependents(address: Address): Fact[];
  /** It, and all that Juju would remove with it. */
  withParts(address: Address): Address[];
}

const part = (dependent: Address, on: Address, reason: string): Tie => ({
  ...{ dependent, on },
  fact: { type: "part", part: dependent, owner: on, when: "before", reason },
});
const implicitPart = (dependent: Address, on: Address, reason: string, inseparable?: boolean): Tie => ({
  ...{ dependent, on },
  fact: { type: "part", part: dependent, owner: on, when: "after", implicit: true, inseparable, reason },
});
const link = (dependent: Address, on: Address, when: "before" | "after", reason: string): Tie => ({
  ...{ dependent, on },
  fact: { type: "link", link: dependent, end: on, when, reason },
});
const uses = (dependent: Address, on: Address, reason: string): Tie => ({
  ...{ dependent, on },
  fact: { type: "uses", user: dependent, used: on, reason },
});

/** Juju removes `dependent` with the last of `all`, so a plan that has them all must have it too. */
function goesWithLast(dependent: Address, on: Address, all: readonly Address[], reason: string): Tie {
  const remedy = `Name ${dependent} too, or leave out one of ${all.join(", ")}.`;
  const code = "goes-with-the-last";
  const fact: Fact = {
    type: "blocks",
    address: on,
    heldBy: dependent,
    unlessHolderGoes: true,
    onlyWith: all,
    code,
    reason,
    remedy,
  };
  return { dependent, on, fact };
}

export const EMPTIED_FIRST = "a model is destroyed only once it is empty";
export const STOPS_WORKER = "removing the SAAS entry stops the worker that tells the other side";

function* offerTies({ model, offers }: ModelContents): Generator<Tie> {
  for (const { name, application, connections } of offers) {
    const offer = addressIn(model, "offer", name);
    const offered = addressIn(model, "application", application);
    yield part(offer, offered, "an application cannot be removed while it is offered");
    for (const { id } of connections) {
      const connection = addressIn(model, "relation", id);
      yield link(connection, offer, "before", "an offer cannot be removed while it has a connection");
      yield link(connection, offered, "before", "an application cannot be removed while it has a consumer");
      yield link(connection, addressOf(model), "before", EMPTIED_FIRST);
    }
  }
}

function* relationTies(contents: ModelContents, relation: Relation): Generator<Tie> {
  const { model } = contents;
  const address = addressIn(model, "relation", relation.id);
  const saas = saasOf(contents, relation);
  const names = applicationsOf(contents, relation);
  yield link(address, addressOf(model), "before", EMPTIED_FIRST);
  for (const application of names.map((name) => addressIn(model, "application", name))) {
    if (relation.endpoints.length === 1) {
      yield implicitPart(address, application, "a peer relation is removed only with its application", true);
    } else if (!saas) {
      yield link(address, application, "after", "Juju removes an application's relations with it");
    } else {
      const entry = addressIn(model, "saas", saas.name);
      yield link(
        address,
        application,
        "before",
        "a cross-model relation is removed first, while both sides can still talk",
      );
      yield isTerminated(saas)
        ? link(address, entry, "after", "the relations of a terminated SAAS entry are removed only with that entry")
        : link(address, entry, "before", STOPS_WORKER);
      yield {
        dependent: address,
        on: application,
        fact: { type: "wants", user: application, used: address, reason: "it consumes the offer" },
      };
    }
  }
  if (relation.scope === "container") yield* subordinateTies(contents, relation, names);
}

function* subordinateTies(contents: ModelContents, relation: Relation, names: readonly string[]): Generator<Tie> {
  const { model, relations, units } = contents;
  const address = addressIn(model, "relation", relation.id);
  const placing = relations
    .filter(
      ({ scope, endpoints }) =>
        scope === "container" && endpoints.every((end) => names.includes(end.application)) && endpoints.length > 1,
    )
    .map(({ id }) => addressIn(model, "relation", id));
  for (const { name, application, principal } of units) {
    if (!principal || !names.includes(application) || !names.includes(principal.application)) continue;
    const unit = addressIn(model, "unit", name);
    const reason = "a subordinate is removed with the last relation that places it";
    if (placing.length === 1) {
      yield implicitPart(unit, address, reason);
    } else {
      yield goesWithLast(
        unit,
        address,
        placing,
        `Juju would remove subordinate ${name}, since no relation would be left to place it`,
      );
      yield {
        dependent: unit,
        on: address,
        fact: { type: "order", step: deleted(unit), first: deleted(address), reason },
      };
    }
  }
}

function* unitTies({ model, units }: ModelContents): Generator<Tie> {
  for (const { name, application, principal } of units) {
    const unit = addressIn(model, "unit", name);
    const scaled = model.summary.type === "caas" || undefined;
    yield implicitPart(
      unit,
      addressIn(model, "application", application),
      "Juju removes an application's units with it",
      scaled,
    );
    if (principal)
      yield implicitPart(unit, addressIn(model, "unit", principal.name), "a subordinate is removed with its principal");
  }
}

function* machineTies({ model, machines, units }: ModelContents): Generator<Tie> {
  const hosted = groupBy(units, (unit) => unit.machine);
  const contained = groupBy(machines, (machine) => machine.host);
  for (const { name, host } of machines) {
    const machine = addressIn(model, "machine", name);
    if (host)
      yield uses(machine, addressIn(model, "machine", host), "a machine cannot be removed while it hosts a container");
    const tenants = hosted.get(name) ?? [];
    const addresses = tenants.map((unit) => addressIn(model, "unit", unit.name));
    for (const unit of addresses) yield uses(unit, machine, "a machine cannot be removed while it has a unit");
    const [[first], [firstUnit]] = [tenants, addresses];
    if (!first || !firstUnit) continue;
    const containers = (contained.get(name) ?? []).map((each) => addressIn(model, "machine", each.name));
    const reason = "Juju removes a machine with its last unit";
    if (tenants.length === 1 && containers.length === 0) {
      yield implicitPart(machine, firstUnit, reason);
      continue;
    }
    yield goesWithLast(
      machine,
      firstUnit,
      [...addresses, ...containers],
      `this would leave machine ${name} empty, and ${reason}`,
    );
    if (containers.length === 0 && tenants.every((unit) => unit.application === first.application))
      yield implicitPart(machine, addressIn(model, "application", first.application), reason);
  }
}

function* tiesOf(contents: ModelContents): Generator<Tie> {
  const { model, offers, saas, applications, units, machines } = contents;
  const byKind = { offer: offers, saas, application: applications, unit: units, machine: machines };
  for (const [kind, entities] of Object.entries(byKind)) {
    for (const { name } of entities) yield part(addressIn(model, kind, name), addressOf(model), EMPTIED_FIRST);
  }
  yield* offerTies(contents);
  for (const relation of contents.relations) yield* relationTies(contents, relation);
  yield* unitTies(contents);
  yield* machineTies(contents);
}

function buildStructure(contents: ModelContents): Structure {
  const ties = [...tiesOf(contents)];
  const byDependent = groupBy(ties, (tie) => tie.dependent);
  const byTarget = groupBy(ties, (tie) => tie.on);
  return {
    own(address) {
      const taken = byTarget.get(address)?.filter(({ fact }) => fact.type === "part" && fact.implicit) ?? [];
      return [...(byDependent.get(address) ?? []), ...taken].map((tie) => tie.fact);
    },
    dependents: (address) => (byTarget.get(address) ?? []).map((tie) => tie.fact),
    withParts(address) {
      const taken = new Set([address]);
      for (const each of taken) {
        for (const { dependent, fact } of byTarget.get(each) ?? [])
          if (fact.type === "part" || fact.type === "link") taken.add(dependent);
      }
      return [...taken];
    },
  };
}

export function structureOf(context: JujuContext, contents: ModelContents): Promise<Structure> {
  return context.once(`structure of ${contents.model.uuid}`, async () => buildStructure(contents));
}
