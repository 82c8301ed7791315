/** The words of `--include`. */
export const INCLUDES = ["volumes", "addresses", "snapshots", "machines", "data", "pods", "hidden"] as const;
export type Include = (typeof INCLUDES)[number];

/** `hidden` selects nothing. It accepts that a deletion may take along what teardown cannot see. */
export function selectingWords(include: readonly Include[] = []): Include[] {
  return include.filter((word) => word !== "hidden");
}
