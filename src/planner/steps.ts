import { type Address, inSameCloud } from "../model/address.ts";
import { TeardownError } from "../model/errors.ts";
import { deleted } from "../model/facts.ts";
import type { Keeper } from "../model/plan.ts";
import type { Escalation } from "../model/provider.ts";
import { compareText } from "../model/text.ts";
import { remoteOwnersOf } from "./destroyers.ts";
import { Draft, type Unordered } from "./draft.ts";
import { relationsIn } from "./relations.ts";
import { cutOffBy, stakesIn } from "./rules/changes.ts";
import { hasBegun, type Intent, isBlind, isGoverned, separatedFrom, stays } from "./rules/situation.ts";
import type { Scope } from "./scope.ts";

const ENGINE_GOALS = ["marked", "freed", "queued", "admitted"];

/** The step for an intent, with what the plan records about its resource. */
export function stepFor({ graph, options, dooms, births }: Scope, intent: Intent): Unordered {
  const node = graph.nodes.get(intent.address);
  const goal = node?.kind.goals[intent.goal];
  if (!node || (!goal && !ENGINE_GOALS.includes(intent.goal))) {
    throw new TeardownError(
      "provider-bug",
      `${intent.address} is to be ${intent.goal}, but its kind has no such goal.`,
    );
  }
  const { uid, name, sizeGiB, data } = node.resource;
  // A rung may come to apply later, so only one that the plan's own reach rules out is left off the list.
  const possible = ({ concerns, applies }: Escalation): boolean =>
    concerns?.(node.resource) !== false &&
    (!applies || applies(node.resource, dooms) || !applies(node.resource, () => true));
  const escalations = options.force ? goal?.escalations?.filter(possible).map(({ describe }) => describe) : undefined;
  const datesFrom = births.get(intent.address)?.at;
  return { ...intent, datesFrom, uid, name, sizeGiB, data, escalations: escalations?.length ? escalations : undefined };
}

const listed = (addresses: readonly Address[]): Address[] | undefined =>
  addresses.length > 0 ? [...new Set(addresses)].sort() : undefined;

/** A pod does not say which node owns it, nor a disk which claim needs it, so a check could not find those again. */
function keepersOf({ graph, rootOf, dooms }: Scope, { address, via, origin }: Intent): Keeper[] | undefined {
  const own = graph.nodes.get(address)?.facts.flatMap(relationsIn.keeps) ?? [];
  const findable = new Set([via, ...own.map(({ from, to }) => (to === address ? from : undefined))]);
  const keepers = new Map<Address, Keeper>();
  const { head, whole } = rootOf?.(address) ?? {};
  if (whole) keepers.set(whole, { address: whole, owns: true });
  if (head && head !== address && dooms(head)) keepers.set(head, { address: head, owns: true });
  for (const { as, from } of graph.to(address, "keeps")) {
    if (findable.has(from) || !graph.has(from)) continue;
    if (as === "owner") keepers.set(from, { address: from, owns: true });
    else if (!inSameCloud(from, address) && !keepers.has(from)) keepers.set(from, { address: from });
  }
  for (const { from, managed } of origin === "named" ? [] : graph.to(address, "takes"))
    if (managed && dooms(from)) keepers.set(from, { address: from, owns: true, manages: true });
  return keepers.size > 0 ? [...keepers.values()].sort((a, b) => compareText(a.address, b.address)) : undefined;
}

function deletionFor(scope: Scope, intent: Intent): Unordered {
  const takers = scope.graph.to(intent.address, "takes");
  const staying = (addresses: readonly Address[]): Address[] | undefined =>
    listed(addresses.filter((address) => stays(scope, address)));
  const isImplicit = takers.some(
    ({ as, from, automatic }) => automatic && scope.dooms(from) && (as !== "link" || !stays(scope, from)),
  );
  const [step, takenFrom] = [stepFor(scope, intent), listed(separatedFrom(intent, scope))];
  const ends = scope.graph.endsOf(intent.address);
  return {
    ...step,
    ...(takenFrom && { data: { ...step.data, takenFrom } }),
    implicit: isImplicit || undefined,
    begun: (isBlind(intent.address, scope.graph) && hasBegun(intent.address, scope)) || undefined,
    changes: staying([...ends, ...(takenFrom ?? [])]),
    neighbours: staying(stakesIn(intent.address, scope).flatMap(({ other, takes }) => (takes.include ? [] : [other]))),
    cutsOff: listed(cutOffBy(intent.address, scope)),
    keepers: keepersOf(scope, intent),
  };
}

/** Turns the scope into steps, and the relations between them into edges. */
export function draftSteps(scope: Scope): Draft {
  const draft = new Draft();
  for (const intent of scope.doomed.values()) if (!stays(scope, intent.address)) draft.add(deletionFor(scope, intent));
  for (const intent of scope.preparations.values()) draft.add(stepFor(scope, intent));
  addEdges(scope, draft, draft.steps.values());
  for (const address of scope.doomed.keys()) {
    for (const owner of remoteOwnersOf(scope, address))
      draft.order(
        deleted(owner),
        deleted(address),
        "the owner may still use this resource until the owner itself is gone",
      );
  }
  return draft;
}

/** Adds the edges that the relations give to and from these steps. */
export function addEdges(scope: Scope, draft: Draft, steps: Iterable<Unordered>): void {
  const addresses = new Set([...steps].map(({ address }) => address));
  for (const address of addresses) {
    for (const { to, as, first, step, reason } of scope.graph.from(address, "precedes")) {
      if (as === "order" && !addresses.has(to)) draft.order(first, step, reason);
    }
    for (const { as, first, step, reason } of scope.graph.to(address, "precedes")) {
      if (as !== "link goes along" || !isGoverned(scope, address)) draft.order(first, step, reason);
    }
  }
}
