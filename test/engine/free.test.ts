import { describe, expect, it } from "vitest";
import { deleted, type Fact, type Provider, sleep } from "../../src/model/index.ts";
import { at, Toy } from "./toy.ts";

const FREE = { action: "free" } as const;
const HOLD = { code: "waiting", reason: "its image cannot be pulled", remedy: "mend the image" };
const waits = (id: string, on: string): Fact => ({
  type: "waits",
  address: at(id),
  on: at(on),
  reason: `${on} has it`,
});
const emptied = { address: at("node"), goal: "emptied" };

/** A pod waits for a link, which a dead node holds with an older pod. */
function deadNode() {
  const diagnosis = { trouble: "broken", evidence: "it is dead", cure: "emptied" } as const;
  const toy = new Toy({ pod: {}, link: {}, old: {}, machine: {}, node: { diagnosis } }, [
    waits("pod", "link"),
    waits("link", "node"),
    { type: "wants", user: at("old"), used: at("node"), reason: "it runs there" },
    { type: "requires", step: emptied, first: deleted(at("old")), reason: "it runs there" },
    { type: "requires", step: emptied, first: { address: at("machine"), goal: "stopped" }, reason: "it may write" },
    {
      type: "order",
      step: deleted(at("old")),
      first: { address: at("machine"), goal: "stopped" },
      reason: "it may write",
    },
  ]);
  toy.movedOn = () => (toy.things.has("old") ? { state: "held", hold: HOLD } : { state: "reached" });
  return toy;
}

it("cures the root cause, deletes no target, and ends when the target has moved on", async () => {
  const toy = deadNode();
  const movesOnAt = toy.clock.now() + 90_000;
  toy.movedOn = () => ({ state: toy.clock.now() < movesOnAt ? "moving" : "reached" });
  const result = await toy.clock.run(toy.engine().free({ targets: [at("pod")] }));
  expect([result.outcome, toy.writes]).toEqual(["done", ["stopped machine", "delete old", "emptied node"]]);
  expect([toy.left, toy.clock.now() >= movesOnAt]).toEqual(["link machine node pod", true]);
});

it("has nothing to do when nothing is stuck", async () => {
  expect(await new Toy("pod link", [waits("pod", "link")]).plan("pod", FREE)).toMatchObject({
    steps: [],
    blockers: [],
  });
});

it("says what the target still waits for when the cure did not help", async () => {
  const toy = deadNode();
  toy.movedOn = () => ({ state: "held", hold: HOLD });
  expect(await toy.run("pod", FREE)).toMatchObject({ outcome: "left", stuck: [{ goal: "freed", ...HOLD }] });
});

it("finishes under reconcile too", async () => {
  const toy = deadNode();
  let last: any;
  for (; !last?.done; await toy.clock.advance(last.requeueAfterMs ?? 0)) {
    const state = JSON.parse(JSON.stringify(last?.state ?? null));
    last = await toy.clock.run(toy.engine().reconcile({ targets: [at("pod")], ...FREE }, state));
  }
  expect(toy.left).toBe("link machine node pod");
});

const OBSTACLES: Record<string, [code: string, change: (toy: Toy) => unknown]> = {
  "a protected pod on the node": ["protected", (toy) => (toy.things.get("old")!.tags = { "teardown-protect": "" })],
  "a protected bystander that needs the node": [
    "protected|needed-by-kept",
    (toy) => {
      toy.things.set("daemon", { tags: { "teardown-protect": "" } });
      toy.state({ type: "wants", user: at("daemon"), used: at("node"), reason: "it runs there" });
    },
  ],
  "a lock": ["locked", (toy) => toy.state({ type: "lock", address: at("node"), reason: "it runs etcd" })],
  "a blocker": ["waiting", (toy) => toy.state({ type: "blocks", address: at("node"), ...HOLD })],
};

describe.each(Object.entries(OBSTACLES))("%s", (_, [code, change]) => {
  it("blocks a cure as it would a deletion", async () => {
    const toy = deadNode();
    change(toy);
    expect((await toy.plan("pod", FREE)).blockers.map((each) => each.code).join()).toMatch(new RegExp(code));
  });

  it("stops the whole cure if it comes after the plan", async () => {
    const toy = deadNode();
    const plan = await toy.plan("pod", FREE);
    change(toy);
    expect([(await toy.apply(plan)).outcome, toy.writes]).toEqual(["left", []]);
  });
});

it("names a cause that it may not remove, even beside one that it may", async () => {
  const toy = deadNode();
  toy.things.set("widget", { leaving: true });
  toy.state(waits("pod", "widget"));
  toy.deleted = { observe: ({ id }) => (id === "widget" ? { state: "held", hold: HOLD } : { state: "ready" }) };
  expect((await toy.plan("pod", FREE)).blockers).toMatchObject([{ address: at("widget"), ...HOLD }]);
});

it.each([{ cascade: true }, { include: ["data" as const] }, { stale: true }])("refuses %o", async (more) => {
  await expect(deadNode().plan("pod", { ...FREE, ...more })).rejects.toThrow(/has no effect/);
});

it("has one timeout for planning and applying together", async () => {
  const toy = deadNode();
  toy.movedOn = () => ({ state: "moving" });
  const startedAt = toy.clock.now();
  const provider = toy.provider();
  const connect: Provider["connect"] = (...args) => sleep(toy.clock, 20_000).then(() => provider.connect(...args));
  const engine = toy.engine({ providers: [{ ...provider, connect }] });
  const { outcome } = await toy.clock.run(engine.free({ targets: [at("pod")] }, { timeoutMs: 60_000 }));
  expect([outcome, toy.clock.now() - startedAt]).toEqual(["left", 60_000]);
});
