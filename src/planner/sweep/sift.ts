// Decides which of the resources that a sweep's tags and names match are due, and so where its plan starts.
import type { Address } from "../../model/address.ts";
import { filterOf } from "../../model/filter/filter.ts";
import { exceptionFor, matchOf } from "../../model/filter/matching.ts";
import { type Birth, goesByTime, ownBirthOf, type Timing, timingOf } from "../../model/filter/timing.ts";
import type { Kept, Warning } from "../../model/plan.ts";
import type { Seen } from "../../model/seen.ts";
import type { Discovered } from "../discovered.ts";
import type { Graph } from "../graph.ts";
import { type DerivedBirth, deriveBirths } from "./ages.ts";

export interface Sifted extends Discovered {
  /** The age of what has no creation time. */
  readonly births: ReadonlyMap<Address, DerivedBirth>;
  /** Of each match that no exception covers. */
  readonly timings: ReadonlyMap<Address, Timing>;
}

/** An empty subnet is no older than its VPC. That can save it, but says too little to select it. */
function addContainersBirths(births: Map<Address, DerivedBirth>, graph: Graph): void {
  for (const [container, birth] of [...births]) {
    for (const { as, to } of graph.from(container, "takes")) {
      const seen = graph.nodes.get(to);
      if (as === "content" && seen && !ownBirthOf(seen) && !births.has(to))
        births.set(to, { at: birth.at, like: birth.like });
    }
  }
}

export function sift(discovered: Discovered): Sifted {
  const { graph, request, matches } = discovered;
  const filter = filterOf(request);
  const births = goesByTime(filter) ? deriveBirths(graph, filter) : new Map<Address, Birth>();
  const [roots, timings] = [new Map(discovered.roots), new Map<Address, Timing>()];
  const [passedOver, warnings]: [Kept[], Warning[]] = [[], []];
  for (const [address, { resource: listed, diagnosis }] of matches) {
    const seen = graph.nodes.get(address) as Seen;
    const { name, sizeGiB } = seen.resource;
    const [exception, timing] = [exceptionFor(filter, seen), timingOf(filter, seen, births.get(address))];
    if (!exception) timings.set(address, timing);
    if (exception || timing.state !== "due") {
      passedOver.push({ address, name, sizeGiB, reason: exception ?? timing.reason });
      const message = `${graph.describe(address)} is kept, because ${timing.reason}. Write it as 2027-04-03, 2027-04-03T18:00Z or 7d.`;
      if (!exception && timing.state === "unreadable") warnings.push({ code: "unreadable-expiry", address, message });
      continue;
    }
    const flags = matchOf(filter, listed) ?? [];
    const reasons = [flags.length > 0 && `it matches ${flags.join(" and ")}`, diagnosis?.evidence, timing.reason];
    roots.set(address, {
      origin: "filter",
      reason: reasons.filter(Boolean).join(", and ") || "no exception covers it",
    });
  }
  addContainersBirths(births, graph);
  return {
    ...discovered,
    ...{ roots, births, timings },
    passedOver: [...passedOver, ...discovered.passedOver],
    warnings: [...warnings, ...discovered.warnings],
  };
}
