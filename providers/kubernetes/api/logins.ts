import { digest } from "../../../src/model/digest.ts";
import { InputError, printable, type RateLimit, type Runtime } from "../../../src/model/index.ts";
import { type Issued, MOST_LOGIN_MS, type PluginTerminal, runPlugin } from "./exec-plugin.ts";
import type { ClusterAccess } from "./kubeconfig.ts";
import { oidcToken } from "./oidc.ts";

const LIMIT: RateLimit = { name: "kubernetes login", burst: 100, perSecond: 100, concurrency: 1 };

/** As in kubectl, a token, a password or a certificate in the kubeconfig itself comes before any plugin. */
export function needsLogin({ user }: ClusterAccess): boolean {
  const own = user.token || user.tokenFile || user.username;
  if (user.exec) return !(own || user["client-certificate"] || user["client-certificate-data"]);
  return !own && Boolean(user["auth-provider"]);
}

/** Credentials that a plugin or an OIDC issuer gives. They outlive a session, so a plan and its apply log in once. */
export class Logins {
  readonly #terminal: PluginTerminal | undefined;
  readonly #issued = new Map<string, Issued>();
  readonly #refused = new WeakSet<Issued>();

  constructor(terminal?: PluginTerminal) {
    this.#terminal = terminal;
  }

  async current(access: ClusterAccess, runtime: Runtime): Promise<Issued> {
    const key = digest(JSON.stringify([access.cluster, access.source, access.userName, access.user.exec, runtime.env]));
    const known = this.#issued.get(key);
    const isGood = known && !this.#refused.has(known) && runtime.clock.now() < (known.expiresAt ?? Infinity);
    // An OIDC token is read from the kubeconfig, where another login may have replaced it.
    if (isGood && access.user.exec) return known;
    // It is a call of its own, so that a person's time at a prompt does not count against a request's deadline.
    const deadlineMs = access.user.exec ? 2 * MOST_LOGIN_MS : undefined;
    const call = { describe: "the kubeconfig's login", write: false, limits: [LIMIT], deadlineMs } as const;
    const issued = await runtime.call(call, ({ signal }) => this.#logIn(access, runtime, signal));
    this.#issued.set(key, issued);
    return issued;
  }

  discard(refused: Issued): void {
    this.#refused.add(refused);
  }

  async #logIn(access: ClusterAccess, runtime: Runtime, signal: AbortSignal): Promise<Issued> {
    const { exec, "auth-provider": provider } = access.user;
    if (exec) return runPlugin(exec, access, { runtime, terminal: this.#terminal, signal });
    if (provider?.name === "oidc") return oidcToken(access, runtime, signal);
    const message = `${access.source}: the auth-provider "${provider?.name}" is not supported, here or in kubectl 1.26 and later. Use an exec plugin, such as gke-gcloud-auth-plugin or kubelogin.`;
    throw new InputError("bad-kubeconfig", printable(message));
  }
}
