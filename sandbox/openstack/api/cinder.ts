import { z } from "zod";
import { deleteVolume, guestRuns, removeAttachment } from "../cloud/lifecycle.ts";
import type { Attachment, Metadata, Snapshot, Volume } from "../cloud/records.ts";
import { copyRoutes } from "./cinder-copies.ts";
import {
  attachmentSummary,
  attachments,
  backups,
  type Listed,
  list,
  metadataSchema,
  rowOf,
  snapshots,
  volumes,
} from "./cinder-lists.ts";
import { linked } from "./listing.ts";
import { plainList } from "./plain-lists.ts";
import {
  ACCEPTED,
  actionOf,
  bodyOf,
  type Call,
  isTrue,
  NO_SUCH_PATH,
  namedFault,
  type OpenCall,
  ok,
  type Reply,
  type Route,
  refuse,
  requireAdmin,
  type Service,
} from "./service.ts";

const DELETABLE = ["available", "error", "error_restoring", "error_extending", "error_managing"];

function versions({ root, state }: OpenCall): object {
  const links = [{ rel: "self", href: `${root}/v3/` }];
  const version = `3.${state.settings.volumeMinor}`;
  return { versions: [{ id: "v3.0", status: "CURRENT", version, min_version: "3.0", links }] };
}

function removeVolume(call: Call, force: boolean): Reply {
  const { state, query } = call;
  const volume = rowOf(volumes, call);
  if (force) requireAdmin(call, "volume_extension:volume_admin_actions:force_delete");
  const own = state.snapshots.where("volume_id", volume.id);
  const cascades =
    isTrue(query.get("cascade")) && own.every(({ status }) => /^(available|error|deleting)$/.test(status));
  const attached = state.attachments.where("volume_id", volume.id).some(({ status }) => status === "attached");
  if (attached || (!force && !DELETABLE.includes(volume.status)) || (own.length > 0 && !cascades)) {
    refuse(
      400,
      "Invalid volume: Volume status must be available or error or error_restoring or error_extending or " +
        "error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a " +
        "transfer, or be disassociated from snapshots after volume transfer.",
    );
  }
  deleteVolume(state, volume);
  return ACCEPTED;
}

/** Frees a volume without telling Nova. */
function cutOff({ state }: Call, attachment: Attachment): void {
  const server = state.servers.get(attachment.instance_id);
  if (server && attachment.status === "attached" && guestRuns(state, server.id) && !state.onDeadHost(server)) {
    state.harm.push(`volume ${attachment.volume_id} was cut off from the running server ${server.id}`);
  }
  removeAttachment(state, attachment);
}

function requireUnused({ state }: Call, { status, instance_id }: Attachment): void {
  if (status === "attached" && state.servers.has(instance_id)) {
    refuse(409, `Detach volume from instance ${instance_id} using the Compute API`, "ConflictNovaUsingAttachment");
  }
}

function detachByAction(call: Call, volume: Volume): void {
  const schema = z.record(z.string(), z.object({ attachment_id: z.string().nullish() }).nullable());
  const id = Object.values(bodyOf(call, schema))[0]?.attachment_id;
  const named = call.state.attachments.where("volume_id", volume.id).filter((each) => !id || each.id === id);
  for (const attachment of named) requireUnused(call, attachment);
  for (const attachment of named) cutOff(call, attachment);
  if (named.length === 0 && !id) call.state.volumes.update(volume, { status: "available" });
}

const resetSchema = z.object({
  "os-reset_status": z.object({ status: z.string().optional(), attach_status: z.string().optional() }),
});

const VOLUME_ACTIONS: Readonly<Record<string, (call: Call, volume: Volume) => void>> = {
  "os-reset_status": (call, volume) => {
    requireAdmin(call, "volume_extension:volume_admin_actions:reset_status");
    const { status = volume.status, attach_status } = bodyOf(call, resetSchema)["os-reset_status"];
    if (attach_status === "detached") {
      for (const attachment of call.state.attachments.where("volume_id", volume.id)) cutOff(call, attachment);
    }
    call.state.volumes.update(volume, { status });
  },
  "os-force_detach": (call, volume) => {
    requireAdmin(call, "volume_extension:volume_admin_actions:force_detach");
    detachByAction(call, volume);
  },
  "os-detach": detachByAction,
  "os-force_delete": (call) => removeVolume(call, true),
  "os-begin_detaching": ({ state }, volume) => {
    if (volume.status !== "in-use") refuse(400, "Invalid volume: Unable to detach volume. It must be 'in-use'.");
    state.volumes.update(volume, { status: "detaching" });
  },
  "os-roll_detaching": ({ state }, volume) => {
    if (volume.status === "detaching") state.volumes.update(volume, { status: "in-use" });
  },
  "os-unreserve": ({ state }, volume) => {
    const attached = state.attachments.where("volume_id", volume.id).some(({ status }) => status === "attached");
    if (volume.status === "attaching") state.volumes.update(volume, { status: attached ? "in-use" : "available" });
  },
};

function readRoutes<T extends Volume | Snapshot>(singular: string, kind: Listed<T>, brief?: true): Route[] {
  const path = `${singular}s`;
  const listed = (call: Call, view: (row: T) => object): Reply => ok(linked(path, list(kind, call), view));
  return [
    {
      on: `GET ${path}`,
      handle: (call) => listed(call, (row) => (brief ? { id: row.id, name: row.name || null } : kind.view(call, row))),
    },
    { on: `GET ${path}/detail`, handle: (call) => listed(call, (row) => kind.view(call, row)) },
    { on: `GET ${path}/:id`, handle: (call) => ok({ [singular]: kind.view(call, rowOf(kind, call)) }) },
  ];
}

function metadataRoutes<T extends Volume | Snapshot>(path: string, kind: Listed<T>): Route[] {
  const change = (call: Call, metadataFrom: (old: Metadata) => Metadata): Reply => {
    const row = rowOf(kind, call);
    kind.table(call).update(row, { metadata: metadataFrom(row.metadata) } as Partial<T>);
    return ok({ metadata: row.metadata });
  };
  const given = (call: Call): Metadata => bodyOf(call, z.object({ metadata: metadataSchema })).metadata;
  return [
    { on: `GET ${path}/:id/metadata`, handle: (call) => ok({ metadata: rowOf(kind, call).metadata }) },
    { on: `POST ${path}/:id/metadata`, handle: (call) => change(call, (old) => ({ ...old, ...given(call) })) },
    { on: `PUT ${path}/:id/metadata`, handle: (call) => change(call, () => given(call)) },
    {
      on: `PUT ${path}/:id/metadata/:key`,
      handle: (call) => {
        const { meta } = bodyOf(call, z.object({ meta: metadataSchema }));
        change(call, (old) => ({ ...old, ...meta }));
        return ok({ meta });
      },
    },
    {
      on: `DELETE ${path}/:id/metadata/:key`,
      handle: (call) => {
        change(call, ({ [call.subId]: value, ...rest }) =>
          value === undefined ? refuse(404, `${kind.title} ${call.id} has no metadata with key ${call.subId}.`) : rest,
        );
        return { status: 200 };
      },
    },
  ];
}

function resetRoute<T extends Snapshot>(singular: string, kind: Listed<T>): Route {
  return {
    on: `POST ${singular}s/:id/action`,
    handle: (call) => {
      const row = rowOf(kind, call);
      requireAdmin(call, `volume_extension:${singular}_admin_actions:reset_status`);
      const { status = row.status } = bodyOf(call, resetSchema)["os-reset_status"];
      kind.table(call).update(row, { status } as Partial<T>);
      return ACCEPTED;
    },
  };
}

/** This list is cut short with no link, so a page that ends early could not be told from the last. */
function listAttachments(call: Call, view: (attachment: Attachment) => object): Reply {
  const { rows } = list(attachments, call.distortion === "shift" ? { ...call, distortion: undefined } : call);
  return ok({ attachments: rows.map(view) });
}

export const cinder: Service = {
  name: "volume",
  mount: "volume",
  version: "v3",
  microversions: { major: 3, least: 0, most: (settings) => settings.volumeMinor },
  open: { "GET /": (call) => ({ status: 300, body: versions(call) }), "GET /v3": (call) => ok(versions(call)) },
  routes: [
    plainList("groups", "groups", 13),
    ...readRoutes("volume", volumes, true),
    ...readRoutes("snapshot", snapshots),
    ...readRoutes("backup", backups, true),
    ...metadataRoutes("volumes", volumes),
    ...metadataRoutes("snapshots", snapshots),
    {
      on: "DELETE volumes/:id",
      handle: (call) => removeVolume(call, call.minor >= 23 && isTrue(call.query.get("force"))),
    },
    {
      on: "POST volumes/:id/action",
      handle: (call) => {
        const name = actionOf(call.json);
        if (!Object.hasOwn(VOLUME_ACTIONS, name)) refuse(400, `There is no such action: ${name}`);
        VOLUME_ACTIONS[name]?.(call, rowOf(volumes, call));
        return ACCEPTED;
      },
    },
    ...copyRoutes,
    resetRoute("snapshot", snapshots),
    resetRoute("backup", backups),
    { on: "GET attachments", since: 27, handle: (call) => listAttachments(call, attachmentSummary) },
    {
      on: "GET attachments/detail",
      since: 27,
      handle: (call) => listAttachments(call, (row) => attachments.view(call, row)),
    },
    {
      on: "GET attachments/:id",
      since: 27,
      handle: (call) => ok({ attachment: attachments.view(call, rowOf(attachments, call)) }),
    },
    {
      on: "DELETE attachments/:id",
      since: 27,
      targets: ({ state, id }) => {
        const attachment = state.attachments.get(id);
        return [attachment ? `${attachment.volume_id}/${attachment.instance_id}` : id];
      },
      handle: (call) => {
        const attachment = rowOf(attachments, call);
        requireUnused(call, attachment);
        cutOff(call, attachment);
        const left = call.state.attachments.where("volume_id", attachment.volume_id);
        return ok({ attachments: left.map(attachmentSummary) });
      },
    },
  ],
  error: namedFault,
  unknownPath: NO_SUCH_PATH,
};
