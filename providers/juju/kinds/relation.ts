import {
  CloudError,
  type Fact,
  type Hold,
  type Observation,
  type Options,
  printable,
  type ResourceRef,
} from "../../../src/model/index.ts";
import type { JujuContext } from "../client.ts";
import { consumerOf, offeredEndpoint, offererOf, whyNotFound } from "../cross-model/far-side.ts";
import {
  type ConsumerHalf,
  describeBothSides,
  type Half,
  isOrphan,
  liveConsumerHalf,
  type OffererHalf,
  outOfReach,
} from "../cross-model/halves.ts";
import { pairingFacts } from "../cross-model/pairing.ts";
import { type Notes, notesFor, trailFacts } from "../cross-model/trail.ts";
import { noteOnModel } from "../models/annotations.ts";
import { defineContent, type Found, type Placed } from "../models/contents.ts";
import { guardsOn, locksOn } from "../models/guards.ts";
import { addressIn, jujuCommand, uidIn } from "../models/model.ts";
import { NUMBER } from "../models/names.ts";
import {
  applicationsOf,
  type Connection,
  type Offer,
  type Relation,
  relationsOf,
  saasOf,
  type View,
} from "../models/view.ts";
import { forceRemedy, unitHold } from "../removal/holds.ts";
import { forcing, forcingModel } from "../removal/ladder.ts";
import { type Force, removeRelation } from "../removal/removals.ts";

/** It has gone from this model, and stands in for the other half, which an earlier run left. */
interface Dropped {
  readonly side: "dropped";
}

/** `notes` are read beforehand, so that nothing slow comes between the last check and the removal. */
type Entity = (Half & { readonly notes?: readonly Notes[] }) | Dropped;
type PlacedHalf = Placed<Half>;

const isPresent = (placed: Placed<Entity>): placed is Placed<Exclude<Entity, Dropped>> =>
  placed.entity.side !== "dropped";

async function findOwn(view: View, relation: Relation, context: JujuContext): Promise<Found<Entity>> {
  const seen = { label: relation.key, status: relation.status.status };
  const saas = saasOf(view, relation);
  if (!saas) return { ...seen, entity: { side: "local", relation } };
  const far = await offererOf(context, view, saas);
  const endpoint = offeredEndpoint(relation, saas);
  const connections = far.state === "found" ? far.connections.filter((each) => each.endpoint === endpoint) : [];
  const entity: ConsumerHalf = { side: "consumer", relation, saas, far, connections };
  const [sample] = connections;
  if (far.state !== "found" || !sample) return { ...seen, entity };
  const consumer = await consumerOf(context, far.view, far.offer, sample);
  if (consumer.state !== "found") return { ...seen, entity: { ...entity, far: consumer } };
  const isAsked = context.client.asked.has(uidIn(view.model, "relation", relation.id));
  const notes = context.phase === "plan" || isAsked ? [] : await notesFor(context, view, entity);
  return { ...seen, entity: { ...entity, notes }, facts: pairingFacts(far.view, far.offer, sample, consumer) };
}

/** A connection that has left the list is not gone while Juju's count of connections still includes it. */
function stillCounted(offer: Offer, id: number, { planned }: ResourceRef): Connection | undefined {
  if (planned?.offer !== offer.name || offer.unlisted <= Number(planned.unlisted)) return undefined;
  return {
    id,
    consumerUuid: String(planned.consumer),
    endpoint: String(planned.endpoint),
    status: "counted but not listed",
  };
}

async function findConnection(
  view: View,
  id: number,
  context: JujuContext,
  ref: ResourceRef,
): Promise<Found<Half> | undefined> {
  for (const offer of view.offers) {
    const connection = offer.connections.find((each) => each.id === id) ?? stillCounted(offer, id, ref);
    if (!connection) continue;
    const far = await consumerOf(context, view, offer, connection);
    const entity: OffererHalf = { side: "offerer", offer, connection, far };
    return {
      entity,
      label: `${offer.name}:${connection.endpoint} connection`,
      status: connection.status,
      evidence: isOrphan(entity) ? describeBothSides(view, entity) : undefined,
      since: connection.since,
      facts: far.state === "found" ? pairingFacts(view, offer, connection, far) : [],
      data: {
        offer: offer.name,
        unlisted: offer.unlisted,
        consumer: connection.consumerUuid,
        endpoint: connection.endpoint,
      },
    };
  }
  return undefined;
}

async function findDropped(
  view: View,
  id: number,
  context: JujuContext,
  { planned }: ResourceRef,
): Promise<Found<Dropped> | undefined> {
  // It only leads a plan to the other half. Once that has a step of its own, this one is simply gone.
  if (context.phase !== "plan" || (planned && !planned.dropped)) return undefined;
  const facts = await trailFacts(context, view, addressIn(view.model, "relation", id));
  if (facts.length === 0) return undefined;
  return { entity: { side: "dropped" }, status: "gone on this side", facts, data: { dropped: true } };
}

/** Juju 4 takes the offerer's units out of all of a SAAS entry's relations when one of them is removed. */
function siblingFacts({ entity, view, address }: PlacedHalf, { force }: Options): Fact[] {
  if (entity.side !== "consumer" || view.model.major < 4 || entity.far.state === "terminated") return [];
  const { saas, relation } = entity;
  return relationsOf(view, saas.name)
    .filter(({ id }) => id !== relation.id)
    .map(({ id, key }): Fact => {
      const [code, other] = ["breaks-other-relation", addressIn(view.model, "relation", id)];
      const reason = printable(
        `Juju 4 would also take the units of ${saas.name} out of relation ${id} (${key}), which breaks it`,
      );
      if (force) return { type: "warns", address, code, message: `${reason}.`, unless: other };
      const remedy = `Name that relation too. Or add --force, and relate ${printable(key)} anew afterwards.`;
      return { type: "blocks", address, code, heldBy: other, unlessHolderGoes: true, reason, remedy };
    });
}

function reachFacts({ entity, view, address }: PlacedHalf, { force }: Options): Fact[] {
  const far = outOfReach(entity);
  if (!far) return [];
  const reason = describeBothSides(view, entity);
  const orphan = isOrphan(entity);
  const code = orphan ? "orphaned-connection" : "other-side-unreachable";
  const risk = orphan
    ? "If that model lives on a controller that you have not registered, this cuts it off."
    : "The other side may keep its half; clear that later with --stale.";
  if (force) return [{ type: "warns", address, code, message: `${reason}. ${risk}` }];
  const first =
    far.state === "missing" ? "If it is on another controller, register that one." : "Restore access to it.";
  return [
    { type: "blocks", address, code, reason, remedy: `${first} Or add --force to remove this side alone. ${risk}` },
  ];
}

function localEnds({ view, entity }: PlacedHalf): string[] {
  return entity.side === "offerer" ? [entity.offer.application] : applicationsOf(view, entity.relation);
}

function holdOn(placed: PlacedHalf, options: Options): Hold {
  const { view, entity } = placed;
  const reason = describeBothSides(view, entity);
  const remedy = forceRemedy(options);
  const heldBy = liveConsumerHalf(entity);
  if (heldBy)
    return {
      code: "consumer-connected",
      heldBy,
      reason,
      remedy: "Plan again, so that the consumer's half goes first.",
    };
  const ends = localEnds(placed);
  const unit = unitHold(
    view.model,
    view.units.filter(({ application }) => ends.includes(application)),
  );
  if (unit && !outOfReach(entity)) return { ...unit, reason: `${reason}; ${unit.reason}` };
  return { code: isOrphan(entity) ? "orphaned-connection" : "relation-lingers", reason, remedy };
}

function observe(placed: Placed<Entity>, options: Options): Observation {
  if (!isPresent(placed)) return { state: "moving", detail: "it has gone from this model, but its other half is left" };
  const { entity, view, asked } = placed;
  const ends = localEnds(placed);
  // Status does not show a relation's life, but a dying application's relations are dying too.
  const dying = asked || view.applications.some((each) => each.dying && ends.includes(each.name));
  if (entity.side !== "offerer" && !dying) return { state: "ready" };
  if (entity.side === "local" && !asked) return { state: "moving", detail: "it goes with its application" };
  // The offerer's half gets no gentle call: it waits for the consumer's units to leave, and so follows or is forced.
  return {
    state: entity.side === "offerer" && entity.far.state === "missing" ? "stuck" : "held",
    hold: holdOn(placed, options),
  };
}

async function remove({ entity, view, name }: Placed<Entity>, force?: Force): Promise<void> {
  if (entity.side !== "dropped") await Promise.all((entity.notes ?? []).map((each) => noteOnModel(...each)));
  await removeRelation(view.model, Number(name), force);
}

export const relation = defineContent<Entity>({
  name: "relation",
  summary: "A relation, or one model's half of a cross-model one. --stale selects orphaned offer connections.",
  example: "admin/default/23",
  namePattern: NUMBER,
  async find(view, name, context, ref) {
    const id = Number(name);
    const own = view.relations.find((each) => each.id === id);
    if (own) return findOwn(view, own, context);
    return (await findConnection(view, id, context, ref)) ?? findDropped(view, id, context, ref);
  },
  inspect: async (placed, { options }) =>
    placed.map((each) => (isPresent(each) ? [...reachFacts(each, options), ...siblingFacts(each, options)] : [])),
  // A protected or blocked offerer still lets its consumers leave. Only forcing an orphan needs a call there.
  async guards({ entity, view, address }, context) {
    if (entity.side === "dropped") return [];
    if (entity.side !== "offerer") return guardsOn(context, view.model, address);
    return outOfReach(entity) || isOrphan(entity) ? locksOn(context, view.model, address) : [];
  },
  suspects: (view) => view.offers.flatMap(({ connections }) => connections.map(({ id }) => `${id}`)),
  checkKnown(half) {
    const far = half.side === "dropped" ? undefined : outOfReach(half);
    if (far?.state === "unreachable")
      throw new CloudError(
        "transient",
        printable(
          `A consumer of an offer ${whyNotFound(far)}. Log in to that controller, or unregister it if it is gone for good.`,
        ),
      );
  },
  deleted: {
    observe: ({ raw }, options) => observe(raw, options),
    act: ({ raw }) => remove(raw),
    escalations: [
      {
        describe: "force the relation by its id, skipping its hooks",
        concerns: ({ raw }) => isPresent(raw),
        async act({ raw }, { options }) {
          // Fatal, because a rung that is merely blocked gives way to a wider one.
          if (isPresent(raw) && liveConsumerHalf(raw.entity))
            throw new CloudError("fatal", "Only an orphaned connection is forced.", { hold: holdOn(raw, options) });
          await remove(raw, options);
        },
      },
      forcing("saas", ({ entity }) => (entity.side === "consumer" ? entity.saas.name : undefined)),
      forcing("offer", ({ entity }) => (entity.side === "offerer" ? entity.offer.name : undefined)),
      // Juju refuses to remove an application whose offer has a connection, even by force.
      forcing("application", ({ entity, view }) =>
        entity.side === "consumer" ? applicationsOf(view, entity.relation)[0] : undefined,
      ),
      forcingModel(),
    ],
    typicalMs: 5000,
    patienceMs: 5 * 60_000,
    native: ({ raw }) => jujuCommand(raw.view.model, "remove-relation", raw.name),
  },
});
