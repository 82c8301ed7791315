// What only a real process shows: signals, pipes and the working directory.
import { spawnSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { OpenStackSandbox, serveOnLoopback, World } from "../../sandbox/index.ts";
import { systemClock } from "../../src/model/clock.ts";
import { BIN, startCli } from "../support/cli.ts";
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

test("a file named like a target is not taken for a saved plan", () => {
  const cwd = scratch({ aws: "{}" })();
  const { status, stderr } = spawnSync(process.execPath, [BIN, "apply", "aws"], { cwd, encoding: "utf8" });
  expect([status, stderr]).toEqual([2, expect.stringContaining("would select everything")]);
});
