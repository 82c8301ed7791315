// What a login tells Keystone: who we are, and which project to open.
import { InputError, printable, suggest } from "../../../src/model/index.ts";
import { type CloudConfig, need } from "./config.ts";
import { OIDC_TYPES } from "./oidc.ts";

export interface Identity {
  readonly methods: readonly string[];
  readonly [method: string]: unknown;
}

const WIDER_SCOPES = ["system_scope", "domain_id", "domain_name"];

function domainOf(of: "user" | "project", { values }: CloudConfig): object {
  const id = values[`${of}_domain_id`] ?? values.domain_id;
  const name = values[`${of}_domain_name`] ?? values.domain_name;
  if (id || name) return id ? { id } : { name };
  const defaultId = values.default_domain_id ?? values.default_domain;
  return !defaultId && values.default_domain_name
    ? { name: values.default_domain_name }
    : { id: defaultId ?? "default" };
}

function userOf(config: CloudConfig): object {
  const id = config.values.user_id;
  return id ? { id } : { name: need(config, "username"), domain: domainOf("user", config) };
}

export function withToken(id: string): Identity {
  return { methods: ["token"], token: { id } };
}

function withPassword(config: CloudConfig): Identity {
  return { methods: ["password"], password: { user: { ...userOf(config), password: need(config, "password") } } };
}

function withCredential(config: CloudConfig): Identity {
  const name = config.values.application_credential_name;
  const credential = name ? { name, user: userOf(config) } : { id: need(config, "application_credential_id") };
  const secret = need(config, "application_credential_secret");
  return { methods: ["application_credential"], application_credential: { ...credential, secret } };
}

function withPasscode(config: CloudConfig): Identity {
  // Authenticators show it in two halves.
  const passcode = need(config, "passcode").replaceAll(" ", "");
  return { methods: ["totp"], totp: { user: { ...userOf(config), passcode } } };
}

const withGivenToken = (config: CloudConfig): Identity => withToken(need(config, "token"));

/** By `auth_type`. */
const FACTORS = new Map([
  ["password", withPassword],
  ["v3password", withPassword],
  ["v3applicationcredential", withCredential],
  ["token", withGivenToken],
  ["v3token", withGivenToken],
  ["v3totp", withPasscode],
]);
const AUTH_TYPES = [...FACTORS.keys(), "v3multifactor", ...OIDC_TYPES];

export function authTypeOf({ values, source }: CloudConfig): string {
  // `openstack` takes the password unless auth_type says otherwise, whatever else is left in the shell.
  const other = values.application_credential_secret ? "v3applicationcredential" : values.token ? "token" : undefined;
  const type =
    values.auth_type ?? (values.password && (values.username || values.user_id) ? undefined : other) ?? "password";
  if (AUTH_TYPES.includes(type)) return type;
  throw new InputError(
    "bad-cloud-config",
    `auth_type "${printable(type)}" in ${source} is not supported. ${suggest(type, AUTH_TYPES)} ` +
      "After a login in a browser, use an application credential, or the token from `openstack token issue`.",
  );
}

export function scopeOf(config: CloudConfig): object | undefined {
  const { values, source } = config;
  const { project_id: id, project_name: name, trust_id: trust } = values;
  const project = id ? { id } : name ? { name, domain: domainOf("project", config) } : undefined;
  const scope = trust ? { "OS-TRUST:trust": { id: trust } } : project && { project };
  // Without this, Keystone would open the user's default project.
  const isScoped = scope || authTypeOf(config) === "v3applicationcredential";
  const wider = isScoped ? undefined : WIDER_SCOPES.find((key) => values[key]);
  const unsupported = values.service_provider ? "service_provider" : wider;
  if (!unsupported) return scope;
  const message = `${unsupported} (OS_${unsupported.toUpperCase()}) in ${source} asks for a login to something other than a project of this Keystone, which is not supported. Remove it, and set project_name or project_id.`;
  throw new InputError("bad-cloud-config", message);
}

/** For every type that Keystone checks by itself. */
export function identityOf(type: string, config: CloudConfig): Identity {
  const names = type === "v3multifactor" ? need(config, "auth_methods").split(",") : [type];
  const factors = names.map((name) => {
    const factor = FACTORS.get(name.trim());
    if (factor) return factor(config);
    const message = `auth_methods in ${config.source} has "${name}". ${suggest(name, [...FACTORS.keys()])}`;
    throw new InputError("bad-cloud-config", printable(message));
  });
  return Object.assign({}, ...factors, { methods: factors.flatMap(({ methods }) => methods) });
}
