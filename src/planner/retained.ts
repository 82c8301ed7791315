// What an object asks to keep has its cluster's markers all the same, and would look like a leftover once that has gone.
import { type Address, cloudNameOf } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import { EMPTIED } from "../model/interior.ts";
import { RETAINED_MARK } from "../model/mark-keys.ts";
import { stepId } from "../model/plan.ts";
import { destroyersOf } from "./destroyers.ts";
import type { Hosted } from "./discovered.ts";
import type { Draft } from "./draft.ts";
import type { Scope } from "./scope.ts";
import { stepFor } from "./steps.ts";

const REASON = "once its owner is gone, only a tag can tell a later run that it is meant to stay";

/** The owner, what deletes it, and what `--force` would delete in its controller's place. */
function involvedWith(scope: Scope, owner: Address): Address[] {
  if (!scope.dooms(owner)) return [];
  const parts = scope.graph.from(owner, "takes").flatMap(({ as, to }) => (as === "part" ? to : []));
  return [owner, ...destroyersOf(scope, owner), ...parts];
}

export function markRetained(scope: Scope, draft: Draft, hosted: readonly Hosted[]): void {
  const { graph, dooms, protections } = scope;
  // An owner that has no step goes with its cluster, once that has been emptied.
  const gatesOf = (owner: Address): string[] =>
    hosted.flatMap(({ record: { guest, gate } }) =>
      gate && guest === cloudNameOf(owner) ? stepId(gate, EMPTIED) : [],
    );
  const goes = (owner: Address): boolean => dooms(owner) || gatesOf(owner).length > 0;
  const stepsAt = groupBy([...draft.steps], ([, { address }]) => address);
  for (const [address, { kind, resource }] of graph.nodes) {
    const owners = graph.to(address, "takes").filter(({ retained, from }) => retained && goes(from));
    const mayBeTouched = (protections.get(address)?.level ?? "needed") === "needed";
    if (owners.length === 0 || dooms(address) || !mayBeTouched || !kind.mark || resource.tags?.[RETAINED_MARK])
      continue;
    const step = stepFor(scope, { address, goal: "marked", origin: "filter", reason: REASON });
    draft.add({ ...step, marks: { [RETAINED_MARK]: "true" } });
    const involved = owners.flatMap(({ from }) => involvedWith(scope, from));
    const later = involved.flatMap((each) => stepsAt.get(each) ?? []).map(([id]) => id);
    for (const id of [...later, ...owners.flatMap(({ from }) => gatesOf(from))])
      draft.orderIds(stepId(address, "marked"), id, REASON);
  }
}
