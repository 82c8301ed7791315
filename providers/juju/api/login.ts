import { CloudError, hasClass, InputError, messageOf, printable, type Runtime } from "../../../src/model/index.ts";
import type { Registration } from "./config.ts";
import { type Credential, notLoggedIn } from "./credentials.ts";
import { CONNECTION_LOST, HUNG_UP, MODEL_NOT_FOUND, UNREACHABLE } from "./errors.ts";
import { type LoginResult, loginResult } from "./replies.ts";
import { parseReply, RpcSocket } from "./rpc.ts";
import { openSocket } from "./socket.ts";
import { checkRelease, majorOf } from "./versions.ts";

export interface LoggedIn {
  readonly socket: RpcSocket;
  readonly result: LoginResult;
  /** Which login was used, for people. */
  readonly description: string;
  /** JAAS stands in front of the controllers that really host its models. */
  readonly isJaas: boolean;
}

export const DIAL_TIMEOUT_MS = 10_000;
const ASSUMED_VERSION = "3.6.0";

/** Opens logged-in sockets to one controller, starting with the address that last worked. */
export class Dialer {
  readonly #runtime: Runtime;
  readonly #name: string;
  readonly #registration: Registration;
  #preferred: string | undefined;
  #accepted: Credential["method"] | undefined;
  #clientVersion: string;

  constructor(runtime: Runtime, name: string, registration: Registration) {
    this.#runtime = runtime;
    this.#name = name;
    this.#registration = registration;
    this.#clientVersion = registration.version || ASSUMED_VERSION;
  }

  /** Without a model's uuid, the controller's own socket. */
  async dial(model: string | undefined, closed: AbortSignal): Promise<LoggedIn> {
    const refusals: CloudError[] = [];
    // Every socket must be the same user's, so only the first login may fall back on another way.
    const credentials = this.#registration.credentials().filter(({ method }) => method === (this.#accepted ?? method));
    for (const credential of credentials) {
      try {
        const loggedIn = await this.#dialWith(credential, model, closed);
        this.#accepted = credential.method;
        return loggedIn;
      } catch (error) {
        if (!hasClass(error, "unauthenticated")) throw error;
        refusals.push(error);
      }
    }
    throw refusals[0] ?? notLoggedIn(this.#name);
  }

  async #dialWith(credential: Credential, model: string | undefined, closed: AbortSignal): Promise<LoggedIn> {
    const { addresses, advice } = this.#registration;
    const failures: string[] = [];
    let hungUp = false;
    for (const address of new Set(this.#preferred ? [this.#preferred, ...addresses] : addresses)) {
      const late = new AbortController();
      const timer = this.#runtime.clock.setTimeout(() => late.abort(), DIAL_TIMEOUT_MS);
      const signal = AbortSignal.any([late.signal, closed]);
      try {
        closed.throwIfAborted();
        const loggedIn = await this.#logIn(address, model, credential, signal);
        this.#preferred = address;
        return loggedIn;
      } catch (error) {
        if (error instanceof InputError) throw error;
        const said = credential.secrets.reduce((text, secret) => text.replaceAll(secret, "***"), messageOf(error));
        if (error instanceof CloudError && error.errorClass !== "transient")
          throw this.#refused(error, said, credential, model);
        // An address that has served us before is there, so the others have nothing more to say of this model.
        hungUp ||= address === this.#preferred && isHangUp(error) && !signal.aborted;
        failures.push(`${address}: ${signal.aborted ? "no answer by the deadline" : printable(said)}`);
        if (hungUp && model) break;
      } finally {
        this.#runtime.clock.clearTimeout(timer);
      }
    }
    const message = `Juju controller ${this.#name} cannot be reached (${failures.join("; ") || "no address"}). ${advice}.`;
    throw new CloudError("transient", message, { code: hungUp && model ? HUNG_UP : UNREACHABLE });
  }

  async #logIn(
    address: string,
    model: string | undefined,
    credential: Credential,
    signal: AbortSignal,
  ): Promise<LoggedIn> {
    const url = `wss://${address}${model ? `/model/${encodeURIComponent(model)}` : ""}/api`;
    const socket = new RpcSocket(await openSocket(this.#runtime, url, this.#registration, signal));
    const { method, description } = credential;
    const [action, isJaas, version] = [`Admin.${method}`, method !== "Login", this.#clientVersion];
    try {
      const params = isJaas ? credential.params : { ...credential.params, "client-version": version };
      const result = parseReply(action, loginResult, await socket.send(action, isJaas ? 4 : 3, params, signal));
      if (result["discharge-required"] ?? result["bakery-discharge-required"])
        throw new CloudError("unauthenticated", "the controller asks for a new login", { code: "login-expired" });
      checkRelease(this.#name, result);
      const major = majorOf(result["server-version"]);
      if (isJaas || major === 0 || major === majorOf(version)) return { socket, result, description, isJaas };
      // An older controller lets a client of another major version log in and read, and then refuses its removals.
      this.#clientVersion = result["server-version"];
      socket.close();
      return await this.#logIn(address, model, credential, signal);
    } catch (error) {
      socket.close();
      throw error;
    }
  }

  #refused({ errorClass, code }: CloudError, said: string, credential: Credential, model?: string): CloudError {
    if (errorClass === "gone" && model) return new CloudError("gone", said, { code: MODEL_NOT_FOUND });
    // JAAS words a wrong client secret as a missing permission.
    const isBadLogin = errorClass === "unauthenticated" || (code === "unauthorized access" && !model);
    if (!isBadLogin) return new CloudError(errorClass, said, { code });
    const message = `Juju controller ${this.#name} refused ${credential.description} (${said}). ${credential.remedy}`;
    return new CloudError("unauthenticated", printable(message), { code });
  }
}

const isHangUp = (error: unknown): boolean => error instanceof CloudError && error.code === CONNECTION_LOST;
