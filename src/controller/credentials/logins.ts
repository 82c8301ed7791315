import { keysInSecret, providerOfLogin } from "../../../providers/aws/operator/index.ts";
import { contextInSecret, workloadProvider } from "../../../providers/kubernetes/operator/index.ts";
import { cloudInSecret, providerOfCloud } from "../../../providers/openstack/operator/index.ts";
import { type Provider, RefusedError } from "../../index.ts";
import { decodeText } from "../../model/encoding.ts";
import { printable } from "../../model/text.ts";
import type { Engine, Engines } from "../engines.ts";
import { type Objects, SECRETS, type Secret } from "../objects.ts";
import { type CredentialOptions, covers } from "../options.ts";
import { endpointGuard } from "./endpoints.ts";
import { followAwsIdentity, type SecretName, secretOfOpenStackIdentity } from "./identities.ts";
import { type Infrastructure, scopeOf } from "./infrastructure.ts";

/** An engine that can reach one object's cloud, and that cloud's scope. */
export interface Access {
  readonly engine: Engine;
  readonly scope: string | undefined;
}

export interface Login {
  /** All that tells this login from another. It holds secrets. */
  readonly settings: unknown;
  providers(): readonly Provider[];
}

/** A plan still names the cluster that it has emptied, but never logs in to it again. */
export const EMPTIED_WORKLOAD: Login = { settings: "emptied", providers: () => [workloadProvider("")] };

type SecretData = Readonly<Record<string, string>>;

/** Turns the Secrets that Machines and Clusters name into engines that have that login and no other. */
export class Logins {
  readonly #objects: Objects;
  readonly #engines: Engines;
  readonly #options: CredentialOptions;
  readonly #checkEndpoint: ReturnType<typeof endpointGuard>;

  constructor(objects: Objects, engines: Engines, options: CredentialOptions = { namespaces: [], endpoints: [] }) {
    this.#objects = objects;
    this.#engines = engines;
    this.#options = options;
    this.#checkEndpoint = endpointGuard(options.endpoints);
  }

  /** Whether objects in this namespace bring their own login. Such an object never falls back on the operator's. */
  areUsedIn(namespace: string | undefined): boolean {
    return covers(this.#options.namespaces, namespace);
  }

  async open(namespace: string, infrastructure: Infrastructure | undefined, workload?: Login): Promise<Access> {
    if (!infrastructure?.identity) {
      const message =
        "No login was found for it. The operator follows the identityRef of Cluster API's AWS and OpenStack providers, and the Secret in an OpenShift providerSpec.";
      throw new RefusedError("no-identity", message);
    }
    const { provider, identity, region } = infrastructure;
    const follow = { aws: this.#ofAws, openstack: this.#ofOpenStack }[provider];
    const login = await follow.call(this, namespace, identity, region);
    const engine = this.#engines.forLogin([login.settings, workload?.settings], () => ({
      providers: [...login.providers(), ...(workload?.providers() ?? [])],
    }));
    return { engine, scope: scopeOf(infrastructure, namespace) };
  }

  /** Undefined if Cluster API has not written the cluster's kubeconfig, or has deleted it. */
  async workloadOf(namespace: string, cluster: string): Promise<Login | undefined> {
    const name = { namespace, name: `${cluster}-kubeconfig` };
    const data = await this.#dataOf(name);
    if (!data) return undefined;
    const { server, kubeconfig } = contextInSecret(data, cluster, sourceOf(name));
    this.#checkEndpoint(server, sourceOf(name));
    return { settings: kubeconfig, providers: () => [workloadProvider(kubeconfig)] };
  }

  async #ofOpenStack(namespace: string, identity: Identity, region: string | undefined): Promise<Login> {
    const name =
      identity.kind === "ClusterIdentity"
        ? await secretOfOpenStackIdentity(identity.name, namespace, this.#objects)
        : { namespace, name: identity.name };
    const source = sourceOf(name);
    const { authUrl, cloud } = cloudInSecret(await this.#required(name), identity.cloudName ?? "", region, source);
    this.#checkEndpoint(authUrl, source);
    return { settings: [namespace, source, cloud], providers: () => [providerOfCloud(namespace, cloud, source)] };
  }

  async #ofAws(namespace: string, identity: Identity, region: string | undefined): Promise<Login> {
    const isOwnSecret = identity.kind === "Secret";
    const { secret, roles } = isOwnSecret
      ? { secret: identity.name, roles: [] }
      : await followAwsIdentity(identity, namespace, this.#objects);
    if (secret === undefined && roles.length === 0)
      return { settings: "own", providers: () => this.#engines.ownProviders.filter(({ name }) => name === "aws") };
    const home = isOwnSecret ? namespace : (this.#options.capaNamespace ?? "capa-system");
    const name = secret === undefined ? undefined : { namespace: home, name: secret };
    const settings = {
      region,
      assumeRoles: roles,
      credentials: name && keysInSecret(await this.#required(name), sourceOf(name)),
    };
    return { settings, providers: () => [providerOfLogin(settings)] };
  }

  async #required(name: SecretName): Promise<SecretData> {
    const data = await this.#dataOf(name);
    if (data) return data;
    throw new RefusedError(
      "no-identity",
      `${sourceOf(name)} does not exist. Create it, or restore it if it was deleted.`,
    );
  }

  async #dataOf(name: SecretName): Promise<SecretData | undefined> {
    const secret = await this.#objects.get<Secret>([SECRETS], name);
    const entries = Object.entries(secret?.data ?? {});
    return secret && Object.fromEntries(entries.map(([key, value]) => [key, decodeText(Buffer.from(value, "base64"))]));
  }
}

type Identity = NonNullable<Infrastructure["identity"]>;

function sourceOf({ namespace, name }: SecretName): string {
  return printable(`The Secret ${namespace}/${name}`);
}
