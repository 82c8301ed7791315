import type { MessageSocket } from "../../src/model/transport.ts";
import type { Answer, Rejection } from "../core/wire.ts";
import type { World } from "../core/world.ts";
import { CONTROLLER_METHODS } from "./controller-facades.ts";
import { challenge } from "./logins.ts";
import { MODEL_METHODS } from "./model-facades.ts";
import type { Removal } from "./removal.ts";
import { isAdmin } from "./replies.ts";
import { denied, type Params, type Rpc, RpcError } from "./rpc.ts";
import { type Controller, exists, isJaas, type Model } from "./state.ts";
import { facadesOf, isJuju4, majorOf } from "./versions.ts";

export interface Request {
  readonly "request-id": number;
  readonly type: string;
  readonly version: number;
  readonly request: string;
  readonly params?: Params;
}

export interface Reply {
  readonly response: object;
  readonly error?: string;
  readonly "error-code"?: string;
  readonly "error-info"?: object;
}

export interface Server {
  readonly world: World;
  readonly removal: Removal;
  readonly controller: Controller;
  onExchange(request: Request, reply: Reply): void;
}

const WRITES = /^(Destroy|Remove|Set|Switch)/;

function failure({ message, code, info }: RpcError): Reply {
  return { response: {}, error: message, "error-code": code || undefined, "error-info": info };
}

/** Undefined hangs up: a websocket has no place for a proxy's page, and a login lasts as long as its socket. */
function rejected(rejection: Rejection): Reply | undefined {
  if (rejection === "throttle") return failure(new RpcError("try again", "try again"));
  if (rejection === "server-error") return failure(new RpcError("upgrade in progress", "upgrade in progress"));
  return rejection === "forbidden" ? failure(denied()) : undefined;
}

/** A socket that has outlived its model. Nothing that it says names the model as what is missing. */
function afterRemoval({ controller }: Rpc, action: string): object {
  if (action === "Pinger.Ping") return {};
  if (!controller.superuser) throw denied();
  if (isJuju4(controller)) throw new RpcError("database is dead");
  if (/^(Block|Storage)\.List/.test(action)) return {};
  throw new RpcError("cannot get model: model not found", "not found");
}

/** The server's end of one websocket, to the controller or to one of its models. */
export class Connection {
  /** Undefined on the controller's own socket. */
  readonly modelUuid: string | undefined;
  readonly #server: Server;
  readonly #socket: MessageSocket;
  /** Set by a login. */
  #clientVersion: string | undefined;
  #model: Model | undefined;

  constructor(server: Server, path: string, socket: MessageSocket) {
    this.#server = server;
    this.#socket = socket;
    this.modelUuid = /^\/model\/([^/]+)\/api$/.exec(path)?.[1];
    socket.onMessage((message) => void this.#receive(message).catch(() => this.close()));
  }

  close(): void {
    this.#socket.close();
  }

  async #receive(message: string): Promise<void> {
    const { world, controller } = this.#server;
    const request: Request = JSON.parse(message);
    if (controller.down || !(request["request-id"] > 0)) return this.close();
    if (request.type === "Admin" && controller.hangsUpOnMissingModel && this.#isForMissingModel()) return this.close();
    const action = `${request.type}.${request.request}`;
    const targets: string[] = [];
    const asks = `${controller.name} ${this.modelUuid} ${action} ${JSON.stringify(request.params)}`;
    const reply = await world.wire.carry<Reply | undefined>(
      {
        cloud: "juju",
        action,
        write: WRITES.test(request.request),
        targets,
        key: request.type === "Admin" ? undefined : asks,
      },
      { perform: (distortion) => this.#answer(request, targets, distortion === "omit"), reject: rejected },
    );
    if (!reply) return this.close();
    this.#server.onExchange(request, reply);
    this.#socket.send(JSON.stringify({ "request-id": request["request-id"], ...reply }));
  }

  #answer(request: Request, targets: string[], omits: boolean): Answer<Reply> {
    const rpc: Rpc = {
      ...this.#server,
      version: request.version,
      params: request.params ?? {},
      omits,
      targets,
      errors: [],
    };
    let reply: Reply;
    try {
      reply = { response: this.#dispatch(request, rpc) };
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      rpc.errors.push(error);
      reply = failure(error);
    }
    const [error] = rpc.errors;
    if (!error) return { reply, outcome: "ok" };
    return { reply, outcome: error.isNotFound ? "not-found" : WRITES.test(request.request) ? "refused" : "error" };
  }

  #dispatch({ type, version, request }: Request, rpc: Rpc): object {
    const action = `${type}.${request}`;
    if (type === "Admin") return this.#login(rpc, request);
    if (this.#clientVersion === undefined) throw new RpcError("not logged in", "unauthorized access");
    const served = rpc.controller.version;
    const known = facadesOf(served).some((facade) => facade.name === type && facade.versions.includes(version));
    const [onModel, onController] = [MODEL_METHODS[action], CONTROLLER_METHODS[action]];
    if (!known || !(onModel ?? onController))
      throw new RpcError(
        `no such request - method ${type}(${version}).${request} is not implemented`,
        "not implemented",
      );
    if (served === "2.9.47" && !isJaas(rpc.controller) && WRITES.test(request) && majorOf(this.#clientVersion) !== 2)
      throw new RpcError(`client incompatible with server ${served}`, "incompatible client");
    const model = this.#model;
    if (model && !exists(model)) return afterRemoval(rpc, action);
    if (!model && onController) return onController(rpc);
    if (!model || !onModel || (model.type === "caas" && type === "MachineManager")) {
      const socket = model ? "model" : "controller";
      throw new RpcError(`facade "${type}" not supported for ${socket} API connection`, "not supported");
    }
    if (WRITES.test(request) && !isAdmin(model)) throw denied();
    return onModel(rpc, model);
  }

  #isForMissingModel(): boolean {
    return this.modelUuid !== undefined && !this.#server.controller.models.has(this.modelUuid);
  }

  #login(rpc: Rpc, method: string): object {
    const { controller, params } = rpc;
    if (this.#isForMissingModel())
      throw new RpcError(`unknown model: "${this.modelUuid}"`, isJaas(controller) ? "not found" : "model not found");
    const model = controller.models.get(this.modelUuid ?? "");
    if (model?.migratedTo) {
      const info = { servers: [], "ca-cert": "", "controller-alias": model.migratedTo };
      throw new RpcError("redirection to alternative server required", "redirection required", info);
    }
    const demand = challenge(rpc, method);
    if (demand) return demand;
    if (model?.access === "none" && !controller.superuser) throw denied();
    this.#clientVersion = String(params["client-version"] ?? "2.0.0");
    this.#model = model;
    return {
      "server-version": controller.reportsVersion ?? controller.version,
      "controller-tag": `controller-${controller.uuid}`,
      "model-tag": model && `model-${model.uid}`,
      facades: facadesOf(controller.version),
      "user-info": {
        "display-name": "",
        identity: "user-admin",
        "controller-access": controller.superuser ? "superuser" : "login",
        "model-access": !model ? "" : isAdmin(model) ? "admin" : model.access,
      },
    };
  }
}
