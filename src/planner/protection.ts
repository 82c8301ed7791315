import type { Address } from "../model/address.ts";
import type { Fact } from "../model/facts.ts";
import { protectionOf } from "../model/resource.ts";
import type { Graph } from "./graph.ts";

/** Why a resource must stay. */
export interface Protection {
  /** `protected` covers its parts too. `needed` and `foreign` cover only itself. */
  readonly level: "protected" | "needed" | "foreign";
  readonly reason: string;
  /** The protected resource behind it, if that is another. */
  readonly by?: Address;
}

/** What keeping `address` keeps too, by this fact, and how that reads. */
function neededBy(fact: Fact, address: Address): readonly [Address, string] | undefined {
  if ((fact.type === "uses" || fact.type === "wants") && fact.user === address) return [fact.used, "needs it"];
  if (fact.type === "extra" && fact.owner === address) return [fact.extra, "has it"];
  if (fact.type === "link" && fact.inUseBy === address) return [fact.end, "uses it"];
  if (fact.type === "link" && fact.link === address) return [fact.end, "would go with it"];
  if (fact.type === "part" && fact.part === address) {
    if (fact.when === "before") return [fact.owner, "is in it"];
    if (fact.implicit && !fact.preservable) return [fact.owner, "would be deleted with it"];
  }
  return undefined;
}

/** Everything that `--keep`, a protect tag or another owner puts out of reach. */
export function findProtected(graph: Graph, keep: ReadonlySet<Address>): Map<Address, Protection> {
  const protections = new Map<Address, Protection>();
  const addresses = [...graph.nodes.keys()].sort();
  for (const address of addresses) {
    const resource = graph.nodes.get(address)?.resource;
    const reason = keep.has(address) ? "it is named by --keep" : resource && protectionOf(resource);
    if (reason) protections.set(address, { level: "protected", reason });
  }
  // A Map's iterator also visits what is added meanwhile, so each of these loops is a breadth-first walk.
  for (const [address, { by = address }] of protections) {
    for (const fact of graph.factsOf(address)) {
      if (fact.type !== "part" || fact.owner !== address || protections.has(fact.part) || !graph.has(fact.part))
        continue;
      protections.set(fact.part, {
        level: "protected",
        reason: `it is part of ${graph.describe(address)}, which is kept`,
        by,
      });
    }
  }
  for (const [address, { by = address }] of protections) {
    for (const fact of graph.factsOf(address)) {
      const [needed, how] = neededBy(fact, address) ?? [];
      // A container that is only emptied is never at risk.
      if (!needed || protections.has(needed) || !graph.nodes.get(needed)?.kind.goals.deleted) continue;
      protections.set(needed, { level: "needed", reason: `${graph.describe(address)} is kept, and ${how}`, by });
    }
  }
  for (const address of addresses) {
    const reason = graph.nodes.get(address)?.resource.foreignBecause;
    if (reason && protections.get(address)?.level !== "protected")
      protections.set(address, { level: "foreign", reason });
  }
  return protections;
}
