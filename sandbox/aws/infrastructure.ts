import type { Infrastructure } from "../core/infrastructure.ts";
import { deleteBalancer } from "./balancers.ts";
import type { AwsBuilder } from "./builder.ts";
import { deleteVolume, dropAttachment, powerOff, terminateInstance } from "./lifecycle.ts";
import { removeForwarder } from "./listeners.ts";
import type { Region } from "./region.ts";
import { attachmentOf, forwardersOf } from "./relations.ts";

const MAX_BALANCER_NAME = 32;

export function infrastructureOf(region: Region, build: AwsBuilder): Infrastructure {
  return {
    provider: "aws",
    createMachine: (name, tags) => build.instance({ name, tags }),
    createDisk: (name, sizeGiB, tags) => build.volume({ name, sizeGiB, tags }),
    createBalancer(name, tags) {
      const id = build.balancer({
        type: "net",
        name: name.replace(/[^A-Za-z0-9]/g, "-").slice(0, MAX_BALANCER_NAME),
        tags,
      });
      return { id, ingress: region.balancers.need(id).dnsName };
    },
    createSnapshot: (volume, tags) => build.snapshot({ volume, tags }),
    isHeldBySnapshot: () => false,
    providerId: (id) => `aws:///${region.instances.need(id).zone}/${id}`,
    machineState(id) {
      const state = region.instances.get(id)?.state ?? "terminated";
      // One that is on its way down may still write.
      return state === "terminated" ? "gone" : state === "stopped" ? "stopped" : "running";
    },
    attachedTo: (id) => region.volumes.get(id)?.attachments.map((each) => each.instanceId),
    attachDisk(diskId, machineId) {
      if (!attachmentOf(region.volumes.need(diskId), machineId)) build.attachVolume(diskId, machineId);
    },
    detachDisk(diskId, machineId) {
      const volume = region.volumes.get(diskId);
      if (volume) dropAttachment(region, volume, machineId);
    },
    tagDisk(id, tags) {
      if (region.volumes.get(id)) build.tag(id, tags);
    },
    stopMachine: (id) => powerOff(region, region.instances.need(id)),
    deleteDisk(id) {
      const volume = region.volumes.get(id);
      if (volume) deleteVolume(region, volume);
    },
    deleteSnapshot(id) {
      const snapshot = region.snapshots.get(id);
      if (snapshot) region.snapshots.remove(snapshot);
    },
    deleteMachine(id) {
      const instance = region.instances.get(id);
      if (instance) terminateInstance(region, instance);
    },
    deleteTargetGroups(balancerId, matches) {
      const forwarders = forwardersOf(region, balancerId);
      const groups = forwarders.flatMap(({ targetGroupIds }) =>
        targetGroupIds.map((id) => region.targetGroups.need(id)),
      );
      for (const group of groups.filter(({ tags }) => matches(tags))) {
        for (const each of forwarders) if (each.targetGroupIds.includes(group.id)) removeForwarder(region, each.id);
        region.targetGroups.remove(group);
      }
    },
    deleteBalancer: (id) => void deleteBalancer(region, region.balancers, region.balancers.get(id)),
  };
}
