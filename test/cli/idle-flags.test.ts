// A flag that no target's kind can heed is bad input. One that can have an effect is not, even if it has none today.
import { expect, test } from "vitest";
import { AwsSandbox, KubernetesSandbox, OpenStackSandbox, VirtualClock, World } from "../../sandbox/index.ts";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { connection, orphanedCluster } from "../juju/support.ts";
import { cliOn, fileWith } from "./harness.ts";

function clouds() {
  const world = new World(new VirtualClock());
  const [aws, openstack] = [new AwsSandbox(world), new OpenStackSandbox(world)];
  const cluster = new KubernetesSandbox(world, { infrastructure: aws.infrastructure });
  aws.build.keyPair({ name: "ci" });
  aws.build.securityGroup({ vpc: aws.build.vpc(), name: "web" });
  aws.build.instance({ name: "web" });
  aws.build.volume({ name: "data" });
  openstack.build.router({ name: "edge" });
  openstack.build.network({ name: "shop" });
  openstack.build.server({ name: "web" });
  cluster.add.object("configmaps", { metadata: { namespace: "shop", name: "c" } });
  cluster.add.object("services", { metadata: { namespace: "shop", name: "web" } });
  return { cluster, ...cliOn(world, [aws, openstack, cluster]) };
}

test.each([
  ["aws:key-pair/ci", "--force"],
  ["aws:dhcp-options --tag env=ci", "--force-after 1s"],
  ["aws:security-group/web", "--snapshot-first"],
  ["aws:security-group/web", "--unlock"],
  ["aws:volume/data", "--include addresses"],
  ["aws:instance/web", "--include hidden"],
  ["openstack:router/edge", "--cascade"],
  ["openstack:network/shop", "--include data"],
  ["openstack --stale", "--snapshot-first"],
  ["kubernetes --stale", "--max-unavailable 2"],
  ["kubernetes:object/configmaps/shop/c", "--fence-command off"],
  ["kubernetes:object/configmaps/shop/c", "--assume-fenced"],
  ["kubernetes:namespace/shop", "--include pods"],
  ["kubernetes:service/shop/web", "--snapshot-first"],
])("%s refuses %s", async (target, flag) => {
  const { run, writes } = clouds();
  const { code, stderr } = await run(`apply ${target} ${flag} --yes`);
  expect([code, writes(), stderr]).toEqual([2, [], expect.stringMatching(`${flag.split(" ")[0]}.* has no effect on`)]);
});

test("a Juju relation refuses --snapshot-first", async () => {
  const plan = orphanedCluster()
    .engine()
    .plan({ targets: [connection(24)], force: true, snapshotFirst: true });
  await expect(plan).rejects.toThrow("--snapshot-first has no effect on juju:relation targets");
});

test.each([
  "aws:instance/web --include data,addresses --snapshot-first --force --unlock",
  "openstack:server/web --include volumes,addresses,snapshots --snapshot-first --force --unlock",
  "aws:security-group/web --cascade --snapshot-first",
  "aws:key-pair/ci aws:volume/data --snapshot-first",
  "aws:key-pair/gone --force",
])("%s is accepted", async (args) => {
  expect(await clouds().run(`plan ${args}`)).toMatchObject({ code: 0 });
});

test("a Service that owns a PVC takes --snapshot-first", async () => {
  const { run, cluster } = clouds();
  cluster.add.node("worker");
  cluster.add.claim("shop/data", { ownerReferences: ownedBy(cluster.get("services", "shop/web")!, false) });
  expect((await run("plan kubernetes:service/shop/web --snapshot-first --json")).stdout).toContain("snapshotted:");
});

test("a suggested command has only the flags that its target takes", async () => {
  const { run, cluster } = clouds();
  cluster.add.unavailableApi("example.com/v1");
  const { stdout } = await run("plan kubernetes:service/shop/web aws:volume/data --snapshot-first --max-deletions 9");
  const [, suggested = ""] = /first run teardown (apply .*?)\. To/.exec(stdout) ?? [];
  expect([suggested, (await run(`${suggested} --yes`)).code]).toEqual([expect.stringContaining("--max-deletions"), 0]);
});

test("keepIfData is refused for what is not written as a target", async () => {
  const spec = fileWith("targets: [aws:bucket/logs]\nkeepIfData: [aws@eu-west-1:bucket/logs]\n");
  expect((await clouds().run(["plan", "-f", spec])).stderr).toContain("input.yaml:2: keepIfData lists");
});
