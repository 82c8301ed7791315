import { addTo, closure } from "../model/collections.ts";
import type { Edge, Step } from "../model/plan.ts";
import type { PlanIndex } from "../planner/plan-index.ts";

/** Which steps of a run still wait for which. */
export class WaitingSteps {
  readonly #index: PlanIndex;
  readonly #successors = new Map<string, Step[]>();
  readonly #waitingFor = new Map<string, number>();
  readonly #priorities = new Map<string, number>();

  constructor(index: PlanIndex) {
    this.#index = index;
  }

  /** Takes the steps to run, in the plan's order, and gives those that wait for nothing. */
  load(steps: readonly Step[], typicalMsOf: (step: Step) => number): Step[] {
    for (const step of steps) this.#wait(step, this.#unmet(step.after));
    // Successors come later in a plan, so one pass does.
    for (const step of steps.toReversed()) {
      const longest = this.#successorsOf(step.id).reduce((most, next) => Math.max(most, this.priorityOf(next)), 0);
      this.#priorities.set(step.id, longest + typicalMsOf(step) + 1);
    }
    return steps.filter(({ id }) => !this.#waitingFor.has(id));
  }

  /** The time of the longest chain that begins with the step. */
  priorityOf({ id }: Step): number {
    return this.#priorities.get(id) ?? 0;
  }

  /** Has a step wait for edges that its plan lacks, and gives the first. What itself waits for it cannot come first. */
  defer(step: Step, edges: readonly Edge[]): Edge | undefined {
    if (edges.length === 0) return undefined;
    const later = closure([step.id], (id) => this.#successorsOf(id).map((next) => next.id));
    const awaited = this.#unmet(edges).filter((edge) => !later.has(edge.step));
    this.#wait(step, awaited);
    return awaited[0];
  }

  /** The steps that waited only for this one, which is now done. */
  releasedBy({ id }: Step): Step[] {
    return this.#successorsOf(id).filter((successor) => {
      const left = (this.#waitingFor.get(successor.id) ?? 0) - 1;
      this.#waitingFor.set(successor.id, left);
      return left === 0;
    });
  }

  #successorsOf(id: string): readonly Step[] {
    return this.#successors.get(id) ?? [];
  }

  #unmet(edges: readonly Edge[]): Edge[] {
    return edges.filter((edge) => !this.#index.isDone({ id: edge.step }));
  }

  #wait(step: Step, edges: readonly Edge[]): void {
    if (edges.length > 0) this.#waitingFor.set(step.id, edges.length);
    for (const edge of edges) addTo(this.#successors, edge.step, step);
  }
}
