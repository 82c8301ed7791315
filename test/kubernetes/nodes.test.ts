import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { CLOUDS, clusterOn, codes, k8s, mysql, WITH_MACHINE, WORKER, waitsFor } from "./support.ts";

function deadMysql(...args: Parameters<typeof mysql>) {
  const t = mysql(...args);
  t.cluster.makeUnreachable("worker");
  return t;
}

describe("a healthy node", () => {
  it("is cordoned, drained by eviction and deleted, and its machine and data stay", async () => {
    const t = mysql("aws");
    t.add.pod("db/bare", { node: "worker", spec: { volumes: [{ name: "tmp", emptyDir: {} }] } });
    const { plan, result } = await t.run({ ...WORKER, include: ["pods"] });
    expect(result.outcome).toBe("done");
    expect(codes(plan.warnings).sort()).toEqual([
      "disk-detached",
      "machine-stays",
      "pod-with-local-data",
      "pod-without-controller",
    ]);
    expect(plan.kept.map(({ address }) => address)).toEqual([t.addressOf(t.machineId)]);
    const evicted = t.writes().filter(({ action }) => action.endsWith("eviction"));
    expect(evicted.flatMap(({ targets }) => targets).sort()).toEqual(["db/bare", "db/mysql-0"]);
    expect(t.writes()[0]?.action).toBe("patch nodes");
    expect(t.cluster.list("nodes").map(({ metadata }) => metadata.name)).toEqual(["spare"]);
    expect(t.world.wire.log.filter(({ cloud }) => cloud === "aws")).toEqual([]);
    expect([t.cluster.harm, t.refusedCalls()]).toEqual([[], []]);
  });

  it("waits for a disruption budget and names it, with its instance still running", async () => {
    const t = mysql("aws");
    t.add.budget("db/quorum", { app: "mysql" }, { minAvailable: 1 });
    const { result, vanished } = await t.run({ ...WITH_MACHINE, forceAfter: "1s" });
    expect(result.stuck).toMatchObject([{ code: "disruption-budget", reason: expect.stringContaining("db/quorum") }]);
    expect([vanished, t.refusedCalls()]).toEqual([[], []]);
    expect(t.infrastructure.machineState(t.machineId)).toBe("running");
  });

  it("goes on once the budget allows it", async () => {
    const t = mysql();
    t.add.budget("db/quorum", { app: "mysql" }, { minAvailable: 1 });
    t.world.after(90_000, () => t.add.pod("db/second", { node: "spare", labels: { app: "mysql" } }));
    expect((await t.run(WORKER)).result.outcome).toBe("done");
    expect(t.refusedCalls()).toEqual([]);
  });

  it("reports a pod that came after the plan, and keeps it, the node and the machine", async () => {
    const t = mysql("aws");
    const plan = await t.plan(WITH_MACHINE);
    t.add.pod("db/late", { node: "worker" });
    expect((await t.apply(plan)).stuck).toMatchObject([{ code: "newcomer" }]);
    expect(t.cluster.get("pods", "db/late")?.metadata.deletionTimestamp).toBeUndefined();
    expect(t.infrastructure.machineState(t.machineId)).toBe("running");
  });

  it("is blocked by a protected pod, and by a DaemonSet pod with a volume", async () => {
    const t = mysql();
    t.add.claim("db/logs");
    t.add.pod("db/shipper-a", { node: "worker", claims: ["logs"], controller: "DaemonSet" });
    expect(codes((await t.plan(WORKER)).blockers)).toContain("daemon-holds-volume");
    t.add.pod("db/precious", { node: "worker", annotations: { "teardown-protect": "" } });
    expect(codes((await t.plan(WORKER)).blockers)).toContain("needed-by-kept");
  });

  it("does not let --include volumes take a claim's disk for one of the machine's own", async () => {
    const t = mysql("aws");
    const plan = await t.plan({ ...WORKER, include: ["machines", "volumes"] });
    expect(plan.blockers).toMatchObject([{ address: t.addressOf(t.claim.diskId), code: "in-use" }]);
    const [, disk] = /--keep (\S+),/.exec(plan.blockers[0]!.remedy)!;
    const { result } = await t.run({ ...WORKER, include: ["machines", "volumes"], keep: [disk!] });
    expect([result.outcome, t.infrastructure.machineState(t.machineId)]).toEqual(["done", "gone"]);
    expect(t.infrastructure.attachedTo(t.claim.diskId)).toBeDefined();
  });

  it("costs a few lists, not a read for each of 200 nodes, under reconcile", async () => {
    const t = clusterOn();
    const targets = Array.from({ length: 200 }, (_, n) => k8s(`node/${t.add.node(`node-${n}`).key}`));
    let state: any;
    for (let done = false; !done; ) {
      const pass = await t.clock.run(t.teardown.reconcile({ targets }, state));
      ({ state, done } = pass);
      expect(pass.status.stuck).toEqual([]);
      await t.clock.advance(pass.requeueAfterMs ?? 0);
    }
    expect(t.cluster.list("nodes")).toEqual([]);
    expect(t.reads().filter(({ action }) => action.startsWith("watch"))).toEqual([]);
    expect(t.reads().length).toBeLessThan(200);
  });
});

describe.each(CLOUDS)("a node on %s", (cloud) => {
  it.each([false, true])("goes with its instance, after the drain (force: %s)", async (force) => {
    const t = mysql(cloud);
    const instance = `deleted:${t.addressOf(t.machineId)}`;
    const { plan, result, vanished } = await t.run({ ...WITH_MACHINE, force });
    expect(result.stuck).toEqual([]);
    expect(waitsFor(plan, instance, `deleted:${k8s("pod/db/mysql-0")}`)).toBe(true);
    expect(waitsFor(plan, `deleted:${k8s("node/worker")}`, instance)).toBe(true);
    expect(deletedBy(plan)).toEqual(expect.arrayContaining(vanished));
    expect(t.infrastructure.machineState(t.machineId)).toBe("gone");
    expect(t.infrastructure.attachedTo(t.claim.diskId)).toBeDefined();
    expect([t.cluster.harm, t.refusedCalls()]).toEqual([[], []]);
  });

  it("is finished by the same request after a kill that left the Node without its machine", async () => {
    const t = mysql(cloud);
    const stop = new AbortController();
    const onEvent = (event: any) => event.type === "step-done" && event.address === instance && stop.abort();
    const instance = t.addressOf(t.machineId);
    await t.run(WITH_MACHINE, { signal: stop.signal, onEvent });
    t.journals.texts.clear();
    expect((await t.plan(WITH_MACHINE)).blockers).toEqual([]);
    await t.clock.advance(120_000);
    expect(t.cluster.get("nodes", "worker")).toBeDefined();
    expect((await t.run(WITH_MACHINE)).result.outcome).toBe("done");
    expect(t.cluster.get("nodes", "worker")).toBeUndefined();
  });

  it.each([WORKER, WITH_MACHINE])("that is unreachable is seen stopped before anything else (%j)", async (request) => {
    const t = deadMysql(cloud);
    const states = new Set<string>();
    t.world.wire.faults = ({ cloud, write }) =>
      void (write && cloud === "kubernetes" && states.add(t.infrastructure.machineState(t.machineId)));
    const { result } = await t.run(request);
    expect([result.outcome, [...states][0], t.cluster.harm]).toEqual(["done", "stopped", []]);
    expect(t.cluster.get("nodes", "worker")).toBeUndefined();
    expect(t.infrastructure.machineState(t.machineId)).toBe(request === WORKER ? "stopped" : "gone");
    expect(result.durationMs).toBeLessThan(300_000);
  });

  it("that came back after the plan is not powered off", async () => {
    const t = deadMysql(cloud);
    const plan = await t.plan(WORKER);
    t.cluster.reviveKubelet("worker");
    expect(codes((await t.apply(plan)).stuck)).toEqual(["node-came-back"]);
    expect(t.writes()).toEqual([]);
  });

  it("is refused when its machine is not in the account, or the cloud cannot be read", async () => {
    const t = deadMysql(cloud);
    t.cluster.edit("nodes", "worker", ({ spec }) => {
      spec!.providerID = spec!.providerID!.replace(/.{6}$/, "abcdef");
    });
    for (const each of [t, deadMysql(cloud, { cloudAccess: false })]) {
      const plan = await each.plan(WORKER);
      expect(codes(plan.blockers)).toEqual(["not-fenced"]);
      await expect(each.apply(plan)).rejects.toThrow(/--assume-fenced/);
      expect(each.writes()).toEqual([]);
    }
  });
});

describe("fencing", () => {
  function program(script: string) {
    const dir = mkdtempSync(join(tmpdir(), "teardown-fence-"));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const path = join(dir, "power off; $(now)");
    writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o700 });
    return path;
  }

  it("does not take a Nova server that vanished for one that stopped", async () => {
    const t = deadMysql("openstack");
    const plan = await t.plan(WORKER);
    t.infrastructure.deleteMachine(t.machineId);
    await t.clock.advance(40_000);
    expect(codes((await t.apply(plan)).stuck)).toEqual(["not-fenced"]);
    expect(t.writes()).toEqual([]);
  });

  it("does not stop a machine that has registered again under another name", async () => {
    const t = clusterOn("aws");
    const { machineId } = t.add.node("worker");
    t.cluster.makeUnreachable("worker");
    t.add.node("renamed", { machine: machineId });
    expect(codes((await t.plan(WORKER)).blockers)).toEqual(["machine-shared"]);
  });

  it("runs the user's program with the node's name and no shell", async () => {
    const t = deadMysql();
    t.cluster.powerOff("worker");
    const fenceCommand = program('echo "$#:$1" >> "$0.log"');
    const plan = await t.plan({ ...WORKER, fenceCommand });
    expect(() => readFileSync(`${fenceCommand}.log`)).toThrow();
    expect((await t.apply(plan)).outcome).toBe("done");
    expect(readFileSync(`${fenceCommand}.log`, "utf8")).toBe("1:worker\n");
  });

  it.each(["exit 3", undefined])("changes nothing when the program fails or is missing (%s)", async (script) => {
    const t = deadMysql();
    const { result } = await t.run({ ...WORKER, fenceCommand: script ? program(script) : `${program("")}.none` });
    expect([codes(result.stuck), t.writes()]).toEqual([["fence-failed"], []]);
  });

  it("takes the user's word only when it is given", async () => {
    const t = deadMysql();
    t.cluster.powerOff("worker");
    expect(codes((await t.plan({ ...WORKER, force: true })).blockers)).toEqual(["not-fenced"]);
    const { plan, result } = await t.run({ ...WORKER, assumeFenced: true });
    expect([result.outcome, codes(plan.warnings)]).toEqual(["done", ["assumed-fenced", "disk-detached"]]);
    expect(result.durationMs).toBeLessThan(40_000);
  });
});
