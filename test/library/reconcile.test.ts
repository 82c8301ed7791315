import { describe, expect, it } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { connectInProcess, OpenStackSandbox } from "../../sandbox/index.ts";
import { createTeardown, type Reconciled, type Teardown, type TeardownRequest } from "../../src/index.ts";
import type { ReconcileOptions } from "../../src/model/api.ts";
import { sleep } from "../../src/model/clock.ts";
import { at, machine, Toy } from "../engine/toy.ts";
import { clusterOn, k8s } from "../kubernetes/support.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

/** Calls until it is done or stuck, and checks that each call keeps to its deadline. */
async function drive(
  clock: Toy["clock"],
  engine: () => Teardown,
  request: TeardownRequest,
  options: ReconcileOptions,
  stored?: Reconciled["state"],
) {
  const results: Reconciled[] = [];
  while (results.length < 60) {
    const began = clock.now();
    const result = await clock.run(engine().reconcile(request, results.at(-1)?.state ?? stored, options));
    expect(clock.now() - began).toBeLessThanOrEqual(options.timeoutMs ?? Number.POSITIVE_INFINITY);
    results.push(result);
    if (result.done || result.status.reason === "Stuck") break;
    await clock.advance(result.requeueAfterMs);
  }
  return results;
}

describe("a deadline", () => {
  it("ends a call in which a change hangs, and keeps what was done until then", async () => {
    const toy = new Toy("quick slow");
    let hangs = 1;
    toy.beforeWrite = (what) => what.includes("slow") && hangs-- > 0 && sleep(toy.clock, 25_000);
    const request = { targets: [at("quick"), at("slow")] };
    const results = await drive(toy.clock, () => toy.engine(), request, { timeoutMs: 3000 });
    expect(results[1]!.status).toMatchObject({ reason: "Deleting" });
    expect(Object.values(results[1]!.state!.progress)).toMatchObject([{ attempts: 1 }, { attempts: 1 }]);
    expect([results.at(-1)!.done, toy.left]).toEqual([true, ""]);
  });

  it("ends a call whose cloud does not answer, as a status", async () => {
    const t = clusterOn("aws");
    t.world.wire.faults = () => "hang";
    const began = t.clock.now();
    const request = { targets: ["aws:instance/i-0123456789abcdef0"] };
    const { status } = await t.clock.run(t.teardown.reconcile(request, null, { timeoutMs: 2000 }));
    expect([status.reason, t.clock.now() - began]).toEqual(["CloudError", 2000]);
  });
});

describe("a cloud that is configured but out of reach", () => {
  function withNamespace() {
    const t = clusterOn("aws");
    t.add.node("worker");
    t.add.pod("shop/web", { node: "worker" });
    return { ...t, request: { targets: [k8s("namespace/shop")] } };
  }

  it("holds up no namespace when it refuses connections, even with a new engine for each call", async () => {
    const t = withNamespace();
    const { transport } = connectInProcess(t.world, [t.cluster]);
    const outside = { ...connectInProcess(t.world, [t.cluster, t.cloud!]), transport };
    const engine = () => createTeardown({ providers: [kubernetes(), aws()], ...outside });
    expect((await drive(t.clock, engine, t.request, {})).at(-1)!.done).toBe(true);
    expect(t.cluster.get("namespaces", "shop")).toBeUndefined();
  });

  it.each(["hang", "server-error"] as const)("holds one up only at first when each call is a %s", async (fault) => {
    const t = withNamespace();
    t.world.wire.faults = ({ cloud }) => (cloud === "aws" ? fault : undefined);
    const results = await drive(t.clock, () => t.teardown, t.request, { timeoutMs: 10_000 });
    expect([results[0]!.status.reason, results.at(-1)!.done]).toEqual(["CloudError", true]);
  });

  it("holds up no namespace that was planned while it still answered", async () => {
    const t = withNamespace();
    const { state } = await t.clock.run(t.teardown.reconcile(t.request));
    const { transport } = connectInProcess(t.world, [t.cluster]);
    const outside = { ...connectInProcess(t.world, [t.cluster, t.cloud!]), transport };
    const restarted = createTeardown({ providers: [kubernetes(), aws()], ...outside });
    expect((await drive(t.clock, () => restarted, t.request, {}, state)).at(-1)!.done).toBe(true);
  });

  it("holds up a namespace whose disk it has", async () => {
    const t = withNamespace();
    t.add.claim("shop/data");
    t.world.wire.faults = ({ cloud }) => (cloud === "aws" ? "server-error" : undefined);
    const results = await drive(t.clock, () => t.teardown, t.request, {});
    expect([results.at(-1)!.status.reason, t.writes()]).toEqual(["CloudError", []]);
  });

  it("still keeps a node whose machine it cannot see", async () => {
    const t = withNamespace();
    t.cluster.makeUnreachable("worker");
    t.world.wire.faults = ({ cloud }) => (cloud === "aws" ? "server-error" : undefined);
    const results = await drive(t.clock, () => t.teardown, { targets: [k8s("node/worker")], force: true }, {});
    expect([results.at(-1)!.done, t.cluster.list("nodes").length]).toEqual([false, 1]);
  });
});

it("does not end beside a target that has appeared since the plan", async () => {
  const toy = new Toy("other");
  const request = { targets: [at("vm"), at("other")] };
  let result = await toy.clock.run(toy.engine().reconcile(request));
  toy.things.set("vm", {});
  for (let call = 0; call < 5; call++) result = await toy.clock.run(toy.engine().reconcile(request, result.state));
  expect([result.status.stuck, toy.left]).toMatchObject([[{ address: at("vm"), code: "newcomer" }], "vm"]);
});

it("starts no step that is withheld, nor any that waits for it", async () => {
  const toy = machine();
  const withhold: ReconcileOptions["withhold"] = ({ id }) => id === `deleted:${at("vm")}`;
  const before = toy.left;
  const results = await drive(toy.clock, () => toy.engine(), { targets: [at("vm")] }, { withhold });
  expect([results.at(-1)!.status.reason, toy.left]).toEqual(["Deleting", before]);
  expect(toy.calls.length).toBeGreaterThan(0);
});

it("begins no more steps once the rate limit is used up, so that a call's work does not grow with the plan", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  for (let count = 0; count < 600; count++) cloud.build.volume({ tags: { job: "large" } });
  const { teardown, clock } = engineOn(world, [cloud], [openstack()], { apiShare: 0.05 });
  const request = { targets: ["openstack:volume"], tags: { job: "large" } };
  const planned = await clock.run(teardown.reconcile(request));
  const { state, status } = await clock.run(teardown.reconcile(request, planned.state));
  expect([status.reason, status.steps]).toEqual(["Deleting", 600]);
  expect(Object.keys(state!.progress).length).toBeLessThan(200);
});
