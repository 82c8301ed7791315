import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { type Look, where } from "../api/readers.ts";
import { type CloudRecord, NETWORKS, PORTS, SUBNETS } from "../api/records.ts";
import { occupants } from "../network/occupants.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";
import { subnetResource } from "./subnet.ts";

export function networkResource(record: CloudRecord, look: Look): Resource<CloudRecord> {
  return resourceOf("network", NETWORKS, record, look);
}

export const network = defineKind<Client, CloudRecord>({
  name: "network",
  summary: "A Neutron network, with its subnets and loose ports",
  testedOn: "real",
  needsSecondLook: true,
  ...neutronReads(NETWORKS, networkResource),
  async inspect(networks, look) {
    const ids = networks.map(({ id }) => id);
    const [subnets, ports] = await Promise.all([
      where(look, SUBNETS, "network_id", ids),
      where(look, PORTS, "network_id", ids),
    ]);
    return [
      ...subnets.map((record) => ({ about: record.network_id, resources: [subnetResource(record, look)] })),
      ...(await occupants(networks, ports, (port) => [port.network_id], look)),
    ];
  },
  goals: { deleted: deletion(NETWORKS, "network") },
});
