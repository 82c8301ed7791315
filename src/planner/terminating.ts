// A deletion that is asked for in one step and seen through in another, so that other steps can come in between.
import { TERMINATING } from "../model/facts.ts";
import type { Warning } from "../model/plan.ts";
import type { Draft } from "./draft.ts";
import { deletionOf } from "./draft.ts";
import type { Scope } from "./scope.ts";

/** The request for a deletion waits for all that the deletion does, except the steps that see it through. */
export function holdRequests({ graph }: Scope, draft: Draft): void {
  for (const [id, { address, goal }] of draft.steps) {
    if (goal !== TERMINATING) continue;
    for (const [firstId, reason] of draft.after.get(deletionOf(address)) ?? []) {
      const first = draft.steps.get(firstId);
      const isOwn = first?.address === address && graph.nodes.get(address)?.kind.goals[first.goal]?.servesDeletion;
      if (!isOwn) draft.orderIds(firstId, id, reason);
    }
  }
}

/** It is no error, since the same command must finish a run that has removed the last such finalizer. */
export function idleFinalizerWarnings({ graph, options }: Scope, { steps }: Draft): Warning[] {
  if (options.dropFinalizers.length === 0) return [];
  const finalizersOf = ({ address }: { address: string }): readonly string[] =>
    graph.nodes.get(address)?.resource.finalizers ?? [];
  const carried = new Set([...steps.values()].filter(({ goal }) => goal === TERMINATING).flatMap(finalizersOf));
  return options.dropFinalizers
    .filter((name) => !carried.has(name))
    .map((name) => ({
      code: "finalizer-not-found",
      message: `--drop-finalizer ${name} has no effect, since this plan deletes nothing that has that finalizer. Check its spelling against the object's metadata.finalizers.`,
    }));
}
