/** One line of the table. */
export interface Row {
  measure: string;
  ours: string;
  beside?: string;
  /** Absent on a row that only informs. */
  goal?: { text: string; met: boolean };
}

export interface Settings {
  seeds: number;
}

export type Part = (settings: Settings) => Promise<Row[]>;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

export const count = (value: number): string => Math.round(value).toLocaleString("en-US");
export const seconds = (ms: number): string => `${ms < 99_950 ? (ms / 1000).toFixed(1) : count(ms / 1000)} s`;
export const times = (ratio: number): string => `${ratio.toFixed(ratio < 10 ? 2 : 1)}×`;

export function formatTable(rows: readonly Row[]): string {
  const lines = rows.map(({ measure, ours, beside = "", goal }) => [
    measure,
    ours,
    beside,
    goal ? `${goal.text}: ${goal.met ? "met" : "**missed**"}` : "",
  ]);
  const head = [["Measure", "teardown", "Beside it", "Goal"], Array(4).fill("---")];
  return [...head, ...lines].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
