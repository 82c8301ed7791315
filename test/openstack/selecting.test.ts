// What a filter, a scan or a mistyped target comes to.
import { describe, expect, it } from "vitest";
import { deleteServer } from "../../sandbox/openstack/cloud/lifecycle.ts";
import { at, sandbox } from "./sandbox.ts";

const tags = { cluster: "blue" };
const CSI = "Created by OpenStack Cinder CSI driver";
const ID = "3fa85f64-5717-4562-b3fc-2c963f66afa6";

describe("a filter", () => {
  it.each([
    ["the CSI driver's disk", "volume", { tags: { ...tags, "cinder.csi.openstack.org/cluster": "blue" } }],
    ["an older claim's disk", "volume", { tags: { ...tags, "kubernetes.io/created-for/pv/name": "pvc-1" } }],
    ["Juju's storage", "volume", { tags: { ...tags, "juju-storage-instance": "pgdata/0" } }],
    ["Kasten's snapshot", "snapshot", { tags: { ...tags, "kanister.io/jobid": "1" } }],
    ["Velero's clone", "volume", { tags: { ...tags, "velero.io/backup": "nightly" } }],
    ["a VolumeSnapshot's snapshot", "snapshot", { tags: { ...tags, "csi.storage.k8s.io/volumesnapshot/name": "s" } }],
    ["Velero's snapshot", "snapshot", { tags, description: "Velero snapshot" }],
    ["the CSI driver's backup", "backup", { tags, description: CSI }],
    ["Velero's backup", "backup", { tags, description: "Velero volume backup" }],
  ] as const)("keeps %s unless --include covers it", async (_, kind, spec) => {
    const { build, clean } = sandbox();
    const data = at(kind, kind === "volume" ? build.volume(spec) : build[kind](build.volume(), spec));
    const plain = at("volume", build.volume({ tags }));
    const { vanished, plan } = await clean({ targets: ["openstack"], tags });
    expect([vanished, plan.kept.map(({ address }) => address)]).toEqual([[plain], [data]]);
    expect((await clean({ targets: ["openstack"], tags, include: ["data"] })).vanished).toEqual([data]);
  });

  it("that matches nothing shows the tags that come close", async () => {
    const { build, plan } = sandbox();
    build.volume({ tags: { Cluster: "blue" } });
    build.port({ tags: { cluster: "green" } });
    const said = JSON.stringify((await plan({ targets: ["openstack"], tags })).absent);
    expect(said).toContain("Cluster=blue");
    expect(said).toContain("cluster=green");
  });
});

describe("age", () => {
  it("of a loose volume, port or address counts from when it was let go", async () => {
    const { build, state, clock, teardown } = sandbox();
    const { server, volume, ports } = build.machine("w");
    deleteServer(state, server);
    await clock.advance(60_000);
    const scan = async () =>
      (await clock.run(teardown.scan(["openstack"], { staleAfter: "1h" }))).leaks.map(({ address }) => address);
    expect(await scan()).toEqual([]);
    await clock.advance(3_600_000);
    expect(await scan()).toEqual(expect.arrayContaining([at("volume", volume), at("port", ports[1])]));
  });

  it("of an orphaned attachment counts from its server's deletion", async () => {
    const { build, cloud, state, clock, plan } = sandbox();
    const { server, volume } = build.machine("w");
    cloud.fail("detach", volume);
    await clock.advance(86_400_000);
    deleteServer(state, server);
    await clock.advance(60_000);
    const stale = async () => (await plan({ targets: ["openstack"], stale: true, staleAfter: "1h" })).steps;
    expect(await stale()).toEqual([]);
    await clock.advance(3_600_000);
    expect(await stale()).toMatchObject([{ address: at("volume-attachment", volume, server) }]);
  });
});

describe("a target that cannot exist", () => {
  it.each([
    `server/${ID.slice(0, -1)}`,
    `volume/${ID.slice(1)}`,
    `port/${ID}0`,
    `network/${ID.slice(0, 23)}`,
    `image/${ID.replace("3", "g")}`,
    `router/${ID.replaceAll("-", "")}`,
    "floating-ip/198.18.0",
    "security-group-rule/ssh",
  ])("%s is an error", async (target) => {
    await expect(sandbox().plan({ targets: [`openstack:${target}`] })).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringContaining("8-4-4-4-12"),
    });
  });

  it.each(["server/10.0.0.5", "port/fd00::5", "subnet/10.0.0.0/24", "network/fd00::/64"])(
    "%s is an error, since nothing is found by its address",
    async (target) => {
      await expect(sandbox().plan({ targets: [`openstack:${target}`] })).rejects.toThrow("by its id or its name");
    },
  );

  it("is not one that is gone, or one that really has that name", async () => {
    const { build, clean } = sandbox();
    const volume = build.volume({ name: ID.slice(1) });
    const targets = [`volume/${volume.name}`, `server/${ID}`, "server/20240101-1200", "floating-ip/198.18.0.99"];
    expect((await clean({ targets: targets.map((target) => `openstack:${target}`) })).vanished).toEqual([
      at("volume", volume),
    ]);
  });
});

it("--fence-command is an error, since nothing here is a node", async () => {
  await expect(sandbox().plan({ targets: ["openstack:server/w"], fenceCommand: "off" })).rejects.toThrow(
    "--fence-command",
  );
});
