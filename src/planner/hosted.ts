// A cluster goes from the inside out: what its controllers must delete, then tags that lead a later run to its cloud's
// cluster, and only then anything that the API server or those controllers could need.
import { type Address, cloudNameOf, parseAddress } from "../model/address.ts";
import { closure } from "../model/collections.ts";
import { EMPTIED } from "../model/interior.ts";
import { type Blocker, stepId } from "../model/plan.ts";
import { destroyersOf } from "./destroyers.ts";
import type { Hosted } from "./discovered.ts";
import type { Draft } from "./draft.ts";
import { deletionOf } from "./draft.ts";
import { strandedBy } from "./hosted-obstacles.ts";
import type { Scope } from "./scope.ts";
import { stepFor } from "./steps.ts";

const WHILE_IT_RUNS = "the earlier step needs the cluster's controllers and API server to be running";
const MARKED_FIRST = "once the API server is gone, a later run can find the cluster's cloud resources only by a tag";
const MARKED_LAST = "one tagged resource is deleted last, so that a later run can find the rest of the cluster";
// The last of the marked kinds is the machines or their parts, which may be thousands and go early. A few are marked
// for the sake of a cloud that remembers them.
const MOST_MARKED_MACHINES = 3;
const MOST_CANDIDATES_FOR_LAST = 20;

/** What is in the cluster, and all that its controllers delete or cut along with that. */
function insideOf({ graph, doomed, dooms }: Scope, { record }: Hosted): Set<Address> {
  const isInGuest = (address: Address): boolean => cloudNameOf(address) === record.guest;
  const takenBy = (address: Address): Address[] =>
    graph.from(address, "takes").flatMap(({ as, to }) => (as === "user" ? [] : to));
  // What several objects share is no part of any one of them, and goes with the last.
  const sharedBy = (address: Address): Address[] =>
    graph
      .to(address, "holds")
      .flatMap((holds) => (holds.as === "blocker" && holds.blocks.onlyWith && holds.from) || []);
  return closure([...doomed.keys()].filter(isInGuest), (address) =>
    [...takenBy(address), ...(isInGuest(address) ? sharedBy(address) : [])].filter(dooms),
  );
}

/** Only a balancer leads to the records that point at it, so they go before its controller is asked to delete it. */
function cutPointersFirst(scope: Scope, draft: Draft, inside: ReadonlySet<Address>, guest: string): void {
  const { graph } = scope;
  const isInGuest = (address: Address): boolean => cloudNameOf(address) === guest;
  for (const pointer of [...inside].filter((address) => !isInGuest(address))) {
    const [end, otherEnd] = graph.to(pointer, "takes").filter(({ as }) => as === "link");
    if (!end?.goesFirst || otherEnd || draft.steps.get(deletionOf(pointer))?.implicit) continue;
    const sharers = graph.to(end.from, "holds").flatMap(({ as, from }) => (as === "user" && from) || []);
    const needed = draft.withEarlier([deletionOf(pointer)]);
    for (const object of [...destroyersOf(scope, end.from), ...sharers].filter(isInGuest).map(deletionOf))
      if (!needed.has(object)) draft.orderIds(deletionOf(pointer), object, end.reason);
  }
}

/** A cloud puts its cluster's machines before what their controllers would make again. Here those delete it themselves. */
export function leaveToControllers(scope: Scope, draft: Draft, all: readonly Hosted[]): void {
  for (const hosted of all) {
    const inside = insideOf(scope, hosted);
    for (const address of inside) {
      const edges = draft.after.get(deletionOf(address));
      for (const { as, first } of scope.graph.to(address, "precedes")) {
        const isOutside = !inside.has(first.address) && cloudNameOf(first.address) !== hosted.record.guest;
        if (as === "order" && isOutside) edges?.delete(stepId(first.address, first.goal));
      }
      if (edges?.size === 0) draft.after.delete(deletionOf(address));
    }
    const remakers = hosted.remakers.map(deletionOf);
    const needed = draft.withEarlier(remakers);
    for (const id of [...inside]
      .map(deletionOf)
      .filter((each) => !needed.has(each) && !draft.steps.get(each)?.implicit))
      for (const remaker of remakers)
        draft.orderIds(remaker, id, "a controller that is still running would recreate what is deleted");
    cutPointersFirst(scope, draft, inside, hosted.record.guest);
  }
}

/** What also waits for something outside, as a link may for its other end, is seen gone later. */
function closeGate(scope: Scope, draft: Draft, hosted: Hosted, gate: string): void {
  const inside = insideOf(scope, hosted);
  const isInGuest = (address: Address): boolean => cloudNameOf(address) === hosted.record.guest;
  const steps = [...draft.steps].filter(([id]) => id !== gate);
  const outside = steps.filter(([, { address, goal }]) => goal === "deleted" && !inside.has(address));
  const successorsOf = draft.successors();
  const later = closure(
    outside.map(([id]) => id),
    successorsOf,
  );
  const awaited = new Set(
    steps.flatMap(([id, { address }]) => (isInGuest(address) || (inside.has(address) && !later.has(id)) ? id : [])),
  );
  for (const id of awaited)
    if (!successorsOf(id).some((next) => awaited.has(next))) draft.orderIds(id, gate, WHILE_IT_RUNS);
}

/** The step that the cloud's cluster waits for, and the marked resources that could be left to the last. */
function addMarks(scope: Scope, draft: Draft, hosted: Hosted, gate: string): { opening: string; lasting: Address[] } {
  const { graph, dooms, protections } = scope;
  const before = draft.withEarlier([gate]);
  const isLater = (address: Address): boolean => !before.has(deletionOf(address));
  const isMachine = (address: Address): boolean => graph.nodes.get(address)?.kind.hostsWork === true;
  const byKind = hosted.anchors.map((each) => each.filter((address) => dooms(address) && isLater(address)).sort());
  const lasting = byKind.find(([first]) => first && !isMachine(first)) ?? [];
  const anchors = byKind.flatMap((each) =>
    lasting.length > 0 && each !== lasting && each === byKind.at(-1) ? each.slice(0, MOST_MARKED_MACHINES) : each,
  );
  const stores = hosted.stores.filter((address) => isLater(address) && protections.get(address)?.level !== "protected");
  const isForgotten = ({ address }: Blocker): boolean => cloudNameOf(address) === hosted.record.guest;
  const own = {
    ...hosted.record.marks,
    ...(strandedBy(scope, [hosted]).left.some(isForgotten) && hosted.marksIfStranded),
  };
  const marked = [...anchors, ...stores.sort()].map((address) => {
    const step = stepFor(scope, { address, goal: "marked", origin: "filter", reason: MARKED_FIRST });
    // It may have been given marks for another reason too.
    const marks = { ...draft.steps.get(stepId(address, "marked"))?.marks, ...own };
    draft.steps.set(stepId(address, "marked"), { ...step, sizeGiB: undefined, marks });
    draft.orderIds(gate, stepId(address, "marked"), "the tags record that the cluster has been emptied");
    return stepId(address, "marked");
  });
  const [opening = gate, ...rest] = marked;
  for (const id of rest) draft.orderIds(id, opening, MARKED_FIRST);
  return { opening, lasting };
}

/** One marked resource outlasts all that does not itself wait for it. */
function deleteOneLast(scope: Scope, draft: Draft, lasting: readonly Address[], held: ReadonlySet<string>): void {
  const successorsOf = draft.successors();
  const candidates = lasting.slice(0, MOST_CANDIDATES_FOR_LAST).map((address) => {
    const calls = [...destroyersOf(scope, address)].map(deletionOf).filter((id) => !draft.steps.get(id)?.implicit);
    return { calls, later: closure(calls, successorsOf) };
  });
  const [last] = candidates.sort((a, b) => a.later.size - b.later.size);
  if (!last?.calls.every((id) => held.has(id))) return;
  const isBefore = (id: string): boolean => held.has(id) && !last.later.has(id);
  for (const id of [...held].filter((each) => isBefore(each) && !successorsOf(each).some(isBefore)))
    for (const call of last.calls) draft.orderIds(id, call, MARKED_LAST);
}

/** Every other edge must be in the draft already. What a gate itself waits for is never held, so no cycle can arise. */
export function emptyClustersFirst(scope: Scope, draft: Draft, all: readonly Hosted[]): void {
  const openings = all.map((hosted) => {
    const gate = stepId(hosted.record.gate ?? "", EMPTIED);
    if (draft.steps.has(gate)) closeGate(scope, draft, hosted, gate);
    return { provider: parseAddress(hosted.record.cluster).provider, ...addMarks(scope, draft, hosted, gate) };
  });
  const needed = draft.withEarlier(openings.map(({ opening }) => opening));
  for (const { provider, opening, lasting } of openings) {
    const inCloud = [...draft.steps].filter(
      ([id, { address }]) => !needed.has(id) && address.startsWith(`${provider}@`),
    );
    const held = new Set(inCloud.map(([id]) => id));
    for (const id of held) {
      if (!draft.firstsOf(id).some((first) => held.has(first)))
        draft.orderIds(opening, id, "the cluster is emptied and tagged while all of its cloud resources still work");
    }
    deleteOneLast(scope, draft, lasting, held);
  }
}
