// Each run lists what it will change in a file of its own, and then reads the others'. Since both write before they
// read, at least one of two rivals sees the other. A dead run's file is known by its process, so nobody waits for it.
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { RefusedError } from "../model/errors.ts";
import { printable } from "../model/text.ts";

const HEARTBEAT_MS = 10_000;
// A process on another host that shares the folder can be judged only by its heartbeat.
const SILENT_FOR_MS = 45_000;
const TIE_BREAK_LOOKS = 10;

interface Claim {
  readonly runId: string;
  readonly host: string;
  readonly pid: number;
  readonly born: string | undefined;
  readonly keys: readonly string[];
}

/** When a live process started, which tells it from a later one with its pid. Only Linux says. */
async function birthOf(pid: number): Promise<string | undefined> {
  const status = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "");
  const fields = status.slice(status.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" ? undefined : fields[19];
}

async function isAlive({ host, pid, born }: Claim, path: string): Promise<boolean> {
  if (host !== hostname()) return Date.now() - (await stat(path)).mtimeMs < SILENT_FOR_MS;
  if (born !== undefined) return born === (await birthOf(pid));
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

async function findRival(
  dir: string,
  own: string,
  keys: ReadonlySet<string>,
): Promise<(Claim & { key: string }) | undefined> {
  for (const name of (await readdir(dir)).sort()) {
    const path = join(dir, name);
    if (path === own || !name.endsWith(".lock")) continue;
    try {
      const claim: Claim = JSON.parse(await readFile(path, "utf8"));
      const key = claim.keys.find((each) => keys.has(each));
      if (!(await isAlive(claim, path))) await rm(path, { force: true });
      else if (key !== undefined) return { ...claim, key };
    } catch {
      // It was released meanwhile, or torn by a power cut: either way, nobody holds it.
    }
  }
  return undefined;
}

export async function lockKeys(dir: string, keys: readonly string[], runId: string): Promise<() => Promise<void>> {
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const path = join(dir, `${runId}.lock`);
  const claim: Claim = { runId, host: hostname(), pid: process.pid, born: await birthOf(process.pid), keys };
  await writeFile(`${path}.new`, JSON.stringify(claim), { mode: 0o600 });
  await rename(`${path}.new`, path);
  const wanted = new Set(keys);
  let rival = await findRival(dir, path, wanted);
  // When two start together, the later gives way and the earlier waits for that.
  for (let look = 0; rival && rival.runId > runId && look < TIE_BREAK_LOOKS; look++) {
    await pause(100);
    rival = await findRival(dir, path, wanted);
  }
  if (rival) {
    await rm(path, { force: true });
    const who = `Run ${rival.runId} (process ${rival.pid} on ${rival.host})`;
    throw new RefusedError(
      "already-running",
      printable(`${who} is already working on ${rival.key}. Wait for that run to end, or stop its process.`),
    );
  }
  const heartbeat = setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS).unref();
  return async () => {
    clearInterval(heartbeat);
    await rm(path, { force: true }).catch(() => {});
  };
}
