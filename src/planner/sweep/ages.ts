// A VPC has no creation time, so it is as old as the youngest resource in it.
import type { Address } from "../../model/address.ts";
import { closure } from "../../model/collections.ts";
import { parseMoment } from "../../model/filter/expiry.ts";
import type { Filter } from "../../model/filter/filter.ts";
import { expiriesOf, matchOf } from "../../model/filter/matching.ts";
import type { Birth } from "../../model/filter/timing.ts";
import { formatMoment } from "../../model/moment.ts";
import type { Tags } from "../../model/resource.ts";
import { isSelectable, type Seen } from "../../model/seen.ts";
import { compareText } from "../../model/text.ts";
import type { Graph } from "../graph.ts";

// It stays in clouds between runs, so its key and its form must not change.
const AGE_MARK = "teardown-age";
// A machine's own disk is made a moment after the machine.
const SAME_TIME_MS = 600_000;

export interface DerivedBirth extends Birth {
  /** A selected resource in it that has a creation time. Once all such are gone, only a mark tells its age. */
  readonly witness?: Address;
}

export function ageMark({ at }: Birth): Tags {
  return { [AGE_MARK]: formatMoment(Math.ceil(at / 1000) * 1000) };
}

/** Whether its creation time says that someone has been at work. That of a part which its owner made does not. */
export function tellsAge(seen: Seen, graph: Graph): boolean {
  const { address, kind, resource } = seen;
  const { createdAt } = resource;
  if (!createdAt || !isSelectable(seen)) return false;
  return !graph.to(address, "takes").some(({ as, from, volatile, managed }) => {
    if (volatile || as !== "part" || managed) return volatile;
    const owner = graph.nodes.get(from);
    const wasAttachedLater = createdAt - (owner?.resource.createdAt ?? 0) > SAME_TIME_MS;
    return !(kind.storesData && owner?.kind.hostsWork && wasAttachedLater);
  });
}

/** What this is in, or needs. A link, such as a rule between two groups, puts neither end in the other. */
function around(address: Address, graph: Graph): Address[] {
  return graph.keptBy(address).flatMap(({ as, to }) => (as === "owner" || as === "link" || graph.isLink(to) ? [] : to));
}

/** Gives each start's value to all that is around it, unless an earlier start has reached that. */
function spread<T>(starts: readonly (readonly [Address, T])[], graph: Graph): Map<Address, T> {
  const reached = new Map<Address, T>();
  for (const [start, value] of starts) {
    if (reached.has(start)) continue;
    const unreached = (address: Address): Address[] => around(address, graph).filter((each) => !reached.has(each));
    for (const address of closure([start], unreached)) reached.set(address, value);
  }
  return reached;
}

/**
 * The age of each resource that has no creation time, where it is known. Only something selected makes it known, but
 * anything younger in it makes it younger. So a narrower filter never finds a resource older.
 */
export function deriveBirths(graph: Graph, filter: Filter): Map<Address, DerivedBirth> {
  const dated: { readonly seen: Seen; readonly birth: Birth }[] = [];
  for (const seen of graph.nodes.values()) {
    const { createdAt = 0, tags } = seen.resource;
    const marked = createdAt ? undefined : parseMoment(tags?.[AGE_MARK] ?? "");
    if (marked) dated.push({ seen, birth: { at: marked, like: "what an earlier run found in it" } });
    else if (tellsAge(seen, graph)) dated.push({ seen, birth: { at: createdAt, like: graph.describe(seen.address) } });
  }
  dated.sort((a, b) => b.birth.at - a.birth.at || compareText(a.seen.address, b.seen.address));
  const { expiryKey } = filter;
  const selected = dated.filter(
    ({ seen: { resource } }) => matchOf(filter, resource) && (!expiryKey || expiriesOf(resource, expiryKey).length > 0),
  );
  const youngest = spread(
    dated.map(({ seen, birth }) => [seen.address, birth]),
    graph,
  );
  const witnesses = spread(
    selected.map(({ seen: { address } }) => [address, address]),
    graph,
  );
  const births = new Map<Address, DerivedBirth>();
  for (const [address, witness] of witnesses) {
    const [birth, resource] = [youngest.get(address), graph.nodes.get(address)?.resource];
    if (!birth || !resource || resource.createdAt) continue;
    births.set(address, resource.tags?.[AGE_MARK] ? birth : { ...birth, witness });
  }
  return births;
}
