import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export type Env = Record<string, string | undefined>;

/** What could lead a tool to a real cloud. */
const AMBIENT = /^(AWS_|OS_|KUBE|JUJU_|TEARDOWN_(CONFIG|STATE_DIR)$|(HTTPS?|ALL|NO)_PROXY$)/i;

/** Runs a program to its end without the caller's cloud settings. Rejects if it fails. */
export function timed(
  [program, ...args]: readonly string[],
  env: Env = {},
): Promise<{ ms: number; stdout: string; stderr: string }> {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !AMBIENT.test(name)));
  const startedAt = performance.now();
  const child = spawn(program!, args, { env: { ...inherited, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code) => {
      if (code === 0) return resolve({ ms: performance.now() - startedAt, ...output });
      reject(new Error(`${program} exited with ${code}:\n${output.stdout.slice(-2000)}${output.stderr.slice(-2000)}`));
    });
  });
}

export async function inScratch<T>(work: (dir: string) => Promise<T>): Promise<T> {
  const dir = mkdtempSync(join(tmpdir(), "teardown-bench-"));
  try {
    return await work(dir);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
