import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { renderManifests } from "../../scripts/manifests.ts";
import { CONTROLLER_FLAGS } from "../../src/cli/controller-flags.ts";
import { Metrics } from "../../src/controller/metrics.ts";
import { ROOT } from "../support/cli.ts";
import { labEnv } from "../support/lab.ts";

const { HELM, ACTIONLINT } = labEnv("tools");
const run = (program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd: ROOT, encoding: "utf8", stdio: "pipe" });
const rendered = (values: object) =>
  parseAllDocuments(run(HELM!, "template", "teardown", "deploy/chart", "--set-json", JSON.stringify(values))).map(
    (each) => each.toJS(),
  );

it("the kustomization's files are what the chart renders. If not, run npm run manifests", () => {
  for (const [path, text] of renderManifests(HELM!)) expect(readFileSync(join(ROOT, path), "utf8"), path).toBe(text);
});

it("the chart and the release workflow pass their linters", () => {
  expect(run(HELM!, "lint", "--strict", "deploy/chart")).toContain("0 chart(s) failed");
  expect(run(ACTIONLINT!, ".github/workflows/release.yaml")).toBe("");
});

it("with everything on, it names only flags and metrics that the operator has", () => {
  const all = rendered({
    ...{ allow: ["aws"], permit: ["unlock"], machines: ["*"], clusters: ["a"], requireApproval: true, shards: 2 },
    credentials: {
      namespaces: ["a"],
      endpoints: ["203.0.113.0/24"],
      capaNamespace: "capa",
      identityNamespaces: ["capa"],
    },
    ...{
      sweep: { mode: "delete" },
      config: { maxDeletions: 5 },
      serviceMonitor: { enabled: true },
      alerts: { enabled: true },
    },
  });
  const ofKind = (kind: string) => all.filter((each) => each.kind === kind);
  const [, ...args]: string[] = ofKind("Deployment")[0].spec.template.spec.containers[0].args;
  const flags = [...CONTROLLER_FLAGS.map((each) => each.flags.split(" ")[0]), "--config"];
  expect(flags.filter((flag) => !args.some((arg) => arg.split("=")[0] === flag))).toEqual([
    "--sweep",
    "--name",
    "--lease-duration",
  ]);
  expect(flags).toEqual(expect.arrayContaining(args.map((arg) => arg.split("=")[0])));
  const metrics = new Metrics().registry.getMetricsAsArray().map(({ name }) => name);
  expect(metrics).toEqual(expect.arrayContaining(JSON.stringify(ofKind("PrometheusRule")).match(/teardown_\w+/g)!));
  const readers = [...ofKind("RoleBinding"), ...ofKind("ClusterRoleBinding")].filter(
    ({ roleRef }) => roleRef.name === "teardown-secrets",
  );
  expect(readers.map(({ metadata }) => metadata.namespace)).toEqual(["a", "capa"]);
});

it.each([
  ["1.29.15", false],
  ["1.30.2-eks-1552ad0", true],
])("on Kubernetes %s, whether it has an admission policy is %s", (version, hasPolicy) => {
  const values = ["--set", "clusters={a},credentials.namespaces={a}", "--kube-version", version];
  expect(run(HELM!, "template", "deploy/chart", ...values).includes("kind: ValidatingAdmission")).toBe(hasPolicy);
});

it("the CRD's rules have no filter or map, whose cost Kubernetes 1.25 takes to be unbounded", () => {
  expect(readFileSync(join(ROOT, "deploy/crd.yaml"), "utf8")).not.toMatch(/\.(filter|map)\(/);
});

it.each([
  [{ machine: ["a"] }, /machine/],
  [{ credentials: { endpoints: ["203.0.113.0/24"] } }, /Set credentials.namespaces/],
  [{ clusters: ["a"] }, /Add a to credentials.namespaces/],
  [{ config: { forbid: { aws: [123456789012] } } }, /got number, want string/],
  [{ config: { maxDeletion: 5 } }, /maxDeletion/],
  [{ allow: [""] }, /allow\/0/],
  [{ credentials: null }, /missing property 'credentials'/],
  [{ sweep: { mode: null } }, /missing property 'mode'/],
  [{ sweep: { mode: "report", interval: "soon" } }, /sweep\/interval/],
])("refuses the values %j", (values, why) => {
  expect(() => rendered(values)).toThrow(why);
});

it("refuses a release name that no Service can have, and keeps a namespace of digits a string", () => {
  expect(() => run(HELM!, "template", "v1.2", "deploy/chart")).toThrow(/must begin with a letter/);
  expect(run(HELM!, "template", "deploy/chart", "--namespace", "123")).not.toContain("namespace: 123");
});

it.each([
  ["1.26.15", false],
  ["1.27.0", true],
])("on Kubernetes %s, whether a drain may evict replicas that are not ready is %s", (version, mayEvict) => {
  expect(run(HELM!, "template", "deploy/chart", "--kube-version", version).includes("AlwaysAllow")).toBe(mayEvict);
});

it("has the package's version, which is the tag of its image", () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const [chart] = parseAllDocuments(run(HELM!, "show", "chart", "deploy/chart"));
  expect(chart!.toJS()).toMatchObject({ version, appVersion: version });
});
