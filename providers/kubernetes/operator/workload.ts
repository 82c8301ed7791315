// How the operator logs in to a cluster with the kubeconfig that Cluster API keeps in a Secret.
import { InputError, type Kind, type Provider, printable, type Runtime } from "../../../src/model/index.ts";
import { accessTo, currentContext } from "../api/kubeconfig.ts";
import { kubernetes } from "../index.ts";

/** None of these can name a file, a program or a second endpoint. */
const LOGIN =
  /^(server|certificate-authority-data|insecure-skip-tls-verify|tls-server-name|token|client-(certificate|key)-data)$/;

/** The runtime's proxy settings, and this text as the only file. */
function filesOf(kubeconfig: string, path: string, env: Runtime["env"] = {}): Pick<Runtime, "env" | "readFile"> {
  const proxies = Object.entries(env).filter(([name]) => /^(https?|no)_proxy$/i.test(name));
  return {
    env: { ...Object.fromEntries(proxies), KUBECONFIG: path },
    readFile: (asked) => (asked === path ? kubeconfig : undefined),
  };
}

/** The Secret's current context, as a kubeconfig that holds nothing else and calls it by this name. */
export function contextInSecret(
  data: Readonly<Record<string, string>>,
  name: string,
  source: string,
): { server: URL; kubeconfig: string } {
  if (!data.value?.trim()) throw new InputError("bad-kubeconfig", `${source} has no kubeconfig under its key "value".`);
  const files = filesOf(data.value, source);
  const {
    server,
    cluster: { extensions: _, ...cluster },
    user,
  } = accessTo(currentContext(files), files);
  const [refused] = Object.entries({ ...cluster, ...user }).find(([key, value]) => value && !LOGIN.test(key)) ?? [];
  if (refused) {
    const message = `${source} sets ${refused}. A Secret may supply only a certificate or a token, and no program, file or proxy.`;
    throw new InputError("bad-kubeconfig", printable(message));
  }
  const [clusters, users] = [[{ name, cluster }], [{ name, user }]];
  const contexts = [{ name, context: { cluster: name, user: name } }];
  return { server, kubeconfig: JSON.stringify({ "current-context": name, clusters, users, contexts }) };
}

/** A cluster that Cluster API manages is locked, since that would build it again. It does not, once it is deleting it. */
function whileItsManagerDeletes(kind: Kind, kubeconfig: string): Kind {
  const { guest, inspect } = kind;
  if (!guest || !inspect) return kind;
  return {
    ...kind,
    guest: { ...guest, serverOf: (scope) => guest.serverOf(scope, filesOf(kubeconfig, "kubeconfig")) },
    inspect: async (clusters, context) =>
      (await inspect(clusters, context)).map((found) => ({
        ...found,
        facts: found.facts?.filter(
          (fact) => fact.type !== "lock" || fact.address !== context.address(kind.name, found.about),
        ),
      })),
  };
}

/** A provider that has this one kubeconfig, and never the operator's own. */
export function workloadProvider(kubeconfig: string): Provider {
  const provider = kubernetes();
  const confined = (runtime: Runtime): Runtime => ({
    ...runtime,
    ...filesOf(kubeconfig, "the Cluster's kubeconfig", runtime.env),
  });
  return {
    ...provider,
    kinds: provider.kinds.map((kind) => whileItsManagerDeletes(kind, kubeconfig)),
    defaultScope: (runtime) => provider.defaultScope(confined(runtime)),
    connect: (scope, runtime) => provider.connect(scope, confined(runtime)),
  };
}
