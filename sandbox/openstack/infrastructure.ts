import type { Infrastructure } from "../core/infrastructure.ts";
import type { Builder } from "./builder.ts";
import {
  deleteBalancer,
  deleteServer,
  deleteSnapshot,
  deleteVolume,
  guestRuns,
  removeAttachment,
} from "./cloud/lifecycle.ts";
import type { State } from "./cloud/state.ts";

export function infrastructureOf(state: State, build: Builder): Infrastructure {
  const portOf = (balancerId: string): string => state.loadBalancers.get(balancerId)?.vip_port_id ?? "";
  return {
    provider: "openstack",
    createMachine: (name, tags) => build.server({ name, metadata: tags }).id,
    createDisk: (name, size, tags) => build.volume({ name, size, tags }).id,
    createBalancer: (name, tags) => {
      const balancer = build.loadBalancer({ name, tags });
      return { id: balancer.id, ingress: balancer.vip_address };
    },
    createSnapshot: (diskId, tags) => {
      const volume = state.volumes.get(diskId);
      if (!volume) throw new Error(`there is no volume ${diskId}`);
      return build.snapshot(volume, { tags }).id;
    },
    isHeldBySnapshot: (diskId) => state.snapshots.where("volume_id", diskId).length > 0,
    floatingIps: {
      allocate: (balancerId, description) => {
        const ip = build.floatingIp({ port: state.ports.get(portOf(balancerId)), description });
        return { id: ip.id, address: ip.floating_ip_address };
      },
      of: (balancerId) => state.floatingIps.where("port_id", portOf(balancerId))[0],
      release: (id) => {
        const ip = state.floatingIps.get(id);
        if (ip) state.floatingIps.remove(ip);
      },
    },
    providerId: (id) => `openstack:///${id}`,
    // A guest whose server was deleted on a dead host counts as running, because it is.
    machineState: (id) => (guestRuns(state, id) ? "running" : state.servers.has(id) ? "stopped" : "gone"),
    attachedTo: (id) =>
      state.volumes.has(id) ? state.attachments.where("volume_id", id).map((each) => each.instance_id) : undefined,
    attachDisk: (diskId, machineId) => {
      const volume = state.volumes.get(diskId);
      if (volume && !state.attachment(diskId, machineId)) build.attach(volume, { id: machineId });
    },
    detachDisk: (diskId, machineId) => {
      const attachment = state.attachment(diskId, machineId);
      if (attachment) removeAttachment(state, attachment);
    },
    tagDisk: (id, tags) => {
      const volume = state.volumes.get(id);
      if (volume) state.volumes.update(volume, { metadata: { ...volume.metadata, ...tags } });
    },
    stopMachine: (id) => {
      const server = state.servers.get(id);
      if (server) state.servers.update(server, { running: false, status: "SHUTOFF" });
    },
    deleteDisk: (id) => {
      const volume = state.volumes.get(id);
      if (volume && volume.status !== "deleting") deleteVolume(state, volume);
    },
    deleteSnapshot: (id) => {
      const snapshot = state.snapshots.get(id);
      if (snapshot && snapshot.status !== "deleting") deleteSnapshot(state, snapshot);
    },
    deleteMachine: (id) => {
      const server = state.servers.get(id);
      if (server) deleteServer(state, server);
    },
    deleteBalancer: (id) => {
      const balancer = state.loadBalancers.get(id);
      if (balancer) deleteBalancer(state, balancer);
    },
  };
}
