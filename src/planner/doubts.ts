// What may or may not be a target's is left, unless the request settles it.
import type { Address } from "../model/address.ts";
import type { Blocker, Kept } from "../model/plan.ts";
import type { Discovered } from "./discovered.ts";
import type { Scope } from "./scope.ts";

export function settleDoubts(
  { doubts, passedOver }: Discovered,
  { doomed, graph, protections }: Scope,
): { left: Blocker[]; kept: Kept[] } {
  // What is in doubt is not in the graph, so the scope does not know of its protecting tag.
  const tagged = new Set(passedOver.flatMap(({ address, doubted }) => (doubted ? [] : address)));
  const isProtected = (address: Address): boolean =>
    tagged.has(address) || protections.get(address)?.level === "protected";
  const isSettled = (address: Address): boolean =>
    doomed.has(address) ||
    protections.get(address)?.level === "protected" ||
    graph.to(address, "takes").some(({ retained }) => retained);
  const open = doubts.filter(({ address }) => !isSettled(address));
  const users = new Map(open.map(({ address, usedBy }) => [address, usedBy]));
  const isAccepted = (address: Address): boolean => {
    const own = users.get(address) ?? [];
    return own.length > 0 && own.every((user) => isProtected(user) || isAccepted(user));
  };
  return {
    left: open.flatMap(({ usedBy: _, ...doubt }) => (isAccepted(doubt.address) ? [] : doubt)),
    kept: open.flatMap(({ address, name, usedBy = [] }) =>
      isAccepted(address) ? { address, name, reason: `${usedBy[0]} is kept, and uses it` } : [],
    ),
  };
}
