import { z } from "zod";
import type { ReconcileState } from "../model/api.ts";
import { planIdOf } from "../model/plan-id.ts";
import { parsePlan } from "../model/plan-schema.ts";
import { validate } from "../model/validate.ts";

const time = z.number().optional();
const recordSchema = z.strictObject({
  startedAt: z.number(),
  attempts: z.int(),
  failures: z.int(),
  firstActedAt: time,
  actedAt: time,
  rung: z.int(),
  forced: z.array(z.string()).optional(),
  forcedAt: time,
  notBefore: time,
});

const stateSchema = z.strictObject({
  version: z.literal(1),
  planId: z.string(),
  plan: z.unknown(),
  progress: z.record(z.string(), z.union([z.literal(true), recordSchema])),
});

export function parseReconcileState(value: unknown): ReconcileState {
  const { version, plan: stored, progress } = validate(stateSchema, value, "state");
  const plan = parsePlan(stored);
  // Worked out again, so that an approval by id cannot be kept for a plan that was edited.
  return { version, planId: planIdOf(plan), plan, progress };
}
