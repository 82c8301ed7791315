import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BIN, ROOT } from "../../test/support/cli.ts";
import { type Env, inScratch, timed } from "../process.ts";
import { count, seconds } from "../row.ts";

export const LABS = process.env.TEARDOWN_LAB_DIR ?? "/tmp/teardown-lab";
const MS_PER_TICK = 10;

/** One tool's turn on a lab. */
export interface Turn {
  ms: number;
  reads: number;
  writes: number;
  refused: number;
  left: number;
  labCpuMs: number;
}

export function describeTurn({ ms, reads, writes, refused, left, labCpuMs }: Turn, refusals = "refused"): string {
  const calls = `${count(reads)} reads, ${count(writes)} writes, ${count(refused)} ${refusals}`;
  return `${seconds(ms)}, ${calls}, ${count(left)} left; lab CPU ${seconds(labCpuMs)}`;
}

/** The CPU time so far of a lab's programs whose names start with `prefix`, and of their children. */
export function labCpuMs(labDir: string, prefix = ""): number {
  const run = join(labDir, "run");
  const pidFiles = readdirSync(run).filter((name) => name.startsWith(prefix) && name.endsWith(".pid"));
  const family = new Set(pidFiles.map((name) => readFileSync(join(run, name), "utf8").split(/\s/)[0]));
  const processes = readdirSync("/proc").flatMap((pid) => {
    try {
      const fields = readFileSync(`/proc/${Number(pid)}/stat`, "utf8")
        .replace(/.*\) /s, "")
        .split(" ");
      return [{ pid, parent: fields[1]!, ticks: Number(fields[11]) + Number(fields[12]) }];
    } catch {
      // It is no process, or has just ended.
      return [];
    }
  });
  for (const member of family) for (const { pid, parent } of processes) if (parent === member) family.add(pid);
  return processes.reduce((sum, { pid, ticks }) => sum + (family.has(pid) ? ticks * MS_PER_TICK : 0), 0);
}

/** Gives `dir` the installed programs of a lab, and none of its state. */
export function borrowTools(lab: string, dir: string): string {
  mkdirSync(join(dir, lab));
  symlinkSync(join(LABS, lab, "tools"), join(dir, lab, "tools"));
  return join(dir, lab);
}

/** Runs `work` with an instance of a lab that nothing else uses. `env` points the lab's script at it. */
export function withOwnLab<T>(
  lab: "moto" | "kubernetes",
  port: number,
  work: (own: { dir: string; env: Env }) => Promise<T>,
): Promise<T> {
  return inScratch(async (scratch) => {
    const script = join(ROOT, `test/lab/${lab}.sh`);
    await timed([script, "install"]);
    const dir = borrowTools(lab, scratch);
    const env = { [`TEARDOWN_${lab.toUpperCase()}_DIR`]: dir, [`TEARDOWN_${lab.toUpperCase()}_PORT`]: `${port}` };
    try {
      await timed([script, "up"], env);
      return await work({ dir, env });
    } finally {
      await timed([script, "down"], env);
    }
  });
}

export const applyCommand = (args: string[], dir: string): string[] => [
  ...[process.execPath, BIN, "apply", ...args],
  ...["--yes", "--state-dir", join(dir, "runs")],
];

/** Runs the built CLI on a REST API, and counts its calls from its debug log. Logging in is a write, as for the peers. */
export async function ourTurn(args: string[], env: Env, labDir: string): Promise<Omit<Turn, "left">> {
  const cpuBefore = labCpuMs(labDir);
  const { ms, stderr } = await inScratch((dir) => timed(applyCommand([...args, "--debug"], dir), env));
  const calls = stderr.split("\n").filter((line) => /^debug: .* outcome=/.test(line));
  const writes = calls.filter((line) => !/\bGET /.test(line));
  const refused = writes.filter((line) => !/ outcome=(ok|gone)\b/.test(line)).length;
  const cpuMs = labCpuMs(labDir) - cpuBefore;
  return { ms, reads: calls.length - writes.length, writes: writes.length, refused, labCpuMs: cpuMs };
}
