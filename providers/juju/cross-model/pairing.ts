import { type Address, command, deleted, type Fact, printable } from "../../../src/model/index.ts";
import { applicationsOf, type Connection, type ModelContents, type Offer } from "../contents/contents.ts";
import { addressIn, jujuCommand, labelOf } from "../models/model.ts";
import { type Consumer, type Offerer, whyNotFound } from "./far-side.ts";

const TRAVELS = "removal starts at the consumer and travels to the offerer, and both sides must drop the relation";

const LEADS =
  "an application stays until the offerer has dropped its relations, so that a later run can still find them";

/** Ties the consumer's relations to one offered endpoint to the offerer's connections like `sample`. */
export function pairingFacts(
  offerer: ModelContents,
  offer: Offer,
  sample: Connection,
  consumer: Extract<Consumer, { state: "found" }>,
): Fact[] {
  const consuming = consumer.contents.model;
  const connections = offer.connections
    .filter(({ consumerUuid, endpoint }) => consumerUuid === sample.consumerUuid && endpoint === sample.endpoint)
    .map(({ id }) => addressIn(offerer.model, "relation", id));
  const relations = consumer.relations.map(({ id }) => addressIn(consuming, "relation", id));
  const facts = consumer.saas.map(
    ({ name }): Fact => ({
      type: "warns",
      address: addressIn(offerer.model, "offer", offer.name),
      code: "saas-terminated",
      message: `SAAS entry ${name} of ${labelOf(consuming)} stays, but can no longer be used once its offer has gone.`,
      unless: addressIn(consuming, "saas", name),
      breaks: relations.length > 0,
    }),
  );
  for (const [index, relation] of relations.entries()) {
    const reason = "an offer's relations are removed first, while its consumers can still be notified";
    facts.push({
      type: "link",
      link: relation,
      end: addressIn(offerer.model, "offer", offer.name),
      when: "before",
      reason,
    });
    // Several relations between one model and one endpoint look alike from the offerer's side, so they go together.
    const ambiguous = {
      ...({ type: "blocks", code: "ambiguous-relation", unlessHolderGoes: true } as const),
      reason: `${labelOf(consuming)} has several relations to ${offer.name}:${sample.endpoint}, and Juju does not show which connection is whose`,
      remedy: `Name the SAAS entry or the offer to remove them all, or remove one alone with: ${command(...jujuCommand(consuming, "remove-relation", `${consumer.relations[index]?.id}`))}`,
    };
    const own = consumer.relations[index];
    const applications = (own ? applicationsOf(consumer.contents, own) : []).map((name) =>
      addressIn(consuming, "application", name),
    );
    for (const connection of connections) {
      facts.push(
        relations.length === 1
          ? { type: "link", link: connection, end: relation, when: "after", reason: TRAVELS }
          : { ...ambiguous, address: relation, heldBy: connection },
        relations.length === 1 && connections.length === 1
          ? { type: "link", link: relation, end: connection, when: "before", reason: TRAVELS }
          : { ...ambiguous, address: connection, heldBy: relation },
        { type: "order", step: deleted(connection), first: deleted(relation), reason: TRAVELS },
        ...applications.map(
          (each): Fact => ({ type: "order", step: deleted(each), first: deleted(connection), reason: LEADS }),
        ),
      );
    }
  }
  return facts;
}

/** Ties the offerer's connections from a consuming model to `end` there, or warns that they could not be read. */
export function connectionFacts(offerer: Offerer, url: string, end: Address, reason: string): Fact[] {
  if (offerer.state === "terminated") return [];
  if (offerer.state === "found") {
    const links = offerer.connections.map(({ id }) => addressIn(offerer.contents.model, "relation", id));
    return links.map((link) => ({ type: "link", link, end, when: "before", reason }));
  }
  const message = `Offer ${url} ${whyNotFound(offerer)}, so it was not checked for a stale connection.`;
  return [{ type: "warns", address: end, code: "offerer-not-checked", message: printable(message) }];
}
