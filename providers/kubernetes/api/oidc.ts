// A kubeconfig's `auth-provider: oidc`. As kubectl does, this renews an expired ID token and saves the new tokens,
// since an issuer may accept each refresh token only once.
import { accessSync, constants, readFileSync, writeFileSync } from "node:fs";
import { type Document, isMap, isSeq, parseDocument, type YAMLMap } from "yaml";
import { decodeText } from "../../../src/model/encoding.ts";
import { CloudError, type HttpRequest, messageOf, printable, type Runtime } from "../../../src/model/index.ts";
import { agentFor } from "../../common/agent.ts";
import { bodyText } from "../../common/http.ts";
import { parseJson } from "./errors.ts";
import type { Issued } from "./exec-plugin.ts";
import { authorityOf, type ClusterAccess } from "./kubeconfig.ts";
import { sendOver } from "./sockets.ts";

type Config = Readonly<Record<string, string | undefined>>;
type Reply = Config & { readonly status: string };

const EXPIRES_EARLY_MS = 10_000;

function failure({ userName }: ClusterAccess, why: string): CloudError {
  const message = `The OIDC token of the user ${userName} has expired and cannot be renewed: ${why}. Log in again, and check with kubectl auth whoami.`;
  return new CloudError("unauthenticated", printable(message));
}

function issuedBy({ "id-token": token }: Config): Required<Pick<Issued, "expiresAt">> & Issued {
  const claims = parseJson<{ exp?: number }>(Buffer.from(token?.split(".")[1] ?? "", "base64url").toString());
  return { token, expiresAt: (Number(claims?.exp) || 0) * 1000 - EXPIRES_EARLY_MS };
}

/** The user's entry as it is on disk now, since kubectl may have renewed it meanwhile. */
function savedEntry(access: ClusterAccess): { document: Document; entry: YAMLMap; isJson: boolean } {
  try {
    accessSync(access.source, constants.W_OK);
  } catch {
    throw failure(access, `${access.source} is not writable, so the new tokens could not be saved`);
  }
  const content = decodeText(readFileSync(access.source));
  const document = parseDocument(content, { logLevel: "silent" });
  const users = document.get("users");
  const user = (isSeq(users) ? users.items : []).find(
    (each) => isMap(each) && `${each.get("name")}` === access.userName,
  );
  const entry = isMap(user) && document.errors.length === 0 && user.getIn(["user", "auth-provider", "config"]);
  if (!isMap(entry)) throw failure(access, `${access.source} has no place for the new tokens`);
  return { document, entry, isJson: content.trimStart().startsWith("{") };
}

function save(access: ClusterAccess, tokens: Config): void {
  const { document, entry, isJson } = savedEntry(access);
  for (const [key, value] of Object.entries(tokens)) if (value) entry.set(key, value);
  // In place, which keeps the file's mode, its owner and the links to it.
  writeFileSync(access.source, isJson ? JSON.stringify(document, undefined, 2) : document.toString({ lineWidth: 0 }));
}

async function ask(request: HttpRequest, config: Config, runtime: Runtime): Promise<Reply> {
  const trusted = {
    "certificate-authority": config["idp-certificate-authority"],
    "certificate-authority-data": config["idp-certificate-authority-data"],
  };
  const agent = await agentFor(new URL(request.url), runtime.env, { ca: authorityOf(trusted, runtime) });
  try {
    const { status, body } = await (runtime.transport?.http(request) ?? sendOver(agent, request));
    return { ...parseJson<Config>(await bodyText(body)), status: `${status}` };
  } finally {
    agent.destroy();
  }
}

async function renewed(config: Config, runtime: Runtime, signal: AbortSignal): Promise<Config> {
  const { "idp-issuer-url": issuer, "client-id": id, "client-secret": secret, "refresh-token": refresh } = config;
  if (!issuer || !id || !refresh) throw new Error("that needs idp-issuer-url, client-id and refresh-token");
  const wellKnown = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const described = await ask({ method: "GET", url: wellKnown, headers: {}, signal }, config, runtime);
  const url = described.token_endpoint;
  if (!url) throw new Error(`${wellKnown} gave ${described.status}, and no token_endpoint`);
  const post = (fields: Record<string, string>, auth: Record<string, string>): Promise<Reply> => {
    const body = `${new URLSearchParams({ grant_type: "refresh_token", refresh_token: refresh, ...fields })}`;
    const headers = { "content-type": "application/x-www-form-urlencoded", accept: "application/json", ...auth };
    return ask({ method: "POST", url, headers, body, signal }, config, runtime);
  };
  // Some issuers take the client's secret in a header, and others only in the form.
  const basic = Buffer.from([id, secret ?? ""].map(encodeURIComponent).join(":")).toString("base64");
  let reply = await post({}, { authorization: `Basic ${basic}` });
  if (reply.status !== "200") reply = await post({ client_id: id, ...(secret && { client_secret: secret }) }, {});
  if (reply.status !== "200") throw new Error(`the issuer gave ${reply.status} ${reply.error ?? ""}`.trim());
  return { "id-token": reply.id_token, "refresh-token": reply.refresh_token };
}

export async function oidcToken(access: ClusterAccess, runtime: Runtime, signal: AbortSignal): Promise<Issued> {
  const given = issuedBy(access.user["auth-provider"]?.config ?? {});
  if (given.expiresAt > runtime.clock.now()) return given;
  const config: Config = savedEntry(access).entry.toJSON();
  if (issuedBy(config).expiresAt > runtime.clock.now()) return issuedBy(config);
  const tokens = await renewed(config, runtime, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw failure(access, messageOf(error));
  });
  save(access, tokens);
  if (!tokens["id-token"]) throw failure(access, "the issuer's answer has no id_token");
  return issuedBy(tokens);
}
