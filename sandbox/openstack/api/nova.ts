import { compareText } from "../../../src/model/text.ts";
import type { Attachment, InstanceAction, KeyPair, Port, Server, ServerGroup } from "../cloud/records.ts";
import { linked, omitting, pageOf } from "./listing.ts";
import { blockDeviceOf, serverChanges } from "./nova-changes.ts";
import { briefView, listServers, macOf, serverOf, serverView, showServer } from "./nova-servers.ts";
import {
  bareTimestamp,
  type Call,
  NO_CONTENT,
  NO_SUCH_PATH,
  namedFault,
  type OpenCall,
  ok,
  owned,
  type Reply,
  refuse,
  type Service,
} from "./service.ts";

function version({ root, state }: OpenCall): object {
  const links = [{ rel: "self", href: `${root}/v2.1/` }];
  return { id: "v2.1", status: "CURRENT", version: `2.${state.settings.computeMinor}`, min_version: "2.1", links };
}

function blockDeviceView({ minor }: Call, attachment: Attachment): object {
  return {
    id: minor < 89 ? attachment.volume_id : undefined,
    attachment_id: minor >= 89 ? attachment.id : undefined,
    volumeId: attachment.volume_id,
    serverId: attachment.instance_id,
    device: attachment.device,
    delete_on_termination: minor >= 79 ? attachment.deleteOnTermination : undefined,
  };
}

function interfaceView(port: Port): object {
  const fixed_ips = [{ subnet_id: port.subnet_id, ip_address: port.ip_address }];
  return { port_id: port.id, net_id: port.network_id, mac_addr: macOf(port.id), port_state: "ACTIVE", fixed_ips };
}

function serverEvenIfDeleted(call: Call): Server {
  const deleted = call.minor >= 21 ? call.state.deletedServers.get(call.id) : undefined;
  return deleted ? owned(call, deleted, `Instance ${call.id} could not be found.`) : serverOf(call);
}

function actionView(server: Server, { action, requestId, at, failed }: InstanceAction): object {
  const whose = { instance_uuid: server.id, project_id: server.project_id };
  return { action, request_id: requestId, start_time: bareTimestamp(at), message: failed ? "Error" : null, ...whose };
}

export function groupView({ state, minor }: Call, group: ServerGroup): object {
  return {
    id: group.id,
    name: group.name,
    members: state.servers.where("group_id", group.id).map((server) => server.id),
    ...(minor >= 64 ? { policy: group.policy, rules: {} } : { policies: [group.policy], metadata: {} }),
    ...(minor >= 13 && { project_id: group.project_id, user_id: state.accountOf(group.project_id)?.userId }),
  };
}

function groupOf(call: Call): ServerGroup {
  return owned(call, call.state.serverGroups.get(call.id), `Instance group ${call.id} could not be found.`);
}

/** These page by offset, with no marker and no link. */
function listGroups(call: Call): Reply {
  const { state, query, account } = call;
  const unknown = [...query.keys()].find((name) => !["all_projects", "limit", "offset"].includes(name));
  if (unknown && call.minor >= 75) refuse(400, `Additional properties are not allowed ('${unknown}' was unexpected)`);
  const everyProject = account.admin && query.has("all_projects");
  const groups = everyProject ? state.serverGroups.all() : state.serverGroups.where("project_id", account.projectId);
  const offset = Number(query.get("offset") ?? 0);
  const size = Math.min(Number(query.get("limit")) || state.settings.pageSize, state.settings.pageSize);
  const page = omitting(call, groups.slice(offset, offset + size));
  return ok({ server_groups: page.map((group) => groupView(call, group)) });
}

function deleteGroup(call: Call): Reply {
  const group = groupOf(call);
  const live = call.state.servers.where("group_id", group.id).find((server) => server.task_state !== "deleting");
  if (live) call.state.harm.push(`server group ${group.id} was deleted while the live server ${live.id} was in it`);
  call.state.serverGroups.remove(group);
  return NO_CONTENT;
}

export function keyPairView({ minor }: Call, { name, fingerprint }: KeyPair): object {
  return { name, fingerprint, public_key: "ssh-ed25519 AAAA", type: minor >= 2 ? "ssh" : undefined };
}

function keyPairOf({ state, account }: Call, name: string, status = 404): KeyPair {
  const pair = state.keyPairs.where("name", name).find((each) => each.user_id === account.userId);
  return pair ?? refuse(status, `Keypair ${name} not found for user ${account.userId}`);
}

function listKeyPairs(call: Call): Reply {
  // Their marker is the name.
  const pairs = call.state.keyPairs.where("user_id", call.account.userId).map((pair) => ({ ...pair, id: pair.name }));
  const order = (a: KeyPair, b: KeyPair): number => compareText(a.name, b.name);
  const page =
    call.minor >= 35 ? pageOf(call, pairs, { order, marked: (name) => keyPairOf(call, name, 400) }) : { rows: pairs };
  return ok(linked("keypairs", page, (pair) => ({ keypair: keyPairView(call, pair) })));
}

export const nova: Service = {
  name: "compute",
  mount: "compute",
  version: "v2.1",
  legacyVersion: "v2",
  microversions: { major: 2, least: 1, most: (settings) => settings.computeMinor },
  open: {
    "GET /": (call) => {
      const links = [{ rel: "self", href: `${call.root}/v2/` }];
      return ok({
        versions: [{ id: "v2.0", status: "SUPPORTED", version: "", min_version: "", links }, version(call)],
      });
    },
    "GET /v2.1": (call) => ok({ version: version(call) }),
  },
  routes: [
    { on: "GET servers", handle: (call) => listServers(call, (server) => briefView(call, server), false) },
    {
      on: "GET servers/detail",
      handle: (call) => listServers(call, (server) => serverView(call, server, false), true),
    },
    { on: "GET servers/:id", handle: showServer },
    { on: "GET servers/:id/tags", since: 26, handle: (call) => ok({ tags: serverOf(call).tags }) },
    { on: "GET servers/:id/metadata", handle: (call) => ok({ metadata: serverOf(call).metadata }) },
    {
      on: "GET servers/:id/os-interface",
      handle: (call) => {
        const ports = serverOf(call).port_ids.flatMap((id) => call.state.ports.get(id) ?? []);
        return ok({ interfaceAttachments: ports.map(interfaceView) });
      },
    },
    {
      on: "GET servers/:id/os-volume_attachments",
      handle: (call) => {
        const attachments = call.state.blockDevices(serverOf(call).id);
        return ok({ volumeAttachments: attachments.map((each) => blockDeviceView(call, each)) });
      },
    },
    {
      on: "GET servers/:id/os-volume_attachments/:volume",
      handle: (call) => ok({ volumeAttachment: blockDeviceView(call, blockDeviceOf(call)) }),
    },
    {
      on: "GET servers/:id/os-instance-actions",
      handle: (call) => {
        const server = serverEvenIfDeleted(call);
        return ok({ instanceActions: server.actions.map((action) => actionView(server, action)) });
      },
    },
    ...serverChanges,
    { on: "GET os-server-groups", handle: listGroups },
    { on: "GET os-server-groups/:id", handle: (call) => ok({ server_group: groupView(call, groupOf(call)) }) },
    { on: "DELETE os-server-groups/:id", handle: deleteGroup },
    { on: "GET os-keypairs", handle: listKeyPairs },
    {
      on: "GET os-keypairs/:name",
      handle: (call) => {
        const pair = keyPairOf(call, call.id);
        const more = { id: pair.serial, user_id: pair.user_id, created_at: bareTimestamp(pair.createdAt) };
        return ok({ keypair: { ...keyPairView(call, pair), ...more } });
      },
    },
    {
      on: "DELETE os-keypairs/:name",
      handle: (call) => {
        call.state.keyPairs.remove(keyPairOf(call, call.id));
        return { status: call.minor >= 2 ? 204 : 202 };
      },
    },
  ],
  error: namedFault,
  unknownPath: NO_SUCH_PATH,
};
