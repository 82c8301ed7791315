import http from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import { createGunzip } from "node:zlib";
import { type HttpRequest, type HttpResponse, InputError, type Runtime } from "../../../src/model/index.ts";
import { agentFor } from "../../common/agent.ts";
import { type Credential, Credentials } from "./credentials.ts";
import type { ClusterAccess } from "./kubeconfig.ts";

function responseOf(message: http.IncomingMessage): HttpResponse {
  // The pipeline hands an error on to its last stream, where the reader sees it.
  const gzipped = message.headers["content-encoding"] === "gzip";
  const body: Readable = gzipped ? pipeline(message, createGunzip(), () => {}) : message;
  return {
    status: message.statusCode ?? 0,
    headers: message.headers as Record<string, string>,
    body: body.setEncoding("utf8"),
  };
}

/** Authenticated HTTP to one API server, over reused sockets. It follows no redirect. */
export class Connection {
  readonly #access: ClusterAccess;
  readonly #runtime: Runtime;
  readonly #credentials: Credentials;
  /** By client certificate, since a plugin may issue a new one. */
  readonly #agents = new Map<string, Promise<http.Agent>>();

  constructor(access: ClusterAccess, runtime: Runtime) {
    if (access.cluster["proxy-url"]?.startsWith("socks")) {
      throw new InputError("bad-proxy", `${access.source}: SOCKS proxies are not supported. Use an HTTP proxy-url.`);
    }
    this.#access = access;
    this.#runtime = runtime;
    this.#credentials = new Credentials(access, runtime);
  }

  async send(request: HttpRequest): Promise<HttpResponse> {
    const credential = this.#credentials.current();
    const response = await this.#sendAs(await credential, request);
    if (response.status !== 401) return response;
    // A 401 had no effect, so even a write may be sent again.
    if (typeof response.body !== "string") for await (const _ of response.body);
    this.#credentials.discard(credential);
    return this.#sendAs(await this.#credentials.current(), request);
  }

  async close(): Promise<void> {
    const agents = [...this.#agents.values()];
    this.#agents.clear();
    for (const agent of await Promise.allSettled(agents)) if (agent.status === "fulfilled") agent.value.destroy();
  }

  async #sendAs({ headers, tls }: Credential, request: HttpRequest): Promise<HttpResponse> {
    const { transport } = this.#runtime;
    if (transport) {
      const flat = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
      return transport.http({ ...request, headers: { ...request.headers, ...flat } });
    }
    const secure = this.#access.server.protocol === "https:";
    const options = {
      method: request.method,
      signal: request.signal,
      agent: await this.#agent(tls),
      headers: {
        ...request.headers,
        // As in kubectl, credentials are never sent in the clear.
        ...(secure && headers),
        "accept-encoding": "gzip",
        // Node frames a DELETE's body only when it is given the length.
        ...(request.body !== undefined && { "content-length": Buffer.byteLength(request.body) }),
      },
    };
    return new Promise((resolve, reject) => {
      (secure ? https : http)
        .request(request.url, options, (message) => resolve(responseOf(message)))
        .on("error", reject)
        .end(request.body);
    });
  }

  #agent(tls: ConnectionOptions): Promise<http.Agent> {
    const { server, cluster } = this.#access;
    const key = String(tls.cert);
    const agent = this.#agents.get(key) ?? agentFor(server, this.#runtime.env, tls, cluster["proxy-url"] || undefined);
    this.#agents.set(key, agent);
    return agent;
  }
}
