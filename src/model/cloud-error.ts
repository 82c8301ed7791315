import { TeardownError } from "./errors.ts";
import type { Hold } from "./hold.ts";

/**
 * What the executor does about a failed call.
 * - `gone`: the API's own answer that this resource does not exist. Never a proxy's page or an unknown path.
 * - `blocked`: something holds the resource, so look for the holder and try again.
 * - `throttled`: refused without effect; slow down.
 * - `transient`: may or may not have taken effect, so look before acting again.
 * - `unauthenticated`, `forbidden`, `fatal`: trying again will not help.
 */
export type ErrorClass = "gone" | "blocked" | "throttled" | "transient" | "unauthenticated" | "forbidden" | "fatal";

const NO_CREDENTIALS = "no-credentials";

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

/** No login is set up at all, as opposed to one that fails. */
export function noCredentials(message: string): CloudError {
  return new CloudError("unauthenticated", message, { code: NO_CREDENTIALS });
}

export function isFailedLogin(error: unknown, wasLoggedIn: boolean): boolean {
  return hasClass(error, "unauthenticated")
    ? error.code !== NO_CREDENTIALS
    : !wasLoggedIn && hasClass(error, "forbidden");
}

/** For `catch`, on a read of one resource that may have just gone. */
export function unlessGone(error: unknown): undefined {
  if (!hasClass(error, "gone")) throw error;
}
