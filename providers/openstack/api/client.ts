import { type Clock, CloudError, type Context, hasClass, type Runtime } from "../../../src/model/index.ts";
import { obtain } from "../../common/collections.ts";
import { chooseEndpoints, type Endpoints, VERSION_IN_PATH } from "./catalog.ts";
import type { CloudConfig } from "./config.ts";
import { ApiError } from "./errors.ts";
import { type Answer, Http, type Request } from "./http.ts";
import { type Login, logIn } from "./login.ts";
import { notInCatalog, type Service } from "./service.ts";

export interface OpenStackContext extends Context<OpenStackClient> {
  /** For an administrator: a list of the login's own project is of every project instead. */
  readonly isEverywhere?: boolean;
  /** For an administrator: a list that names no project is of this one. */
  readonly otherProject?: string;
}

export function listedProject({ otherProject, client }: OpenStackContext): string {
  return otherProject ?? client.project.id;
}

export type Query = Readonly<Record<string, string | readonly string[] | undefined>>;

export interface Extras extends Pick<Request, "body" | "headers" | "expect" | "queue" | "deadlineMs" | "answeredBy"> {
  readonly query?: Query;
  /** The newest minor microversion to ask for, if not the newest that we can use. */
  readonly upTo?: number;
  /** For a service that has the project in its URL: the one to put there, if not the login's own. */
  readonly project?: string;
}

/** What one session learnt that the next may reuse, so that `apply` need not log in again after `plan`. */
export interface Knowledge {
  login: Login;
  /** Such as microversions and extensions. */
  readonly learnt: Map<string, unknown>;
  /** Whole lists that came in one page, and so are cheaper than asking for two of their items. */
  readonly shortLists: Set<string>;
}

/** A change that the cloud accepted, with the record as it was before. */
export interface Accepted<R = unknown> {
  readonly at: number;
  readonly record: R;
}

interface ClientOptions {
  readonly services: readonly Service[];
  readonly pageSize: number | undefined;
}

interface VersionRecord {
  readonly version?: string;
  readonly min_version?: string;
}

const MOST_LOGINS_PER_CALL = 3;
const RECENT_MS = 120_000;

/** One project of one region, through one login. */
export class OpenStackClient {
  readonly knowledge: Knowledge;
  readonly endpoints: Endpoints;
  readonly pageSize: number | undefined;
  readonly #config: CloudConfig;
  readonly #http: Http;
  readonly #clock: Clock;
  readonly #inFlight = new Map<string, Promise<unknown>>();
  readonly #accepted = new Map<string, Accepted>();

  static async open(
    config: CloudConfig,
    runtime: Runtime,
    options: ClientOptions,
    known?: Knowledge,
  ): Promise<OpenStackClient> {
    const http = new Http(runtime, config.tls);
    try {
      const knowledge = known ?? { login: await logIn(config, http), learnt: new Map(), shortLists: new Set() };
      return new OpenStackClient(config, http, runtime.clock, knowledge, options);
    } catch (error) {
      await http.release();
      throw error;
    }
  }

  private constructor(config: CloudConfig, http: Http, clock: Clock, knowledge: Knowledge, options: ClientOptions) {
    this.#config = config;
    this.#http = http;
    this.#clock = clock;
    this.knowledge = knowledge;
    this.pageSize = options.pageSize;
    this.endpoints = chooseEndpoints(config, knowledge.login, options.services);
  }

  get project(): Login["project"] {
    return this.knowledge.login.project;
  }

  get isAdmin(): boolean {
    return this.knowledge.login.isAdmin;
  }

  has(service: Service): boolean {
    return this.endpoints.urls.get(service) !== undefined || this.endpoints.hidden.includes(service);
  }

  /** Where another record shows that the service exists, its absence from the catalog must not read as an empty list. */
  demand(service: Service): void {
    this.#urlOf(service);
  }

  /** Notes that the cloud accepted a change, so that what follows can be told from a state that we found. */
  noteAccepted(change: string, record?: unknown): void {
    const now = this.#clock.now();
    this.#accepted.delete(change);
    this.#accepted.set(change, { at: now, record });
    for (const [oldest, { at }] of this.#accepted) {
      if (now - at <= RECENT_MS) break;
      this.#accepted.delete(oldest);
    }
  }

  /** The change, if it was accepted in the last two minutes. */
  accepted<R>(change: string): Accepted<R> | undefined {
    const accepted = this.#accepted.get(change) as Accepted<R> | undefined;
    return accepted && this.#clock.now() - accepted.at <= RECENT_MS ? accepted : undefined;
  }

  /** Asks only once for what does not change while a login lasts. */
  async learn<T>(key: string, load: () => Promise<T>): Promise<T> {
    const { learnt } = this.knowledge;
    if (!learnt.has(key)) learnt.set(key, await this.shared(key, load));
    return learnt.get(key) as T;
  }

  /** Joins the load that is in flight under this key, or else starts one. */
  shared<T>(key: string, load: () => Promise<T>): Promise<T> {
    return obtain(this.#inFlight, key, () => load().finally(() => this.#inFlight.delete(key))) as Promise<T>;
  }

  /** The minor microversion in use. */
  microversion(service: Service): Promise<number> {
    return this.learn(`${service.name} microversion`, () => this.#discover(service));
  }

  async request(service: Service, method: string, path: string, extras?: Extras): Promise<Answer["body"]> {
    return (await this.exchange(service, method, path, extras)).body;
  }

  /** For a reply whose headers matter, or that is no JSON object. */
  async exchange(service: Service, method: string, path: string, extras: Extras = {}): Promise<Answer> {
    const { query = {}, upTo = Number.POSITIVE_INFINITY, project, ...rest } = extras;
    const url = new URL(`${this.#urlOf(service, project)}${path}`);
    for (const [key, values] of Object.entries(query)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(key, value);
    }
    const { major, header } = service.microversions ?? {};
    const version = major && `${major}.${Math.min(await this.microversion(service), upTo)}`;
    const headers = {
      ...(version && { "openstack-api-version": `${service.name} ${version}`, ...(header && { [header]: version }) }),
      ...rest.headers,
    };
    return this.#authorised({ ...rest, service, method, url, headers, write: method !== "GET" });
  }

  release(): Promise<void> {
    return this.#http.release();
  }

  #urlOf(service: Service, project = this.project.id): string {
    const url = this.endpoints.urls.get(service);
    if (url === null) throw new CloudError("forbidden", `${service.title} has no endpoint on the chosen interface.`);
    if (!url) throw new CloudError("fatal", notInCatalog(service));
    if (project === this.project.id) return url;
    if (url.endsWith(this.project.id)) return `${url.slice(0, -this.project.id.length)}${encodeURIComponent(project)}`;
    throw new CloudError(
      "forbidden",
      `This cloud's ${service.title} serves only the project that you are logged in to.`,
    );
  }

  /** A 401 comes before the service sees the request, so even a write may be sent again. */
  async #authorised(request: Request): Promise<Answer> {
    for (let logins = 0; ; logins++) {
      const { token } = this.knowledge.login;
      try {
        return await this.#http.send({ ...request, headers: { ...request.headers, "x-auth-token": token } });
      } catch (error) {
        if (!hasClass(error, "unauthenticated")) throw error;
        // Keystone has just accepted us, so this is the service's way to refuse a role, as it is Ceph's.
        if (logins === MOST_LOGINS_PER_CALL)
          throw request.service.isOptional ? new CloudError("forbidden", error.message) : error;
        if (this.knowledge.login.token === token) await this.shared("login", () => this.#logInAgain());
      }
    }
  }

  async #logInAgain(): Promise<void> {
    const login = await logIn(this.#config, this.#http, this.knowledge.login);
    if (login.project.id !== this.project.id) {
      throw new CloudError(
        "unauthenticated",
        `The credentials now belong to another project, ${login.project.id}. Plan again.`,
      );
    }
    this.knowledge.login = login;
  }

  async #discover(service: Service): Promise<number> {
    const { title, microversions } = service;
    if (!microversions) return 0;
    const { major, least, wanted, key = "versions" } = microversions;
    const { origin, pathname } = new URL(this.#urlOf(service));
    const root = pathname.replace(VERSION_IN_PATH, "").replace(/\/$/, "");
    const ask = async (path: string, expect: string): Promise<VersionRecord[]> => {
      const url = new URL(`${origin}${path}/`);
      const { body } = await this.#authorised({ service, method: "GET", url, write: false, expect });
      return [body[expect]].flat() as VersionRecord[];
    };
    const versions = await ask(root, "versions").catch((error: unknown) => {
      // Some public clouds route only the versioned paths.
      if (!(error instanceof ApiError) || error.status >= 500 || error.status === 429) throw error;
      return ask(`${root}/${service.version}`, key);
    });
    const range = versions.find(({ version }) => version?.startsWith(`${major}.`));
    const minorOf = (version: string | undefined): number => Number(version?.split(".")[1] ?? 0);
    if (minorOf(range?.version) < least) {
      throw new CloudError("fatal", `${title} at ${origin} is too old: microversion ${major}.${least} is needed.`);
    }
    return Math.max(minorOf(range?.min_version), Math.min(minorOf(range?.version), wanted));
  }
}
