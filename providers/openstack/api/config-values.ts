// From an entry of clouds.yaml and the OS_* variables to the values that the `openstack` command would log in with.

import { InputError, printable, type Runtime, suggest } from "../../../src/model/index.ts";
import { isRecord } from "../../../src/model/json.ts";
import { authOf, layered, type Settings } from "./config-files.ts";

export type Values = Readonly<Record<string, string | undefined>>;

/** By each key, the older names that it wins over. */
const OLDER_NAMES: Readonly<Record<string, readonly string[]>> = {
  project_id: ["tenant_id"],
  project_name: ["tenant_name"],
  username: ["user_name"],
  token: ["auth_token"],
  auth_type: ["auth_plugin"],
};

/** For these, `openstack` prefers what is under `auth`. For all others it prefers what is beside it. */
const AUTH_FIRST = /^((project|tenant|domain|user_domain|project_domain)_(id|name)|token)$/;

/** The keys that decide which cloud, user and project a login opens. */
const DECISIVE = [
  ...["auth_url", "auth_type", "username", "user_id", "project_id", "project_name", "trust_id", "system_scope"],
  ...["user_domain_id", "user_domain_name", "project_domain_id", "project_domain_name", "domain_id", "domain_name"],
  ...["default_domain", "default_domain_id", "default_domain_name", "service_provider"],
  ...["application_credential_id", "application_credential_name"],
  ...["identity_provider", "protocol", "client_id", "discovery_endpoint", "access_token_endpoint"],
];
/** Horizon's clouds.yaml leaves the password out, for one. A variable never replaces these. */
const FILLED_IN = [
  ...["password", "passcode", "token", "application_credential_secret", "cacert", "auth_methods"],
  ...["client_secret", "access_token", "access_token_type", "openid_scope"],
];

/** The one list that a login has. As text it is separated by commas, as OS_AUTH_METHODS is. */
function isList(key: string, value: unknown): boolean {
  return key === "auth_methods" && Array.isArray(value);
}

function scalars(settings: Settings): [string, string][] {
  return Object.entries(settings)
    .filter(([key, value]) => value !== undefined && value !== "" && (typeof value !== "object" || isList(key, value)))
    .map(([key, value]) => [key, String(value)]);
}

export function flatten(...layers: readonly Settings[]): Values {
  const settings = layered(...layers);
  const auth = scalars(authOf(settings));
  const values = Object.fromEntries([...auth, ...scalars(settings), ...auth.filter(([key]) => AUTH_FIRST.test(key))]);
  const renamed = Object.entries(OLDER_NAMES).flatMap(([key, older]) =>
    [key, ...older].flatMap((name) => (values[name] ? [[key, values[name]]] : [])).slice(0, 1),
  );
  // A vendor's profile has one URL for all of its regions.
  const url = values.auth_url?.replace(/\{(\w+)\}/g, (whole, key: string) => values[key] ?? whole);
  return { ...values, ...Object.fromEntries(renamed), auth_url: url };
}

export function isFalse(value: string | undefined): boolean {
  return /^(false|no|off|0)$/i.test(value ?? "");
}

export function variablesIn(env: Runtime["env"]): Settings {
  const variables = Object.entries(env).filter(([name, value]) => name.startsWith("OS_") && value);
  return Object.fromEntries(variables.map(([name, value]) => [name.slice(3).toLowerCase(), value]));
}

interface Region {
  readonly name: string;
  readonly values?: Settings;
}

function regionsOf({ regions, region_name: named }: Settings, source: string): Region[] | undefined {
  const listed = regions || (typeof named === "string" && named ? named.split(",") : named);
  if (!listed) return undefined;
  const regionOf = (region: unknown): Region => {
    if (typeof region === "string") return { name: region };
    const { name, values, ...rest } = isRecord(region) ? region : {};
    if (typeof name === "string" && (!values || isRecord(values)) && Object.keys(rest).length === 0)
      return { name, values: isRecord(values) ? values : undefined };
    throw new InputError(
      "bad-cloud-config",
      `Each of the regions of ${source} must be a name, or have only "name" and "values".`,
    );
  };
  return [listed].flat().map(regionOf);
}

/** The regions that the entry lists, or else its vendor's profile. */
export function listedRegions(entry: Settings, vendor: Settings | undefined, source: string): Region[] {
  return regionsOf(layered(entry), source) ?? regionsOf(layered(vendor), source) ?? [];
}

/** The entry over its vendor's profile, with the values of the region that is asked for, or else of its first. */
export function inRegion(
  entry: Settings,
  vendor: Settings | undefined,
  asked: string | undefined,
  source: string,
): Settings {
  const regions = listedRegions(entry, vendor, source);
  const region = asked ? regions.find(({ name }) => name === asked) : regions[0];
  if (asked && !region && regions.length > 0) {
    const advice = suggest(
      asked,
      regions.map(({ name }) => name),
    );
    const message = `The target or OS_REGION_NAME asks for "${asked}", but ${source} does not list that region. ${advice} Ask for another, or add it to "regions".`;
    throw new InputError("bad-cloud-config", printable(message));
  }
  const { regions: listed, region_name: named } = layered(entry);
  if (!asked && listed && typeof named === "string" && named && named !== region?.name) {
    const message = `${source} has region_name "${named}", but the openstack command takes the first of its "regions". Remove one of the two keys, or set OS_REGION_NAME.`;
    throw new InputError("bad-cloud-config", printable(message));
  }
  return layered(vendor, entry, region?.values, { region_name: region?.name ?? asked });
}

/** The root of Keystone, without its version. */
export function withoutVersion(url: string): string {
  return url.replace(/(\/v[23](\.\d+)?)?\/*$/, "");
}

function isSame(key: string, one: string, other: string): boolean {
  if (key === "auth_url") return withoutVersion(one) === withoutVersion(other);
  return key === "auth_type" ? one.replace(/^v3/, "") === other.replace(/^v3/, "") : one === other;
}

/**
 * `openstack` mixes the OS_* variables into an entry. Here too they fill in what it lacks. Where they would replace
 * what it says, nobody can tell which of the two was meant.
 */
export function withVariables(
  entry: Settings,
  env: Runtime["env"],
  source: string,
): { values: Values; used: string[] } {
  const variables = variablesIn(env);
  const [own, given, mixed] = [flatten(entry), flatten(variables), flatten(entry, variables)];
  const variableFor = (key: string): string =>
    `OS_${([key, ...(OLDER_NAMES[key] ?? [])].find((name) => variables[name]) ?? key).toUpperCase()}`;
  const clashes = DECISIVE.filter((key) => given[key] && own[key] && !isSame(key, own[key], mixed[key] ?? ""));
  if (clashes.length > 0) {
    const names = clashes.map(variableFor).join(", ");
    throw new InputError(
      "conflicting-variables",
      `The environment (${names}) contradicts ${source}, so the openstack command would not log in as that entry says. ` +
        "Unset the OS_* variables to use the entry, or write openstack@envvars to use the variables.",
    );
  }
  const presences = Object.keys(given).filter((key) => key.startsWith("has_"));
  const filled = [...DECISIVE, ...FILLED_IN, ...presences].filter((key) => given[key] && !own[key]);
  const values = { ...own, ...Object.fromEntries(filled.map((key) => [key, mixed[key]])) };
  return { values, used: filled.filter((key) => DECISIVE.includes(key)).map(variableFor) };
}
