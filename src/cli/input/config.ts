import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Guards } from "../../model/api.ts";
import { isRecord } from "../../model/json.ts";
import { suggest } from "../../model/text.ts";
import type { Flags } from "../flags.ts";
import type { Host } from "../host.ts";
import { providerNames } from "../providers.ts";
import { readInput } from "./files.ts";
import { errorAt, type KeyPath, type Source } from "./source.ts";

const KEYS = ["allow", "forbid", "maxDeletions"];

const HEX_ID = /^[0-9a-f][0-9a-f-]{4,}$/;
// A name in `forbid` would match nothing, and so let everything through.
const ID_SHAPES: Readonly<Record<string, RegExp>> = {
  aws: /^\d{12}$/,
  openstack: HEX_ID,
  kubernetes: HEX_ID,
  juju: HEX_ID,
};

/** A link that leads nowhere is not absent: reading it fails, and says why. */
function isAbsent(path: string): boolean {
  try {
    lstatSync(path);
    return false;
  } catch (error) {
    // A home folder that may not be entered, as under sudo or in a container, is someone else's.
    return ["ENOENT", "ENOTDIR", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "");
  }
}

/** The config in force. One that was asked for must exist; the default one need not. */
export function configPath(flags: Flags, { env }: Host): string | undefined {
  const asked = flags.config ?? env.TEARDOWN_CONFIG;
  if (asked) return asked;
  const home = env.HOME || env.USERPROFILE;
  const folder = env.XDG_CONFIG_HOME || (home && join(home, ".config"));
  const path = folder && join(folder, "teardown", "config.yaml");
  return path && !isAbsent(path) ? path : undefined;
}

/** Strict throughout: a misspelt guard would otherwise guard nothing. */
function guardsIn(source: Source, providers: readonly string[]): Guards {
  const bad = (path: KeyPath, message: string): Error =>
    errorAt(source.name, source.lineOf(path), "bad-config", message);
  const mapAt = (path: KeyPath, value: unknown, keys: readonly string[]): Readonly<Record<string, unknown>> => {
    if (!isRecord(value)) throw bad(path, `expected a mapping with any of the keys ${keys.join(", ")}.`);
    const wrong = Object.keys(value).find((key) => !keys.includes(key));
    if (wrong !== undefined) throw bad([...path, wrong], `unknown key "${wrong}". ${suggest(wrong, keys)}`);
    return value;
  };
  if (source.value === undefined)
    throw bad(
      [],
      "the config file is empty, so it would allow every account. If that is what you want, write {} in it.",
    );
  const config = mapAt([], source.value, KEYS);
  for (const key of ["allow", "forbid"].filter((each) => each in config)) {
    for (const [provider, ids] of Object.entries(mapAt([key], config[key], providers))) {
      const shape = (key === "forbid" && ID_SHAPES[provider]) || /./;
      if (Array.isArray(ids) && ids.every((id) => typeof id === "string" && shape.test(id))) continue;
      throw bad([key, provider], `${key}.${provider} must be a list of ids, as teardown doctor prints them.`);
    }
  }
  const { maxDeletions = 0 } = config;
  if (!Number.isSafeInteger(maxDeletions) || Number(maxDeletions) < 0) {
    throw bad(["maxDeletions"], "maxDeletions must be a whole number, 0 or more.");
  }
  return config;
}

export async function loadGuards(flags: Flags, host: Host): Promise<Guards> {
  const path = configPath(flags, host);
  if (path === undefined) return {};
  const { readYaml } = await import("./yaml.ts");
  return guardsIn(readYaml(await readInput(path, "config", host), ["maxDeletions"]), providerNames(host));
}
