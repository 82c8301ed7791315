import http from "node:http";
import https from "node:https";
import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import { InputError, type Runtime } from "../../src/model/index.ts";
import { inRange } from "../../src/model/ip-ranges.ts";
import { isInDomain } from "./domains.ts";

type Env = Runtime["env"];

function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "").toLowerCase();
}

function bypassesProxy(url: URL, env: Env): boolean {
  const host = hostOf(url);
  // As in kubectl and juju: a proxy cannot reach this host's loopback.
  if (host === "localhost" || host === "::1" || /^127(\.\d+){3}$/.test(host)) return true;
  const port = url.port || (isSecure(url) ? "443" : "80");
  return (env.no_proxy ?? env.NO_PROXY ?? "")
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean)
    .some((entry) => {
      if (entry === "*" || entry === host || inRange(host, entry)) return true;
      const [, name = "", onlyPort = port] = /^\*?\.?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
      return onlyPort === port && isInDomain(host, name);
    });
}

function isSecure(url: URL): boolean {
  return url.protocol === "https:" || url.protocol === "wss:";
}

/** The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for a URL. */
function proxyFor(url: URL, env: Env): string | undefined {
  const proxy = isSecure(url) ? (env.https_proxy ?? env.HTTPS_PROXY) : (env.http_proxy ?? env.HTTP_PROXY);
  if (!proxy || bypassesProxy(url, env)) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** An agent for one origin that reuses connections. Destroy it when the session is released. */
export async function agentFor(
  url: URL,
  env: Env,
  tls: ConnectionOptions = {},
  proxy: string | undefined = proxyFor(url, env),
): Promise<http.Agent> {
  if (!proxy) return isSecure(url) ? new https.Agent({ ...tls, keepAlive: true }) : new http.Agent({ keepAlive: true });
  // The address may hold a password, so the error does not repeat it.
  if (!URL.canParse(proxy)) throw new InputError("bad-proxy", "The proxy is not a URL. Write it as http://host:port.");
  if (!isSecure(url)) return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, { keepAlive: true });
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  const agent = new HttpsProxyAgent(proxy, { keepAlive: true });
  // The agent's own options are for reaching the proxy; these are for the server behind it.
  const connect = agent.connect.bind(agent);
  const behind: ConnectionOptions = {
    // Left to itself, the agent checks a server that has only an IP address against the proxy's name, or localhost.
    checkServerIdentity: (_, certificate) => checkServerIdentity(tls.servername ?? hostOf(url), certificate),
    ...tls,
  };
  agent.connect = (request, options) => connect(request, { ...options, ...behind } as typeof options);
  return agent;
}
