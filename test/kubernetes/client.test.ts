import http from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { errorFromReply } from "../../providers/kubernetes/api/errors.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { createTeardown } from "../../src/index.ts";
import { type HttpRequest, systemClock } from "../../src/model/index.ts";
import { TUNNELLED_HOST, tunnelTo } from "../support/tunnel.ts";

const IDENTITY = JSON.stringify({ metadata: { uid: "cluster-uid" } });

function config(name: string, cluster: object = {}, user: object = { token: `${name}-token` }) {
  return JSON.stringify({
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server: `https://${name}.invalid`, ...cluster } }],
    users: [{ name, user }],
  });
}

/** No socket and no disk: `files` is all that exists, and `statusOf` answers each request. */
function clientWith(env: Record<string, string>, files: Record<string, string>, statusOf = (_: HttpRequest) => 200) {
  const sent: HttpRequest[] = [];
  const transport = {
    http: async (request: HttpRequest) => {
      sent.push(request);
      return { status: statusOf(request), headers: {}, body: IDENTITY };
    },
    socket: () => Promise.reject(new Error("no sockets")),
  };
  const teardown = createTeardown({ providers: [kubernetes()], env, readFile: (path) => files[path], transport });
  return { sent, identify: (cloud = "kubernetes") => teardown.identify(cloud) };
}

describe("kubeconfig", () => {
  it("merges files as kubectl does: the first to define a thing wins, and a missing one is skipped", async () => {
    const files = {
      "/a": config("one"),
      "/b": config("two"),
      "/c": config("one", { server: "https://wrong.invalid" }),
    };
    const { identify, sent } = clientWith({ KUBECONFIG: "/none:/a:/c:/b" }, files);
    expect(await identify()).toMatchObject({
      scope: "one",
      id: "cluster-uid",
      label: "cluster at https://one.invalid",
    });
    await identify("kubernetes@two");
    expect(sent.at(-1)?.headers.authorization).toBe("Bearer two-token");
  });

  it("keeps a server's path, reads a token file beside the config, and impersonates", async () => {
    const user = { tokenFile: "token", as: "sre", "as-groups": ["ops"] };
    const files = {
      "/h/.kube/config": config("one", { server: "https://r.invalid/k8s/c-1/" }, user),
      "/h/.kube/token": "t\n",
    };
    const { identify, sent } = clientWith({ HOME: "/h" }, files);
    await identify();
    expect(sent[0]).toMatchObject({
      url: "https://r.invalid/k8s/c-1/api/v1/namespaces/kube-system",
      headers: { authorization: "Bearer t", "impersonate-user": "sre", "impersonate-group": "ops" },
    });
  });

  it("uses a pod's service account, and reads its token again after a 401", async () => {
    const dir = "/var/run/secrets/kubernetes.io/serviceaccount";
    const files = { [`${dir}/token`]: "old", [`${dir}/ca.crt`]: "ca" };
    const env = { KUBERNETES_SERVICE_HOST: "api.invalid", KUBERNETES_SERVICE_PORT: "6443" };
    const { identify } = clientWith(env, files, ({ headers }) => {
      files[`${dir}/token`] = "new";
      return headers.authorization === "Bearer new" ? 200 : 401;
    });
    expect(await identify()).toMatchObject({ scope: "in-cluster", label: "cluster at https://api.invalid:6443" });
  });

  it.each([
    [{}, "kubernetes", /No Kubernetes context was found in \/a\. Set KUBECONFIG/],
    [{ "/a": config("prod") }, "kubernetes@prd", /Did you mean "prod"/],
    [{ "/a": "users:\n- name: x\n  user: {token: hunter2\n  a: ]" }, "kubernetes", /^\/a:\d: this is not valid YAML/],
    [{ "/a": "users:\n- name: x\n  user:\n    token: [hunter2]" }, "kubernetes", /^\/a:4: users.0.user.token/],
    [{ "/a": config("x", { server: "" }) }, "kubernetes", /server is not a URL/],
    [{ "/a": config("x", { "certificate-authority": "ca.pem" }) }, "kubernetes", /\/ca.pem does not exist/],
  ])("says what is wrong with %j, quoting no secret", async (files, cloud, expected) => {
    const error = await clientWith({ KUBECONFIG: "/a" }, files)
      .identify(cloud)
      .catch((thrown) => thrown);
    expect(error.message).toMatch(expected);
    expect(error.message).not.toContain("hunter2");
  });
});

describe("over real sockets", () => {
  async function serve(answer: http.RequestListener) {
    const seen = { urls: [] as string[], connections: 0 };
    const server = http.createServer((request, response) => {
      seen.urls.push(request.url!);
      answer(request, response);
    });
    server.on("connection", () => seen.connections++);
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void server.close());
    return { seen, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  }
  const identify = (cluster: object, env = {}) =>
    createTeardown({
      providers: [kubernetes()],
      env: { KUBECONFIG: "/a", ...env },
      readFile: () => config("x", cluster),
    }).identify("kubernetes");

  it("reuses its connection, and sends no token in the clear", async () => {
    const tokens: unknown[] = [];
    const { seen, origin } = await serve(
      ({ headers }, response) => tokens.push(headers.authorization) && response.end(IDENTITY),
    );
    await identify({ server: origin });
    expect([tokens, seen.connections]).toEqual([[undefined, undefined], 1]);
  });

  it("follows no redirect", async () => {
    const elsewhere = await serve((_, response) => response.end(IDENTITY));
    const { origin } = await serve((_, response) => response.writeHead(307, { location: elsewhere.origin }).end());
    await expect(identify({ server: origin })).rejects.toThrow(/gave 307/);
    expect(elsewhere.seen.urls).toEqual([]);
  });

  it("goes through the proxy that the kubeconfig names", async () => {
    const [proxy, server] = await Promise.all([1, 2].map(() => serve((_, response) => response.end(IDENTITY))));
    await identify({ server: server!.origin, "proxy-url": proxy!.origin });
    expect([proxy!.seen.urls[0], server!.seen.urls]).toEqual([`${server!.origin}/api/v1/namespaces/kube-system`, []]);
  });

  it("tunnels through HTTPS_PROXY, which sees no token, and trusts only the cluster's authority", async () => {
    const { ca, proxy, tunnels, received } = await tunnelTo(IDENTITY);
    const cluster = { server: "https://api.invalid:6443", "tls-server-name": TUNNELLED_HOST };
    const env = { HTTPS_PROXY: proxy };
    expect((await identify({ ...cluster, "certificate-authority-data": btoa(ca) }, env)).id).toBe("cluster-uid");
    expect(tunnels.map(({ url, headers }) => [url, headers.authorization])).toEqual([["api.invalid:6443", undefined]]);
    const error = await identify(cluster, env).catch((thrown) => thrown);
    expect([error.errorClass, error.message.includes("hunter2")]).toEqual(["unauthenticated", false]);
    expect(received.map((headers) => [headers.authorization, headers["proxy-authorization"]])).toEqual([
      ["Bearer x-token", undefined],
      ["Bearer x-token", undefined],
    ]);
  });

  it("checks a tunnelled certificate against the server's IP address, not against the proxy", async () => {
    const { ca, proxy, port } = await tunnelTo(IDENTITY);
    const cluster = { server: `https://127.0.0.1:${port}`, "proxy-url": proxy, "certificate-authority-data": btoa(ca) };
    await expect(identify(cluster)).rejects.toThrow(/IP: 127.0.0.1 is not in the cert's list/);
  });
});

it.each([
  [404, { kind: "Status", reason: "NotFound", details: { name: "web" } }, "gone"],
  [404, { kind: "Status", reason: "NotFound", details: {} }, "fatal"],
  [404, "<html>Not Found</html>", "transient"],
  [429, "Too many requests, please try again later.", "throttled"],
  [429, { kind: "Status", details: { causes: [{ reason: "DisruptionBudget" }] } }, "blocked"],
  [403, { kind: "Status", reason: "Forbidden" }, "forbidden"],
])("a %i with %j is %s", (status, body, errorClass) => {
  const reply = { status, headers: {}, body: typeof body === "string" ? body : JSON.stringify(body) };
  expect(errorFromReply("DELETE web", "web", reply, systemClock).errorClass).toBe(errorClass);
});
