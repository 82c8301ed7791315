import type { Address } from "./address.ts";

/** Why something cannot go now. */
export interface Hold {
  /** Stable, in kebab case, for scripts. */
  readonly code: string;
  readonly reason: string;
  /** What to do or run next. Build commands with `command()`. */
  readonly remedy: string;
  readonly heldBy?: Address;
}

/** The code of a cause that is no fault: the resource is healthy, and nobody has deleted it. */
export const NOT_DELETED = "not-deleted";

/** The remedy for drift. */
export const PLAN_AGAIN = "Plan again to see what has changed, and apply that plan if it is what you want.";
