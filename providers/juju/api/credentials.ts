// The ways to log in to a controller, and where the juju client and Terraform's provider keep each.

import { join } from "node:path";
import { z } from "zod";
import {
  CloudError,
  command,
  InputError,
  type Json,
  type JsonObject,
  noCredentials,
  type Runtime,
} from "../../../src/model/index.ts";
import { jsonIn } from "../../../src/model/json.ts";
import { readYaml } from "./yaml-file.ts";

export interface Credential {
  readonly method: "Login" | "LoginWithSessionToken" | "LoginWithClientCredentials";
  readonly params: JsonObject;
  /** Kept out of every error, whatever the server says. */
  readonly secrets: readonly string[];
  /** For people: `the password of admin in accounts.yaml`. */
  readonly description: string;
  /** What to do if it is refused. */
  readonly remedy: string;
}

/** What may be given for a controller. The first of these that is whole is tried first. */
export interface Secrets {
  /** A JAAS service account. */
  readonly clientId?: string;
  readonly clientSecret?: string;
  /** A JAAS user's token, which `juju login` saves as `access-token`. */
  readonly sessionToken?: string;
  readonly user?: string;
  readonly password?: string;
}

// An external user, such as `sam@external`, is known by the macaroon alone.
const authTag = (user: string | undefined): JsonObject =>
  user && !/@(?!local$)/.test(user) ? { "auth-tag": `user-${user}` } : {};
const PLAIN_LOGIN = { credentials: "", nonce: "", macaroons: [], "user-data": "" };

const logInAgain = (name: string): string => `Run: ${command("juju", "login", "-c", name)}`;

/** `where` ends a description: `in accounts.yaml`. */
export function credentialsIn(secrets: Secrets, where: string, remedy = "Correct it there."): Credential[] {
  const { clientId, clientSecret, sessionToken, user, password } = secrets;
  const credentials: Credential[] = [];
  const add = (method: Credential["method"], what: string, secret: string, params: JsonObject): void =>
    void credentials.push({ method, params, remedy, secrets: [secret], description: `${what} ${where}` });
  if (clientId && clientSecret) {
    const params = { "client-id": clientId, "client-secret": clientSecret };
    add("LoginWithClientCredentials", "the client credentials", clientSecret, params);
  }
  if (sessionToken) add("LoginWithSessionToken", "the session token", sessionToken, { "session-token": sessionToken });
  if (user && password)
    add("Login", `the password of ${user}`, password, { ...PLAIN_LOGIN, ...authTag(user), credentials: password });
  return credentials;
}

function pairIn(env: Runtime["env"], first: string, second: string): [string, string] | [] {
  const [one, other] = [env[first], env[second]];
  if (one && other) return [one, other];
  if (!one && !other) return [];
  const [set, unset] = one ? [first, second] : [second, first];
  throw new InputError("bad-config", `${set} is set, but ${unset} is not. Set both, or neither.`);
}

export function passwordInEnv(env: Runtime["env"]): Credential[] {
  const [user, password] = pairIn(env, "JUJU_USERNAME", "JUJU_PASSWORD");
  return credentialsIn({ user, password }, "in JUJU_PASSWORD");
}

export function clientInEnv(env: Runtime["env"]): Credential[] {
  const [clientId, clientSecret] = pairIn(env, "JUJU_CLIENT_ID", "JUJU_CLIENT_SECRET");
  return credentialsIn({ clientId, clientSecret }, "in JUJU_CLIENT_ID and JUJU_CLIENT_SECRET");
}

const account = z.object({
  type: z.string().optional(),
  user: z.string().optional(),
  password: z.string().optional(),
  "access-token": z.string().optional(),
});
const cookieJar = z
  .array(z.object({ Name: z.string(), Value: z.string(), Domain: z.string(), Expires: z.string() }))
  .nullable();
const macaroonSlice = z.array(z.record(z.string(), z.json())).min(1);

/** Signatures and identifiers, as opposed to a macaroon's few words. */
const longTextsIn = (value: Json): string[] => JSON.stringify(value).match(/[\w+/=-]{20,}/g) ?? [];

/** Where the juju client keeps one controller's login. */
export interface SavedLogin {
  readonly dir: string;
  readonly name: string;
  /** It logs in through an identity provider, as JAAS does. */
  readonly oidc: boolean;
  /** The names under which its own cookies are saved. The jar also has those of identity services. */
  readonly domains: readonly string[];
}

function savedCookies(runtime: Runtime, { dir, name, domains }: SavedLogin, user: string | undefined): Credential[] {
  const path = join(dir, "cookies", `${name}.json`);
  const unusable = (why: string, code: string): CloudError =>
    new CloudError("unauthenticated", `The login to Juju controller ${name} in ${path} ${why}. ${logInAgain(name)}`, {
      code,
    });
  const jar = cookieJar.safeParse(jsonIn(runtime.readFile(path)?.trim() || "null")).data;
  if (jar === undefined) throw unusable("cannot be read, so delete that file", "no-credentials");
  const own = (jar ?? []).filter(({ Name, Domain }) => Name.startsWith("macaroon-") && domains.includes(Domain));
  if (own.length === 0) return [];
  const current = own.filter(({ Expires }) => Date.parse(Expires) > runtime.clock.now());
  if (current.length === 0) throw unusable("has expired", "login-expired");
  const macaroons = current
    .map(({ Value }) => macaroonSlice.safeParse(jsonIn(Buffer.from(Value, "base64").toString())).data)
    .filter((slice) => slice !== undefined);
  const params = { ...PLAIN_LOGIN, ...authTag(user), macaroons, "bakery-version": 3 };
  const secrets = [...current.map(({ Value }) => Value), ...longTextsIn(macaroons)];
  return [{ method: "Login", params, secrets, description: `the cookie in ${path}`, remedy: logInAgain(name) }];
}

/** What `juju` itself would use. */
export function savedCredentials(runtime: Runtime, login: SavedLogin): Credential[] {
  const path = join(login.dir, "accounts.yaml");
  const entry = readYaml(runtime, path)(account, "controllers", login.name);
  const { type, user, password, "access-token": sessionToken } = entry;
  const saved = (secrets: Secrets): Credential[] => credentialsIn(secrets, `in ${path}`, logInAgain(login.name));
  // The 3.5 client says so of the account, and later ones of the controller.
  if (login.oidc || type === "oauth2-device") return [...clientInEnv(runtime.env), ...saved({ sessionToken })];
  return password ? saved({ user, password }) : savedCookies(runtime, login, user);
}

export function notLoggedIn(name: string): CloudError {
  const message =
    `You are not logged in to Juju controller ${name}. ${logInAgain(name)}. ` +
    `Or set JUJU_USERNAME and JUJU_PASSWORD, with JUJU_CONTROLLER=${name} to say which controller they are for.`;
  return noCredentials(message);
}
