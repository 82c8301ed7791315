import {
  type Clock,
  InputError,
  type Plan,
  type Reconciled,
  type ReconcileState,
  type TeardownRequest,
} from "../index.ts";
import { digest } from "../model/digest.ts";
import { formatMoment } from "../model/moment.ts";
import { parseRequest } from "../model/request.ts";
import { isCurrent } from "../model/stored-plan.ts";
import type { Engines } from "./engines.ts";
import { Informer, type InformerContext, type Watched } from "./informer.ts";
import { GROUP, type Power } from "./options.ts";
import { checkPowers, withMissingPermits } from "./policy.ts";
import type { Recorder } from "./recorder.ts";
import { AFTER_REJECTION_MS, absenceIn, announce, rejectionOf, type Standing, standingOf } from "./standing.ts";
import type { Opened, StateSlot, States } from "./state/store.ts";
import { progressOf, SPEC_KEYS, summaryOf, type TeardownStatus, withStanding } from "./teardown-status.ts";
import { succeed } from "./teardown-succession.ts";
import type { Handler } from "./worker.ts";

// A plan that waits is made again this often, so that what is approved and run is not an old picture.
const PLAN_LIFE_MS = 5 * 60_000;
// etcd takes 1.5 MiB for the whole object.
const MOST_STATE_BYTES = 900_000;

interface StartConditions {
  readonly requireApproval?: boolean;
  readonly approvedPlan?: string;
  readonly notBefore?: string;
}

interface TeardownObject extends Watched {
  readonly metadata: Watched["metadata"] & { readonly generation?: number };
  readonly spec?: StartConditions & { readonly targets?: readonly string[] };
  readonly status?: TeardownStatus;
}

interface Outcome {
  readonly standing: Standing;
  readonly status: TeardownStatus;
  readonly againMs: number | undefined;
}

function requestIn({
  requireApproval: _,
  approvedPlan: __,
  notBefore,
  ...selection
}: StartConditions): TeardownRequest {
  if (notBefore !== undefined && Number.isNaN(Date.parse(notBefore))) {
    throw new InputError("bad-request", "notBefore is not a time. Write it like 2030-01-31T22:00:00Z.");
  }
  return parseRequest(selection);
}

export interface TeardownContext extends InformerContext {
  readonly record: Recorder;
  readonly engines: Engines;
  readonly states: States;
  readonly permit: readonly Power[];
}

/** Carries out Teardown objects. Each pass stores what it learnt, and only a later one acts on that. */
export class Teardowns implements Handler<TeardownObject> {
  readonly informer: Informer<TeardownObject>;
  readonly #context: TeardownContext;
  readonly #clock: Clock;
  readonly #requireApproval: boolean;

  constructor(context: TeardownContext, requireApproval: boolean) {
    this.informer = new Informer(context, [{ group: GROUP, version: "v1alpha1", plural: "teardowns" }]);
    this.#context = context;
    this.#clock = context.clock;
    this.#requireApproval = requireApproval;
  }

  trigger({ metadata }: TeardownObject): unknown {
    return metadata.generation;
  }

  phase({ status }: TeardownObject): string {
    return status?.phase ?? "New";
  }

  async pass(object: TeardownObject, signal: AbortSignal): Promise<number | undefined> {
    const { metadata, spec, status: before = {} } = object;
    // A finished Teardown must not come back for a namesake.
    if (before.completedAt || metadata.deletionTimestamp) return undefined;
    if (before.startedAt && !(await this.informer.isLatest(object))) return 0;
    const slot = this.#context.states.slot([metadata.uid], MOST_STATE_BYTES);
    const { standing, status, againMs } = await this.#decide(object, slot, signal).catch(
      (error): Outcome => ({ standing: rejectionOf(error, SPEC_KEYS), status: before, againMs: AFTER_REJECTION_MS }),
    );
    const targets = summaryOf(spec?.targets ?? []);
    const after = withStanding({ ...status, targets }, standing, metadata.generation, this.#clock.now());
    signal.throwIfAborted();
    if (digest(after) !== digest(before)) await this.informer.setStatus(object, after);
    if (after.phase !== before.phase || after.planId !== before.planId)
      await announce(this.#context.record, object, standing);
    await slot.tidy(after.state);
    return againMs;
  }

  async #decide(object: TeardownObject, slot: StateSlot, signal: AbortSignal): Promise<Outcome> {
    const { spec = {}, status = {} } = object;
    const { startedAt, plannedAt = "" } = status;
    const opened = await slot.open(status.state).catch((error: unknown) => {
      // Nothing depends on the plan of a Teardown that has not started.
      if (startedAt || !(error instanceof InputError)) throw error;
      return undefined;
    });
    const stored = opened?.isSealed ? opened.state : undefined;
    const request = requestIn(spec);
    checkPowers(request, this.#context.permit);
    if (stored && isCurrent(stored.plan, request)) {
      const current = { ...status, planId: stored.planId };
      const isWaiting = this.#waitFor(spec, current) !== undefined;
      // A target that the plan did not find may have appeared while the plan waited.
      const isFresh =
        this.#clock.now() < Date.parse(plannedAt) + PLAN_LIFE_MS && (isWaiting || stored.plan.absent.length === 0);
      if (startedAt ? isWaiting : isFresh) return this.#startOrWait(spec, current, stored.plan);
    }
    // Once it has started, the stored plan may be all that leads to what is left. Before that it can be dropped.
    const result = await this.#advance(object, request, startedAt ? opened : undefined, signal);
    const now = formatMoment(this.#clock.now());
    const state = result.done ? undefined : result.state ? await slot.pack(result.state) : status.state;
    const next = { ...status, ...progressOf(result), state, completedAt: result.done ? now : undefined };
    if (result.status.reason === "Planned" && result.state)
      return this.#startOrWait(spec, { ...next, plannedAt: now }, result.state.plan);
    const standing = withMissingPermits(standingOf(result, SPEC_KEYS), SPEC_KEYS, this.#context.permit);
    return { standing, status: next, againMs: result.requeueAfterMs };
  }

  async #advance(
    object: TeardownObject,
    request: TeardownRequest,
    opened: Opened | undefined,
    signal: AbortSignal,
  ): Promise<Reconciled> {
    const advance = (asked: TeardownRequest, state?: ReconcileState): Promise<Reconciled> =>
      this.#context.engines.own.advance(object, asked, state, { signal });
    if (opened && !opened.isSealed) return succeed(opened.state, request, advance);
    const result = await advance(request, opened?.state);
    // A plan that took over from an unsealed one keeps the id by which that one was approved.
    if (!opened || !result.state || !isCurrent(opened.state.plan, request)) return result;
    return { ...result, state: { ...result.state, planId: opened.state.planId } };
  }

  #startOrWait(conditions: StartConditions, status: TeardownStatus, plan: Plan): Outcome {
    const wait = this.#waitFor(conditions, status);
    const { phase, message } = wait?.standing ?? { phase: "Planned", message: `Starting plan ${status.planId}.` };
    const standing = { phase, message: `${message}${absenceIn(plan)}` };
    if (wait) return { ...wait, standing, status };
    return {
      standing,
      status: { ...status, startedAt: status.startedAt ?? formatMoment(this.#clock.now()) },
      againMs: 0,
    };
  }

  #waitFor(conditions: StartConditions, { planId }: TeardownStatus): Omit<Outcome, "status"> | undefined {
    const { requireApproval, approvedPlan, notBefore } = conditions;
    if ((requireApproval || this.#requireApproval || approvedPlan !== undefined) && approvedPlan !== planId) {
      const other = approvedPlan === undefined ? "" : "The approved plan is not the current one. ";
      const message = `${other}Review status.plan, then set spec.approvedPlan to "${planId}".`;
      return { standing: { phase: "AwaitingApproval", message }, againMs: PLAN_LIFE_MS };
    }
    const earlyMs = notBefore === undefined ? 0 : Date.parse(notBefore) - this.#clock.now();
    if (earlyMs <= 0) return undefined;
    const standing = { phase: "Scheduled", message: `Waiting until ${notBefore}.` };
    return { standing, againMs: Math.min(earlyMs, PLAN_LIFE_MS) };
  }
}
