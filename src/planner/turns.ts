// Resources that take turns. The limit is made of edges, so it shows in the plan and needs no state to survive a kill.
import { cloudNameOf } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import { deleted, type StepRef, type Turns } from "../model/facts.ts";
import { stepId } from "../model/plan.ts";
import { compareText } from "../model/text.ts";
import type { Draft } from "./draft.ts";
import type { Scope } from "./scope.ts";
import { stepFor } from "./steps.ts";

const CLOSED_FIRST = "all selected nodes are cordoned first, so that each workload moves only once";
const SETTLES =
  "a node's workloads must be running elsewhere before the node is deleted, and before work starts on the next node";
const IN_ORDER = "nodes take turns in order, so a node that is stuck stops the ones after it";
const ALONE = "a node as critical as this one is taken out of service alone";

const idOfStep = ({ address, goal }: StepRef): string => stepId(address, goal);

/** The steps and edges of one queue. */
class Queue {
  readonly #scope: Scope;
  readonly #draft: Draft;
  readonly #members: readonly Turns[];
  /** What the steps that others wait for need in turn. None of it is made to wait, so no cycle can arise. */
  readonly #needed = new Set<string>();

  constructor(scope: Scope, draft: Draft, members: readonly Turns[]) {
    this.#scope = scope;
    this.#draft = draft;
    this.#members = members.toSorted((a, b) => a.rank - b.rank || compareText(a.address, b.address));
  }

  order(): void {
    const members = this.#members;
    const [head] = members;
    // One by itself takes no turn, unless it is the last that an earlier run left unsettled.
    if (!head || (members.length < 2 && !(head.settles && head.underWay.includes(head.address)))) return;
    const closings = members.flatMap(({ closing }) => closing ?? []);
    const queued = closings.length > 0 ? this.#add(head, "queued", CLOSED_FIRST) : undefined;
    if (queued) for (const closing of closings) this.#hold(closing, [queued], CLOSED_FIRST);
    const own = new Set(members.map(({ address }) => address));
    const atOnce = Math.max(1, head.atOnce - head.underWay.filter((address) => !own.has(address)).length);
    const { options, dooms } = this.#scope;
    const noneStays = options.action !== "free" && [...own].filter(dooms).length >= head.outOf;
    const isWatched = options.maxUnavailable !== "100%" && members.some(({ settles }) => settles);
    const isLimited = members.length > atOnce || members.some(({ alone }) => alone);
    if (!noneStays && (isLimited || isWatched)) this.#limit(atOnce, queued, isWatched);
    else if (queued) for (const { steps, last } of members) this.#hold(queued, [...steps, last], CLOSED_FIRST);
  }

  /** A sliding window: a turn begins once the one before it has begun, and the one `atOnce` places ahead has ended. */
  #limit(atOnce: number, queued: StepRef | undefined, watchesLast: boolean): void {
    const members = this.#members;
    const reason = `--max-unavailable allows only ${atOnce} at a time to be out of service`;
    const lastGates = new Map<Turns, StepRef>();
    let previous: StepRef | undefined;
    let ended = 0;
    for (const [place, turn] of members.entries()) {
      const admitted = this.#add(turn, "admitted", reason);
      const isAlone = turn.alone || members[place - 1]?.alone;
      for (const ahead of members.slice(ended, Math.max(0, isAlone ? place : place - atOnce + 1))) {
        const end = this.#endOf(ahead);
        if (ahead.settles) lastGates.set(ahead, end);
        this.#hold(end, [admitted], isAlone ? ALONE : reason);
        ended++;
      }
      if (queued) this.#hold(queued, [admitted], CLOSED_FIRST);
      if (previous && ended > 0) this.#hold(previous, [admitted], IN_ORDER);
      this.#hold(admitted, [...turn.steps, turn.last], "each node waits for its turn");
      lastGates.set(turn, admitted);
      previous = admitted;
    }
    for (const turn of members.slice(ended)) if (watchesLast && turn.settles) lastGates.set(turn, this.#endOf(turn));
    let lastAlone: Turns | undefined;
    for (const [turn, gate] of lastGates) {
      const { alone, afterwards = [] } = turn;
      this.#hold(gate, afterwards, gate.goal === "settled" ? SETTLES : "each node waits for its turn");
      if (alone && lastAlone) this.#hold(deleted(lastAlone.address), afterwards, ALONE);
      if (alone) lastAlone = turn;
    }
  }

  #endOf(turn: Turns): StepRef {
    if (!turn.settles) return turn.last;
    for (const step of turn.steps) {
      for (const { first, unlessMoved } of this.#scope.graph.to(step.address, "precedes"))
        if (unlessMoved) this.#draft.after.get(idOfStep(step))?.delete(idOfStep(first));
    }
    const settled = this.#add(turn, "settled", SETTLES);
    this.#hold(turn.last, [settled], SETTLES);
    return settled;
  }

  #add({ address, data }: Turns, goal: string, reason: string): StepRef {
    const step = stepFor(this.#scope, { address, goal, origin: "part", reason, via: address });
    this.#draft.add(data && goal !== "queued" ? { ...step, data: { ...step.data, ...data } } : step);
    return { address, goal };
  }

  #hold(first: StepRef, steps: readonly StepRef[], reason: string): void {
    const pending = [idOfStep(first)];
    for (const id of pending) {
      if (this.#needed.has(id)) continue;
      this.#needed.add(id);
      for (const earlier of this.#draft.after.get(id)?.keys() ?? []) pending.push(earlier);
    }
    for (const step of steps) if (!this.#needed.has(idOfStep(step))) this.#draft.order(first, step, reason);
  }
}

/** Orders the members of each queue that are in the plan. Every other edge must be in the draft already. */
export function takeTurns(scope: Scope, draft: Draft): void {
  const addresses = new Set([...draft.steps.values()].map(({ address }) => address));
  const members = [...addresses]
    .flatMap((address) => scope.graph.to(address, "queues")[0]?.turn ?? [])
    .filter(({ last }) => draft.steps.has(idOfStep(last)));
  for (const queue of groupBy(members, ({ address, queue }) => `${cloudNameOf(address)} ${queue}`).values())
    new Queue(scope, draft, queue).order();
}
