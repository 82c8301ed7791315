import { CloudError, type ErrorClass, hasClass, messageOf, printable } from "../../../src/model/index.ts";
import type { ApiCall } from "./call.ts";

export const CREDENTIALS_ADVICE =
  "Set AWS_PROFILE (after `aws sso login`, for an SSO profile), or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";

const EXPIRED = /^(ExpiredToken(Exception)?|RequestExpired)$/;
/** What the services answer to a signature that is minutes too old or too new. */
const MISTIMED =
  /^(AuthFailure|SignatureDoesNotMatch|InvalidSignatureException|RequestTimeTooSkewed|RequestInTheFuture)$/;
/** For the Query, JSON and REST protocols alike. A service may overrule them. */
const CLASSES: readonly (readonly [RegExp, ErrorClass])[] = [
  [/^RequestLimitExceeded$|Throttl|^TooManyRequests|RateExceeded$|^(SlowDown|PriorRequestNotComplete)$/, "throttled"],
  [EXPIRED, "unauthenticated"],
  [/^(AuthFailure|InvalidClientTokenId|SignatureDoesNotMatch|MissingAuthenticationToken)$/, "unauthenticated"],
  [/^(UnrecognizedClient|InvalidSignature)Exception$|^InvalidAccessKeyId$/, "unauthenticated"],
  [/^(UnauthorizedOperation|AccessDenied(Exception)?|OptInRequired|Blocked)$/, "forbidden"],
  [/NotFound(Exception|Fault)?$|^NoSuch|DoesNotExist$/, "gone"],
  [
    /InUse(Exception|Fault)?$|NotEmpty$|^(DependencyViolation|DeleteConflict)$|^(Incorrect|Invalid)\w*State(Fault)?$/,
    "blocked",
  ],
  [
    /^(Internal(Error|Failure)|(Service)?Unavailable|ResourceContention|RequestTimeout|OperationAborted)(Exception)?$/,
    "transient",
  ],
];

/** What the SDK adds to an error that AWS itself sent. */
interface ServiceError extends Error {
  readonly Code?: string;
  readonly Error?: { readonly Code?: string };
  readonly $metadata: {
    readonly httpStatusCode: number;
    readonly requestId?: string;
    readonly clockSkewCorrected?: boolean;
  };
}

function isServiceError(error: unknown): error is ServiceError {
  return error instanceof Error && typeof (error as ServiceError).$metadata?.httpStatusCode === "number";
}

function classOf({ service, name }: ApiCall, code: string, message: string, status: number): ErrorClass {
  const known = service.classify?.(code, message, name) ?? CLASSES.find(([pattern]) => pattern.test(code))?.[1];
  if (known) return known;
  if (status === 429) return "throttled";
  // Below 300, the reply was cut short or could not be parsed.
  return status >= 500 || status < 300 ? "transient" : "fatal";
}

/** An error that AWS gave for a call, or for one id in it. */
export function refusal(action: ApiCall, code: string, text: string, status = 400, requestId?: string): CloudError {
  const errorClass = classOf(action, code, text, status);
  // AWS's answer to a bad signature quotes the request, session token and all.
  const detail =
    errorClass === "unauthenticated"
      ? `AWS does not accept the credentials. ${CREDENTIALS_ADVICE}`
      : printable(text.replace(/\s*Encoded authorization failure message.*/s, "").slice(0, 500));
  return new CloudError(errorClass, `${action.name}: ${printable(code)}: ${detail}`, { code, requestId });
}

export function toCloudError(error: unknown, action: ApiCall): CloudError {
  if (error instanceof CloudError) return error;
  if (isServiceError(error)) {
    const { httpStatusCode, requestId } = error.$metadata;
    return refusal(action, error.Error?.Code ?? error.Code ?? error.name, error.message, httpStatusCode, requestId);
  }
  return new CloudError("transient", `${action.name}: ${printable(messageOf(error).slice(0, 300))}`);
}

/** AWS says so, while an imitation answers with its web server's own page. On the way to AWS, such a page is a proxy's. */
export function isUnsupported({ code, message }: CloudError, hasEndpoint: boolean): boolean {
  if (code === "unexpected-reply")
    return hasEndpoint && / answered 500, |The requested URL was not found/.test(message);
  return /^(InvalidAction|UnsupportedOperation|UnknownOperationException)$/.test(code);
}

/** The service cannot be reached from here, or the server does not have it. */
export function isOutOfService(error: unknown): boolean {
  return (
    hasClass(error, "fatal") ||
    (hasClass(error, "transient") && /^(unreachable|deadline|unexpected-reply)$/.test(error.code))
  );
}

/** Our clock is wrong. The SDK has learnt AWS's time from this refusal, and signs the next request by that. */
export function isMistimed(thrown: unknown, error: CloudError): boolean {
  const isOfSignature = MISTIMED.test(error.code) && !hasClass(error, "blocked");
  return isOfSignature && isServiceError(thrown) && thrown.$metadata.clockSkewCorrected === true;
}

export function isExpiry(error: CloudError): boolean {
  return EXPIRED.test(error.code);
}

export { unlessForbidden } from "../../common/forbidden.ts";
