import type { ConnectionOptions } from "node:tls";
import { InputError, printable, type Runtime, TeardownError } from "../../../src/model/index.ts";
import type { Issued } from "./exec-plugin.ts";
import type { ClusterAccess } from "./kubeconfig.ts";
import { type Logins, needsLogin } from "./logins.ts";

export interface Credential {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly tls: ConnectionOptions;
}

interface Loaded {
  readonly credential: Promise<Credential>;
  until: number;
  issued?: Issued;
}

// Projected tokens are rotated on disk.
const REREAD_AFTER_MS = 60_000;
// A clock that runs ahead of the issuer's must not cost a login for each request.
const SHORTEST_USE_MS = 5000;

/** Turns a kubeconfig user into headers and TLS options, and keeps them fresh. */
export class Credentials {
  readonly #access: ClusterAccess;
  readonly #runtime: Runtime;
  readonly #logins: Logins;
  #latest: Loaded | undefined;

  constructor(access: ClusterAccess, runtime: Runtime, logins: Logins) {
    this.#access = access;
    this.#runtime = runtime;
    this.#logins = logins;
  }

  current(): Promise<Credential> {
    if (!this.#latest || this.#runtime.clock.now() >= this.#latest.until) this.#latest = this.#load();
    return this.#latest.credential;
  }

  /** The server refused this credential. Many refusals of the same one share one renewal. */
  discard(refused: Promise<Credential>): void {
    if (this.#latest?.credential !== refused) return;
    if (this.#latest.issued) this.#logins.discard(this.#latest.issued);
    this.#latest = undefined;
  }

  #load(): Loaded {
    const { clock } = this.#runtime;
    if (!needsLogin(this.#access)) return { credential: this.#build({}), until: clock.now() + REREAD_AFTER_MS };
    const logIn = async (): Promise<Credential> => {
      try {
        loaded.issued = await this.#logins.current(this.#access, this.#runtime);
      } catch (error) {
        // A login that has failed is not tried again by each request. One that was interrupted is.
        loaded.until = clock.now() + (error instanceof TeardownError ? SHORTEST_USE_MS : 0);
        throw error;
      }
      const lastsMs = (loaded.issued.expiresAt ?? Number.POSITIVE_INFINITY) - clock.now();
      loaded.until = clock.now() + Math.max(SHORTEST_USE_MS, Math.min(REREAD_AFTER_MS, lastsMs));
      return this.#build(loaded.issued);
    };
    const loaded: Loaded = { credential: Promise.resolve().then(logIn), until: Number.POSITIVE_INFINITY };
    return loaded;
  }

  async #build(issued: Issued): Promise<Credential> {
    const { cluster, user } = this.#access;
    const token = issued.token ?? (user.tokenFile ? this.#file(user.tokenFile).trim() : user.token);
    const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64")}`;
    const headers = {
      authorization: token ? `Bearer ${token}` : basic,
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
}
