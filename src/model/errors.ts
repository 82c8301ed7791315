import type { Blocker } from "./plan.ts";
import type { Hold } from "./resource.ts";

/** Every error that the library raises on purpose. Scripts match `code`; people read `message`. */
export class TeardownError extends Error {
  override readonly name: string = "TeardownError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** The request or a file is wrong. Nothing was changed. The CLI exits 2. */
export class InputError extends TeardownError {
  override readonly name: string = "InputError";
  /** The keys that lead to the wrong value, when it is part of a document. */
  readonly path: readonly (string | number)[];

  constructor(code: string, message: string, path: readonly (string | number)[] = []) {
    super(code, message);
    this.path = path;
  }
}

/** The plan may not run: a blocker, a guard, another account, another run. Nothing was changed. The CLI exits 4. */
export class RefusedError extends TeardownError {
  override readonly name: string = "RefusedError";
}

/** The plan is out of date, and `strict` was asked for. */
export class DriftError extends RefusedError {
  override readonly name: string = "DriftError";
  readonly drift: readonly Blocker[];

  constructor(message: string, drift: readonly Blocker[]) {
    super("drifted", message);
    this.drift = drift;
  }
}

/**
 * What the executor does about a failed call.
 * - `gone`: the API's own answer that this resource does not exist. Never a proxy's page or an unknown path.
 * - `blocked`: something holds the resource, so look for the holder and try again.
 * - `throttled`: refused without effect; slow down.
 * - `transient`: may or may not have taken effect, so look before acting again.
 * - `unauthenticated`, `forbidden`, `fatal`: trying again will not help.
 */
export type ErrorClass = "gone" | "blocked" | "throttled" | "transient" | "unauthenticated" | "forbidden" | "fatal";

export interface CloudErrorDetails {
  /** The API's own code, such as `DependencyViolation`. Default: the class. */
  readonly code?: string;
  readonly requestId?: string;
  readonly retryAfterMs?: number;
  /** What holds the resource and what to do about it, where the provider can tell. */
  readonly hold?: Hold;
}

/** A failed call. It never carries the client's own error as a cause, since those hold credentials. */
export class CloudError extends TeardownError {
  override readonly name: string = "CloudError";
  readonly errorClass: ErrorClass;
  readonly requestId: string | undefined;
  readonly retryAfterMs: number | undefined;
  readonly hold: Hold | undefined;

  constructor(errorClass: ErrorClass, message: string, details: CloudErrorDetails = {}) {
    super(details.code ?? errorClass, message);
    this.errorClass = errorClass;
    this.requestId = details.requestId;
    this.retryAfterMs = details.retryAfterMs;
    this.hold = details.hold;
  }
}

export function hasClass(error: unknown, ...classes: readonly ErrorClass[]): error is CloudError {
  return error instanceof CloudError && classes.includes(error.errorClass);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
