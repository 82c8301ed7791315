import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { type SimulatedCloud, serveOnLoopback, World } from "../../sandbox/index.ts";
import { systemClock } from "../../src/model/clock.ts";
import { BIN, ROOT } from "../support/cli.ts";

/** Runs a user's program, in a folder of its own, where the built package is a dependency. */
export function startProgram(source: string, env: Record<string, string> = {}) {
  const dir = mkdtempSync(join(process.env.HOME!, "program-"));
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(join(BIN, "../../../.."), join(dir, "node_modules/teardown-orchestrator"));
  symlinkSync(join(ROOT, "node_modules/@kubernetes"), join(dir, "node_modules/@kubernetes"));
  writeFileSync(join(dir, "main.mjs"), source);
  const child = spawn(process.execPath, ["main.mjs"], { cwd: dir, env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) child[name].on("data", (text) => (output[name] += text));
  const finished = new Promise((resolve) => child.on("close", (code) => resolve({ code, ...output })));
  return { output, finished };
}

export const quickWorld = () => new World(systemClock, { timeScale: 0.02, latencyMs: [0, 0] });

export async function serve(world: World, clouds: SimulatedCloud[]) {
  const served = await serveOnLoopback(clouds);
  onTestFinished(() => served.close().finally(() => world.stop()));
  return served.env;
}
