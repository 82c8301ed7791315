import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import {
  AwsSandbox,
  connectInProcess,
  MemoryJournals,
  OpenStackSandbox,
  type SimulatedCloud,
  scenarios,
  VirtualClock,
  World,
} from "../../sandbox/index.ts";
// Compiled now, because on a busy machine the virtual clock would take that wait for a hang.
import "../../src/cli/engine.ts";
import { main } from "../../src/cli/main.ts";

export interface RunOptions {
  env?: Record<string, string>;
  stdin?: string | Buffer;
  /** Which streams are terminals. */
  tty?: readonly ("stdin" | "stdout" | "stderr")[];
  signal?: AbortSignal;
  /** Gets both streams, in the order in which they are written. */
  onPrint?(text: string): void;
}

export const TERMINAL = ["stdin", "stdout", "stderr"] as const;

/** The test's own folder, under the home that the suite removes. */
export function scratch(files: Record<string, string | Buffer> = {}) {
  const dir = mkdtempSync(join(process.env.HOME!, "cli-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return (name = "") => join(dir, name);
}

export const fileWith = (content: string | Buffer, name = "input.yaml") => scratch({ [name]: content })(name);

/** The real command line, in this process, on simulated clouds and their virtual clock. */
export function cliOn(world: World, clouds: readonly SimulatedCloud[]) {
  const journals = new MemoryJournals();
  const engine = { ...connectInProcess(world, clouds), journals };
  async function run(line: string | string[], { env = {}, stdin = "", tty = [], signal, onPrint }: RunOptions = {}) {
    const printed = { stdout: "", stderr: "" };
    const output = (name: "stdout" | "stderr") => {
      const write = (chunk: Buffer, _: unknown, done: () => void) => {
        printed[name] += chunk;
        onPrint?.(String(chunk));
        done();
      };
      return Object.assign(new Writable({ write }), { isTTY: tty.includes(name) });
    };
    const code = await (world.clock as VirtualClock).run(
      main({
        argv: typeof line === "string" ? line.split(" ") : line,
        env,
        stdin: Object.assign(new PassThrough().end(stdin), { isTTY: tty.includes("stdin") }),
        stdout: output("stdout"),
        stderr: output("stderr"),
        signal: signal ?? new AbortController().signal,
        engine,
      }),
    );
    return { code, ...printed };
  }
  return {
    world,
    journals,
    run,
    names: () => clouds.flatMap((cloud) => cloud.items().flatMap((item) => item.name || [])),
    writes: () => world.wire.log.filter((call) => call.write),
  };
}

/** Two OpenStack machines, `worker-3` and `worker-4`. */
export function twoMachines() {
  const world = new World(new VirtualClock());
  const cloud = new OpenStackSandbox(world);
  const worker = cloud.build.machine("worker-3");
  cloud.build.machine("worker-4");
  return { cloud, worker, ...cliOn(world, [cloud]) };
}

/** The world of one of the demo's scenarios. */
export function cliFor(name: string) {
  const world = new World(new VirtualClock());
  return cliOn(world, scenarios.find((scenario) => scenario.name === name)!.build(world).clouds);
}

export function emptyAws(account?: string) {
  const world = new World(new VirtualClock());
  const cloud = new AwsSandbox(world, { account });
  return { cloud, ...cliOn(world, [cloud]) };
}

export const WORKER = "openstack:server/worker-3";

export const eventsIn = (stdout: string) =>
  stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
