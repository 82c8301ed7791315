import { formatAddress, idOf } from "../../model/address.ts";
import type { PlanCloud } from "../../model/plan.ts";

export interface Named {
  readonly address: string;
  readonly name?: string;
}

/** A scope holds no raw colon or slash, so the first of each bounds the kind. */
export function kindOf(address: string): string {
  return /:([^/]*)/.exec(address)?.[1] ?? address;
}

/** `server worker-3`, or the kind and the id of what has no name. Not yet printable. */
export function labelOf({ address, name }: Named): string {
  return `${kindOf(address)} ${name || idOf(address)}`;
}

export function cloudName({ provider, scope }: PlanCloud): string {
  return formatAddress({ provider, scope });
}

export function describeCloud(cloud: PlanCloud): string {
  return `${cloudName(cloud)} (${cloud.label})`;
}

export function totalSize(items: readonly { readonly sizeGiB?: number }[]): number {
  return items.reduce((sum, { sizeGiB = 0 }) => sum + sizeGiB, 0);
}

const VERBS: ReadonlyMap<string, readonly [toDo: string, doing: string, done?: string]> = new Map([
  ["deleted", ["delete", "deleting"]],
  ["drained", ["drain", "draining"]],
  ["cordoned", ["cordon", "cordoning"]],
  ["queued", ["queue", "queueing"]],
  ["admitted", ["start work on", "starting work on", "started work on"]],
  ["settled", ["see workloads move off", "waiting for workloads to move off", "saw workloads move off"]],
  ["fenced", ["fence the machine of", "fencing the machine of", "fenced the machine of"]],
  ["tainted", ["taint", "tainting"]],
  ["annotated", ["annotate", "annotating"]],
  ["released", ["release", "releasing"]],
  ["stopped", ["stop", "stopping"]],
  ["preserved", ["preserve", "preserving"]],
  ["unlocked", ["unlock", "unlocking"]],
  ["snapshotted", ["snapshot", "snapshotting"]],
  ["freed", ["free", "freeing"]],
  ["emptied", ["empty", "emptying"]],
  ["restored", ["restore", "restoring"]],
  ["terminating", ["begin to delete", "beginning to delete", "began to delete"]],
  ["finalized", ["finalize", "finalizing"]],
  ["unfinalized", ["drop the finalizer of", "dropping the finalizer of", "dropped the finalizer of"]],
  ["marked", ["mark", "marking"]],
]);

/** `delete server a`. A provider may add goals, and those read as `get server a <goal>`. */
export function toDo(goal: string, what: string): string {
  const verb = VERBS.get(goal)?.[0];
  return verb ? `${verb} ${what}` : `get ${what} ${goal}`;
}

export function doing(goal: string, what: string): string {
  const verb = VERBS.get(goal)?.[1];
  return verb ? `${verb} ${what}` : `getting ${what} ${goal}`;
}

export function done(goal: string, what: string): string {
  return `${VERBS.get(goal)?.[2] ?? goal} ${what}`;
}

/** Lines up the columns of rows that are already printable. The last column may be any length. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const pad = (cell: string, column: number, row: readonly string[]): string =>
    column === row.length - 1 ? cell : cell.padEnd(widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}
