// The steps that the planner adds by itself, ahead of a deletion: preserving, unlocking, snapshotting and marking.
import { idOf } from "../access/clouds.ts";
import type { Address } from "../model/address.ts";
import { deleted, type StepRef } from "../model/facts.ts";
import { isCopiedFirst } from "../model/request.ts";
import type { Root } from "./discovery.ts";
import type { Draft } from "./draft.ts";
import { type Lead, marksFor } from "./marks.ts";
import { type Intent, type Scope, stays } from "./scope.ts";
import { cloudNameOf } from "./spread.ts";
import { stepFor } from "./steps.ts";

/** The address, and every doomed owner whose deletion would take it along. */
function destroyersOf({ graph, doomed }: Scope, address: Address): Set<Address> {
  const destroyers = new Set([address]);
  for (const each of destroyers) {
    for (const fact of graph.factsOf(each)) {
      if (fact.type === "part" && fact.part === each && fact.implicit && doomed.has(fact.owner))
        destroyers.add(fact.owner);
    }
  }
  return destroyers;
}

function linksOf({ graph }: Scope, address: Address): Address[] {
  return graph.factsOf(address).flatMap((fact) => (fact.type === "link" && fact.end === address ? [fact.link] : []));
}

export function addPrecautions(scope: Scope, roots: ReadonlyMap<Address, Root>, draft: Draft): void {
  const { graph, options } = scope;
  const before = (addresses: Iterable<Address>, first: StepRef, via: Address, reason: string): void => {
    draft.add(stepFor(scope, { ...first, origin: "part", reason, via }));
    for (const address of addresses) draft.order(first, deleted(address), reason);
  };
  for (const address of scope.doomed.keys()) {
    if (stays(scope, address)) continue;
    for (const fact of graph.factsOf(address)) {
      if (
        fact.type === "part" &&
        fact.owner === address &&
        fact.implicit &&
        fact.preservable &&
        stays(scope, fact.part)
      ) {
        const reason = "it is kept, so the cloud must first be told not to delete it with its owner";
        before(destroyersOf(scope, address), { address: fact.part, goal: "preserved" }, address, reason);
      }
      if (fact.type === "lock" && fact.address === address && options.unlock && graph.has(fact.on ?? address)) {
        before(destroyersOf(scope, address), { address: fact.on ?? address, goal: "unlocked" }, address, fact.reason);
      }
    }
    if (isCopiedFirst(options, address) && graph.nodes.get(address)?.kind.goals.snapshotted) {
      const snapshot = { address, goal: "snapshotted" };
      const destroyers = destroyersOf(scope, address);
      before(destroyers, snapshot, address, "--snapshot-first keeps a copy of its data");
      // A disk that dies with its machine can only be copied while still attached.
      if (destroyers.size > 1) continue;
      for (const link of linksOf(scope, address))
        draft.order(deleted(link), snapshot, "a detached disk gives a consistent copy");
    }
  }
  addMarks(scope, roots, draft);
}

/** Whether something that outlasts the resource leads to it, so that a later run would find it unaided. */
function staysFindable(scope: Scope, { address, origin }: Intent): boolean {
  if (origin !== "part" && origin !== "included") return true;
  const { graph, doomed, options } = scope;
  return graph.factsOf(address).some((fact) => {
    // The cloud looks after a volatile part by itself.
    if (fact.type === "part") {
      return fact.part === address && (fact.when === "before" || fact.volatile) && doomed.has(fact.owner);
    }
    if (fact.type === "uses") return fact.user === address && options.cascade && doomed.has(fact.used);
    if (fact.type !== "extra" || fact.extra !== address || fact.when !== "before") return false;
    return doomed.has(fact.owner) && options.include.includes(fact.include);
  });
}

function addMarks(scope: Scope, roots: ReadonlyMap<Address, Root>, draft: Draft): void {
  const trails = new Map<Address, { lead: Lead; included: boolean }>();
  for (const intent of scope.doomed.values()) {
    const { address, via, origin } = intent;
    const inherited = via && cloudNameOf(via) === cloudNameOf(address) ? trails.get(via) : undefined;
    const trail = inherited
      ? { lead: inherited.lead, included: inherited.included || origin === "included" }
      : { lead: (via ? undefined : roots.get(address)?.lead) ?? { ownerId: idOf(address) }, included: false };
    trails.set(address, trail);
    const marks = marksFor(trail.lead, trail.included);
    if (
      !via ||
      Object.keys(marks).length === 0 ||
      !scope.graph.nodes.get(address)?.kind.mark ||
      staysFindable(scope, intent)
    )
      continue;
    const mark = { address, goal: "marked" };
    const reason = "once its owner is gone, only a tag can lead a later run back to it";
    draft.add({ ...stepFor(scope, { ...mark, origin, reason, via }), sizeGiB: undefined, marks });
    for (const next of [address, ...destroyersOf(scope, via), ...linksOf(scope, address)])
      draft.order(mark, deleted(next), reason);
  }
}
