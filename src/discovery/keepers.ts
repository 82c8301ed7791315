import { cloudNameOf, inSameCloud } from "../model/address.ts";
import type { Fact } from "../model/facts.ts";
import { relationsIn, type Takes } from "../planner/relations.ts";
import { Interest, type Walk } from "./walk.ts";

/**
 * Spreads to whatever could keep a resource of interest, however indirectly: from a route to its table, to the subnets
 * that use the table, and to the machines in them. A plan and a check both read this, so the rules see the same.
 */
export function followKeepers(fact: Fact, walk: Walk): void {
  for (const { as, from, to } of relationsIn.keeps(fact)) {
    if (as === "owner") {
      if (walk.has(to, Interest.read)) walk.want(from, Interest.read);
    } else if (walk.has(to, Interest.guard)) {
      // Another cloud is not contacted only to learn whether something there is kept. In a cluster that goes, nothing is.
      const isUnasked = !walk.graph.has(from) || walk.guests.has(cloudNameOf(from));
      if (as === "dependant" && isUnasked && !inSameCloud(from, to)) continue;
      // A user stands in the way by itself. A dependant or a content matters for what needs it in turn, unless it is a
      // container that is never deleted, and so never needed.
      const isPassedOn = (as === "dependant" || as === "content") && walk.graph.canBeDeleted(from);
      walk.want(from, isPassedOn ? Interest.examine : Interest.guard);
    }
  }
  // The record of a link's other end may say that it needs this one, as a stopped machine does its disk.
  for (const { as, from, to } of relationsIn.takes(fact)) {
    if (as === "link" && walk.has(to, Interest.candidate)) walk.want(from, Interest.read);
  }
  for (const holds of relationsIn.holds(fact)) {
    if (!holds.from || !walk.has(holds.to, Interest.candidate)) continue;
    // A holder that may itself be deleted is read, so that the blocker can name its owner.
    const isNamed = holds.as === "blocker" && holds.blocks.unlessHolderGoes && inSameCloud(holds.from, holds.to);
    if (isNamed || holds.as === "lock" || holds.as === "machine") walk.want(holds.from, Interest.read);
  }
}

/** The same, and `take` is told of all that deleting a candidate would bring into a plan. */
export function followKeepersAndTakings(fact: Fact, walk: Walk, take: (takes: Takes) => void): void {
  followKeepers(fact, walk);
  for (const takes of relationsIn.takes(fact)) if (walk.has(takes.from, Interest.candidate)) take(takes);
}
