import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import { Interruption } from "../../src/cli/exit.ts";
import { eventsIn, fileWith, scratch, TERMINAL, twoMachines, WORKER } from "./harness.ts";

describe("consent", () => {
  test.each([
    ["there is no terminal, even if yes is piped in", { stdin: "yes\n" }],
    ["the answer is y", { stdin: "y\n", tty: TERMINAL }],
    ["input ends without an answer", { tty: TERMINAL }],
  ])("is refused when %s", async (_, options) => {
    const { run, writes } = twoMachines();
    const { code, stderr } = await run(`apply ${WORKER}`, options);
    expect([code, writes()]).toEqual([4, []]);
    expect(stderr).toMatch(/nothing was changed/i);
  });

  test("is given by yes, and whoever is asked sees the plan though stdout is redirected", async () => {
    const { run, names } = twoMachines();
    const { code, stderr } = await run(`apply ${WORKER}`, { stdin: "yes\n", tty: ["stdin", "stderr"] });
    expect(code).toBe(0);
    expect(stderr).toMatch(/worker-3-trunk.*Apply this plan in openstack@sandbox/s);
    expect(names()).not.toContain("worker-3");
  });

  test("is not needed when the target is already gone", async () => {
    const { code, stdout } = await twoMachines().run("apply openstack:server/worker-9");
    expect(code).toBe(0);
    expect(stdout).toMatch(/worker-9 \(looked in .*sandbox/);
  });
});

test("--yes deletes the machine and its parts, with progress on stderr, and may be run again", async () => {
  const { run, names } = twoMachines();
  const { code, stdout, stderr } = await run(`apply ${WORKER} --yes`);
  expect(code).toBe(0);
  expect(names().filter((name) => name.startsWith("worker-3"))).toEqual(["worker-3-data"]);
  expect(names()).toContain("worker-4");
  expect(stderr).toMatch(/deleted server worker-3 in .*deleted port worker-3-port-0/s);
  expect(stdout).toMatch(/Done: \d+ resources confirmed gone/);
  expect(stdout + stderr).not.toContain("\x1b");
  expect((await run(`apply ${WORKER} --yes`)).code).toBe(0);
});

test("a blocker exits 4, is named with its remedy, and nothing is sent", async () => {
  const { run, writes, worker } = twoMachines();
  for (const line of ["plan", "apply --yes"]) {
    const { code, stdout } = await run(`${line} openstack:port/${worker.ports[0].id}`);
    expect(code).toBe(4);
    expect(stdout).toMatch(/Blockers.*worker-3-port-0.*remedy: /s);
  }
  expect(writes()).toEqual([]);
});

test("what is stuck exits 3, with what to run next", async () => {
  const { run, cloud, worker, names } = twoMachines();
  cloud.fail("delete", worker.server);
  const { code, stdout, stderr } = await run(`apply ${WORKER} --yes --timeout 5m`);
  expect(code).toBe(3);
  expect(names()).toContain("worker-3");
  expect(stdout).toMatch(/Stuck \(1\):\n {2}x server worker-3.*remedy: .*Something is left/s);
  expect(stderr).toContain(`teardown apply ${WORKER} --yes --timeout 5m`);
});

test("a signal stops the run with its own exit code, and the same command finishes it", async () => {
  const { run, world, names } = twoMachines();
  const controller = new AbortController();
  world.wire.faults = ({ action }) =>
    void (action === "DELETE servers" && controller.abort(new Interruption("SIGTERM")));
  const { code, stderr } = await run(`apply ${WORKER} --yes`, { signal: controller.signal });
  expect(code).toBe(143);
  expect(stderr).toContain(`To resume, run the same command: teardown apply ${WORKER} --yes`);
  expect(names()).toContain("worker-3-port-0");
  expect((await run(`apply ${WORKER} --yes`)).code).toBe(0);
  expect(names()).not.toContain("worker-3-port-0");
});

describe("--json", () => {
  test("prints only events, and ends on the summary", async () => {
    const events = eventsIn((await twoMachines().run(`apply ${WORKER} --yes --json`)).stdout);
    expect(events[0].type).toBe("started");
    expect(events.at(-1)).toMatchObject({ type: "summary", outcome: "done" });
  });

  test.each([
    [`${WORKER}`, "refused", "no-consent"],
    [`${WORKER} --yes --max-deletions 1`, "refused", "blocked"],
    ["openstack:sever/a", "invalid", "unknown-kind"],
  ])("ends on a summary when %s cannot begin", async (args, outcome, code) => {
    const { stdout } = await twoMachines().run(`apply --json ${args}`);
    expect(eventsIn(stdout)).toMatchObject([{ type: "summary", runId: null, outcome, error: { code } }]);
  });
});

describe("a saved plan", () => {
  async function saved() {
    const cli = twoMachines();
    const path = scratch()("plan.json");
    await cli.run(["plan", WORKER, "--out", path]);
    return { ...cli, path, text: readFileSync(path, "utf8") };
  }

  test("is applied without a question, also as Windows saves it", async () => {
    const { run, text, names, writes } = await saved();
    expect(writes()).toEqual([]);
    const utf16 = Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
    expect((await run(["apply", fileWith(utf16, "plan")])).code).toBe(0);
    expect(names()).not.toContain("worker-3");
  });

  test.each([
    [["--keep", "openstack:port/worker-3-port-1"], 2, "--keep cannot be used with"],
    [["--force-after", "1m"], 2, "--force-after cannot be used with"],
    [["openstack:server/worker-4"], 2, "worker-4 cannot be used with"],
    [["--max-deletions", "2"], 4, "the limit is 2"],
  ])("does not run with %s", async (extra, exit, message) => {
    const { run, path, writes } = await saved();
    const { code, stderr } = await run(["apply", path, ...extra]);
    expect([code, writes()]).toEqual([exit, []]);
    expect(stderr).toContain(message);
  });

  test("that is damaged is refused with the line", async () => {
    const { run, text } = await saved();
    const line = text.slice(0, text.indexOf('"origin"')).split("\n").length;
    const damaged = [
      [text.replace(/"origin": "\w+"/, '"origin": "namd"'), `:${line}: .*Did you mean "named"`],
      [text.replace(/"origin": "\w+"/, '"origin": @'), `:${line}: this is not valid JSON`],
      [text.slice(0, text.indexOf('"origin"') + 3), `:${line}: the JSON ends too soon`],
      ["[".repeat(100_000), ":1: the file nests deeper"],
      ["", "the file is empty"],
      [`targets: [${WORKER}]`, "looks like a spec.*plan -f"],
    ] as const;
    for (const [content, message] of damaged) {
      const { code, stderr } = await run(["apply", fileWith(content, "plan.json")]);
      expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
    }
  });

  test("that is missing is not taken for a target", async () => {
    const { code, stderr } = await twoMachines().run("apply missing.json");
    expect([code, stderr]).toEqual([2, "Error: Cannot read the plan missing.json: no such file or directory.\n"]);
  });
});

test("a terminal gets colour and live progress, and NO_COLOR takes the colour away", async () => {
  const colour = new RegExp(`${"\x1b"}\\[\\d+m`);
  const onTerminal = (env = {}) => twoMachines().run(`apply ${WORKER} --yes`, { tty: TERMINAL, env });
  const coloured = await onTerminal();
  expect([coloured.stdout, coloured.stderr]).toEqual([expect.stringMatching(colour), expect.stringMatching(colour)]);
  const plain = await onTerminal({ NO_COLOR: "1" });
  expect(plain.stdout + plain.stderr).not.toMatch(colour);
  expect(plain.stderr).toContain("deleted server worker-3");
});

test("--debug logs each request, and never the password or the token", async () => {
  const { run, cloud } = twoMachines();
  const { stderr } = await run(`apply ${WORKER} --yes --debug`);
  expect(stderr).toMatch(/^debug: .*DELETE .*servers/m);
  expect(cloud.state.tokens.size).toBeGreaterThan(0);
  for (const secret of [PASSWORD, ...cloud.state.tokens.keys()]) expect(stderr).not.toContain(secret);
});
