import type { Address } from "../model/address.ts";
import { addTo, closure, obtain } from "../model/collections.ts";
import type { StepRef } from "../model/facts.ts";
import { type Step, stepId } from "../model/plan.ts";

export type Unordered = Omit<Step, "id" | "after">;

export const deletionOf = (address: Address): string => stepId(address, "deleted");

/** The steps and edges of a plan, while they are being gathered. */
export class Draft {
  readonly steps = new Map<string, Unordered>();
  /** For each step, the steps that it waits for, with the reason. */
  readonly after = new Map<string, Map<string, string>>();

  add(step: Unordered): void {
    const id = stepId(step.address, step.goal);
    if (!this.steps.has(id)) this.steps.set(id, step);
  }

  /** Has no effect unless both are steps. */
  order(first: StepRef, then: StepRef, reason: string): void {
    this.orderIds(stepId(first.address, first.goal), stepId(then.address, then.goal), reason);
  }

  orderIds(firstId: string, thenId: string, reason: string): void {
    if (firstId === thenId || !this.steps.has(firstId) || !this.steps.has(thenId)) return;
    const edges = obtain(this.after, thenId, () => new Map());
    if (!edges.has(firstId)) edges.set(firstId, reason);
  }

  /** The steps that this one waits for directly. */
  firstsOf(id: string): string[] {
    return [...(this.after.get(id)?.keys() ?? [])];
  }

  /** These steps, and all that they wait for, however indirectly. */
  withEarlier(ids: Iterable<string>): Set<string> {
    return closure(ids, (id) => this.after.get(id)?.keys());
  }

  /** Looks up the steps that wait directly for one, as the edges are now. Only those `among` are counted. */
  successors(among: Iterable<string> = this.after.keys()): (id: string) => readonly string[] {
    const successors = new Map<string, string[]>();
    for (const id of among) for (const first of this.after.get(id)?.keys() ?? []) addTo(successors, first, id);
    return (id) => successors.get(id) ?? [];
  }
}
