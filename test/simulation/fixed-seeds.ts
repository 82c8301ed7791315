/** The seeds that CI runs. */
export const FIXED_SEEDS = Array.from({ length: 500 }, (_, index) => index + 1);
