import { InputError } from "../../index.ts";

/** Far above real use: a Terraform state nests about 20 deep. */
export const MAX_NESTING = 100;

export type KeyPath = readonly PropertyKey[];

/** A parsed file that can still say where each value was. */
export interface Source {
  readonly name: string;
  readonly value: unknown;
  /** The line of the value at that path, or of the nearest thing that holds it. */
  lineOf(path: KeyPath): number | undefined;
}

export function errorAt(name: string, line: number | undefined, code: InputError["code"], message: string): InputError {
  return new InputError(code, `${name}${line === undefined ? "" : `:${line}`}: ${message}`);
}

export function tooDeep(name: string, line: number): InputError {
  return errorAt(name, line, "too-deep", `the file nests deeper than the limit of ${MAX_NESTING} levels.`);
}

/** Runs a check on a file's value, and adds the file and line to its complaint. */
export function checked<T>(source: Source, check: (value: unknown) => T): T {
  try {
    return check(source.value);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw errorAt(source.name, source.lineOf(error.path), error.code, error.message);
  }
}
