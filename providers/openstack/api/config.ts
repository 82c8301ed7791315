import { createPrivateKey, X509Certificate } from "node:crypto";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { CloudError, InputError, noCredentials, printable, type Runtime, suggest } from "../../../src/model/index.ts";
import { findConfigFile, layered, type Settings } from "./config-files.ts";
import { flatten, inRegion, isFalse, type Values, variablesIn, withVariables } from "./config-values.ts";
import { splitRegion } from "./scope.ts";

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
export type Clouds = Readonly<Record<string, Settings>>;

const HOW_TO_LOG_IN = "Set OS_CLOUD to an entry of clouds.yaml, or source an openrc file that sets OS_AUTH_URL.";

export async function defaultScope(runtime: Runtime, given: Clouds | undefined): Promise<string> {
  if (!given && runtime.env.OS_CLOUD) return runtime.env.OS_CLOUD;
  if (!given && runtime.env.OS_AUTH_URL) return ENV_SCOPE;
  const names = Object.keys(given ?? (await findConfigFile("clouds", runtime))?.clouds ?? {});
  if (names.length === 1 && names[0]) return names[0];
  if (names.length === 0) throw noCredentials(`No OpenStack credentials. ${HOW_TO_LOG_IN}`);
  throw new InputError(
    "ambiguous-scope",
    `There are several OpenStack clouds: ${printable(names.join(", "))}. Write openstack@<cloud>, or set OS_CLOUD.`,
  );
}

export async function loadConfig(
  scope: string,
  runtime: Runtime,
  given: Clouds | undefined,
  source?: string,
): Promise<CloudConfig> {
  const { entry: name, region } = splitRegion(scope);
  const found =
    !given && name === ENV_SCOPE
      ? fromEnvironment(runtime, region)
      : fromLayers(await layersOf(name, runtime, given, source), region, given ? {} : runtime.env);
  return { ...found, tls: tlsOf(found.values, found.source, runtime) };
}

type Found = Omit<CloudConfig, "tls">;

function fromEnvironment({ env }: Runtime, region: string | undefined): Found {
  if (!env.OS_AUTH_URL) throw noCredentials(`OS_AUTH_URL is not set. ${HOW_TO_LOG_IN}`);
  const values = flatten(variablesIn(env), region ? { region_name: region } : {});
  return { source: "the OS_* variables", values, stated: values };
}

function fromLayers({ entry, vendor, source }: Layers, region: string | undefined, env: Runtime["env"]): Found {
  const settings = inRegion(entry, vendor, region ?? (env.OS_REGION_NAME || undefined), source);
  const { values, used } = withVariables(settings, env, source);
  return { source: used.length > 0 ? `${source} with ${used.join(", ")}` : source, values, stated: flatten(settings) };
}

/** An entry with its part of secure.yaml, and the vendor's profile that it names. */
export interface Layers {
  readonly entry: Settings;
  readonly vendor?: Settings;
  readonly source: string;
}

export async function layersOf(
  name: string,
  runtime: Runtime,
  given: Clouds | undefined,
  source = "the provider's options",
): Promise<Layers> {
  if (given) return { entry: entryOf(name, given, source), source };
  const file = await findConfigFile("clouds", runtime);
  if (!file) {
    throw noCredentials(
      `There is no clouds.yaml for the cloud "${printable(name)}" in this folder, ~/.config/openstack or /etc/openstack. ` +
        "Set OS_CLIENT_CONFIG_FILE to its path.",
    );
  }
  const secrets = (await findConfigFile("secure", runtime))?.clouds[name];
  const entry = layered(entryOf(name, file.clouds, file.path), secrets);
  const profile = entry.profile ?? entry.cloud;
  const vendor = profile ? (await findConfigFile("clouds-public", runtime))?.clouds[String(profile)] : undefined;
  return { entry, vendor, source: `"${printable(name)}" in ${file.path}` };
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
