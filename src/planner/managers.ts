// A manager, such as a stack, deletes its parts in one go, and fails if anything else still holds one of them. So what
// would have to go before a part must go before the manager.
import type { Address } from "../model/address.ts";
import { closure } from "../model/collections.ts";
import { deleted, TERMINATING } from "../model/facts.ts";
import { stepId } from "../model/plan.ts";
import type { Draft } from "./draft.ts";
import { deletionOf } from "./draft.ts";
import type { Scope } from "./scope.ts";

/** What one call to a manager deletes. */
interface Estate {
  readonly manager: Address;
  /** What it deletes itself. */
  readonly parts: readonly Address[];
  /** All that goes along with it, however indirectly. */
  readonly all: ReadonlySet<Address>;
}

function estateOf(scope: Scope, manager: Address): Estate[] {
  const { graph, dooms } = scope;
  const takenAlong = (owner: Address) =>
    graph.from(owner, "takes").filter(({ to, automatic, goesFirst }) => automatic && !goesFirst && dooms(to));
  const parts = takenAlong(manager).flatMap(({ to, managed }) => (managed ? [to] : []));
  if (parts.length === 0) return [];
  const next = (owner: Address): Address[] => takenAlong(owner).map(({ to }) => to);
  const all = closure(next(manager), next);
  // A manager does not list every link that it made, but one that joins two of its parts is as good as its own.
  const links = [...new Set([...all].flatMap((each) => scope.graph.linksOf(each)))].filter(
    (link) => dooms(link) && !all.has(link) && scope.graph.endsOf(link).every((end) => all.has(end)),
  );
  return [{ manager, parts: [...parts, ...links], all: new Set([...all, ...links]) }];
}

function setImplicit({ steps }: Draft, id: string, implicit: true | undefined): void {
  const step = steps.get(id);
  if (step) steps.set(id, { ...step, implicit });
}

function clearTheWay(scope: Scope, draft: Draft, { manager, parts, all }: Estate): void {
  const own = deletionOf(manager);
  const reason = `deleting ${scope.graph.describe(manager)} would fail while another resource holds one of its parts`;
  const inside = new Set([...all].flatMap((each) => [deletionOf(each), stepId(each, TERMINATING)]));
  for (const part of parts) {
    draft.order(deleted(manager), deleted(part), "a managed resource is deleted by its manager");
    setImplicit(draft, deletionOf(part), true);
    for (const id of draft.after.get(deletionOf(part))?.keys() ?? []) {
      const first = draft.steps.get(id);
      if (first && !inside.has(id)) draft.order(first, deleted(manager), reason);
    }
  }
  // What now comes before the manager may itself wait for a part. A link is then cut early, if that part does not
  // hold it. Otherwise the part goes ahead of its manager, which takes no offence at finding it gone.
  const early = new Set(draft.after.get(own)?.keys());
  for (const id of early) {
    const [edges = new Map<string, string>(), address = ""] = [draft.after.get(id), draft.steps.get(id)?.address];
    // A request for a deletion will wait for all that the deletion does.
    if (inside.has(id) && id === stepId(address, TERMINATING)) {
      draft.order(deleted(address), deleted(manager), "it has to be deleted ahead of its manager");
      early.add(deletionOf(address));
    }
    const isLink = scope.graph.endsOf(address).length > 0;
    const isHeldBy = (first: string): boolean =>
      scope.graph.to(address, "holds").some(({ as, from = "" }) => as === "blocker" && deletionOf(from) === first) ||
      scope.graph.to(address, "precedes").some(({ as, from }) => as === "prerequisite" && deletionOf(from) === first);
    for (const first of edges.keys()) {
      if (first === own || (isLink && inside.has(first) && !isHeldBy(first))) {
        edges.delete(first);
        setImplicit(draft, id, undefined);
      } else early.add(first);
    }
    if (edges.size === 0) draft.after.delete(id);
  }
}

/** An owner that takes its part from a user cuts the links between them itself, and would make them again if we did. */
function leaveLinksToOwners(scope: Scope, draft: Draft): void {
  for (const owner of scope.doomed.keys()) {
    for (const { to, takenFrom } of scope.graph.from(owner, "takes")) {
      for (const link of takenFrom ? scope.graph.linksOf(to) : []) {
        if (!scope.graph.endsOf(link).includes(takenFrom ?? "")) continue;
        draft.order(deleted(owner), deleted(link), "the owner's controller removes the link");
        setImplicit(draft, deletionOf(link), true);
      }
    }
  }
}

/** Inner managers come first, so that an outer one inherits what they wait for. */
export function clearTheWayForManagers(scope: Scope, draft: Draft): void {
  leaveLinksToOwners(scope, draft);
  const estates = [...scope.doomed.keys()].flatMap((address) => estateOf(scope, address));
  for (const estate of estates.sort((a, b) => a.all.size - b.all.size)) clearTheWay(scope, draft, estate);
}
