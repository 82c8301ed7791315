// What a plan for `free` has besides its cures.
import type { Address } from "../model/address.ts";
import { TERMINATING } from "../model/facts.ts";
import type { Blocker, Step } from "../model/plan.ts";
import type { Discovered } from "./discovered.ts";
import type { Draft } from "./draft.ts";
import type { Scope } from "./scope.ts";
import { stepFor } from "./steps.ts";

export interface Freeing {
  /** For each target that is stuck, the resources whose cure it waits for. */
  readonly watches: ReadonlyMap<Address, readonly Address[]>;
}

/** A last step for each target, which sees that it has really moved on. */
export function addWatches(scope: Scope, draft: Draft, { watches }: Freeing, roots: Discovered["roots"]): void {
  for (const [address, cured] of watches) {
    const freed = { address, goal: "freed" };
    const reason = "teardown watches the target until it is no longer stuck";
    draft.add({ ...stepFor(scope, { ...freed, origin: "named", reason }), sizeGiB: undefined });
    for (const each of cured) draft.order({ address: each, goal: roots.get(each)?.goal ?? "deleted" }, freed, reason);
  }
}

/** Whatever a provider says, `free` deletes no machine, and no data but what its owner says goes with a pod. */
export function lossesIn(steps: readonly Step[], { graph }: Discovered): Blocker[] {
  // What goes because a finalizer is dropped is not a pod's scratch space. Steps follow the ones that take them along.
  const unheld = new Set(steps.flatMap(({ goal, address }) => (goal === TERMINATING ? address : [])));
  for (const { address, via } of steps) if (via && unheld.has(via)) unheld.add(address);
  return steps.flatMap(({ address, name, goal, implicit, via, reason }) => {
    const kind = graph.nodes.get(address)?.kind;
    if (goal !== "deleted" || !(kind?.hostsWork || (kind?.storesData && (!implicit || unheld.has(address))))) return [];
    const remedy =
      "If you can afford to lose this resource, run teardown explain on the target to see what holds it, and delete that with teardown apply.";
    return {
      address,
      name,
      code: "would-delete",
      heldBy: via,
      reason: `teardown free never deletes a machine or data, but the fix would delete this resource: ${reason}`,
      remedy,
    };
  });
}
