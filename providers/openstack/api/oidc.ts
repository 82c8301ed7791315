// The OpenID Connect flows that need no browser. The provider gives a token, which Keystone then exchanges for its own.

import { CloudError, InputError, printable } from "../../../src/model/index.ts";
import { recordIn } from "../../../src/model/json.ts";
import { type CloudConfig, need } from "./config.ts";
import { hasStatus } from "./errors.ts";
import type { Answer, Http } from "./http.ts";
import type { Service } from "./service.ts";

export const OIDC_TYPES = ["v3oidcpassword", "v3oidcclientcredentials", "v3oidcaccesstoken"];

export const isOidc = (type: string): boolean => OIDC_TYPES.includes(type);

const provider: Service = {
  name: "openid-connect",
  title: "The identity provider",
  types: [],
  version: "",
  // Only the code is taken, since the description may repeat what was sent.
  faultOf(text) {
    const code = recordIn(text)?.error;
    return typeof code === "string" && /^\w+$/.test(code) ? { type: code, message: code } : undefined;
  },
};

/** Below Keystone's root. */
export function federatedPath(config: CloudConfig): string {
  const [name, protocol] = ["identity_provider", "protocol"].map((key) => encodeURIComponent(need(config, key)));
  return `/OS-FEDERATION/identity_providers/${name}/protocols/${protocol}/auth`;
}

function urlOf(text: unknown, what: string): URL {
  if (typeof text === "string" && /^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new InputError("bad-cloud-config", `${what} must be a URL, such as https://sso.example/realms/cloud/….`);
}

async function tokenEndpoint(grant: string, { values, source }: CloudConfig, http: Http): Promise<URL> {
  const { discovery_endpoint: discovery, access_token_endpoint: given } = values;
  const named = given && urlOf(given, `access_token_endpoint in ${source}`);
  if (!discovery) {
    if (named) return named;
    const message = `${source} needs discovery_endpoint (OS_DISCOVERY_ENDPOINT) or access_token_endpoint.`;
    throw new InputError("bad-cloud-config", message);
  }
  const url = urlOf(discovery, `discovery_endpoint in ${source}`);
  const { body } = await http.send({ service: provider, method: "GET", url, write: false });
  const grants = body.grant_types_supported;
  if (Array.isArray(grants) && grants.length > 0 && !grants.includes(grant)) {
    const message = `The identity provider at ${url.origin} does not offer the grant "${grant}", only ${grants.join(", ")}. Choose another auth_type in ${source}.`;
    throw new InputError("bad-cloud-config", printable(message));
  }
  if (named) return named;
  const found = urlOf(body.token_endpoint, `token_endpoint in the document at ${url.origin}${url.pathname}`);
  if (url.protocol === "http:" || found.protocol === "https:") return found;
  const message = `The identity provider at ${url.origin} asks for the credentials without TLS. Set access_token_endpoint in ${source}.`;
  throw new InputError("bad-cloud-config", message);
}

/** What Keystone takes as a bearer token. */
export async function accessToken(type: string, config: CloudConfig, http: Http): Promise<string> {
  if (type === "v3oidcaccesstoken") return need(config, "access_token").trim();
  const { values, source } = config;
  const grant = type === "v3oidcpassword" ? "password" : "client_credentials";
  const [client, secret] = [need(config, "client_id"), values.client_secret];
  const form = new URLSearchParams({
    ...(grant === "password" && { username: need(config, "username"), password: need(config, "password") }),
    scope: values.openid_scope ?? "openid profile",
    grant_type: grant,
    ...(!secret && { client_id: client }),
  });
  const headers = {
    "content-type": "application/x-www-form-urlencoded",
    ...(secret && { authorization: `Basic ${Buffer.from(`${client}:${secret}`, "latin1").toString("base64")}` }),
  };
  const url = await tokenEndpoint(grant, config, http);
  const { body }: Answer = await http
    .send({ service: provider, method: "POST", url, write: false, headers, body: form.toString() })
    .catch((error: unknown) => {
      if (!hasStatus(error, 400, 401, 403)) throw error;
      const refusal = `The identity provider at ${url.origin} refused the credentials from ${source} (${error.code ?? error.status}).`;
      throw new CloudError("unauthenticated", `${refusal} Check the user, the client and their secrets.`);
    });
  const key = values.access_token_type ?? "access_token";
  const token = body[key];
  if (typeof token === "string" && token) return token;
  const message = `The identity provider at ${url.origin} gave no ${key}. Check access_token_type and openid_scope in ${source}.`;
  throw new CloudError("unauthenticated", printable(message));
}
