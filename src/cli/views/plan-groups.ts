// How a long plan is folded. Everything here takes one pass over the steps.
import type { Step } from "../../index.ts";
import { idOf } from "../../model/address.ts";
import { groupBy } from "../../model/collections.ts";
import { compareText, formatSize } from "../../model/text.ts";
import { kindOf, type Named, totalSize } from "./words.ts";

const MOST_NAMES = 6;
/** No further name is added to a line that has this many characters of them. */
const NAMES_WIDTH = 80;

type Sized = Named & { readonly sizeGiB?: number };

function byKind(resources: readonly Sized[]): [string, Sized[]][] {
  const kinds = [...groupBy(resources, ({ address }) => kindOf(address))];
  return kinds.sort(([kindA, a], [kindB, b]) => b.length - a.length || compareText(kindA, kindB));
}

function countOf(kind: string, resources: readonly Sized[]): string {
  const size = totalSize(resources);
  return `${resources.length} × ${kind}${size > 0 ? ` (${formatSize(size)})` : ""}`;
}

/** `3 × port, 2 × volume (200 GiB)`, the commonest kind first. */
export function countByKind(resources: readonly Sized[]): string {
  return byKind(resources)
    .map(([kind, same]) => countOf(kind, same))
    .join(", ");
}

/** A line for each kind, with its first few names, or else ids. */
export function nameByKind(resources: readonly Sized[]): string[] {
  return byKind(resources).map(([kind, same]) => {
    const names: string[] = [];
    for (const { name, address } of same.slice(0, MOST_NAMES)) {
      if (names.join().length < NAMES_WIDTH) names.push(name || idOf(address));
    }
    const others = same.length > names.length ? ` and ${same.length - names.length} more` : "";
    return `${countOf(kind, same)}: ${names.join(", ")}${others}`;
  });
}

/** Groups steps under the first machine that `via` leads to, or else under the target where it ends. */
export function groupByOwner(steps: readonly Step[], isMachine: (address: string) => boolean): Map<string, Step[]> {
  const via = new Map(steps.map((step) => [step.address, step.via]));
  const owners = new Map<string, string>();
  return groupBy(steps, ({ address }) => {
    const trail = new Set([address]);
    let at = address;
    while (!owners.has(at) && !isMachine(at)) {
      const next = via.get(at);
      if (next === undefined || trail.has(next)) break;
      trail.add(next);
      at = next;
    }
    const owner = owners.get(at) ?? at;
    for (const passed of trail) owners.set(passed, owner);
    return owner;
  });
}
