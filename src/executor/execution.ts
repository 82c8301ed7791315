import { type Actor, createActor } from "xstate";
import type { Clouds } from "../access/clouds.ts";
import { checkStepsAllowed } from "../access/guards.ts";
import { viewOfPlan } from "../access/view.ts";
import { RecentInspections } from "../discovery/recent-inspections.ts";
import { placeKey } from "../model/address.ts";
import { keepingFlags } from "../model/advice.ts";
import type { StepRecord } from "../model/api.ts";
import { obtain } from "../model/collections.ts";
import { TeardownError } from "../model/errors.ts";
import type { RunEvent, StuckStep } from "../model/events.ts";
import type { Plan, Step } from "../model/plan.ts";
import { PlanIndex } from "../planner/plan-index.ts";
import { Check, type Refusal } from "./check.ts";
import { holdOfError, stuckStep } from "./holds.ts";
import { Lane } from "./lane.ts";
import { logIn } from "./log-in.ts";
import { Observer } from "./observer.ts";
import type { Shared } from "./shared.ts";
import { about } from "./step-events.ts";
import { stepMachine } from "./step-machine.ts";
import { StepRun } from "./step-run.ts";
import { WaitingSteps } from "./waiting-steps.ts";

export interface Hooks {
  emit(event: RunEvent): void;
  /** Resolves once what was emitted so far is safely stored. */
  persist(): Promise<void>;
}

const laneKey = ({ address, goal }: Step): string => `${placeKey(address)} ${goal}`;

/** Runs a plan's steps, each the moment its own predecessors are confirmed. `apply` and `reconcile` both use it. */
export class Execution {
  readonly index: PlanIndex;
  readonly lanes = new Map<string, Lane>();
  /** Steps that have begun and not finished, by id. */
  readonly unfinished = new Map<string, StepRun>();
  /** Steps that a check of the whole plan has already refused, by id. */
  readonly refusals = new Map<string, Refusal>();
  readonly shared: Shared;
  readonly #clouds: Clouds;
  readonly #givenUp = new Map<string, { readonly own: StuckStep; readonly cause: StuckStep | undefined }>();
  readonly #observers = new Map<string, Observer>();
  readonly #actors = new Set<Actor<typeof stepMachine>>();
  readonly #waiting: WaitingSteps;
  readonly #gatherTimers = new Map<Lane, unknown>();
  /** Under `reconcile`, the lanes that have used up their rate limit in this pass. */
  readonly #spent = new Set<Lane>();
  #records: ReadonlyMap<string, StepRecord> = new Map();
  #stopped = false;
  #finish = (): void => {};

  constructor(plan: Plan, clouds: Clouds, hooks: Hooks) {
    const view = viewOfPlan(plan, "check");
    this.index = new PlanIndex(plan);
    this.#clouds = clouds;
    this.#waiting = new WaitingSteps(this.index);
    const { providers, sharedFlags } = clouds.settings;
    const isTarget = (address: string): boolean =>
      this.index.stepsOn(address).some(({ origin }) => ["named", "filter", "cure"].includes(origin));
    const stepsVia = this.index.stepsVia.bind(this.index);
    this.shared = {
      clock: clouds.clock,
      random: clouds.settings.random,
      view,
      index: this.index,
      refusals: this.refusals,
      advise: (hold) => keepingFlags(hold, { request: plan.request, providers, sharedFlags, isTarget, stepsVia }),
      mayWait: clouds.mayWait,
      emit: (event) => void (this.#stopped || hooks.emit(event)),
      defer: (step, edges) => this.#defer(step, edges),
      beforeChange: async () => {
        await hooks.persist();
        if (this.#stopped) throw new TeardownError("cancelled", "The run has been stopped.");
      },
    };
  }

  /** Logs in, and makes sure that these are the clouds that the plan was made for. Changes nothing. */
  async prepare(): Promise<void> {
    const { clouds, steps } = this.index.plan;
    const recent = new RecentInspections(this.shared.clock);
    const waiting = viewOfPlan(this.index.plan, "wait");
    const refill = (): void => {
      for (const lane of this.lanes.values()) this.#fill(lane);
    };
    await Promise.all(clouds.map((planned) => logIn(this.#clouds, planned, this.index, this.shared.view)));
    checkStepsAllowed(this.#clouds.settings, this.index.plan);
    for (const step of steps) {
      if (this.lanes.has(laneKey(step)) || this.index.isOutOfSight(step.address)) continue;
      const place = await this.#clouds.place(step.address);
      const check = new Check(this.#clouds, this.shared.view, this.index, recent);
      const watch = (): Observer => new Observer(place, waiting, this.shared.clock, refill);
      const observer = obtain(this.#observers, placeKey(step.address), watch);
      this.lanes.set(laneKey(step), new Lane(place, step.goal, check, observer));
    }
  }

  /** What could not finish. A step that is stopped only because another is, is reported as that other. */
  get stuck(): StuckStep[] {
    const byStep = new Map<string, StuckStep>();
    for (const { own, cause } of this.#givenUp.values()) {
      const root = cause && !this.index.isDone({ id: cause.step }) ? cause : own;
      if (root === own || !byStep.has(root.step)) byStep.set(root.step, root);
    }
    return [...byStep.values()];
  }

  /** The steps that have begun, and have neither finished nor given up. */
  get underWay(): StepRun[] {
    const reported = new Set(this.stuck.map(({ step }) => step));
    return [...this.unfinished.values()].filter(({ step: { id } }) => !this.#givenUp.has(id) && !reported.has(id));
  }

  laneOf(step: Step): Lane {
    return this.lanes.get(laneKey(step)) as Lane;
  }

  /** Resolves when no step can go further, or on `stop`. Steps that are done or withheld are passed over. */
  run(records: ReadonlyMap<string, StepRecord> = new Map(), isWithheld?: (step: Step) => boolean): Promise<void> {
    this.#records = records;
    const steps = this.index.plan.steps.filter((step) => !this.index.isDone(step) && !isWithheld?.(step));
    for (const [id, { actedAt, forcedAt }] of records) if ((actedAt ?? forcedAt) !== undefined) this.index.begin(id);
    const ready = this.#waiting.load(steps, (step) => this.laneOf(step).typicalMs);
    return new Promise((resolve) => {
      this.#finish = resolve;
      this.#enqueue(ready.reverse());
      if (this.#stopped || this.#actors.size === 0) resolve();
    });
  }

  nudge(place: string): void {
    this.#observers.get(place)?.nudge();
  }

  /** No call is begun after this. */
  stop(): void {
    this.#stopped = true;
    for (const actor of this.#actors) actor.stop();
    for (const observer of this.#observers.values()) observer.stop();
    for (const timer of this.#gatherTimers.values()) this.shared.clock.clearTimeout(timer);
    this.#finish();
  }

  #defer(step: Step, edges: Step["after"]): boolean {
    const first = this.#waiting.defer(step, edges);
    if (!first) return false;
    this.unfinished.delete(step.id);
    this.shared.emit({ type: "step-waiting", ...about(step, this.shared.clock), reason: first.reason });
    return true;
  }

  #enqueue(steps: readonly Step[], feeder?: Lane): void {
    const lanes = new Set<Lane>();
    for (const step of steps) {
      const lane = this.laneOf(step);
      if (this.#spent.has(lane) && !this.#records.has(step.id)) continue;
      lane.enqueue(step, this.#waiting.priorityOf(step), feeder);
      lanes.add(lane);
    }
    for (const lane of lanes) this.#fill(lane);
  }

  #fill(lane: Lane): void {
    if (this.#stopped) return;
    const { clock, mayWait } = this.shared;
    const gatherMs = mayWait ? lane.gatherMs : 0;
    if (gatherMs > 0) obtain(this.#gatherTimers, lane, () => clock.setTimeout(() => this.#admit(lane), gatherMs));
    else this.#admit(lane);
  }

  #admit(lane: Lane): void {
    if (this.#gatherTimers.has(lane)) this.shared.clock.clearTimeout(this.#gatherTimers.get(lane));
    this.#gatherTimers.delete(lane);
    for (const step of lane.admit()) this.#start(step, lane);
  }

  // Actors are roots, dropped when done: as children of one parent they would cost quadratic time.
  #start(step: Step, lane: Lane): void {
    const { clock, emit } = this.shared;
    const { id } = step;
    const record = this.#records.get(id);
    const observer = lane.observer;
    const run = new StepRun(step, lane, this.shared, record);
    const actor = createActor(stepMachine, { input: run, clock });
    let admittedAt: number | undefined = clock.now();
    observer.coming++;
    lane.running++;
    const leaveLane = (): void => {
      if (admittedAt === undefined) return;
      observer.coming--;
      lane.leave(clock.now() - admittedAt);
      admittedAt = undefined;
      this.#fill(lane);
    };
    const end = (stuck: StuckStep | undefined): void => {
      this.#actors.delete(actor);
      lane.running--;
      if (run.isQueueing && !run.mayWait) this.#spend(lane);
      leaveLane();
      if (stuck) {
        const { code, reason, remedy, heldBy } = stuck;
        this.#givenUp.set(id, { own: stuck, cause: run.status.cause });
        emit({ type: "step-stuck", ...about(step, clock), hold: { code, reason, remedy, heldBy } });
      }
      // With nothing under way, no more can join the steps that are gathering.
      for (const each of [...this.#gatherTimers.keys()]) {
        if (this.#actors.size === 0) this.#admit(each);
        else this.#fill(each);
      }
      if (this.#actors.size === 0) this.#finish();
    };
    actor.subscribe({
      next: ({ value, status }) => {
        if (value === "done") this.#done(run, lane);
        if (status === "done") end(value === "stuck" ? run.diagnosis() : undefined);
        else if (value === "confirming" || (value === "backoff" && !run.isQueueing)) leaveLane();
      },
      error: (error) => end(stuckStep(step, holdOfError(error))),
    });
    this.#actors.add(actor);
    this.unfinished.set(id, run);
    if (!record) emit({ type: "step-started", ...about(step, clock) });
    actor.start();
  }

  // Its new steps would only be read, checked and thrown back too, in every pass, which costs quadratic time.
  #spend(lane: Lane): void {
    if (!this.#spent.has(lane)) lane.keepReady(({ id }) => this.#records.has(id));
    this.#spent.add(lane);
  }

  #done({ step, record }: StepRun, lane: Lane): void {
    this.index.finish(step.id);
    this.unfinished.delete(step.id);
    this.shared.emit({ type: "step-done", ...about(step, this.shared.clock), acted: record.attempts > 0 });
    this.#enqueue(this.#waiting.releasedBy(step), lane);
  }
}
