// What a plan does so that a later run, even without a journal, can find whatever this one leaves.

import { type Address, idOf, inSameCloud } from "../model/address.ts";
import { deleted } from "../model/facts.ts";
import { selects } from "../model/filter/timing.ts";
import type { Tags } from "../model/resource.ts";
import { destroyersOf } from "../planner/destroyers.ts";
import type { Draft } from "../planner/draft.ts";
import { type Intent, preciousAt } from "../planner/rules/situation.ts";
import type { Scope } from "../planner/scope.ts";
import { stepFor } from "../planner/steps.ts";
import { ageMark } from "../planner/sweep/ages.ts";
import { entrustedSelection, type Lead, marksFor } from "./marks.ts";

export function leaveTrail(scope: Scope, draft: Draft, leads: ReadonlyMap<Address, Lead>): void {
  deleteEntrancesLast(scope, draft);
  addMarks(scope, draft, leads);
  outliveNoWitness(scope, draft, leads);
  recordAges(scope, draft);
}

// Once its machines are gone, a VPC's age would be unknown, and no later sweep would ever select it.
function recordAges(scope: Scope, draft: Draft): void {
  const { graph, filter, protections } = scope;
  for (const [address, birth] of scope.births) {
    const [seen, { witness }] = [graph.nodes.get(address), birth];
    if (!seen || !witness || !scope.dooms(witness) || !(seen.kind.mark ?? seen.kind.markAge)) continue;
    const isOurs = (protections.get(address)?.level ?? "needed") === "needed";
    if (!isOurs || !selects(filter, seen, birth) || selects(filter, seen)) continue;
    const reason = "it has no creation time, so only a tag can tell a later run its age once what is in it is deleted";
    const intent = { address, goal: "marked", origin: "filter", reason } as const;
    markBefore(scope, draft, intent, ageMark(birth), [...destroyersOf(scope, witness)]);
  }
}

function markBefore(scope: Scope, draft: Draft, intent: Intent, marks: Tags, later: readonly Address[]): void {
  const { address, origin, via, reason } = intent;
  const mark = { address, goal: "marked" };
  draft.add({ ...stepFor(scope, { ...mark, origin, reason, via }), sizeGiB: undefined, marks });
  for (const next of [address, ...later, ...scope.graph.linksOf(address)]) draft.order(mark, deleted(next), reason);
}

function outliveNoWitness(scope: Scope, draft: Draft, leads: ReadonlyMap<Address, Lead>): void {
  for (const intent of [...scope.doomed.values(), ...scope.postponed.values(), ...scope.withheld.values()]) {
    const { address, via } = intent;
    const node = scope.graph.nodes.get(address);
    const { witnesses, marks: own } = (via ? undefined : scope.rootOf?.(address)) ?? {};
    if (!node || !witnesses?.length) continue;
    const reason = "once the other resources are gone, a later run could not tell who owns this one without a tag";
    // Data gets the mark that only a run with `--include` follows.
    const marks = own ?? marksFor(leads.get(address) ?? {}, preciousAt(address, scope) !== undefined);
    const destroyers = witnesses.flatMap((witness) => [...destroyersOf(scope, witness)]);
    if (node.kind.mark) markBefore(scope, draft, { ...intent, reason }, marks, destroyers);
    else for (const witness of witnesses) draft.order(deleted(address), deleted(witness), reason);
  }
}

// A Node is all that leads to its machine's id, and so to the marks on that machine's parts. It goes after them too.
function deleteEntrancesLast({ doomed, graph }: Scope, draft: Draft): void {
  const entrances = new Map<Address, Address>();
  for (const { address, via, origin } of doomed.values()) {
    if (!via || (origin !== "part" && origin !== "included")) continue;
    const isEntered = (): boolean =>
      graph.to(address, "takes").some(({ as, from, goesFirst }) => as === "extra" && from === via && goesFirst);
    const entrance = inSameCloud(via, address) ? entrances.get(via) : isEntered() ? via : undefined;
    if (!entrance) continue;
    entrances.set(address, entrance);
    draft.order(
      deleted(address),
      deleted(entrance),
      "a later run could find what the machine leaves behind only through the resource that is deleted last",
    );
  }
}

/** Whether something that outlasts the resource leads to it, so that a later run would find it unaided. */
function staysFindable({ graph, dooms, options }: Scope, { address, origin }: Intent): boolean {
  if (origin !== "part" && origin !== "included") return true;
  return graph.to(address, "takes").some(({ as, from, goesFirst, volatile, include }) => {
    if (as === "link" || !dooms(from)) return false;
    if (as === "user") return options.cascade;
    // The cloud looks after a volatile part by itself.
    return volatile || (goesFirst && (include === undefined || options.include.includes(include)));
  });
}

function addMarks(scope: Scope, draft: Draft, leads: ReadonlyMap<Address, Lead>): void {
  const trails = new Map<Address, { lead: Lead; included: boolean }>();
  const roots = new Map<Address, Address>();
  for (const intent of [...scope.doomed.values(), ...scope.postponed.values()]) {
    const { address, via, origin } = intent;
    // A container that has to stay is not doomed, but its contents are.
    const root = via ? (roots.get(via) ?? via) : address;
    roots.set(address, root);
    const inherited = via && inSameCloud(via, address) ? trails.get(via) : undefined;
    const trail = inherited
      ? { lead: inherited.lead, included: inherited.included || origin === "included" }
      : { lead: (via ? undefined : leads.get(address)) ?? { ownerId: idOf(address) }, included: false };
    // Only its parts get that selection: on a machine, it would lead back to it even after its Node had been saved.
    const isEntered = via && !inherited && scope.graph.nodes.get(via)?.kind.beneath;
    const isEntrusted = via && !inSameCloud(via, address) && scope.graph.nodes.get(root)?.kind.entrustsTo;
    const own = isEntrusted ? { ...trail.lead, selection: entrustedSelection(leads.get(root)) } : trail.lead;
    const selection = isEntered ? leads.get(via)?.selectionBeneath : own.selection;
    trails.set(address, { ...trail, lead: { ...own, selection } });
    const kind = scope.graph.nodes.get(address)?.kind;
    if (!via || !kind?.mark || kind.markedOnlyFor === "clusters" || staysFindable(scope, intent)) continue;
    const forControllers = isEntrusted ? { selection: own.selection } : {};
    const marks = marksFor(kind.markedOnlyFor === "controllers" ? forControllers : own, trail.included);
    if (Object.keys(marks).length === 0) continue;
    const reason = "once the owner is gone, a later run can find this resource only by a tag";
    markBefore(scope, draft, { ...intent, reason }, marks, [...destroyersOf(scope, via)]);
  }
}
