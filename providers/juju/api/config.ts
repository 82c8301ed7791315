import { join } from "node:path";
import { LineCounter, parseDocument } from "yaml";
import { z } from "zod";
import { CloudError, command, InputError, printable, type Runtime } from "../../../src/model/index.ts";

/** How to reach one controller. */
export interface ControllerConfig {
  /** Each `host:port`, tried in turn. */
  readonly addresses: readonly string[];
  /** PEM. Left out: the system's roots. */
  readonly caCert?: string;
  readonly user?: string;
  readonly password?: string;
  /** The controller's release, if known, which saves a second login. */
  readonly version?: string;
  /** Juju's client logs in through an identity provider. */
  readonly oidc?: boolean;
  /** Juju's client reaches it through a Kubernetes port-forward. */
  readonly portForwarded?: boolean;
}

export interface ClientStore {
  readonly controllers: ReadonlyMap<string, ControllerConfig>;
  readonly current: string | undefined;
  /** Where it came from, for messages. */
  readonly source: string;
}

const hostPort = z.string().regex(/^(\[[\da-f:.]+\]|[\w.-]+):\d{1,5}$/i, "expected host:port");
const controllersFile = z.object({
  "current-controller": z.string().optional(),
  controllers: z
    .record(
      z.string(),
      z.object({
        "api-endpoints": z.array(hostPort).default([]),
        "ca-cert": z.string().optional(),
        "agent-version": z.string().optional(),
        "oidc-login": z.string().optional(),
        "proxy-config": z.unknown().optional(),
      }),
    )
    .default({}),
});
const accountsFile = z.object({
  controllers: z
    .record(z.string(), z.object({ user: z.string().optional(), password: z.string().optional() }))
    .default({}),
});

function readYaml<T>(runtime: Runtime, path: string, schema: z.ZodType<T>): T {
  const lineCounter = new LineCounter();
  // Every scalar stays text, so that a password of digits survives.
  const document = parseDocument(runtime.readFile(path) ?? "", {
    schema: "failsafe",
    lineCounter,
    prettyErrors: false,
  });
  // The parser's own messages can quote the line, which may hold a password.
  const malformed = (offset: number, why: string): InputError =>
    new InputError("bad-config", `${path}:${lineCounter.linePos(offset).line}: ${printable(why)}. Correct that line.`);
  const [error] = document.errors;
  if (error) throw malformed(error.pos[0], `it is not valid YAML (${error.code})`);
  let value: unknown;
  try {
    value = document.toJS();
  } catch {
    throw malformed(0, "it has a YAML alias that cannot be resolved");
  }
  const parsed = schema.safeParse(value || {});
  if (parsed.success) return parsed.data;
  const { path: keys = [], message = "" } = parsed.error.issues[0] ?? {};
  const node = document.getIn(keys, true) as { range?: number[] } | undefined;
  throw malformed(node?.range?.[0] ?? 0, `${keys.join(".") || "the file"}: ${message}`);
}

/** Reads the Juju client's own files. */
export function readClientStore(runtime: Runtime): ClientStore {
  const { JUJU_DATA, XDG_DATA_HOME, HOME } = runtime.env;
  const source = JUJU_DATA || join(XDG_DATA_HOME || join(HOME ?? "~", ".local/share"), "juju");
  const file = readYaml(runtime, join(source, "controllers.yaml"), controllersFile);
  const accounts = readYaml(runtime, join(source, "accounts.yaml"), accountsFile).controllers;
  const controllers = new Map<string, ControllerConfig>();
  for (const [name, entry] of Object.entries(file.controllers)) {
    controllers.set(name, {
      ...accounts[name],
      addresses: entry["api-endpoints"],
      caCert: entry["ca-cert"] || undefined,
      version: entry["agent-version"],
      oidc: entry["oidc-login"] === "true",
      portForwarded: entry["proxy-config"] !== undefined,
    });
  }
  return { controllers, current: file["current-controller"], source };
}

export function noController(store: ClientStore): CloudError {
  const message =
    store.controllers.size === 0
      ? `No Juju controller is registered in ${store.source}. Run ${command("juju", "register")}, or set JUJU_DATA.`
      : "No Juju controller is current. Write juju@<controller>, or set JUJU_CONTROLLER.";
  return new CloudError("unauthenticated", message, { code: "no-credentials" });
}

export function currentController(store: ClientStore, env: Runtime["env"]): string {
  const ofModel = /^([^:]+):/.exec(env.JUJU_MODEL ?? "")?.[1];
  const name = env.JUJU_CONTROLLER || ofModel || store.current;
  if (!name) throw noController(store);
  return name;
}
