// Which controllers there are, and how each is reached.
import { join } from "node:path";
import { z } from "zod";
import {
  type CloudError,
  command,
  InputError,
  noCredentials,
  printable,
  type Runtime,
} from "../../../src/model/index.ts";
import {
  type Credential,
  clientInEnv,
  credentialsIn,
  passwordInEnv,
  type Secrets,
  savedCredentials,
} from "./credentials.ts";
import { readYaml } from "./yaml-file.ts";

/** How to reach one controller, and log in to it. */
export interface ControllerConfig extends Secrets {
  /** Each `host:port` or `host:port/path`, tried in turn. */
  readonly addresses: readonly string[];
  /** PEM. Left out: the system's roots. */
  readonly caCert?: string;
  /** The name on a certificate from a public authority, which is accepted besides one from `caCert`. */
  readonly publicHostname?: string;
  /** The controller's release, if known, which saves a second login. */
  readonly version?: string;
}

export interface Registration extends Omit<ControllerConfig, keyof Secrets> {
  /** In the order to try them. Read anew at each call, since a saved login expires and is renewed. */
  credentials(): Credential[];
  /** What to do if no address answers. */
  readonly advice: string;
}

export interface ClientStore {
  /** Each throws if its own entry is malformed. */
  readonly controllers: ReadonlyMap<string, () => Registration>;
  /** Throws if the environment and the files disagree about it. */
  current(): string | undefined;
  /** Where it came from, for messages. */
  readonly source: string;
}

const ADDRESS = /^(?:(?:wss|https):\/\/)?((\[[\da-f:.]+\]|[\w.-]+)(?::\d{1,5})?(?:\/[\w.~%-]+)*)\/?$/i;
const address = z
  .string()
  .regex(ADDRESS, "expected host:port or host:port/path")
  .transform((text) => ADDRESS.exec(text)?.[1] ?? text);
const hostOf = (text: string): string => ADDRESS.exec(text)?.[2] ?? text;

const controllersFile = z.object({
  "current-controller": z.string().optional(),
  controllers: z.preprocess((value) => value || {}, z.record(z.string(), z.unknown())),
});
const tunnel = z.object({
  "api-host": z.string().default("its cluster"),
  namespace: z.string().optional(),
  service: z.string().default("controller-service"),
  "remote-port": z.string().default("17070"),
});
const controllerEntry = z.object({
  uuid: z.string().optional(),
  "api-endpoints": z.array(address).default([]),
  "ca-cert": z.string().optional(),
  "public-hostname": z.string().optional(),
  "agent-version": z.string().optional(),
  "oidc-login": z.string().optional(),
  "proxy-config": z.object({ config: tunnel.prefault({}) }).optional(),
});

function addressesInEnv({ JUJU_CONTROLLER_ADDRESSES = "" }: Runtime["env"]): string[] {
  const parsed = z.array(address).safeParse(JUJU_CONTROLLER_ADDRESSES.split(/[\s,]+/).filter(Boolean));
  if (parsed.success) return parsed.data;
  throw new InputError("bad-config", "JUJU_CONTROLLER_ADDRESSES must be a list of host:port, with commas between.");
}

function portForwardAdvice(name: string, config: z.infer<typeof tunnel>): string {
  const { namespace = `controller-${name}`, service, "remote-port": port } = config;
  const forward = command("kubectl", "port-forward", "-n", namespace, `service/${service}`, port);
  return printable(
    `juju reaches this controller through a port-forward. In the context of ${config["api-host"]}, leave this running: ` +
      `${forward}. Then set JUJU_CONTROLLER_ADDRESSES=127.0.0.1:${port}`,
  );
}

type Entry = z.infer<typeof controllerEntry>;

/** `isMeant`: the variables describe this controller. One controller's password is never sent to another. */
function registered(runtime: Runtime, dir: string, name: string, entry: Entry, isMeant: boolean): Registration {
  const { "api-endpoints": endpoints, "public-hostname": publicHostname, "proxy-config": proxy } = entry;
  const given = addressesInEnv(runtime.env);
  const domains = [entry.uuid, publicHostname, ...endpoints.map(hostOf)].filter((each) => each !== undefined);
  const login = { dir, name, domains, oidc: entry["oidc-login"] === "true" };
  const password = isMeant && !login.oidc ? passwordInEnv(runtime.env) : [];
  // The given address may be another controller's after all, and then so is the password.
  const direct = password.length > 0 && given.length > 0 ? [] : endpoints;
  return {
    // Its own authority vouches for whatever answers there, before any login is sent.
    addresses: proxy ? [...given, ...direct] : endpoints,
    caCert: entry["ca-cert"] || undefined,
    publicHostname: publicHostname || undefined,
    version: entry["agent-version"],
    credentials: () => (password.length > 0 ? password : savedCredentials(runtime, login)),
    advice: proxy
      ? portForwardAdvice(name, proxy.config)
      : "Check its api-endpoints and ca-cert in controllers.yaml, and HTTPS_PROXY",
  };
}

/** The one controller that the variables of Terraform's provider describe. */
function storeInEnv(env: Runtime["env"], name = "default"): ClientStore {
  const registration = (): Registration => ({
    addresses: addressesInEnv(env),
    caCert: env.JUJU_CA_CERT || undefined,
    credentials: () => [...clientInEnv(env), ...passwordInEnv(env)],
    advice: "Check JUJU_CONTROLLER_ADDRESSES, JUJU_CA_CERT and HTTPS_PROXY",
  });
  return { controllers: new Map([[name, registration]]), current: () => name, source: "the environment" };
}

export function storeOfOptions(configs: Readonly<Record<string, ControllerConfig>>): ClientStore {
  const source = "the options of juju()";
  const registration = (config: ControllerConfig) => (): Registration => ({
    ...config,
    credentials: () => credentialsIn(config, `in ${source}`),
    advice: `Check its addresses and caCert in ${source}, and HTTPS_PROXY`,
  });
  const controllers = new Map(Object.entries(configs).map(([name, config]) => [name, registration(config)]));
  return { controllers, current: () => Object.keys(configs)[0], source };
}

/** The names of the controller that the variables describe. An address that none has may be a port-forward. */
function meantByEnv(env: Runtime["env"], entries: Readonly<Record<string, unknown>>, current = ""): string[] {
  const given = addressesInEnv(env);
  if (given.length === 0) return [current];
  const entryOf = (name: string): Entry | undefined => controllerEntry.safeParse(entries[name]).data;
  const at = Object.keys(entries).filter((name) =>
    entryOf(name)?.["api-endpoints"].some((each) => given.includes(each)),
  );
  return at.length === 0 && entryOf(current)?.["proxy-config"] ? [current] : at;
}

/** Reads the Juju client's own files, or the environment if they name no controller. */
export function readClientStore(runtime: Runtime): ClientStore {
  const { env } = runtime;
  const dir = env.JUJU_DATA || join(env.XDG_DATA_HOME || join(env.HOME ?? "~", ".local/share"), "juju");
  const read = readYaml(runtime, join(dir, "controllers.yaml"));
  const file = read(controllersFile);
  const names = Object.keys(file.controllers);
  const chosen = env.JUJU_CONTROLLER || /^([^:]+):/.exec(env.JUJU_MODEL ?? "")?.[1];
  if (names.length === 0 && env.JUJU_CONTROLLER_ADDRESSES) return storeInEnv(env, chosen);
  const current = chosen ?? file["current-controller"];
  const meant = meantByEnv(env, file.controllers, current);
  const registration = (name: string) => (): Registration =>
    registered(runtime, dir, name, read(controllerEntry, "controllers", name), meant.includes(name));
  return {
    controllers: new Map(names.map((name) => [name, registration(name)])),
    source: dir,
    current() {
      if (!current || chosen || meant.includes(current)) return current;
      const other = meant[0] ?? "a controller that is not registered";
      const alone = meant[0] ? "" : " To use the variables alone, set JUJU_DATA to an empty folder.";
      const message = `The current Juju controller is ${current}, but JUJU_CONTROLLER_ADDRESSES is the address of ${other}. Write juju@<controller> to say which you mean.${alone}`;
      throw new InputError("bad-config", printable(message));
    },
  };
}

export function noController(store: ClientStore): CloudError {
  const message =
    store.controllers.size === 0
      ? `No Juju controller is registered in ${store.source}. Run ${command("juju", "register")}, or set JUJU_DATA.`
      : "No Juju controller is current. Write juju@<controller>, or set JUJU_CONTROLLER.";
  return noCredentials(message);
}

export function currentController(store: ClientStore): string {
  const current = store.current();
  if (!current) throw noController(store);
  return current;
}
