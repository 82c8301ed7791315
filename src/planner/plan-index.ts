import { type Address, cloudNameOf } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import { TERMINATING } from "../model/facts.ts";
import { type Filter, filterOf } from "../model/filter/filter.ts";
import { EMPTIED } from "../model/interior.ts";
import { type Plan, type Step, stepId } from "../model/plan.ts";
import { type Options, optionsOf } from "../model/request.ts";
import type { JsonObject } from "../model/resource.ts";
import { KEPT_BY_FLAG } from "./rules/protection.ts";
import type { PlanRecord, Wishes } from "./rules/situation.ts";

const NO_STEPS: readonly Step[] = [];

/** A plan by step id, and how far a run of it has come. */
export class PlanIndex implements PlanRecord, Wishes {
  readonly plan: Plan;
  readonly options: Options;
  readonly filter: Filter;
  readonly #done = new Set<string>();
  readonly #touched = new Set<Address>();
  readonly #begunIn = new Set<string>();
  readonly #steps: ReadonlyMap<string, Step>;
  readonly #byAddress: ReadonlyMap<Address, readonly Step[]>;
  readonly #byVia: ReadonlyMap<Address | undefined, readonly Step[]>;
  readonly #contents = new Set<string>();
  readonly #kept: ReadonlyMap<Address, string>;
  readonly #lacking: ReadonlySet<string>;

  constructor(plan: Plan) {
    const { request, steps } = plan;
    this.plan = plan;
    this.options = optionsOf(request);
    this.filter = filterOf(request);
    this.#steps = new Map(steps.map((step) => [step.id, step]));
    this.#byAddress = groupBy(steps, ({ address }) => address);
    this.#byVia = groupBy(steps, ({ via }) => via);
    this.#kept = new Map([...plan.kept, ...(plan.left ?? [])].map(({ address, reason }) => [address, reason]));
    this.#lacking = new Set(plan.incomplete.map(({ what }) => what));
    for (const [via, children] of this.#byVia) {
      const container = via === undefined ? undefined : this.step(via);
      const first = container && new Set(container.after.map(({ step }) => step));
      for (const { id, goal, origin } of children) {
        if (goal === "deleted" && origin === "part" && (!first || first.has(id))) this.#contents.add(id);
      }
    }
  }

  get doneCount(): number {
    return this.#done.size;
  }

  step(address: Address, goal = "deleted"): Step | undefined {
    return this.#steps.get(stepId(address, goal));
  }

  stepsOn(address: Address): readonly Step[] {
    return this.#byAddress.get(address) ?? NO_STEPS;
  }

  stepsVia(address: Address): readonly Step[] {
    return this.#byVia.get(address) ?? NO_STEPS;
  }

  /** The managers for whose sake the resource is deleted, and that this run has yet to begin deleting. */
  managersOf(address: Address): Address[] {
    const keepers = this.step(address)?.keepers ?? [];
    return keepers.flatMap(({ address: manager, manages }) => (manages && !this.isTouched(manager) ? manager : []));
  }

  isContent({ id }: Step): boolean {
    return this.#contents.has(id);
  }

  isDone({ id }: Pick<Step, "id">): boolean {
    return this.#done.has(id);
  }

  isTouched(address: Address): boolean {
    return this.#touched.has(address);
  }

  hasBegunIn(cloudName: string): boolean {
    return this.#begunIn.has(cloudName);
  }

  /** It lies in a cluster that has been emptied, and whose API server may therefore be gone. */
  isOutOfSight(address: Address): boolean {
    const { gate } = this.plan.hosted?.find(({ guest }) => guest === cloudNameOf(address)) ?? {};
    return gate !== undefined && this.#done.has(stepId(gate, EMPTIED));
  }

  keeps(address: Address): boolean {
    return this.#kept.has(address);
  }

  isKeptByFlag(address: Address): boolean {
    return this.#kept.get(address) === KEPT_BY_FLAG.reason;
  }

  lacks(what: string): boolean {
    return this.#lacking.has(what);
  }

  /** A call for the step may have had an effect, in this run or an earlier one. Losing a link changes its ends too. */
  begin(id: string): void {
    const step = this.#steps.get(id);
    if (step?.goal !== "deleted" && step?.goal !== TERMINATING) return;
    this.#touched.add(step.address);
    this.#begunIn.add(cloudNameOf(step.address));
    if (step.origin === "link" && step.via) this.#touched.add(step.via);
  }

  finish(id: string): void {
    this.#done.add(id);
    this.begin(id);
  }

  readonly dooms = (address: Address): boolean => this.step(address) !== undefined;
  readonly foresees = (deletion: Address, loss: Address): boolean =>
    this.dooms(loss) || (this.step(deletion)?.cutsOff?.includes(loss) ?? false);
  readonly plannedFor = (address: Address): JsonObject | undefined => this.stepsOn(address)[0]?.data;
}
