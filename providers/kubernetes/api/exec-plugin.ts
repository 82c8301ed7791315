// Runs a kubeconfig's `exec` credential plugin, by the protocol that kubectl uses.
import { spawn } from "node:child_process";
import { parseDocument } from "yaml";
import { z } from "zod";
import { CloudError, messageOf, printable, type Runtime } from "../../../src/model/index.ts";
import { authorityOf, type ClusterAccess, type ExecConfig } from "./kubeconfig.ts";

/** What a login gives. Without `expiresAt`, it is good until the API server refuses it. */
export interface Issued {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly expiresAt?: number;
}

/** Where a kubeconfig's credential plugin talks to the user. */
export interface PluginTerminal {
  /** A person is at this process's terminal, so the plugin gets its standard input and standard error. */
  readonly isInteractive: boolean;
  /** Otherwise this gets what the plugin prints on standard error, such as a URL at which to log in. */
  show(text: string): void;
}

export interface PluginRun {
  readonly runtime: Runtime;
  readonly terminal: PluginTerminal | undefined;
  /** Ends the plugin. */
  readonly signal: AbortSignal;
}

const CLUSTER_EXTENSION = "client.authentication.k8s.io/exec";
const MOST_OUTPUT = 2 ** 20;
const MOST_QUOTED = 400;
/** A login in a browser takes a person some minutes. Nobody can answer a plugin whose prompt is not shown. */
export const MOST_LOGIN_MS = 5 * 60_000;
const MOST_UNSEEN_LOGIN_MS = 60_000;

const text = z.string().nullish();
const replySchema = z.object({
  apiVersion: text,
  status: z.object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text }),
});

function failure({ command }: ExecConfig, why: string, advice?: string | null): CloudError {
  const remedy = advice?.trim() || "Log in again, and check with kubectl auth whoami.";
  return new CloudError("unauthenticated", printable(`The credential plugin ${command} failed: ${why}. ${remedy}`));
}

function clusterInfo({ cluster }: ClusterAccess, runtime: Runtime): object {
  const { extensions, "certificate-authority": _, ...shared } = cluster;
  const authority = authorityOf(cluster, runtime);
  return {
    ...shared,
    "certificate-authority-data": authority && Buffer.from(authority).toString("base64"),
    config: extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension,
  };
}

function outputOf(exec: ExecConfig, info: object, interactive: boolean, run: PluginRun): Promise<string> {
  const { runtime, terminal, signal } = run;
  const own = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value]));
  const env = { ...runtime.env, ...own, KUBERNETES_EXEC_INFO: JSON.stringify(info) };
  const child = spawn(exec.command, exec.args ?? [], {
    env,
    stdio: [interactive ? "inherit" : "ignore", "pipe", terminal?.isInteractive ? "inherit" : "pipe"],
  });
  let [output, said] = ["", ""];
  let timer: unknown;
  const finished = new Promise<string>((resolve, reject) => {
    const mostMs = terminal ? MOST_LOGIN_MS : MOST_UNSEEN_LOGIN_MS;
    const late = (): string =>
      `it did not finish within ${mostMs / 1000} seconds${said && `, and said: ${said.trim()}`}`;
    timer = runtime.clock.setTimeout(() => reject(failure(exec, late())), mostMs);
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
      said = (said + chunk).slice(-MOST_QUOTED);
      terminal?.show(chunk);
    });
    child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
      output += chunk;
      if (output.length > MOST_OUTPUT) reject(failure(exec, "it printed more than 1 MiB"));
    });
    child.on("error", (error: NodeJS.ErrnoException) => {
      const hint = exec.installHint || "Install it, or correct the command in the kubeconfig.";
      reject(failure(exec, error.code === "ENOENT" ? "the program was not found" : messageOf(error), hint));
    });
    // A browser that the plugin has started may keep its standard error open, so success does not wait for `close`.
    const resolveIfDone = (): void => void (child.exitCode === 0 && child.stdout?.readableEnded && resolve(output));
    child.on("exit", resolveIfDone).stdout?.on("end", resolveIfDone);
    child.on("close", (code, killedBy) => {
      reject(failure(exec, said.trim().replace(/\.$/, "") || `it ended with ${killedBy ?? `exit code ${code}`}`));
    });
  });
  return finished.finally(() => {
    runtime.clock.clearTimeout(timer);
    child.kill();
    for (const stream of [child.stdout, child.stderr]) stream?.destroy();
    child.unref();
  });
}

// No error quotes the output, which is the secret.
function issuedIn(output: string, exec: ExecConfig): Issued {
  const document = parseDocument(output, { logLevel: "silent" });
  const reply = replySchema.safeParse(document.errors.length === 0 && document.toJSON()).data;
  if (!reply) throw failure(exec, "it did not print an ExecCredential");
  if (reply.apiVersion && exec.apiVersion && reply.apiVersion !== exec.apiVersion) {
    const why = `the kubeconfig asks for ${exec.apiVersion}, but the plugin answered in ${reply.apiVersion}`;
    throw failure(exec, why, "Upgrade the plugin, or correct its apiVersion in the kubeconfig.");
  }
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = reply.status;
  if (Boolean(cert) !== Boolean(key)) throw failure(exec, "it gave a certificate or a key, but not both");
  if (!token && !cert) throw failure(exec, "it gave neither a token nor a certificate");
  const expiresAt = Date.parse(expirationTimestamp ?? "") || undefined;
  return { token: token || undefined, cert: cert || undefined, key: key || undefined, expiresAt };
}

export async function runPlugin(exec: ExecConfig, access: ClusterAccess, run: PluginRun): Promise<Issued> {
  const interactive = exec.interactiveMode !== "Never" && run.terminal?.isInteractive === true;
  if (exec.interactiveMode === "Always" && !interactive) {
    const advice = "Run teardown in a terminal, or use a login that needs no input.";
    throw failure(exec, "its interactiveMode is Always, but there is no terminal", advice);
  }
  const spec = { interactive, ...(exec.provideClusterInfo && { cluster: clusterInfo(access, run.runtime) }) };
  const info = { kind: "ExecCredential", apiVersion: exec.apiVersion, spec };
  return issuedIn(await run.runtime.io(outputOf(exec, info, interactive, run)), exec);
}
