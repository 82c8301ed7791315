import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parsePlan } from "../../src/model/plan-schema.ts";
import { at, attachment, extra, ids, machine, machineFacts, part, Toy, uses } from "./toy.ts";

const PROTECTED = { tags: { "teardown-protect": "" } };
const BLUE = { tags: { team: "blue" } };
const byTag = (toy: Toy, more = {}) => toy.plan(["toy"], { ...BLUE, ...more });

describe("what a target takes with it", () => {
  it("deletes parts, cuts links and keeps data", async () => {
    const toy = machine();
    const plan = await toy.plan("vm");
    expect(ids(plan)).toBe("vm link port");
    expect(plan.kept.map(({ address }) => address)).toEqual([at("disk")]);
    expect(plan.steps.find(({ address }) => address === at("link"))?.changes).toEqual([at("disk")]);
    expect(toy.calls).toEqual([]);
  });

  it("takes data with --include, after its link", async () => {
    expect(ids(await machine().plan("vm", { include: ["volumes"] }))).toBe("vm link port disk");
  });

  it("spares an included disk that another machine uses", async () => {
    const toy = new Toy("vm port disk link other second", [
      ...machineFacts(),
      ...attachment("second", "disk", "other"),
    ]);
    const plan = await toy.plan("vm", { include: ["volumes"] });
    expect([ids(plan), plan.blockers, plan.kept[0]?.reason]).toEqual([
      "vm link port",
      [],
      expect.stringContaining("other"),
    ]);
  });

  it("detaches a disk in use with a warning if named, and blocks if a filter chose it", async () => {
    const toy = new Toy({ vm: {}, port: {}, disk: BLUE, link: {} }, machineFacts());
    const named = await toy.plan("disk");
    expect([ids(named), named.warnings[0]?.code, named.blockers]).toEqual(["link disk", "detached-while-in-use", []]);
    expect((await byTag(toy)).blockers).toMatchObject([{ address: at("disk"), heldBy: at("vm") }]);
  });

  it("blocks on a user that stays, unless --cascade or the filter takes it", async () => {
    const toy = new Toy({ net: {}, vm: BLUE }, [uses("vm", "net")]);
    expect((await toy.plan("net")).blockers).toMatchObject([
      { heldBy: at("vm"), remedy: expect.stringContaining("--cascade") },
    ]);
    expect(ids(await toy.plan("net", { cascade: true }))).toBe("vm net");
    expect(ids(await toy.plan("net", BLUE))).toBe("vm net");
    expect(ids(await toy.plan("vm"))).toBe("vm");
  });

  it("keeps what a protected resource needs, and lets the rest of a filter go", async () => {
    const toy = new Toy({ vpc: BLUE, used: {}, empty: {}, vm: PROTECTED }, [
      part("used", "vpc", "before"),
      part("empty", "vpc", "before"),
      uses("vm", "used"),
    ]);
    const plan = await byTag(toy, { cascade: true });
    expect([ids(plan), plan.blockers, plan.kept.map(({ address }) => address)]).toEqual([
      "empty",
      [],
      [at("used"), at("vpc")],
    ]);
    expect((await toy.plan("vpc", { cascade: true })).blockers).toMatchObject([
      { code: "needed-by-kept", heldBy: at("vm") },
    ]);
  });

  it("protects the parts of a protected owner", async () => {
    const toy = new Toy({ vm: PROTECTED, port: {} }, [part("port", "vm", "after")]);
    expect((await toy.plan("port", { force: true, unlock: true, cascade: true })).blockers).toMatchObject([
      { code: "protected" },
    ]);
  });

  it("saves a kept part from the cloud's own deletion, or else keeps its owner", async () => {
    const preservable = new Toy("vm root", [part("root", "vm", "after", { implicit: true, preservable: true })]);
    await preservable.run("vm", { keep: [at("root")] });
    expect([preservable.writes, preservable.left]).toEqual([["preserved root", "delete vm"], "root"]);
    const bound = new Toy("vm root", [part("root", "vm", "after", { implicit: true })]);
    expect((await bound.plan("vm", { keep: [at("root")] })).blockers).toMatchObject([{ address: at("vm") }]);
  });

  it("lifts a lock only with --unlock, as a step", async () => {
    const toy = new Toy("vm", [{ type: "lock", address: at("vm"), reason: "locked" }]);
    expect((await toy.plan("vm")).blockers).toMatchObject([{ code: "locked" }]);
    await toy.run("vm", { unlock: true });
    expect(toy.writes).toEqual(["unlocked vm", "delete vm"]);
  });

  it("blocks past --max-deletions", async () => {
    expect((await machine().plan("vm", { maxDeletions: 2 })).blockers).toMatchObject([{ code: "too-many-deletions" }]);
    expect((await machine().plan("vm", { maxDeletions: 3 })).blockers).toEqual([]);
  });
});

describe("targets", () => {
  it("takes a unique name, and lists the matches of an ambiguous one", async () => {
    const toy = new Toy({ a: { name: "web" }, b: { name: "web-1" }, c: { name: "web-1" } });
    expect(ids(await toy.plan("web"))).toBe("a");
    await expect(toy.plan("web-1")).rejects.toThrow(/thing\/b, toy@here:thing\/c/);
  });

  it("says where it looked for one that is gone, but not on the word of one list", async () => {
    const toy = new Toy("vm");
    expect((await toy.plan("nope")).absent).toEqual([{ target: at("nope"), lookedIn: "toy@here, account one" }]);
    toy.omit.add("vm");
    expect(ids(await toy.plan("vm"))).toBe("vm");
  });

  it("checks a filter itself, since the API may ignore it", async () => {
    expect(ids(await byTag(new Toy({ ours: BLUE, theirs: { tags: { team: "red" } } })))).toBe("ours");
  });

  it.each([
    [{ targets: ["toy"] }, /would select everything/],
    [{ targets: ["toy"], tags: {} }, /would select everything/],
    [{ targets: ["toy:thing"], stale: true }, /--stale cannot select/],
    [{ targets: ["toy:thnig/a"] }, /Did you mean "thing"/],
    [{ targets: ["toy:thing/"] }, /id after the \/ is empty/],
    [{ targets: [at("vm")], kepp: [at("vm")] }, /Did you mean "keep"/],
    [{ targets: [at("vm")], keep: [at("dsik")] }, /was not found/],
    [{ targets: [at("vm")], include: ["volume"] }, /Did you mean "volumes"/],
  ])("refuses %j", async ({ targets, ...more }, message) => {
    await expect(machine().plan(targets, more as never)).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringMatching(message),
    });
  });
});

describe("ordering", () => {
  it("shows a cycle as a path with its reasons", async () => {
    const toy = new Toy("a b c", [uses("a", "b"), uses("b", "a"), uses("a", "c")]);
    await expect(toy.plan("a b c")).rejects.toThrow(
      /thing\/a\n +waits for .*thing\/b: b uses a\n +waits for .*thing\/a: a uses b\nRemove one/,
    );
  });

  it("plans a chain deeper than the call stack", async () => {
    const names = Array.from({ length: 12_000 }, (_, index) => `n${index}`);
    const toy = new Toy(
      names.join(" "),
      names.slice(1).map((name, index) => uses(name, `n${index}`)),
    );
    expect(ids(await toy.plan(names.join(" ")))).toBe(names.toReversed().join(" "));
  });

  it("gives the same plan whatever order the facts come in, and that plan survives JSON", async () => {
    const facts = [
      ...machineFacts(),
      uses("vm", "net"),
      uses("port", "net"),
      extra("spare", "vm"),
      part("sub", "net", "before"),
    ];
    const planOf = (order: typeof facts) =>
      new Toy("vm port disk link net spare sub", order).plan("net", { cascade: true });
    const expected = await planOf(facts);
    expect(parsePlan(JSON.parse(JSON.stringify(expected)))).toStrictEqual(expected);
    const shuffled = fc.shuffledSubarray(facts, { minLength: facts.length });
    const same = async (order: typeof facts) => void expect(await planOf(order)).toEqual(expected);
    await fc.assert(fc.asyncProperty(shuffled, same), { seed: 1, numRuns: 20 });
  });
});
