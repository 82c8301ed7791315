// Who may log in, and the client's files that let them.
import { stringify } from "yaml";
import { type Params, type Rpc, RpcError } from "./rpc.ts";
import { type Controller, isJaas } from "./state.ts";

const CLIENT_ID = "sandbox-client";
const DISCHARGE = { "discharge-required": {}, "discharge-required-error": "cannot get discharge" };

/** As the first-party macaroon and its discharge are written in JSON. */
const macaroonsOf = ({ password }: Controller): object[] => [
  { l: "juju model", i64: "AwoQ", c: [{ i: "time-before" }], s64: password },
  { i64: "AjyZ", c: [{ i: "declared username admin" }], s64: `discharge-${password}` },
];

function cookieJar(controller: Controller): string {
  const cookie = (Name: string, Domain: string, macaroons: object[]): object => ({
    ...{ Name, Value: Buffer.from(JSON.stringify(macaroons)).toString("base64"), Domain, Path: "/" },
    ...{ Secure: false, HttpOnly: false, Persistent: true, HostOnly: true, CanonicalHost: Domain },
    Expires: new Date(controller.loginExpiresAt).toISOString(),
  });
  return JSON.stringify([
    cookie("macaroon-identity", "identity.invalid", [{ s64: "only-for-the-identity-service" }]),
    cookie("macaroon-0a1b", controller.uuid, macaroonsOf(controller)),
  ]);
}

export function loginFiles(controllers: readonly Controller[], dir: string): Record<string, string> {
  const accounts = controllers.map(({ name, login, password }) => [
    name,
    {
      user: "admin",
      password: login === "password" ? password : undefined,
      "access-token": login === "session-token" ? password : undefined,
    },
  ]);
  const jars = controllers.map((each) => [
    `${dir}/cookies/${each.name}.json`,
    each.login === "cookie" ? cookieJar(each) : "null",
  ]);
  return {
    [`${dir}/accounts.yaml`]: stringify({ controllers: Object.fromEntries(accounts) }),
    ...Object.fromEntries(jars),
  };
}

export function loginEnv(controllers: readonly Controller[]): Record<string, string> {
  const controller = controllers.find(({ login }) => login === "client-credentials");
  return controller ? { JUJU_CLIENT_ID: CLIENT_ID, JUJU_CLIENT_SECRET: controller.password } : {};
}

function checkJaasLogin(controller: Controller, method: string, params: Params, expired: boolean): void {
  if (method === "LoginWithSessionToken") {
    if (params["session-token"] === controller.password && !expired) return;
    throw new RpcError("JIMM session token expired", "session token invalid");
  }
  if (method !== "LoginWithClientCredentials")
    throw new RpcError("JIMM does not support login from old clients", "not supported");
  if (params["client-id"] !== CLIENT_ID || params["client-secret"] !== controller.password)
    throw new RpcError("invalid client credentials", "unauthorized access");
}

/** Throws, or gives the reply that asks for a discharge, unless the login is good. */
export function challenge({ controller, params, version, world }: Rpc, method: string): object | undefined {
  const expired = world.clock.now() >= controller.loginExpiresAt;
  if (isJaas(controller)) return void checkJaasLogin(controller, version === 4 ? method : "Login", params, expired);
  if (version !== 3 || method !== "Login")
    throw new RpcError(`unknown version (${version}) of interface "Admin"`, "not implemented");
  const isAdmin = params["auth-tag"] === "user-admin";
  if (params.credentials) {
    if (isAdmin && params.credentials === controller.password) return undefined;
    throw new RpcError("invalid entity name or password", "unauthorized access");
  }
  const presented = JSON.stringify(params.macaroons ?? []).includes(JSON.stringify(macaroonsOf(controller)));
  return isAdmin && presented && !expired ? undefined : DISCHARGE;
}
