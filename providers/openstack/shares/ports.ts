// The ports of Manila's share servers. A member cannot see those servers, so only the subnet ties a port to a share
// network. Manila answers a share network's deletion at once, and removes the ports some time later.

import {
  type Address,
  CloudError,
  type Escalation,
  type Fact,
  hasClass,
  type JsonObject,
  type Observation,
  type Resource,
} from "../../../src/model/index.ts";
import { OWNER_MARK } from "../../../src/model/mark-keys.ts";
import { indexBy } from "../../common/collections.ts";
import { addressesOf, type ItemFinding, partOf } from "../../kit/index.ts";
import type { OpenStackClient, OpenStackContext } from "../api/client.ts";
import { idsOf } from "../api/records.ts";
import { tagsOf } from "../declaring/tags.ts";
import { subnetsOf } from "../network/port-roles.ts";
import { neutronIdsOf, SHARE_NETWORKS, type ShareNetwork } from "../services/manila.ts";
import { PORTS, type Port } from "../services/neutron.ts";

export function isManilas({ device_owner }: Port): boolean {
  return device_owner.startsWith("manila:");
}

function serves(port: Port, network: ShareNetwork): boolean {
  const subnets = neutronIdsOf(network, "neutron_subnet_id");
  return port.project_id === network.project_id && subnetsOf(port).some((id) => subnets.includes(id));
}

/** Any other port costs no read. Where Manila cannot be asked, a port of its own is a stranger's. */
export function withShareNetworks(ports: readonly Port[], context: OpenStackContext): Promise<Port[]> {
  const complete = async (port: Port): Promise<Port> => {
    if (!isManilas(port) || !port.project_id || context.phase === "wait") return port;
    const networks = await SHARE_NETWORKS.inProject(context, port.project_id).catch((error: unknown) => {
      if (error instanceof CloudError && error.errorClass !== "unauthenticated") return [];
      throw error;
    });
    return { ...port, shareNetworkIds: idsOf(networks.filter((network) => serves(port, network))) };
  };
  return Promise.all(ports.map(complete));
}

export function shareNetworkPort(port: Port, self: Address, context: OpenStackContext): Fact[] {
  const reason = "Manila removes a share server's ports once its share network has gone";
  const owners = addressesOf(context, "share-network", port.shareNetworkIds);
  return partOf(self, owners, { when: "after", implicit: true, inseparable: true, reason });
}

/** For the plan, which outlives the share network. So does the mark of a run that was interrupted. */
export function shareNetworkNote(port: Port): JsonObject {
  const isClaimed = port.shareNetworkIds?.length || (isManilas(port) && OWNER_MARK in tagsOf(port));
  return isClaimed ? { ofShareNetwork: true } : {};
}

const isOfShareNetwork = ({ data, planned }: Resource): boolean =>
  Boolean(data?.ofShareNetwork ?? planned?.ofShareNetwork);

export function isUnaccountedFor(port: Resource<Port>): boolean {
  return isManilas(port.raw) && !isOfShareNetwork(port);
}

export function leftToManila(port: Resource<Port>): Observation | undefined {
  const reason = "Manila has not yet deleted the share server that has this port";
  const remedy = "Ask an administrator to check that share server, or add --force to delete the port anyway.";
  return isOfShareNetwork(port) ? { state: "held", hold: { code: "port-in-use", reason, remedy } } : undefined;
}

export const DELETE_FOR_MANILA: Escalation<OpenStackClient, Port> = {
  describe: "delete the port that Manila has left",
  concerns: isOfShareNetwork,
  applies: isOfShareNetwork,
  act: (port, context) => PORTS.remove(context, port),
};

export async function portsOfShareNetworks(
  networks: readonly Resource<ShareNetwork>[],
  context: OpenStackContext,
): Promise<ItemFinding<Port>[]> {
  const placesOf = ({ raw }: Resource<ShareNetwork>): string[] => neutronIdsOf(raw, "neutron_net_id");
  const ports = await PORTS.where(context, "network_id", networks.flatMap(placesOf));
  const on = indexBy(ports.filter(isManilas), ({ network_id }) => [network_id]);
  return networks.map((network) => ({
    about: network.id,
    items: placesOf(network)
      .flatMap(on)
      .filter((port) => serves(port, network.raw)),
  }));
}

/** A project's contents get no marks, and without one a later run would take these ports for a stranger's. */
export async function markPorts(network: Resource<ShareNetwork>, context: OpenStackContext): Promise<void> {
  const [found] = await portsOfShareNetworks([network], context);
  for (const port of await withShareNetworks(found?.items ?? [], context)) {
    if (OWNER_MARK in tagsOf(port) || port.shareNetworkIds?.length !== 1) continue;
    await PORTS.change(context, "PUT", [port.id, "tags", `${OWNER_MARK}=${network.id}`]).catch((error: unknown) => {
      if (!hasClass(error, "forbidden", "gone")) throw error;
    });
  }
}
