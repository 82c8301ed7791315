import { createRequire } from "node:module";
import { obtain } from "../../src/model/collections.ts";
import type { HttpRequest, HttpResponse } from "../../src/model/transport.ts";
import type { Answer, Distortion, Outcome, Rejection } from "../core/wire.ts";
import type { World } from "../core/world.ts";
import { Codec, escapeXml } from "./codec.ts";
import { ApiError, NotFound } from "./errors.ts";
import type { Region } from "./region.ts";
import { type Handler, SERVICES, type Service } from "./services.ts";
import { targetsOf } from "./targets.ts";

const SIGNED_REGION = /Credential=[^/]+\/\d+\/([^/]+)\//;
const READS = /^(Describe|Get)/;

type Refusals = Record<Exclude<Rejection, "proxy-page">, readonly [code: string, message: string, status: number]>;

const REFUSALS: Record<Service["dialect"], Refusals> = {
  ec2: {
    throttle: ["RequestLimitExceeded", "Request limit exceeded.", 503],
    "server-error": ["InternalError", "An internal error has occurred", 500],
    forbidden: ["UnauthorizedOperation", "You are not authorized to perform this operation.", 403],
    "expired-token": ["RequestExpired", "Request has expired.", 400],
  },
  query: {
    throttle: ["Throttling", "Rate exceeded", 400],
    "server-error": ["InternalFailure", "An internal error has occurred", 500],
    forbidden: ["AccessDenied", "You are not authorized to perform this operation.", 403],
    "expired-token": ["ExpiredToken", "The security token included in the request is expired", 403],
  },
};

interface Call {
  readonly service: Service;
  readonly action: string;
  readonly handler: Handler;
  readonly region: Region;
  readonly input: Record<string, unknown>;
  readonly write: boolean;
}

interface Account {
  regionNamed(name: string | undefined): Region;
  readonly denied: ReadonlySet<string>;
  readonly rateLimits: boolean;
}

/** The one endpoint that serves all five APIs. */
export class Api {
  readonly #world: World;
  readonly #account: Account;
  readonly #codecs = new Map<Service, Codec>();
  #requests = 0;

  constructor(world: World, account: Account) {
    this.#world = world;
    this.#account = account;
  }

  async answer(request: HttpRequest): Promise<HttpResponse> {
    const form = new URLSearchParams(request.body ?? new URL(request.url).search);
    const action = form.get("Action") ?? "";
    const service = SERVICES.get(form.get("Version") ?? "");
    const handler = service?.handlers.get(action);
    if (!service || !handler) {
      return this.#failure(
        service?.dialect ?? "query",
        new ApiError("InvalidAction", `The sandbox does not simulate the action '${action}'.`),
      );
    }
    const region = this.#account.regionNamed(SIGNED_REGION.exec(request.headers.authorization ?? "")?.[1]);
    const input = this.#codec(service).decode(action, form);
    const write = !READS.test(action) && !input.DryRun;
    const subject = write ? { targets: targetsOf(region, action, input) } : { key: `${region.name} ${form}` };
    return this.#world.wire.carry(
      { cloud: "aws", action, write, ...subject },
      {
        perform: (distortion) => this.#perform({ service, action, handler, region, input, write }, distortion),
        reject: (rejection) => this.#reject(service, rejection),
      },
      request.signal,
    );
  }

  // Loaded on first use, since the SDK is large, and synchronously, so that a seeded run does not depend on the disk.
  #codec(service: Service): Codec {
    return obtain(this.#codecs, service, () => new Codec(createRequire(import.meta.url)(service.sdk), service.dialect));
  }

  #perform(call: Call, distortion: Distortion | undefined): Answer<HttpResponse> {
    const { service, action, region, input } = call;
    if (!this.#withinLimits(call)) return { reply: this.#reject(service, "throttle"), outcome: "throttled" };
    if (this.#account.denied.has(action)) return { reply: this.#reject(service, "forbidden"), outcome: "error" };
    if (input.DryRun) {
      const yes = new ApiError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412);
      return { reply: this.#failure(service.dialect, yes), outcome: "ok" };
    }
    try {
      return { reply: this.#success(call, call.handler(region, input, distortion)), outcome: "ok" };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const outcome: Outcome = error instanceof NotFound ? "not-found" : call.write ? "refused" : "error";
      return { reply: this.#failure(service.dialect, error), outcome };
    }
  }

  #withinLimits({ service, action, region, input }: Call): boolean {
    if (service.dialect !== "ec2" || !this.#account.rateLimits) return true;
    const instances = (input.InstanceIds as string[] | undefined)?.length;
    return region.buckets.spend(action, { instances, unfiltered: Object.keys(input).length === 0 });
  }

  #reject({ dialect }: Service, rejection: Rejection): HttpResponse {
    if (rejection !== "proxy-page") return this.#failure(dialect, new ApiError(...REFUSALS[dialect][rejection]));
    // A 404 that is not the API's own is the dangerous one: it proves nothing.
    const [status, title] = this.#world.random() < 0.5 ? [404, "Not Found"] : [502, "Bad Gateway"];
    const body = `<html><head><title>${status} ${title}</title></head><body><h1>${title}</h1><hr>proxy</body></html>`;
    return { status, headers: { "content-type": "text/html" }, body };
  }

  #success({ service, action }: Call, output: object): HttpResponse {
    const content = this.#codec(service).encode(action, output);
    return this.#xml(200, (id) => {
      const inner =
        service.dialect === "ec2"
          ? `<requestId>${id}</requestId>${content}`
          : `<${action}Result>${content}</${action}Result><ResponseMetadata><RequestId>${id}</RequestId></ResponseMetadata>`;
      return `<${action}Response>${inner}</${action}Response>`;
    });
  }

  #failure(dialect: Service["dialect"], { code, message, status }: ApiError): HttpResponse {
    const detail = `<Code>${code}</Code><Message>${escapeXml(message)}</Message>`;
    const type = `<Type>${status < 500 ? "Sender" : "Receiver"}</Type>`;
    return this.#xml(status, (id) =>
      dialect === "ec2"
        ? `<Response><Errors><Error>${detail}</Error></Errors><RequestID>${id}</RequestID></Response>`
        : `<ErrorResponse><Error>${type}${detail}</Error><RequestId>${id}</RequestId></ErrorResponse>`,
    );
  }

  #xml(status: number, document: (requestId: string) => string): HttpResponse {
    const id = `00000000-0000-4000-8000-${String(++this.#requests).padStart(12, "0")}`;
    const date = new Date(this.#world.clock.now()).toUTCString();
    const headers = { "content-type": "text/xml;charset=UTF-8", "x-amzn-requestid": id, date };
    return { status, headers, body: `<?xml version="1.0" encoding="UTF-8"?>\n${document(id)}` };
  }
}
