import {
  CloudError,
  command,
  hasClass,
  InputError,
  messageOf,
  printable,
  type Runtime,
} from "../../../src/model/index.ts";
import type { ControllerConfig } from "./config.ts";
import { MODEL_NOT_FOUND } from "./errors.ts";
import { type LoginResult, loginResult } from "./replies.ts";
import { parseReply, RpcSocket } from "./rpc.ts";
import { openSocket } from "./socket.ts";

export interface LoggedIn {
  readonly socket: RpcSocket;
  readonly result: LoginResult;
}

export const DIAL_TIMEOUT_MS = 10_000;
const ASSUMED_VERSION = "3.6.0";

export const majorOf = (version: string): number => Number.parseInt(version, 10);

/** Opens logged-in sockets to one controller, starting with the address that last worked. */
export class Dialer {
  readonly #runtime: Runtime;
  readonly #name: string;
  readonly #config: ControllerConfig;
  #preferred: string | undefined;
  #clientVersion: string;

  constructor(runtime: Runtime, name: string, config: ControllerConfig) {
    this.#runtime = runtime;
    this.#name = name;
    this.#config = config;
    this.#clientVersion = config.version ?? ASSUMED_VERSION;
  }

  /** Without a model's uuid, the controller's own socket. */
  async dial(model: string | undefined, closed: AbortSignal): Promise<LoggedIn> {
    const { addresses, oidc, user, password, portForwarded } = this.#config;
    if (oidc) throw this.#unsupported("logs in through OIDC");
    if (!user || !password) throw this.#unsupported("has no saved password (juju may be using a macaroon)");
    const failures: string[] = [];
    for (const address of new Set(this.#preferred ? [this.#preferred, ...addresses] : addresses)) {
      const late = new AbortController();
      const timer = this.#runtime.clock.setTimeout(() => late.abort(), DIAL_TIMEOUT_MS);
      const abort = (): void => late.abort();
      closed.addEventListener("abort", abort);
      try {
        closed.throwIfAborted();
        const loggedIn = await this.#logIn(address, model, password, late.signal);
        this.#preferred = address;
        return loggedIn;
      } catch (error) {
        if (error instanceof InputError) throw error;
        if (error instanceof CloudError && !hasClass(error, "transient")) throw this.#refused(error, model);
        failures.push(`${address}: ${late.signal.aborted ? "no answer by the deadline" : printable(messageOf(error))}`);
      } finally {
        this.#runtime.clock.clearTimeout(timer);
        closed.removeEventListener("abort", abort);
      }
    }
    const advice = portForwarded
      ? "juju reaches it through a Kubernetes port-forward: open one yourself, and add it to api-endpoints"
      : "Check its api-endpoints and ca-cert in controllers.yaml, and HTTPS_PROXY";
    const message = `Juju controller ${this.#name} cannot be reached (${failures.join("; ") || "no address"}). ${advice}.`;
    throw new CloudError("transient", message, { code: "unreachable" });
  }

  async #logIn(address: string, model: string | undefined, password: string, signal: AbortSignal): Promise<LoggedIn> {
    const url = `wss://${address}${model ? `/model/${encodeURIComponent(model)}` : ""}/api`;
    const socket = new RpcSocket(await openSocket(this.#runtime, url, this.#config.caCert, signal), password);
    const version = this.#clientVersion;
    try {
      const identity = { "auth-tag": `user-${this.#config.user}`, credentials: password, "client-version": version };
      const params = { ...identity, nonce: "", macaroons: [], "user-data": "" };
      const result = parseReply("Admin.Login", loginResult, await socket.send("Admin.Login", 3, params, signal));
      if (result["discharge-required"] ?? result["bakery-discharge-required"])
        throw this.#unsupported("asks for a macaroon login");
      const served = result["server-version"];
      if (!(majorOf(served) > 0) || majorOf(served) === majorOf(version)) return { socket, result };
      // An older controller lets a client of another major version log in and read, and then refuses its removals.
      this.#clientVersion = served;
      socket.close();
      return await this.#logIn(address, model, password, signal);
    } catch (error) {
      socket.close();
      throw error;
    }
  }

  #refused(error: CloudError, model: string | undefined): CloudError {
    if (hasClass(error, "gone") && model) return new CloudError("gone", error.message, { code: MODEL_NOT_FOUND });
    if (error.code !== "unauthorized access" || error.errorClass !== "unauthenticated") return error;
    const message = `Juju controller ${this.#name} refused the password of ${this.#config.user}. Correct it in accounts.yaml.`;
    return new CloudError("unauthenticated", message, { code: error.code });
  }

  #unsupported(what: string): CloudError {
    const message =
      `Juju controller ${this.#name} ${what}, and only a local user's password login is supported. ` +
      `Set user and password under controllers.${this.#name} in accounts.yaml; ` +
      `${command("juju", "add-user", "-c", this.#name, "teardown")} makes such a user.`;
    return new CloudError("unauthenticated", message, { code: "unsupported-login" });
  }
}
