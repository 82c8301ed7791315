// The proxy and the middleware in front of every service: routing, tokens, microversions and the wire's faults.
import { STATUS_CODES } from "node:http";
import { sleep } from "../../../src/model/clock.ts";
import type { HttpRequest, HttpResponse } from "../../../src/model/transport.ts";
import type { Distortion, Outcome, Rejection } from "../../core/wire.ts";
import type { Builder } from "../builder.ts";
import type { Account } from "../cloud/records.ts";
import type { State } from "../cloud/state.ts";
import {
  ApiError,
  actionOf,
  htmlPage,
  type OpenCall,
  QUESTIONS,
  type Reply,
  type Route,
  refuse,
  type Service,
} from "./service.ts";

const LONGEST_REQUEST_LINE = 8192;
const PROJECT_ID = /^[0-9a-f]{32}$/;

const UNAUTHORIZED: Reply = {
  status: 401,
  body: { error: { code: 401, title: "Unauthorized", message: "The request you have made requires authentication." } },
};

interface Match {
  readonly route: Route;
  readonly ids: readonly string[];
  /** The route's path without its ids. */
  readonly label: string;
}

export class Gateway {
  readonly #state: State;
  readonly #services: readonly Service[];
  readonly #builderFor: (account: Account) => Builder;
  readonly #patterns = new Map<Route, readonly string[]>();
  #requests = 0;
  #proxyPages = 0;

  constructor(state: State, services: readonly Service[], builderFor: (account: Account) => Builder) {
    this.#state = state;
    this.#services = services;
    this.#builderFor = builderFor;
    for (const route of services.flatMap((each) => each.routes)) this.#patterns.set(route, route.on.split(/[ /]/));
  }

  async http(request: HttpRequest): Promise<HttpResponse> {
    const state = this.#state;
    const url = new URL(request.url);
    // The path is decoded before it is routed, so no id or tag in it can hold a slash.
    const [mount, ...path] = decode(url.pathname).split("/").filter(Boolean);
    const service = this.#services.find((each) => each.mount === mount && !state.settings.missing.includes(each.name));
    if (!service) return this.#respond(request, htmlPage(404, "Not Found"));

    const open = service.open[`${request.method} /${path.join("/")}`];
    const match = open ? undefined : this.#match(service, request.method, path);
    const call: OpenCall = {
      state,
      url,
      query: url.searchParams,
      headers: request.headers,
      root: `${url.origin}/${mount}`,
      minor: 0,
      id: match?.ids[0] ?? "",
      subId: match?.ids[1] ?? "",
      ids: match?.ids ?? [],
      text: request.body ?? "",
      json: parseJson(request.body),
      distortion: undefined,
    };
    const token = request.headers["x-auth-token"] ?? "";
    const label = match?.label ?? (open ? path.slice(1).join("/") || `${service.name} versions` : "unknown");
    const action = label.endsWith("/action") ? actionOf(call.json) : undefined;
    const write = !open && request.method !== "GET" && request.method !== "HEAD" && !QUESTIONS.includes(action);
    const perform = (distortion: Distortion | undefined): Reply => {
      if (state.settings.down.includes(service.name)) return htmlPage(503, "Service Unavailable");
      if (request.url.length - url.origin.length > LONGEST_REQUEST_LINE) return htmlPage(414, "URI Too Long");
      try {
        return open ? open(call) : this.#perform(service, match, { ...call, distortion }, token);
      } catch (error) {
        if (error instanceof ApiError) return service.error(error);
        throw error;
      }
    };
    let afterMs: number | undefined;
    const response = await state.world.wire.carry<HttpResponse>(
      {
        cloud: "openstack",
        action: `${request.method} ${action === undefined ? label : `${label} ${action}`}`,
        write,
        targets: write ? (match?.route.targets?.(call) ?? match?.ids.slice(0, 1)) : undefined,
        key: request.method === "GET" ? `${token} ${askedVersion(service, call)} ${request.url}` : undefined,
      },
      {
        perform: (distortion) => {
          const reply = perform(distortion);
          afterMs = reply.afterMs;
          return { reply: this.#respond(request, reply), outcome: outcomeOf(reply.status, write) };
        },
        reject: (rejection) => this.#respond(request, this.#reject(service, rejection, open ? undefined : token)),
      },
      request.signal,
    );
    if (afterMs) await sleep(state.world.clock, afterMs, request.signal);
    return response;
  }

  #match(service: Service, method: string, [version, ...path]: readonly string[]): Match | undefined {
    if (version !== service.version && version !== service.legacyVersion) return undefined;
    const inProject = service.microversions && PROJECT_ID.test(path[0] ?? "");
    const parts = [method, ...path.slice(inProject ? 1 : 0)];
    for (const route of service.routes) {
      const pattern = this.#patterns.get(route) ?? [];
      const isLongEnough =
        pattern.at(-1) === ":rest" ? parts.length >= pattern.length : parts.length === pattern.length;
      if (!isLongEnough || !pattern.every((part, at) => part[0] === ":" || part === parts[at])) {
        continue;
      }
      const ids = pattern.flatMap((part, at) =>
        part[0] === ":" ? parts.slice(at, part === ":rest" ? undefined : at + 1).join("/") : [],
      );
      const fixed = pattern.slice(1).filter((part) => part[0] !== ":");
      return { route, ids, label: fixed.join("/") };
    }
    return undefined;
  }

  #perform(service: Service, match: Match | undefined, call: OpenCall, token: string): Reply {
    const session = this.#state.tokens.get(token);
    if (!session || session.expiresAt <= this.#state.world.clock.now()) return service.unauthorized ?? UNAUTHORIZED;
    if (!match) return service.unknownPath;
    const { account } = session;
    if (this.#state.settings.forbidden.includes(service.name) && !account.admin)
      refuse(403, "Policy doesn't allow this.");
    const inUrl = call.url.pathname.split("/")[3] ?? "";
    if (PROJECT_ID.test(inUrl) && inUrl !== account.projectId) refuse(400, "Malformed request url");
    const isLegacy = call.url.pathname.split("/")[2] === service.legacyVersion;
    const minor = isLegacy ? (service.microversions?.least ?? 0) : negotiate(service, call);
    if (minor < (match.route.since ?? 0)) refuse(404, "The resource could not be found.");
    const reply = match.route.handle({ ...call, minor, account, build: this.#builderFor(account) });
    if (!service.microversions || isLegacy) return reply;
    return {
      ...reply,
      headers: { "openstack-api-version": `${service.name} ${service.microversions.major}.${minor}` },
    };
  }

  #reject(service: Service, rejection: Rejection, token: string | undefined): Reply {
    switch (rejection) {
      case "throttle":
        return { ...htmlPage(429, "Too Many Requests"), headers: { "retry-after": "1" } };
      case "server-error":
        return service.error(new ApiError(500, "An unexpected error occurred."));
      case "proxy-page":
        // The 404 comes first, as it is the one that can be taken for proof of a deletion.
        return this.#proxyPages++ % 2 === 0 ? htmlPage(404, "Not Found") : htmlPage(502, "Bad Gateway");
      case "forbidden":
        return service.error(new ApiError(403, "Policy doesn't allow this to be performed.", "PolicyNotAuthorized"));
      case "expired-token":
        // A login has no token to expire, and a 401 for it would mean a wrong password.
        if (token === undefined) return htmlPage(503, "Service Unavailable");
        this.#state.tokens.delete(token);
        return service.unauthorized ?? UNAUTHORIZED;
    }
  }

  #respond(request: HttpRequest, reply: Reply): HttpResponse {
    const { status, headers } = reply;
    const body = bodyFor(request, reply);
    const serial = (++this.#requests).toString(16).padStart(12, "0");
    const type = typeof body === "object" ? "application/json" : "text/html; charset=UTF-8";
    return {
      status,
      headers: {
        date: new Date(this.#state.world.clock.now()).toUTCString(),
        "content-type": type,
        "x-openstack-request-id": `req-00000000-0000-4000-8000-${serial}`,
        ...headers,
      },
      body: typeof body === "object" ? JSON.stringify(body) : (body ?? ""),
    };
  }
}

function bodyFor(request: HttpRequest, { status, body, frameworkError }: Reply): Reply["body"] {
  if (frameworkError === undefined) return body;
  if (!request.headers.accept?.includes("application/json")) return htmlPage(status, frameworkError).body;
  const title = STATUS_CODES[status];
  return { message: `${frameworkError}<br /><br />\n\n\n`, code: `${status} ${title}`, title };
}

function askedVersion(service: Service, { headers }: OpenCall): string | undefined {
  const named = headers["openstack-api-version"]?.split(",").map((each) => each.trim().split(/\s+/));
  if (service.name === "sharev2") return headers["x-openstack-manila-api-version"];
  const legacy = service.name === "compute" ? headers["x-openstack-nova-api-version"] : undefined;
  return named?.find(([type]) => type === service.name)?.[1] ?? legacy;
}

function negotiate(service: Service, call: OpenCall): number {
  if (!service.microversions) return 0;
  const { major, least } = service.microversions;
  const most = service.microversions.most(call.state.settings);
  const asked = askedVersion(service, call);
  if (asked === undefined) return least;
  if (asked === "latest") return most;
  if (!/^\d+\.\d+$/.test(asked)) refuse(400, `API Version String ${asked} is of invalid format.`);
  const [askedMajor, minor = 0] = asked.split(".").map(Number);
  if (askedMajor === major && minor >= least && minor <= most) return minor;
  const range = `Minimum is ${major}.${least} and maximum is ${major}.${most}.`;
  return refuse(406, `Version ${asked} is not supported by the API. ${range}`);
}

function outcomeOf(status: number, write: boolean): Outcome {
  if (status < 400) return "ok";
  if (status === 404) return "not-found";
  if (status === 412) return "outdated";
  return write && [400, 403, 409].includes(status) ? "refused" : "error";
}

function decode(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

function parseJson(text: string | undefined): unknown {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
