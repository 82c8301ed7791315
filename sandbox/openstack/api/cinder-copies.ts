// Making and deleting snapshots and backups.
import { z } from "zod";
import { deleteBackup, deleteSnapshot, operate, settleVolume } from "../cloud/lifecycle.ts";
import type { Volume } from "../cloud/records.ts";
import type { Snapshot as SnapshotSpec } from "../specs.ts";
import { backups, metadataSchema, rowOf, snapshots, volumes } from "./cinder-lists.ts";
import { ACCEPTED, bodyOf, type Call, ok, type Reply, type Route, refuse, requireAdmin } from "./service.ts";

const copySchema = z.object({
  volume_id: z.string(),
  name: z.string().nullish(),
  description: z.string().nullish(),
  force: z.boolean().optional(),
  metadata: metadataSchema.nullish(),
});
const snapshotSchema = z.object({ snapshot: copySchema });
const backupSchema = z.object({ backup: copySchema });

function sourceOf(call: Call, request: z.infer<typeof copySchema>, forced: boolean): [Volume, SnapshotSpec] {
  const volume = rowOf(volumes, call, request.volume_id);
  if (volume.status !== "available" && !(volume.status === "in-use" && (request.force ?? forced))) {
    refuse(
      400,
      `Invalid volume: Volume ${volume.id} status must be available, but current status is: ${volume.status}.`,
    );
  }
  const { name, description, metadata } = request;
  return [
    volume,
    { name: name ?? "", description: description ?? "", tags: metadata ?? {}, status: "creating", ageMs: 0 },
  ];
}

function createSnapshot(call: Call): Reply {
  const { state } = call;
  const [volume, spec] = sourceOf(call, bodyOf(call, snapshotSchema).snapshot, call.minor >= 66);
  const snapshot = call.build.snapshot(volume, spec);
  operate(state, "create-snapshot", volume.id, () => {
    state.snapshots.update(snapshot, { status: state.failing.has(`snapshot ${volume.id}`) ? "error" : "available" });
  });
  return { status: 202, body: { snapshot: snapshots.view(call, snapshot) } };
}

function createBackup(call: Call): Reply {
  const { state } = call;
  const [volume, spec] = sourceOf(call, bodyOf(call, backupSchema).backup, false);
  const backup = call.build.backup(volume, spec);
  state.volumes.update(volume, { status: "backing-up" });
  operate(state, "create-backup", volume.id, () => {
    const failed = !state.settings.backupService || state.failing.has(`snapshot ${volume.id}`);
    state.backups.update(backup, { status: failed ? "error" : "available" });
    if (volume.status === "backing-up") settleVolume(state, volume);
  });
  return { status: 202, body: { backup: { id: backup.id, name: backup.name || null } } };
}

function removeSnapshot(call: Call): Reply {
  const snapshot = rowOf(snapshots, call);
  if (!/^(available|error)$/.test(snapshot.status)) {
    refuse(400, "Invalid snapshot: Snapshot status must be available or error and must not be part of a group.");
  }
  deleteSnapshot(call.state, snapshot);
  return ACCEPTED;
}

function removeBackup(call: Call): Reply {
  const backup = rowOf(backups, call);
  if (!/^(available|error)$/.test(backup.status))
    refuse(400, "Invalid backup: Backup status must be available or error");
  if (call.state.backups.where("parent_id", backup.id).length > 0) {
    refuse(400, "Invalid backup: Incremental backups exist for this backup.");
  }
  if (!call.state.settings.backupService) refuse(404, "Service cinder-backup could not be found.");
  deleteBackup(call.state, backup);
  return ACCEPTED;
}

function listServices(call: Call): Reply {
  requireAdmin(call, "volume_extension:services:index");
  const running = [
    "cinder-scheduler",
    "cinder-volume",
    ...(call.state.settings.backupService ? ["cinder-backup"] : []),
  ];
  const wanted = running.filter((binary) => binary === (call.query.get("binary") ?? binary));
  return ok({ services: wanted.map((binary) => ({ binary, host: "storage-1", state: "up", status: "enabled" })) });
}

export const copyRoutes: readonly Route[] = [
  {
    on: "POST snapshots",
    targets: ({ json }) => [snapshotSchema.safeParse(json).data?.snapshot.volume_id ?? ""],
    handle: createSnapshot,
  },
  {
    on: "POST backups",
    targets: ({ json }) => [backupSchema.safeParse(json).data?.backup.volume_id ?? ""],
    handle: createBackup,
  },
  { on: "DELETE snapshots/:id", handle: removeSnapshot },
  { on: "DELETE backups/:id", handle: removeBackup },
  { on: "GET os-services", handle: listServices },
];
