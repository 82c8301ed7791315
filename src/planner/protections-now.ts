import type { Address } from "../model/address.ts";
import { recordedBirthOf } from "../model/filter/timing.ts";
import type { Graph } from "./graph.ts";
import type { PlanIndex } from "./plan-index.ts";
import { findProtected, KEPT_BY_FLAG } from "./rules/protection.ts";
import type { Protection } from "./rules/situation.ts";
import { neededByBystanders } from "./sweep/bystanders.ts";
import { findReprieves } from "./sweep/reprieves.ts";

/** What a fresh plan would keep, among what has just been read for a plan that is being carried out. */
export function protectionsNow(
  graph: Graph,
  index: PlanIndex,
  dooms: (address: Address) => boolean,
): Map<Address, Protection> {
  const given = findReprieves(graph, index.filter, (address) => recordedBirthOf(index.step(address)));
  for (const address of graph.nodes.keys()) if (index.isKeptByFlag(address)) given.set(address, KEPT_BY_FLAG);
  const protections = findProtected(graph, given);
  if (!index.filter.isSweep) return protections;
  const needed = neededByBystanders(
    { graph, dooms, protections },
    (address) => index.step(address)?.origin === "filter",
  );
  return new Map([...needed, ...protections]);
}
