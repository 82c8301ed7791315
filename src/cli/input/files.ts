import { createReadStream, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { addAbortSignal } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { InputError } from "../../index.ts";
import { decodeText } from "../../model/encoding.ts";
import { messageOf } from "../../model/errors.ts";
import type { Host } from "../host.ts";

const MIB = 2 ** 20;
/** Far above real use: a plan of 100,000 steps is under 100 MiB. */
const MAX_MIB = { spec: 8, config: 1, plan: 256, "Terraform state": 256 } as const;
export const STDIN = "-";

export interface TextFile {
  /** For errors. */
  readonly name: string;
  readonly text: string;
}

function causeOf(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

export function limitOf(what: keyof typeof MAX_MIB): string {
  return `${MAX_MIB[what]} MiB`;
}

/** Whether `readInput` would take this text back. */
export function fitsLimit(text: string, what: keyof typeof MAX_MIB): boolean {
  return Buffer.byteLength(text) <= MAX_MIB[what] * MIB;
}

/** Reads a file, a pipe or `-`, and stops as soon as it is too large. */
export async function readInput(path: string, what: keyof typeof MAX_MIB, host: Host): Promise<TextFile> {
  const name = path === STDIN ? "standard input" : path;
  const checkSize = (bytes: number): void => {
    if (bytes <= MAX_MIB[what] * MIB) return;
    throw new InputError("too-large", `${name} is larger than ${limitOf(what)}, the limit for a ${what}.`);
  };
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    if (path !== STDIN) checkSize(statSync(path).size);
    for await (const chunk of addAbortSignal(host.signal, path === STDIN ? host.stdin : createReadStream(path))) {
      size += chunk.length;
      checkSize(size);
      chunks.push(chunk);
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError("unreadable-file", `Cannot read the ${what} ${name}: ${causeOf(error)}.`);
  }
  return { name, text: decodeText(Buffer.concat(chunks)) };
}

/** Differs between files, and is the same for every path to one file. Undefined if there is no such file. */
export function fileIdentity(path: string): string | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isDirectory() ? undefined : `${stats.dev}:${stats.ino}`;
  } catch {
    return undefined;
  }
}

/** Writes what `--out` or `--report` asked for, but never over one of the command's own inputs. */
export async function writeOutput(
  path: string,
  text: string,
  inputs: readonly (string | undefined)[],
  flag = "--out",
): Promise<void> {
  if (path === STDIN) throw new InputError("bad-flag", `${flag} takes a file. Leave it out to print to stdout.`);
  const identity = fileIdentity(path);
  if (identity && inputs.some((input) => input !== undefined && fileIdentity(input) === identity)) {
    throw new InputError("bad-flag", `${flag} would overwrite ${path}, which this command reads. Choose another file.`);
  }
  try {
    await writeFile(path, text);
  } catch (error) {
    throw new InputError("unwritable-file", `Cannot write ${path}: ${causeOf(error)}.`);
  }
}
