// What serves a group outlives what relies on that group. Providers can only guess at who serves whom, so this order
// gives way to every other edge, and can make no cycle.
import { addTo, closure, obtain } from "../model/collections.ts";
import { type StepRef, TERMINATING } from "../model/facts.ts";
import { stepId } from "../model/plan.ts";
import { compareText } from "../model/text.ts";
import { destroyersOf } from "./destroyers.ts";
import type { Draft } from "./draft.ts";
import { deletionOf } from "./draft.ts";
import { orderSteps } from "./ordering.ts";
import type { Scope } from "./scope.ts";

/** Its members are step ids. */
interface Group {
  readonly name: string;
  readonly rank: number;
  readonly reason: string;
  readonly clients: Set<string>;
}

const MOST_ROUNDS = 4;
const MOST_DIRECT_EDGES = 64;

/** The steps that set off this one's effect: the call for the resource itself, or for an owner that takes it along. */
function triggersOf(scope: Scope, { steps }: Draft, { address, goal }: StepRef): string[] {
  if (goal !== "deleted") return [stepId(address, goal)].filter((id) => steps.has(id));
  return [...destroyersOf(scope, address)].flatMap((each) => {
    const [deletion, request] = [deletionOf(each), stepId(each, TERMINATING)];
    if (!steps.has(deletion) || steps.get(deletion)?.implicit) return [];
    return steps.has(request) ? request : deletion;
  });
}

/**
 * A client may itself wait for a server, as a claim does for the pod that mounts it. So clients go in rounds: first
 * those that wait for no server, and then those that wait for no other client. A server waits for every round before
 * the first that needs it gone.
 */
function roundsOf(draft: Draft, group: Group, all: readonly string[]): [first: string[], then: string[]][] {
  const later = draft.successors(draft.withEarlier(group.clients));
  const rounds: [string[], string[]][] = [];
  let [gone, clients, servers] = [[] as string[], [...group.clients], [...new Set(all)]];
  for (let round = 1; clients.length > 0; round++) {
    const waiting = closure(round === 1 ? servers : round < MOST_ROUNDS ? clients.flatMap(later) : [], later);
    const front = clients.filter((id) => !waiting.has(id));
    const needed = draft.withEarlier(front);
    rounds.push([gone, servers.filter((id) => needed.has(id))]);
    gone = [...gone, ...front];
    clients = clients.filter((id) => waiting.has(id));
    servers = servers.filter((id) => !needed.has(id));
  }
  return [...rounds, [gone, servers]];
}

function link(draft: Draft, firsts: readonly string[], thens: readonly string[], reason: string): void {
  for (const then of thens) for (const first of firsts) draft.orderIds(first, then, reason);
}

/** In place of each barrier, the earliest step behind it waits for all that is before it, and the rest wait for that. */
function removeBarriers(draft: Draft, barriers: ReadonlyMap<string, readonly string[]>): void {
  if (barriers.size === 0) return;
  const position = new Map(orderSteps(draft).map(({ id }, index) => [id, index]));
  for (const [barrier, held] of barriers) {
    const [hub = "", ...rest] = held.toSorted((a, b) => (position.get(a) ?? 0) - (position.get(b) ?? 0));
    const reason = draft.steps.get(barrier)?.reason ?? "";
    link(draft, draft.firstsOf(barrier), [hub], reason);
    link(draft, [hub], rest, `both steps wait for the same earlier steps, because ${reason}`);
    for (const id of held) draft.after.get(id)?.delete(barrier);
    draft.after.delete(barrier);
    draft.steps.delete(barrier);
  }
}

export function keepServersLast(scope: Scope, draft: Draft): void {
  const groups = new Map<string, Group>();
  const servers = new Map<string, StepRef[]>();
  for (const address of scope.doomed.keys()) {
    for (const role of scope.graph.to(address, "roles")) {
      for (const name of role.groups) {
        if (role.as === "server") addTo(servers, name, role.step);
        else if (draft.steps.has(deletionOf(address))) {
          const { rank, reason } = role;
          obtain(groups, name, () => ({ name, rank, reason, clients: new Set<string>() })).clients.add(
            deletionOf(address),
          );
        }
      }
    }
  }
  const barriers = new Map<string, readonly string[]>();
  for (const group of [...groups.values()].sort((a, b) => a.rank - b.rank || compareText(a.name, b.name))) {
    const { name, reason } = group;
    const triggers = (servers.get(name) ?? []).flatMap((step) => triggersOf(scope, draft, step));
    for (const [first, then] of triggers.length > 0 ? roundsOf(draft, group, triggers) : []) {
      if (first.length * then.length <= Math.max(MOST_DIRECT_EDGES, first.length + then.length)) {
        link(draft, first, then, reason);
        continue;
      }
      const barrier = { address: String(barriers.size), goal: "barrier" };
      const id = stepId(barrier.address, barrier.goal);
      draft.add({ ...barrier, origin: "required", reason });
      link(draft, first, [id], reason);
      link(draft, [id], then, reason);
      barriers.set(id, then);
    }
  }
  removeBarriers(draft, barriers);
}
