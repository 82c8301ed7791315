import { readFileSync, symlinkSync, truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { KubernetesSandbox } from "../../sandbox/index.ts";
import { cliOn, emptyAws, fileWith, scratch, twoMachines, WORKER } from "./harness.ts";

async function requestOf(args: string[], stdin?: string) {
  const { stdout, stderr } = await twoMachines().run(["plan", "--json", ...args], { stdin });
  expect(stderr).toBe("");
  return JSON.parse(stdout).request;
}

describe("flags", () => {
  test("each reaches the request", async () => {
    const flags =
      "--keep openstack:server/worker-4 --include volumes,addresses --include snapshots --tag a=b=c --tag plain " +
      "--cascade --force --force-after 2m --unlock --assume-fenced --fence-command off --snapshot-first " +
      "--max-deletions 50 --stale --stale-after 1h --volume pv-1 --must-exist";
    const { world, cloud } = twoMachines();
    const { run } = cliOn(world, [cloud, new KubernetesSandbox(world)]);
    const { stdout } = await run(["plan", "--json", WORKER, "kubernetes", ...flags.split(" ")]);
    expect(JSON.parse(stdout).request).toEqual({
      targets: [WORKER, "kubernetes"],
      mustExist: true,
      keep: ["openstack:server/worker-4"],
      include: ["volumes", "addresses", "snapshots"],
      tags: { a: "b=c", plain: "" },
      ...{ cascade: true, force: true, forceAfter: "2m", unlock: true, assumeFenced: true, fenceCommand: "off" },
      ...{ snapshotFirst: true, maxDeletions: 50, stale: true, staleAfter: "1h", volume: "pv-1" },
    });
  });

  test.each([
    [["plan"], "Name a target"],
    [["plan", ""], "A target is empty"],
    [["plna"], "Did you mean plan?"],
    [["plan", WORKER, "--casade"], "Did you mean --cascade?"],
    [["plan", "opnstack:server/a"], 'Did you mean "openstack"?'],
    [["plan", "openstack"], "would select everything"],
    [["plan", "openstack", "--tag", "env="], "has an empty value"],
    [["plan", "openstack", "--tag", ""], "an empty value"],
    [["plan", "openstack", "--tag", "=ci"], "has no key"],
    [["plan", "openstack", "--tag", "a=1", "--tag", "a=2"], "contradicts a=1"],
    [["plan", WORKER, "--keep", "--cascade"], "--keep needs a value"],
    [["plan", WORKER, "--include", "volume"], 'Did you mean "volumes"?'],
    [["plan", WORKER, "--force-after", "5"], '--force-after: "5" is not a duration'],
    [["plan", WORKER, "--max-deletions", "1e3"], "whole number"],
    [["plan", WORKER, "--api-share", "50"], "fraction above 0 and up to 1"],
    [["plan", WORKER, "--json", "--format", "markdown"], "not both"],
    [["plan", "-f", "a.yaml", "-f", "b.yaml"], "only once"],
    [["plan", "-f", "."], "Cannot read the spec ."],
    [["apply", WORKER, "--yes", "--timeout", "0"], "longer than 0"],
    [["demo", "machin"], 'Did you mean "machine"?'],
    [["completions", "bsh"], 'Did you mean "bash"?'],
    [["doctor", "aw"], 'Did you mean "aws"?'],
  ])("%j is bad input, and contacts nothing", async (args, message) => {
    const { run, world } = twoMachines();
    const { code, stdout, stderr } = await run(args);
    expect([code, stdout, world.wire.log]).toEqual([2, "", []]);
    expect(stderr).toContain(message);
  });
});

describe("a spec", () => {
  const spec = `# é\ntargets:\n  - openstack\ntags:\n  account: 012345678901\n  12e45678: true\nforceAfter: 0\ncascade: true\nmaxDeletions: 30\n`;
  const tags = { account: "012345678901", "12e45678": "true" };

  test.each([
    ["plain", spec],
    ["with a BOM and CRLF", `\ufeff${spec.replaceAll("\n", "\r\n")}`],
    ["with lone CRs", spec.replaceAll("\n", "\r")],
    ["with a quoted count", spec.replace("30", '"30"')],
    ["as UTF-16", Buffer.from(`\ufeff${spec}`, "utf16le")],
    ["as big-endian UTF-16", Buffer.from(`\ufeff${spec}`, "utf16le").swap16()],
    ["between document markers", `---\n${spec}---\n`],
  ])("keeps number-like values as typed, %s", async (_, content) => {
    const expected = { targets: ["openstack"], tags, forceAfter: "0", cascade: true, maxDeletions: 30 };
    expect(await requestOf(["-f", fileWith(content)])).toEqual(expected);
  });

  test("is added to by lists on the command line, and overridden by single values", async () => {
    const args = ["-f", "-", WORKER, "--keep", "openstack:volume/worker-3-data", "--max-deletions", "40"];
    expect(await requestOf(args, "keep: [openstack:server/worker-4]\nmaxDeletions: 30")).toEqual({
      targets: [WORKER],
      keep: ["openstack:server/worker-4", "openstack:volume/worker-3-data"],
      maxDeletions: 40,
    });
  });

  const bomb = Array.from({ length: 9 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`).join("\n");
  test.each([
    ["kepe: [a]", ':2: .*Did you mean "keep"'],
    ["include:\n  - volumes\n  - adresses", ':4: .*Did you mean "addresses"'],
    ["keep:\n  - openstack:volume/a\n  - openstack:volme/b", ':4: .*Did you mean "volume"'],
    ["keep: [a]\nkeep: [b]", ':3: "keep" is given twice'],
    ["---\nkeep: [a]", ":2: a second YAML document"],
    ["tags:\n\u00a0 env: ci", ":3: .*no-break space"],
    ["cascade:\u00a0true", ":2: .*no-break space"],
    ["tags: {}", ":2: the key tags is empty"],
    ["tags:\n  env:", ":3: .*tags.env"],
    ["volume: {{ name }}", ":2: .*template"],
    ["\tkeep: x", ":2: this is not valid YAML"],
    [`keep: ${"[".repeat(50_000)}`, ":2: the file nests deeper"],
    [`k0: &k0 [a]\n${bomb}`, "Excessive alias count"],
  ])("is refused with its line: %.30s", async (rest, message) => {
    const { run, world } = twoMachines();
    const path = fileWith(`targets: [${WORKER}]\n${rest}\n`);
    const { code, stderr } = await run(["plan", "-f", path]);
    expect([code, world.wire.log]).toEqual([2, []]);
    expect(stderr).toMatch(new RegExp(`^Error: ${path}.*${message}.*\n$`));
  });

  test("is refused beyond the size limit, from a file or a pipe", async () => {
    const { run } = twoMachines();
    const path = fileWith("");
    truncateSync(path, 9 * 2 ** 20);
    expect((await run(["plan", "-f", path])).stderr).toContain("larger than 8 MiB");
    expect((await run("plan -f -", { stdin: Buffer.alloc(9 * 2 ** 20) })).stderr).toContain("larger than 8 MiB");
  });

  test("is never overwritten by --out", async () => {
    const path = fileWith(spec);
    expect((await twoMachines().run(["plan", "-f", path, "--out", path])).code).toBe(2);
    expect(readFileSync(path, "utf8")).toBe(spec);
  });
});

describe("the config", () => {
  const forbidden = "forbid:\n  aws: [012345678901]\n";

  test.each([
    ["--config", (at: (name: string) => string) => ({ args: ["--config", at("teardown/config.yaml")], env: {} })],
    ["TEARDOWN_CONFIG", (at) => ({ args: [], env: { TEARDOWN_CONFIG: at("teardown/config.yaml") } })],
    ["XDG_CONFIG_HOME", (at) => ({ args: [], env: { XDG_CONFIG_HOME: at("") } })],
    ["HOME", (at) => ({ args: [], env: { HOME: at("home") } })],
  ])("found through %s forbids an account that starts with 0", async (_, locate) => {
    const { run, cloud, writes } = emptyAws("012345678901");
    const { args, env } = locate(
      scratch({ "teardown/config.yaml": forbidden, "home/.config/teardown/config.yaml": forbidden }),
    );
    const { code, stderr } = await run(["apply", cloud.build.volume(), "--yes", ...args], { env });
    expect([code, writes()]).toEqual([4, []]);
    expect(stderr).toContain("forbid.aws");
  });

  test("caps --max-deletions", async () => {
    const { code } = await twoMachines().run(
      `plan ${WORKER} --max-deletions 99 --config ${fileWith("maxDeletions: 2")}`,
    );
    expect(code).toBe(4);
  });

  test.each([
    ["forbidd: {}", ':1: .*Did you mean "forbid"'],
    ["forbid:\n  awz: [1]", ':2: .*Did you mean "aws"'],
    ["forbid:\n  aws: 123", ":2: forbid.aws must be a list"],
    ["forbid:\n  aws: [1234-5678-9012]", ":2: forbid.aws must be a list of ids"],
    ["forbid:\n  openstack: [production]", ":2: forbid.openstack must be a list of ids"],
    ["", "the config file is empty"],
    ["allow:", ":1: expected a mapping"],
    ["maxDeletions: many", ":1: maxDeletions must be a whole number"],
  ])("is refused when it says %j", async (content, message) => {
    const { code, stderr } = await twoMachines().run(["plan", WORKER, "--config", fileWith(content)]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  });

  test("is not passed over when it is a link that leads nowhere", async () => {
    const at = scratch({ "teardown/other": "" });
    symlinkSync(at("unmounted.yaml"), at("teardown/config.yaml"));
    expect((await twoMachines().run(["plan", WORKER], { env: { XDG_CONFIG_HOME: at("") } })).code).toBe(2);
  });

  test("must exist if it was asked for", async () => {
    const env = { TEARDOWN_CONFIG: scratch()("none.yaml") };
    expect((await twoMachines().run(["plan", WORKER], { env })).code).toBe(2);
  });
});
