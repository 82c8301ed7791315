import type { Clouds } from "../access/clouds.ts";
import { Coalescer } from "../access/coalescer.ts";
import type { View } from "../access/view.ts";
import { lockableAround, readLocks } from "../discovery/locks.ts";
import { readNeighbourhood, type Subject } from "../discovery/neighbourhood.ts";
import type { RecentInspections } from "../discovery/recent-inspections.ts";
import type { Address } from "../model/address.ts";
import { hasClass } from "../model/cloud-error.ts";
import type { StuckStep } from "../model/events.ts";
import type { Hold } from "../model/hold.ts";
import { PLAN_AGAIN } from "../model/hold.ts";
import type { Step } from "../model/plan.ts";
import type { Seen } from "../model/seen.ts";
import type { Graph } from "../planner/graph.ts";
import type { PlanIndex } from "../planner/plan-index.ts";
import { protectionsNow } from "../planner/protections-now.ts";
import { judge } from "../planner/rules/judge.ts";
import type { Objection } from "../planner/rules/situation.ts";
import { stuckStep } from "./holds.ts";

// Reads that took longer than this, and much longer than they did before, were held up. What they show may be old.
const OLD_AFTER_MS = 3000;
const HELD_UP_FACTOR = 1.5;
// If many locks take longer than this to read, all else is read again after them.
const SLOW_LOCKS_MS = 1000;
/** This many can be read without making the rest of a check old. */
const FEW_LOCK_READS = 40;

/** Why a step may not happen. */
export interface Refusal {
  readonly hold: Hold;
  /** Set where it is stopped only because this other step is. */
  readonly cause?: StuckStep;
}

/** Asks the rulebook about every step that is still to do among what was read. By step id. */
export function refusalsIn(graph: Graph, index: PlanIndex, subjects: readonly Step[]): Map<string, Refusal> {
  const near = [...graph.nodes.keys()].flatMap((address) => index.stepsOn(address));
  const steps = [...new Set([...subjects, ...near])].filter((step) => !index.isDone(step));
  // The index goes by address alone, while a namesake that has taken an address is not in the plan.
  const doomsWhatIsThere = (address: Address): boolean => {
    const [step, node] = [index.step(address), graph.nodes.get(address)];
    // A container that is only emptied has no step of its own.
    if (!step) return !graph.canBeDeleted(address) && index.stepsVia(address).length > 0;
    return !node || node.resource.uid === step.uid;
  };
  const { options, filter } = index;
  const protections = protectionsNow(graph, index, doomsWhatIsThere);
  const situation = { graph, options, filter, dooms: doomsWhatIsThere, protections, record: index };
  const verdicts = judge(steps, situation);
  const refusals = new Map<string, Refusal>();
  for (const [id, [objection]] of verdicts) {
    if (!objection) continue;
    const root = objection.inheritedFrom === undefined ? undefined : index.step(objection.inheritedFrom);
    const [own] = (root && verdicts.get(root.id)) ?? [];
    refusals.set(id, { hold: holdOf(objection), cause: root && own && stuckStep(root, holdOf(own)) });
  }
  return refusals;
}

function holdOf({ code, reason, remedy, heldBy }: Objection): Hold {
  return { code, reason, remedy: remedy || PLAN_AGAIN, heldBy };
}

export interface Verdict {
  readonly refusal?: Refusal;
  /** It must be read and asked again. */
  readonly isOld?: boolean;
  /** The step's own resource, if the check had to read it again. */
  readonly reread?: Seen;
  /** The steps that are not done, and that what was just read puts before it. */
  readonly unmet?: Step["after"];
}

// The plan lacks an edge if a list left something out, or if the relation came about later.
function unmetEdges({ address, goal }: Step, graph: Graph, index: PlanIndex): Step["after"] {
  return graph.to(address, "precedes").flatMap(({ as, first, step, reason }) => {
    const isBinding = (as === "structure" || as === "order") && step.goal === goal && graph.has(first.address);
    const earlier = isBinding ? index.step(first.address, first.goal) : undefined;
    return earlier && !index.isDone(earlier) ? [{ step: earlier.id, reason }] : [];
  });
}

interface Ask extends Subject {
  readonly readAt: number;
}

interface Reading {
  readonly graph: Graph;
  /** Set if the walk was made a second time, after the locks: when that began. */
  readonly rereadAt?: number;
}

interface Answer extends Reading {
  readonly refusals: ReadonlyMap<string, Refusal>;
  readonly isHeldUp: boolean;
}

/** Asks the rulebook just before a change, on a fresh read. The steps of a lane that are ready together share one. */
export class Check {
  readonly #batches: Coalescer<Ask, Answer>;
  readonly #index: PlanIndex;
  #lastTookMs = 0;

  constructor(clouds: Clouds, view: View, index: PlanIndex, recent: RecentInspections) {
    const { clock } = clouds;
    this.#index = index;
    const walk = (subjects: readonly Subject[]): Promise<Graph> =>
      readNeighbourhood(clouds, view, index, subjects, { recent });
    const read = async (asks: readonly Ask[], steps: readonly Step[]): Promise<Reading> => {
      const first = await walk(asks);
      const [lockable, askedAt] = [lockableAround(steps, index, first), clock.now()];
      const locks = await readLocks(clouds, view, lockable);
      const now = clock.now();
      const wereSlow = lockable.length > FEW_LOCK_READS && now - askedAt > SLOW_LOCKS_MS;
      const graph = wereSlow ? await walk(steps.map((step) => ({ step }))) : first;
      for (const [address, facts] of locks) for (const fact of facts) graph.addFact(fact, address);
      return { graph, rereadAt: wereSlow ? now : undefined };
    };
    const answer = async (asks: Ask[]): Promise<Answer> => {
      const steps = asks.map(({ step }) => step);
      const { graph, rereadAt } = await read(asks, steps).catch((error: unknown) => {
        recent.forget();
        throw error;
      });
      const tookMs = clock.now() - (rereadAt ?? Math.min(...asks.map(({ readAt }) => readAt)));
      const isHeldUp = tookMs > Math.max(OLD_AFTER_MS, HELD_UP_FACTOR * this.#lastTookMs);
      this.#lastTookMs = tookMs;
      const refusals = refusalsIn(graph, index, steps);
      if (steps.some(({ id }) => refusals.has(id))) recent.forget();
      return { refusals, graph, rereadAt, isHeldUp };
    };
    // What cannot be read around one step must not fail the others.
    this.#batches = new Coalescer(clock, answer, (error) => hasClass(error, "fatal", "forbidden", "unauthenticated"));
  }

  /** `readAt` is when the read of the step's own resource began. */
  async ask(subject: Subject, readAt: number): Promise<Verdict> {
    const { refusals, graph, rereadAt, isHeldUp } = await this.#batches.ask([{ ...subject, readAt }]);
    const refusal = refusals.get(subject.step.id);
    if (refusal) return { refusal };
    const unmet = unmetEdges(subject.step, graph, this.#index);
    if (rereadAt === undefined) return { isOld: isHeldUp, unmet };
    const reread = graph.nodes.get(subject.step.address);
    return { isOld: isHeldUp || !reread, reread, unmet };
  }
}
