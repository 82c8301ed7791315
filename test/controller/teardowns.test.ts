import { expect, it } from "vitest";
import { operatorSandbox } from "./sandbox.ts";

const targets = ["openstack:server/worker"];
const WHOLE = ["worker", "worker-port-0", "worker-port-1", "worker-trunk"];

function withWorker() {
  const box = operatorSandbox();
  return { ...box, worker: box.cloud.build.machine("worker") };
}

it("deletes what a Teardown names, once, and says so", async () => {
  const box = withWorker();
  box.cloud.build.machine("other");
  const teardown = box.teardown("one", { targets });
  box.start();
  await box.until(() => teardown.status.completedAt);
  expect([box.left("worker"), box.left("other").length]).toEqual([[], 4]);
  expect(teardown.status).toMatchObject({ phase: "Done", stepsDone: teardown.status.steps });
  expect(teardown.status.conditions).toMatchObject([{ type: "Complete", status: "True" }, { status: "False" }]);
  expect(box.events().sort()).toEqual(["one Deleting", "one Done", "one Planned"]);

  box.cloud.build.machine("worker");
  teardown.set({ maxDeletions: 50 });
  await box.wait(30);
  expect(box.left("worker")).toEqual(WHOLE);
});

it("selects by selector, expiry and exception, in every cloud that is allowed", async () => {
  const box = operatorSandbox();
  const all = { old: {}, extended: { expires: "2031-01-01" }, saved: { keep: "true" }, other: { env: "prod" } };
  for (const [name, tags] of Object.entries(all))
    box.cloud.build.server({ name, tags: { env: "ci", expires: "2029-12-01", ...tags } });
  const teardown = box.teardown("previews", {
    targets: ["openstack@*"],
    selectors: ["env=ci"],
    expired: "expires",
    except: ["keep"],
  });
  box.start({ allow: ["openstack@*"] });
  await box.until(() => teardown.status.completedAt);
  expect(Object.keys(all).filter((name) => box.left(name).length > 0)).toEqual(["extended", "saved", "other"]);
});

it.each([
  [[], "Refused", "running", "worker"],
  [["free"], "Done", "stopped", "spare"],
] as const)("frees a pod only if that is permitted (%j)", async (permit, phase, machine, home) => {
  const box = operatorSandbox(undefined, "aws");
  const { add } = box.cluster;
  const { machineId } = add.node("worker");
  add.pod("db/mysql-0", { node: "worker", claims: [add.claim("db/data").key], controller: "StatefulSet" });
  add.node("spare");
  box.cluster.makeUnreachable("worker");
  const teardown = box.teardown("unstick", { action: "free", targets: ["kubernetes:pod/db/mysql-0"] });
  box.start({ allow: ["kubernetes", "aws"], permit });
  await box.until(() => teardown.status.phase === phase);
  if (phase === "Refused") expect(teardown.status.message).toContain("--permit free");
  const { spec, status } = box.cluster.get("pods", "db/mysql-0")!;
  expect([box.account.infrastructure.machineState(machineId!), spec!.nodeName, status!.phase]).toEqual([
    machine,
    home,
    "Running",
  ]);
  expect([box.cluster.list("nodes").length, box.cluster.harm]).toEqual([2, []]);
});

it("changes nothing while it cannot store the plan", async () => {
  const box = withWorker();
  box.cluster.denies(({ verb, resource }) => verb === "update" && resource.startsWith("teardowns"));
  const teardown = box.teardown("one", { targets });
  box.start();
  await box.wait(40);
  expect(box.changes()).toEqual([]);
  box.cluster.denies(undefined);
  await box.until(() => teardown.status.completedAt);
});

it("runs only the approved plan, and asks again when the plan changes", async () => {
  const box = withWorker();
  const teardown = box.teardown("one", { targets });
  box.start({ requireApproval: true });
  await box.until(() => teardown.status.phase === "AwaitingApproval");
  const first = teardown.status.planId;
  expect(teardown.status.plan.steps).toContainEqual(expect.objectContaining({ goal: "deleted", name: "worker" }));
  teardown.set({ approvedPlan: first, include: ["volumes"] });
  await box.wait(30);
  expect([teardown.status.phase, box.changes()]).toEqual(["AwaitingApproval", []]);
  teardown.set({ approvedPlan: teardown.status.planId });
  await box.until(() => teardown.status.completedAt);
  expect(box.cloud.state.volumes.get(box.worker.volume.id)).toBeUndefined();
});

it("waits for its time, and then deletes what is there by then", async () => {
  const box = withWorker();
  const due = box.clock.now() + 400_000;
  const teardown = box.teardown("one", { targets, notBefore: new Date(due).toISOString() });
  box.start();
  await box.until(() => teardown.status.phase === "Scheduled");
  box.cloud.build.trunk(box.worker.ports[1], { name: "worker-late" });
  await box.until(() => teardown.status.completedAt);
  expect(box.changes()[0]!.at).toBeGreaterThanOrEqual(due);
  expect(box.left("worker")).toEqual([]);
});

it("stops when the Teardown is deleted", async () => {
  const box = withWorker();
  const teardown = box.teardown("one", { targets });
  box.start();
  await box.until(() => teardown.status.phase === "Deleting");
  teardown.remove();
  await box.wait(120);
  expect(box.left("worker-port")).toHaveLength(2);
});

it("refuses, before any change, what an object may not ask", async () => {
  const box = withWorker();
  box.cluster.add.node("node", { machine: false });
  const cases: [object, string, RegExp][] = [
    [{ targets: ["aws@us-east-1:instance/i-0123456789abcdef0"] }, "Refused", /--allow aws@us-east-1/],
    [{ targets: ["openstack@other:server/worker"] }, "Refused", /--allow openstack@other/],
    [{ targets: ["kubernetes:node/node"] }, "Refused", /--allow kubernetes@sandbox/],
    [{ targets, forceAfter: "1s" }, "Refused", /--permit force/],
    [{ targets, assumeFenced: true }, "Refused", /--permit assumeFenced/],
    [{ targets, fenceCommand: "true" }, "Invalid", /runs no command/],
    [{ targets, kept: ["openstack:port/worker-port-0"] }, "Invalid", /Did you mean "keep"/],
    [{ targets, notBefore: "tomorrow" }, "Invalid", /not a time/],
    [{ targets, maxDeletions: 1 }, "Blocked", /the limit is 1/],
  ];
  const made = cases.map(([spec], index) => box.teardown(`case-${index}`, spec));
  const damaged = box.teardown("damaged", { targets });
  damaged.edit((draft) => Object.assign(draft, { status: { startedAt: "2029-12-31T00:00:00Z", state: "AAAA" } }));
  box.start();
  await box.wait(20);
  for (const [index, [, phase, message]] of cases.entries()) {
    const stalled = [{ status: "False" }, { type: "Stalled", status: "True" }];
    expect(made[index]!.status).toMatchObject({ phase, message: expect.stringMatching(message), conditions: stalled });
  }
  expect(damaged.status.message).toMatch(/damaged/);
  expect(box.changes()).toEqual([]);
  expect(box.world.wire.log.filter((call) => call.cloud === "aws")).toEqual([]);
});

it("refuses an account that the configuration does not list", async () => {
  const box = withWorker();
  const teardown = box.teardown("one", { targets });
  box.start({ guards: { allow: { openstack: ["another-project"] } } });
  await box.until(() => teardown.status.phase);
  expect([teardown.status.phase, box.changes()]).toEqual(["Refused", []]);
});

it("sees new objects after its watch has expired", async () => {
  const box = withWorker();
  const replica = box.start();
  await box.wait(3);
  replica.cutOff = ({ url }) => url.includes("/teardowns");
  box.cluster.closeWatches();
  const teardown = box.teardown("one", { targets });
  await box.wait(3);
  box.cluster.compact();
  replica.cutOff = () => false;
  await box.until(() => teardown.status.completedAt);
});

it("says that a target does not exist, and asks again if it appears before the approval", async () => {
  const box = operatorSandbox();
  const teardown = box.teardown("one", { targets, requireApproval: true });
  box.start();
  await box.until(() => teardown.status.planId);
  const { planId, plan, message } = teardown.status;
  expect([plan.notFound, message]).toMatchObject([[{ target: targets[0] }], expect.stringContaining("was not found")]);
  box.cloud.build.machine("worker");
  teardown.set({ approvedPlan: planId });
  await box.wait(20);
  expect([teardown.status.phase, box.left("worker")]).toEqual(["AwaitingApproval", WHOLE]);
  expect(teardown.status).toMatchObject({ targets: targets[0], deleted: 0, plan: { notFound: [] } });
});

it.each(["deleted", "edited"])("stops in the middle of a pass when the Teardown is %s", async (what) => {
  const box = withWorker();
  const teardown = box.teardown("one", { targets });
  box.start();
  await box.until(() => teardown.status.startedAt);
  let calls = 0;
  box.world.wire.faults = ({ cloud }) => {
    if (cloud !== "openstack" || calls++ > 0) return undefined;
    if (what === "deleted") teardown.remove();
    else teardown.set({ requireApproval: true });
    return undefined;
  };
  await box.wait(30);
  expect([calls > 0, box.changes()]).toEqual([true, []]);
});

it("plans a new Teardown at once while another's cloud hangs", async () => {
  const box = withWorker();
  box.world.wire.faults = ({ cloud }) => (cloud === "aws" ? "hang" : undefined);
  box.teardown("silent", { targets: ["aws@eu-west-1:instance/i-0123456789abcdef0"] });
  box.start();
  await box.wait(3);
  const teardown = box.teardown("one", { targets });
  await box.wait(4);
  expect(teardown.status.planId).toBeDefined();
});
