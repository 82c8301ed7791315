// The API server really calls the webhook. The test plays the operator, which works only while all that it needs exists.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { runCli } from "../support/cli.ts";
import { pathOf } from "../support/kubernetes-api.ts";
import { labOn } from "./lab.ts";

const CLEANUP = "example.com/cleanup";
const RBAC = "rbac.authorization.k8s.io";

async function withWidget() {
  const t = labOn();
  const { lab } = t;
  const [ns, group] = [await lab.namespace(), `${lab.unique("operator")}.example.com`];
  const schema = { openAPIV3Schema: { type: "object" } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  const spec = { group, scope: "Namespaced", names: { plural: "widgets", kind: "Widget" }, versions };
  await lab.object("customresourcedefinitions", { metadata: { name: `widgets.${group}` }, spec });
  const type = `${group}/v1/widgets`;
  await lab.until("widgets are served", async () => (await lab.api.send("GET", pathOf(type))).status === 200);
  const metadata = { namespace: ns, name: "w", finalizers: [CLEANUP] };
  const { key } = await lab.object(type, { apiVersion: `${group}/v1`, kind: "Widget", metadata });
  return { ...t, ns, group, type, key };
}

async function admittingEverything(host: string) {
  const [key, cert] = ["key", "crt"].map((suffix) => join(process.env.HOME!, `${host}.${suffix}`)) as [string, string];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=hook".split(" ");
  const names = ["-addext", `subjectAltName=DNS:${host}`];
  execFileSync("openssl", [...request, ...names, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const admitted: string[] = [];
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (incoming, reply) => {
    const { request, ...review }: any = await json(incoming);
    admitted.push(request.operation);
    reply.setHeader("content-type", "application/json");
    reply.end(JSON.stringify({ ...review, response: { uid: request.uid, allowed: true } }));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return { admitted, port: (server.address() as AddressInfo).port, caBundle: readFileSync(cert, "base64") };
}

it("an operator, its fail-closed webhook and a resource in another namespace go in one run", async () => {
  const { lab, ns, group, type, key, at, apply, read } = await withWidget();
  const ops = await lab.namespace();
  const { admitted, port, caBundle } = await admittingEverything(`operator.${ops}.svc`);
  const [own, wide] = [{ metadata: { namespace: ops, name: "operator" } }, { metadata: { name: ops } }];
  const labels = { app: "operator" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "main", image: "operator" }] } };
  const webhook = {
    name: group,
    failurePolicy: "Fail",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    clientConfig: { service: { ...own.metadata, port }, caBundle },
    rules: [{ apiGroups: [group], apiVersions: ["*"], resources: ["*"], operations: ["UPDATE"] }],
  };
  const needs = {
    serviceaccounts: own,
    secrets: own,
    deployments: { ...own, spec: { selector: { matchLabels: labels }, template } },
    services: { ...own, spec: { type: "ExternalName", externalName: "localhost" } },
    clusterroles: { ...wide, rules: [{ apiGroups: [group], resources: ["widgets"], verbs: ["patch"] }] },
    clusterrolebindings: {
      ...wide,
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: ops },
      subjects: [{ kind: "ServiceAccount", ...own.metadata }],
    },
    validatingwebhookconfigurations: { ...wide, webhooks: [webhook] },
  };
  const keys = new Map<string, string>();
  for (const [each, manifest] of Object.entries(needs)) keys.set(each, (await lab.object(each, manifest)).key);
  const remaining = async () =>
    (await Promise.all([...keys].map(async ([each, key]) => ((await lab.api.get(each, key)) ? each : [])))).flat();
  async function operate() {
    await lab.until("the widget is deleted", async () => (await lab.api.get(type, key)).metadata.deletionTimestamp);
    // A clean-up takes a while, in which a wrong order would show.
    await new Promise((resolve) => setTimeout(resolve, 2000));
    expect(await remaining()).toEqual(Object.keys(needs));
    await lab.api.patch(type, key, { metadata: { finalizers: null } });
  }

  const access = ["clusterroles", "clusterrolebindings"].map((each) => `object/${each}.${RBAC}/${ops}`);
  const request = [...[`namespace/${ops}`, `namespace/${ns}`, ...access].map(at), "--cascade"];
  expect((await read(["plan", ...request], 4)).blockers).toMatchObject([{ code: "controller-cleans-up" }]);
  await Promise.all([apply([...request, "--include", "hidden"]), operate()]);
  const namespaces = await Promise.all([ns, ops].map((name) => lab.api.get("namespaces", name)));
  expect([admitted, namespaces, await remaining()]).toEqual([["UPDATE"], [undefined, undefined], []]);
});

it("free names what holds a Terminating namespace, and with --drop-finalizer sees it gone", async () => {
  const { lab, ns, type, key, at } = await withWidget();
  await lab.api.delete("namespaces", ns);
  await lab.until("the finalizer is overdue", async () => {
    const { deletionTimestamp } = (await lab.api.get(type, key)).metadata;
    return Date.now() - Date.parse(deletionTimestamp) > 6000;
  });
  const free = (...flags: string[]) => runCli(["free", at(`namespace/${ns}`), "--yes", ...flags], lab.env);
  const refused = await free();
  expect(refused.code, refused.stderr).toBe(4);
  expect(refused.stdout + refused.stderr).toMatch(new RegExp(`widgets.*${key}.*--drop-finalizer ${CLEANUP}`, "s"));
  const freed = await free("--drop-finalizer", CLEANUP, "--force-after", "1s");
  expect([freed.code, await lab.api.get("namespaces", ns)], freed.stdout + freed.stderr).toEqual([0, undefined]);
});
