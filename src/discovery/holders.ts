// What holds what, down to the root causes: the graph that `explain` prints and `free` acts on.
import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { type Address, inSameCloud } from "../model/address.ts";
import { TeardownError } from "../model/errors.ts";
import type { Fact } from "../model/facts.ts";
import type { Seen } from "../model/seen.ts";
import type { Graph } from "../planner/graph.ts";
import { relationsIn } from "../planner/relations.ts";
import { followKeepers } from "./keepers.ts";
import { Interest, Walk } from "./walk.ts";

interface Holding {
  readonly holder: Address;
  readonly held: Address;
  readonly because: string;
}

/** What must go or let go before something else can, by this fact: the planner's edges, read backwards. */
function holdingsIn(fact: Fact): Holding[] {
  const contents = relationsIn
    .takes(fact)
    .filter(({ as, goesFirst }) => goesFirst && (as === "content" || as === "link"));
  const prerequisites = relationsIn
    .precedes(fact)
    .filter(({ as, first, standby }) => as === "prerequisite" && first.goal === "deleted" && !standby);
  // A link can be cut without losing either end, so a machine holds only the link, and that holds the disk.
  const others = relationsIn
    .holds(fact)
    .filter((holds) => holds.as !== "lock" && (holds.as !== "machine" || holds.to === holds.link));
  return [
    ...contents.map(({ from, to, reason }) => ({ holder: to, held: from, because: reason })),
    ...[...prerequisites, ...others].flatMap(({ from, to, reason }) =>
      from ? [{ holder: from, held: to, because: reason }] : [],
    ),
  ];
}

export function holdersOf(address: Address, graph: Graph): Holding[] {
  return graph
    .factsOf(address)
    .flatMap(holdingsIn)
    .filter(({ holder, held }) => held === address && graph.has(holder));
}

/** Reads all that holds these resources, however indirectly. */
export async function traceHolders(clouds: Clouds, held: readonly Seen[], view: View): Promise<Graph> {
  const walk = new Walk(clouds, view, {
    follow: (fact, each) => {
      followKeepers(fact, each);
      for (const holding of holdingsIn(fact)) {
        if (each.has(holding.held, Interest.candidate)) each.want(holding.holder, Interest.candidate);
      }
    },
    needsSecondLook: ({ kind }) => kind.needsSecondLook === true,
    // A holder in a cloud that we cannot reach ends the chain there.
    unreadable: (addresses, error) => {
      if (!(error instanceof TeardownError) || held.some(({ address }) => inSameCloud(address, addresses[0] ?? "")))
        throw error;
    },
  });
  for (const seen of held) {
    walk.add(seen);
    walk.want(seen.address, Interest.candidate);
  }
  await walk.run();
  walk.graph.sortFacts();
  return walk.graph;
}
