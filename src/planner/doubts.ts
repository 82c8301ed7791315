// What may or may not be a target's is left, unless the request settles it.
import type { Address } from "../model/address.ts";
import type { Blocker, Kept } from "../model/plan.ts";
import type { Doubt } from "./discovered.ts";
import type { Scope } from "./scope.ts";

export function settleDoubts(
  doubts: readonly Doubt[],
  { doomed, protections }: Scope,
): { left: Blocker[]; kept: Kept[] } {
  const isProtected = (address: Address): boolean => protections.get(address)?.level === "protected";
  const open = doubts.filter(({ address }) => !doomed.has(address) && !isProtected(address));
  const users = new Map(open.map(({ address, usedBy }) => [address, usedBy]));
  const isAccepted = (address: Address): boolean => {
    const own = users.get(address) ?? [];
    return isProtected(address) || (own.length > 0 && own.every(isAccepted));
  };
  return {
    left: open.flatMap(({ usedBy: _, ...doubt }) => (isAccepted(doubt.address) ? [] : doubt)),
    kept: open.flatMap(({ address, name, usedBy = [] }) =>
      isAccepted(address) ? { address, name, reason: `${usedBy[0]} is kept, and uses it` } : [],
    ),
  };
}
