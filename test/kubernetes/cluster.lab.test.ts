import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import PQueue from "p-queue";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { ROOT } from "../support/cli.ts";
import { deletedBy } from "../support/engine.ts";
import { labOn, onMoto } from "./lab.ts";
import { waitsFor } from "./support.ts";

const causesIn = ({ holders }: any) =>
  holders.flatMap(({ address, cause }: any) => (cause ? { address, ...cause } : []));

it("empties a namespace in order, as a user with only the shipped roles", async () => {
  const cloud = await onMoto();
  onTestFinished(() => void cloud.close());
  const { lab, at, read, apply } = labOn(cloud);
  const [ns, machine] = await Promise.all([lab.namespace(), cloud.machine()]);
  const { key: node } = await lab.node(lab.unique("worker"), { providerID: machine.providerID });
  const data = await lab.claim(`${ns}/data`, { disk: await cloud.disk(), reclaimPolicy: "Delete" });
  const archive = await lab.claim(`${ns}/archive`, { disk: await cloud.disk(), reclaimPolicy: "Retain" });
  // The lab has no provisioner to wait for.
  await lab.api.patch("persistentvolumes", data.volume.key, { metadata: { annotations: null } });
  await lab.pod(`${ns}/db-0`, { node, claims: ["data", "archive"], labels: { app: "db" } });
  await lab.budget(`${ns}/db`, { app: "db" }, { minAvailable: 1 });
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { nodeName: node, containers: [{ name: "web", image: "web" }] } };
  const metadata = { namespace: ns, name: "web" };
  await lab.object("deployments", { metadata, spec: { replicas: 2, selector: { matchLabels: labels }, template } });
  await lab.object("services", { metadata, spec: { type: "LoadBalancer", selector: labels, ports: [{ port: 80 }] } });
  await lab.object("secrets", { metadata, stringData: { password: "hunter2" } });
  await lab.until(
    "the Deployment has its pods",
    async () => (await lab.api.get("deployments", `${ns}/web`)).status.readyReplicas === 2,
  );

  const kubectl = (...args: string[]) => execFileSync(lab.env.KUBECTL!, args, { env: { ...process.env, ...lab.env } });
  const roles = join(ROOT, "deploy/cli-rbac.yaml");
  kubectl("apply", "-f", roles);
  kubectl("create", "clusterrolebinding", ns, "--clusterrole", "teardown", "--user", ns);
  kubectl("create", "clusterrolebinding", `${ns}-dependents`, "--clusterrole", "teardown-dependents", "--user", ns);
  kubectl("-n", ns, "create", "rolebinding", "teardown", "--clusterrole", "teardown-namespace", "--user", ns);
  onTestFinished(() => void kubectl("delete", `clusterrolebinding/${ns}`, `clusterrolebinding/${ns}-dependents`));
  onTestFinished(() => void kubectl("delete", "-f", roles));
  const config = parse(readFileSync(lab.env.KUBECONFIG!, "utf8"));
  config.users[0].user.as = ns;
  const KUBECONFIG = join(process.env.HOME!, "limited.kubeconfig");
  writeFileSync(KUBECONFIG, JSON.stringify(config));

  const plan = await read(["plan", `kubernetes:namespace/${ns}`]);
  const gone = (rest: string) => `deleted:${at(rest)}`;
  expect(waitsFor(plan, gone(`pvc/${data.key}`), gone(`pod/${ns}/db-0`))).toBe(true);
  expect(waitsFor(plan, `deleted:aws@us-west-2:volume/${data.diskId}`, gone(`pvc/${data.key}`))).toBe(true);
  expect(deletedBy(plan)).toEqual(
    expect.arrayContaining([at(`object/secrets/${ns}/web`), at(`object/endpoints/${ns}/web`)]),
  );
  expect(JSON.stringify(plan)).not.toMatch(/hunter2|aHVudGVyMg/);
  const { requests } = await apply([`kubernetes:namespace/${ns}`], 0, { KUBECONFIG });
  // Real controllers delete these two at the same moment, and whichever call comes second fails its precondition.
  const lostRace = ({ code, request }: any) =>
    code === "Conflict" && /pods\/web-.*\/eviction$|^DELETE .*\/volumeattachments\//.test(request);
  expect(requests.filter((each) => each.outcome !== "ok" && each.outcome !== "gone" && !lostRace(each))).toEqual([]);
  expect([await lab.api.get("namespaces", ns), await cloud.attachedTo(data.diskId)]).toEqual([undefined, undefined]);
  expect((await lab.api.get("persistentvolumes", archive.volume.key)).status.phase).toBe("Released");
  expect(await cloud.attachedTo(archive.diskId)).toEqual([]);
});

it("explains and finds a stale attachment and a Terminating namespace, and nothing healthy beside them", async () => {
  const { lab, at, read } = labOn();
  const [ns, stuck] = await Promise.all([lab.namespace(), lab.namespace()]);
  const { key: node } = await lab.node(lab.unique("worker"));
  const [healthy, held] = await Promise.all([lab.claim(`${ns}/healthy`), lab.claim(`${ns}/held`)]);
  const { attachments } = await lab.pod(`${ns}/healthy`, { node, claims: ["healthy"] });
  const stale = at(`volumeattachment/${(await lab.attachment(held.volume.key, lab.unique("deleted"))).key}`);
  lab.switch("attacher", "off");
  await lab.pod(`${ns}/waiting`, { node, claims: ["held"], phase: "Pending" });
  await lab.object("configmaps", { metadata: { namespace: stuck, name: "held", finalizers: ["example.com/cleanup"] } });
  await lab.api.delete("namespaces", stuck);
  await lab.until("the namespace controller has given up", async () => {
    const { deletionTimestamp } = (await lab.api.get("configmaps", `${stuck}/held`)).metadata;
    return Date.now() - Date.parse(deletionTimestamp) > 5000;
  });

  expect(causesIn(await read(["explain", `kubernetes:pod/${ns}/waiting`]))).toMatchObject([
    { address: stale, code: "not-fenced" },
  ]);
  expect(causesIn(await read(["explain", `kubernetes:namespace/${stuck}`])).at(-1)).toMatchObject({
    address: at(`object/configmaps/${stuck}/held`),
    evidence: expect.stringContaining("example.com/cleanup"),
  });
  const { leaks } = await read(["scan", "kubernetes", "--stale-after", "0"]);
  const ours = [ns, stuck, node, stale, healthy.volume.key, held.volume.key, attachments[0]!.key];
  const found = leaks
    .map(({ address }: any) => address)
    .filter((address: string) => ours.some((each) => address.includes(each)));
  expect(found).toEqual([at(`namespace/${stuck}`), stale]);
});

const COUNTS = process.env.TEARDOWN_LAB_LARGE === "1" ? [1300, 13_000] : [1300];

it.each(COUNTS)(
  "plans and removes %i stale attachments with few reads, and no long list read for each batch",
  { timeout: 3_000_000 },
  async (count) => {
    const { lab, apply } = labOn();
    const nodes = Array.from({ length: 52 }, () => lab.unique("worker"));
    await Promise.all(nodes.slice(26).map((name) => lab.node(name)));
    const plant = (index: number) => async () => lab.attachment((await lab.volume()).key, nodes[index % nodes.length]!);
    await new PQueue({ concurrency: 16 }).addAll(Array.from({ length: count }, (_, index) => plant(index)));
    const { summary, stderr } = await apply([
      "kubernetes:volumeattachment",
      "--stale",
      "--stale-after",
      "0",
      "--assume-fenced",
      "--debug",
      "--timeout",
      "20m",
    ]);
    const paths = stderr.split("\n").flatMap((line) => /\b(?:GET|POST) (\/api[^?\s]*)/.exec(line)?.[1] ?? []);
    const isOwn = (path: string) =>
      /\/(volumeattachments|nodes|pods|persistentvolume(claim)?s|kube-system|\w+reviews)$/.test(path);
    const reads = paths.filter(isOwn).length;
    // The search for what they own lists each other type once for the plan, and once in every three seconds of checks.
    for (const path of new Set(paths.filter((each) => !isOwn(each))))
      expect(paths.filter((each) => each === path).length, path).toBeLessThanOrEqual(2 + summary.durationMs / 3000);
    console.log(`${count} attachments: ${reads} reads, applied in ${summary.durationMs} ms`);
    expect((await lab.api.list("volumeattachments")).filter(({ spec }) => nodes.includes(spec.nodeName))).toEqual([]);
    expect(reads).toBeGreaterThan(0);
    // Each of four lists is proved current at most every two seconds, however slow this machine is.
    expect(reads).toBeLessThanOrEqual((30 * count) / 1300 + (4 * summary.durationMs) / 2000);
    const laterPages = stderr.split("\n").filter((line) => /GET \S+volumeattachments\?\S*continue=/.test(line)).length;
    expect(laterPages).toBeGreaterThan(0);
    expect(laterPages).toBeLessThanOrEqual(4 * Math.floor(count / 1000));
  },
);
