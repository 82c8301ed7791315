import type { Readable, Writable } from "node:stream";
import type { TeardownOptions } from "../index.ts";
import { type Clock, systemClock } from "../model/clock.ts";

export interface Output extends Writable {
  readonly isTTY?: boolean;
  readonly columns?: number;
  readonly rows?: number;
}

/** All that a command uses of its process. */
export interface Host {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: Output;
  readonly stderr: Output;
  /** Aborts with an Interruption. */
  readonly signal: AbortSignal;
  /** Replaces the real clouds, clock and journals, as `demo` does with the sandbox's. */
  readonly engine?: Partial<TeardownOptions>;
}

export function clockOf({ engine }: Host): Clock {
  return engine?.clock ?? systemClock;
}

export function printLines(output: Output, lines: readonly string[]): void {
  if (lines.length > 0) output.write(`${lines.join("\n")}\n`);
}

export function toJson(value: unknown): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}
