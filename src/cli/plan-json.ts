import { InputError, type Plan } from "../index.ts";
import { MAX_STEPS } from "../model/plan-schema.ts";
import { fitsLimit, limitOf } from "./input/files.ts";

function serialised(plan: Plan, indent: number): string | undefined {
  try {
    const text = `${JSON.stringify(plan, undefined, indent)}\n`;
    return fitsLimit(text, "plan") ? text : undefined;
  } catch (error) {
    // It is longer than a string can be.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** A plan as `apply` will read it: indented, unless only the compact form is within the limit. */
export function planJson(plan: Plan): string {
  const text = plan.steps.length <= MAX_STEPS ? (serialised(plan, 2) ?? serialised(plan, 0)) : undefined;
  if (text) return text;
  throw new InputError(
    "too-large",
    `This plan has ${plan.steps.length} steps, and apply reads a saved plan of at most ${MAX_STEPS} steps and ${limitOf("plan")}, so it was not written. ` +
      "Split the selection into smaller plans, or give it straight to teardown apply.",
  );
}
