// What only a real process shows: signals, pipes, and which modules get loaded.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { OpenStackSandbox, serveOnLoopback, World } from "../../sandbox/index.ts";
import { systemClock } from "../../src/model/clock.ts";
import { BIN, ROOT, runCli, startCli } from "../support/cli.ts";
import { scratch, WORKER } from "./harness.ts";

async function servedMachine() {
  const world = new World(systemClock, { timeScale: 0, latencyMs: [0, 0] });
  const cloud = new OpenStackSandbox(world);
  const { server } = cloud.build.machine("worker-3");
  const served = await serveOnLoopback([cloud]);
  onTestFinished(() => served.close().then(() => world.stop()));
  const env = { ...served.env, TEARDOWN_STATE_DIR: scratch()() };
  return { world, env, exists: () => cloud.state.servers.has(server.id) };
}

test("--help loads no library but the argument parser, and none of the engine", () => {
  const env = { ...process.env, NODE_DEBUG: "esm" };
  const { stdout, stderr } = spawnSync(process.execPath, [BIN, "--help"], { env, encoding: "utf8" });
  expect(stdout).toContain("Usage: teardown");
  expect(new Set(stderr.match(/(?<=node_modules\/)[\w@-]+/g))).toEqual(new Set(["commander"]));
  expect(stderr).not.toMatch(/dist\/(providers|sandbox|src\/(?!cli\/|model\/))/);
});

test("--version is the package's", async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(await runCli(["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
});

test("Ctrl-C during a run exits 130 and says how to resume", async () => {
  const { world, env } = await servedMachine();
  const { child, finished } = startCli(["apply", WORKER, "--yes"], env);
  world.wire.faults = ({ action }) => (action === "DELETE servers" && child.kill("SIGINT") ? "hang" : undefined);
  const { code, stdout, stderr } = await finished;
  expect(code).toBe(130);
  expect(stdout).toContain("Interrupted: 0 of 6 resources deleted");
  expect(stderr).toContain(`To resume, run the same command: teardown apply ${WORKER} --yes`);
});

test("SIGTERM while planning exits 143", async () => {
  const { world, env } = await servedMachine();
  const { child, finished } = startCli(["apply", WORKER, "--yes"], env);
  world.wire.faults = () => (child.kill("SIGTERM") ? "hang" : undefined);
  expect(await finished).toMatchObject({ code: 143, stderr: expect.stringContaining("Nothing was changed") });
});

test("a closed pipe neither stops a run nor prints an error", async () => {
  const { env, exists } = await servedMachine();
  const { child, finished } = startCli(["apply", WORKER, "--yes", "--json"], env);
  child.stdout!.destroy();
  const { code, stderr } = await finished;
  expect([code, exists()]).toEqual([0, false]);
  expect(stderr).not.toMatch(/EPIPE|Error/);
});
