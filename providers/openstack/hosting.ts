// How Kubernetes and Juju name what they have in OpenStack.

import type { Hosting } from "../../src/model/index.ts";
import type { OpenStackContext } from "./api/client.ts";
import { idsOf, isWrittenUuid } from "./api/records.ts";
import { balancers } from "./clusters/balancers.ts";
import { clusters } from "./clusters/hosting.ts";
import { demandLiveHosts } from "./compute/host-proof.ts";
import { volumesOf } from "./compute/servers.ts";
import { jujuNetworks } from "./network/juju-networks.ts";
import type { Server } from "./services/nova.ts";

const PROVIDER_ID = /^openstack:\/\/[^/]*\/([0-9a-f-]{32,36})$/i;
// The second is the in-tree volume.
const CINDER_DRIVERS = ["cinder.csi.openstack.org", "cinder"];
const CLUSTER_TAG = "cinder.csi.openstack.org/cluster";

/** The server that a Kubernetes providerID names, with or without its region. */
export function serverIdIn(providerId: string): string | undefined {
  return PROVIDER_ID.exec(providerId)?.[1]?.toLowerCase();
}

const isInCinder = (driver: string, handle: string): boolean =>
  CINDER_DRIVERS.includes(driver) && isWrittenUuid(handle);

// It is not `regional`: neither a cluster nor Juju knows which entry of clouds.yaml opens its cloud.
export const hosting: Hosting = {
  juju: {
    cloudType: "openstack",
    kinds: { machine: "server", volume: "volume" },
    volumesDeletedWith: ({ raw }) => idsOf(volumesOf(raw as Server).filter((each) => each.delete_on_termination)),
    networks: jujuNetworks,
    demandSafeDeletion: (servers, context: OpenStackContext) =>
      demandLiveHosts(
        servers.map(({ raw }) => raw as Server),
        context,
      ),
  },
  balancers,
  clusters,

  machines: {
    service: "Nova",
    kind: "server",
    locate(providerId) {
      const id = serverIdIn(providerId);
      return id ? { id } : undefined;
    },
    isId: isWrittenUuid,
    // Until the hook is released, Cluster API's OpenStack provider makes a missing port again, and never deletes the
    // new one. It does delete the ports and trunks that it made first.
    isLeftToController: (infrastructureKind, partKind) =>
      infrastructureKind === "OpenStackMachine" && ["port", "trunk"].includes(partKind),
  },

  disks: {
    service: "Cinder",
    locate: ({ driver, handle }) => (isInCinder(driver, handle) ? { kind: "volume", id: handle } : undefined),
    attachmentOf: (diskId, machineId) => ({ kind: "volume-attachment", id: `${diskId}/${machineId}` }),
    // A snapshot class may have the driver make backups in place of snapshots.
    locateSnapshot: (driver, id) =>
      isInCinder(driver, id) ? ["snapshot", "backup"].map((kind) => ({ kind, id })) : [],
    snapshotHoldsDisk: "Cinder cannot delete a volume that has a snapshot",
  },

  clusterMarks(tags, usual) {
    const cluster = tags[CLUSTER_TAG];
    // This is the driver's default, which every cluster in a project would share.
    return cluster === undefined || cluster === "kubernetes" ? usual : [...usual, { [CLUSTER_TAG]: [cluster] }];
  },
};
