// Reading servers.
import type { Server } from "../cloud/records.ts";
import { linked, newestFirst, pageOf, TAG_FILTERS, tagsIn, tagTest } from "./listing.ts";
import { type Call, isTrue, ok, owned, type Reply, refuse, requireAdmin, timestamp } from "./service.ts";

const PAGING = ["limit", "marker", "sort_key", "sort_dir"];
const MEMBER_FILTERS = ["reservation_id", "name", "status", "image", "flavor", "ip", "changes-since", "all_tenants"];
const OPENED_AT_83 = ["availability_zone", "key_name", "power_state", "task_state", "vm_state", "user_id"];
const ADMIN_FILTERS = [...OPENED_AT_83, "uuid", "host", "node", "project_id", "tenant_id", "deleted", "locked_by"];
// The schema takes these, and then nobody's list goes by them.
const IGNORED = ["metadata", "system_metadata", "id", "ip6", "description", "display_name", "hostname"];
const STUBS_SINCE = 69;
const CELL_ERROR = "Unexpected API Error. <class 'nova.exception.NovaException'>";
const VM_STATES: Readonly<Record<string, string>> = {
  SHUTOFF: "stopped",
  BUILD: "building",
  SOFT_DELETED: "soft-delete",
};

export function serverOf(call: Call): Server {
  const server = owned(call, call.state.servers.get(call.id), `Instance ${call.id} could not be found.`);
  return call.state.inDownCell(server) ? refuse(500, CELL_ERROR) : server;
}

/** The API's own database notes this when a deletion is asked for, whatever then becomes of it. */
function isQueuedForDelete(server: Server): boolean {
  return server.actions.some(({ action }) => action === "delete");
}

function stubView({ id, project_id, createdAt }: Server, detailed: boolean): object {
  return { id, status: "UNKNOWN", ...(detailed && { tenant_id: project_id, created: timestamp(createdAt) }) };
}

export function showServer(call: Call): Reply {
  const { state, id } = call;
  const known = state.servers.get(id) ?? state.deletedServers.get(id);
  if (!known || !state.inDownCell(known)) return ok({ server: serverView(call, serverOf(call), true) });
  if (call.minor < STUBS_SINCE) refuse(500, CELL_ERROR);
  const server = owned(call, isQueuedForDelete(known) ? undefined : known, `Instance ${id} could not be found.`);
  return ok({ server: stubView(server, true) });
}

export function vmState(server: Server): string {
  return VM_STATES[server.status] ?? server.status.toLowerCase();
}

export function macOf(portId: string): string {
  return `fa:16:3e:${portId.slice(0, 2)}:${portId.slice(2, 4)}:${portId.slice(4, 6)}`;
}

function addressesOf({ state }: Call, server: Server): object {
  const byNetwork = new Map<string, object[]>();
  for (const port of server.port_ids.flatMap((id) => state.ports.get(id) ?? [])) {
    const name = state.networks.get(port.network_id)?.name ?? "";
    const entry = (addr: string, type: string): object => ({
      version: 4,
      addr,
      "OS-EXT-IPS:type": type,
      "OS-EXT-IPS-MAC:mac_addr": macOf(port.id),
    });
    const floating = state.floatingIps.where("port_id", port.id).map((ip) => entry(ip.floating_ip_address, "floating"));
    byNetwork.set(name, [...(byNetwork.get(name) ?? []), entry(port.ip_address, "fixed"), ...floating]);
  }
  return Object.fromEntries(byNetwork);
}

export function briefView(call: Call, server: Server): object {
  return { id: server.id, name: server.name, links: [{ rel: "self", href: `${call.root}/v2.1/servers/${server.id}` }] };
}

export function serverView(call: Call, server: Server, alone: boolean): object {
  const { state, account } = call;
  const since = <T>(minor: number, value: T): T | undefined => (call.minor >= minor ? value : undefined);
  const devices = state.servers.has(server.id)
    ? [...state.blockDevices(server.id), ...(state.formerDevices.get(server.id) ?? [])]
    : [];
  const groups = server.port_ids.flatMap((id) => state.ports.get(id)?.security_groups ?? []);
  return {
    ...briefView(call, server),
    status: server.status,
    tenant_id: server.project_id,
    user_id: state.accountOf(server.project_id)?.userId,
    metadata: server.metadata,
    hostId: Buffer.from(server.host).toString("hex"),
    image: server.image_id ? { id: server.image_id } : "",
    flavor: call.minor >= 47 ? { original_name: "sandbox", vcpus: 2, ram: 4096, disk: 20 } : { id: "1" },
    created: timestamp(server.createdAt),
    updated: timestamp(server.updatedAt),
    addresses: addressesOf(call, server),
    key_name: server.key_name,
    fault: server.fault ? { code: 500, message: server.fault, created: timestamp(server.updatedAt) } : undefined,
    security_groups: groups.length > 0 ? groups.map((id) => ({ name: state.securityGroups.get(id)?.name })) : undefined,
    "OS-EXT-AZ:availability_zone": "nova",
    "OS-EXT-STS:task_state": server.task_state,
    "OS-EXT-STS:vm_state": vmState(server),
    "OS-EXT-STS:power_state": server.running ? 1 : ["BUILD", "DELETED"].includes(server.status) ? 0 : 4,
    "OS-EXT-SRV-ATTR:host": account.admin ? server.host : undefined,
    host_status: account.admin
      ? since(
          16,
          state.onDeadHost(server) ? (state.settings.fencedHosts.includes(server.host) ? "DOWN" : "UNKNOWN") : "UP",
        )
      : undefined,
    "os-extended-volumes:volumes_attached": devices.map((each) => ({
      id: each.volume_id,
      delete_on_termination: since(3, each.deleteOnTermination),
    })),
    locked: since(9, server.lockedBy !== null),
    locked_reason: since(73, null),
    description: since(19, server.description || null),
    tags: since(26, server.tags),
    // A list does not have it.
    server_groups: alone ? since(71, state.serverGroups.get(server.group_id) ? [server.group_id] : []) : undefined,
  };
}

/** The part of the query that Nova goes by. */
function effectiveQuery({ query, minor, account }: Call): URLSearchParams {
  const honoured = [
    ...MEMBER_FILTERS,
    ...(minor >= 26 ? TAG_FILTERS : []),
    ...(minor >= 66 ? ["changes-before"] : []),
    ...(minor >= 73 ? ["locked"] : []),
    ...(minor >= 83 ? OPENED_AT_83 : []),
    ...(account.admin ? ADMIN_FILTERS : []),
  ];
  const known = [...honoured, ...PAGING, ...ADMIN_FILTERS, ...IGNORED];
  const unknown = [...query.keys()].find((name) => !known.includes(name));
  if (unknown && minor >= 75) {
    refuse(
      400,
      `Invalid input for query parameters. Additional properties are not allowed ('${unknown}' was unexpected)`,
    );
  }
  return new URLSearchParams([...query].filter(([name]) => honoured.includes(name)));
}

function patternIn(query: URLSearchParams, name: string): RegExp | undefined {
  const source = query.getAll(name).at(-1);
  try {
    // The database compares without regard to case.
    return source === undefined ? undefined : new RegExp(source, "i");
  } catch {
    return refuse(400, `Invalid input for query parameters ${name}. Value: ${source}. '${source}' is not a 'regex'`);
  }
}

function timeIn(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (text === null) return undefined;
  const ms = Date.parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text);
  return Number.isNaN(ms) ? refuse(400, `Invalid input for query parameters ${name}. Value: ${text}.`) : ms;
}

export function listServers(call: Call, view: (server: Server) => object, detailed: boolean): Reply {
  const { state, account } = call;
  const query = effectiveQuery(call);
  const everyProject = query.get("all_tenants") === "" || isTrue(query.get("all_tenants"));
  if (everyProject) requireAdmin(call, "os_compute_api:servers:detail:get_all_tenants");
  const project = everyProject ? (query.get("project_id") ?? query.get("tenant_id")) : account.projectId;
  const [name, uuid, ip] = ["name", "uuid", "ip"].map((filter) => patternIn(query, filter));
  const [since, before] = ["changes-since", "changes-before"].map((filter) => timeIn(query, filter));
  const statuses = query.getAll("status").map((status) => status.toUpperCase());
  // Beside another status, it is an ordinary filter on the servers that exist.
  const asksForDeleted = statuses.length > 0 && statuses.every((status) => status === "DELETED");
  if (asksForDeleted && !account.admin) refuse(403, "Only administrators may list deleted instances");
  const onlyDeleted = isTrue(query.get("deleted")) || asksForDeleted;
  const withDeleted = onlyDeleted || since !== undefined || before !== undefined;
  const hasTags = tagTest(query);
  const equals = (filter: string, value: string | null): boolean => !query.has(filter) || query.get(filter) === value;

  const wanted = { project_id: project ? [project] : undefined, tags: tagsIn(query, "tags")?.slice(0, 1) };
  const tables = [...(onlyDeleted ? [] : [state.servers]), ...(withDeleted ? [state.deletedServers] : [])];
  const matching = tables
    .flatMap((table) => table.candidates(wanted))
    .filter(
      (server) =>
        (!project || server.project_id === project) &&
        (since === undefined || server.updatedAt >= since) &&
        (before === undefined || server.updatedAt <= before) &&
        (name?.test(server.name) ?? true) &&
        (uuid?.test(server.id) ?? true) &&
        (withDeleted || server.status !== "SOFT_DELETED") &&
        (statuses.length === 0 || statuses.includes(server.status)) &&
        (!ip || server.port_ids.some((id) => ip.test(state.ports.get(id)?.ip_address ?? ""))) &&
        (!query.has("locked") || isTrue(query.get("locked")) === (server.lockedBy !== null)) &&
        equals("image", server.image_id) &&
        equals("host", server.host) &&
        equals("key_name", server.key_name) &&
        equals("task_state", server.task_state) &&
        equals("vm_state", vmState(server)) &&
        hasTags(server),
    );
  const marked = (id: string): Server =>
    state.servers.get(id) ?? state.deletedServers.get(id) ?? refuse(400, `marker [${id}] not found`);
  const isDown = (server: Server): boolean => state.inDownCell(server);
  const page = pageOf(
    call,
    matching.filter((server) => !isDown(server)),
    { order: newestFirst, marked },
  );
  // With any filter or paging, a cell that is down is skipped.
  const isPlain = call.minor >= STUBS_SINCE && [...call.query.keys()].every((key) => key === "all_tenants");
  const stubs = isPlain ? matching.filter((server) => isDown(server) && !isQueuedForDelete(server)) : [];
  const rows = [...stubs, ...page.rows];
  return ok(
    linked("servers", { ...page, rows }, (server) => (isDown(server) ? stubView(server, detailed) : view(server))),
  );
}
