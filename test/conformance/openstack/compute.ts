import { expect } from "vitest";
import { type Cases, NOBODY } from "./probe.ts";

const disk = ({ id }: { id: string }, delete_on_termination = false) => ({
  uuid: id,
  source_type: "volume",
  destination_type: "volume",
  delete_on_termination,
});

export const compute: Cases = {
  async "deletes a server, and leaves what was made beforehand"(probe) {
    const { network } = await probe.network();
    const parent = await probe.create("neutron/ports", { network_id: network.id, name: probe.name });
    const child = await probe.create("neutron/ports", { network_id: network.id });
    const sub_ports = [{ port_id: child.id, segmentation_type: "vlan", segmentation_id: 100 }];
    const trunk = await probe.create("neutron/trunks", { port_id: parent.id, sub_ports });
    const [data, doomed, saved, pinned] = await Promise.all([0, 1, 2, 3].map(() => probe.volume()));
    await probe.snapshot(pinned);
    const server = await probe.server({
      networks: [{ port: parent.id }, { uuid: network.id }],
      disks: [disk(data), disk(doomed, true), disk(saved, true), disk(pinned, true)],
      // The lab is otherwise too quick to be seen at work.
      metadata: { "lab-delay-delete": "4" },
    });
    const own = (await probe.get(`neutron/ports?device_id=${server.id}`)).find((port: any) => port.id !== parent.id);

    expect.soft(own).toMatchObject({ name: "", device_owner: "compute:nova" });
    expect
      .soft(server["os-extended-volumes:volumes_attached"])
      .toContainEqual({ id: saved.id, delete_on_termination: true });
    expect.soft((await probe.get(data.path)).attachments).toMatchObject([{ server_id: server.id, volume_id: data.id }]);
    expect.soft((await probe.get(parent.path)).trunk_details).toMatchObject({ trunk_id: trunk.id, sub_ports });
    expect.soft((await probe.get(child.path)).device_id).toBe("");
    await probe.expect(`DELETE ${server.path}/os-interface/${parent.id}`, "403 forbidden");
    await probe.expect(`DELETE ${parent.path}`, "409 PortInUseAsTrunkParent");
    await probe.expect(`DELETE ${child.path}`, "409 PortInUseAsSubPort");
    await probe.expect(`DELETE ${trunk.path}`, "409 TrunkInUse");
    await probe.expect(`DELETE ${data.path}`, "400 badRequest");
    const [attachment] = await probe.get(`cinder/attachments?volume_id=${data.id}`);
    expect.soft(attachment).toMatchObject({ instance: server.id, status: "attached" });
    await probe.expect(`DELETE cinder/attachments/${attachment.id}`, "409 conflictingRequest");
    const body = { volumeAttachment: { volumeId: saved.id, delete_on_termination: false } };
    await probe.expect(`PUT ${server.path}/os-volume_attachments/${saved.id}`, "400 badRequest", {
      body,
      version: "2.84",
    });
    await probe.expect(`PUT ${server.path}/os-volume_attachments/${saved.id}`, 202, { body, version: "2.85" });

    await probe.expect(`DELETE ${server.path}`, 204);
    expect.soft(await probe.get(server.path)).toMatchObject({ status: "ACTIVE", "OS-EXT-STS:task_state": "deleting" });
    await probe.expect(`DELETE ${server.path}`, 204);
    await probe.until(server.path, "gone");
    await probe.expect(`DELETE ${server.path}`, "404 itemNotFound");
    expect.soft(await probe.get(parent.path)).toMatchObject({ device_id: "", device_owner: "" });
    await probe.expect(`GET neutron/ports/${own.id}`, "404 PortNotFound");
    await probe.until(doomed.path, "gone");
    for (const { path } of [data, saved, pinned]) expect.soft((await probe.get(path)).status).toBe("available");
    expect
      .soft(await probe.get(`nova/servers/detail?name=${probe.name}&changes-since=${server.created}`))
      .toMatchObject([{ id: server.id, status: "DELETED", "os-extended-volumes:volumes_attached": [] }]);
    expect.soft((await probe.get(`${server.path}/os-instance-actions`))[0].action).toBe("delete");
    await probe.expect(`GET nova/servers?marker=${server.id}`, 200);
    await probe.expect(`DELETE ${trunk.path}`, 204);
    await probe.expect(`GET ${child.path}`, 200);
  },

  async "shows a server as DELETED before it is gone, and may yet fail to delete it"(probe) {
    const { network } = await probe.network();
    const pinned = await probe.volume();
    const snapshot = await probe.snapshot(pinned);
    const server = await probe.server({
      networks: [{ uuid: network.id }],
      disks: [disk(pinned, true)],
      metadata: { "lab-delay-release": "12" },
    });
    const cure = await probe.subject.breakDriver(probe, server, "release");
    const named = `nova/servers?name=${probe.name}`;
    const unfinished = `${named}&status=DELETED&status=ERROR`;
    expect.soft(await probe.ids(unfinished)).toEqual([]);

    await probe.expect(`DELETE ${server.path}`, 204);
    expect.soft(await probe.until(server.path, "DELETED")).toMatchObject({ "OS-EXT-STS:task_state": null });
    const lists = [probe.ids(named), probe.ids(unfinished), probe.ids(`${unfinished}&all_tenants=1`, { as: "admin" })];
    for (const ids of await Promise.all(lists)) expect.soft(ids).toEqual([server.id]);
    await probe.expect(`GET ${named}&status=DELETED`, "403 forbidden");
    const failed = await probe.until(server.path, "ERROR");
    expect.soft(await probe.ids(unfinished)).toEqual([server.id]);

    // Only Nova still ties the volume to the server, and that is enough for the next DELETE to take it.
    expect
      .soft(failed["os-extended-volumes:volumes_attached"])
      .toEqual([{ id: pinned.id, delete_on_termination: true }]);
    expect.soft(await probe.get(pinned.path)).toMatchObject({ status: "available", attachments: [] });
    await probe.expect(`DELETE ${snapshot.path}`, 202);
    await probe.until(snapshot.path, "gone");

    await probe.resetServer(server);
    await cure();
    await probe.expect(`DELETE ${server.path}`, 204);
    await probe.until(server.path, "DELETED");
    await probe.expect(`DELETE ${server.path}`, 204);
    await probe.until(server.path, "gone");
    await probe.until(pinned.path, "gone");
    expect(await probe.ids(unfinished)).toEqual([]);
  },

  async "filters, locks, marks and stops a server"(probe) {
    const { network } = await probe.network();
    const server = await probe.server({ name: `${probe.name}-10`, networks: [{ uuid: network.id }] });
    const act = (action: string, verdict: string | number, as?: "admin") =>
      probe.expect(`POST ${server.path}/action`, verdict, { body: { [action]: null }, as });
    probe.afterwards(() => probe.call(`POST ${server.path}/action`, { body: { unlock: null }, as: "admin" }));
    const named = `nova/servers/detail?name=${probe.name}-1`;

    expect.soft(await probe.ids(named)).toEqual([server.id]);
    expect.soft(await probe.ids(`${named}$`)).toEqual([]);
    await probe.expect(`GET ${named}(`, "400 badRequest");
    expect.soft(await probe.ids(`${named}&uuid=${NOBODY}`)).toEqual([server.id]);
    expect.soft(await probe.ids(`${named}&nonsense=1`, { version: "2.1" })).toEqual([server.id]);
    await probe.expect(`GET ${named}&nonsense=1`, "400 badRequest");
    expect.soft(await probe.ids(`${named}&tags=absent`, { version: "2.25" })).toEqual([server.id]);
    expect.soft(await probe.ids(`${named}&tags=absent`)).toEqual([]);
    await probe.expect(`GET ${named}&all_tenants=1`, "403 forbidden");
    const inProject = `${named}&project_id=${await probe.projectId()}`;
    expect.soft(await probe.ids(inProject, { as: "admin" })).toEqual([]);
    expect.soft(await probe.get(`${inProject}&all_tenants=1`, { as: "admin" })).toMatchObject([{ host_status: "UP" }]);
    expect.soft(server).not.toHaveProperty("host_status");
    expect.soft(await probe.get(server.path, { version: "2.8" })).not.toHaveProperty("locked");
    expect.soft((await probe.expect(`GET ${named}&limit=1`, 200)).servers_links).toMatchObject([{ rel: "next" }]);
    await probe.expect(`GET ${server.path}`, "404 itemNotFound", { as: "other" });

    await probe.expect(`PUT ${server.path}/tags/a%3Db`, 201);
    await probe.expect(`PUT ${server.path}/tags/a%3Db`, 204);
    await probe.expect(`PUT ${server.path}/tags/${"x".repeat(61)}`, "400 badRequest");
    await probe.expect(`POST ${server.path}/metadata`, "400 badRequest", { body: { metadata: { "a/b": "c" } } });
    expect.soft(await probe.ids(`${named}&tags=a%3Db`)).toEqual([server.id]);

    await act("lock", 202);
    expect.soft((await probe.get(server.path)).locked).toBe(true);
    await probe.expect(`DELETE ${server.path}`, "409 conflictingRequest");
    await probe.expect(`POST ${server.path}/metadata`, "409 conflictingRequest", { body: { metadata: { a: "b" } } });
    await act("os-stop", "409 conflictingRequest");
    await act("unlock", 202);
    await act("lock", 202, "admin");
    await act("unlock", "403 forbidden");
    await act("unlock", 202, "admin");

    const [port] = await probe.get(`${server.path}/os-interface`);
    await probe.expect(`DELETE neutron/ports/${port.port_id}`, 204);
    expect.soft((await probe.get(server.path)).status).toBe("ACTIVE");
    await act("os-stop", 202);
    expect.soft((await probe.until(server.path, "SHUTOFF"))["OS-EXT-STS:power_state"]).toBe(4);
    await act("os-stop", "409 conflictingRequest");
    await act("lock", 202);
    await probe.expect(`DELETE ${server.path}`, 204, { as: "admin" });
    await probe.until(server.path, "gone");
  },

  async "detaches a volume, or fails to without a word"(probe) {
    const { network } = await probe.network();
    const [good, bad] = await Promise.all([probe.volume({ metadata: { "lab-delay-detach": "4" } }), probe.volume()]);
    const server = await probe.server({
      networks: [{ uuid: network.id }],
      disks: [disk(good), disk(bad)],
    });
    const detach = ({ id }: { id: string }) => `DELETE ${server.path}/os-volume_attachments/${id}`;

    await probe.expect(detach(good), 202);
    expect.soft((await probe.get(good.path)).status).toBe("detaching");
    await probe.expect(detach(good), "400 badRequest");
    await probe.until(good.path, "available");

    const cureServer = await probe.subject.breakDriver(probe, server, "detach");
    await probe.expect(detach(bad), 202);
    await probe.until(bad.path, "in-use");
    await probe.expect(detach(good), "404 itemNotFound");
    const failures = async () =>
      (await probe.get(`${server.path}/os-instance-actions`)).filter((action: any) => action.message === "Error");
    await probe.eventually("the detach fails", async () => (await failures())[0]?.action === "detach_volume");
    await cureServer();

    const cure = await probe.subject.breakDriver(probe, bad, "detach");
    await probe.expect(detach(bad), 202);
    await probe.eventually("it fails again", async () => (await failures()).length === 2);
    expect.soft((await probe.get(bad.path)).status).toBe("detaching");
    await probe.expect(`POST ${bad.path}/action`, 202, { body: { "os-roll_detaching": {} } });
    await probe.until(bad.path, "in-use");

    await probe.expect(`DELETE ${server.path}`, 204);
    await probe.until(server.path, "gone");
    await cure();
    const left = await probe.get(bad.path);
    expect(left).toMatchObject({ status: "in-use", attachments: [{ server_id: server.id }] });
    await probe.expect(`DELETE cinder/attachments/${left.attachments[0].attachment_id}`, 200);
    await probe.until(bad.path, "available");
  },

  async "keeps server groups and key pairs"(probe) {
    const group = await probe.create("nova/os-server-groups", { name: probe.name, policy: "affinity" });
    const pair = await probe.create("nova/os-keypairs", { name: probe.name }, { version: "2.85" });
    expect.soft(await probe.get(group.path)).toMatchObject({ members: [], project_id: await probe.projectId() });
    await probe.expect(`GET nova/os-server-groups?marker=${group.id}`, "400 badRequest");
    expect.soft(await probe.ids("nova/os-server-groups", { as: "admin" })).not.toContain(group.id);
    expect.soft(await probe.ids("nova/os-server-groups?all_projects=1", { as: "admin" })).toContain(group.id);
    const listed = { keypair: expect.objectContaining({ name: probe.name, fingerprint: pair.fingerprint }) };
    expect.soft(await probe.get("nova/os-keypairs")).toContainEqual(listed);
    await probe.expect(`GET ${pair.path}`, "404 itemNotFound", { as: "admin" });
    await probe.expect(`DELETE ${pair.path}`, 204);
    await probe.expect(`DELETE ${group.path}`, 204);
  },
};
