import type http from "node:http";
import type { ConnectionOptions } from "node:tls";
import { type HttpRequest, type HttpResponse, InputError, type Runtime } from "../../../src/model/index.ts";
import { agentFor } from "../../common/agent.ts";
import { type Credential, Credentials } from "./credentials.ts";
import type { ClusterAccess } from "./kubeconfig.ts";
import { type Logins, needsLogin } from "./logins.ts";
import { sendOver } from "./sockets.ts";

/** Authenticated HTTP to one API server, over reused sockets. It follows no redirect. */
export class Connection {
  readonly #access: ClusterAccess;
  readonly #runtime: Runtime;
  readonly #credentials: Credentials;
  /** By client certificate, since a plugin may issue a new one. */
  readonly #agents = new Map<string, Promise<http.Agent>>();

  constructor(access: ClusterAccess, runtime: Runtime, logins: Logins) {
    if (access.cluster["proxy-url"]?.startsWith("socks")) {
      throw new InputError("bad-proxy", `${access.source}: SOCKS proxies are not supported. Use an HTTP proxy-url.`);
    }
    this.#access = access;
    this.#runtime = runtime;
    this.#credentials = new Credentials(access, runtime, logins);
  }

  /** Undefined if the kubeconfig holds the credential itself. */
  logIn(): Promise<unknown> | undefined {
    return needsLogin(this.#access) ? this.#credentials.current() : undefined;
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
    // A login may have outlasted the request's deadline.
    request.signal?.throwIfAborted();
    const { transport } = this.#runtime;
    if (transport) {
      const flat = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
      return transport.http({ ...request, headers: { ...request.headers, ...flat } });
    }
    // As in kubectl, credentials are never sent in the clear.
    return sendOver(await this.#agent(tls), request, this.#access.server.protocol === "https:" ? headers : {});
  }

  #agent(tls: ConnectionOptions): Promise<http.Agent> {
    const { server, cluster } = this.#access;
    const key = String(tls.cert);
    const agent = this.#agents.get(key) ?? agentFor(server, this.#runtime.env, tls, cluster["proxy-url"] || undefined);
    this.#agents.set(key, agent);
    return agent;
  }
}
