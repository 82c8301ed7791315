import { isIPv6 } from "node:net";
import { delimiter, dirname, join, resolve } from "node:path";
import { LineCounter, parseDocument } from "yaml";
import { z } from "zod";
import { digest } from "../../../src/model/digest.ts";
import { type ApiServer, CloudError, InputError, printable, type Runtime, suggest } from "../../../src/model/index.ts";

type Files = Pick<Runtime, "env" | "readFile">;

const IN_CLUSTER = "in-cluster";
const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

const text = z.string().nullish();
const clusterSchema = z.object({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": z.boolean().nullish(),
  "tls-server-name": text,
  "proxy-url": text,
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).nullish(),
});
const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  as: text,
  "as-uid": text,
  "as-groups": z.array(z.string()).nullish(),
  "auth-provider": z.object({ name: z.string(), config: z.record(z.string(), z.coerce.string()).nullish() }).nullish(),
  exec: z
    .object({
      apiVersion: text,
      command: z.string(),
      args: z.array(z.string()).nullish(),
      env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
      installHint: text,
      interactiveMode: z.enum(["", "Never", "IfAvailable", "Always"]).nullish(),
      provideClusterInfo: z.boolean().nullish(),
    })
    .nullish(),
});
const name = z.coerce.string();
const fileSchema = z.object({
  "current-context": name.nullish(),
  clusters: z.array(z.object({ name, cluster: clusterSchema })).nullish(),
  users: z.array(z.object({ name, user: userSchema.nullish() })).nullish(),
  contexts: z
    .array(z.object({ name, context: z.object({ cluster: name, user: name.nullish(), namespace: name.nullish() }) }))
    .nullish(),
});

type ConfigFile = z.infer<typeof fileSchema> & { readonly path: string };

export type ExecConfig = NonNullable<z.infer<typeof userSchema>["exec"]>;

/** One context, with every path made absolute. It holds secrets. */
export interface ClusterAccess {
  readonly server: URL;
  readonly cluster: z.infer<typeof clusterSchema>;
  readonly user: z.infer<typeof userSchema>;
  readonly userName: string | undefined;
  /** Of its entry under `clusters`. */
  readonly clusterName?: string;
  /** The one that kubectl would use, if the context sets one. */
  readonly namespace?: string;
  /** Where it was read from. */
  readonly source: string;
}

// A parser's own message quotes the file, which holds keys, so errors give only the place.
function parseFile(path: string, content: string): ConfigFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(content, { lineCounter, merge: true, logLevel: "silent" });
  const bad = (offset: number | undefined, why: string): InputError => {
    const line = offset === undefined ? "" : `:${lineCounter.linePos(offset).line}`;
    return new InputError("bad-kubeconfig", `${path}${line}: ${why}. Check it with kubectl config view.`);
  };
  const [syntax] = document.errors;
  if (syntax) throw bad(syntax.pos[0], `this is not valid YAML (${syntax.code})`);
  let value: unknown;
  try {
    value = document.toJS();
  } catch {
    throw bad(undefined, "its aliases cannot be resolved");
  }
  const parsed = fileSchema.safeParse(value ?? {});
  if (parsed.success) return { ...parsed.data, path };
  const keys = parsed.error.issues[0]?.path ?? [];
  const node = document.getIn(keys, true) as { range?: number[] } | undefined;
  throw bad(node?.range?.[0], `${keys.join(".") || "the file"}: ${parsed.error.issues[0]?.message}`);
}

function pathsOf({ env }: Files): string[] {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const home = env.HOME ?? env.USERPROFILE;
  return listed.length > 0 || !home ? listed : [join(home, ".kube", "config")];
}

function readFiles(files: Files): ConfigFile[] {
  return pathsOf(files).flatMap((path) => {
    const content = files.readFile(path);
    return content === undefined ? [] : [parseFile(path, content)];
  });
}

// As in kubectl, the first file to define a name wins.
function firstNamed<T extends { name: string }>(
  configs: readonly ConfigFile[],
  section: (config: ConfigFile) => readonly T[] | null | undefined,
  wanted: string,
): (T & { path: string }) | undefined {
  return configs
    .flatMap((config) => (section(config) ?? []).map((entry) => ({ ...entry, path: config.path })))
    .find((entry) => entry.name === wanted);
}

function withAbsolutePaths<T extends object>(entry: T, file: string, keys: readonly (keyof T)[]): T {
  const paths = keys.filter((key) => entry[key]).map((key) => [key, resolve(dirname(file), String(entry[key]))]);
  return { ...entry, ...Object.fromEntries(paths) };
}

function inCluster({ env }: Files): ClusterAccess | undefined {
  const host = env.KUBERNETES_SERVICE_HOST;
  if (!host) return undefined;
  return {
    server: serverUrl(`${isIPv6(host) ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT ?? 443}`, "this pod"),
    cluster: { "certificate-authority": `${SERVICE_ACCOUNT}/ca.crt` },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
    userName: undefined,
    source: "this pod's service account",
  };
}

function serverUrl(server: string, source: string): URL {
  const written = server.includes("://") ? server : `https://${server}`;
  if (/^https?:/.test(written) && URL.canParse(written)) return new URL(written);
  throw new InputError("bad-kubeconfig", `${source}: the cluster's server is not a URL. Write https://host:port.`);
}

function noConfig(files: Files): CloudError {
  const looked = pathsOf(files).join(", ") || "KUBECONFIG";
  return new CloudError("unauthenticated", `No Kubernetes context was found in ${looked}. Set KUBECONFIG.`);
}

function contextNames(configs: readonly ConfigFile[]): string[] {
  return [...new Set(configs.flatMap((config) => (config.contexts ?? []).map((context) => context.name)))];
}

/** The context that kubectl would use, or `in-cluster` for a pod's own service account. */
export function currentContext(files: Files): string {
  const configs = readFiles(files);
  const current = configs.find((config) => config["current-context"])?.["current-context"];
  if (current) return current;
  const names = contextNames(configs);
  if (names.length === 0) {
    if (inCluster(files)) return IN_CLUSTER;
    throw noConfig(files);
  }
  throw new InputError(
    "no-context",
    `The kubeconfig has no current context. Write kubernetes@<context>, with one of: ${printable(names.join(", "))}.`,
  );
}

export function accessTo(contextName: string, files: Files): ClusterAccess {
  const configs = readFiles(files);
  const found = firstNamed(configs, (config) => config.contexts, contextName);
  if (!found) {
    const own = contextName === IN_CLUSTER ? inCluster(files) : undefined;
    if (own) return own;
    const names = contextNames(configs);
    if (names.length === 0) throw noConfig(files);
    const message = `The kubeconfig has no context "${contextName}". ${suggest(contextName, names)}`;
    throw new InputError("unknown-scope", printable(message));
  }
  const missing = (what: string, wanted: string): InputError =>
    new InputError(
      "bad-kubeconfig",
      printable(`${found.path}: context "${contextName}" names the ${what} "${wanted}", which is not defined.`),
    );
  const { cluster: clusterName, user: userName } = found.context;
  const cluster = firstNamed(configs, (config) => config.clusters, clusterName);
  if (!cluster) throw missing("cluster", clusterName);
  const entry = userName ? firstNamed(configs, (config) => config.users, userName) : undefined;
  if (userName && !entry) throw missing("user", userName);
  const userFile = entry?.path ?? found.path;
  const user = withAbsolutePaths(entry?.user ?? {}, userFile, ["tokenFile", "client-certificate", "client-key"]);
  // A bare command is looked up in PATH; one with a slash is relative to the file.
  if (user.exec?.command.includes("/")) user.exec = withAbsolutePaths(user.exec, userFile, ["command"]);
  return {
    server: serverUrl(cluster.cluster.server ?? "", cluster.path),
    cluster: withAbsolutePaths(cluster.cluster, cluster.path, ["certificate-authority"]),
    user,
    userName: userName ?? undefined,
    clusterName,
    namespace: found.context.namespace || undefined,
    source: userFile,
  };
}

/** The certificate of the authority that an entry trusts, as PEM. */
export function authorityOf(cluster: ClusterAccess["cluster"], files: Files): string | undefined {
  const { "certificate-authority-data": data, "certificate-authority": path } = cluster;
  if (data) return Buffer.from(data, "base64").toString();
  return path ? files.readFile(path) : undefined;
}

/** The same on every host that has this kubeconfig, wherever it keeps the authority's certificate. */
export function serverOf(contextName: string, files: Files): ApiServer {
  const { server, cluster, clusterName } = accessTo(contextName, files);
  const certificate = authorityOf(cluster, files);
  const authority = certificate ? digest(certificate.replace(/\s/g, "")) : undefined;
  return { url: server.href, name: clusterName, authority };
}
