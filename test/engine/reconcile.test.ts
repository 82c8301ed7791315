import { describe, expect, it } from "vitest";
import { CloudError, type ReconcileState, type Teardown, type TeardownRequest } from "../../src/index.ts";
import { sleep } from "../../src/model/clock.ts";
import { at, machine, part, Toy, uses } from "./toy.ts";

async function converge(toy: Toy, request: TeardownRequest, engine: () => Teardown, lose = -1) {
  let stored: string | undefined;
  for (let call = 0; call < 200; call++) {
    const began = toy.clock.now();
    const result = await engine().reconcile(request, stored && JSON.parse(stored));
    expect(toy.clock.now() - began).toBeLessThan(500);
    if (call !== lose) stored = JSON.stringify(result.state);
    if (result.done) return call;
    await sleep(toy.clock, result.requeueAfterMs);
  }
  throw new Error("it never finished");
}

describe("reconcile", () => {
  const request = { targets: [at("vm")] };
  const once = (toy: Toy, asked: TeardownRequest, state?: ReconcileState) =>
    toy.clock.run(toy.engine().reconcile(asked, state));

  it("only plans until it is handed its state back", async () => {
    const toy = machine();
    expect(await once(toy, request)).toMatchObject({ done: false, status: { reason: "Planned" } });
    expect(toy.calls).toEqual([]);
  });

  it.each([-1, 0, 1, 2, 3])("finishes from JSON alone, with a new engine each time, losing state %i", async (lose) => {
    const toy = machine();
    toy.things.get("vm")!.takesMs = 2500;
    toy.beforeWrite = (what) => what.startsWith("mark") && Promise.reject(new CloudError("forbidden", "no tags"));
    await toy.clock.run(converge(toy, request, () => toy.engine(), lose));
    expect(toy.left).toBe("disk");
  });

  it("plans again, and does not act, when the request changes", async () => {
    const toy = machine();
    const { state } = await once(toy, request);
    const changed = await once(toy, { ...request, keep: [at("port")] }, state);
    expect([changed.status.reason, changed.state?.planId === state?.planId, toy.calls]).toEqual(["Planned", false, []]);
  });

  it("reports a blocker, and goes on once it has gone", async () => {
    const toy = new Toy("vm user", [uses("user", "vm")]);
    const blocked = await once(toy, request);
    expect(blocked.status).toMatchObject({ reason: "Blocked", message: expect.stringContaining(at("user")) });
    toy.things.delete("user");
    expect((await once(toy, request, blocked.state)).status.reason).toBe("Planned");
  });

  it("costs 100 machines about the reads of one", async () => {
    const readsFor = async (count: number) => {
      const vms = Array.from({ length: count }, (_, index) => `vm${index}`);
      const things = vms.flatMap((vm) => [
        [vm, { takesMs: 5000 }],
        [`${vm}-port`, {}],
      ]);
      const toy = new Toy(
        Object.fromEntries(things),
        vms.map((vm) => part(`${vm}-port`, vm, "after")),
      );
      const engine = toy.engine();
      await toy.clock.run(Promise.all(vms.map((vm) => converge(toy, { targets: [at(vm)] }, () => engine))));
      expect(toy.left).toBe("");
      return toy.reads;
    };
    expect(await readsFor(100)).toBeLessThanOrEqual(1.5 * (await readsFor(1)));
  });
});
