import { type ChildProcess, spawn } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** The built CLI. TEARDOWN_DIST points the suites at another build. */
export const BIN = join(process.env.TEARDOWN_DIST ?? join(ROOT, "dist"), "src/cli/bin.js");

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Starts the built CLI, as a user would. */
export function startCli(args: string[], env: Record<string, string | undefined> = {}) {
  const child: ChildProcess = spawn(process.execPath, [BIN, ...args], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream]!.setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const finished = new Promise<Finished>((resolve) => child.on("close", (code) => resolve({ code, ...output })));
  return { child, output, finished };
}

export const runCli = (args: string[], env: Record<string, string | undefined> = {}) => startCli(args, env).finished;
