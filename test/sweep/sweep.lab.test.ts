// One run of the built command line on each real API. What must remain is worked out from the set-up alone.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { SweepReport } from "../../src/index.ts";
import { type Moto, motoRegion, STOCK_IMAGE, unique } from "../aws/moto.ts";
import { fileWith, scratch } from "../cli/harness.ts";
import { labProject } from "../openstack/lab.ts";
import { ROOT, runCli } from "../support/cli.ts";
import { pathOf } from "../support/kubernetes-api.ts";
import { KubernetesLab } from "../support/kubernetes-lab.ts";
import { DAY_MS } from "./support.ts";

const day = (offset: number) => new Date(Date.now() + offset * DAY_MS).toISOString().slice(0, 10);

/** Each can be a Kubernetes label too. */
const EXPIRIES = [
  { expires: day(-1), goes: true },
  { expires: day(2), goes: false },
  { expires: "2020-01-01T120000Z", goes: true },
  { expires: "03.04.2020", goes: false },
  { expires: day(-30), goes: true },
  { expires: "30d", goes: false },
  { expires: undefined, goes: false },
];

/** Thirty environments with mixed expiries. Two of the expired ones have an exception. */
const ENVIRONMENTS = Array.from({ length: 30 }, (_, index) => {
  const { expires, goes } = EXPIRIES[index % EXPIRIES.length]!;
  const isExcepted = index === 2 || index === 7;
  const tags: Record<string, string> = { env: `pr-${index}`, owner: "web", ...(expires && { expires }) };
  return { index, tags, isExcepted, goes: goes && !isExcepted };
});

/** Runs the example spec on other targets and another selector. */
async function sweep(target: string, purpose: string, env: Record<string, string | undefined>) {
  const file = scratch();
  const spec = readFileSync(join(ROOT, "plans/janitor.yaml"), "utf8");
  writeFileSync(file("janitor.yaml"), spec.replace("- aws@*", `- ${target}`).replace("preview)", `${purpose})`));
  const flags = ["--yes", "--report", file("report.json"), "--state-dir", file("state"), "--timeout", "8m"];
  const { code, stdout, stderr } = await runCli(["apply", "-f", file("janitor.yaml"), ...flags], env);
  expect(code, stdout.slice(-4000) + stderr.slice(-1000)).toBe(0);
  const report: SweepReport = JSON.parse(readFileSync(file("report.json"), "utf8"));
  return { ...report, swept: report.environments.flatMap(({ name, deleted }) => (deleted.length > 0 ? name : [])) };
}

const namesOf = (all: typeof ENVIRONMENTS) => all.flatMap(({ tags, goes }) => (goes ? tags.env : [])).sort();

test("moto: thirty environments in three regions, with a shared VPC and two exceptions", async () => {
  const names = ["eu-west-2", "eu-central-1", "us-east-2"];
  const regions = await Promise.all(names.map(motoRegion));
  onTestFinished(() => regions.forEach(({ close }) => void close()));
  const [first] = regions as [Moto];
  first.wire.regions = names;
  const purpose = unique("preview");
  // It has expired itself, and so have its two empty subnets, but some of its tenants have not.
  const shared = await first.network({ purpose, env: "shared", expires: day(-1) });
  const doomed = new Set<string>(shared.subnets);

  async function build({ index, tags, isExcepted, goes }: (typeof ENVIRONMENTS)[number]) {
    const { ec2, tag, group } = regions[index % 3]!;
    const isTenant = index % 3 === 0;
    const VpcId = isTenant ? shared.VpcId : (await ec2.createVpc({ CidrBlock: "10.0.0.0/16" })).Vpc!.VpcId!;
    const SubnetId = (await ec2.createSubnet({ VpcId, CidrBlock: `10.0.${100 + index}.0/24` })).Subnet!.SubnetId!;
    const own = await group(VpcId);
    const launch = { ImageId: STOCK_IMAGE, MinCount: 1, MaxCount: 1, SubnetId, SecurityGroupIds: [own] };
    const [made] = (await ec2.runInstances(launch)).Instances!;
    const tagged = [SubnetId, own, made!.InstanceId!, ...(isTenant ? [] : [VpcId])];
    await tag(tagged, { ...tags, purpose });
    if (isExcepted) await tag([made!.InstanceId!], { keep: "true" });
    if (!goes) return;
    const inVpc = { Filters: [{ Name: "vpc-id", Values: [VpcId] }] };
    const [read] = (await ec2.describeInstances({ InstanceIds: [made!.InstanceId!] })).Reservations![0]!.Instances!;
    const parts = [read!.NetworkInterfaces![0]!.NetworkInterfaceId!, read!.BlockDeviceMappings![0]!.Ebs!.VolumeId!];
    const defaults = isTenant
      ? []
      : [
          ...(await ec2.describeSecurityGroups(inVpc)).SecurityGroups!.map(({ GroupId }) => GroupId!),
          ...(await ec2.describeRouteTables(inVpc)).RouteTables!.map(({ RouteTableId }) => RouteTableId!),
        ];
    for (const id of [...tagged, ...parts, ...defaults]) doomed.add(id);
  }
  for (const environment of ENVIRONMENTS) await build(environment);

  const inventory = async () => (await Promise.all(regions.map((each) => each.inventory()))).flat();
  const before = await inventory();
  const { swept } = await sweep("aws@*", purpose, first.env);
  expect(await inventory()).toEqual(before.filter((id) => !doomed.has(id)));
  expect(swept.sort()).toEqual([...namesOf(ENVIRONMENTS), "shared"]);
});

test("the real API server: thirty namespaces", async () => {
  const lab = new KubernetesLab();
  onTestFinished(() => lab.cleanUp());
  const purpose = lab.unique("preview");
  const names = await Promise.all(
    ENVIRONMENTS.map(async ({ tags, isExcepted, index }) => {
      const namespace = lab.unique(tags.env!);
      await lab.namespace(namespace, { labels: { ...tags, purpose, ...(index === 2 && { keep: "true" }) } });
      // The other exception is on something inside.
      await lab.object("configmaps", {
        metadata: { name: "settings", namespace, labels: isExcepted && index !== 2 ? { keep: "true" } : {} },
      });
      await lab.object("configmaps", { metadata: { name: "other", namespace } });
      return namespace;
    }),
  );
  const { swept } = await sweep("kubernetes:namespace", purpose, lab.env);
  const exists = async (type: string, key: string) => (await lab.api.send("GET", pathOf(type, key))).status === 200;
  const remains = await Promise.all(
    names.map(async (name) => [await exists("namespaces", name), await exists("configmaps", `${name}/other`)]),
  );
  expect(remains).toEqual(ENVIRONMENTS.map(({ goes }) => [!goes, !goes]));
  expect(swept.sort()).toEqual(namesOf(ENVIRONMENTS));
});

test("OpenStack: servers on a shared network, through every entry of clouds.yaml", async () => {
  const lab = await labProject();
  onTestFinished(() => lab.close());
  const { probe } = lab;
  const purpose = unique("preview");
  const { network } = await lab.routedNetwork();
  await probe.expect(`PUT ${network.path}/tags`, 200, {
    body: { tags: [`purpose=${purpose}`, "env=shared", `expires=${day(-1)}`] },
  });
  const environments = ENVIRONMENTS.slice(0, process.env.TEARDOWN_LAB_LARGE ? undefined : 4);
  if (environments.length > 4) {
    const quota_set = { instances: -1, cores: -1, ram: -1 };
    await probe.expect(`PUT nova/os-quota-sets/${lab.id}`, 200, { as: "admin", body: { quota_set } });
  }
  const doomed: string[] = [];
  await Promise.all(
    environments.map(async ({ tags, isExcepted, goes }) => {
      const metadata = { ...tags, purpose, ...(isExcepted && { keep: "true" }) };
      const port = await probe.create("neutron/ports", { network_id: network.id });
      const server = await probe.server({ name: tags.env, networks: [{ port: port.id }], metadata });
      if (goes) doomed.push(lab.at("server", server), lab.at("port", port));
    }),
  );
  // Two entries open the same project, which is swept once.
  const clouds = fileWith(JSON.stringify({ clouds: { lab: lab.clouds.lab, twin: lab.clouds.lab } }), "clouds.yaml");
  const before = await lab.contents();
  const { swept } = await sweep("openstack@*", purpose, { OS_CLIENT_CONFIG_FILE: clouds });
  expect(await lab.contents()).toEqual(before.filter((address) => !doomed.includes(address)));
  expect(swept.sort()).toEqual(namesOf(environments));
});
