import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { FileJournals } from "../../src/journal/file-store.ts";
import { systemClock } from "../../src/model/clock.ts";
import { at, machine, type Toy } from "./toy.ts";

let dir: string;
const children: ChildProcess[] = [];

beforeEach(() => {
  dir = fs.mkdtempSync(join(tmpdir(), "teardown-state-"));
});
afterEach(() => {
  for (const child of children.splice(0)) child.kill("SIGKILL");
  fs.rmSync(dir, { recursive: true, force: true });
});

const lock = (...keys: string[]) => new FileJournals(dir, systemClock).lock(keys, "own");
const locks = () => fs.readdirSync(join(dir, "locks"));

async function startRival(runId: string, ...keys: string[]) {
  const child = fork(new URL("lock-holder.ts", import.meta.url), [join(dir, "locks"), runId, ...keys], {
    execArgv: ["--import", "tsx"],
  });
  children.push(child);
  await once(child, "message");
  const take = async () => {
    child.send("lock");
    return (await once(child, "message"))[0];
  };
  return { child, take };
}

function leaveClaim(claim: object | string) {
  const path = join(dir, "locks", "earlier.lock");
  fs.mkdirSync(join(dir, "locks"), { recursive: true });
  fs.writeFileSync(
    path,
    typeof claim === "string" ? claim : JSON.stringify({ runId: "earlier", keys: ["vm"], ...claim }),
  );
  return path;
}

describe("the file lock", () => {
  it("goes to exactly one of two processes, covers only its keys, and dies with its holder", async () => {
    const rivals = await Promise.all([startRival("a", "vm", "disk"), startRival("b", "port", "vm")]);
    const outcomes = await Promise.all(rivals.map(({ take }) => take()));
    expect(outcomes.toSorted()).toEqual(["already-running", "held"]);
    const holder = rivals[outcomes.indexOf("held")]!.child;
    await expect(lock("vm")).rejects.toThrow(`(process ${holder.pid} on`);
    await (await lock("other"))();

    holder.kill("SIGKILL");
    await once(holder, "exit");
    await (await lock("vm"))();
    expect(locks()).toEqual([]);
  });

  it.runIf(process.platform === "linux")("is not held by a later process with the same id", async () => {
    leaveClaim({ host: hostname(), pid: process.pid, born: "1" });
    await lock("vm");
    expect(locks()).toEqual(["own.lock"]);
  });

  it("is held from another host only while its heartbeat lasts", async () => {
    const path = leaveClaim({ host: "elsewhere.invalid", pid: 1 });
    await expect(lock("vm")).rejects.toMatchObject({ code: "already-running" });
    fs.utimesSync(path, new Date(0), new Date(0));
    await lock("vm");
    expect(locks()).toEqual(["own.lock"]);
  });

  it("is not held by a torn file", async () => {
    leaveClaim('{"runId":"earl');
    await expect(lock("vm")).resolves.toBeTypeOf("function");
  });
});

describe("the file journal", () => {
  const engineOn = (toy: Toy, stateDir = dir) => toy.engine({ journals: undefined, stateDir });
  const run = (toy: Toy, stateDir?: string) => {
    const engine = engineOn(toy, stateDir);
    return toy.clock.run(engine.plan({ targets: [at("vm")] }).then((plan) => engine.apply(plan)));
  };
  const path = () => join(dir, "runs", fs.readdirSync(join(dir, "runs"))[0]!);

  it("has each change on disk before it is made, for its owner's eyes only, and leaves no lock", async () => {
    const toy = machine();
    const journalled: boolean[] = [];
    toy.beforeWrite = (what) => {
      const acting = new RegExp(`"step-acting".*${at(what.split(" ")[1]!)}"`);
      journalled.push(acting.test(fs.readFileSync(path(), "utf8")));
    };
    const { runId } = await run(toy);
    expect(journalled).toEqual([true, true, true]);
    expect(await engineOn(toy).runs()).toMatchObject([{ id: runId, result: { outcome: "done" } }]);
    expect(fs.statSync(path()).mode & 0o077).toBe(0);
    expect(locks()).toEqual([]);
  });

  it("is listed without an ending when its last line is torn, and not at all when its first is", async () => {
    const toy = machine();
    await run(toy);
    fs.truncateSync(path(), fs.statSync(path()).size - 10);
    expect((await engineOn(toy).runs()).map(({ result }) => result)).toEqual([undefined]);
    fs.truncateSync(path(), 50);
    expect(await engineOn(toy).runs()).toEqual([]);
  });

  it("creates nothing to plan or to list", async () => {
    const toy = machine();
    await toy.clock.run(engineOn(toy).plan({ targets: [at("vm")] }));
    await engineOn(toy).runs();
    expect(fs.readdirSync(dir)).toEqual([]);
  });

  it("stops a run before its first change if the folder cannot be used", async () => {
    const toy = machine();
    fs.writeFileSync(join(dir, "file"), "");
    await expect(run(toy, join(dir, "file"))).rejects.toThrow("--state-dir");
    expect(toy.calls).toEqual([]);
  });
});
