import type { Condition } from "../../providers/kubernetes/operator/index.ts";
import type { Plan, Reconciled } from "../index.ts";
import { type Dialect, REQUEST_KEYS, reword, rewordAll } from "../model/dialect.ts";
import type { Hold } from "../model/hold.ts";
import { printable } from "../model/text.ts";
import { conditionOf, isStalled, type Standing } from "./standing.ts";

const MOST_STEPS_SHOWN = 500;
const MOST_NOTES_SHOWN = 50;
const MOST_COLUMN_LENGTH = 80;

/** Advice for whoever writes a Teardown. */
export const SPEC_KEYS: Dialect = {
  setting: (key, value) => `spec.${REQUEST_KEYS.setting(key, value)}`,
  another: "another Teardown",
  retry: "let the operator try again",
  afresh: "Delete this Teardown and create it again to make a new plan",
};

interface Obstacle extends Hold {
  readonly address: string;
}

/** As deploy/crd.yaml describes it. */
export interface TeardownStatus extends Partial<Standing> {
  readonly observedGeneration?: number;
  readonly conditions?: readonly (Condition & { readonly observedGeneration?: number })[];
  readonly targets?: string;
  readonly planId?: string;
  readonly plan?: object;
  readonly steps?: number;
  readonly stepsDone?: number;
  readonly deletions?: number;
  readonly deleted?: number;
  readonly obstacles?: readonly Obstacle[];
  readonly plannedAt?: string;
  readonly startedAt?: string;
  readonly completedAt?: string;
  readonly state?: string;
}

function outlineOf({ clouds, steps, kept, warnings, incomplete, absent }: Plan): object {
  const gaps = incomplete.map(({ what, reason }) => `${what} could not be listed: ${reason}`);
  return {
    clouds: clouds.map(({ provider, scope, id, label }) => ({ provider, scope, id, label })),
    steps: steps.slice(0, MOST_STEPS_SHOWN).map(({ goal, address, name, reason }) => ({ goal, address, name, reason })),
    omittedSteps: Math.max(0, steps.length - MOST_STEPS_SHOWN),
    notFound: absent.slice(0, MOST_NOTES_SHOWN).map(({ target, lookedIn }) => ({ target, lookedIn })),
    kept: kept.slice(0, MOST_NOTES_SHOWN).map(({ address, name, reason }) => ({ address, name, reason })),
    warnings: [...gaps, ...warnings.map(({ message }) => reword(message, SPEC_KEYS))].slice(0, MOST_NOTES_SHOWN),
  };
}

/** For a column of `kubectl get`. */
export function summaryOf([first = "", ...others]: readonly string[]): string {
  const shown = first.length > MOST_COLUMN_LENGTH ? `${first.slice(0, MOST_COLUMN_LENGTH)}...` : first;
  return printable(others.length > 0 ? `${shown} and ${others.length} more` : shown);
}

/** The fields that one call of `reconcile` settles, but for the state. */
export function progressOf({ state, status }: Reconciled): TeardownStatus {
  if (!state) return {};
  const obstacles = [...status.blockers, ...status.stuck]
    .slice(0, MOST_NOTES_SHOWN)
    .map(({ address, code, reason, remedy, heldBy }) => ({ address, code, reason, remedy, heldBy }));
  const deletions = state.plan.steps.flatMap(({ goal }, position) => (goal === "deleted" ? position : []));
  return {
    planId: state.planId,
    plan: rewordAll(outlineOf(state.plan), SPEC_KEYS),
    steps: status.steps,
    stepsDone: status.stepsDone,
    deletions: deletions.length,
    deleted: deletions.filter((position) => state.progress[position] === true).length,
    obstacles: rewordAll(obstacles, SPEC_KEYS),
  };
}

export function withStanding(
  status: TeardownStatus,
  standing: Standing,
  observedGeneration: number | undefined,
  now: number,
): TeardownStatus {
  const { phase, message } = standing;
  const conditions = Object.entries({ Complete: phase === "Done", Stalled: isStalled(phase) }).map(([type, holds]) => ({
    ...conditionOf(type, holds, standing, status.conditions, now),
    observedGeneration,
  }));
  return { ...status, phase, message, observedGeneration, conditions };
}
