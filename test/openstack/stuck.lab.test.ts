import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Explanation, ScanReport } from "../../src/index.ts";
import { NOBODY } from "../conformance/openstack/probe.ts";
import { type LabProject, labProject } from "./lab.ts";

let lab: LabProject;
let network: any;
let healthy: any;

beforeAll(async () => {
  lab = await labProject();
  ({ network } = await lab.routedNetwork());
  healthy = await lab.machine("healthy", network);
});
afterAll(() => lab.close());

async function causesOf(address: string) {
  const { holders }: Explanation = await lab.read(["explain", address]);
  return holders.flatMap(({ cause }) => cause?.code ?? []);
}

async function leaks() {
  const report: ScanReport = await lab.read(["scan", "openstack", "--stale-after", "0"]);
  expect(report.incomplete).toEqual([]);
  return report.leaks.map(({ address }) => address).sort();
}

async function failAt(step: string, { path }: { path: string }) {
  await lab.probe.expect(`POST ${path}/metadata`, 200, { body: { metadata: { [`lab-fail-${step}`]: "true" } } });
  return () => lab.probe.call(`DELETE ${path}/metadata/lab-fail-${step}`, { as: "admin" });
}

describe("on a real OpenStack", () => {
  it("scan and explain find what is stuck or leaked, and --force clears what the role allows", async () => {
    const { probe, at } = lab;
    expect(await leaks()).toEqual([]);

    const [orphan, reserved, stranded, undeletable, server, port, address] = await Promise.all([
      probe.volume(),
      probe.volume(),
      probe.volume(),
      probe.volume(),
      probe.server({ networks: "none" }),
      probe.create("neutron/ports", { network_id: network.id }),
      lab.floatingIp(),
    ]);
    await lab.attach(orphan, server);
    const cures = [await failAt("detach", orphan), await failAt("delete", undeletable)];
    await Promise.all([
      probe.expect(`DELETE ${server.path}`, 204),
      probe.expect(`DELETE ${undeletable.path}`, 202),
      probe.expect("POST cinder/attachments", 200, {
        body: { attachment: { volume_uuid: reserved.id, instance_uuid: NOBODY } },
      }),
      probe.expect(`POST ${stranded.path}/action`, 202, { body: { "os-reserve": {} } }),
    ]);
    await Promise.all([probe.until(server.path, "gone"), probe.until(undeletable.path, "error_deleting")]);
    for (const cure of cures) await cure();

    const attachments = [at("volume-attachment", orphan, server), at("volume-attachment", reserved, { id: NOBODY })];
    const loose = [at("volume", stranded), at("volume", undeletable), at("port", port), at("floating-ip", address)];
    expect(await leaks()).toEqual([...attachments, ...loose].sort());
    const volumes = [orphan, reserved, stranded, undeletable].map((volume) => at("volume", volume));
    expect(await Promise.all(volumes.map(causesOf))).toEqual([
      ["attachment-orphaned"],
      ["attachment-orphaned"],
      ["volume-stranded"],
      ["volume-error-deleting"],
    ]);

    const { summary } = await lab.apply([...volumes, "--force-after", "2s"], 3);
    expect(summary.stuck).toMatchObject([{ remedy: expect.stringContaining(`set --state error ${undeletable.id}`) }]);
    expect(await probe.ids("cinder/volumes")).toEqual([healthy.volume.id, undeletable.id].sort());
    await lab.apply([`openstack@admin:volume/${undeletable.id}`, "--force"]);
    expect(await probe.ids("cinder/volumes")).toEqual([healthy.volume.id]);
  });

  it.each([1, 3])(
    "of %i servers that show as DELETED, none counts as gone until Nova has dropped it",
    async (count) => {
      const { probe, at } = lab;
      const slowToRelease = () => probe.server({ networks: "none", metadata: { "lab-delay-release": "8" } });
      const [failing, ...others] = await Promise.all(Array.from({ length: count }, slowToRelease));
      const cure = await failAt("release", failing);
      const targets = [failing, ...others].map((server) => at("server", server));

      const { summary } = await lab.apply(targets, 3);
      expect(summary.stuck).toMatchObject([{ address: at("server", failing), code: "server-delete-failed" }]);
      for (const { path } of others) await probe.expect(`GET ${path}`, "404 itemNotFound");

      await probe.resetServer(failing);
      await cure();
      await lab.apply(targets);
      await probe.expect(`GET ${failing.path}`, "404 itemNotFound");
    },
  );

  it("a kept volume keeps the half-deleted server that would still take it along", async () => {
    const { probe, at } = lab;
    const [volume, server] = await Promise.all([probe.volume(), probe.server({ networks: "none" })]);
    await lab.attach(volume, server, { delete_on_termination: true });
    const snapshot = await probe.snapshot(volume);
    const cure = await failAt("release", server);
    await probe.expect(`DELETE ${server.path}`, 204);
    await probe.until(server.path, "ERROR");
    await probe.expect(`DELETE ${snapshot.path}`, 202);
    await probe.until(snapshot.path, "gone");

    await lab.apply([at("server", server), "--keep", at("volume", volume)], 4);
    expect((await probe.get(volume.path)).status).toBe("available");

    await probe.resetServer(server);
    await cure();
    await lab.apply([at("server", server)]);
    for (const { path } of [server, volume]) await probe.expect(`GET ${path}`, "404 itemNotFound");
  });

  it("a reservation is found beside another server's attachment of a shared volume", async () => {
    const { probe, at } = lab;
    const volume_type = { name: lab.name, extra_specs: { multiattach: "<is> True" } };
    const type = (await probe.expect("POST cinder/types", 200, { body: { volume_type }, as: "admin" })).volume_type;
    const [volume, server] = await Promise.all([
      probe.volume({ volume_type: type.id }),
      probe.server({ networks: "none" }),
    ]);
    await lab.attach(volume, server);
    const attachment = { volume_uuid: volume.id, instance_uuid: NOBODY };
    await probe.expect("POST cinder/attachments", 200, { body: { attachment } });
    expect((await probe.get(volume.path)).attachments).toMatchObject([{ server_id: server.id }]);

    await lab.apply([at("volume-attachment", volume, { id: NOBODY }), "--force"]);
    expect(await probe.get(`cinder/attachments?volume_id=${volume.id}`)).toMatchObject([{ instance: server.id }]);
    await lab.apply([at("server", server), "--include", "volumes"]);
    await probe.expect(`DELETE cinder/types/${type.id}`, 202, { as: "admin" });
  });

  // A member would find out only by making a backup, which Cinder could then never delete.
  it("--snapshot-first is refused to an administrator, who can see that no backup could be made", async () => {
    const volume = await lab.probe.volume();
    const { blockers } = await lab.plan([`openstack@admin:volume/${volume.id}`, "--snapshot-first"], 4);
    expect(blockers).toMatchObject([{ code: "no-backup-service" }]);
  });

  it("a detach that fails is named, and one that was lost is started afresh with --force", async () => {
    const { probe, at } = lab;
    const { volume, server } = healthy;
    const cure = await failAt("detach", server);
    expect((await lab.apply([at("volume", volume)], 3)).summary.stuck).toMatchObject([{ code: "detach-failed" }]);
    expect(await causesOf(at("volume", volume))).toContain("detach-failed");
    await cure();

    await probe.expect(`POST ${volume.path}/action`, 202, { body: { "os-begin_detaching": {} } });
    expect(await causesOf(at("volume", volume))).toContain("volume-detaching");
    await lab.apply([at("volume", volume), "--force-after", "2s"]);
    expect((await probe.call(`GET ${volume.path}`)).status).toBe(404);
    expect((await probe.get(server.path)).status).toBe("ACTIVE");
  });
});
