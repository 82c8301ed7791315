// Timestamps are the cloud's, and our own clock may be wrong.
import { describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { deleteServer, detachVolume } from "../../sandbox/openstack/cloud/lifecycle.ts";
import type { Clock } from "../../src/model/index.ts";
import { engineOn } from "../support/engine.ts";
import { at, sandbox } from "./sandbox.ts";

function skewed(byMs: number) {
  const t = sandbox();
  const { world, cloud } = t;
  const clock = new Proxy<Clock>(world.clock, {
    get: (real, key: keyof Clock) => (key === "now" ? () => real.now() + byMs : real[key].bind(real)),
  });
  return { ...t, ...engineOn(world, [cloud], [openstack()], { clock }) };
}

describe("with our clock 400 s fast", () => {
  it("a healthy detach is not offered --force, and one that has hung is", async () => {
    const { build, world, state, clock, explain } = skewed(400_000);
    const { server, volume } = build.machine("w");
    world.stalled = (name) => name === "openstack:detach-volume";
    detachVolume(state, server, volume, state.attachment(volume.id, server.id)!);
    const advice = async () => JSON.stringify(await explain(at("volume", volume)));
    expect(await advice()).not.toContain("--force");
    await clock.advance(120_000);
    expect(await advice()).toContain("--force");
  });

  it("a volume that is just being reserved is not stuck", async () => {
    const { build, world, state, run } = skewed(400_000);
    const volume = build.volume({ status: "reserved", ageMs: 0 });
    world.operate("reservation", volume.id, [10_000, 10_000], () =>
      state.volumes.update(volume, { status: "available" }),
    );
    expect((await run({ targets: [at("volume", volume)] })).result.outcome).toBe("done");
  });

  it("a server that is being released is not deleted twice", async () => {
    const { build, world, state, clock, run, writes } = skewed(400_000);
    const server = build.server({ ports: [] });
    const releasedAt = clock.now() + 45_000;
    world.stalled = (name) => name === "openstack:release-server" && clock.now() < releasedAt;
    deleteServer(state, server);
    expect((await run({ targets: [at("server", server)] })).result.outcome).toBe("done");
    expect(writes()).toEqual([]);
  });
});

it("with our clock two hours fast, --snapshot-first makes one backup", async () => {
  const { build, state, run } = skewed(7_200_000);
  const volume = build.volume();
  const { result } = await run({ targets: [at("volume", volume)], snapshotFirst: true }, { timeoutMs: 600_000 });
  expect([result.outcome, state.backups.size]).toEqual(["done", 1]);
});
