import { type Address, printable } from "../../../src/model/index.ts";
import type { Connection, ModelContents, Offer, Relation, Saas } from "../contents/contents.ts";
import { addressIn, labelOf } from "../models/model.ts";
import { type Consumer, type NotFound, type Offerer, whyNotFound } from "./far-side.ts";

export interface ConsumerHalf {
  readonly side: "consumer";
  readonly relation: Relation;
  readonly saas: Saas;
  readonly far: Offerer;
  /** The offerer's connections from this model to the same endpoint. */
  readonly connections: readonly Connection[];
}

export interface OffererHalf {
  readonly side: "offerer";
  readonly offer: Offer;
  readonly connection: Connection;
  readonly far: Consumer;
}

/** What one model holds of a relation. */
export type Half = { readonly side: "local"; readonly relation: Relation } | ConsumerHalf | OffererHalf;

/** The offerer's half, when the consumer is seen to have no half of its own, or cannot be found at all. */
export function isOrphan(half: Half): boolean {
  if (half.side !== "offerer") return false;
  return half.far.state === "missing" || (half.far.state === "found" && half.far.relations.length === 0);
}

/** On the offerer's half: a relation of the consumer's that it may still be serving. */
export function liveConsumerHalf(half: Half): Address | undefined {
  if (half.side !== "offerer" || half.far.state !== "found") return undefined;
  const [relation] = half.far.relations;
  return relation && addressIn(half.far.contents.model, "relation", relation.id);
}

export function outOfReach(half: Half): NotFound | undefined {
  if (half.side === "local") return undefined;
  return half.far.state === "missing" || half.far.state === "unreachable" ? half.far : undefined;
}

const ids = (records: readonly { readonly id: number }[]): string =>
  records.length > 0 ? `relation ${records.map(({ id }) => id).join(", ")}` : "no such relation";

function farSide(half: ConsumerHalf | OffererHalf): string {
  if (half.side === "offerer") {
    const { far, connection } = half;
    return far.state === "found"
      ? `its consumer ${labelOf(far.contents.model)} has ${ids(far.relations)}`
      : `its consumer, model ${connection.consumerUuid}, ${whyNotFound(far)}`;
  }
  const { far, saas, connections } = half;
  if (far.state === "terminated")
    return `SAAS ${saas.name} is terminated, because offer ${saas.url} was removed before it`;
  return far.state === "found"
    ? `its offerer ${labelOf(far.contents.model)} has ${ids(connections)}`
    : `offer ${saas.url} ${whyNotFound(far)}`;
}

export function describeBothSides({ model }: ModelContents, half: Half): string {
  const near =
    half.side === "offerer"
      ? `relation ${half.connection.id} on offer ${half.offer.name} as ${half.connection.status}`
      : `relation ${half.relation.id} (${half.relation.key}) as ${half.relation.status.status}`;
  return printable(`${labelOf(model)} shows ${near}${half.side === "local" ? "" : `; ${farSide(half)}`}`);
}
