// The real RBAC authorizer hides the Secrets, and the real garbage collector would delete them.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { ROOT, runCli } from "../support/cli.ts";
import { pathOf } from "../support/kubernetes-api.ts";
import { labOn } from "./lab.ts";
import { rolesIn } from "./roles.ts";

const RBAC = "rbac.authorization.k8s.io";

it("keeps what a pod or an attachment owns, whether RBAC hides it or it is protected, until it is given up", async () => {
  const { lab, at } = labOn();
  const user = await lab.namespace();
  const { key: node } = await lab.node(lab.unique("worker"));
  const pod = await lab.pod(`${user}/web`, { node });
  const attachment = await lab.attachment((await lab.volume()).key, node);
  const owners = { pods: pod.key, volumeattachments: attachment.key };
  for (const [name, key] of Object.entries(owners)) {
    const ownerReferences = ownedBy(await lab.api.get(name, key), false);
    const labels = { "teardown-protect": "true" };
    await lab.object("secrets", { metadata: { namespace: user, name, labels, ownerReferences } });
  }
  const secrets = async () =>
    (await Promise.all(Object.keys(owners).map((name) => lab.api.get("secrets", `${user}/${name}`)))).filter(Boolean);

  const [base, dependents] = rolesIn("deploy/cli-rbac.yaml");
  async function bind(rules: unknown) {
    const metadata = { name: lab.unique("role") };
    await lab.object("clusterroles", { metadata, rules });
    const roleRef = { apiGroup: RBAC, kind: "ClusterRole", ...metadata };
    await lab.object("clusterrolebindings", { metadata, roleRef, subjects: [{ kind: "User", name: user }] });
    return () => lab.api.delete("clusterrolebindings", metadata.name);
  }
  const config = parse(readFileSync(lab.env.KUBECONFIG!, "utf8"));
  config.users[0].user.as = user;
  const KUBECONFIG = join(process.env.HOME!, "narrow.kubeconfig");
  writeFileSync(KUBECONFIG, JSON.stringify(config));
  const targets = [at(`pod/${pod.key}`), at(`volumeattachment/${attachment.key}`)];
  const apply = async (...flags: string[]) => {
    const { code, stdout, stderr } = await runCli(["apply", ...targets, "--yes", ...flags], { ...lab.env, KUBECONFIG });
    return [code, stdout + stderr];
  };

  await bind(base);
  expect(await apply()).toEqual([4, expect.stringMatching(/may not list.*teardown-dependents.*--include hidden/s)]);
  const unbind = await bind(dependents);
  expect(await apply("--include", "hidden")).toEqual([4, expect.stringContaining(`secrets/${user}/volumeattachments`)]);
  await unbind();
  expect(await secrets()).toHaveLength(2);
  expect(await apply("--include", "hidden")).toEqual([0, expect.stringContaining("even if they are protected")]);
  await lab.until("the garbage collector has deleted the Secrets", async () => (await secrets()).length === 0);
});

it("keeps a webhook configuration that owns a protected Secret", async () => {
  const { lab, at, apply } = labOn();
  const type = "validatingwebhookconfigurations";
  const { key } = await lab.object(type, { metadata: { name: lab.unique("hook") } });
  const [namespace, ownerReferences] = [await lab.namespace(), ownedBy(await lab.api.get(type, key), false)];
  const labels = { "teardown-protect": "true" };
  await lab.object("secrets", { metadata: { namespace, name: "key", labels, ownerReferences } });
  await apply([at(`object/${type}.admissionregistration.k8s.io/${key}`)], 4);
  expect(await lab.api.get("secrets", `${namespace}/key`)).toBeDefined();
});

it("a Teardown that has started can be given hidden, and no other word", async () => {
  const { lab } = labOn();
  // A copy in a group of its own, which no operator watches.
  const group = `${lab.unique("copy")}.example.com`;
  const { spec } = parse(readFileSync(join(ROOT, "deploy/crd.yaml"), "utf8"));
  await lab.object("customresourcedefinitions", { metadata: { name: `teardowns.${group}` }, spec: { ...spec, group } });
  const type = `${group}/v1alpha1/teardowns`;
  await lab.until("the copy is served", async () => (await lab.api.send("GET", pathOf(type))).status === 200);
  const { key } = await lab.object(type, {
    apiVersion: `${group}/v1alpha1`,
    kind: "Teardown",
    metadata: { name: "started" },
    spec: { targets: ["kubernetes:node/worker"] },
    status: { startedAt: "2030-01-01T00:00:00Z" },
  });
  await lab.api.patch(type, key, { spec: { include: ["hidden"] } });
  await expect(lab.api.patch(type, key, { spec: { include: ["hidden", "data"] } })).rejects.toThrow(/cannot change/);
});
