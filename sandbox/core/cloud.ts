import type { HttpRequest, HttpResponse, MessageSocket } from "../../src/model/transport.ts";
import type { Survey } from "./survey.ts";

/** One thing that exists, by the cloud's own account. */
export interface Item {
  /** The address that a plan would give it. */
  readonly address: string;
  /** Differs between namesakes. */
  readonly uid: string;
  readonly name?: string;
}

/** The variables and files that point a provider at a simulated cloud. */
export interface ClientConfig {
  readonly env: Readonly<Record<string, string>>;
  /** By full path. */
  readonly files: Readonly<Record<string, string>>;
}

export interface Endpoint {
  /** Unique in the sandbox, and usable as a host name. */
  readonly name: string;
  /** When set, loopback serves it over TLS. Called only then, since making keys is slow. */
  tls?(): { readonly key: string; readonly cert: string };
  /** Links in a reply take their origin from `request.url`. */
  http?(request: HttpRequest): Promise<HttpResponse>;
  /** Takes the server's end of a new websocket. */
  accept?(path: string, socket: MessageSocket): void;
}

/** A simulated cloud. Each call goes through `world.wire.carry`, and each slow operation through `world.operate`. */
export interface SimulatedCloud {
  readonly endpoints: readonly Endpoint[];
  /** `originOf` gives an endpoint's `scheme://host:port`, and `dir` is the folder for the files. */
  clientConfig(originOf: (endpoint: string) => string, dir: string): ClientConfig;
  /** Everything that exists now, links included. */
  items(): Item[];
  /** Adds what its items are doing now, and how they depend on each other. */
  survey?(into: Survey): void;
  /** Harm that the real API would allow too, such as freeing a disk from a machine that is still running. */
  readonly harm: readonly string[];
}

export function mergeConfigs(configs: readonly ClientConfig[]): ClientConfig {
  return {
    env: Object.assign({}, ...configs.map((config) => config.env)),
    files: Object.assign({}, ...configs.map((config) => config.files)),
  };
}
