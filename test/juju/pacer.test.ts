import { expect, test } from "vitest";
import { Pacer } from "../../providers/juju/api/pacer.ts";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import { sleep } from "../../src/model/clock.ts";
import { CONSUMER, splitCluster } from "./support.ts";

/** Each read answers with the time at which it began. */
function paced(takesMs = 50) {
  const clock = new VirtualClock();
  const zero = clock.now();
  const pacer = new Pacer<number>(clock);
  const read = async () => {
    const at = clock.now() - zero;
    await sleep(clock, takesMs);
    return at;
  };
  const recent = () => clock.run(pacer.recent(read));
  const fresh = () => clock.run(pacer.fresh(read));
  return { clock, pacer, read, recent, fresh };
}

test("an answer is shared for half a second, and then the next is waited for", async () => {
  const { clock, recent } = paced();
  await recent();
  await clock.advance(400);
  expect(await recent()).toBe(0);
  await clock.advance(200);
  expect(await recent()).toBe(1000);
});

test("a read that was in flight during a change of ours answers nobody who asks after it", async () => {
  const { clock, pacer, read, recent } = paced();
  const before = pacer.recent(read);
  await clock.advance(10);
  pacer.outdate();
  expect(await clock.run(before)).toBe(0);
  expect(await recent()).toBe(50);
});

test("a failure is not shared", async () => {
  const { clock, pacer, recent } = paced();
  await expect(clock.run(pacer.recent(() => Promise.reject(new Error("down"))))).rejects.toThrow("down");
  expect(await recent()).toBe(0);
});

test.each([
  [50, 200, 54],
  [3000, 6000, 3],
])("reads of %d ms settle at one every %d ms after a burst of %d", async (takesMs, gapMs, burst) => {
  const { fresh } = paced(takesMs);
  const starts: number[] = [];
  while (starts.length < 80) starts.push(await fresh());
  expect(starts.filter((at, index) => at === index * takesMs)).toHaveLength(burst);
  expect(starts[79]! - starts[69]!).toBe(10 * gapMs);
});

test("while steps wait, neither the list of models nor the far side is read at every look", async () => {
  const { engine, world, writes } = splitCluster();
  await engine().run({ targets: [CONSUMER] });
  const during = (write: string, action: string, ms: number) => {
    const from = writes().findLast((call) => call.action.endsWith(write))!.at + 500;
    return world.wire.log.filter((call) => call.action.endsWith(action) && call.at > from && call.at < from + ms)
      .length;
  };
  expect(during("DestroyModels", "ListModelSummaries", 2400)).toBeLessThanOrEqual(4);
  expect(during("DestroyRelation", "ListApplicationOffers", 1400)).toBe(0);
});

test("an application's removal follows its offer's with no wait for the pace", async () => {
  const { engine, writes } = splitCluster();
  await engine().run({ targets: ["juju@maas:application/admin/default/easyrsa"] });
  const askedAt = (target: string) => writes().find(({ targets }) => targets?.includes(target))!.at;
  expect(askedAt("admin/default/easyrsa") - askedAt("admin/default.easyrsa")).toBeLessThan(1000);
});
