import { digest } from "./digest.ts";
import type { Plan } from "./plan.ts";

/** Covers what the plan would do, and not how it is worded. */
export function planIdOf({ request, clouds, steps }: Plan): string {
  return digest([request, clouds.map(({ id }) => id), steps.map(({ id, uid }) => [id, uid ?? ""])]);
}
