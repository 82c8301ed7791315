import { z } from "zod";
import { formatAddress, parseAddress } from "./address.ts";
import { InputError } from "./errors.ts";
import { ORIGINS, type Plan, stepId } from "./plan.ts";
import { requestSchema } from "./request.ts";
import type { JsonObject } from "./resource.ts";
import { printable } from "./text.ts";
import { validate } from "./validate.ts";

export const MAX_STEPS = 1_000_000;

const text = z.string();
const optionalText = text.optional();
const texts = z.array(text).optional();
const sizeGiB = z.number().optional();

const stepSchema = z.strictObject({
  id: text,
  address: text,
  goal: text,
  after: z.array(z.strictObject({ step: text, reason: text })),
  origin: z.enum(ORIGINS),
  reason: text,
  via: optionalText,
  matched: z.record(text, text).optional(),
  datesFrom: z.number().min(0).max(8e15).optional(),
  uid: optionalText,
  name: optionalText,
  sizeGiB,
  implicit: z.boolean().optional(),
  disrupts: z.boolean().optional(),
  begun: z.boolean().optional(),
  standby: z.boolean().optional(),
  escalations: texts,
  changes: texts,
  neighbours: texts,
  cutsOff: texts,
  keepers: z
    .array(z.strictObject({ address: text, owns: z.boolean().optional(), manages: z.boolean().optional() }))
    .optional(),
  marks: z.record(text, text).optional(),
  data: (z.record(text, z.unknown()) as z.ZodType<JsonObject>).optional(),
});

const blockers = z.array(
  z.strictObject({ address: text, name: optionalText, code: text, heldBy: optionalText, reason: text, remedy: text }),
);

export const planSchema = z.strictObject({
  version: z.literal(1),
  made: z.strictObject({ at: text, by: text }).optional(),
  request: requestSchema,
  clouds: z.array(z.strictObject({ provider: text, scope: text, id: text, label: text })),
  steps: z.array(stepSchema).max(MAX_STEPS),
  kept: z.array(
    z.strictObject({
      address: text,
      reason: text,
      released: z.boolean().optional(),
      doubted: z.boolean().optional(),
      name: optionalText,
      sizeGiB,
    }),
  ),
  blockers,
  left: blockers.optional(),
  warnings: z.array(z.strictObject({ code: text, message: text, address: optionalText })),
  incomplete: z.array(z.strictObject({ what: text, reason: text })),
  absent: z.array(z.strictObject({ target: text, lookedIn: text, filter: optionalText, nearMisses: texts })),
  halfCut: z.array(z.strictObject({ address: text, uid: text, via: optionalText })).optional(),
  hosted: z
    .array(
      z.strictObject({
        targets: z.array(text),
        accepted: z.array(text).optional(),
        guest: text,
        cluster: text,
        gate: optionalText,
        machines: z.array(text).optional(),
        marks: z.record(text, text).optional(),
      }),
    )
    .optional(),
  names: z.record(text, text).optional(),
  labels: z
    .array(z.strictObject({ address: text, environment: optionalText, owner: optionalText, dueAt: optionalText }))
    .optional(),
}) satisfies z.ZodType<Plan>;

/** Checks a plan that came from a file or another program. Throws InputError. */
export function parsePlan(value: unknown): Plan {
  const version = (value as { version?: unknown } | null | undefined)?.version;
  if (typeof version === "number" && version > 1) {
    throw new InputError(
      "bad-plan",
      `The plan has version ${version}, and this teardown reads version 1. Upgrade teardown.`,
      ["version"],
    );
  }
  const plan = validate(planSchema, value, "plan", Object.keys(planSchema.shape));
  const clouds = new Set(plan.clouds.map(({ provider, scope }) => formatAddress({ provider, scope })));
  const kept = new Set(plan.kept.map(({ address }) => address));
  const earlier = new Set<string>();
  plan.steps.forEach((step, index) => {
    const fail = (key: string, problem: string): InputError =>
      new InputError(
        "bad-plan",
        printable(`The plan is not valid at steps.${index}: ${problem}. Make it again with teardown plan.`),
        ["steps", index, key],
      );
    const { provider, scope, id } = parseAddress(step.address);
    if (id === undefined) throw fail("address", "its address has no id");
    if (!clouds.has(formatAddress({ provider, scope })))
      throw fail("address", "its cloud is not among the plan's clouds");
    if (step.id !== stepId(step.address, step.goal)) throw fail("id", "its id does not match its goal and address");
    if (earlier.has(step.id)) throw fail("id", "it appears twice");
    if (step.goal === "deleted" && kept.has(step.address)) throw fail("address", "it is both deleted and kept");
    // Steps are stored in order, so this rules out cycles too.
    const unknown = step.after.find((edge) => !earlier.has(edge.step));
    if (unknown) throw fail("after", `it waits for ${unknown.step}, which is not an earlier step`);
    earlier.add(step.id);
  });
  return plan;
}
