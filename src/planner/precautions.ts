// The steps that the planner adds by itself, ahead of a deletion: preserving, unlocking and snapshotting.
import type { Address } from "../model/address.ts";
import { deleted, type StepRef } from "../model/facts.ts";
import { isCopiedFirst } from "../model/request.ts";
import { destroyersOf } from "./destroyers.ts";
import type { Draft } from "./draft.ts";
import { stays } from "./rules/situation.ts";
import type { Scope } from "./scope.ts";
import { stepFor } from "./steps.ts";

function unlocksOf({ graph, options }: Scope, address: Address): [StepRef, reason: string][] {
  return (options.unlock ? graph.to(address, "holds") : []).flatMap((holds): [StepRef, string][] =>
    holds.as === "lock" && graph.has(holds.from) ? [[{ address: holds.from, goal: "unlocked" }, holds.reason]] : [],
  );
}

export function addPrecautions(scope: Scope, draft: Draft): void {
  const { graph, options } = scope;
  for (const cure of scope.preparations.values()) {
    for (const [step, reason] of cure.disrupts ? unlocksOf(scope, cure.address) : []) {
      draft.add(stepFor(scope, { ...step, origin: "part", reason, via: cure.address }));
      draft.order(step, cure, reason);
    }
  }
  for (const address of scope.doomed.keys()) {
    if (stays(scope, address)) continue;
    const first = (step: StepRef, reason: string): Set<Address> => {
      const destroyers = destroyersOf(scope, address);
      draft.add(stepFor(scope, { ...step, origin: "part", reason, via: address }));
      for (const destroyer of destroyers) draft.order(step, deleted(destroyer), reason);
      return destroyers;
    };
    for (const { to, preservedBy } of graph.from(address, "takes")) {
      if (!preservedBy || !stays(scope, to)) continue;
      const kept = preservedBy.address === to ? "it" : graph.describe(to);
      first(preservedBy, `${kept} is kept, so the cloud must first be told not to delete it with its owner`);
    }
    for (const [step, reason] of unlocksOf(scope, address)) first(step, reason);
    if (isCopiedFirst(options, address) && graph.nodes.get(address)?.kind.goals.snapshotted) {
      const snapshot = { address, goal: "snapshotted" };
      // A disk that dies with its machine can only be copied while still attached.
      if (first(snapshot, "--snapshot-first asks for a copy of the data before it is deleted").size > 1) continue;
      for (const link of scope.graph.linksOf(address))
        draft.order(deleted(link), snapshot, "a snapshot is consistent only if the disk has been detached");
    }
  }
}
