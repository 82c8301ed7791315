// Juju 4 gives these refusals no code, so only their words tell them from a failure for good.
import { expect, test } from "vitest";
import type { ModelBuilder } from "../../sandbox/juju/index.ts";
import { emptyJuju } from "./support.ts";

// The engine tries once more even after a failure for good.
const REFUSALS = 3;

/** `change` comes between the check and each of the first removals, and what it returns comes after the reply. */
async function raced(target: string, action: string, change: (model: ModelBuilder) => () => unknown) {
  const { juju, engine, world } = emptyJuju({ version: "4.0.12" });
  const model = juju.addModel("maas", "shop");
  model.addMachine();
  model.deploy("db", { storageGiB: 1 });
  model.state.storage.get("data/0")!.unit = undefined;
  let undo: (() => unknown) | undefined;
  const replies: string[] = [];
  world.wire.faults = (call) => {
    if (call.action === action && replies.length < REFUSALS) undo = change(model);
    return undefined;
  };
  juju.onExchange = ({ type, request }, { response }) => {
    if (`${type}.${request}` === action && replies.push(JSON.stringify(response)) <= REFUSALS) undo?.();
  };
  const { result } = await engine().run({ targets: [target] });
  return { outcome: result.outcome, replies };
}

const MACHINE = ["juju@maas:machine/admin/shop/0", "MachineManager.DestroyMachineWithParams"] as const;

test("storage that is still attached is asked for again", async () => {
  const { outcome, replies } = await raced("juju@maas:storage/admin/shop/data/0", "Storage.Remove", ({ state }) => {
    const storage = Object.assign(state.storage.get("data/0")!, { unit: "db/0" as string | undefined });
    return () => (storage.unit = undefined);
  });
  expect([outcome, replies.length, replies[0]]).toEqual([
    "done",
    REFUSALS + 1,
    expect.stringContaining("still attached"),
  ]);
});

test.each([
  ["units", (model: ModelBuilder) => model.addUnit("db", { to: "0" }).name],
  ["containers", (model: ModelBuilder) => model.addMachine("0").id],
])("a machine that has %s for a moment is asked for again", async (what, add) => {
  const { outcome, replies } = await raced(...MACHINE, (model) => {
    const name = add(model);
    return () => model.state.units.delete(name) || model.state.machines.delete(name);
  });
  expect([outcome, replies.length, replies[0]]).toEqual([
    "done",
    REFUSALS + 1,
    expect.stringContaining(`machine has ${what}`),
  ]);
});

test("a machine that has just gone is no failure", async () => {
  const { outcome, replies } = await raced(...MACHINE, ({ state }) => {
    state.machines.delete("0");
    return () => {};
  });
  expect([outcome, replies]).toEqual(["done", [expect.stringContaining("machine not found")]]);
});
