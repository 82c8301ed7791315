// Deleting, stopping, locking and marking servers, and detaching things from them.
import { z } from "zod";
import { deleteServer, detachVolume, operate, releasePort, setPower, softDeleteServer } from "../cloud/lifecycle.ts";
import type { Attachment, Server } from "../cloud/records.ts";
import { serverOf, vmState } from "./nova-servers.ts";
import {
  ACCEPTED,
  ApiError,
  actionOf,
  bodyOf,
  type Call,
  CONSOLE_LOG,
  NO_CONTENT,
  namedFault,
  ok,
  RESIZE,
  type Reply,
  type Route,
  refuse,
  requireAdmin,
} from "./service.ts";

const RPC_TIMEOUT_MS = 60_000;
const MOST_TAGS = 50;
const TAG = /^[^,/]{1,60}$/;
const metadataSchema = z.record(z.string().regex(/^[a-zA-Z0-9\-_:. ]{1,255}$/), z.string().max(255));

/** An admin's calls ignore locks. */
function unlocked(call: Call): Server {
  const server = serverOf(call);
  if (server.lockedBy && !call.account.admin) refuse(409, `Instance ${server.id} is locked`);
  return server;
}

function requireState(server: Server, doing: string, statuses: readonly string[], idle = true): void {
  const cannot = `Cannot '${doing}' instance ${server.id} while it is in`;
  if (!statuses.includes(server.status)) refuse(409, `${cannot} vm_state ${vmState(server)}`);
  if (idle && server.task_state) refuse(409, `${cannot} task_state ${server.task_state}`);
}

const SETTLED = ["ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED"];

function remove(call: Call, soft: boolean): void {
  const server = unlocked(call);
  if (server.lockedBy) call.state.harm.push(`server ${server.id} was deleted though it was locked`);
  (soft ? softDeleteServer : deleteServer)(call.state, server);
}

const ACTIONS: Readonly<Record<string, (call: Call) => void>> = {
  "os-stop": (call) => {
    const server = unlocked(call);
    requireState(server, "stop", ["ACTIVE", "ERROR", "RESCUE"]);
    setPower(call.state, server, false);
  },
  "os-start": (call) => {
    const server = unlocked(call);
    requireState(server, "start", ["SHUTOFF"]);
    setPower(call.state, server, true);
  },
  lock: (call) => {
    const server = serverOf(call);
    const byOwner = server.project_id === call.account.projectId;
    if (!server.lockedBy || !byOwner) call.state.servers.update(server, { lockedBy: byOwner ? "owner" : "admin" });
  },
  unlock: (call) => {
    const server = serverOf(call);
    if (server.lockedBy === "admin") requireAdmin(call, "os_compute_api:os-lock-server:unlock:unlock_override");
    call.state.servers.update(server, { lockedBy: null });
  },
  [RESIZE]: (call) => {
    const server = unlocked(call);
    requireState(server, "resize", ["ACTIVE", "SHUTOFF"]);
    if (call.state.onDeadHost(server)) refuse(409, "Service is unavailable at this time.");
    refuse(400, "Flavor could not be found.");
  },
  forceDelete: (call) => remove(call, false),
  "os-resetState": (call) => {
    const server = serverOf(call);
    requireAdmin(call, "os_compute_api:os-admin-actions:reset_state");
    const body = bodyOf(call, z.object({ "os-resetState": z.object({ state: z.enum(["active", "error"]) }) }));
    call.state.servers.update(server, { status: body["os-resetState"].state.toUpperCase(), task_state: null });
  },
};

/** Nova's API asks the server's host, and waits for its answer. */
function consoleLog(call: Call): Reply {
  const server = serverOf(call);
  if (!call.state.settings.allowConsoleLog) requireAdmin(call, "os_compute_api:os-console-output");
  if (!call.state.onDeadHost(server)) return ok({ output: "" });
  const message = "Unexpected API Error. <class 'oslo_messaging.exceptions.MessagingTimeout'>";
  return { ...namedFault(new ApiError(500, message)), afterMs: RPC_TIMEOUT_MS };
}

export function blockDeviceOf(call: Call): Attachment {
  const attachment = call.state.attachment(call.subId, serverOf(call).id);
  if (attachment?.status === "attached") return attachment;
  return refuse(404, `Instance ${call.id} is not attached to volume ${call.subId}`);
}

function detach(call: Call): Reply {
  const { state } = call;
  const volume = state.volumes.get(call.subId) ?? refuse(404, `Volume ${call.subId} could not be found.`);
  const attachment = blockDeviceOf(call);
  if (attachment.root) refuse(400, "Cannot detach a root device volume");
  const server = unlocked(call);
  requireState(server, "detach_volume", ["ACTIVE", "SHUTOFF", "PAUSED", "SOFT_DELETED", "SHELVED_OFFLOADED"]);
  if (state.onDeadHost(server)) refuse(409, "Service is unavailable at this time.");
  if (volume.status !== "in-use") {
    refuse(
      400,
      "Invalid volume: Unable to detach volume. Volume status must be 'in-use' and attach_status 'attached'.",
    );
  }
  detachVolume(state, server, volume, attachment);
  return ACCEPTED;
}

function updateAttachment(call: Call): Reply {
  const volumeId = z.string();
  const fields = call.minor >= 85 ? { volumeId, delete_on_termination: z.boolean().optional() } : { volumeId };
  const schema: z.ZodType<{ volumeId: string; delete_on_termination?: unknown }> = z.strictObject(fields);
  const { volumeAttachment: change } = bodyOf(call, z.object({ volumeAttachment: schema }));
  if (call.minor < 85 || change.volumeId !== call.subId) {
    requireAdmin(call, "os_compute_api:os-volumes-attachments:swap");
    refuse(400, "The sandbox does not swap volumes.");
  }
  const attachment = blockDeviceOf(call);
  if (typeof change.delete_on_termination === "boolean") {
    call.state.attachments.update(attachment, { deleteOnTermination: change.delete_on_termination });
  }
  return ACCEPTED;
}

function detachInterface(call: Call): Reply {
  const { state } = call;
  serverOf(call);
  if (!state.settings.allowInterfaceDetach) requireAdmin(call, "os_compute_api:os-attach-interfaces:delete");
  const server = unlocked(call);
  requireState(server, "detach_interface", SETTLED);
  const port = state.ports.get(call.subId);
  if (port?.device_id !== server.id) refuse(404, `Port ${call.subId} is not attached`);
  if (server.running && server.port_ids[0] === port.id) {
    state.harm.push(`the primary port ${port.id} was detached from the live server ${server.id}`);
  }
  operate(state, "detach-interface", port.id, () => {
    if (port.device_id === server.id) releasePort(state, port);
  });
  return ACCEPTED;
}

function setTags(call: Call, tagsFrom: (server: Server) => readonly string[]): Server {
  const server = serverOf(call);
  requireState(server, "update tag", SETTLED, false);
  const tags = [...new Set(tagsFrom(server))];
  const bad = tags.find((tag) => !TAG.test(tag) && !server.tags.includes(tag));
  if (bad !== undefined) refuse(400, `Tag '${bad}' is invalid. It must be 1 to 60 characters, without '/' and ','.`);
  if (tags.length > MOST_TAGS) refuse(400, `The number of tags exceeded the per-server limit ${MOST_TAGS}`);
  call.state.servers.update(server, { tags });
  return server;
}

function setMetadata(call: Call, metadataFrom: (server: Server) => Server["metadata"]): Server {
  const server = unlocked(call);
  requireState(server, "update metadata", SETTLED);
  call.state.servers.update(server, { metadata: metadataFrom(server) });
  return server;
}

const attachmentTarget: Route["targets"] = ({ id, subId }) => [`${subId}/${id}`];

export const serverChanges: readonly Route[] = [
  {
    on: "DELETE servers/:id",
    handle: (call) => {
      remove(call, call.state.settings.softDelete);
      return NO_CONTENT;
    },
  },
  {
    on: "POST servers/:id/action",
    handle: (call) => {
      const name = actionOf(call.json);
      if (name === CONSOLE_LOG) return consoleLog(call);
      if (!Object.hasOwn(ACTIONS, name)) refuse(400, `There is no such action: ${name}`);
      ACTIONS[name]?.(call);
      return ACCEPTED;
    },
  },
  { on: "DELETE servers/:id/os-volume_attachments/:volume", targets: attachmentTarget, handle: detach },
  { on: "PUT servers/:id/os-volume_attachments/:volume", targets: ({ subId }) => [subId], handle: updateAttachment },
  { on: "DELETE servers/:id/os-interface/:port", targets: ({ subId }) => [subId], handle: detachInterface },
  {
    on: "PUT servers/:id/tags",
    since: 26,
    handle: (call) => {
      const { tags } = bodyOf(call, z.object({ tags: z.array(z.string()) }));
      return ok({ tags: setTags(call, () => tags).tags });
    },
  },
  {
    on: "PUT servers/:id/tags/:tag",
    since: 26,
    handle: (call) => {
      const had = serverOf(call).tags.includes(call.subId);
      setTags(call, ({ tags }) => [...tags, call.subId]);
      return { status: had ? 204 : 201 };
    },
  },
  {
    on: "DELETE servers/:id/tags/:tag",
    since: 26,
    handle: (call) => {
      if (!serverOf(call).tags.includes(call.subId)) refuse(404, `Instance ${call.id} has no tag '${call.subId}'`);
      setTags(call, ({ tags }) => tags.filter((tag) => tag !== call.subId));
      return NO_CONTENT;
    },
  },
  {
    on: "POST servers/:id/metadata",
    handle: (call) => {
      const { metadata } = bodyOf(call, z.object({ metadata: metadataSchema }));
      return ok({ metadata: setMetadata(call, (server) => ({ ...server.metadata, ...metadata })).metadata });
    },
  },
  {
    on: "PUT servers/:id/metadata/:key",
    handle: (call) => {
      const { meta } = bodyOf(call, z.object({ meta: metadataSchema }));
      setMetadata(call, (server) => ({ ...server.metadata, ...meta }));
      return ok({ meta });
    },
  },
  {
    on: "DELETE servers/:id/metadata/:key",
    handle: (call) => {
      const { [call.subId]: value, ...rest } = serverOf(call).metadata;
      if (value === undefined) refuse(404, "Metadata item was not found");
      setMetadata(call, () => rest);
      return NO_CONTENT;
    },
  },
];
