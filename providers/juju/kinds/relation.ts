import {
  CloudError,
  type Fact,
  type Hold,
  type Observation,
  type Options,
  printable,
  type Resource,
} from "../../../src/model/index.ts";
import { applicationsOf, relationsOf } from "../contents/contents.ts";
import { defineContentKind, type Placed } from "../contents/define-kind.ts";
import { whyNotFound } from "../cross-model/far-side.ts";
import { type Entity, findRelation, isPresent } from "../cross-model/find-relation.ts";
import { describeBothSides, type Half, isOrphan, liveConsumerHalf, outOfReach } from "../cross-model/halves.ts";
import { noteOnModel } from "../models/annotations.ts";
import { guardsOn, locksOn } from "../models/guards.ts";
import { addressIn, jujuCommand } from "../models/model.ts";
import { NUMBER } from "../models/names.ts";
import { forceRemedy, unitHold } from "../removal/holds.ts";
import { forcing, forcingModel } from "../removal/ladder.ts";
import { type Force, removeRelation } from "../removal/removals.ts";

type PlacedHalf = Placed<Half>;

/** Juju 4 takes the offerer's units out of all of a SAAS entry's relations when one of them is removed. */
function siblingFacts({ entity, contents, address }: PlacedHalf, { force }: Options): Fact[] {
  if (entity.side !== "consumer" || contents.model.major < 4 || entity.far.state === "terminated") return [];
  const { saas, relation } = entity;
  return relationsOf(contents, saas.name)
    .filter(({ id }) => id !== relation.id)
    .map(({ id, key }): Fact => {
      const [code, other] = ["breaks-other-relation", addressIn(contents.model, "relation", id)];
      const reason = printable(
        `Juju 4 would also take the units of ${saas.name} out of relation ${id} (${key}), which breaks it`,
      );
      if (force) return { type: "warns", address, code, message: `${reason}.`, unless: other };
      const remedy = `Name that relation too. Or add --force, and relate ${printable(key)} anew afterwards.`;
      return { type: "blocks", address, code, heldBy: other, unlessHolderGoes: true, reason, remedy };
    });
}

function reachFacts({ entity, contents, address }: PlacedHalf, { force }: Options): Fact[] {
  const far = outOfReach(entity);
  if (!far) return [];
  const reason = describeBothSides(contents, entity);
  const orphan = isOrphan(entity);
  const code = orphan ? "orphaned-connection" : "other-side-unreachable";
  const risk = orphan
    ? "If that model lives on a controller that you have not registered, this disconnects it from the offer."
    : "That disconnects the other model if it still runs. The other side may keep its half; clear that later with --stale --stale-after 0s.";
  if (force) return [{ type: "warns", address, code, message: `${reason}. ${risk}` }];
  const first =
    far.state === "missing"
      ? "If the other model is on another controller, register that controller."
      : "Restore access to the other model.";
  return [
    { type: "blocks", address, code, reason, remedy: `${first} Or add --force to remove this side alone. ${risk}` },
  ];
}

function localEnds({ contents, entity }: PlacedHalf): string[] {
  return entity.side === "offerer" ? [entity.offer.application] : applicationsOf(contents, entity.relation);
}

function holdOn(placed: PlacedHalf, options: Options): Hold {
  const { contents, entity } = placed;
  const reason = describeBothSides(contents, entity);
  const remedy = forceRemedy(options);
  const heldBy = liveConsumerHalf(entity);
  if (heldBy)
    return {
      code: "consumer-connected",
      heldBy,
      reason,
      remedy: "Plan again, so that the consumer's half is removed first.",
    };
  const ends = localEnds(placed);
  const unit = unitHold(
    contents.model,
    contents.units.filter(({ application }) => ends.includes(application)),
  );
  if (unit && !outOfReach(entity)) return { ...unit, reason: `${reason}; ${unit.reason}` };
  return { code: isOrphan(entity) ? "orphaned-connection" : "relation-lingers", reason, remedy };
}

function observe(placed: Placed<Entity>, options: Options): Observation {
  if (!isPresent(placed)) return { state: "moving", detail: "it has gone from this model, but its other half is left" };
  const { entity, contents, asked } = placed;
  const ends = localEnds(placed);
  // Status does not show a relation's life, but a dying application's relations are dying too.
  const dying = asked || contents.applications.some((each) => each.dying && ends.includes(each.name));
  if (entity.side !== "offerer" && !dying) return { state: "ready" };
  if (entity.side === "local" && !asked) return { state: "moving", detail: "Juju removes it with its application" };
  // The offerer's half gets no gentle call: it waits for the consumer's units to leave, and so follows or is forced.
  return {
    state: entity.side === "offerer" && entity.far.state === "missing" ? "stuck" : "held",
    hold: holdOn(placed, options),
  };
}

async function remove({ raw, planned }: Resource<Placed<Entity>>, force?: Force): Promise<void> {
  const { entity, contents, name, asked } = raw;
  const far = entity.side === "dropped" ? undefined : outOfReach(entity);
  // No note could be made of the half that the plan saw there, and nothing else would lead a later run to it.
  if (planned?.paired && !asked && far?.state === "unreachable")
    throw new CloudError("transient", printable(`The relation's other side ${whyNotFound(far)}.`));
  if (entity.side !== "dropped") await Promise.all((entity.notes ?? []).map((each) => noteOnModel(...each)));
  await removeRelation(contents.model, Number(name), force);
}

export const relation = defineContentKind<Entity>({
  name: "relation",
  summary: "A relation, or one model's half of a cross-model one. --stale selects orphaned offer connections.",
  example: "admin/default/23",
  namePattern: NUMBER,
  find: findRelation,
  inspect: async (placed, { options }) =>
    placed.map((each) => (isPresent(each) ? [...reachFacts(each, options), ...siblingFacts(each, options)] : [])),
  // A protected or blocked offerer still lets its consumers leave. Only forcing an orphan needs a call there.
  async guards({ entity, contents, address }, context) {
    if (entity.side === "dropped") return [];
    if (entity.side !== "offerer") return guardsOn(context, contents.model, address);
    return outOfReach(entity) || isOrphan(entity) ? locksOn(context, contents.model, address) : [];
  },
  staleness: {
    // Juju records when a consumer joined, but not when it vanished, so an orphan's age is unknown.
    whyStale: ({ entity, contents }) =>
      entity.side === "offerer" && isOrphan(entity) ? { evidence: describeBothSides(contents, entity) } : undefined,
    suspects: (contents) => contents.offers.flatMap(({ connections }) => connections.map(({ id }) => `${id}`)),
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
  },
  deleted: {
    observe: ({ raw }, options) => observe(raw, options),
    act: (resource) => remove(resource),
    escalations: [
      {
        describe: "force the relation by its id, skipping its hooks",
        concerns: ({ raw }) => isPresent(raw),
        async act(resource, { options }) {
          const { raw } = resource;
          // Fatal, because a rung that is merely blocked gives way to a wider one.
          if (isPresent(raw) && liveConsumerHalf(raw.entity))
            throw new CloudError("fatal", "Only an orphaned connection is forced.", { hold: holdOn(raw, options) });
          await remove(resource, options);
        },
      },
      forcing("saas", ({ entity }) => (entity.side === "consumer" ? entity.saas.name : undefined)),
      forcing("offer", ({ entity }) => (entity.side === "offerer" ? entity.offer.name : undefined)),
      // Juju refuses to remove an application whose offer has a connection, even by force.
      forcing("application", ({ entity, contents }) =>
        entity.side === "consumer" ? applicationsOf(contents, entity.relation)[0] : undefined,
      ),
      forcingModel(),
    ],
    typicalMs: 5000,
    patienceMs: 5 * 60_000,
    native: ({ raw }) => jujuCommand(raw.contents.model, "remove-relation", raw.name),
  },
});
