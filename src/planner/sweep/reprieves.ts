// What a filter saves. The planner and the check before each change both ask this.
import type { Address } from "../../model/address.ts";
import type { Filter } from "../../model/filter/filter.ts";
import { exceptionFor, matchOf } from "../../model/filter/matching.ts";
import { type Birth, byAge, byExpiry, ownBirthOf, type Timing } from "../../model/filter/timing.ts";
import type { Seen } from "../../model/seen.ts";
import type { Graph } from "../graph.ts";
import type { Protection } from "../rules/situation.ts";
import { tellsAge } from "./ages.ts";

/**
 * It stays with its parts and needs, but a link from it does not hold on to another environment. What has no creation
 * time, such as a VPC, may be shared by many environments, and so does not save those that are in it.
 */
export function reprieve(address: Address, graph: Graph, reason: string): Protection {
  return {
    level: graph.nodes.get(address)?.resource.createdAt ? "protected" : "needed",
    reason,
    isByDefault: true,
    isReprieve: true,
  };
}

const saves = ({ state }: Timing): boolean => state === "early" || state === "unreadable";

/** Why `--older-than` saves it, if that is so. */
export function whyTooYoung(seen: Seen, graph: Graph, filter: Filter): string | undefined {
  const young = byAge(filter, seen, ownBirthOf(seen)).find(saves);
  return young && tellsAge(seen, graph) ? young.reason : undefined;
}

/**
 * What matches `--except`, has not expired, or matches the filter but is too young. An exception or an expiry counts on
 * any resource, since whoever set it need not have set the other tags.
 */
export function findReprieves(
  graph: Graph,
  filter: Filter,
  birthOf: (address: Address) => Birth | undefined,
): Map<Address, Protection> {
  const reprieves = new Map<Address, Protection>();
  if (!filter.isSweep && filter.exceptions.length === 0) return reprieves;
  for (const address of [...graph.nodes.keys()].sort()) {
    const seen = graph.nodes.get(address) as Seen;
    const exception = exceptionFor(filter, seen);
    const unexpired = byExpiry(filter, seen, ownBirthOf(seen) ?? birthOf(address)).find(saves)?.reason;
    const reason = unexpired ?? (matchOf(filter, seen.resource) && whyTooYoung(seen, graph, filter));
    if (exception) reprieves.set(address, { level: "protected", reason: exception });
    else if (reason && graph.canBeDeleted(address)) reprieves.set(address, reprieve(address, graph, reason));
  }
  return reprieves;
}
