import { createPrivateKey, X509Certificate } from "node:crypto";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { CloudError, type EveryScope, InputError, printable, type Runtime, suggest } from "../../../src/model/index.ts";
import { findConfigFile, layered, type Settings } from "./config-files.ts";
import { flatten, inRegion, isFalse, type Values, variablesIn, withVariables } from "./config-values.ts";

/** The scope that stands for the OS_* variables alone, as in openstacksdk. */
export const ENV_SCOPE = "envvars";

/** One cloud's settings, under their clouds.yaml names. It holds secrets. */
export interface CloudConfig {
  /** Where they came from, for messages. */
  readonly source: string;
  readonly values: Values;
  /** The same, before any variable was added to an entry. The login must open the project that these name. */
  readonly stated: Values;
  readonly tls: ConnectionOptions;
}

/** A setting that the login cannot do without. */
export function need({ values, source }: CloudConfig, key: string): string {
  const value = values[key];
  if (value) return value;
  throw new CloudError(
    "unauthenticated",
    `There is no ${key} (OS_${key.toUpperCase()}) in ${source}. Set it and try again.`,
  );
}

/** clouds.yaml entries by name. */
type Clouds = Readonly<Record<string, Settings>>;

const HOW_TO_LOG_IN = "Set OS_CLOUD to an entry of clouds.yaml, or source an openrc file that sets OS_AUTH_URL.";

export async function defaultScope(runtime: Runtime, given: Clouds | undefined): Promise<string> {
  if (!given && runtime.env.OS_CLOUD) return runtime.env.OS_CLOUD;
  if (!given && runtime.env.OS_AUTH_URL) return ENV_SCOPE;
  const names = Object.keys(given ?? (await findConfigFile("clouds", runtime))?.clouds ?? {});
  if (names.length === 1 && names[0]) return names[0];
  if (names.length === 0) throw new CloudError("unauthenticated", `No OpenStack credentials. ${HOW_TO_LOG_IN}`);
  throw new InputError(
    "ambiguous-scope",
    `There are several OpenStack clouds: ${printable(names.join(", "))}. Write openstack@<cloud>, or set OS_CLOUD.`,
  );
}

/** What `openstack@*` stands for: each entry of clouds.yaml, in the region that the `openstack` command would use. */
export async function everyEntry(runtime: Runtime, given: Clouds | undefined): Promise<EveryScope> {
  const entries = Object.entries(given ?? (await findConfigFile("clouds", runtime))?.clouds ?? {});
  if (entries.length === 0) return { scopes: [await defaultScope(runtime, given)], notes: [] };
  const notes = entries.flatMap(([name, { regions }]) =>
    Array.isArray(regions) && regions.length > 1
      ? `The cloud "${name}" lists ${regions.length} regions, and only one was searched. Give each region an entry of its own.`
      : [],
  );
  return { scopes: entries.map(([name]) => name), notes };
}

export async function loadConfig(
  scope: string,
  runtime: Runtime,
  given: Clouds | undefined,
  source?: string,
): Promise<CloudConfig> {
  const found = given
    ? fromOptions(scope, given, source)
    : scope === ENV_SCOPE
      ? fromEnvironment(runtime)
      : await fromFiles(scope, runtime);
  return { ...found, tls: tlsOf(found.values, found.source, runtime) };
}

type Found = Omit<CloudConfig, "tls">;

function fromOptions(scope: string, clouds: Clouds, source = "the provider's options"): Found {
  const values = flatten(inRegion(entryOf(scope, clouds, source), undefined, undefined, source));
  return { source, values, stated: values };
}

function fromEnvironment({ env }: Runtime): Found {
  if (!env.OS_AUTH_URL) throw new CloudError("unauthenticated", `OS_AUTH_URL is not set. ${HOW_TO_LOG_IN}`);
  const values = flatten(variablesIn(env));
  return { source: "the OS_* variables", values, stated: values };
}

async function fromFiles(scope: string, runtime: Runtime): Promise<Found> {
  const file = await findConfigFile("clouds", runtime);
  if (!file) {
    throw new CloudError(
      "unauthenticated",
      `There is no clouds.yaml for the cloud "${printable(scope)}" in this folder, ~/.config/openstack or /etc/openstack. ` +
        "Set OS_CLIENT_CONFIG_FILE to its path.",
    );
  }
  const secrets = (await findConfigFile("secure", runtime))?.clouds[scope];
  const entry = layered(entryOf(scope, file.clouds, file.path), secrets);
  const profile = entry.profile ?? entry.cloud;
  const vendor = profile ? (await findConfigFile("clouds-public", runtime))?.clouds[String(profile)] : undefined;
  const source = `"${printable(scope)}" in ${file.path}`;
  const settings = inRegion(entry, vendor, runtime.env.OS_REGION_NAME || undefined, source);
  const { values, used } = withVariables(settings, runtime.env, source);
  return { source: used.length > 0 ? `${source} with ${used.join(", ")}` : source, values, stated: flatten(settings) };
}

function entryOf(scope: string, clouds: Clouds, where: string): Settings {
  const entry = Object.hasOwn(clouds, scope) ? clouds[scope] : undefined;
  if (entry) return entry;
  const advice = printable(suggest(scope, Object.keys(clouds)));
  throw new InputError("unknown-scope", `There is no cloud "${printable(scope)}" in ${where}. ${advice}`);
}

/** Node skips what it cannot read, and would then only call the cloud untrusted. */
function inlinePem(key: string, text: string, source: string): string {
  const pem = text.replace(/^[ \t]+/gm, "");
  try {
    if (key === "key") createPrivateKey(pem);
    else new X509Certificate(pem);
    return pem;
  } catch {
    const advice = `Keep its line breaks, as "${key}: |" does in YAML, or give the path of a file.`;
    throw new InputError("bad-cloud-config", `${key} of ${source} is PEM text that cannot be read. ${advice}`);
  }
}

function tlsOf(values: Values, source: string, runtime: Runtime): ConnectionOptions {
  const pem = (key: string): string | undefined => {
    if (values[key]?.includes("-----BEGIN ")) return inlinePem(key, values[key], source);
    const path = values[key]?.replace(/^~(?=\/)/, () => join(runtime.env.HOME ?? "~"));
    const text = path && runtime.readFile(path);
    if (path && !text) throw new InputError("bad-cloud-config", `${key} of ${source} names ${path}, which is missing.`);
    return text;
  };
  const insecure = isFalse(values.verify) || /^(true|yes|on|1)$/i.test(values.insecure ?? "");
  const cert = pem("cert");
  return { ca: pem("cacert"), cert, key: pem("key") ?? cert, ...(insecure && { rejectUnauthorized: false }) };
}
