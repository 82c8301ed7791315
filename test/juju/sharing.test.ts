// What Juju removes with the last of several things.

import { expect, test } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { at, emptyJuju } from "./support.ts";

function shop() {
  const lab = emptyJuju();
  const model = lab.juju.addModel("maas", "shop");
  model.deploy("db");
  const { plan, run, clock, addresses } = lab.engine();
  /** Also checks that Juju removes nothing more afterwards. */
  async function removes(...targets: string[]) {
    const before = addresses();
    const { plan: made, result } = await run({ targets });
    await clock.advance(600_000);
    expect(result.stuck).toEqual([]);
    expect(before.filter((address) => !addresses().includes(address))).toEqual(deletedBy(made));
    return deletedBy(made);
  }
  return { model, removes, blockers: async (...targets: string[]) => (await plan({ targets })).blockers };
}

test("a shared machine stays with one application, and must be named to go with both", async () => {
  const { model, removes, blockers } = shop();
  for (const name of ["web", "cache"]) model.deploy(name, { to: "0" });
  expect(await removes(at("application", "db"))).not.toContain(at("machine", 0));
  const rest = [at("application", "web"), at("application", "cache")];
  expect(await blockers(...rest)).toMatchObject([{ code: "goes-with-the-last", heldBy: at("machine", 0) }]);
  expect(await removes(...rest, at("machine", 0))).toContain(at("machine", 0));
});

test("so must a host whose unit and container both go", async () => {
  const { model, blockers } = shop();
  model.deploy("web", { to: model.addMachine("0").id });
  expect(await blockers(at("application", "db"))).toEqual([]);
  expect(await blockers(at("application", "db"), at("application", "web"))).toMatchObject([
    { heldBy: at("machine", 0) },
  ]);
});

test("a subordinate with several relations to its principal goes only with the last", async () => {
  const { model, removes, blockers } = shop();
  model.deploy("logs", { subordinate: true });
  const [first, ...rest] = [0, 1, 2].map(() => at("relation", model.relate("logs", "db").id));
  expect(await removes(first!)).toEqual([first]);
  expect((await blockers(...rest))[0]!.remedy).toContain(`Name ${at("unit", "logs/0")} too`);
  expect(await removes(...rest, at("unit", "logs/0"))).toHaveLength(3);
});
