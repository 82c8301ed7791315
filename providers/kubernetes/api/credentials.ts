import type { RequestOptions } from "node:https";
import type { ConnectionOptions } from "node:tls";
import type { KubeConfig } from "@kubernetes/client-node";
import { CloudError, InputError, messageOf, printable, type Runtime } from "../../../src/model/index.ts";
import type { ClusterAccess } from "./kubeconfig.ts";

export interface Credential {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly tls: ConnectionOptions;
}

// Projected tokens are rotated on disk, and a plugin's token expires.
const REREAD_AFTER_MS = 60_000;

/** Turns a kubeconfig user into headers and TLS options, and keeps them fresh. */
export class Credentials {
  readonly #access: ClusterAccess;
  readonly #runtime: Runtime;
  #latest: { readonly at: number; readonly credential: Promise<Credential> } | undefined;
  #plugin: KubeConfig | undefined;

  constructor(access: ClusterAccess, runtime: Runtime) {
    this.#access = access;
    this.#runtime = runtime;
  }

  current(): Promise<Credential> {
    const now = this.#runtime.clock.now();
    if (!this.#latest || now - this.#latest.at > REREAD_AFTER_MS) this.#latest = { at: now, credential: this.#load() };
    return this.#latest.credential;
  }

  /** The server refused this credential. Many refusals of the same one share one renewal. */
  discard(refused: Promise<Credential>): void {
    if (this.#latest?.credential !== refused) return;
    this.#latest = undefined;
    this.#plugin = undefined;
  }

  async #load(): Promise<Credential> {
    const { cluster, user } = this.#access;
    const token = user.tokenFile ? this.#file(user.tokenFile).trim() : user.token;
    const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64")}`;
    const issued = !token && (user.exec || user["auth-provider"]) ? await this.#runtime.io(this.#askPlugin()) : {};
    const issuedHeader = (issued.headers as Record<string, string> | undefined)?.Authorization;
    const headers = {
      authorization: token ? `Bearer ${token}` : (issuedHeader ?? basic),
      "impersonate-user": user.as,
      "impersonate-uid": user["as-uid"],
      "impersonate-group": user["as-groups"],
    };
    return {
      headers: Object.fromEntries(Object.entries(headers).filter(([, value]) => value)) as Credential["headers"],
      tls: {
        ca: this.#pem(cluster["certificate-authority-data"], cluster["certificate-authority"]),
        cert: issued.cert ?? this.#pem(user["client-certificate-data"], user["client-certificate"]),
        key: issued.key ?? this.#pem(user["client-key-data"], user["client-key"]),
        ...(cluster["tls-server-name"] && { servername: cluster["tls-server-name"] }),
        ...(cluster["insecure-skip-tls-verify"] && { rejectUnauthorized: false }),
      },
    };
  }

  #pem(data: string | null | undefined, path: string | null | undefined): string | undefined {
    if (data) return Buffer.from(data, "base64").toString();
    return path ? this.#file(path) : undefined;
  }

  #file(path: string): string {
    const content = this.#runtime.readFile(path);
    if (content !== undefined) return content;
    throw new InputError("bad-kubeconfig", `${printable(path)} does not exist, but ${this.#access.source} needs it.`);
  }

  async #askPlugin(): Promise<RequestOptions> {
    const { user } = this.#access;
    const options: RequestOptions = {};
    try {
      this.#plugin ??= await this.#loadPlugin();
      await this.#plugin.applyToHTTPSOptions(options);
      return options;
    } catch (error) {
      // A parser's message would quote the plugin's output, which is the secret.
      const unreadable = error instanceof SyntaxError || error instanceof TypeError;
      const why = unreadable ? "it did not print an ExecCredential" : messageOf(error).trim().slice(0, 400);
      const plugin = user.exec?.command ?? user["auth-provider"]?.name;
      const advice = user.exec?.installHint ?? "Log in again, and check with kubectl auth whoami.";
      throw new CloudError("unauthenticated", printable(`The credential plugin ${plugin} failed: ${why}. ${advice}`));
    }
  }

  // The import takes most of a second, so only users with a plugin pay for it.
  async #loadPlugin(): Promise<KubeConfig> {
    const { KubeConfig } = await import("@kubernetes/client-node");
    const { server, cluster, user } = this.#access;
    const spec = { interactive: false, ...(user.exec?.provideClusterInfo && { cluster }) };
    const info = JSON.stringify({ apiVersion: user.exec?.apiVersion, kind: "ExecCredential", spec });
    const env = [
      ...Object.entries(this.#runtime.env).map(([name, value]) => ({ name, value })),
      ...(user.exec?.env ?? []),
      { name: "KUBERNETES_EXEC_INFO", value: info },
    ];
    const config = new KubeConfig();
    config.loadFromClusterAndUser(
      { name: "cluster", server: `https://${server.host}`, skipTLSVerify: false },
      {
        name: "user",
        exec: user.exec && { command: user.exec.command, args: user.exec.args ?? [], env },
        authProvider: user["auth-provider"],
      },
    );
    return config;
  }
}
