// What the cloud does once it has accepted a change. The APIs decide what to refuse; nothing here does.
import { randomUuid } from "../../core/random.ts";
import type {
  Attachment,
  Backup,
  FloatingIp,
  InstanceAction,
  LoadBalancer,
  Port,
  PortForwarding,
  Server,
  Share,
  ShareSnapshot,
  Snapshot,
  Trunk,
  Volume,
} from "./records.ts";
import { ROUTER_GATEWAY, ROUTER_INTERFACE, type State } from "./state.ts";
import type { Table } from "./table.ts";

/** The least and most that each operation takes. These are estimates of a healthy cloud, not measurements. */
const DURATIONS_MS = {
  "create-server": [10_000, 40_000],
  "delete-server": [4000, 20_000],
  "release-server": [1500, 3000],
  "stop-server": [3000, 20_000],
  "start-server": [3000, 10_000],
  "detach-interface": [1000, 5000],
  "create-volume": [1000, 4000],
  "detach-volume": [2000, 10_000],
  "delete-volume": [1000, 8000],
  "create-snapshot": [2000, 15_000],
  "delete-snapshot": [1000, 6000],
  "create-backup": [10_000, 60_000],
  "delete-backup": [2000, 12_000],
  "delete-load-balancer": [8000, 40_000],
  "delete-share": [2000, 20_000],
  "delete-share-server": [5000, 60_000],
  "delete-zone": [5000, 15_000],
  "delete-stack-member": [500, 3000],
} as const;

export function operate(state: State, name: keyof typeof DURATIONS_MS, id: string, finish: () => void): void {
  state.world.operate(`openstack:${name}`, id, DURATIONS_MS[name], finish);
}

function begin(state: State, server: Server, name: string, change: Partial<Server> = {}): InstanceAction {
  const { random, clock } = state.world;
  const action = { action: name, requestId: `req-${randomUuid(random)}`, at: clock.now(), failed: false };
  state.servers.update(server, { ...change, actions: [action, ...server.actions] });
  return action;
}

export function deleteServer(state: State, server: Server): void {
  if (server.task_state === "deleting" && !state.onDeadHost(server)) return;
  const action = begin(state, server, "delete", { task_state: "deleting" });
  const shelved = state.images
    .where("name", `${server.name}-shelved`)
    .findLast(({ metadata }) => metadata.instance_uuid === server.id);
  if (shelved && server.status.startsWith("SHELVED")) state.images.remove(shelved);
  if (state.onDeadHost(server)) {
    // Nova only forgets it: the hypervisor is never asked.
    if (server.running) state.ghosts.add(server.id);
    emptyServer(state, server);
    forgetServer(state, server);
    return;
  }
  const fail = (fault: string): void => {
    action.failed = true;
    state.servers.update(server, { status: "ERROR", task_state: null, fault });
  };
  operate(state, "delete-server", server.id, () => {
    if (!state.servers.has(server.id)) return;
    if (state.failing.has(`delete ${server.id}`)) {
      releasePorts(state, server);
      return fail("The hypervisor failed to destroy it");
    }
    emptyServer(state, server);
    operate(state, "release-server", server.id, () => {
      if (!state.servers.has(server.id)) return;
      if (state.failing.has(`release ${server.id}`)) return fail("Failed to delete allocations for consumer");
      forgetServer(state, server);
    });
  });
}

export function softDeleteServer(state: State, server: Server): void {
  if (server.task_state === "soft-deleting" || server.status === "SOFT_DELETED") return;
  begin(state, server, "delete", { task_state: "soft-deleting" });
  operate(state, "stop-server", server.id, () => {
    if (server.task_state !== "soft-deleting") return;
    state.servers.update(server, { status: "SOFT_DELETED", task_state: null, running: false });
  });
}

/** The server shows as `DELETED` from here on, though it can still be read and listed. */
function emptyServer(state: State, server: Server): void {
  releasePorts(state, server);
  const detached = state.blockDevices(server.id).filter(({ volume_id }) => !state.failing.has(`detach ${volume_id}`));
  for (const attachment of detached) removeAttachment(state, attachment);
  const former = [...(state.formerDevices.get(server.id) ?? []), ...detached];
  state.formerDevices.set(server.id, former);
  for (const attachment of former) {
    const volume = state.volumes.get(attachment.volume_id);
    if (!volume) continue;
    // Cinder refuses a volume that has a snapshot, and Nova only logs that.
    const deletable = volume.status === "available" && state.snapshots.where("volume_id", volume.id).length === 0;
    if (attachment.deleteOnTermination && deletable) deleteVolume(state, volume);
  }
  state.servers.update(server, { status: "DELETED", task_state: null, running: false });
}

function forgetServer(state: State, server: Server): void {
  state.servers.update(server, { status: "DELETED", task_state: null, tags: [], metadata: {} });
  state.servers.remove(server);
  state.formerDevices.delete(server.id);
  state.deletedServers.add(server);
}

function releasePorts(state: State, server: Server): void {
  for (const port of state.ports.where("device_id", server.id)) releasePort(state, port);
}

export function releasePort(state: State, port: Port): void {
  // Neutron refuses to delete a trunk's parent, even for Nova.
  if (port.madeByNova && state.trunks.where("port_id", port.id).length === 0) removePort(state, port);
  else unbindPort(state, port);
}

export function bindPort(state: State, port: Port, server: Server): void {
  state.ports.update(port, { device_id: server.id, device_owner: "compute:nova" });
  state.servers.update(server, { port_ids: [...server.port_ids, port.id] });
}

function unbindPort(state: State, port: Port): void {
  const server = state.servers.get(port.device_id);
  if (server) state.servers.update(server, { port_ids: server.port_ids.filter((id) => id !== port.id) });
  state.ports.update(port, { device_id: "", device_owner: "" });
}

export function removePort(state: State, port: Port): void {
  unbindPort(state, port);
  for (const ip of state.floatingIps.where("port_id", port.id)) associate(state, ip, undefined);
  for (const forwarding of state.forwardings.where("internal_port_id", port.id)) removeForwarding(state, forwarding);
  state.ports.remove(port);
}

export function removeForwarding(state: State, forwarding: PortForwarding): void {
  state.forwardings.remove(forwarding);
  const ip = state.floatingIps.get(forwarding.floatingip_id);
  if (ip && state.forwardings.where("floatingip_id", ip.id).length === 0) associate(state, ip, undefined);
}

export function removeTrunk(state: State, trunk: Trunk): void {
  for (const id of trunk.subport_ids) {
    const port = state.ports.get(id);
    if (port) unbindPort(state, port);
  }
  state.trunks.remove(trunk);
}

/** The router that joins a port's subnet to the outside. */
export function routerFor(state: State, port: Port): string | undefined {
  return state.ports
    .candidates({ device_owner: [ROUTER_INTERFACE], subnet_id: [port.subnet_id ?? ""] })
    .filter((each) => each.device_owner === ROUTER_INTERFACE && each.subnet_id === port.subnet_id)
    .find((each) => state.routerPorts(each.device_id, ROUTER_GATEWAY).length > 0)?.device_id;
}

export function associate(state: State, ip: FloatingIp, port: Port | undefined): void {
  state.floatingIps.update(ip, { port_id: port?.id ?? null, router_id: (port && routerFor(state, port)) ?? null });
}

export function setPower(state: State, server: Server, running: boolean): void {
  const task = running ? "powering-on" : "powering-off";
  const action = begin(state, server, running ? "start" : "stop", { task_state: task });
  // The message waits in the queue of a host that is not listening.
  if (state.onDeadHost(server)) return;
  operate(state, running ? "start-server" : "stop-server", server.id, () => {
    if (server.task_state !== task) return;
    action.failed = !running && state.failing.has(`stop ${server.id}`);
    const reached = action.failed ? {} : { running, status: running ? "ACTIVE" : "SHUTOFF" };
    state.servers.update(server, { task_state: null, ...reached });
  });
}

export function detachVolume(state: State, server: Server, volume: Volume, attachment: Attachment): void {
  const action = begin(state, server, "detach_volume");
  state.volumes.update(volume, { status: "detaching" });
  operate(state, "detach-volume", `${volume.id}/${server.id}`, () => {
    if (!state.attachments.has(attachment.id)) return;
    const guestRefuses = state.failing.has(`detach ${server.id}`);
    action.failed = guestRefuses || state.failing.has(`detach ${volume.id}`);
    // Nova rolls back its own failure, but not Cinder's, which leaves the volume `detaching`.
    if (guestRefuses) state.volumes.update(volume, { status: "in-use" });
    if (!action.failed) removeAttachment(state, attachment);
  });
}

/** Whether the guest at the other end may still be writing. */
export function guestRuns(state: State, serverId: string): boolean {
  return state.ghosts.has(serverId) || state.servers.get(serverId)?.running === true;
}

export function removeAttachment(state: State, attachment: Attachment): void {
  const server = state.servers.get(attachment.instance_id);
  const unreachable = state.ghosts.has(attachment.instance_id) || (server?.running && state.onDeadHost(server));
  if (unreachable && attachment.status === "attached" && !attachment.deleteOnTermination) {
    state.harm.push(
      `volume ${attachment.volume_id} was freed from server ${attachment.instance_id}, which still runs on a dead host`,
    );
  }
  state.attachments.remove(attachment);
  if (server) state.servers.update(server, {});
  const volume = state.volumes.get(attachment.volume_id);
  if (volume) settleVolume(state, volume);
}

/** Gives a volume the status that its attachments imply. */
export function settleVolume(state: State, volume: Volume): void {
  const left = state.attachments.where("volume_id", volume.id);
  const held = left.some((each) => each.status === "attached") ? "in-use" : "reserved";
  state.volumes.update(volume, { status: left.length > 0 ? held : "available" });
}

export function deleteStored<T extends Volume | Snapshot | Share | ShareSnapshot>(
  state: State,
  table: Table<T>,
  row: T,
  operation: keyof typeof DURATIONS_MS,
  alongWith: () => void = () => {},
): void {
  const setStatus = (status: string): void => table.update(row, { status } as Partial<T>);
  setStatus("deleting");
  operate(state, operation, row.id, () => {
    if (state.failing.has(`delete ${row.id}`)) return setStatus("error_deleting");
    alongWith();
    table.remove(row);
  });
}

/** Takes whatever snapshots and attachments it still has, as `cascade` and `force` do. */
export function deleteVolume(state: State, volume: Volume): void {
  const snapshots = state.snapshots.where("volume_id", volume.id);
  for (const snapshot of snapshots) state.snapshots.update(snapshot, { status: "deleting" });
  deleteStored(state, state.volumes, volume, "delete-volume", () => {
    for (const snapshot of snapshots) state.snapshots.remove(snapshot);
    for (const attachment of state.attachments.where("volume_id", volume.id)) state.attachments.remove(attachment);
  });
}

export function deleteSnapshot(state: State, snapshot: Snapshot): void {
  deleteStored(state, state.snapshots, snapshot, "delete-snapshot");
}

export function deleteBackup(state: State, backup: Backup): void {
  deleteStored(state, state.backups, backup, "delete-backup");
}

export function deleteBalancer(state: State, balancer: LoadBalancer): void {
  if (balancer.provisioning_status === "PENDING_DELETE") return;
  state.loadBalancers.update(balancer, { provisioning_status: "PENDING_DELETE" });
  operate(state, "delete-load-balancer", balancer.id, () => {
    if (state.failing.has(`delete ${balancer.id}`)) {
      return state.loadBalancers.update(balancer, { provisioning_status: "ERROR" });
    }
    const port = state.ports.get(balancer.vip_port_id);
    if (port?.device_owner === "Octavia") removePort(state, port);
    state.loadBalancers.remove(balancer);
    for (const id of balancer.helper_port_ids) {
      const helper = state.ports.get(id);
      const isShared = [...state.loadBalancers.all()].some((other) => other.helper_port_ids.includes(id));
      if (helper && !isShared) removePort(state, helper);
    }
  });
}
