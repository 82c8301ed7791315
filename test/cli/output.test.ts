// What the commands print about whole simulated clouds.
import { expect, test } from "vitest";
import { cliFor, emptyAws, scratch, twoMachines, WORKER } from "./harness.ts";

test("a released volume is listed once, and its attachment has a row only with --verbose", async () => {
  const { run, worker } = twoMachines();
  for (const format of ["text", "markdown"]) {
    const { stdout } = await run(`plan ${WORKER} --format ${format}`);
    expect(stdout.match(/:volume\//g)).toHaveLength(1);
    expect(stdout).not.toContain(":volume-attachment/");
    expect(stdout).toContain("links that go with it: volume-attachment worker-3-data on worker-3");
  }
  expect((await run(`plan ${WORKER} --verbose`)).stdout).toMatch(
    `/${worker.server.id}\n      it is a link to server worker-3`,
  );
});

test("a blocked plan promises nothing, names what it would change, and groups its blockers", async () => {
  const { run } = cliFor("vpc");
  const path = scratch()("plan.json");
  const { code, stdout } = await run(["plan", "aws:vpc/staging", "--out", path]);
  expect(code).toBe(4);
  expect(stdout).not.toMatch(/will be tagged|^Deleted/m);
  expect(stdout).toMatch(/~ load-balancer web .*\n +it loses listener HTTP:80/);
  expect(stdout).toMatch(/x \S+auto-scaling-group\/web: blocks \d resources/);
  expect(stdout).toMatch(/x instance bastion .*: blocks .*subnet public-a: instance bastion depends on it/s);
  expect(stdout).toContain("add --cascade and plan again");
  expect((await run(["graph", path, "--format", "mermaid"])).stdout).toContain("change load-balancer<br>web");
});

test("explain finds no fault with a healthy VPC, and suggests a command that works", async () => {
  const { run, writes } = cliFor("vpc");
  const { stdout } = await run("explain aws:vpc/staging");
  expect(stdout).not.toMatch(/root cause|nothing holds it/);
  expect(stdout).toContain("4 × instance: bastion");
  const suggested = /run: teardown (plan \S+ --cascade)$/m.exec(stdout)![1]!;
  expect([(await run(suggested)).code, writes()]).toEqual([0, []]);
  expect((await run("explain aws:vpc/staging --verbose")).stdout).toContain("held by instance bastion");
});

test("explain suggests no --cascade where the holder only has to let go", async () => {
  const { stdout } = await twoMachines().run("explain openstack:volume/worker-3-data");
  expect(stdout).toMatch(/run: teardown plan \S+$/m);
});

test("explain still calls a fault a root cause", async () => {
  const { stdout } = await cliFor("dead-node").run("explain kubernetes:node/worker01");
  expect(stdout).toMatch(/1 root cause:\n.*pod\/db\/mysql-0\n.*kubelet.*\n +remedy: /);
  expect(stdout).not.toContain("No fault");
});

test("a PV and its cloud disk count as one amount of data, also when the disk is named", async () => {
  const { run } = cliFor("stale-attachment");
  const { stdout } = await run("plan kubernetes:namespace/shop");
  const disks = [...new Set(stdout.match(/aws@\S+:volume\/\S+/g))];
  const named = await run(["plan", "kubernetes:namespace/shop", ...disks]);
  expect(disks).toHaveLength(3);
  for (const printed of [stdout, named.stdout]) expect(printed).toContain("(including 30 GiB of data");
});

test("a small image has its real size", async () => {
  const { run, cloud } = twoMachines();
  cloud.build.image({ name: "tiny" }).size = 1024;
  expect((await run("plan openstack:image/tiny")).stdout).toContain("image tiny (1 KiB)");
});

test.each([
  ["aws:vcp/a", /Did you mean "vpc"\?/],
  ["aws:balancer/a", /Did you mean "load-balancer"/],
  ["aws:ec2/a", /Did you mean "instance"/],
  ["aws:sns/a", /has no kind "sns"\. docs\/kinds\.md/],
  ["arn:aws:sns", /a whole ARN.*such as aws@/],
  ["arn:aws:sns:eu-west-1:123456789012:topic", /cannot be a target: teardown does not delete resources of this type/],
  ["aws:vpc/", /such as aws@\S+$/m],
  ["kubernetes:pod/", /such as kubernetes:\S+$/m],
  ["juju:model/", /such as juju:\S+$/m],
])("the error for %s is short, and about its own provider", async (target, message) => {
  const { code, stderr } = await emptyAws().run(["plan", target]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/openstack|dhcp-options/);
});
