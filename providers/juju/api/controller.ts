import type { z } from "zod";
import { CloudError, hasClass, type JsonObject, type Runtime } from "../../../src/model/index.ts";
import type { ControllerConfig } from "./config.ts";
import { MODEL_NOT_FOUND, refusal } from "./errors.ts";
import { DIAL_TIMEOUT_MS, Dialer, type LoggedIn } from "./login.ts";
import { outcomes } from "./replies.ts";
import { parseReply } from "./rpc.ts";

/** The versions of each facade in which our calls mean the same, from 2.9's newest to 4.0's. */
const FACADES = {
  Annotations: [2, 2],
  Application: [15, 22],
  ApplicationOffers: [4, 6],
  Block: [2, 2],
  Client: [6, 8],
  MachineManager: [9, 11],
  ModelConfig: [2, 4],
  ModelManager: [9, 11],
  Pinger: [1, 1],
  Storage: [6, 7],
} as const;
type Facade = keyof typeof FACADES;

export interface Request {
  readonly action: `${Facade}.${string}`;
  /** The uuid of the model whose socket it goes to. Left out: the controller's. */
  readonly model?: string;
  /** What it is about, for the log. */
  readonly about?: string;
  /** The caller deals with the errors of single items. */
  readonly partial?: boolean;
  readonly params?: JsonObject | ((facadeVersion: number) => JsonObject);
}

const PING_EVERY_MS = 60_000;
const REPLY_DEADLINE_MS = 30_000;

/** One controller's API. Sockets are opened on demand, and again after they drop. */
export class Controller {
  readonly name: string;
  readonly #runtime: Runtime;
  readonly #dialer: Dialer;
  readonly #deadlineMs: number;
  readonly #sockets = new Map<string | undefined, Promise<LoggedIn>>();
  readonly #open = new Map<string | undefined, LoggedIn>();
  readonly #changed: (model: string) => void;
  #closed = new AbortController();
  #pingTimer: unknown;

  /** `changed` hears the uuid of each model that a write may have altered. */
  constructor(runtime: Runtime, name: string, config: ControllerConfig, changed: (model: string) => void) {
    this.#changed = changed;
    this.name = name;
    this.#runtime = runtime;
    this.#dialer = new Dialer(runtime, name, config);
    this.#deadlineMs = REPLY_DEADLINE_MS + DIAL_TIMEOUT_MS * config.addresses.length;
  }

  /** To the controller, or to the model with this uuid. */
  async login(model?: string): Promise<LoggedIn> {
    return this.#open.get(model) ?? this.#call("Admin.Login", false, () => this.#socket(model));
  }

  /** Asks for the model itself, since a list also leaves out what we may not see. */
  async hasModel(uuid: string): Promise<boolean> {
    try {
      await this.read({ action: "Pinger.Ping", model: uuid, about: `model ${uuid}` }, outcomes);
      return true;
    } catch (error) {
      if (hasClass(error, "gone")) return false;
      throw error;
    }
  }

  /** On a model's socket, it fails as `gone` only if the model is. */
  read<T>(request: Request, schema: z.ZodType<T>): Promise<T> {
    return this.#call(describe(request), false, async (signal) => {
      try {
        const response = await this.#send(request, signal);
        // A list that failed for one item would otherwise read as a shorter list.
        if (!request.partial) throwItemError(request.action, response);
        return parseReply(request.action, schema, response);
      } catch (error) {
        // A status fails with "not found" when something is removed while it is being put together.
        if (!request.model || !hasClass(error, "gone") || error.code === MODEL_NOT_FOUND) throw error;
        throw new CloudError("transient", error.message, { code: error.code });
      }
    });
  }

  /** `changes` is the uuid of the model whose status it alters, which it may do even if it fails. */
  write(request: Request, changes?: string): Promise<void> {
    return this.#call(describe(request), true, async (signal) =>
      throwItemError(request.action, await this.#send(request, signal)),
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

  #call<T>(description: string, write: boolean, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    // Juju publishes no limit for users. This one keeps a large teardown from crowding out the agents.
    const limits = [{ name: `juju ${this.name}`, burst: 200, perSecond: 100 }] as const;
    const call = { describe: `${this.name} ${description}`, write, limits, deadlineMs: this.#deadlineMs };
    return this.#runtime.call(call, ({ signal }) => send(signal));
  }

  async #send({ action, model, params = {} }: Request, signal: AbortSignal): Promise<unknown> {
    const { socket, result } = await this.#socket(model);
    const facade = action.slice(0, action.indexOf(".")) as Facade;
    const [oldest, newest] = FACADES[facade];
    const served = result.facades.find(({ name }) => name === facade)?.versions ?? [];
    const version = Math.max(...served.filter((each) => each >= oldest && each <= newest));
    if (version < oldest) {
      const message =
        `Juju controller ${this.name} (${result["server-version"]}) serves no version of ${facade} ` +
        `from ${oldest} to ${newest}. Juju 2.9.47 to 4.0 do.`;
      throw new CloudError("fatal", message, { code: "unsupported-version" });
    }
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
      const loggedIn = await this.#dialer.dial(model, closed);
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
      void this.#call("Pinger.Ping", false, (signal) =>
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
