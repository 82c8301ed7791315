const LAST_MOMENT = Date.UTC(9999, 11, 31, 23, 59, 59);

/** In ISO form, to the second. */
export function formatMoment(at: number): string {
  return new Date(Math.min(at, LAST_MOMENT)).toISOString().replace(/\.\d+Z$/, "Z");
}
