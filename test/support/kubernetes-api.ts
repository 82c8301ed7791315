import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import { parse } from "yaml";
import { bodyText } from "../../providers/common/http.ts";
import { Catalog } from "../../sandbox/kubernetes/catalog.ts";
import type { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import type { HttpRequest, HttpResponse } from "../../src/model/transport.ts";

export const MERGE_PATCH = "application/merge-patch+json";
export const JSON_PATCH = "application/json-patch+json";

export interface Reply {
  status: number;
  headers: Record<string, string>;
  /** Parsed, if it is JSON. */
  body: any;
}

const catalog = new Catalog();

/** `type` is a built-in plural, or `group/version/plural`. `key` is `name`, `namespace/name` or `namespace/`. */
export function pathOf(type: string, key = ""): string {
  const known = type.includes("/") ? undefined : catalog.type(type);
  const [group, version, plural] = known ? [known.group, known.versions[0], known.plural] : type.split("/");
  const [name, namespace] = key.split("/").reverse().map(encodeURIComponent);
  const root = group ? `/apis/${group}/${version}` : `/api/${version}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ""}/${plural}${name ? `/${name}` : ""}`;
}

/** A raw client that shares no code with the provider. Only `send` and `watch` let a failure through. */
export class KubernetesApi {
  /** `request.url` is a path. */
  constructor(readonly http: (request: HttpRequest) => Promise<HttpResponse>) {}

  static ofSandbox(cluster: KubernetesSandbox) {
    return new KubernetesApi((request) =>
      cluster.endpoints[0]!.http!({
        ...request,
        url: `https://kubernetes.invalid${request.url}`,
        headers: { authorization: `Bearer ${cluster.token}`, ...request.headers },
      }),
    );
  }

  static ofKubeconfig(path: string) {
    const { clusters, users } = parse(readFileSync(path, "utf8"));
    const pem = (data: string) => Buffer.from(data, "base64");
    const agent = new https.Agent({
      keepAlive: true,
      maxSockets: 32,
      ca: pem(clusters[0].cluster["certificate-authority-data"]),
      cert: pem(users[0].user["client-certificate-data"]),
      key: pem(users[0].user["client-key-data"]),
    });
    return new KubernetesApi(async ({ url, method, headers, body, signal }) => {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const sized = { ...headers, "content-length": Buffer.byteLength(body ?? "") };
        const options = { agent, method, headers: sized, signal };
        https.request(`${clusters[0].cluster.server}${url}`, options, resolve).on("error", reject).end(body);
      });
      return { status: response.statusCode!, headers: response.headers as any, body: response.setEncoding("utf8") };
    });
  }

  async send(method: string, url: string, body?: unknown, headers: Record<string, string> = {}): Promise<Reply> {
    const response = await this.http({
      method,
      url,
      headers: { "content-type": method === "PATCH" ? MERGE_PATCH : "application/json", ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const text = await bodyText(response.body);
    return { ...response, body: response.headers["content-type"]?.includes("json") ? JSON.parse(text) : text };
  }

  /** Undefined if it is gone. */
  get(type: string, key: string) {
    return this.#unlessGone("GET", pathOf(type, key));
  }

  async list(type: string, query = ""): Promise<any[]> {
    return (await this.#unlessGone("GET", `${pathOf(type)}?${query}`)).items;
  }

  async create(type: string, object: any) {
    const namespace = object.metadata.namespace;
    const reply = await this.send("POST", pathOf(type, namespace ? `${namespace}/` : ""), object);
    if (reply.status !== 201) throw new Error(`could not create ${type}: ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  patch(type: string, key: string, mergePatch: object) {
    return this.#unlessGone("PATCH", pathOf(type, key), mergePatch);
  }

  patchStatus(type: string, key: string, status: object) {
    return this.#unlessGone("PATCH", `${pathOf(type, key)}/status`, { status });
  }

  delete(type: string, key: string, options?: object) {
    return this.#unlessGone("DELETE", pathOf(type, key), options);
  }

  /** `url` must hold `watch=true`. */
  async *watch(url: string, signal?: AbortSignal): AsyncGenerator<{ type: string; object: any }> {
    const { status, body } = await this.http({ method: "GET", url, headers: {}, signal });
    if (status !== 200) throw new Error(`could not watch ${url}: ${await bodyText(body)}`);
    let rest = "";
    for await (const chunk of body) {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop()!;
      for (const line of lines) yield JSON.parse(line);
    }
  }

  async #unlessGone(method: string, url: string, body?: unknown) {
    const reply = await this.send(method, url, body);
    if (reply.status === 404) return undefined;
    if (reply.status >= 300) throw new Error(`${method} ${url}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }
}
