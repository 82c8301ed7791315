import { REACHED } from "../../kit/index.ts";

/** The goal `unlocked`. Every lock in a cluster binds only teardown, so `--unlock` is all that it takes to lift one. */
export const LIFT_OWN_LOCK = { observe: () => REACHED, act: async (): Promise<void> => {} };
