import { describe, expect, it } from "vitest";
import { CloudError, type RunEvent } from "../../src/index.ts";
import { at, attachment, extra, ids, machine, part, Toy, uses } from "./toy.ts";

const FOREVER = { takesMs: Number.POSITIVE_INFINITY };
const times = (toy: Toy) => toy.calls.map((call) => call.at - toy.calls[0]!.at);

function failOnce(toy: Toy, error: Error) {
  toy.beforeWrite = () => {
    toy.beforeWrite = undefined;
    throw error;
  };
}

describe("running a plan", () => {
  it("starts each step when its own predecessors are confirmed, with no waves", async () => {
    const toy = new Toy({ quick: { takesMs: 1000 }, slow: { takesMs: 100_000 }, a: {}, b: {} }, [
      uses("quick", "a"),
      uses("slow", "b"),
    ]);
    const result = await toy.run("quick slow a b");
    const when = Object.fromEntries(toy.calls.map((call, index) => [call.what, times(toy)[index]]));
    expect(when["delete a"]).toBeLessThan(2000);
    expect(when["delete b"]).toBeGreaterThanOrEqual(100_000);
    expect(result.durationMs).toBeLessThan(107_000);
    expect(toy.left).toBe("");
  });

  it("lets a failure stop only what depends on it", async () => {
    const toy = new Toy("bad good under", [uses("bad", "under")]);
    toy.beforeWrite = (what) => what === "delete bad" && Promise.reject(new CloudError("forbidden", "no"));
    const result = await toy.run("bad good under");
    expect(result).toMatchObject({
      outcome: "left",
      stuck: [{ address: at("bad"), code: "forbidden" }],
      pending: [`deleted:${at("under")}`],
    });
    expect([toy.left, result.durationMs < 5000]).toEqual(["bad under", true]);
  });

  it("does not take an accepted call for success, and names what is stuck at the timeout", async () => {
    const result = await new Toy({ vm: FOREVER }).run("vm", {}, { timeoutMs: 60_000 });
    expect(result).toMatchObject({
      outcome: "left",
      stuck: [{ code: "not-finished", remedy: expect.stringContaining("teardown explain") }],
    });
  });

  it("does not take absence from one list for deletion", async () => {
    const toy = new Toy({ vm: FOREVER, net: {} }, [uses("vm", "net")]);
    toy.beforeWrite = () => toy.omit.add("vm");
    await toy.run("vm net", {}, { timeoutMs: 60_000 });
    expect([toy.omit.size, toy.left]).toEqual([0, "net vm"]);
  });

  it("honours Retry-After", async () => {
    const toy = new Toy("vm");
    failOnce(toy, new CloudError("throttled", "slow down", { retryAfterMs: 7000 }));
    await toy.run("vm");
    expect(times(toy)[1]).toBeGreaterThanOrEqual(7000);
    expect(toy.left).toBe("");
  });

  it("looks before it acts again after a lost reply", async () => {
    const toy = new Toy("vm");
    toy.beforeWrite = () => {
      toy.things.delete("vm");
      return new Promise(() => {});
    };
    expect([(await toy.run("vm")).outcome, toy.writes]).toEqual(["done", ["delete vm"]]);
  });

  it("reads in bulk, and keeps to its share of the rate limit", async () => {
    const names = Array.from({ length: 300 }, (_, index) => `n${index}`);
    const toy = new Toy(Object.fromEntries(names.map((name) => [name, { takesMs: 20_000 }])));
    toy.limit = { name: "toy", burst: 20, perSecond: 10 };
    await toy.run(names.join(" "));
    expect(times(toy).at(-1)).toBeGreaterThanOrEqual((300 - 15) * 200 - 100);
    expect([toy.left, toy.reads < 250]).toEqual(["", true]);
  });

  it("spends three quarters of a limit's burst at once, and leaves the rest to others", async () => {
    const names = Array.from({ length: 20 }, (_, index) => `n${index}`).join(" ");
    const toy = new Toy(names);
    toy.limit = { name: "toy", burst: 20, perSecond: 1 };
    await toy.run(names);
    expect(times(toy).filter((at) => at < 1000)).toHaveLength(15);
  });

  it("confirms calls in bulk while more of their kind queue for the rate limit", async () => {
    const names = Array.from({ length: 60 }, (_, index) => `n${index}`).join(" ");
    const toy = new Toy(names);
    toy.limit = { name: "toy", burst: 2, perSecond: 10 };
    await toy.run(names);
    expect([toy.left, toy.reads < 60]).toEqual(["", true]);
  });

  it("checks again rather than send a call that has queued for long", async () => {
    const names = Array.from({ length: 40 }, (_, index) => `n${index}`);
    const toy = new Toy(names.join(" "));
    toy.limit = { name: "toy", burst: 2, perSecond: 2 };
    const plan = await toy.plan(names.join(" "));
    const protectAll = () => {
      for (const thing of toy.things.values()) thing.tags = { "teardown-protect": "" };
    };
    toy.clock.setTimeout(protectAll, 5000);
    const startedAt = toy.clock.now();
    await toy.apply(plan);
    expect(toy.calls.at(-1)!.at - startedAt).toBeLessThan(12_000);
  });

  it("locks a name in one region and not in another", async () => {
    const toy = new Toy("key");
    const locked: string[] = [];
    const { lock } = toy.journals;
    toy.journals.lock = (keys, runId) => {
      locked.push(...keys);
      return lock.call(toy.journals, keys, runId);
    };
    for (toy.region of ["north", "south"]) {
      toy.things.set("key", {});
      await toy.run("key");
    }
    expect(new Set(locked).size).toBe(2);
  });

  it("holds few steps open when calls outrun the looks", async () => {
    const names = Array.from({ length: 2500 }, (_, index) => `n${index}`).join(" ");
    const toy = new Toy(names);
    let [open, most] = [0, 0];
    const onEvent = ({ type }: RunEvent) => {
      open += Number(type === "step-started") - Number(type === "step-done");
      most = Math.max(most, open);
    };
    await toy.run(names, {}, { onEvent });
    expect([toy.left, most < 2000]).toEqual(["", true]);
  });

  it("escalates only with force, one rung for each --force-after", async () => {
    const stuck = () => {
      const toy = new Toy({ vm: FOREVER });
      const rung = (describe: string, effect: () => void) => ({
        describe,
        act: (_: unknown, { client }: any) => toy.write(client, describe, effect),
      });
      toy.deleted = { escalations: [rung("push", () => {}), rung("shove", () => toy.things.delete("vm"))] };
      return toy;
    };
    const [gentle, forced] = [stuck(), stuck()];
    expect((await gentle.run("vm")).stuck[0]?.remedy).toContain("--force");
    expect(gentle.writes).toEqual(["delete vm"]);
    expect((await forced.run("vm", { forceAfter: "2m" })).outcome).toBe("done");
    expect(forced.writes).toEqual(["delete vm", "push", "shove"]);
    expect(times(forced).map((ms) => Math.floor(ms / 120_000))).toEqual([0, 1, 2]);
  });

  it("forces nothing until the gentle call has got through, and has had --force-after to work", async () => {
    const toy = new Toy({ vm: FOREVER });
    const shove = (_: unknown, { client }: any) => toy.write(client, "shove", () => toy.things.delete("vm"));
    toy.deleted = { escalations: [{ describe: "shove", act: shove }] };
    const busyUntil = toy.clock.now() + 90_000;
    toy.beforeWrite = () => toy.clock.now() < busyUntil && Promise.reject(new CloudError("throttled", "busy"));
    expect((await toy.run("vm", { force: true })).outcome).toBe("done");
    const [forced, ...more] = toy.calls.filter(({ what }) => what === "shove");
    expect([forced!.at - busyUntil >= 60_000, more]).toEqual([true, []]);
  });

  it("refuses a missing permission before the first change", async () => {
    const toy = machine();
    toy.deleted = { checkPermission: () => Promise.reject(new CloudError("forbidden", "Needs toy:Delete.")) };
    await expect(toy.run("vm")).rejects.toMatchObject({ code: "missing-permission" });
    expect(toy.calls).toEqual([]);
  });
});

describe("drift between plan and apply", () => {
  const changes: Record<string, (toy: Toy) => unknown> = {
    "now-protected": (toy) => Object.assign(toy.things.get("vm")!, { tags: { "Teardown-Protect": "true" } }),
    namesake: (toy) => Object.assign(toy.things.get("vm")!, { uid: "another" }),
    newcomer: (toy) => toy.things.set("new", {}) && toy.state(part("new", "vm", "after", { implicit: true })),
    "new-collateral": (toy) => toy.state(part("disk", "vm", "after", { implicit: true })),
    locked: (toy) => toy.state({ type: "lock", address: at("vm"), reason: "locked" }),
  };
  it.each(Object.keys(changes))("stops the branch: %s", async (code) => {
    const toy = machine();
    const plan = await toy.plan("vm");
    changes[code]!(toy);
    const { stuck } = await toy.apply(plan);
    expect(toy.writes).toEqual([]);
    expect(stuck).toMatchObject([
      { address: at("vm"), code: code === "new-collateral" ? expect.stringMatching(/^new/) : code },
    ]);
  });

  it.each(["listed", "left out"])("stops for a stranger at an implicit part that is %s", async (how) => {
    const toy = new Toy("vm port", [part("port", "vm", "after", { implicit: true })]);
    const plan = await toy.plan("vm");
    if (how === "left out") toy.facts.delete("vm");
    toy.things.set("guest", {});
    toy.state(uses("guest", "port"));
    expect([(await toy.apply(plan)).stuck[0]?.heldBy, toy.writes]).toEqual([at("guest"), []]);
  });

  it("stops for what --include covers and the plan missed, since only its owner leads to it", async () => {
    const toy = new Toy("vm");
    const plan = await toy.plan("vm", { include: ["volumes"] });
    toy.things.set("disk", {});
    toy.state(extra("disk", "vm"));
    expect([(await toy.apply(plan)).stuck[0]?.heldBy, toy.writes]).toEqual([at("disk"), []]);
  });

  it("leaves a disk that was attached elsewhere meanwhile", async () => {
    const toy = new Toy("disk vm");
    const plan = await toy.plan("disk");
    toy.things.set("link", {});
    toy.state(...attachment("link", "disk", "vm"));
    expect([(await toy.apply(plan)).stuck[0]?.heldBy, toy.writes]).toEqual([at("link"), []]);
  });

  it.each(["port", "disk"])("leaves the %s of a machine that was protected meanwhile", async (target) => {
    const toy = machine();
    const plan = await toy.plan(target);
    toy.things.get("vm")!.tags = { "teardown-protect": "" };
    expect([(await toy.apply(plan)).stuck[0]?.code, toy.writes]).toEqual(["now-protected", []]);
  });

  it("does not act when it can no longer list what might hold a resource", async () => {
    const toy = machine();
    const plan = await toy.plan("vm");
    toy.state({ type: "gap", address: at("vm"), what: "its disks", reason: "the service is down" });
    expect([(await toy.apply(plan)).stuck[0]?.code, toy.writes]).toEqual(["unchecked", []]);
  });

  it("leaves the contents of a container that was protected meanwhile", async () => {
    const toy = new Toy("vpc subnet", [part("subnet", "vpc", "before")]);
    const plan = await toy.plan("vpc");
    toy.things.get("vpc")!.tags = { "teardown-protect": "" };
    expect([(await toy.apply(plan)).outcome, toy.left]).toEqual(["left", "subnet vpc"]);
  });

  it("does not take a step that is no longer called for", async () => {
    const fence = {
      type: "requires",
      step: { address: at("node"), goal: "deleted" },
      first: { address: at("vm"), goal: "stopped" },
      reason: "fence",
    } as const;
    const toy = new Toy("node vm", [fence]);
    const plan = await toy.plan("node");
    toy.facts.clear();
    expect([(await toy.apply(plan)).stuck[0]?.code, toy.writes]).toEqual(["no-longer-needed", []]);
  });

  it("reports what came to match a filter later, and leaves it", async () => {
    const toy = new Toy({ old: { tags: { team: "blue" } } });
    const plan = await toy.plan(["toy"], { tags: { team: "blue" } });
    toy.things.set("new", { tags: { team: "blue" } });
    expect([(await toy.apply(plan)).stuck[0]?.address, toy.left]).toEqual([at("new"), "new"]);
  });

  it("reports a released disk that the filter should have selected, had the list not left it out", async () => {
    const toy = machine();
    for (const id of ["vm", "disk"]) toy.things.get(id)!.tags = { team: "blue" };
    toy.omit.add("disk");
    const { outcome, stuck } = await toy.run(["toy"], { tags: { team: "blue" } });
    expect([outcome, stuck[0]?.address]).toEqual(["left", at("disk")]);
  });

  it("refuses another account, and one that the guards exclude", async () => {
    const toy = machine();
    const plan = await toy.plan("vm");
    for (const guards of [{ forbid: { toy: ["one"] } }, { allow: { toy: ["two"] } }, { maxDeletions: 1 }]) {
      await expect(toy.clock.run(toy.engine({ guards }).apply(plan))).rejects.toMatchObject({ name: "RefusedError" });
    }
    toy.account = "two";
    await expect(toy.apply(plan)).rejects.toMatchObject({ code: "another-cloud" });
    expect(toy.calls).toEqual([]);
  });
});

describe("interruption", () => {
  async function interruptedAfterTheMachine(toy: Toy, target = "vm", more = {}) {
    const stop = new AbortController();
    const onEvent = (event: RunEvent) =>
      event.type === "step-done" && event.step === `deleted:${at("vm")}` && stop.abort();
    expect((await toy.run(target, more, { signal: stop.signal, onEvent })).outcome).toBe("interrupted");
    expect(toy.left).toBe("disk port");
  }

  it.each(["vm", "web"])(
    "finishes the parts by their marks, with no journal, when the target is %s",
    async (target) => {
      const toy = machine();
      toy.things.get("vm")!.name = "web";
      await interruptedAfterTheMachine(toy, target, { include: ["volumes"] });
      toy.journals.texts.clear();
      expect(ids(await toy.plan(target, { include: ["volumes"] }))).toBe("disk port");
      expect(ids(await toy.plan(target))).not.toContain("disk");
    },
  );

  it("finishes them by the journal where it may not tag", async () => {
    const toy = machine();
    toy.beforeWrite = (what) => what.startsWith("mark") && Promise.reject(new CloudError("forbidden", "no tags"));
    await interruptedAfterTheMachine(toy);
    expect([(await toy.run("vm")).outcome, toy.left]).toEqual(["done", "disk"]);
  });

  it("deletes no owner while a part lacks its mark only because the login had expired", async () => {
    const toy = machine();
    const before = toy.left;
    toy.beforeWrite = (what) => what.startsWith("mark") && Promise.reject(new CloudError("unauthenticated", "expired"));
    expect([(await toy.run("vm")).outcome, toy.left]).toEqual(["left", before]);
  });

  it("leaves a part that someone has since put to use", async () => {
    const toy = machine();
    await interruptedAfterTheMachine(toy);
    toy.things.set("other", {});
    toy.state(part("port", "other", "after"));
    expect([(await toy.run("vm")).outcome, toy.left]).toEqual(["done", "disk other port"]);
  });

  it("makes no change that the journal could not record first", async () => {
    for (let room = 0; room < 4; room++) {
      const toy = machine();
      const create = toy.journals.create.bind(toy.journals);
      let appends = 0;
      toy.journals.create = async (name) => {
        const file = await create(name);
        return {
          ...file,
          append: (text) => (appends++ < room ? file.append(text) : Promise.reject(new Error("ENOSPC"))),
        };
      };
      const code = await toy.run("vm").then(
        ({ stuck }) => stuck[0]?.code,
        (error) => error.code,
      );
      expect(code).toBe("journal-failed");
      expect(toy.calls.length).toBe([...toy.journals.texts.values()].join("").split("step-acting").length - 1);
    }
  });
});

it("one stale list that shows a match which is gone is no drift", async () => {
  const toy = new Toy({ vm: { tags: { env: "ci" } } });
  const plan = await toy.plan(["toy"], { tags: { env: "ci" } });
  toy.things.set("ghost", { tags: { env: "ci" } });
  toy.clock.setTimeout(() => toy.things.delete("ghost"), 15);
  expect((await toy.apply(plan, { strict: true })).outcome).toBe("done");
});
