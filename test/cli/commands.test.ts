import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scenarios } from "../../sandbox/index.ts";
import { COMMANDS } from "../../src/cli/command-table.ts";
import { ROOT } from "../support/cli.ts";
import { eventsIn, fileWith, scratch, twoMachines, WORKER } from "./harness.ts";

test("plan prints the same JSON that it saves, and Markdown on request", async () => {
  const { run } = twoMachines();
  const path = scratch()("plan.json");
  const { stdout, stderr } = await run(["plan", WORKER, "--json", "--out", path]);
  expect(stdout).toBe(readFileSync(path, "utf8"));
  expect(stderr).toContain(`teardown apply ${path}`);
  const markdown = await run(`plan ${WORKER} --include volumes --format markdown`);
  expect(markdown.stdout).toMatch(/^## Plan: .*### Deleted, with its data.*- volume `worker-3-data` \*\*100 GiB\*\*/s);
});

test("an unreachable cloud exits 1 with one paragraph", async () => {
  const { run, world } = twoMachines();
  world.wire.faults = () => "proxy-page";
  const { code, stdout, stderr } = await run(["plan", WORKER]);
  expect([code, stdout, stderr]).toEqual([1, "", expect.stringMatching(/^Error: .*\n$/)]);
});

test("explain prints the chain, and the commands for what holds the target, and sends no write", async () => {
  const { run, writes } = twoMachines();
  const { code, stdout } = await run("explain openstack:port/worker-3-port-0");
  expect([code, writes()]).toEqual([0, []]);
  expect(stdout).toMatch(/^port worker-3-port-0 .*\n {2,}held by server worker-3 /s);
  expect(stdout).toMatch(/to delete it: teardown apply .*by hand: openstack /s);
  expect((await run("explain openstack:port/none")).stdout).toContain("is already gone (looked in");
});

test("scan writes a spec that deletes just the leaks, whatever their names hold", async () => {
  const { run, cloud, writes, worker } = twoMachines();
  const loose = cloud.build.volume({ name: `x\n  - "openstack:server/${worker.server.id}"\x1b[2J`, size: 7 });
  const young = cloud.build.volume({ name: "young", ageMs: 3_600_000 });
  const path = scratch()("leaks.yaml");
  const { code, stdout } = await run(["scan", "openstack", "--stale-after", "2h", "--out", path]);
  expect([code, writes()]).toEqual([0, []]);
  expect(stdout).toMatch(/\(7 GiB\).*\(age 1d\).*Found 1 stuck or leaked resource/s);
  expect(stdout).not.toContain("\x1b");
  expect((await run(["apply", "-f", path, "--yes"])).code).toBe(0);
  const { volumes, servers } = cloud.state;
  expect([volumes.has(loose.id), volumes.has(young.id), servers.has(worker.server.id)]).toEqual([false, true, true]);
});

test("a scan that could not list everything does not pass for a clean one", async () => {
  const { run, world } = twoMachines();
  world.wire.faults = ({ action }) => (action.includes("floatingips") ? "forbidden" : undefined);
  const { code, stdout } = await run("scan openstack");
  expect([code, stdout]).toEqual([3, expect.stringContaining("An incomplete scan")]);
});

test("runs lists past runs, and shows one with the cloud's request ids, even if it was killed", async () => {
  const { run, journals } = twoMachines();
  expect((await run("runs")).stdout).toBe("No runs yet.\n");
  const events = eventsIn((await run(`apply ${WORKER} --yes --json`)).stdout);
  const { runId } = events[0];
  const { requestId } = events.find((event) => event.type === "request" && event.requestId);
  expect((await run("runs")).stdout).toMatch(new RegExp(`${runId} +2030-01-01T.* done +6/6 .*${WORKER}`));
  expect((await run(["runs", runId.slice(0, 12)])).stdout).toMatch(new RegExp(`as sandbox.*${requestId}.*Done: `, "s"));
  expect((await run("runs nothing")).code).toBe(2);

  for (const [name, text] of journals.texts) journals.texts.set(name, text.slice(0, text.lastIndexOf('"step-done"')));
  expect(JSON.parse((await run("runs --json")).stdout)).toMatchObject([{ id: runId, outcome: "unfinished" }]);
  expect((await run(["runs", runId])).stdout).toContain("Unfinished, with 5/6 deleted");

  for (const [name, text] of journals.texts) {
    journals.texts.set(name, text.slice(0, text.indexOf("\n", text.search(/"step-acting".*deleted:.*:server\//))));
  }
  expect((await run(["runs", runId])).stdout).toMatch(/attempted, not confirmed deleted: .*:server\//);
});

test("graph draws a plan, a journal or a run, in the format that the file's ending names", async () => {
  const { run, journals } = twoMachines();
  const at = scratch();
  await run(["plan", WORKER, "--out", at("plan.json")]);
  const [{ runId }] = eventsIn((await run(["apply", at("plan.json"), "--json"])).stdout);
  for (const input of [at("plan.json"), fileWith([...journals.texts.values()].join(""), "run.jsonl"), runId]) {
    expect((await run(["graph", input, "--format", "dot"])).stdout).toMatch(/digraph.*worker-3-trunk/s);
  }
  await run(["graph", runId, "--out", at("run.svg")]);
  expect(readFileSync(at("run.svg"), "utf8")).toMatch(/^(<\?xml.*\s*)?<svg/);
  expect((await run(["graph", runId, "--out", at("run.png")])).code).toBe(2);
  expect((await run(["graph", "none.json"])).code).toBe(2);
});

test("doctor says whose cloud each provider opens, and whether the config allows it", async () => {
  const { run, cloud } = twoMachines();
  const id = cloud.build.account.projectId;
  const all = await run("doctor");
  expect(all.code).toBe(0);
  expect(all.stdout).toMatch(
    new RegExp(`aws:\n {2}x .*openstack@sandbox:.*id: ${id}.*credentials: .*clouds.yaml`, "s"),
  );
  expect((await run("doctor openstack aws")).code).toBe(1);
  const refused = await run(["doctor", "openstack", "--json", "--config", fileWith("allow: {openstack: [other]}")]);
  expect([refused.code, JSON.parse(refused.stdout).clouds]).toMatchObject([4, [{ status: "refused", id }]]);
});

describe("demo", () => {
  test("lists every scenario, each under its own name", async () => {
    const names = (await twoMachines().run("demo --list")).stdout.match(/^\S+/gm);
    expect(names).toEqual([...new Set(scenarios.map(({ name }) => name))]);
  });

  test("tears down a machine in a world of its own, and saves the plan", async () => {
    const { run, world } = twoMachines();
    const path = scratch()("plan.json");
    const { code, stdout } = await run(["demo", "--out", path]);
    const deletions = JSON.parse(readFileSync(path, "utf8")).steps.filter((step: any) => step.goal === "deleted");
    expect([code, world.wire.log]).toEqual([0, []]);
    expect(stdout).toMatch(
      new RegExp(`reports ${deletions.length} resources gone, \\d+ remaining and 0 API calls refused`),
    );
  });
});

test("bash completes commands, flags and their values", async () => {
  const script = (await twoMachines().run("completions bash")).stdout;
  const complete = (...words: string[]) => {
    const ask = `COMP_WORDS=(teardown "$@"); COMP_CWORD=$#; _teardown; echo "\${COMPREPLY[*]}"`;
    return execFileSync("bash", ["-c", `${script}\n${ask}`, "bash", ...words], { encoding: "utf8" }).trim();
  };
  expect(complete("ap")).toBe("apply");
  expect(complete("apply", "--force")).toBe("--force --force-after");
  expect(complete("plan", "--include", "v")).toBe("volumes");
  expect(complete("plan", "open")).toBe("openstack");
  expect(complete("demo", "mac")).toBe("machine");
});

describe.each(COMMANDS)("$name", ({ name, flags }) => {
  test("has help with examples", async () => {
    const { code, stdout } = await twoMachines().run([name, "--help"]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(new RegExp(`Examples:.*teardown ${name}`, "s"))]);
  });

  test.skipIf(name === "controller")("is in the reference, with each of its flags", () => {
    const reference = readFileSync(join(ROOT, "docs/cli.md"), "utf8");
    const words = [`teardown ${name}`, ...flags.map((flag) => /--[\w-]+/.exec(flag.flags)![0])];
    expect(words.filter((word) => !new RegExp(`\`${word}[ \`]`).test(reference))).toEqual([]);
  });
});
