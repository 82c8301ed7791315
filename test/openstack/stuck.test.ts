import { describe, expect, it } from "vitest";
import type { Explanation } from "../../src/index.ts";
import { at, sandbox } from "./sandbox.ts";

const GONE = { id: "00000000-0000-4000-8000-000000000000" };
const causes = ({ holders }: Explanation) => holders.flatMap(({ cause }) => cause?.code ?? []);

describe("a stuck volume", () => {
  it.each([
    ["attached to a server that is gone", { reserved: false }],
    ["reserved for a server that is gone", { reserved: true }],
  ])("%s is explained, and cleared only with --force", async (_, spec) => {
    const { build, run, explain, clean } = sandbox();
    const volume = build.volume();
    build.attach(volume, GONE, spec);
    const targets = [at("volume", volume)];
    expect(causes(await explain(targets[0]!))).toEqual(["attachment-orphaned"]);
    const gentle = await run({ targets });
    expect([gentle.vanished, gentle.result.stuck[0]?.code]).toEqual([[], "attachment-orphaned"]);
    expect((await clean({ targets, force: true })).vanished).toContain(targets[0]);
  });

  it.each(["reserved", "detaching", "in-use"])("%s for nothing is cleared with --force", async (status) => {
    const { build, run, state } = sandbox();
    const volume = build.volume({ status });
    const targets = [at("volume", volume)];
    expect((await run({ targets })).result.stuck).toMatchObject([{ code: "volume-stranded" }]);
    expect((await run({ targets, force: true })).result.stuck).toEqual([]);
    expect(state.volumes.has(volume.id)).toBe(false);
  });

  it("left detaching from a live server is rolled back and detached with --force", async () => {
    const { build, state, explain, clean } = sandbox();
    const { volume, server } = build.machine("w");
    state.volumes.update(volume, { status: "detaching" });
    expect(causes(await explain(at("volume", volume)))).toContain("volume-detaching");
    await clean({ targets: [at("volume", volume)], force: true });
    expect([state.volumes.has(volume.id), state.servers.has(server.id)]).toEqual([false, true]);
  });

  it("in error_deleting takes an administrator, whose command a member is given", async () => {
    const { build, run, state } = sandbox();
    const volume = build.volume({ status: "error_deleting" });
    const { result } = await run({ targets: [at("volume", volume)], force: true });
    expect(result.stuck[0]?.remedy).toContain(`volume set --state error ${volume.id}`);
    await run({ targets: [`openstack@sandbox-admin:volume/${volume.id}`], force: true });
    expect(state.volumes.has(volume.id)).toBe(false);
  });

  it("whose detach fails says so, and is never freed from a live server", async () => {
    const { build, cloud, run, explain } = sandbox();
    const { volume, server } = build.machine("w");
    cloud.fail("detach", server);
    const { result, vanished } = await run({ targets: [at("volume", volume)], force: true });
    expect([vanished, result.stuck[0]?.code]).toEqual([[], "detach-failed"]);
    expect(causes(await explain(at("volume", volume)))).toContain("detach-failed");
  });
});

it("--snapshot-first deletes nothing where no backup can be made", async () => {
  const { build, run, state } = sandbox({ backupService: false });
  const volume = build.volume();
  const { result } = await run({ targets: [at("volume", volume)], snapshotFirst: true });
  expect(result.stuck).toMatchObject([{ code: "backup-failed" }]);
  expect(state.volumes.has(volume.id)).toBe(true);
});

it("a reservation is found beside another server's attachment of a shared volume", async () => {
  const { build, run, state } = sandbox();
  const [server, volume] = [build.server(), build.volume({ multiattach: true })];
  build.attach(volume, server);
  build.attach(volume, GONE, { reserved: true });
  await run({ targets: [at("volume-attachment", volume, GONE)], force: true });
  expect(state.attachments.where("volume_id", volume.id)).toMatchObject([{ instance_id: server.id }]);
});

it("a machine is stopped only once its hypervisor says so", async () => {
  const { build, cloud, plan, apply, state } = sandbox({ deadHosts: ["dead"] });
  const stop = async (server: { id: string }) => {
    const made = await plan({ targets: [at("server", server)] });
    const step = made.steps.find(({ address }) => address === at("server", server))!;
    const steps = [{ ...step, id: `stopped:${step.address}`, goal: "stopped", after: [] }];
    return (await apply({ ...made, steps }, { timeoutMs: 3_600_000 })).stuck.map(({ code }) => code);
  };
  const [healthy, unreachable] = [build.server(), build.server({ host: "dead" })];
  expect([await stop(healthy), await stop(unreachable)]).toEqual([[], ["stop-unanswered"]]);
  expect([healthy, unreachable].map(({ id }) => state.servers.get(id)?.running)).toEqual([false, true]);
  expect(cloud.harm).toEqual([]);
});

it("a server that its hypervisor cannot delete is explained, and tried again by the next run", async () => {
  const { build, cloud, run, explain, state } = sandbox();
  const server = build.server({ name: "w" });
  const cure = cloud.fail("delete", server);
  const targets = ["openstack:server/w"];
  expect((await run({ targets })).result.stuck).toMatchObject([{ code: "server-delete-failed" }]);
  expect(causes(await explain(targets[0]!))).toEqual(["server-delete-failed"]);
  cure();
  await run({ targets });
  expect(state.servers.has(server.id)).toBe(false);
});

it("scan finds what was planted, and nothing of a healthy cluster", async () => {
  const { build, teardown, clock, writes } = sandbox();
  const network = build.network({ dhcp: true });
  build.router({ networks: [network] });
  const parent = build.port({ network });
  build.trunk(parent, { subports: [build.port({ network })] });
  build.server({ ports: [parent], bootVolume: build.volume() });
  build.snapshot(build.machine("w", { network }).volume);
  build.loadBalancer({ network });
  const scan = async () => (await clock.run(teardown.scan(["openstack"]))).leaks.map(({ address }) => address).sort();
  expect(await scan()).toEqual([]);

  const orphaned = build.volume();
  build.attach(orphaned, GONE);
  const planted = [
    at("volume-attachment", orphaned, GONE),
    at("volume", build.volume()),
    at("volume", build.volume({ status: "error_deleting" })),
    at("snapshot", build.snapshot(orphaned, { status: "error" })),
    at("port", build.port({ network })),
    at("port", build.port({ network, deviceOwner: "compute:nova", deviceId: GONE.id })),
    at("floating-ip", build.floatingIp()),
    at("server", build.server({ network, status: "ERROR" })),
    at("load-balancer", build.loadBalancer({ network, status: "ERROR" })),
  ];
  expect(await scan()).toEqual(planted.sort());
  expect(writes()).toEqual([]);
});

it("a backup that stays in deleting names the service that it waits for", async () => {
  const { build, run, state } = sandbox();
  const backup = build.backup(build.volume());
  state.backups.update(backup, { status: "deleting" });
  const { result } = await run({ targets: [at("backup", backup)] });
  expect(result.stuck).toMatchObject([{ reason: expect.stringContaining("only if cinder-backup is running") }]);
});
