import { expect, it } from "vitest";
import { ownedBy } from "../../sandbox/kubernetes/manifests.ts";
import { operatorSandbox } from "./sandbox.ts";

const sweep = { mode: "delete", intervalMs: 20_000, limit: 2, staleAfter: "10m" } as const;

function withStale(count: number) {
  const box = operatorSandbox();
  const { add } = box.cluster;
  for (const name of ["a", "b", "c", "d"]) add.node(name);
  add.claim("db/live");
  const [live] = add.pod("db/mysql", { node: "a", claims: ["live"] }).attachments;
  const stale = (name: string, ageMs?: number) => add.attachment(add.claim(`db/${name}`).volume.key, "b", { ageMs });
  for (let index = 0; index < count; index++) stale(`data-${index}`);
  const safe = [live!.key, stale("young", 0).key].sort();
  const names = () => box.cluster.list("volumeattachments").map(({ metadata }) => metadata.name);
  const deletes = () => box.world.wire.log.filter(({ action }) => action === "delete volumeattachments").length;
  return { box, safe, names, deletes };
}

it("only reports, once for each and from one replica, unless told to delete", async () => {
  const { box, deletes } = withStale(3);
  box.start({ sweep: { ...sweep, mode: "report" } });
  box.start({ sweep: { ...sweep, mode: "report" } });
  await box.wait(70);
  expect([deletes(), box.events().filter((event) => event.endsWith("Stale")).length]).toEqual([0, 3]);
});

it("deletes what two sweeps agree on, up to the cap, and nothing young or in use", async () => {
  const { box, safe, names, deletes } = withStale(5);
  box.start({ sweep, allow: [] });
  await box.wait(10);
  for (const expected of [0, 2, 4, 5]) {
    expect(deletes()).toBe(expected);
    await box.wait(21);
  }
  expect(names().sort()).toEqual(safe);
});

it.each([
  [[], 0],
  [["hidden" as const], 1],
])("reports what may own a hidden object, and with --permit %j deletes %i", async (permit, count) => {
  const { box, deletes } = withStale(1);
  box.cluster.denies(({ resource }) => resource === "configmaps");
  box.start({ sweep, permit });
  await box.wait(30);
  const reasons = box.events().map((event) => event.split(" ")[1]);
  expect([deletes(), reasons.sort()]).toEqual([count, count ? ["Stale", "Swept"] : ["Blocked", "Stale"]]);
});

it("does not blame only its role while an API is down", async () => {
  const { box } = withStale(1);
  box.cluster.add.unavailableApi("example.com/v1");
  box.start({ sweep });
  await box.wait(30);
  expect(JSON.stringify(box.cluster.list("events"))).toMatch(/does not answer.*an API is down, repair that/);
});

it("leaves the attachments that own something, and they do not starve the others", async () => {
  const { box, deletes } = withStale(0);
  const { add } = box.cluster;
  const keys = ["x", "y", "z"].map((name) => add.attachment(add.claim(`db/${name}`).volume.key, "b").key).sort();
  for (const name of keys.slice(0, 2)) {
    const ownerReferences = ownedBy(box.cluster.get("volumeattachments", name)!, false);
    add.object("secrets", { metadata: { namespace: "db", name, ownerReferences } });
  }
  box.start({ sweep });
  await box.wait(50);
  expect([deletes(), box.events()]).toEqual([1, expect.arrayContaining([`${keys[0]} Blocked`, `${keys[2]} Swept`])]);
});

it("does not spend its cap again on attachments whose attacher is silent", async () => {
  const { box, deletes } = withStale(3);
  box.cluster.switch("attacher", "off");
  box.start({ sweep });
  await box.wait(90);
  expect(deletes()).toBe(3);
});

it("stands down while many nodes look dead", async () => {
  const { box, deletes } = withStale(1);
  for (const node of ["c", "d"]) box.cluster.makeUnreachable(node);
  const { logs } = box.start({ sweep });
  await box.wait(70);
  expect([deletes(), logs.at(-1)!.message]).toEqual([0, "The sweep stands down: 2 of 4 nodes are not Ready."]);
  box.cluster.reviveKubelet("c");
  await box.until(() => deletes() === 1, 70);
});

it.each([["aws@eu-west-1"], []])(
  "frees a deleted Node's disk only on its cloud's proof (allowed: %s)",
  async (...allow) => {
    const box = operatorSandbox(undefined, "aws");
    const { cluster } = box;
    cluster.add.node("live");
    const [unused, running, off] = ["live", "running", "off"].map((node) => {
      if (node !== "live") cluster.add.node(node);
      const { volume, diskId } = cluster.add.claim(`db/${node}`);
      return { diskId, ...cluster.add.attachment(volume.key, node) };
    });
    cluster.powerOff("off");
    for (const node of ["running", "off"]) cluster.delete("nodes", node);
    box.start({ sweep, allow });
    await box.wait(90);
    const isAttached = ({ diskId }: any) => box.account.infrastructure.attachedTo(diskId)!.length > 0;
    expect([unused, running, off].map(isAttached)).toEqual([false, true, allow.length === 0]);
    const events = cluster.list("events").filter((event: any) => event.involvedObject.uid === running!.uid);
    const why = allow.length > 0 ? /is running.*The sweep leaves it/ : /--allow aws@eu-west-1.*The sweep leaves it/;
    expect(events).toMatchObject([{ reason: "Stale", message: expect.stringMatching(why) }]);
  },
);
