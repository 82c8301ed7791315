// What a sweep's report needs to know of each resource, and a plan would not otherwise record.

import type { Address } from "../../model/address.ts";
import { obtain } from "../../model/collections.ts";
import { parseDuration } from "../../model/duration.ts";
import { type Filter, filterOf } from "../../model/filter/filter.ts";
import { valuesLike } from "../../model/filter/matching.ts";
import { withoutUndefined } from "../../model/json.ts";
import { formatMoment } from "../../model/moment.ts";
import type { Label, Plan } from "../../model/plan.ts";
import type { Seen } from "../../model/seen.ts";
import type { Graph } from "../graph.ts";
import type { Sifted } from "./sift.ts";

const USUAL_KEYS = ["environment", "env"];

/** A key that may have any value most likely tells environments apart. A short list of values more often sorts them. */
function likelyKeys({ selectors, expiryKey }: Filter): string[] {
  const asked = selectors.flatMap(({ requirements }) => requirements).filter(({ key }) => key !== expiryKey);
  const open = asked.filter(({ operator }) => operator === "exists");
  const listed = asked.filter(({ operator, values }) => operator === "in" && values.length > 1);
  return [...open.map(({ key }) => key), ...USUAL_KEYS, ...listed.map(({ key }) => key)];
}

function firstValue({ resource }: Seen, keys: readonly string[]): string | undefined {
  return keys.flatMap((key) => valuesLike(resource, key)).find(Boolean);
}

function ownerOf(address: Address, graph: Graph): Address {
  return graph.to(address, "takes").find(({ as }) => as !== "user")?.from ?? address;
}

/** A resource with no environment of its own is in that of what brought it into the plan, or else of its owner. */
export function labelsFor({ request, graph, timings }: Sifted, { steps, kept, left = [] }: Plan): Label[] {
  const { environmentTag, ownerTag = "owner", expiringWithin } = request;
  const keys = environmentTag ? [environmentTag] : likelyKeys(filterOf(request));
  const vias = new Map(steps.flatMap(({ address, via }) => (via && via !== address ? [[address, via]] : [])));
  const environmentOf = (start: Address): string | undefined => {
    const chain = new Set([start]);
    let topmost: Seen | undefined;
    for (const address of chain) {
      const seen = graph.nodes.get(address);
      const own = seen && firstValue(seen, keys);
      if (own) return own;
      if (timings.has(address)) topmost = seen;
      chain.add(obtain(vias, address, () => ownerOf(address, graph)));
    }
    return environmentTag ? undefined : (topmost?.resource.name ?? topmost?.resource.id);
  };
  const withinMs = expiringWithin === undefined ? Number.NEGATIVE_INFINITY : parseDuration(expiringWithin);
  const addresses = new Set([...steps, ...kept, ...left].map(({ address }) => address));
  return [...addresses].sort().flatMap((address) => {
    const seen = graph.nodes.get(address);
    if (!seen) return [];
    const { state, dueAt = 0 } = timings.get(address) ?? {};
    const isNext = state === "early" && dueAt <= seen.at + withinMs;
    const owner = firstValue(seen, [ownerTag]);
    return withoutUndefined({
      address,
      environment: environmentOf(address),
      owner,
      dueAt: isNext ? formatMoment(dueAt) : undefined,
    });
  });
}
