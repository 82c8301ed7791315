import type { z } from "zod";
import { type Attempt, CloudError, hasClass, type JsonObject, type Runtime } from "../../../src/model/index.ts";
import type { Registration } from "./config.ts";
import { HUNG_UP, MODEL_NOT_FOUND, refusal } from "./errors.ts";
import { DIAL_TIMEOUT_MS, Dialer, type LoggedIn } from "./login.ts";
import { outcomes, timestamped } from "./replies.ts";
import { parseReply } from "./rpc.ts";
import { type Facade, facadeVersion, majorOf } from "./versions.ts";

export interface Request {
  readonly action: `${Facade}.${string}`;
  /** The uuid of the model whose socket it goes to. Left out: the controller's. */
  readonly model?: string;
  /** What it is about, for the log. */
  readonly about?: string;
  /** The caller deals with the errors of single items. */
  readonly partial?: boolean;
  /** Its reply has the time by the clock that this scope goes by. */
  readonly tellsTime?: boolean;
  readonly params?: JsonObject | ((facadeVersion: number) => JsonObject);
}

const PING_EVERY_MS = 60_000;
const REPLY_DEADLINE_MS = 30_000;
const HANG_UPS_AS_PROOF = 3;

/** One controller's API. Sockets are opened on demand, and again after they drop. */
export class Controller {
  readonly name: string;
  readonly #runtime: Runtime;
  readonly #register: () => Registration;
  readonly #sockets = new Map<string | undefined, Promise<LoggedIn>>();
  readonly #open = new Map<string | undefined, LoggedIn>();
  readonly #changed: (model: string) => void;
  #access: { readonly dialer: Dialer; readonly deadlineMs: number } | undefined;
  #closed = new AbortController();
  #pingTimer: unknown;

  /** `changed` hears the uuid of each model that a write may have altered. */
  constructor(runtime: Runtime, name: string, register: () => Registration, changed: (model: string) => void) {
    this.#changed = changed;
    this.name = name;
    this.#runtime = runtime;
    this.#register = register;
  }

  /** To the controller, or to the model with this uuid. */
  async login(model?: string): Promise<LoggedIn> {
    return this.#open.get(model) ?? this.#call("Admin.Login", false, () => this.#socket(model));
  }

  /** For a model that the list leaves out, as it also does with those that we may not see. */
  async hasModel(uuid: string): Promise<boolean> {
    const major = majorOf((await this.login()).result["server-version"]);
    const answered = await this.#call(`Admin.Login model ${uuid}`, false, async () => {
      for (let hangUps = 1; ; hangUps++) {
        try {
          return await this.#admitsTo(uuid);
        } catch (error) {
          if (major < 4 || !hasClass(error, "transient") || error.code !== HUNG_UP) throw error;
          if (hangUps === HANG_UPS_AS_PROOF) return undefined;
        }
      }
    });
    // Hanging up says something of the model only if the controller is otherwise well.
    if (answered === undefined) await this.read({ action: "Pinger.Ping" }, outcomes);
    return answered ?? false;
  }

  /** On a model's socket, it fails as `gone` only if the model is. */
  read<T>(request: Request, schema: z.ZodType<T>): Promise<T> {
    return this.#call(describe(request), false, async ({ signal, setDate }) => {
      const { model, action } = request;
      const loggedIn = await this.#socket(model);
      let response: unknown;
      try {
        response = await this.#send(loggedIn, request, signal);
        // A list that failed for one item would otherwise read as a shorter list.
        if (!request.partial) throwItemError(action, response);
      } catch (error) {
        if (!model || !hasClass(error, "gone", "forbidden", "fatal")) throw error;
        if (!(await this.#admitsTo(model))) throw new CloudError("gone", error.message, { code: MODEL_NOT_FOUND });
        // A status fails with "not found" when something is removed while it is being put together.
        throw error.errorClass === "gone" ? new CloudError("transient", error.message, { code: error.code }) : error;
      }
      if (request.tellsTime) setDate(parseReply(action, timestamped, response)["controller-timestamp"] ?? undefined);
      return parseReply(action, schema, response);
    });
  }

  /** `changes` is the uuid of the model whose status it alters, which it may do even if it fails. */
  write(request: Request, changes?: string): Promise<void> {
    return this.#call(describe(request), true, async ({ signal }) =>
      throwItemError(request.action, await this.#send(await this.#socket(request.model), request, signal)),
    ).finally(() => changes && this.#changed(changes));
  }

  close(): void {
    this.#closed.abort();
    this.#closed = new AbortController();
    this.#runtime.clock.clearTimeout(this.#pingTimer);
    this.#pingTimer = undefined;
    for (const { socket } of this.#open.values()) socket.close();
    this.#open.clear();
    this.#sockets.clear();
  }

  /** Only a new login can tell: most releases leave a removed model's socket open, and it still answers. */
  async #admitsTo(model: string): Promise<boolean> {
    try {
      (await this.#accessed().dialer.dial(model, this.#closed.signal)).socket.close();
      return true;
    } catch (error) {
      if (hasClass(error, "gone") || (hasClass(error, "transient") && error.code === HUNG_UP))
        this.#open.get(model)?.socket.close();
      if (hasClass(error, "gone")) return false;
      throw error;
    }
  }

  /** Its entry is read only when it is needed, so that a malformed one disables no other controller. */
  #accessed(): { readonly dialer: Dialer; readonly deadlineMs: number } {
    if (!this.#access) {
      const registration = this.#register();
      const deadlineMs = REPLY_DEADLINE_MS + DIAL_TIMEOUT_MS * registration.addresses.length;
      this.#access = { deadlineMs, dialer: new Dialer(this.#runtime, this.name, registration) };
    }
    return this.#access;
  }

  async #call<T>(description: string, write: boolean, send: (attempt: Attempt) => Promise<T>): Promise<T> {
    // Juju publishes no limit for users. This one keeps a large teardown from crowding out the agents.
    const limits = [{ name: `juju ${this.name}`, burst: 200, perSecond: 100 }] as const;
    const call = { describe: `${this.name} ${description}`, write, limits, deadlineMs: this.#accessed().deadlineMs };
    return this.#runtime.call(call, send);
  }

  #send({ socket, result }: LoggedIn, { action, params = {} }: Request, signal: AbortSignal): Promise<unknown> {
    const version = facadeVersion(this.name, result, action.slice(0, action.indexOf(".")) as Facade);
    return socket.send(action, version, typeof params === "function" ? params(version) : params, signal);
  }

  #socket(model: string | undefined): Promise<LoggedIn> {
    if (this.#open.get(model)?.socket.isOpen === false) {
      this.#open.delete(model);
      this.#sockets.delete(model);
    }
    const socket = this.#sockets.get(model) ?? this.#dial(model, this.#closed.signal);
    this.#sockets.set(model, socket);
    return socket;
  }

  async #dial(model: string | undefined, closed: AbortSignal): Promise<LoggedIn> {
    try {
      const loggedIn = await this.#accessed().dialer.dial(model, closed);
      if (closed.aborted) loggedIn.socket.close();
      else this.#keep(model, loggedIn);
      return loggedIn;
    } catch (error) {
      if (!closed.aborted) this.#sockets.delete(model);
      throw error;
    }
  }

  #keep(model: string | undefined, loggedIn: LoggedIn): void {
    this.#open.set(model, loggedIn);
    if (this.#runtime.mayWatch) this.#pingTimer ??= this.#runtime.clock.setTimeout(() => this.#ping(), PING_EVERY_MS);
  }

  /** Keeps idle links open through firewalls, and finds a dead one before a removal is sent down it. */
  #ping(): void {
    this.#pingTimer = this.#runtime.clock.setTimeout(() => this.#ping(), PING_EVERY_MS);
    for (const { socket } of this.#open.values()) {
      if (!socket.isOpen) continue;
      void this.#call("Pinger.Ping", false, ({ signal }) =>
        socket.send("Pinger.Ping", 1, {}, signal).catch(() => socket.close()),
      )
        // Only a run that has ended refuses the call.
        .catch(() => {});
    }
  }
}

function throwItemError(action: string, response: unknown): void {
  const reply = parseReply(action, outcomes, response);
  const error = reply.error ?? reply.results.find((result) => result.error)?.error;
  if (error) throw refusal(action, error);
}

function describe({ action, about }: Request): string {
  return about ? `${action} ${about}` : action;
}
