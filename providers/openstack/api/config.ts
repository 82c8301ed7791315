import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { CloudError, InputError, printable, type Runtime, suggest } from "../../../src/model/index.ts";
import { findConfigFile, isSettings, layered, type Settings } from "./config-files.ts";

/** The scope that stands for the OS_* variables alone, as in openstacksdk. */
export const ENV_SCOPE = "envvars";

/** One cloud's settings, under their clouds.yaml names. It holds secrets. */
export interface CloudConfig {
  /** Where they came from, for messages. */
  readonly source: string;
  readonly values: Readonly<Record<string, string | undefined>>;
  readonly tls: ConnectionOptions;
}

/** clouds.yaml entries by name, in place of the files. */
export type Clouds = Readonly<Record<string, Settings>>;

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

export async function loadConfig(scope: string, runtime: Runtime, given: Clouds | undefined): Promise<CloudConfig> {
  const { source, values } = given
    ? { source: "the provider's options", values: flatten(entryOf(scope, given, "the provider's options")) }
    : scope === ENV_SCOPE
      ? fromEnvironment(runtime)
      : await fromFiles(scope, runtime);
  return { source, values, tls: tlsOf(values, source, runtime) };
}

type Found = Omit<CloudConfig, "tls">;

function fromEnvironment({ env }: Runtime): Found {
  if (!env.OS_AUTH_URL) throw new CloudError("unauthenticated", `OS_AUTH_URL is not set. ${HOW_TO_LOG_IN}`);
  const variables = Object.entries(env).filter(([name]) => name.startsWith("OS_"));
  const settings = Object.fromEntries(variables.map(([name, value]) => [name.slice(3).toLowerCase(), value]));
  return { source: "the OS_* variables", values: flatten(settings) };
}

async function fromFiles(scope: string, runtime: Runtime): Promise<Found> {
  const file = await findConfigFile("clouds", runtime);
  if (!file) {
    throw new CloudError(
      "unauthenticated",
      `No clouds.yaml for the cloud "${printable(scope)}" in this folder, ~/.config/openstack or /etc/openstack. ` +
        "Set OS_CLIENT_CONFIG_FILE to its path.",
    );
  }
  const entry = entryOf(scope, file.clouds, file.path);
  const secrets = (await findConfigFile("secure", runtime))?.clouds[scope];
  const profile = entry.profile ?? entry.cloud;
  const vendor = profile ? (await findConfigFile("clouds-public", runtime))?.clouds[String(profile)] : undefined;
  const values = flatten(layered(vendor, entry, secrets));
  const { env } = runtime;
  return {
    source: `"${printable(scope)}" in ${file.path}`,
    values: {
      ...values,
      // Horizon's clouds.yaml leaves the password out. Any other variable may be left over from another cloud.
      password: values.password ?? (env.OS_PASSWORD || undefined),
      region_name: values.region_name ?? (env.OS_REGION_NAME || firstRegion(entry)),
      cacert: values.cacert ?? (env.OS_CACERT || undefined),
    },
  };
}

function entryOf(scope: string, clouds: Clouds, where: string): Settings {
  const entry = Object.hasOwn(clouds, scope) ? clouds[scope] : undefined;
  if (entry) return entry;
  const advice = printable(suggest(scope, Object.keys(clouds)));
  throw new InputError("unknown-scope", `There is no cloud "${printable(scope)}" in ${where}. ${advice}`);
}

function firstRegion({ regions }: Settings): string | undefined {
  const [first] = Array.isArray(regions) ? regions : [];
  const name = isSettings(first) ? first.name : first;
  return typeof name === "string" ? name : undefined;
}

function flatten(settings: Settings): CloudConfig["values"] {
  const entries = [...Object.entries(settings), ...Object.entries(isSettings(settings.auth) ? settings.auth : {})];
  return Object.fromEntries(
    entries
      .filter(([, value]) => value !== undefined && value !== "" && typeof value !== "object")
      .map(([key, value]) => [key.replaceAll("-", "_"), String(value)]),
  );
}

function tlsOf(values: CloudConfig["values"], source: string, runtime: Runtime): ConnectionOptions {
  const pem = (key: string): string | undefined => {
    const path = values[key]?.replace(/^~(?=\/)/, () => join(runtime.env.HOME ?? "~"));
    const text = path && runtime.readFile(path);
    if (path && !text) throw new InputError("bad-cloud-config", `${key} of ${source} names ${path}, which is missing.`);
    return text;
  };
  const insecure = /^(false|no|off|0)$/i.test(values.verify ?? "") || /^(true|yes|on|1)$/i.test(values.insecure ?? "");
  const cert = pem("cert");
  return { ca: pem("cacert"), cert, key: pem("key") ?? cert, ...(insecure && { rejectUnauthorized: false }) };
}
