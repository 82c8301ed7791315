import { expect, it } from "vitest";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import type { Clock } from "../../src/model/index.ts";
import { deletedBy, engineOn } from "../support/engine.ts";
import { clusterOn, k8s } from "./support.ts";

const STALE = { targets: ["kubernetes:volumeattachment"], stale: true, assumeFenced: true };

function twelveStale(options?: Parameters<typeof clusterOn>[1]) {
  const t = clusterOn("metal", options);
  for (let n = 0; n < 12; n++) t.add.attachment(t.add.claim(`db/data-${n}`).volume.key, "deleted-node");
  return t;
}

it("follows pages, and starts again when the snapshot expires between two", async () => {
  const t = twelveStale({ maxPageSize: 5 });
  let pages = 0;
  t.world.wire.faults = ({ action }) => {
    if (action !== "list volumeattachments" || ++pages !== 2) return undefined;
    t.add.attachment(t.add.claim("db/late").volume.key, "deleted-node");
    t.cluster.compact();
  };
  expect(deletedBy(await t.plan(STALE))).toHaveLength(13);
});

it("slows down when the server answers 429", async () => {
  const t = twelveStale({ requestsPerSecond: 5 });
  expect((await t.run(STALE)).result.outcome).toBe("done");
  expect(t.world.wire.log.some(({ outcome }) => outcome === "throttled")).toBe(true);
  expect(t.cluster.list("volumeattachments")).toEqual([]);
});

it.each(["closed", "hung", "expired"])("sees the end of a deletion though its watches are %s", async (how) => {
  const t = twelveStale();
  t.cluster.switch("attacher", "off");
  t.world.wire.faults = ({ action }) => {
    if (!action.startsWith("watch")) return undefined;
    if (how === "expired") {
      t.add.attachment(t.add.claim(`other/data-${t.world.wire.log.length}`).volume.key, "x", { ageMs: 0 });
      t.cluster.compact();
    }
    return how === "hung" ? "hang" : undefined;
  };
  t.world.after(4000, () => t.cluster.closeWatches());
  t.world.after(4001, () => t.cluster.switch("attacher", "on"));
  const { result, vanished } = await t.run(STALE);
  expect([result.outcome, vanished.length, t.cluster.openWatches]).toEqual(["done", 12, 0]);
  expect(result.durationMs).toBeLessThan(25_000);
});

it("never takes a proxy's page for an empty list", async () => {
  const t = twelveStale();
  t.world.wire.faults = ({ action }) => (action === "list nodes" ? "proxy-page" : undefined);
  const plan = await t.plan(STALE);
  expect([plan.steps, plan.incomplete.length]).toEqual([[], 1]);
});

it("asks for the one object that is named, and lists the others only in the search for what it owns", async () => {
  const t = twelveStale({ maxPageSize: 2 });
  const [first] = t.cluster.list("volumeattachments");
  await t.plan({ targets: [k8s(`volumeattachment/${first!.metadata.name}`)] });
  expect(t.reads().filter(({ action }) => action === "list volumeattachments")).toHaveLength(1 + 12 / 2);
});

it("finds a claim by its bare name, unless two have it", async () => {
  const t = clusterOn();
  t.add.claim("a/data", { reclaimPolicy: "Retain" });
  expect(deletedBy(await t.plan({ targets: ["kubernetes:pvc/data"] }))).toEqual([k8s("pvc/a/data")]);
  t.add.claim("b/data");
  await expect(t.plan({ targets: ["kubernetes:pvc/data"] })).rejects.toThrow(/matches 2/);
});

it("goes by the API server's clock when ours is 400 s fast", async () => {
  const { world, cluster, add } = clusterOn();
  const clock = new Proxy<Clock>(world.clock, {
    get: (real, key: keyof Clock) => (key === "now" ? () => real.now() + 400_000 : real[key].bind(real)),
  });
  const t = engineOn(world, [cluster], [kubernetes()], { clock });
  add.node("worker");
  const { key } = add.attachment(add.claim("db/data").volume.key, "worker");
  expect((await t.run({ targets: [k8s(`volumeattachment/${key}`)] })).result.stuck).toEqual([]);

  add.object("configmaps", { metadata: { namespace: "shop", name: "held", finalizers: ["example.com/slow"] } });
  cluster.delete("namespaces", "shop");
  const scan = async () => (await t.clock.run(t.teardown.scan(["kubernetes:namespace"], { staleAfter: "5m" }))).leaks;
  expect(await scan()).toEqual([]);
  await t.clock.advance(360_000);
  // Its age is that of the deletion, and not the hour since it was made.
  expect((await scan()).map(({ ageMs }) => Math.round(ageMs! / 60_000))).toEqual([6]);
});
