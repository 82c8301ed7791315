// What a filter saves. The planner and the check before each change both ask this.
import type { Address } from "../../model/address.ts";
import type { Filter } from "../../model/filter/filter.ts";
import { exceptionFor } from "../../model/filter/matching.ts";
import { type Birth, byAge, byExpiry, ownBirthOf, type Timing } from "../../model/filter/timing.ts";
import type { Seen } from "../../model/seen.ts";
import type { Graph } from "../graph.ts";
import type { Protection } from "../rules/situation.ts";
import { tellsAge } from "./ages.ts";

/** It stays with its parts and dependencies, but a link from it does not hold on to another environment. */
export function reprieve(address: Address, graph: Graph, reason: string): Protection {
  return {
    level: graph.nodes.get(address)?.kind.isCommonGround ? "needed" : "protected",
    reason,
    isByDefault: true,
    isReprieve: true,
  };
}

const saves = ({ state }: Timing): boolean => state === "early" || state === "unreadable";

/**
 * What matches `--except`, has not expired, or is too young. That counts on any resource, whether or not the filter
 * matches it. Otherwise a narrower filter could delete more.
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
    const isPart = (): boolean => graph.to(address, "takes").some(({ as }) => as === "part" || as === "content");
    const exception = exceptionFor(filter, seen, isPart);
    const born = ownBirthOf(seen);
    const young = byAge(filter, seen, born).filter((timing) => saves(timing) && tellsAge(seen, graph));
    const reason = [...byExpiry(filter, seen, born ?? birthOf(address)), ...young].find(saves)?.reason;
    if (exception) reprieves.set(address, { level: "protected", reason: exception });
    else if (reason && graph.canBeDeleted(address)) reprieves.set(address, reprieve(address, graph, reason));
  }
  return reprieves;
}
