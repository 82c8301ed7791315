// `kubernetes:cluster/CONTEXT` through the built CLI, on the real API server with moto, killed and resumed.
// It takes all of the lab's cluster, so no other suite may use that meanwhile. The API server is reached through a
// proxy, which closes once moto has no EKS cluster.
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { EKS } from "@aws-sdk/client-eks";
import { IAM } from "@aws-sdk/client-iam";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { seededRandom } from "../../sandbox/core/random.ts";
import { motoRegion, STOCK_IMAGE, unique } from "../aws/moto.ts";
import { runCli, startCli } from "../support/cli.ts";
import { pathOf } from "../support/kubernetes-api.ts";
import { KubernetesLab } from "../support/kubernetes-lab.ts";

const ROUNDS = process.env.TEARDOWN_LAB_LARGE
  ? [1, 2, 3, 4].map((seed) => ({ seed, kills: seed === 1 ? 2 : 6 }))
  : [{ seed: 1, kills: 2 }];

// The AWS suites may be running on the same moto, each in regions of its own.
const moto = await motoRegion("ap-northeast-3");
afterAll(moto.close);
const { ec2, elbv2, config } = moto;
const [eks, iam, zone] = [new EKS(config), new IAM(config), `${config.region}a`];
moto.wire.regions = ["us-east-1", config.region];
const listOf = (tags: Record<string, string>) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

/** The lab's kubeconfig, pointed at a proxy that can be closed. */
async function proxied(kubeconfig: string) {
  const text = readFileSync(kubeconfig, "utf8");
  const [server = "", port] = /https:\/\/127\.0\.0\.1:(\d+)/.exec(text)!;
  const sockets = new Set<Socket>();
  const proxy = createServer((client) => {
    const upstream = connect(Number(port), "127.0.0.1");
    client.pipe(upstream).pipe(client);
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => [client, upstream].map((each) => each.destroy()));
    }
  });
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  const path = join(mkdtempSync(join(process.env.HOME!, "kube-")), "config");
  writeFileSync(path, text.replace(server, `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`));
  const close = () => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(close);
  return { path, close, isOpen: () => proxy.listening };
}

async function customKind(lab: KubernetesLab, group: string, kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  const spec = { group, scope: "Cluster", names: { plural, kind }, versions };
  await lab.object("customresourcedefinitions", { metadata: { name: `${plural}.${group}` }, spec });
  const type = `${group}/v1/${plural}`;
  await lab.until(`${plural} are served`, async () => (await lab.api.send("GET", pathOf(type))).status === 200);
  return {
    make: (metadata: object) => lab.api.create(type, { apiVersion: `${group}/v1`, kind, metadata }),
    list: () => lab.api.list(type),
    unfinalize: (name: string) => lab.api.patch(type, name, { metadata: { finalizers: null } }),
  };
}

async function buildInCloud(name: string) {
  const owned = { [`kubernetes.io/cluster/${name}`]: "owned" };
  const { VpcId, subnets } = await moto.network(owned);
  const group = await moto.group(VpcId);
  await moto.tag([group], owned);
  const Statement = [{ Effect: "Allow", Principal: { Service: "eks.amazonaws.com" }, Action: "sts:AssumeRole" }];
  const AssumeRolePolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement });
  const { Role } = await iam.createRole({ RoleName: name, AssumeRolePolicyDocument, Tags: listOf(owned) });
  await eks.createCluster({ name, roleArn: Role!.Arn, resourcesVpcConfig: { subnetIds: subnets } });
  await eks.createNodegroup({ clusterName: name, nodegroupName: "system", nodeRole: Role!.Arn, subnets });
  const machine = async (tags: Record<string, string>) => {
    const launch = { ImageId: STOCK_IMAGE, MinCount: 1, MaxCount: 1, SubnetId: subnets[0], SecurityGroupIds: [group] };
    const id = (await ec2.runInstances(launch)).Instances![0]!.InstanceId!;
    await moto.tag([id], { ...owned, ...tags });
    return id;
  };
  const disk = async () => {
    const id = (await ec2.createVolume({ Size: 1, AvailabilityZone: zone })).VolumeId!;
    await moto.tag([id], { ...owned, "kubernetes.io/created-for/pvc/name": "data" });
    return id;
  };
  const balancer = async (Type: "network" | "application", stack: Record<string, string>) => {
    const Tags = listOf({ "elbv2.k8s.aws/cluster": name, ...stack });
    return (await elbv2.createLoadBalancer({ Name: unique("k8s"), Type, Subnets: subnets, Tags })).LoadBalancers![0]!;
  };
  const machines = [await machine({}), await machine({ "karpenter.sh/nodepool": "workers" })];
  return { machines, scratch: await disk(), retained: await disk(), balancer };
}

it.each(ROUNDS)("a cluster goes from the inside out, though killed at random (seed $seed)", async ({ seed, kills }) => {
  const [random, name, before] = [seededRandom(seed), unique("blue"), await moto.inventory()];
  const devices = new Map<string, string>();
  const attachment = (VolumeId: string, InstanceId: string) => {
    if (!devices.has(VolumeId)) devices.set(VolumeId, `/dev/xvdb${"ab"[devices.size]}`);
    return { VolumeId, InstanceId, Device: devices.get(VolumeId) };
  };
  const lab = new KubernetesLab({
    attach: (disk, machine) => ec2.attachVolume(attachment(disk, machine)),
    detach: (disk, machine) => ec2.detachVolume(attachment(disk, machine)),
  });
  onTestFinished(() => lab.cleanUp());
  const [pools, nodeClaims] = [
    await customKind(lab, "karpenter.sh", "NodePool"),
    await customKind(lab, "karpenter.sh", "NodeClaim"),
  ];
  const { uid } = (await pools.make({ name: "workers" })).metadata;
  const ownerReferences = [{ apiVersion: "karpenter.sh/v1", kind: "NodePool", name: "workers", uid }];
  await nodeClaims.make({ name: "workers-a", ownerReferences });
  await nodeClaims.make({ name: "probe", ownerReferences: [{ ...ownerReferences[0], name: "none", uid: "none" }] });

  const { machines, scratch, retained, balancer } = await buildInCloud(name);
  const ns = await lab.namespace();
  const nodes = machines.map((id) => lab.node(lab.unique("node"), { providerID: `aws:///${zone}/${id}` }));
  const node = (await Promise.all(nodes))[1]!.key;
  const { volume } = await lab.claim(`${ns}/scratch`, { disk: scratch, reclaimPolicy: "Delete" });
  const provisioned = { "pv.kubernetes.io/provisioned-by": "ebs.csi.aws.com" };
  await lab.api.patch("persistentvolumes", volume.key, { metadata: { annotations: provisioned } });
  await lab.claim(`${ns}/orders`, { disk: retained });
  await lab.pod(`${ns}/db`, { node, claims: ["scratch", "orders"], labels: { app: "db" } });
  await lab.pod(`${ns}/dns`, { node, labels: { app: "dns" } });
  for (const app of ["db", "dns"]) await lab.budget(`${ns}/${app}`, { app }, { minAvailable: 1 });
  const backend = { service: { name: "web", port: { number: 80 } } };
  const fronts = [
    ["services", "network", "service", { type: "LoadBalancer", ports: [{ port: 80 }] }],
    ["ingresses", "application", "ingress", { defaultBackend: backend }],
  ] as const;
  const balancers = new Map<string, string>();
  for (const [type, balancerType, word, spec] of fronts) {
    const { LoadBalancerArn, DNSName } = await balancer(balancerType, { [`${word}.k8s.aws/stack`]: `${ns}/web` });
    const metadata = { namespace: ns, name: "web", finalizers: [`${word}.k8s.aws/resources`] };
    await lab.object(type, { metadata, spec, status: { loadBalancer: { ingress: [{ hostname: DNSName }] } } });
    balancers.set(type, LoadBalancerArn!);
  }

  // The garbage collector learns of a new resource within 30 s, and until then cannot orphan its objects.
  await lab.until("the garbage collector sees NodeClaims", async () => (await nodeClaims.list()).length === 1);

  // The cluster's controllers, which run only while all of its machines do, and its API server.
  const api = await proxied(lab.env.KUBECONFIG!);
  const byControllers: string[] = [];
  let onApiGone = () => {};
  const play = async () => {
    if (!(await eks.listClusters({})).clusters!.includes(name)) return [api.close(), onApiGone()];
    const { Reservations } = await ec2.describeInstances({ InstanceIds: machines });
    if (Reservations!.some(({ Instances }) => Instances![0]!.State!.Name !== "running")) return;
    for (const [type, LoadBalancerArn] of balancers) {
      if (!(await lab.api.get(type, `${ns}/web`))?.metadata.deletionTimestamp) continue;
      await elbv2.deleteLoadBalancer({ LoadBalancerArn });
      await lab.api.patch(type, `${ns}/web`, { metadata: { finalizers: null } });
      byControllers.push(type);
    }
    if (byControllers.includes("disk")) return;
    if ((await lab.api.get("persistentvolumes", volume.key))?.status.phase !== "Released") return;
    await ec2.deleteVolume({ VolumeId: scratch });
    await lab.api.delete("persistentvolumes", volume.key);
    byControllers.push("disk");
  };
  const controllers = (async () => {
    for (; api.isOpen(); await sleep(200)) await play();
  })();

  // Each run is killed a few calls in, and one of them as the API server goes. The next may be on another host.
  const env = { ...moto.env, AWS_REGION: "us-east-1", KUBECONFIG: api.path };
  const command = ["apply", `kubernetes:cluster/${lab.context}`, "--include", "data", "--yes", "--json"];
  let [stateDir, killsLeft, runsWithoutApi] = [moto.stateDir(), kills, 0];
  for (;;) {
    const hadApi = api.isOpen();
    if (!hadApi) runsWithoutApi++;
    if (runsWithoutApi === 1 || random() < 0.5) stateDir = moto.stateDir();
    const { child, finished } = startCli([...command, "--timeout", "3m", "--state-dir", stateDir], env);
    const kill = () => void child.kill("SIGKILL");
    const isSpared = killsLeft <= 0 || (killsLeft === 1 && hadApi);
    let [callsLeft, delayMs] = [isSpared ? Number.POSITIVE_INFINITY : 1 + Math.floor(random() * 8), random() * 100];
    if (!isSpared) killsLeft--;
    onApiGone = kill;
    createInterface({ input: child.stdout! }).on("line", (line) => {
      if (line.includes('"step-acting"') && --callsLeft === 0) setTimeout(kill, delayMs);
    });
    const { code, stdout, stderr } = await finished;
    if (code === null) continue;
    expect(code, stdout.trim().split("\n").at(-1) || stderr).toBe(0);
    break;
  }
  await controllers;

  expect(runsWithoutApi).toBeGreaterThan(0);
  expect(byControllers.sort()).toEqual(["disk", "ingresses", "services"]);
  expect(await moto.inventory()).toEqual([...before, retained].sort());
  await expect(iam.getRole({ RoleName: name })).rejects.toThrow(/not found/);
  expect(await lab.api.list("persistentvolumeclaims")).toEqual([]);
  expect(await pools.list()).toEqual([]);
  expect((await nodeClaims.list()).map(({ metadata }) => metadata.ownerReferences)).toEqual([undefined]);
  expect((await lab.api.get("pods", `${ns}/dns`)).metadata.deletionTimestamp).toBeUndefined();
});

it("a plan stops at an unknown operator, stops an operator's Argo CD, and names the records at another provider", async () => {
  const lab = new KubernetesLab();
  onTestFinished(() => lab.cleanUp());
  const [name, namespace] = [unique("blue"), await lab.namespace()];
  const { machines } = await buildInCloud(name);
  const env = { ...moto.env, KUBECONFIG: lab.env.KUBECONFIG! };
  const cleanUp = ["apply", `aws:cluster/${name}`, "--include", "data", "--yes", "--state-dir", moto.stateDir()];
  onTestFinished(async () => void (await runCli(cleanUp, env)));
  for (const id of machines) await lab.node(lab.unique("node"), { providerID: `aws:///${zone}/${id}` });

  const ownedBy = async (group: string, kind: string, finalizers: string[]) => {
    const objects = await customKind(lab, group, kind);
    const { uid } = (await objects.make({ name: "main", finalizers })).metadata;
    onTestFinished(async () => void (await objects.unfinalize("main")));
    return [{ apiVersion: `${group}/v1`, kind, name: "main", uid }];
  };
  const workload = (metadata: object, args: string[] = []) => {
    const labels = { app: "any" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "it", image: "none", args }] } };
    const spec = { replicas: 0, selector: { matchLabels: labels }, template };
    return lab.object("deployments", { metadata: { namespace, ...metadata }, spec } as never);
  };
  const labels = { "app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/component": "application-controller" };
  await workload({ name: "argo", labels, ownerReferences: await ownedBy("argoproj.io", "ArgoCD", ["argoproj.io/x"]) });
  await workload({ name: "external-dns" }, ["--provider=cloudflare"]);
  const annotations = { "external-dns.alpha.kubernetes.io/hostname": "db.example.com" };
  const ownerReferences = await ownedBy("example.com", "Database", ["example.com/cleanup"]);
  const metadata = { namespace, name: "db", annotations, ownerReferences };
  await lab.object("services", { metadata, spec: { type: "LoadBalancer", ports: [{ port: 80 }] } });

  const { code, stdout } = await runCli(["plan", `kubernetes:cluster/${lab.context}`, "--json"], env);
  const plan = JSON.parse(stdout);
  const at = (path: string) => `kubernetes@${lab.context}:object/${path}`;
  expect(code).toBe(4);
  expect(plan.blockers).toMatchObject([{ code: "controller-cleans-up", heldBy: at("databases.example.com/main") }]);
  expect(plan.steps).toContainEqual(expect.objectContaining({ id: `deleted:${at("argocds.argoproj.io/main")}` }));
  expect(plan.left).toContainEqual(
    expect.objectContaining({ code: "records-stay", reason: expect.stringContaining("db.example.com") }),
  );
});
