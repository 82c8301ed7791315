import { describe, expect, test } from "vitest";
import { emptyAws, fileWith, twoMachines, WORKER } from "./harness.ts";

describe("what can never be found", () => {
  test.each([
    [["aws:volume/i-0123456789abcdef0"], "not of the kind volume"],
    [["aws:instance/i-0123456789abcdef"], "i-0123456789abcdef"],
    [["aws:instance/web-*"], "pattern"],
    [["aws:instance/web/"], 'ends with "/"'],
    [["aws:instance/web\u200b-1"], "U+200B"],
    [["aws:instance/web-1 "], "space"],
    [["aws:instance/$NAME"], "variable"],
    [["aws:instance/i-0123456789abcdef0,i-0123456789abcdef1"], "a list"],
    [["aws:instance/i-0123456789abcdef0 i-0123456789abcdef1"], "a list"],
    [["aws:instance/None"], "no value"],
    [["aws:instance/ip-10-0-1-7.eu-west-1.compute.internal"], "host name"],
    [["aws:instance/10.0.1.7"], "IP address"],
    [["arn:aws:ec2:eu-west-1:123456789012:volume/i-0123456789abcdef0"], "arn"],
    [["aws", "--tag", "tag:env=ci"], "expression"],
    [["aws", "--tag", "env=ci,dev"], "expression"],
    [["aws", "--tag", "env=preview-*"], "pattern"],
    [["aws", "--tag", "env!=prod"], "expression"],
    [["aws", "--tag", "env=ci,team=blue"], "Repeat --tag"],
  ])("%j is bad input", async (args, message) => {
    const { code, stdout, stderr } = await emptyAws().run(["apply", ...args, "--yes"]);
    expect([code, stdout, stderr]).toEqual([2, "", expect.stringContaining(message)]);
  });

  test("is no error when something really has that name or tag", async () => {
    const { run, cloud } = emptyAws();
    cloud.build.instance({ name: "web-*" });
    cloud.build.volume({ tags: { env: "preview-*" } });
    for (const args of [["aws:instance/web-*"], ["aws", "--tag", "env=preview-*"]])
      expect((await run(["apply", ...args, "--yes"])).stdout).toMatch(/Done: \d+ resources? confirmed gone/);
  });

  test("includes a UUID that is another kind's", async () => {
    const { run, worker } = twoMachines();
    const { code, stderr } = await run(`apply openstack:volume/${worker.server.id} --yes`);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`server/${worker.server.id} exists`)]);
  });

  test("is refused by explain too", async () => {
    expect((await emptyAws().run("explain aws:instance/web-*")).code).toBe(2);
  });
});

test("a filter that matches nothing says so, with where it looked and what nearly matched", async () => {
  const { run, cloud } = emptyAws();
  for (const tags of [{ env: "prod" }, { Env: "CI" }, { team: "ci" }] as Record<string, string>[])
    cloud.build.volume({ tags });
  const { code, stdout } = await run("apply aws --tag env=ci --yes");
  expect(stdout).toMatch(/Nothing matched:\n.*aws --tag env=ci \(looked in aws@/);
  expect([code, stdout]).toEqual([0, expect.stringContaining("in use there: Env=CI, env=prod\n")]);
  expect(stdout).not.toContain("Already gone");
});

describe("--must-exist", () => {
  test.each(["openstack:server/worker-9", "openstack --tag env=none"])("refuses %s", async (target) => {
    const { run, writes } = twoMachines();
    const { code, stdout } = await run(`apply ${WORKER} ${target} --must-exist --yes`);
    expect([code, writes(), stdout]).toEqual([4, [], expect.stringContaining("leave out --must-exist")]);
  });

  test.each(["kept", "lost"])("lets the same command finish a run whose journal is %s", async (journal) => {
    const { run, world, journals, names } = twoMachines();
    world.wire.faults = ({ action }) => (action.startsWith("DELETE ports") ? "forbidden" : undefined);
    expect((await run(`apply ${WORKER} --must-exist --yes`)).code).toBe(3);
    world.wire.faults = () => undefined;
    if (journal === "lost") journals.texts.clear();
    expect((await run(`apply ${WORKER} --must-exist --yes`)).code).toBe(0);
    expect(names().filter((name) => name.startsWith("worker-3-port"))).toEqual([]);
  });
});

describe("what would have no effect", () => {
  test.each([
    ["aws --tag ci=true --stale-after 24h", "--stale-after has no effect without --stale"],
    ["aws --tag ci=true --assume-fenced", "--assume-fenced has no effect on aws"],
    ["aws --tag ci=true --fence-command off", "--fence-command has no effect on aws"],
    ["aws --tag ci=true --include machines", "--include machines has no effect on aws"],
    ["snap-0123456789abcdef0 --snapshot-first", "copies only volumes"],
    ["aws --tag ci=true --max-deletions 1 --max-deletions 100", "only once"],
    ["aws --stale --stale-after 24h --stale-after 1s", "only once"],
    ["openstack:project/shop openstack --tag ci=true", "--tag does not narrow"],
  ])("%s is bad input, and contacts nothing", async (args, message) => {
    const { run, world } = emptyAws();
    const { code, stderr } = await run(`apply ${args} --yes`);
    expect([code, world.wire.log, stderr]).toEqual([2, [], expect.stringContaining(message)]);
  });

  test("includes a final snapshot of what is no volume", async () => {
    const { run, cloud, writes } = emptyAws();
    const instance = cloud.addressOf(cloud.build.instance());
    const spec = fileWith(JSON.stringify({ targets: [instance], finalSnapshots: [instance] }));
    expect([(await run(["apply", "-f", spec, "--yes"])).code, writes()]).toEqual([2, []]);
  });

  test("includes a file for a demo that is only listed", async () => {
    expect((await emptyAws().run("demo --list --out plan.json")).code).toBe(2);
  });

  test("is a warning for the root disk of a server, which --snapshot-first cannot copy", async () => {
    const { run, cloud } = twoMachines();
    cloud.build.server({ name: "web", image: cloud.build.image({ name: "base" }) });
    expect((await run("plan openstack:server/web --snapshot-first")).stdout).toContain("root disk is not a volume");
  });

  test("is judged by the kind of target too", async () => {
    const { code, stderr } = await emptyAws().run("plan kubernetes:pod/db/mysql-0 --include machines");
    expect([code, stderr]).toEqual([2, expect.stringContaining("no effect on kubernetes:pod targets")]);
  });

  test("is found in a spec, by its line", async () => {
    const spec = fileWith("targets: [aws]\ntags: {ci: 'true'}\nstaleAfter: 24h\n");
    expect((await emptyAws().run(["plan", "-f", spec])).stderr).toContain("input.yaml:3: --stale-after");
  });
});

test("a name that is not found comes with its near misses", async () => {
  const { run, cloud } = emptyAws();
  cloud.build.instance({ name: "web-1" });
  expect((await run("plan aws:instance/Web_1")).stdout).toContain("Did you mean web-1?");
  expect((await run("plan aws:instance/web-2")).stdout).not.toContain("Did you mean");
  const lab = twoMachines();
  const { name } = lab.worker.server;
  const { code, stdout } = await lab.run(`apply openstack:server/${name.toUpperCase()} --yes`);
  expect([code, stdout]).toEqual([0, expect.stringContaining(`Did you mean ${name}?`)]);
});
