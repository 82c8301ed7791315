import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import PQueue from "p-queue";
import { expect, onTestFinished } from "vitest";
import { parse } from "yaml";
import { ROOT, startCli } from "../support/cli.ts";
import { KubernetesLab } from "../support/kubernetes-lab.ts";
import { labEnv } from "../support/lab.ts";
import { type MachineKind, machineManifest, TEARDOWNS, teardownManifest, typeOf } from "./machines.ts";

type MachineExtras = Parameters<typeof machineManifest>[4] & { within?: string; name?: string };

const PATIENCE_MS = 400_000;
export const deployed = (name: string) => join(ROOT, "deploy", name);

const execute = (program: string, args: string[], env: object) =>
  promisify(execFile)(program, args, { env: { ...process.env, ...env }, maxBuffer: 2 ** 26 });

/** The real control plane with the chart installed. There is no image, so the built operator runs here, as its account. */
export async function operatorLab(moreDefinitions: string[] = [], values: object = {}) {
  const lab = new KubernetesLab();
  const { api, env } = lab;
  const { HELM } = labEnv("tools");
  const release = lab.unique("teardown");
  const kubectl = (...args: string[]) => execute(env.KUBECTL!, args, env);
  const helm = (...args: string[]) => execute(HELM!, [...args, "--namespace", release], env);
  const { stdout: packaged } = await execute(
    HELM!,
    ["package", deployed("chart"), "--destination", process.env.HOME!],
    env,
  );
  const chartWith = (given: object) => [
    release,
    /\S+\.tgz/.exec(packaged)![0],
    "--set-json",
    JSON.stringify({ replicas: 0, ...given }),
  ];
  await helm("install", ...chartWith(values), "--create-namespace", "--take-ownership");
  const definitions = [deployed("crd.yaml"), ...moreDefinitions].flatMap((path) => ["-f", path]);
  if (moreDefinitions.length > 0) await kubectl("apply", "--server-side", "--force-conflicts", ...definitions.slice(2));
  await kubectl("wait", "--for=condition=Established", "--timeout=120s", ...definitions);
  const { stdout: token } = await kubectl("-n", release, "create", "token", `${release}-controller`);
  const kubeconfig = join(process.env.HOME!, "operator.kubeconfig");
  const users = [{ name: "admin", user: { token: token.trim() } }];
  writeFileSync(kubeconfig, JSON.stringify({ ...parse(readFileSync(env.KUBECONFIG!, "utf8")), users }));
  const namespace = await lab.namespace();
  const until = <T>(what: string, check: () => Promise<T> | T) => lab.until(what, check, PATIENCE_MS);
  const inBulk = <T, R>(items: T[], work: (item: T) => Promise<R>) =>
    new PQueue({ concurrency: 16 }).addAll(items.map((item) => () => work(item)));

  /** It gets the Deployment's arguments, and these too. Replicas with the same `name` share their leases. */
  async function start(args: string[], cloudEnv: Record<string, string> = {}, name = lab.unique("operator")) {
    const own = ["--name", name, "--listen", "127.0.0.1:0", "--debug"];
    const { spec } = await api.get("apps/v1/deployments", `${release}/${release}-controller`);
    const charted: string[] = spec.template.spec.containers[0].args;
    const given = charted
      .filter((arg) => !arg.startsWith("--listen"))
      .map((arg) => arg.replace("$(POD_NAMESPACE)", release));
    const run = startCli([...given, ...own, ...args], { ...cloudEnv, KUBECONFIG: kubeconfig });
    const logs = (): any[] =>
      run.output.stderr
        .split("\n")
        .slice(0, -1)
        .map((line) => (line.startsWith("{") ? JSON.parse(line) : { level: "error", message: line }));
    onTestFinished(async ({ task }) => {
      run.child.kill("SIGKILL");
      await run.finished;
      if (task.result?.state === "fail") console.log(run.output.stderr.slice(-6000));
    });
    const { port, message } = await until("it has started", () => logs()[0]);
    expect(message).toBe("Started.");
    const get = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
    await until("it is ready", async () => (await get("/readyz")).ok);
    /** It ends well on SIGTERM, and its role never lacked a permission. */
    async function stop() {
      run.child.kill("SIGTERM");
      expect((await run.finished).code).toBe(0);
      expect(run.output.stderr).not.toMatch(/gave 403|"level":"error"/);
    }
    return { ...run, name, logs, get, stop, said: (text: string) => run.output.stderr.includes(text) };
  }

  return {
    lab,
    api,
    kubectl,
    release,
    kubeconfig,
    tryInstall: (given: object) =>
      helm("install", "second", ...chartWith(given).slice(1), "--dry-run=server", "--take-ownership"),
    upgrade: (given: object) => helm("upgrade", ...chartWith(given)),
    namespace,
    until,
    inBulk,
    start,
    reasons: async (name: string) =>
      (await api.list("events", `fieldSelector=involvedObject.name=${name}`)).map(({ reason }) => reason),

    /** Runs the kubectl command in a refusal. */
    follow: (message: string) => kubectl(.../"kubectl ([^"]+)"/.exec(message)![1]!.split(" ")),

    /** Gives an object a new uid, as a restore does. A move also annotates the one that it deletes. */
    async replace(type: string, key: string, onOld: object = { "cluster.x-k8s.io/paused": "" }) {
      const { metadata, ...rest } = await api.get(type, key);
      const { name, namespace, labels, annotations, finalizers } = metadata;
      await api.patch(type, key, { metadata: { annotations: onOld } });
      await api.delete(type, key);
      await api.patch(type, key, { metadata: { finalizers: null } });
      await lab.object(type, { ...rest, metadata: { name, namespace, labels, annotations, finalizers } });
    },

    async teardown(spec: object) {
      const { key } = await lab.object(TEARDOWNS, teardownManifest(lab.unique("teardown"), spec));
      onTestFinished(() => api.delete(TEARDOWNS, key));
      const reaches = (phase: string) =>
        until(`${key} is ${phase}`, async () => {
          const { status } = await api.get(TEARDOWNS, key);
          return status?.phase === phase ? status : undefined;
        });
      return { key, reaches };
    },

    async machine(
      kind: MachineKind,
      providerID: string | undefined,
      { within = namespace, name = lab.unique("machine"), ...extra }: MachineExtras = {},
    ) {
      const type = typeOf(kind);
      const { key } = await lab.object(
        type,
        machineManifest(kind, `${within}/${name}`, providerID, "pre-terminate", extra),
      );
      const read = () => api.get(type, key);
      return {
        name,
        key,
        read,
        hooks: async () => kind.hooksOf(await read()),
        patch: (patch: object) => api.patch(type, key, patch),
        /** Deletes it, and writes what its controller would on getting this far. */
        async reach(stage: Parameters<MachineKind["statusAt"]>[0]) {
          await api.delete(type, key);
          await api.patchStatus(type, key, kind.statusAt(stage));
        },
      };
    },

    async close() {
      await lab.cleanUp();
      await helm("uninstall", release);
      await kubectl("delete", ...definitions);
      await kubectl("delete", "namespace", release, "--wait=false");
    },
  };
}

export type OperatorLab = Awaited<ReturnType<typeof operatorLab>>;
