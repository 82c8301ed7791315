// Nova shows a server as DELETED before it frees the server's allocation, which can be slow and can fail.
import { describe, expect, it } from "vitest";
import { deleteServer } from "../../sandbox/openstack/cloud/lifecycle.ts";
import { clusterOn } from "../kubernetes/support.ts";
import { at, sandbox } from "./sandbox.ts";

const RELEASE = "openstack:release-server";

function slowToRelease(count: number) {
  const t = sandbox();
  const { world, build } = t;
  const releasedAt = world.clock.now() + 40_000;
  world.stalled = (name) => name === RELEASE && world.clock.now() < releasedAt;
  const servers = Array.from({ length: count }, () => build.server());
  return { ...t, servers, targets: servers.map((server) => at("server", server)) };
}

describe.each([1, 8])("of %i servers that show as DELETED", (count) => {
  it("none counts as gone while Nova has its record", async () => {
    const { clean, targets } = slowToRelease(count);
    expect((await clean({ targets })).vanished).toEqual(expect.arrayContaining(targets));
  });

  it("one that then fails is reported", async () => {
    const { run, cloud, servers, targets } = slowToRelease(count);
    cloud.fail("release", servers[0]!);
    expect((await run({ targets })).result.stuck).toMatchObject([
      { address: targets[0], code: "server-delete-failed", reason: expect.stringContaining("allocations") },
    ]);
  });
});

it.each(["omit", "forbidden"] as const)(
  "DELETED servers are waited for when their list meets the fault %s",
  async (fault) => {
    const { run, cloud, world, servers, targets } = slowToRelease(8);
    for (const server of servers) cloud.fail("release", server);
    let dealt = 0;
    world.wire.faults = ({ key }) => (key?.includes("status=DELETED") && ++dealt ? fault : undefined);
    const { stuck } = (await run({ targets })).result;
    expect(stuck.map(({ code }) => code)).toEqual(servers.map(() => "server-delete-failed"));
    expect(dealt).toBeGreaterThan(0);
  },
);

it("a server that was left DELETED is deleted again", async () => {
  const { build, run, state } = sandbox();
  const server = build.server({ status: "DELETED" });
  expect((await run({ targets: [at("server", server)] })).result.outcome).toBe("done");
  expect(state.servers.has(server.id)).toBe(false);
});

it("many servers get one DELETE each, and are proved gone without a call for each", async () => {
  const { build, clean, world } = sandbox();
  await clean({ targets: Array.from({ length: 30 }, () => at("server", build.server())) });
  expect(world.wire.log.filter(({ outcome }) => outcome === "not-found").length).toBeLessThan(15);
  expect(world.wire.log.filter(({ action }) => action === "DELETE servers")).toHaveLength(30);
});

it("a server that was left DELETED is named by scan, and by the volume that waits for it", async () => {
  const { build, clock, run, teardown } = sandbox();
  const [server, volume] = [build.server({ status: "DELETED" }), build.volume()];
  build.attach(volume, server);
  await clock.advance(3_600_000);
  expect((await clock.run(teardown.scan(["openstack"]))).leaks).toMatchObject([{ address: at("server", server) }]);
  expect((await run({ targets: [at("volume", volume)] })).result.stuck).toMatchObject([
    { code: "server-half-deleted", remedy: expect.stringContaining(`teardown apply ${at("server", server)}`) },
  ]);
});

it("a server that was left DELETED is no fence, and the node says why", async () => {
  const { add, cluster, cloud, clock, run } = clusterOn("openstack");
  add.node("worker");
  add.pod("ci/job", { node: "worker", claims: [add.claim("ci/data").key] });
  const { servers } = cloud.state;
  const server = servers.get(cluster.get("nodes", "worker").spec.providerID.split("/").pop());
  servers.update(server, { status: "DELETED", running: false });
  cluster.killKubelet("worker");
  await clock.advance(600_000);
  const { result, vanished } = await run({ targets: ["kubernetes:node/worker"] });
  expect([result.stuck, vanished]).toMatchObject([[{ code: "server-half-deleted" }], []]);
});

describe("a delete-on-termination volume that outlived a failed deletion", () => {
  async function outlived() {
    const t = sandbox();
    const [server, volume] = [t.build.server(), t.build.volume()];
    t.build.attach(volume, server, { deleteOnTermination: true });
    const snapshot = t.build.snapshot(volume);
    const cure = t.cloud.fail("release", server);
    deleteServer(t.state, server);
    await t.clock.advance(60_000);
    cure();
    t.state.snapshots.remove(snapshot);
    return { ...t, volume, targets: [at("server", server)] };
  }

  it("keeps the server if it is kept", async () => {
    const { blockers, targets, volume } = await outlived();
    expect(await blockers({ targets, keep: [at("volume", volume)] })).toMatchObject([{ address: targets[0] }]);
  });

  it("is otherwise planned with the server", async () => {
    const { clean, targets, volume } = await outlived();
    expect((await clean({ targets })).vanished).toContain(at("volume", volume));
  });
});
