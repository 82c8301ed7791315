import type { Address } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import { type Plan, type Step, stepId } from "../model/plan.ts";
import { tagFilterOf } from "../model/request.ts";
import type { JsonObject, TagFilter } from "../model/resource.ts";

/** A plan by step id, and how far a run of it has come. */
export class PlanIndex {
  readonly plan: Plan;
  readonly tags: TagFilter | undefined;
  readonly done = new Set<string>();
  readonly #steps: ReadonlyMap<string, Step>;
  readonly #implicitParts: ReadonlyMap<Address | undefined, readonly Step[]>;
  readonly #kept: ReadonlySet<Address>;

  constructor(plan: Plan) {
    this.plan = plan;
    this.tags = tagFilterOf(plan.request);
    this.#steps = new Map(plan.steps.map((step) => [step.id, step]));
    const implicitParts = plan.steps.filter(({ origin, implicit }) => origin === "part" && implicit);
    this.#implicitParts = groupBy(implicitParts, ({ via }) => via);
    this.#kept = new Set(plan.kept.map(({ address }) => address));
  }

  step(address: Address, goal = "deleted"): Step | undefined {
    return this.#steps.get(stepId(address, goal));
  }

  /** What the cloud will delete along with the owner, by the plan's account. */
  implicitPartsOf(owner: Address): Address[] {
    return (this.#implicitParts.get(owner) ?? []).filter(({ id }) => !this.done.has(id)).map(({ address }) => address);
  }

  keeps(address: Address): boolean {
    return this.#kept.has(address);
  }

  isDone(address: Address, goal = "deleted"): boolean {
    return this.done.has(stepId(address, goal));
  }

  readonly dooms = (address: Address): boolean => this.step(address) !== undefined;
  readonly plannedFor = (address: Address): JsonObject | undefined => this.step(address)?.data;
}
