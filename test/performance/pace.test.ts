import { expect, it } from "vitest";
import { Pace } from "../../src/executor/pace.ts";
import { sleep } from "../../src/model/clock.ts";
import { at, part, Toy } from "../engine/toy.ts";

const names = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

it("looks come closer together while siblings are finishing, and part again for a straggler", () => {
  const pace = new Pace(30_000);
  const alone = pace.nextLookMs(70_000);
  pace.learn(60_000);
  expect(pace.nextLookMs(70_000)).toBeLessThan(alone / 3);
  expect(pace.nextLookMs(140_000)).toBeGreaterThan(alone);
});

it("looks are few while it is too early for an operation to have ended", () => {
  const pace = new Pace(30_000);
  let looks = 0;
  for (let waitedMs = 0; waitedMs < 30_000; waitedMs += pace.nextLookMs(waitedMs)) looks++;
  expect(looks).toBeLessThan(20);
  expect(pace.nextLookMs(29_000)).toBeLessThan(2000);
});

it("a slow API that many wait on is read for under half of the time", async () => {
  const ids = names("disk", 20);
  const toy = new Toy(Object.fromEntries(ids.map((id) => [id, { takesMs: 60_000 }])));
  const provider = toy.provider();
  const [kind] = provider.kinds;
  let readingMs = 0;
  const read: NonNullable<typeof kind>["read"] = async (refs, context) => {
    if (toy.calls.length > 0) readingMs += 2000;
    await sleep(toy.clock, 2000);
    return kind!.read(refs, context);
  };
  const engine = toy.engine({ providers: [{ ...provider, kinds: [{ ...kind!, read }] }] });
  const { durationMs } = await toy.clock.run(engine.apply(await toy.plan(ids.map(at))));
  expect(toy.left).toBe("");
  expect(readingMs).toBeLessThan(0.45 * durationMs);
});

it("a step that gathers behind calls that hang goes within a second", async () => {
  const slow = names("slow", 10);
  const toy = new Toy([...slow, "vm", "port"].join(" "), [part("port", "vm", "after")]);
  toy.beforeWrite = (what) => what.startsWith("delete slow") && sleep(toy.clock, 20_000);
  await toy.run([...slow, "vm"].map(at));
  const calledAt = (what: string) => toy.calls.find((call) => call.what === what)!.at;
  expect(toy.left).toBe("");
  expect(calledAt("delete port") - calledAt("delete vm")).toBeLessThan(1500);
});

it("a step that is still gathering when all others have ended is run", async () => {
  const gone = names("gone", 12);
  const toy = new Toy([...gone, "later"].join(" "));
  const plan = await toy.plan([...gone.map(at), at("later").replace(/@[^:]*/, "@elsewhere")]);
  const [last] = plan.steps.filter(({ address }) => address.includes("@elsewhere"));
  const others = plan.steps.filter((step) => step !== last);
  for (const id of gone) toy.things.delete(id);
  const after = [{ step: others[1]!.id, reason: "it holds this" }];
  const result = await toy.clock.run(toy.engine().apply({ ...plan, steps: [...others, { ...last!, after }] }));
  expect([result.outcome, toy.left]).toEqual(["done", ""]);
});
