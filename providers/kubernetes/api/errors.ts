import { type Clock, CloudError, type ErrorClass, type Hold, messageOf, printable } from "../../../src/model/index.ts";
import { jsonIn } from "../../../src/model/json.ts";
import { unlessForbidden as noneIfForbidden } from "../../common/forbidden.ts";
import { excerpt, retryAfterMs } from "../../common/http.ts";

/** The API's own account of a failure. */
export interface Status {
  readonly kind?: string;
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly name?: string; readonly causes?: readonly { reason?: string; message?: string }[] };
}

export interface Failure {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

// Causes that say more than the Status's reason does, and so become the error's code.
const TELLING_CAUSES = ["DisruptionBudget", "NamespaceTerminating"];
export const WEBHOOK_DENIED = "WebhookDenied";
const ADVICE: Partial<Record<ErrorClass, string>> = {
  unauthenticated: " Log in again, and check with kubectl auth whoami.",
  forbidden: " deploy/cli-rbac.yaml lists what teardown needs.",
};

export function parseJson<T>(body: string): T | undefined {
  const value = jsonIn(body);
  return typeof value === "object" && value !== null ? (value as T) : undefined;
}

function classify(code: number, status: Status | undefined, name: string | undefined): ErrorClass {
  if (code === 429) return "throttled";
  if (code === 401) return "unauthenticated";
  if (code >= 300 && code < 400) return "fatal";
  // Anything else that is not a Status came from something in between, and says nothing about the object.
  if (!status || code >= 500 || code === 408 || code === 409) return "transient";
  if (code === 403) return "forbidden";
  return code === 404 && name !== undefined && status.details?.name === name ? "gone" : "fatal";
}

/** `name` is the object that the request was about: only a 404 that names it counts as `gone`. */
export function errorFromReply(request: string, name: string | undefined, reply: Failure, clock: Clock): CloudError {
  const parsed = parseJson<Status>(reply.body);
  const status = parsed?.kind === "Status" ? parsed : undefined;
  const cause = status?.details?.causes?.find(({ reason }) => TELLING_CAUSES.includes(reason ?? ""));
  // A webhook picks its own status, which may be that of a throttle or of a server's fault.
  const isDenied = request.endsWith("/eviction") && /^admission webhook ".*" denied/.test(status?.message ?? "");
  const errorClass =
    isDenied || cause?.reason === "DisruptionBudget" ? "blocked" : classify(reply.status, status, name);
  const said = status ? [status.message, cause?.message].filter(Boolean).join(" ") : excerpt(reply.body);
  const message = `${request} gave ${reply.status}: ${said.replace(/\.$/, "")}.${ADVICE[errorClass] ?? ""}`;
  return new CloudError(errorClass, printable(message), {
    code: isDenied ? WEBHOOK_DENIED : (cause?.reason ?? (status?.reason || `HTTP${reply.status}`)),
    requestId: reply.headers["audit-id"],
    retryAfterMs: retryAfterMs(reply.headers["retry-after"], clock),
  });
}

export function errorFromNetwork(request: string, server: URL, error: unknown): CloudError {
  const code = String((error as { code?: unknown } | undefined)?.code ?? "NoAnswer");
  const untrusted = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|ERR_OSSL|ERR_INVALID_CHAR/.test(code);
  const advice = untrusted
    ? "Check the certificates and the token in the kubeconfig."
    : "Check the kubeconfig's server.";
  const message = `${request} got no answer from ${server.origin}: ${messageOf(error)}. ${advice}`;
  return new CloudError(untrusted ? "unauthenticated" : "transient", printable(message), { code });
}

/** Whether the API answered with one of these reasons, such as `Conflict`. */
export function hasReason(error: unknown, ...reasons: readonly string[]): error is CloudError {
  return error instanceof CloudError && reasons.includes(error.code);
}

/** Undefined if this user may not make the read. */
export function unlessForbidden<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch(noneIfForbidden);
}

/** Thrown by a goal whose own last check has failed. */
export function stoppedBy({ code, heldBy, reason, remedy }: Hold): CloudError {
  return new CloudError("fatal", reason, { hold: { code, heldBy, reason, remedy } });
}
