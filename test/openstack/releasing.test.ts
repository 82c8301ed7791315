// Nova shows a server as DELETED before it frees the server's allocation, which can be slow and can fail.
import { describe, expect, it } from "vitest";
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
    expect((await run({ targets })).result.stuck).toHaveLength(servers.length);
    expect(dealt).toBeGreaterThan(0);
  },
);

it("a server that was left DELETED is deleted again", async () => {
  const { build, run, state } = sandbox();
  const server = build.server({ status: "DELETED" });
  expect((await run({ targets: [at("server", server)] })).result.outcome).toBe("done");
  expect(state.servers.has(server.id)).toBe(false);
});

it("many deletions are proved without a call for each", async () => {
  const { build, clean, world } = sandbox();
  await clean({ targets: Array.from({ length: 30 }, () => at("server", build.server())) });
  expect(world.wire.log.filter(({ outcome }) => outcome === "not-found").length).toBeLessThan(15);
});
