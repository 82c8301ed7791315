import { obtain } from "../../src/model/collections.ts";
import type { HttpRequest, HttpResponse } from "../../src/model/transport.ts";
import type { Answer, Distortion, Outcome, Rejection } from "../core/wire.ts";
import type { World } from "../core/world.ts";
import type { Input, Operation } from "./action.ts";
import { ApiError, NotFound } from "./errors.ts";
import { bareJsonProtocol, jsonProtocol } from "./protocols/json.ts";
import { load, type Protocol, type ProtocolName, type Reply, type Sdk } from "./protocols/protocol.ts";
import { formOf, queryFailure, queryProtocol } from "./protocols/query.ts";
import { restProtocol } from "./protocols/rest.ts";
import { s3Protocol } from "./protocols/s3.ts";
import { GLOBAL, type Region } from "./region.ts";
import { operationFor, SERVICES, type Service } from "./services.ts";

const SIGNED_FOR = /Credential=[^/]+\/\d+\/([^/]+)\/([^/]*)/;
const READS = /^(Describe|Get|Head|List)/;

const PROTOCOLS: Readonly<
  Record<Exclude<ProtocolName, "bare-json">, (sdk: Sdk, actions: Iterable<string>) => Protocol>
> = {
  ec2: (sdk) => queryProtocol(sdk, "ec2"),
  query: (sdk) => queryProtocol(sdk, "query"),
  "json-1.0": (sdk) => jsonProtocol(sdk, "1.0"),
  "json-1.1": (sdk) => jsonProtocol(sdk, "1.1"),
  "rest-json": (sdk, actions) => restProtocol(sdk, "json", actions),
  "rest-xml": (sdk, actions) => restProtocol(sdk, "xml", actions),
  s3: s3Protocol,
};

interface Call {
  readonly service: Service;
  readonly action: string;
  readonly operation: Operation;
  readonly region: Region;
  readonly input: Input;
  readonly write: boolean;
}

interface Account {
  regionNamed(name: string | undefined): Region;
  readonly denied: ReadonlySet<string>;
  readonly rateLimits: boolean;
}

function notSimulated(what: string): ApiError {
  return new ApiError("InvalidAction", `The sandbox does not simulate ${what}.`);
}

/** The one endpoint that serves every API. */
export class Api {
  readonly #world: World;
  readonly #account: Account;
  readonly #protocols = new Map<Service, Protocol>();
  #requests = 0;

  constructor(world: World, account: Account) {
    this.#world = world;
    this.#account = account;
  }

  async answer(request: HttpRequest): Promise<HttpResponse> {
    const response = await this.#respond(request);
    return request.method === "HEAD" ? { ...response, body: "" } : response;
  }

  async #respond(request: HttpRequest): Promise<HttpResponse> {
    const [, signedRegion, signedName = ""] = SIGNED_FOR.exec(request.headers.authorization ?? "") ?? [];
    const service = SERVICES.get(signedName) ?? SERVICES.get(formOf(request).get("Version") ?? "");
    if (!service) return this.#stamp((id) => queryFailure(notSimulated(`the service '${signedName}'`), id));
    const protocol = this.#protocol(service);
    const action = protocol.actionOf(request);
    const operations = service.operations.get(action);
    if (!operations) return this.#failure(service, notSimulated(`the action '${action}'`));
    const home = service.globalActions?.[action];
    if (home && home !== signedRegion)
      return this.#failure(service, new ApiError("PermanentRedirect", `Send this request to ${home}.`, 301));
    const region = this.#account.regionNamed(service.global || home ? GLOBAL : signedRegion);
    let input: Input;
    try {
      input = protocol.decode(action, request);
    } catch (error) {
      return this.#failure(service, new ApiError("SerializationException", `The request cannot be read: ${error}`));
    }
    const operation = operationFor(operations, region, input) as Operation;
    const write = !READS.test(action) && !input.DryRun;
    const subject = write
      ? { targets: operation.targets(region, input) }
      : { key: `${region.name} ${service.sdk} ${action} ${request.url} ${request.body}` };
    return this.#world.wire.carry(
      { cloud: "aws", action, write, ...subject },
      {
        perform: (distortion) => this.#perform({ service, action, operation, region, input, write }, distortion),
        reject: (rejection) => this.#reject(service, rejection),
      },
      request.signal,
    );
  }

  #protocol(service: Service): Protocol {
    return obtain(this.#protocols, service, () =>
      service.protocol === "bare-json"
        ? bareJsonProtocol()
        : PROTOCOLS[service.protocol](load(`@aws-sdk/client-${service.sdk}`), service.operations.keys()),
    );
  }

  #perform(call: Call, distortion: Distortion | undefined): Answer<HttpResponse> {
    const { service, action, region, input } = call;
    if (!this.#withinLimits(call)) return { reply: this.#reject(service, "throttle"), outcome: "throttled" };
    if (this.#account.denied.has(action)) return { reply: this.#reject(service, "forbidden"), outcome: "error" };
    if (input.DryRun) {
      const yes = new ApiError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412);
      return { reply: this.#failure(service, yes), outcome: "ok" };
    }
    try {
      const output = call.operation.perform(region, input, distortion);
      return { reply: this.#stamp((id) => this.#protocol(service).success(action, output, id)), outcome: "ok" };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const outcome: Outcome = error instanceof NotFound ? "not-found" : call.write ? "refused" : "error";
      return { reply: this.#failure(service, error), outcome };
    }
  }

  #withinLimits({ service, action, region, input }: Call): boolean {
    if (service.protocol !== "ec2" || !this.#account.rateLimits) return true;
    const instances = (input.InstanceIds as string[] | undefined)?.length;
    return region.buckets.spend(action, { instances, unfiltered: Object.keys(input).length === 0 });
  }

  #reject(service: Service, rejection: Rejection): HttpResponse {
    if (rejection !== "proxy-page") {
      const refusal = service.faults?.[rejection] ?? this.#protocol(service).faults[rejection];
      return this.#failure(service, new ApiError(...refusal));
    }
    // A 404 that is not the API's own is the dangerous one: it proves nothing.
    const [status, title] = this.#world.random() < 0.5 ? [404, "Not Found"] : [502, "Bad Gateway"];
    const body = `<html><head><title>${status} ${title}</title></head><body><h1>${title}</h1><hr>proxy</body></html>`;
    return { status, headers: { "content-type": "text/html" }, body };
  }

  #failure(service: Service, error: ApiError): HttpResponse {
    const response = this.#stamp((id) => this.#protocol(service).failure(error, id));
    const code = service.queryCodes?.[error.code];
    const headers = { ...response.headers, ...error.headers, ...(code && { "x-amzn-query-error": `${code};Sender` }) };
    return { ...response, headers };
  }

  /** Gives a reply its request id and date. */
  #stamp(write: (requestId: string) => Reply): HttpResponse {
    const id = `00000000-0000-4000-8000-${String(++this.#requests).padStart(12, "0")}`;
    const { status, headers, body } = write(id);
    const date = new Date(this.#world.clock.now()).toUTCString();
    return { status, headers: { ...headers, "x-amzn-requestid": id, date }, body };
  }
}
