import { expect } from "vitest";
import { type Cases, NOBODY } from "./probe.ts";

export const storage: Cases = {
  async "filters and pages volumes"(probe) {
    const older = await probe.volume({ metadata: { [probe.name]: "blue" } });
    const newer = await probe.volume();
    const both = [older.id, newer.id].sort();
    const named = `cinder/volumes/detail?name=${probe.name}`;

    expect.soft(older.created_at).toMatch(/^[\d-]+T[\d:]+\.\d{6}$/);
    expect.soft(older).toMatchObject({ bootable: "false", size: 1, attachments: [] });
    expect.soft(older["os-vol-tenant-attr:tenant_id"]).toBe(await probe.projectId());
    expect.soft(await probe.ids(`${named}&id=${NOBODY}`, { version: "3.0" })).toEqual(both);
    await probe.expect(`GET ${named}&id=${NOBODY}`, "400 badRequest");
    const inProject = `${named}&project_id=${await probe.projectId()}`;
    await probe.expect(`GET ${inProject}`, "400 badRequest");
    expect.soft(await probe.ids(inProject, { as: "admin" })).toEqual([]);
    expect.soft(await probe.ids(`${inProject}&all_tenants=1`, { as: "admin" })).toEqual(both);
    const metadata = encodeURIComponent(JSON.stringify({ [probe.name]: "blue" }));
    expect.soft(await probe.ids(`cinder/volumes/detail?metadata=${metadata}`)).toEqual([older.id]);
    await probe.expect(`GET ${older.path}`, "404 itemNotFound", { as: "other" });

    const page = await probe.expect(`GET ${named}&limit=1`, 200);
    expect.soft(page).toMatchObject({ volumes: [{ name: probe.name }], volumes_links: [{ rel: "next" }] });
    const first = page.volumes[0].id;
    expect.soft([first, ...(await probe.ids(`${named}&marker=${first}`))].sort()).toEqual(both);
    await probe.expect(`DELETE cinder/volumes/${first}`, 202);
    await probe.until(`cinder/volumes/${first}`, "gone");
    await probe.expect(`GET ${named}&marker=${first}`, "404 itemNotFound");
  },

  async "refuses a volume that is reserved or has a snapshot"(probe) {
    const volume = await probe.volume();
    const attachment = await probe.create("cinder/attachments", { volume_uuid: volume.id, instance_uuid: NOBODY });
    expect.soft(await probe.get(volume.path)).toMatchObject({ status: "reserved", attachments: [] });
    expect
      .soft(await probe.expect(`GET cinder/attachments?volume_id=${volume.id}&limit=1`, 200))
      .toEqual({ attachments: [{ id: attachment.id, status: "reserved", instance: NOBODY, volume_id: volume.id }] });
    const reserved = await probe.expect(`DELETE ${volume.path}`, "400 badRequest");
    await probe.expect(`POST ${volume.path}/metadata`, 200, { body: { metadata: { "a/b": "c" } } });
    await probe.expect(`DELETE ${attachment.path}`, 200);
    await probe.until(volume.path, "available");

    const snapshot = await probe.snapshot(volume);
    expect.soft(await probe.ids(`cinder/snapshots/detail?volume_id=${volume.id}`)).toEqual([snapshot.id]);
    expect.soft(await probe.expect(`DELETE ${volume.path}`, "400 badRequest")).toEqual(reserved);
    await probe.expect(`DELETE ${volume.path}?cascade=true`, 202);
    await probe.until(volume.path, "gone");
    await probe.expect(`GET ${snapshot.path}`, "404 itemNotFound");
  },

  async "needs an admin for a volume that failed to delete"(probe) {
    const volume = await probe.volume();
    const cure = await probe.subject.breakDriver(probe, volume, "delete");
    await probe.expect(`DELETE ${volume.path}`, 202);
    await probe.until(volume.path, "error_deleting");
    const reset = { body: { "os-reset_status": { status: "error" } } };
    await probe.expect(`DELETE ${volume.path}`, "400 badRequest");
    await probe.expect(`DELETE ${volume.path}?force=true`, "403 forbidden");
    await probe.expect(`POST ${volume.path}/action`, "403 forbidden", { body: { "os-force_detach": {} } });
    await probe.expect(`POST ${volume.path}/action`, "403 forbidden", reset);
    await probe.expect(`POST ${volume.path}/action`, 202, { ...reset, as: "admin" });
    await cure();
    await probe.expect(`DELETE ${volume.path}`, 202);
    await probe.until(volume.path, "gone");
  },

  async "tells only an admin that no backup service runs"(probe) {
    await probe.expect("GET cinder/os-services", "403 forbidden");
    expect(await probe.get("cinder/os-services?binary=cinder-backup", { as: "admin" })).toEqual([]);
  },

  async "lists another project's community image only on request, and members only of a shared one"(probe) {
    const { name } = probe;
    const image = await probe.expect("POST glance/images", 201, { body: { name, visibility: "community" } });
    probe.afterwards(() => probe.call(`DELETE glance/images/${image.id}`));
    expect.soft(await probe.ids(`glance/images?name=${name}`)).toEqual([image.id]);
    expect.soft(await probe.ids(`glance/images?name=${name}`, { as: "admin" })).toEqual([]);
    expect
      .soft(await probe.ids(`glance/images?name=${name}&visibility=community`, { as: "admin" }))
      .toEqual([image.id]);
    await probe.expect(`GET glance/images/${image.id}/members`, "403 message");
  },

  async "protects an image until it is patched"(probe) {
    const image = await probe.expect("POST glance/images", 201, { body: { name: probe.name, protected: true } });
    const path = `glance/images/${image.id}`;
    expect.soft(image).toMatchObject({ owner: await probe.projectId(), protected: true });
    const page = await probe.expect(`GET glance/images?name=${probe.name}&limit=1`, 200);
    expect.soft(page.next).toMatch(/^\/v2\/images\?.*marker=/);
    expect.soft(await probe.ids(`glance/images?name=${probe.name}&nonsense=1`)).toEqual([]);
    await probe.expect(`GET glance/images?marker=${NOBODY}`, "400 message");
    await probe.expect(`GET ${path}`, "404 message", { as: "other" });
    await probe.expect(`DELETE ${path}`, "403 message");
    const body = [{ op: "replace", path: "/protected", value: false }];
    await probe.expect(`PATCH ${path}`, "415 message", { body });
    await probe.expect(`PATCH ${path}`, 200, {
      body,
      headers: { "content-type": "application/openstack-images-v2.1-json-patch" },
    });
    await probe.expect(`DELETE ${path}`, 204);
    await probe.expect(`DELETE ${path}`, "404 message");
  },
};
