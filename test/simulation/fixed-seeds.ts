/** From here on, each seed runs `free`. */
export const FIRST_FREE_SEED = 1_000_001;
/** From here on, each seed runs a sweep. */
export const FIRST_SWEEP_SEED = 2_000_001;

const seedsFrom = (first: number, length: number) => Array.from({ length }, (_, index) => first + index);

/** The seeds that CI runs. */
export const FIXED_SEEDS = seedsFrom(1, 500);
export const FIXED_FREE_SEEDS = seedsFrom(FIRST_FREE_SEED, 100);
export const FIXED_SWEEP_SEEDS = seedsFrom(FIRST_SWEEP_SEED, 20);
