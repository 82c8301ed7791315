import { describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { MemoryJournals } from "../../sandbox/core/memory-journals.ts";
import { engineOn } from "../support/engine.ts";
import { at, PROTECT, sandbox } from "./sandbox.ts";

describe("a machine", () => {
  it("goes with its ports and trunk, and leaves its volume, its address and its neighbour", async () => {
    const { build, state, clean, plan, writes } = sandbox();
    const { server, ports, trunk, volume, floatingIp } = build.machine("worker-1");
    build.machine("worker-10");
    const request = { targets: ["openstack:server/worker-1"] };
    await plan(request);
    expect(writes()).toEqual([]);

    const { vanished } = await clean(request);
    expect(vanished).toEqual(
      [
        at("server", server),
        ...ports.map((port) => at("port", port)),
        at("trunk", trunk),
        at("volume-attachment", volume, server),
        at("floating-ip-association", floatingIp, ports[0]),
      ].sort(),
    );
    expect(state.volumes.get(volume.id)?.status).toBe("available");
    expect((await clean(request)).vanished).toEqual([]);
  });

  it("takes subports, volumes, snapshots and addresses when they are included", async () => {
    const { build, state, clean } = sandbox();
    const parent = build.port({ name: "parent" });
    build.trunk(parent, { subports: [build.port({ name: "vlan" })] });
    const [data, bootVolume] = [build.volume(), build.volume()];
    const server = build.server({ ports: [parent], volumes: [data], bootVolume });
    build.novaPort(server);
    build.floatingIp({ port: parent });
    for (const volume of [data, bootVolume]) build.snapshot(volume);

    await clean({ targets: [`openstack:///${server.id}`], include: ["volumes", "addresses", "snapshots"] });
    const { servers, trunks, volumes, snapshots, floatingIps } = state;
    expect([servers, trunks, volumes, snapshots, floatingIps].map((table) => table.size)).toEqual([0, 0, 0, 0, 0]);
  });

  it("keeps its primary port, trunk, boot volume and that volume's attachment while it lives", async () => {
    const { build, blockers } = sandbox();
    const bootVolume = build.volume();
    const { server, ports, trunk } = build.machine("w", { bootVolume });
    const parts = [at("port", ports[0]), at("trunk", trunk), at("volume", bootVolume)];
    for (const address of [...parts, at("volume-attachment", bootVolume, server)]) {
      expect(await blockers({ targets: [address] })).toContainEqual({
        code: "in-use",
        address,
        heldBy: at("server", server),
      });
    }
  });

  it("loses a second port or a data volume that is named, with a warning, but not one that a filter chose", async () => {
    const { build, cloud, clean, blockers } = sandbox();
    const { server, ports, volume } = build.machine("w");
    for (const row of [ports[1], volume]) cloud.tag(row, { role: "spare" });
    const targets = [at("port", ports[1]), at("volume", volume)];
    const refused = await blockers({ targets: ["openstack"], tags: { role: "spare" } });
    expect(refused).toEqual(targets.map((address) => ({ code: "in-use", address, heldBy: at("server", server) })));

    const { plan, vanished } = await clean({ targets });
    expect(vanished).toEqual([...targets, at("volume-attachment", volume, server)].sort());
    expect(plan.warnings.map(({ code }) => code).sort()).toEqual(["detached-while-in-use", "port-in-use"]);
  });

  it("spares a delete-on-termination volume that is kept, or stays if Nova is too old for that", async () => {
    const modern = sandbox();
    const bootVolume = modern.build.volume({ tags: PROTECT });
    modern.build.server({ name: "w", bootVolume });
    await modern.clean({ targets: ["openstack:server/w"] });
    expect(modern.state.volumes.get(bootVolume.id)?.status).toBe("available");

    const old = sandbox({ computeMinor: 79 });
    old.build.server({ name: "w", bootVolume: old.build.volume({ tags: PROTECT }) });
    expect(await old.blockers({ targets: ["openstack:server/w"] })).toMatchObject([{ code: "needed-by-kept" }]);
  });

  it("stays if a port that Nova would delete is protected", async () => {
    const { build, cloud, blockers } = sandbox();
    cloud.tag(build.novaPort(build.server({ name: "w" })), PROTECT);
    expect(await blockers({ targets: ["openstack:server/w"] })).toMatchObject([{ code: "needed-by-kept" }]);
  });

  it("stays if its project is kept", async () => {
    const { build, blockers } = sandbox();
    build.server({ name: "w" });
    const request = { targets: ["openstack:server/w"], keep: ["openstack:project/sandbox"] };
    expect(await blockers(request)).toMatchObject([{ code: "needed-by-kept" }]);
  });

  it.each(["sandbox", "sandbox-admin"])(
    "is finished by its marks after %s was stopped between server and ports",
    async (scope) => {
      const { build, state, world, cloud, plan, apply } = sandbox();
      const { server, ports, trunk } = build.machine("w");
      const target = `openstack@${scope}:server/${server.id}`;
      const request = { targets: [target] };
      const stop = new AbortController();
      await apply(await plan(request), {
        signal: stop.signal,
        onEvent: (event) => event.type === "step-done" && event.address === target && stop.abort(),
      });
      expect(ports.filter(({ id }) => state.ports.has(id))).toHaveLength(2);

      const elsewhere = engineOn(world, [cloud], [openstack()], { journals: new MemoryJournals() });
      const { vanished } = await elsewhere.run(request);
      expect(vanished).toEqual(expect.arrayContaining([...ports.map((port) => at("port", port)), at("trunk", trunk)]));
    },
  );

  it("is unlocked only with --unlock, and names the administrator's command for an administrator's lock", async () => {
    const { build, blockers, clean, run } = sandbox();
    const { volume } = build.machine("mine", { lockedBy: "owner" });
    expect(await blockers({ targets: [at("volume", volume)] })).toMatchObject([{ code: "locked" }]);
    expect(await blockers({ targets: ["openstack:server/mine"] })).toMatchObject([{ code: "locked" }]);
    await clean({ targets: ["openstack:server/mine"], unlock: true });

    const theirs = build.server({ lockedBy: "admin" });
    const { result, vanished } = await run({ targets: [at("server", theirs)], unlock: true });
    expect(vanished).toEqual([]);
    expect(result.stuck[0]?.remedy).toContain(`openstack --os-cloud sandbox server unlock ${theirs.id}`);
  });

  it("is not gone while it is soft-deleted", async () => {
    const { build, state, run } = sandbox({ softDelete: true });
    build.machine("w");
    const [{ id }] = state.servers.where("name", "w") as [{ id: string }];
    expect((await run({ targets: [at("server", { id })] })).result.stuck).toMatchObject([
      { code: "server-soft-deleted" },
    ]);
    expect((await run({ targets: [at("server", { id })], force: true })).result.outcome).toBe("done");
    expect(state.servers.has(id)).toBe(false);
  });

  it("is found by a name that is also a pattern", async () => {
    const { build, clean } = sandbox();
    const odd = build.server({ name: "db(1) é+" });
    build.server({ name: "db[1] éé" });
    expect((await clean({ targets: ["openstack:server/db(1) é+"] })).vanished).toContain(at("server", odd));
  });

  it("costs the same reads among many as among few", async () => {
    const readsAmong = async (others: number) => {
      const { build, world, plan } = sandbox({ pageSize: 20 });
      for (let index = 0; index < others; index++) build.server({ volumes: [build.volume()] });
      build.machine("w");
      await plan({ targets: ["openstack:server/w"], include: ["volumes", "addresses", "snapshots"] });
      return world.wire.log.length;
    };
    expect(await readsAmong(300)).toBe(await readsAmong(3));
  });
});

it("a trunk is not deleted from under a server, even one that took its port after the plan", async () => {
  const { build, plan, apply, blockers, writes } = sandbox();
  const [parent, subport] = [build.port(), build.port()];
  const trunk = at("trunk", build.trunk(parent, { subports: [subport] }));
  const made = await plan({ targets: [trunk] });
  const heldBy = at("server", build.server({ ports: [parent] }));
  expect(await blockers({ targets: [trunk] })).toMatchObject([{ address: trunk, heldBy }]);
  expect(await blockers({ targets: [trunk, at("port", subport)] })).toMatchObject([{ address: trunk, heldBy }]);
  expect([(await apply(made)).outcome, writes()]).toEqual(["left", []]);
});
