import { join } from "node:path";
import { InputError, type Runtime } from "../../../src/model/index.ts";
import { isRecord } from "../../../src/model/json.ts";

/** Every scalar is text, so that an id such as `012345` or `12e45678` stays what was written. */
export type Settings = Readonly<Record<string, unknown>>;

interface ConfigFile {
  readonly path: string;
  readonly clouds: Readonly<Record<string, Settings>>;
}

const FILES = {
  clouds: { variable: "OS_CLIENT_CONFIG_FILE", section: "clouds" },
  secure: { variable: "OS_CLIENT_SECURE_FILE", section: "clouds" },
  "clouds-public": { variable: "OS_CLIENT_VENDOR_FILE", section: "public-clouds" },
} as const;

export function authOf(settings: Settings | undefined): Settings {
  return isRecord(settings?.auth) ? settings.auth : {};
}

/** Later layers win, key by key, also inside `auth`. A dash in a key is the same as an underscore. */
export function layered(...layers: readonly (Settings | undefined)[]): Settings {
  const merge = (parts: readonly (Settings | undefined)[]): Settings =>
    Object.fromEntries(
      parts.flatMap((part) => Object.entries(part ?? {})).map(([key, value]) => [key.replaceAll("-", "_"), value]),
    );
  return { ...merge(layers), auth: merge(layers.map(authOf)) };
}

/** The first file of that name in the places where the `openstack` command looks. */
export async function findConfigFile(name: keyof typeof FILES, runtime: Runtime): Promise<ConfigFile | undefined> {
  const { env } = runtime;
  const { variable, section } = FILES[name];
  const chosen = env[variable];
  const userDir = env.XDG_CONFIG_HOME || (env.HOME && join(env.HOME, ".config"));
  const dirs = [".", ...(userDir ? [join(userDir, "openstack")] : []), "/etc/openstack"];
  const usual = dirs.flatMap((dir) => ["yaml", "yml", "json"].map((ending) => join(dir, `${name}.${ending}`)));
  // Falling back from a mistyped path could open another cloud of the same name.
  for (const path of chosen ? [chosen] : usual) {
    const text = runtime.readFile(path);
    if (text !== undefined) return { path, clouds: await parse(path, text, section, runtime) };
  }
  if (chosen) throw new InputError("bad-cloud-config", `${variable} names ${chosen}, which does not exist.`);
  return undefined;
}

async function parse(path: string, text: string, section: string, runtime: Runtime): Promise<ConfigFile["clouds"]> {
  const { parseSecretYaml } = await runtime.io(import("../../common/yaml.ts"));
  const { whole, malformed } = parseSecretYaml(path, text, "bad-cloud-config");
  const clouds = isRecord(whole) ? whole[section] || {} : whole || {};
  if (!isRecord(clouds)) throw malformed(0, `expected "${section}:" with one entry for each cloud.`);
  return Object.fromEntries(Object.entries(clouds).map(([name, entry]) => [name, isRecord(entry) ? entry : {}]));
}
