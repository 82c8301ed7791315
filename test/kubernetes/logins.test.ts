// Credential plugins and OIDC, which must behave as they do under kubectl.
import { existsSync, mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { parse, stringify } from "yaml";
import { kubernetes, type PluginTerminal } from "../../providers/kubernetes/index.ts";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import { createTeardown } from "../../src/index.ts";
import type { HttpRequest } from "../../src/model/index.ts";

const V1 = "client.authentication.k8s.io/v1";

function loggingIn(user: object, { cluster = {}, terminal }: { cluster?: object; terminal?: PluginTerminal } = {}) {
  const dir = mkdtempSync(join(process.env.HOME!, "login-"));
  const path = join(dir, "config");
  const config = {
    "current-context": "one",
    contexts: [{ name: "one", context: { cluster: "one", user: "sre" } }],
    clusters: [{ name: "one", cluster: { server: "https://one.invalid", ...cluster } }],
    users: [{ name: "sre", user }],
  };
  writeFileSync(path, `# my clusters\n${stringify(config)}`, { mode: 0o600 });
  const clock = new VirtualClock();
  const tokens: unknown[] = [];
  const server = {
    refused: "",
    issuer: (_: HttpRequest): [number, object] => [404, {}],
  };
  const http = async (request: HttpRequest) => {
    const token = request.headers.authorization?.replace("Bearer ", "");
    const isApi = request.url.startsWith("https://one.invalid");
    if (isApi && tokens.at(-1) !== token) tokens.push(token);
    const [status, body] = isApi
      ? [token === server.refused ? 401 : 200, { metadata: { uid: "uid" } }]
      : server.issuer(request);
    return { status, headers: {}, body: JSON.stringify(body) };
  };
  const transport = { http, socket: () => Promise.reject(new Error("no sockets")) };
  const env = { KUBECONFIG: path, PATH: process.env.PATH, B: "b" };
  const teardown = createTeardown({ providers: [kubernetes({ terminal })], env, transport, clock });
  return { dir, path, clock, tokens, server, teardown, identify: () => clock.run(teardown.identify("kubernetes")) };
}

describe("an exec plugin", () => {
  const printing = (status: string) => `echo "{\\"apiVersion\\":\\"${V1}\\",\\"status\\":{${status}}}"`;
  const COUNTING = 'echo >> "$0.runs"; N=$(wc -l < "$0.runs")';
  const NUMBERED = '\\"token\\":\\"t$N\\"';

  function withPlugin(script: string, exec: object = {}, options: Parameters<typeof loggingIn>[1] = {}) {
    const t = loggingIn({ exec: { apiVersion: V1, command: "./login", ...exec } }, options);
    writeFileSync(join(t.dir, "login"), `#!/bin/sh\n${script}\n`, { mode: 0o700 });
    return t;
  }

  it("gets its own variables, ours, and the cluster's details", async () => {
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "a" } }];
    const t = withPlugin(
      `echo "$KUBERNETES_EXEC_INFO" > "$0.info"; ${printing('\\"token\\":\\"$A$B\\"')}`,
      { env: [{ name: "A", value: "a" }], provideClusterInfo: true },
      { cluster: { extensions, "certificate-authority": "ca.pem" } },
    );
    writeFileSync(join(t.dir, "ca.pem"), "pem");
    await t.identify();
    expect(t.tokens).toEqual(["ab"]);
    const cluster = {
      server: "https://one.invalid",
      "certificate-authority-data": btoa("pem"),
      config: { audience: "a" },
    };
    const info = JSON.parse(readFileSync(join(t.dir, "login.info"), "utf8"));
    expect(info).toEqual({ kind: "ExecCredential", apiVersion: V1, spec: { interactive: false, cluster } });
  });

  it("runs again only when its token has expired or is refused", async () => {
    const t = withPlugin(`${COUNTING}; ${printing(`${NUMBERED},\\"expirationTimestamp\\":\\"$(cat "$0.until")\\"`)}`);
    const lastsAnHour = () => writeFileSync(join(t.dir, "login.until"), new Date(t.clock.now() + 3.6e6).toISOString());
    lastsAnHour();
    await t.identify();
    await t.clock.advance(3.5e6);
    await t.identify();
    expect(t.tokens).toEqual(["t1"]);
    await t.clock.advance(2e5);
    lastsAnHour();
    await t.identify();
    t.server.refused = "t2";
    await t.identify();
    expect(t.tokens).toEqual(["t1", "t2", "t3"]);
  });

  it("has its prompt shown while it waits, and need not wait for the browser that it starts", async () => {
    let shown = "";
    const show = (text: string) => {
      shown += text;
      writeFileSync(join(t.dir, "login.answered"), "");
    };
    const browser = '(while [ ! -e "$0.closed" ]; do sleep 0.05; done) > /dev/null &';
    const script = `${browser}\necho Visit the page >&2; while [ ! -e "$0.answered" ]; do sleep 0.01; done`;
    const t = withPlugin(`${script}; ${printing(NUMBERED)}`, {}, { terminal: { isInteractive: false, show } });
    await t.identify().finally(() => writeFileSync(join(t.dir, "login.closed"), ""));
    expect([shown, t.tokens]).toEqual(["Visit the page\n", ["t"]]);
  });

  it("is ended with the run", async () => {
    const stop = new AbortController();
    const terminal = { isInteractive: false, show: () => stop.abort() };
    const script = `trap 'touch "$0.ended"; exit' TERM; echo waiting >&2; while :; do sleep 0.01; done`;
    const t = withPlugin(script, {}, { terminal });
    const planning = t.teardown.plan({ targets: ["kubernetes:node/a"] }, { signal: stop.signal });
    await expect(t.clock.run(planning)).rejects.toThrow();
    await vi.waitUntil(() => existsSync(join(t.dir, "login.ended")), 20_000);
  });

  it.each([
    ["echo session expired >&2; exit 1", {}, /failed: session expired\. Log in again/],
    ["exit 3", {}, /exit code 3/],
    ["echo hunter2", {}, /did not print an ExecCredential/],
    ["yes hunter2", {}, /more than 1 MiB/],
    [printing(""), {}, /neither a token nor a certificate/],
    [printing('\\"clientKeyData\\":\\"hunter2\\"'), {}, /but not both/],
    [printing('\\"token\\":\\"hunter2\\"'), { apiVersion: `${V1}beta1` }, /asks for .*v1beta1, but/],
    ["", { interactiveMode: "Always" }, /there is no terminal/],
    ["", { command: "./missing", installHint: "Run brew install it." }, /not found\. Run brew install it/],
  ])("that runs %j with %j is reported, but never by its output", async (script, exec, expected) => {
    const error = await withPlugin(script, exec)
      .identify()
      .catch((thrown) => thrown);
    expect([error.errorClass, error.message]).toEqual(["unauthenticated", expect.stringMatching(expected)]);
    expect(error.message).not.toContain("hunter2");
  });
});

describe("an auth-provider", () => {
  const jwt = (atMs: number) => `h.${Buffer.from(JSON.stringify({ exp: atMs / 1000 })).toString("base64url")}.s`;
  const [EXPIRED, GOOD] = [jwt(1000), jwt(4e12)];

  function withOidc(idToken: string) {
    const client = { "idp-issuer-url": "https://idp.invalid/", "client-id": "cli", "client-secret": "hunter2" };
    const config = { ...client, "id-token": idToken, "refresh-token": "first" };
    const t = loggingIn({ "auth-provider": { name: "oidc", config } });
    const issuer = { accepts: "first" };
    t.server.issuer = ({ url, body }) => {
      if (url === "https://idp.invalid/.well-known/openid-configuration")
        return [200, { token_endpoint: "https://idp.invalid/token" }];
      const form = new URLSearchParams(body);
      if (form.get("client_secret") !== "hunter2") return [401, { error: "invalid_client" }];
      if (form.get("refresh_token") !== issuer.accepts) return [400, { error: "invalid_grant" }];
      issuer.accepts = "second";
      return [200, { id_token: GOOD, refresh_token: "second" }];
    };
    return { ...t, issuer, saved: () => readFileSync(t.path, "utf8") };
  }

  it("of OIDC uses a token that is still good", async () => {
    const t = withOidc(GOOD);
    await t.identify();
    expect([t.tokens, t.issuer.accepts]).toEqual([[GOOD], "first"]);
  });

  it("of OIDC renews an expired token once, and saves both new tokens for kubectl", async () => {
    const t = withOidc(EXPIRED);
    await t.identify();
    await t.identify();
    expect(t.tokens).toEqual([GOOD]);
    const { config } = parse(t.saved()).users[0].user["auth-provider"];
    expect(config).toMatchObject({ "id-token": GOOD, "refresh-token": "second", "client-id": "cli" });
    expect([t.saved().startsWith("# my clusters"), statSync(t.path).mode & 0o777]).toEqual([true, 0o600]);
  });

  it("of OIDC says why the issuer refuses, and leaves the file alone", async () => {
    const t = withOidc(EXPIRED);
    const before = t.saved();
    t.issuer.accepts = "another";
    await expect(t.identify()).rejects.toThrow(/cannot be renewed: the issuer gave 400 invalid_grant\. Log in again/);
    expect(t.saved()).toBe(before);
  });

  it("that kubectl has dropped is refused, with what to use", async () => {
    await expect(loggingIn({ "auth-provider": { name: "gcp" } }).identify()).rejects.toThrow(/gke-gcloud-auth-plugin/);
  });
});
