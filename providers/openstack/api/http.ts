import type { Agent } from "node:http";
import type { ConnectionOptions } from "node:tls";
import type { Method } from "got";
import { type HttpRequest, InputError, type Runtime } from "../../../src/model/index.ts";
import { recordIn } from "../../../src/model/json.ts";
import { agentFor } from "../../common/agent.ts";
import { obtain } from "../../common/collections.ts";
import { bodyText } from "../../common/http.ts";
import { connectionError, errorOf, type Reply, requestIdOf } from "./errors.ts";
import type { Service } from "./service.ts";

export interface Request {
  readonly service: Service;
  readonly method: string;
  readonly url: URL;
  readonly write: boolean;
  readonly headers?: Readonly<Record<string, string>>;
  /** Text is sent as it is, and anything else as JSON. */
  readonly body?: unknown;
  /** The key that a reply from the service itself has. Anything else is a proxy's. */
  readonly expect?: string;
  /** A queue of its own within the service, for calls that may hang and must not hold up the others. */
  readonly queue?: string;
  readonly deadlineMs?: number;
  /** For a question that the service answers by refusing it: the statuses that are no error. */
  readonly answeredBy?: readonly number[];
}

export interface Answer {
  readonly headers: Reply["headers"];
  /** Empty unless `text` is a JSON object. */
  readonly body: Readonly<Record<string, unknown>>;
  readonly text: string;
}

// OpenStack publishes no limits. Its APIs run on a few workers each, so calls in flight matter more than their rate.
const LIMIT = { burst: 200, perSecond: 100, concurrency: 8 };
const DEADLINE_MS = 60_000;

/** Single requests, with no retry and no redirect, through the engine's rate limits. */
export class Http {
  readonly #runtime: Runtime;
  readonly #tls: ConnectionOptions;
  readonly #agents = new Map<string, Promise<Agent>>();

  constructor(runtime: Runtime, tls: ConnectionOptions) {
    this.#runtime = runtime;
    this.#tls = tls;
  }

  send({
    service,
    method,
    url,
    write,
    headers,
    body,
    expect,
    queue,
    deadlineMs = DEADLINE_MS,
    answeredBy,
  }: Request): Promise<Answer> {
    const describe = `${method} ${url.pathname}${url.search.length > 120 ? `${url.search.slice(0, 120)}…` : url.search}`;
    const request = {
      method,
      url: url.href,
      headers: {
        accept: "application/json",
        "user-agent": "teardown",
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    };
    const limits = [
      { name: `${service.name}-${queue ?? (write ? "write" : "read")}`, ...LIMIT, ...service.limits },
    ] as const;
    return this.#runtime.call({ describe, write, limits, deadlineMs }, async (attempt) => {
      const reply = await this.#exchange({ ...request, signal: attempt.signal }).catch((error: unknown) => {
        throw error instanceof InputError ? error : connectionError(url, error, attempt.signal.aborted);
      });
      attempt.setRequestId(requestIdOf(reply));
      attempt.setDate(reply.headers.date);
      const parsed = recordIn(reply.text);
      const isGenuine = expect ? parsed?.[expect] !== undefined : !reply.text.trimStart().startsWith("<");
      // A list of versions comes with 300.
      const isSuccess = reply.status < 300 || (reply.status === 300 && expect === "versions");
      const isAnswer = isSuccess ? isGenuine || (write && reply.status === 202) : answeredBy?.includes(reply.status);
      if (!isAnswer) {
        throw errorOf(service, describe, reply, this.#runtime.clock);
      }
      return { headers: reply.headers, body: parsed ?? {}, text: reply.text };
    });
  }

  async release(): Promise<void> {
    const agents = [...this.#agents.values()];
    this.#agents.clear();
    for (const agent of await Promise.allSettled(agents)) if (agent.status === "fulfilled") agent.value.destroy();
  }

  async #exchange(request: HttpRequest): Promise<Reply> {
    const { transport, env } = this.#runtime;
    if (transport) {
      const { status, headers, body } = await transport.http(request);
      return { status, headers, text: await bodyText(body) };
    }
    const url = new URL(request.url);
    const pending = obtain(this.#agents, url.origin, () => agentFor(url, env, this.#tls));
    const [{ default: got }, agent] = await this.#runtime.io(Promise.all([import("got"), pending]));
    const response = await got(url, {
      method: request.method as Method,
      headers: request.headers,
      body: request.body,
      signal: request.signal,
      agent: { [url.protocol.slice(0, -1)]: agent },
      retry: { limit: 0 },
      followRedirect: false,
      throwHttpErrors: false,
    });
    return { status: response.statusCode, headers: response.headers as Reply["headers"], text: response.body };
  }
}
