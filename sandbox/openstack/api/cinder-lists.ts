// How Cinder shows and lists things.
import { z } from "zod";
import type { Attachment, Backup, Row, Snapshot, Volume } from "../cloud/records.ts";
import type { Table } from "../cloud/table.ts";
import { fieldTest, newestFirst, type Page, pageOf, wantedIn } from "./listing.ts";
import { bareTimestamp, type Call, isTrue, owned, refuse } from "./service.ts";

const NOT_FILTERS = ["limit", "marker", "offset", "sort", "sort_key", "sort_dir", "with_count", "all_tenants"];
// From here on an unknown filter is refused, and no longer dropped.
const STRICT_FILTERS_SINCE = 31;

export const metadataSchema = z.record(z.string().min(1).max(255), z.string().max(255));

export interface Listed<T extends Row> {
  readonly title: string;
  readonly filters: readonly string[];
  table(call: Call): Table<T>;
  view(call: Call, row: T): object;
}

function common(row: Volume | Snapshot): object {
  return {
    id: row.id,
    name: row.name || null,
    description: row.description || null,
    status: row.status,
    size: row.size,
    metadata: row.metadata,
    created_at: bareTimestamp(row.createdAt),
    updated_at: bareTimestamp(row.updatedAt),
  };
}

export const volumes: Listed<Volume> = {
  title: "Volume",
  filters: ["name", "status", "metadata", "bootable", "availability_zone", "size"],
  table: ({ state }) => state.volumes,
  view: ({ state, account }, volume) => ({
    ...common(volume),
    availability_zone: "nova",
    volume_type: "__DEFAULT__",
    bootable: String(volume.bootable),
    encrypted: false,
    multiattach: volume.multiattach,
    snapshot_id: volume.snapshot_id,
    source_volid: null,
    user_id: state.accountOf(volume.project_id)?.userId,
    "os-vol-tenant-attr:tenant_id": volume.project_id,
    // A reserved attachment is not shown here.
    attachments: state.attachments
      .where("volume_id", volume.id)
      .filter((each) => each.status === "attached")
      .map((each) => ({
        id: volume.id,
        attachment_id: each.id,
        volume_id: volume.id,
        server_id: each.instance_id,
        host_name: (account.admin && state.servers.get(each.instance_id)?.host) || null,
        device: each.device,
        attached_at: bareTimestamp(each.createdAt),
      })),
  }),
};

export const snapshots: Listed<Snapshot> = {
  title: "Snapshot",
  filters: ["name", "status", "volume_id", "metadata"],
  table: ({ state }) => state.snapshots,
  view: (_, snapshot) => ({
    ...common(snapshot),
    volume_id: snapshot.volume_id,
    "os-extended-snapshot-attributes:project_id": snapshot.project_id,
  }),
};

export const backups: Listed<Backup> = {
  title: "Backup",
  filters: ["name", "status", "volume_id"],
  table: ({ state }) => state.backups,
  view: ({ state, minor, account }, backup) => ({
    ...common(backup),
    metadata: minor >= 43 ? backup.metadata : undefined,
    volume_id: backup.volume_id,
    snapshot_id: null,
    fail_reason: backup.status === "error" ? "The backup could not be made." : null,
    data_timestamp: bareTimestamp(backup.createdAt),
    is_incremental: backup.parent_id !== null,
    has_dependent_backups: state.backups.where("parent_id", backup.id).length > 0,
    "os-backup-project-attr:project_id": account.admin && minor >= 18 ? backup.project_id : undefined,
  }),
};

export const attachments: Listed<Attachment> = {
  title: "VolumeAttachment",
  filters: ["volume_id", "status", "instance_id"],
  table: ({ state }) => state.attachments,
  view: (_, attachment) => ({
    ...attachmentSummary(attachment),
    attached_at: attachment.status === "attached" ? bareTimestamp(attachment.createdAt) : "",
    detached_at: "",
    attach_mode: "rw",
  }),
};

export function attachmentSummary({ id, status, instance_id, volume_id }: Attachment): object {
  return { id, status, instance: instance_id, volume_id };
}

export function rowOf<T extends Row>(kind: Listed<T>, call: Call, id = call.id): T {
  return owned(call, kind.table(call).get(id), `${kind.title} ${id} could not be found.`);
}

/** Cinder reads the filter as a Python literal, so either sort of quote will do. */
function metadataIn(text: string | undefined): [string, unknown][] {
  if (text === undefined) return [];
  for (const json of [text, text.replaceAll("'", '"')]) {
    try {
      return Object.entries(JSON.parse(json));
    } catch {}
  }
  return refuse(400, "Invalid filter: metadata must be a dictionary.");
}

export function list<T extends Row>(kind: Listed<T>, call: Call): Page<T> {
  const { query, account } = call;
  const filters = account.admin ? [...kind.filters, "id", "project_id"] : kind.filters;
  const unknown = [...query.keys()].filter((name) => !filters.includes(name) && !NOT_FILTERS.includes(name));
  if (unknown.length > 0 && call.minor >= STRICT_FILTERS_SINCE && !account.admin) {
    refuse(400, `Invalid filters ${unknown.join(",")} are found in query options.`);
  }
  // Given twice, a filter keeps only its last value.
  const { metadata, ...wanted } = wantedIn(new URLSearchParams(Object.fromEntries(query)), filters);
  const everyProject = account.admin && isTrue(query.get("all_tenants"));
  const pairs = metadataIn(metadata?.[0]);
  const hasFields = fieldTest<T>(wanted, (row) => kind.view(call, row));
  const matching = kind
    .table(call)
    .candidates(everyProject ? wanted : { ...wanted, project_id: [account.projectId] })
    .filter((row) => (everyProject || row.project_id === account.projectId) && hasFields(row))
    .filter((row) => pairs.every(([key, value]) => row.metadata[key] === value));
  return pageOf(call, matching, { order: newestFirst, marked: (id) => rowOf(kind, call, id) });
}
