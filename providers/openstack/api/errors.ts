import { type Clock, CloudError, type ErrorClass, printable } from "../../../src/model/index.ts";
import { isRecord, recordIn } from "../../../src/model/json.ts";
import { excerpt, retryAfterMs } from "../../common/http.ts";
import type { Fault, Service } from "./service.ts";

export interface Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly text: string;
}

/** A reply that said no. */
export class ApiError extends CloudError {
  readonly status: number;

  constructor(status: number, ...rest: ConstructorParameters<typeof CloudError>) {
    super(...rest);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Neutron's answer for an extension that is not loaded. */
export function isUnknownPath(error: unknown): boolean {
  return hasStatus(error, 404) && error.code === "HTTPNotFound";
}

export function requestIdOf({ headers }: Reply): string | undefined {
  return headers["x-openstack-request-id"] ?? headers["x-compute-request-id"];
}

/** As most services word it. */
function wrappedFault(text: string): Fault | undefined {
  const [wrapper, inner] = Object.entries(recordIn(text) ?? {})[0] ?? [];
  if (!wrapper || !isRecord(inner) || typeof inner.message !== "string") return undefined;
  return { type: typeof inner.type === "string" ? inner.type : wrapper, message: inner.message };
}

function classOf({ status, headers }: Reply, fault: Fault | undefined): ErrorClass {
  if (status === 429 || ((status === 503 || status === 413) && headers["retry-after"])) return "throttled";
  if (status === 401) return "unauthenticated";
  if (status === 403) return "forbidden";
  if (status === 404) return fault ? "gone" : "transient";
  if (status === 409 || status === 412) return "blocked";
  return status >= 500 || status === 408 || status < 300 ? "transient" : "fatal";
}

export function errorOf(service: Service, describe: string, reply: Reply, clock: Clock): ApiError {
  const fault = wrappedFault(reply.text) ?? service.faultOf?.(reply.text, reply.headers);
  const errorClass = (fault && service.classify?.(reply.status, fault)) ?? classOf(reply, fault);
  const isRedirect = reply.status > 300 && reply.status < 400;
  const said = isRedirect
    ? "a redirect, which teardown does not follow with credentials. Use the final address in auth_url or the catalog."
    : (fault?.message.slice(0, 500) ?? excerpt(recordIn(reply.text)?.message?.toString() ?? reply.text));
  return new ApiError(
    reply.status,
    errorClass,
    printable(`${service.name}: ${describe} answered ${reply.status}: ${said}`),
    {
      code: fault?.type,
      requestId: requestIdOf(reply),
      retryAfterMs: retryAfterMs(reply.headers["retry-after"], clock),
    },
  );
}

/** Takes only the code from the client's error, since the rest of it holds the token. */
export function connectionError(url: URL, error: unknown, timedOut: boolean): CloudError {
  const code = timedOut ? "no answer in time" : String((error as { code?: unknown } | undefined)?.code ?? "no answer");
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|ERR_OSSL/.test(code)) {
    const advice = code.includes("ALTNAME")
      ? "Use the host name that its certificate is for."
      : "Set cacert in clouds.yaml, or OS_CACERT, to the cloud's CA.";
    return new CloudError("fatal", `The TLS connection to ${url.origin} is not trusted (${code}). ${advice}`, { code });
  }
  return new CloudError("transient", `Cannot reach ${url.origin} (${code}). Check the address, the VPN and any proxy.`);
}
