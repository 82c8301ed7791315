// The workflow and the CronJob of docs/janitor.md, as they are printed there.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { fileWith, scratch } from "../cli/harness.ts";
import { ROOT, runCli } from "../support/cli.ts";
import { KubernetesLab } from "../support/kubernetes-lab.ts";
import { labEnv } from "../support/lab.ts";

const execute = promisify(execFile);
const page = readFileSync(join(ROOT, "docs/janitor.md"), "utf8");
const example = (sign: string) =>
  [...page.matchAll(/```yaml\n(.*?)```/gs)].find(([, text]) => text!.includes(sign))![1]!;

test("actionlint accepts the workflow", async () => {
  const { stdout } = await execute(labEnv("tools").ACTIONLINT!, [fileWith(example("runs-on"))]);
  expect(stdout).toBe("");
});

test("the CronJob meets the restricted standard, and its roles are enough for its arguments", async () => {
  const lab = new KubernetesLab();
  onTestFinished(() => lab.cleanUp());
  const kubectl = (...args: string[]) => execute(lab.env.KUBECTL!, args, { env: { ...process.env, ...lab.env } });
  const home = await lab.namespace(undefined, { labels: { "pod-security.kubernetes.io/warn": "restricted" } });
  const cronJob = example("kind: CronJob");
  expect(await kubectl("-n", home, "apply", "--dry-run=server", "-f", fileWith(cronJob))).toMatchObject({ stderr: "" });

  const roles = parseAllDocuments(readFileSync(join(ROOT, "deploy/cli-rbac.yaml"), "utf8")).map((each) => each.toJS());
  for (const [, role] of page.matchAll(/--clusterrole (\S+)/g)) {
    const [metadata, group] = [{ name: lab.unique(role!) }, "rbac.authorization.k8s.io"];
    await lab.object(`${group}/v1/clusterroles`, { ...roles.find((each) => each.metadata.name === role), metadata });
    await lab.object(`${group}/v1/clusterrolebindings`, {
      metadata,
      roleRef: { apiGroup: group, kind: "ClusterRole", ...metadata },
      subjects: [{ kind: "ServiceAccount", name: "default", namespace: home }],
    });
  }
  const token = (await kubectl("-n", home, "create", "token", "default")).stdout.trim();
  const config = { ...parse(readFileSync(lab.env.KUBECONFIG!, "utf8")), users: [{ name: "admin", user: { token } }] };

  const purpose = lab.unique("preview");
  const names = [];
  for (const annotations of [{ note: "none" }, { keep: "true" }] as Record<string, string>[]) {
    const namespace = await lab.namespace(undefined, { labels: { purpose, expires: "2020-01-01" } });
    await lab.object("services", { metadata: { name: "web", namespace }, spec: { ports: [{ port: 80 }] } });
    await lab.object("configmaps", { metadata: { name: "settings", namespace, annotations } });
    names.push(namespace);
  }
  const args: string[] = parse(cronJob).spec.jobTemplate.spec.template.spec.containers[0].args;
  const own = args.map((arg) => arg.replace("preview", purpose).replace("/state", scratch()()));
  const { code, stdout, stderr } = await runCli(own, { KUBECONFIG: fileWith(JSON.stringify(config)) });
  expect(code, stdout + stderr).toBe(0);
  const services = await Promise.all(names.map((name) => lab.api.get("services", `${name}/web`)));
  expect([await lab.api.get("namespaces", names[0]!), services.map(Boolean)]).toEqual([undefined, [false, true]]);
});
