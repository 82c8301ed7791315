import { viewOfPlan } from "../access/view.ts";
import { progressOf } from "../discovery/progress.ts";
import { idOf, parseAddress } from "../model/address.ts";
import type { StepRecord } from "../model/api.ts";
import { backoffMs } from "../model/backoff.ts";
import { CloudError, hasClass } from "../model/cloud-error.ts";
import type { StuckStep } from "../model/events.ts";
import { TERMINATING } from "../model/facts.ts";
import type { Hold } from "../model/hold.ts";
import { PLAN_AGAIN } from "../model/hold.ts";
import { RETAINED_MARK } from "../model/mark-keys.ts";
import type { Plan, Step } from "../model/plan.ts";
import type { Cleared, Escalation, Goal, Observation } from "../model/provider.ts";
import type { ResourceRef, Tombstone } from "../model/resource.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { asSentence } from "../model/text.ts";
import { NAMESAKE } from "../planner/rules/changes.ts";
import type { Refusal, Verdict } from "./check.ts";
import { decide, isOutOfPatience } from "./decide.ts";
import { holdOfError, unseenBy } from "./holds.ts";
import type { Lane } from "./lane.ts";
import { retryLookMs } from "./observer.ts";
import type { Shared } from "./shared.ts";
import { about } from "./step-events.ts";
import type { Next, StepWork } from "./step-machine.ts";
import { StepStatus } from "./step-status.ts";

const BACKOFF_CAP_MS = 10_000;
// A stale read can look like drift or like a dead end. Only what is still there after this long is believed.
const SECOND_LOOK_MS = 1000;

function deletesCluster({ request }: Plan): boolean {
  return request.targets.some((target) => parseAddress(target).kind === "cluster");
}

function untagged(address: string, hold: Hold): Hold {
  return {
    ...hold,
    reason: `its owner asks to keep it, but a later run would delete it without a tag, which was refused: ${hold.reason}`,
    remedy: `${asSentence(hold.remedy)} Or add --keep ${address} to this run and to any later one.`,
  };
}

/** One step's dealings with its cloud. The machine says when; this says how. */
export class StepRun implements StepWork {
  readonly step: Step;
  readonly mayWait: boolean;
  readonly status: StepStatus;
  record: StepRecord;
  /** Its call was thrown back unsent, so it still counts among those that are on their way to one. */
  isQueueing = false;
  readonly #shared: Shared;
  readonly #lane: Lane;
  readonly #goal: Goal;
  readonly #ref: ResourceRef;
  #seen: Seen | undefined;
  #readAt = 0;
  #doubted = false;
  /** The rules refused it, and have not allowed it since. */
  #wasRefused = false;

  constructor(step: Step, lane: Lane, shared: Shared, record: StepRecord | undefined) {
    this.step = step;
    this.mayWait = shared.mayWait;
    this.record = record ?? { startedAt: shared.clock.now(), attempts: 0, failures: 0, rung: 0 };
    this.status = new StepStatus(step, shared);
    this.#shared = shared;
    this.#lane = lane;
    this.#goal = lane.goalOf(step);
    this.#ref = { id: idOf(step.address), planned: step.data ?? {} };
  }

  async look(): Promise<Next> {
    this.isQueueing = false;
    try {
      if (this.step.goal === "freed" || this.#goal.watch) return await this.#watch();
      const { cloud, kind } = this.#lane.place;
      this.#readAt = this.#shared.clock.now();
      const answer = (await cloud.readSurely(kind, [this.#ref], this.#shared.view)).get(this.#ref.id);
      if (!isSeen(answer) && this.step.origin === "required" && this.step.goal !== "deleted") {
        // A machine that is gone was not thereby stopped. Whoever asked for that must say whether it will do.
        const { refusal } = await this.#lane.check.ask({ step: this.step }, this.#readAt);
        if (refusal) return this.#refuse(refusal);
      }
      const next = this.#judge(answer);
      const newcomer = next === "wait" ? await this.#newcomerHoldingIt() : undefined;
      return newcomer ? this.#refuse(newcomer) : next;
    } catch (error) {
      return this.#failed(error);
    }
  }

  act(): Promise<Next> {
    return this.#change(undefined);
  }

  escalate(): Promise<Next> {
    return this.#change(this.#nextRung());
  }

  confirm(): Promise<Next> {
    return new Promise((resolve) => {
      const settle = (next: Next): number | undefined => {
        if (next === "wait") return this.nextLookMs();
        if (next === "finish" && this.record.actedAt !== undefined) this.#lane.pace.learn(this.#waitedMs());
        // A watch may lag, so a change begins with a look of its own.
        resolve(next === "act" || next === "escalate" ? "back-off" : next);
        return undefined;
      };
      const failed = (error: unknown): number | undefined => {
        const retryMs = retryLookMs(error);
        if (retryMs === undefined || this.#isOutOfPatience()) return settle(this.#failed(error));
        this.status.announce(holdOfError(error), this.record);
        return retryMs;
      };
      const seen = (answer: Seen | Tombstone): number | undefined => {
        try {
          return settle(this.#judge(answer));
        } catch (error) {
          return failed(error);
        }
      };
      this.#lane.observer.watch({ ref: this.#ref, seen, failed }, this.nextLookMs());
    });
  }

  backoffMs(): number {
    return Math.max(0, (this.record.notBefore ?? 0) - this.#shared.clock.now());
  }

  nextLookMs(): number {
    return this.backoffMs() || this.#lane.pace.nextLookMs(this.#waitedMs());
  }

  /** Why it has not finished, as far as is known. */
  diagnosis(): StuckStep {
    const resource = this.#seen?.resource;
    return this.status.diagnosis(this.record, {
      status: resource?.status,
      hasRung: this.#nextRung() !== undefined,
      native: () => resource && this.#goal.native?.(resource, this.#lane.place.cloud.scope),
    });
  }

  async #watch(): Promise<Next> {
    const { view, index } = this.#shared;
    const { place } = this.#lane;
    const progress = this.#goal.watch
      ? await this.#goal.watch(this.#ref, place.cloud.context(viewOfPlan(index.plan, "wait")))
      : await progressOf(place, { ...this.#ref, uid: this.step.uid }, view);
    if (progress.state === "reached") return "finish";
    if (progress.state === "stuck") return this.#stop(progress.hold);
    this.status.hold = progress.state === "held" ? progress.hold : undefined;
    this.status.detail = progress.state === "moving" ? progress.detail : undefined;
    this.#doubted = false;
    this.status.announce(this.status.hold, this.record);
    return this.#isOutOfPatience() ? "give-up" : this.#backOff(Math.max(SECOND_LOOK_MS, this.#waitedMs() / 20));
  }

  // What came after the plan will not let go, so there is no point in waiting for it.
  async #newcomerHoldingIt(): Promise<Refusal | undefined> {
    const { index } = this.#shared;
    const holder = this.status.hold?.heldBy;
    if (!holder || !this.#seen || index.dooms(holder) || this.record.attempts > 0) return undefined;
    const { refusal } = await this.#askRules(this.#seen);
    return refusal?.hold.code === "newcomer" && refusal.hold.heldBy === holder ? refusal : undefined;
  }

  async #askRules(seen: Seen): Promise<Verdict> {
    const refusal = this.#shared.refusals.get(this.step.id);
    return refusal ? { refusal } : this.#lane.check.ask({ step: this.step, seen }, this.#readAt);
  }

  #judge(answer: Seen | Tombstone | undefined): Next {
    if (!isSeen(answer)) return this.#foundGone();
    if (answer.resource.uid !== this.step.uid) {
      // What we planned on is gone. That is success, unless the user chose it and someone else has replaced it.
      const isDeletion = this.step.goal === "deleted" || this.#goal.servesDeletion;
      const chosen = this.step.origin === "named" || this.step.origin === "filter" || !isDeletion;
      const wasAsked = this.record.attempts > 0 || this.#shared.index.step(this.step.address, TERMINATING);
      if (!chosen || (isDeletion && wasAsked)) return "finish";
      return this.#stop({ ...NAMESAKE, remedy: PLAN_AGAIN });
    }
    const { view, clock } = this.#shared;
    this.#seen = { ...answer, resource: { ...answer.resource, planned: this.#ref.planned } };
    const observation: Observation = this.#goal.observe?.(this.#seen.resource, view.options) ?? { state: "ready" };
    if ("hold" in observation) this.status.hold = observation.hold;
    else if (observation.state !== "ready" || this.record.failures === 0) this.status.hold = undefined;
    this.status.detail = observation.state === "moving" ? observation.detail : undefined;
    const policy = {
      force: view.options.force,
      forceAfterMs: view.options.forceAfterMs,
      standby: this.step.standby ?? false,
      hasRung: this.#nextRung() !== undefined,
      typicalMs: this.#lane.typicalMs,
      patienceMs: this.#goal.patienceMs,
    };
    const move = decide(observation, this.record, policy, clock.now());
    if (move === "give-up" && observation.state === "stuck") return this.#stop(observation.hold);
    if (move === "wait") this.status.announce(this.status.hold, this.record);
    return move;
  }

  #foundGone(): Next {
    const { goal, address } = this.step;
    if (goal === "snapshotted" && this.record.actedAt === undefined) {
      const message = `${address} is already gone, so this run has taken no snapshot of it.`;
      this.#shared.emit({ type: "warning", at: this.#shared.clock.now(), message, address });
    }
    return "finish";
  }

  async #change(escalation: Escalation | undefined): Promise<Next> {
    const { clock, view, index, emit, defer, beforeChange } = this.#shared;
    if (!this.#seen) return "back-off";
    const { attempts } = this.record;
    let isAllowed = false;
    try {
      const { refusal, isOld, reread, unmet = [] } = await this.#askRules(this.#seen);
      if (refusal) return this.#refuse(refusal);
      if (isOld || (reread && !this.#stillCallsFor(escalation, reread))) return this.#backOff(0);
      const seen = this.#seen;
      if (this.#wasRefused) {
        // Of two looks that disagree, either may be the stale one, so a third decides.
        this.#wasRefused = false;
        return this.#backOff(SECOND_LOOK_MS);
      }
      if (attempts === 0 && defer(this.step, unmet)) return "defer";
      isAllowed = true;
      const attempt = attempts + 1;
      emit({ type: "step-acting", ...about(this.step, clock), attempt, forced: escalation?.describe });
      await beforeChange();
      this.record = { ...this.record, attempts: attempt };
      const context = this.#lane.place.cloud.context(view);
      const cleared = this.#goal.clear && !escalation ? await this.#goal.clear(seen.resource, context) : undefined;
      if (cleared) return this.#progressed(cleared);
      const change = escalation
        ? escalation.act(seen.resource, context, this.#shared.index.foresees)
        : this.#goal.act(seen.resource, context);
      await change.catch((error) => {
        // Even the API's own "not found" is confirmed by a look.
        if (!hasClass(error, "gone") || this.#goal.provedByAct) throw error;
      });
    } catch (error) {
      // Only a call that went unanswered may have had an effect.
      if (isAllowed && hasClass(error, "transient")) index.begin(this.step.id);
      // A rung that the cloud refuses has been tried, and the next may still work.
      if (escalation && hasClass(error, "blocked")) this.#climbed(escalation);
      // The wait before force begins with a gentle call that the cloud took up, which a throttled one is not.
      if (isAllowed && !escalation && hasClass(error, "blocked", "transient"))
        this.record = { ...this.record, firstActedAt: this.record.firstActedAt ?? clock.now() };
      const next = this.#failed(error);
      if (this.isQueueing && this.mayWait) this.record = { ...this.record, attempts };
      const lacksAccess = hasClass(error, "forbidden", "unauthenticated", "throttled", "transient") && !error.hold;
      if (isAllowed && !escalation && lacksAccess) this.status.blameAccess();
      return next;
    }
    index.begin(this.step.id);
    if (this.#goal.provedByAct) return "finish";
    const now = clock.now();
    this.status.hold = undefined;
    this.#doubted = false;
    this.record = { ...this.record, failures: 0, notBefore: undefined };
    if (escalation) this.#climbed(escalation);
    else this.record = { ...this.record, actedAt: now, firstActedAt: this.record.firstActedAt ?? now };
    return "wait";
  }

  #stillCallsFor(escalation: Escalation | undefined, reread: Seen): boolean {
    const move = this.#judge(reread);
    return escalation ? move === "escalate" && this.#nextRung() === escalation : move === "act";
  }

  #progressed(cleared: Cleared): Next {
    const { clock, index } = this.#shared;
    index.begin(this.step.id);
    this.status.announceCleared(cleared);
    // Patience is for a step that gets nowhere, so it starts anew.
    this.record = { ...this.record, startedAt: clock.now(), failures: 0 };
    return this.#backOff(0);
  }

  #climbed(escalation: Escalation): void {
    const rung = (this.#goal.escalations?.indexOf(escalation) ?? 0) + 1;
    const forced = [...(this.record.forced ?? []), escalation.describe];
    this.record = { ...this.record, rung, forced, forcedAt: this.#shared.clock.now() };
  }

  #failed(error: unknown): Next {
    const { clock, random, view, index, emit } = this.#shared;
    const known = error instanceof CloudError ? error : undefined;
    this.isQueueing = known?.code === "api-share";
    if (known && this.isQueueing) return this.#backOff(known.retryAfterMs ?? 0);
    const failures = this.record.failures + 1;
    this.record = { ...this.record, failures };
    const hold = holdOfError(error, unseenBy(index.plan, this.#lane.place.cloud.provider));
    const passing = hasClass(known, "throttled", "transient", "blocked");
    // A fault that may pass, or a login that can be renewed, is no reason to go on without a mark.
    if (this.step.goal === "marked" && !hasClass(known, "throttled", "transient", "unauthenticated")) {
      const isRetained = this.step.marks?.[RETAINED_MARK] !== undefined;
      // A cluster's own command would delete it, if that were run again.
      if (isRetained && deletesCluster(index.plan)) return this.#stop(untagged(this.step.address, hold));
      const risk = isRetained
        ? "It stays, but pass --keep for it if you later delete its cluster"
        : "If this run is interrupted, only a run that has this run's journal can find the resource again";
      const message = `Could not tag ${this.step.address}. ${risk}: ${hold.reason}`;
      emit({ type: "warning", at: clock.now(), message, address: this.step.address });
      return "finish";
    }
    if (!passing) return this.#stop(hold);
    if (known?.errorClass === "blocked") this.#doubted = false;
    this.status.hold = hold;
    this.status.announce(hold, this.record);
    const mayStillForce = view.options.force && hasClass(known, "blocked") && this.#nextRung() !== undefined;
    const next = this.#backOff(backoffMs(failures, BACKOFF_CAP_MS, random, known?.retryAfterMs));
    return this.#isOutOfPatience() && !mayStillForce ? "give-up" : next;
  }

  #refuse(refusal: Refusal): Next {
    this.status.refusal = refusal;
    this.#wasRefused = true;
    return this.#stop(refusal.hold);
  }

  #stop(hold: Hold): Next {
    this.status.hold = hold;
    if (this.#doubted || !this.mayWait) return "give-up";
    this.#doubted = true;
    return this.#backOff(SECOND_LOOK_MS);
  }

  #backOff(delayMs: number): Next {
    this.record = { ...this.record, notBefore: this.#shared.clock.now() + delayMs };
    return "back-off";
  }

  #nextRung(): Escalation | undefined {
    const resource = this.#seen?.resource;
    if (!resource) return undefined;
    const applies = (rung: Escalation): boolean =>
      rung.concerns?.(resource) !== false && (rung.applies?.(resource, this.#shared.index.dooms) ?? true);
    return this.#goal.escalations?.slice(this.record.rung).find(applies);
  }

  #waitedMs(): number {
    const { actedAt = 0, forcedAt = 0, startedAt } = this.record;
    return this.#shared.clock.now() - Math.max(actedAt, forcedAt, startedAt);
  }

  #isOutOfPatience(): boolean {
    return isOutOfPatience(this.record, this.#goal.patienceMs, this.#shared.clock.now());
  }
}
