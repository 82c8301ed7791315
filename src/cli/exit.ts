import { InputError, messageOf, RefusedError, TeardownError } from "../model/errors.ts";

export const EXIT = { ok: 0, failed: 1, badInput: 2, left: 3, refused: 4, SIGINT: 130, SIGTERM: 143 } as const;

/** The reason that the host's signal aborts with. */
export class Interruption extends Error {
  readonly exitCode: number;

  constructor(signal: "SIGINT" | "SIGTERM") {
    super(`Interrupted by ${signal}.`);
    this.exitCode = EXIT[signal];
  }
}

/** Why a command ended early. */
export interface Failure {
  readonly outcome: "interrupted" | "invalid" | "refused" | "failed";
  readonly exitCode: number;
  readonly code: string;
  readonly message: string;
}

export function interruptedCode(signal: AbortSignal): number {
  return signal.reason instanceof Interruption ? signal.reason.exitCode : EXIT.SIGINT;
}

export function failureOf(error: unknown, signal: AbortSignal): Failure {
  if (signal.aborted) {
    const message = `${messageOf(signal.reason)} Nothing was changed. Run the same command to start again.`;
    return { outcome: "interrupted", exitCode: interruptedCode(signal), code: "interrupted", message };
  }
  if (!(error instanceof TeardownError)) {
    const message = `${messageOf(error)}\nThis is probably a bug in teardown. Run the command again with --debug to get a stack trace.`;
    return { outcome: "failed", exitCode: EXIT.failed, code: "bug", message };
  }
  const { code, message } = error;
  if (error instanceof InputError) return { outcome: "invalid", exitCode: EXIT.badInput, code, message };
  if (error instanceof RefusedError) return { outcome: "refused", exitCode: EXIT.refused, code, message };
  return { outcome: "failed", exitCode: EXIT.failed, code, message };
}
