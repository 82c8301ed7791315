import { expect, it } from "vitest";
import { operatorSandbox } from "./sandbox.ts";

type Box = ReturnType<typeof operatorSandbox>;

function doom(box: Box, name: string) {
  box.cloud.build.machine(name);
  return box.teardown(name, { targets: [`openstack:server/${name}`] });
}

const shardHolders = (box: Box) =>
  box.cluster
    .list("leases")
    .filter(({ metadata }) => metadata.name.includes("-shard-"))
    .map(({ spec }: any) => spec.holderIdentity)
    .sort();

it("a replica that cannot renew stops before the other starts, and the other finishes", async () => {
  const box = operatorSandbox();
  const first = box.start();
  await box.wait(2);
  const second = box.start();
  // Each attempt fails, so whoever holds the shard keeps calling the cloud.
  box.world.wire.faults = ({ action }) => (action === "DELETE ports" ? "server-error" : undefined);
  const teardown = doom(box, "worker");
  await box.until(() => box.changes().some(({ action }) => action === "DELETE ports"));
  expect(second.acted()).toEqual([]);
  first.cutOff = ({ url }) => url.includes("/leases");
  const cutAt = box.clock.now();
  await box.wait(60);
  expect(first.acted().at(-1)!.at).toBeLessThanOrEqual(cutAt + 10_000);
  expect(second.acted()[0]!.at).toBeGreaterThan(cutAt + 12_000);
  box.world.wire.faults = undefined;
  await box.until(() => teardown.status.completedAt);
  expect(box.left("worker")).toEqual([]);
});

it("losing the lease aborts a call that is under way", async () => {
  const box = operatorSandbox();
  const replica = box.start();
  doom(box, "worker");
  box.world.wire.faults = ({ action }) => (action === "DELETE servers" ? "hang" : undefined);
  let call: AbortSignal | undefined;
  replica.cutOff = ({ method, url, signal }) => {
    if (method === "DELETE" && url.includes("/servers/")) call = signal;
    return call !== undefined && url.includes("/leases");
  };
  await box.until(() => call);
  await box.wait(5);
  expect(call!.aborted).toBe(false);
  await box.wait(6);
  expect(call!.aborted).toBe(true);
});

it("replicas split the shards, each object has one, and a shutdown hands over at once", async () => {
  const box = operatorSandbox();
  const first = box.start({ shards: 4 });
  await box.wait(3);
  const second = box.start({ shards: 4 });
  await box.wait(10);
  expect(shardHolders(box)).toEqual(["replica-1", "replica-1", "replica-2", "replica-2"]);
  const teardowns = ["a", "b", "c", "d", "e", "f"].map((name) => doom(box, `worker-${name}`));
  await box.until(() => teardowns.every(({ status }) => status.completedAt));
  const [mine, theirs] = [first, second].map((replica) => new Set(replica.acted().map(({ object }) => object)));
  expect([mine!.size + theirs!.size, mine!.size * theirs!.size > 0, box.left("worker")]).toEqual([6, true, []]);
  await first.stop();
  await box.wait(4);
  expect(shardHolders(box)).toEqual(Array(4).fill("replica-2"));
  await second.stop();
  await box.wait(1);
  expect([shardHolders(box).join(""), box.cluster.openWatches]).toEqual(["", 0]);
});

it("a replica with another number of shards waits until the old ones are released", async () => {
  const box = operatorSandbox();
  const old = box.start();
  await box.wait(3);
  box.start({ shards: 2 });
  await box.wait(20);
  expect(shardHolders(box)).toEqual(["replica-1"]);
  await old.stop();
  await box.wait(6);
  expect(shardHolders(box)).toEqual(["replica-2", "replica-2"]);
});
