/** The words of `--include`. */
export const INCLUDES = ["volumes", "addresses", "snapshots", "machines", "data", "pods"] as const;
export type Include = (typeof INCLUDES)[number];
