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
    ["aws --tag ci=true --stale-after 24h", "--stale-after only sets"],
    ["aws --tag ci=true --assume-fenced", "--assume-fenced has no effect on aws"],
    ["aws --tag ci=true --fence-command off", "--fence-command has no effect on aws"],
    ["aws --tag ci=true --include machines", "--include machines has no effect on aws"],
  ])("%s is bad input, and contacts nothing", async (args, message) => {
    const { run, world } = emptyAws();
    const { code, stderr } = await run(`apply ${args} --yes`);
    expect([code, world.wire.log, stderr]).toEqual([2, [], expect.stringContaining(message)]);
  });

  test("is found in a spec, by its line", async () => {
    const spec = fileWith("targets: [aws]\ntags: {ci: 'true'}\nstaleAfter: 24h\n");
    expect((await emptyAws().run(["plan", "-f", spec])).stderr).toContain("input.yaml:3: --stale-after");
  });
});
