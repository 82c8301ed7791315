import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { openstack } from "../../providers/openstack/index.ts";
import { connectInProcess } from "../../sandbox/index.ts";
import type { RunEvent } from "../../src/index.ts";
import { engineOn } from "../support/engine.ts";
import { at, PROTECT, sandbox } from "./sandbox.ts";

describe("what stays", () => {
  it("an image keeps the snapshot that it is made of", async () => {
    const { build, blockers } = sandbox();
    const bootVolume = build.volume();
    const server = build.server({ bootVolume });
    const snapshot = build.snapshot(bootVolume);
    const image = build.image({ properties: { block_device_mapping: JSON.stringify([{ snapshot_id: snapshot.id }]) } });
    expect(await blockers({ targets: [at("server", server)], include: ["snapshots"] })).toEqual([
      { code: "in-use", address: at("snapshot", snapshot), heldBy: at("image", image) },
    ]);
  });

  it("a protected server keeps the router that a filter chose", async () => {
    const { build, clean } = sandbox();
    const network = build.network();
    const tags = { cluster: "blue" };
    build.router({ networks: [network], tags });
    build.server({ network, tags: PROTECT });
    expect((await clean({ targets: ["openstack"], tags })).vanished).toEqual([]);
  });

  it("an attachment that --stale chose is not cut once its server is using it", async () => {
    const { build, state, plan, apply } = sandbox();
    const [volume, server] = [build.volume(), build.server()];
    const reservation = build.attach(volume, server, { reserved: true });
    const made = await plan({ targets: ["openstack"], stale: true, staleAfter: "0" });
    expect(made.steps).toHaveLength(1);
    state.attachments.remove(reservation);
    build.attach(volume, server);
    expect((await apply(made)).stuck).toMatchObject([{ code: "no-longer-orphaned" }]);
    expect(state.volumes.get(volume.id)?.status).toBe("in-use");
  });

  it.each(["project/sandbox", "volume/data"])(
    "a project that was protected after the plan keeps %s",
    async (target) => {
      const { build, state, plan, apply, writes } = sandbox();
      build.volume({ name: "data" });
      const made = await plan({ targets: [`openstack:${target}`] });
      state.accounts.sandbox.tags = ["teardown-protect"];
      expect((await apply(made)).stuck).toMatchObject([{ code: "now-protected", native: undefined }]);
      expect(writes()).toEqual([]);
    },
  );

  it("a volume that was attached after the plan is reported at once", async () => {
    const { build, plan, apply } = sandbox();
    const volume = build.volume();
    const made = await plan({ targets: [at("volume", volume)] });
    build.attach(volume, build.server());
    const { stuck, durationMs } = await apply(made);
    expect([stuck[0]?.code, durationMs < 5000]).toEqual(["newcomer", true]);
  });

  it("a server that took the name of one whose run was interrupted is not resumed upon", async () => {
    const { build, state, clock, run, blockers } = sandbox();
    const { server, ports } = build.machine("w");
    const request = { targets: ["openstack:server/w"] };
    const stop = new AbortController();
    const onEvent = (event: RunEvent) =>
      event.type === "step-done" && event.address === at("server", server) && stop.abort();
    await run(request, { signal: stop.signal, onEvent });
    const replacement = build.server({ name: "w" });
    expect(await blockers(request)).toMatchObject([{ code: "namesake", address: at("server", replacement) }]);
    await run({ targets: [at("server", server)] });
    expect([state.ports.has(ports[0].id), state.servers.has(replacement.id)]).toEqual([false, true]);
    await clock.advance(3_600_000);
    expect(await blockers(request)).toEqual([]);
  });
});

describe("--keep without the target's scope", () => {
  it("holds when both scopes open the same project", async () => {
    const { world, cloud, build, state } = sandbox();
    const { env, readFile } = connectInProcess(world, [cloud]);
    const { sandbox: entry } = parse(readFile(env.OS_CLIENT_CONFIG_FILE!)!).clouds;
    const { run } = engineOn(world, [cloud], [openstack()], {
      readFile: (path) => readFile(path) && JSON.stringify({ clouds: { sandbox: entry, prod: entry } }),
    });
    const { server, volume } = build.machine("w");
    await run({ targets: ["openstack@prod:server/w"], include: ["volumes"], keep: [`openstack:volume/${volume.id}`] });
    expect([state.servers.has(server.id), state.volumes.has(volume.id)]).toEqual([false, true]);
  });

  it.each(["server/ID", "project/sandbox"])("holds against an administrator's scope, for %s", async (target) => {
    const { build, state, run } = sandbox();
    const { server, volume } = build.machine("w");
    const targets = [`openstack@sandbox-admin:${target.replace("ID", server.id)}`];
    await run({ targets, include: ["volumes"], keep: [`openstack@sandbox:volume/${volume.id}`] });
    expect([state.servers.has(server.id), state.volumes.has(volume.id)]).toEqual([false, true]);
  });

  it("is an error when it means another project", async () => {
    const { build, plan } = sandbox();
    build.volume({ name: "data" });
    const request = { targets: ["openstack@sandbox-other:project/sandbox-other"], keep: ["openstack:volume/data"] };
    await expect(plan(request)).rejects.toThrow("as in openstack@sandbox-other:volume/data");
  });
});

it("--snapshot-first does not count a backup that was there before the plan", async () => {
  const { build, state, clean } = sandbox();
  const volume = build.volume();
  build.backup(volume, { name: `teardown-backup-of-${volume.id}`, ageMs: 60_000 });
  build.server({ name: "w", volumes: [volume] });
  await clean({ targets: ["openstack:server/w"], include: ["volumes"], snapshotFirst: true });
  expect(state.backups.where("volume_id", volume.id)).toHaveLength(2);
});

it.each([
  ["network", undefined],
  ["volume", ["volumes"] as const],
] as const)("a server waits while %s is down, since only it leads to what it would leave", async (service, include) => {
  const { build, cloud, state, run } = sandbox({ down: [service] });
  const { server, ports, volume } = build.machine("w");
  const request = { targets: [at("server", server)], include };
  expect((await run(request)).result.outcome).toBe("left");
  cloud.settings.down = [];
  expect((await run(request)).result.outcome).toBe("done");
  expect([state.ports.has(ports[0].id), state.volumes.has(volume.id)]).toEqual([false, !include]);
});

it("being throttled does not make reconcile plan without a server's ports", async () => {
  const { build, world, teardown, clock } = sandbox();
  const { server } = build.machine("w");
  world.wire.faults = ({ action }) =>
    action === "GET ports" && world.wire.log.every(({ fault }) => !fault) ? "throttle" : undefined;
  const { status, state } = await clock.run(teardown.reconcile({ targets: [at("server", server)] }));
  expect([status.reason, state]).toEqual(["CloudError", undefined]);
});

describe("bad input", () => {
  it("--tag beside a project is an error, and not the whole project", async () => {
    const request = { targets: ["openstack:project/sandbox"], tags: { env: "ci" } };
    await expect(sandbox().plan(request)).rejects.toMatchObject({ code: "bad-filter" });
  });

  it.each(["router-interface", "volume-attachment", "floating-ip-association", "route", "router-gateway"])(
    "a malformed %s is an error, and not already gone",
    async (kind) => {
      await expect(sandbox().plan({ targets: [`openstack:${kind}/edge`] })).rejects.toMatchObject({
        code: "bad-address",
      });
    },
  );
});

it("an id in capitals is not taken for one that is gone", async () => {
  const { build, plan } = sandbox();
  const volume = build.volume();
  const { steps } = await plan({ targets: [`openstack:volume/${volume.id.toUpperCase()}`] });
  expect(steps.map(({ address }) => address)).toEqual([at("volume", volume)]);
});
