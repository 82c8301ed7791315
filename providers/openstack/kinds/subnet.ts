import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { type Look, where } from "../api/readers.ts";
import { PORTS, SUBNETS, type Subnet } from "../api/records.ts";
import { occupants } from "../network/occupants.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";

export function subnetResource(record: Subnet, look: Look): Resource<Subnet> {
  const [part, owner] = [look.address("subnet", record.id), look.address("network", record.network_id)];
  return {
    ...resourceOf("subnet", SUBNETS, record, look),
    facts: [{ type: "part", part, owner, when: "before", reason: "a network is emptied before it is deleted" }],
  };
}

export const subnet = defineKind<Client, Subnet>({
  name: "subnet",
  summary: "A Neutron subnet, with its loose ports",
  testedOn: "real",
  needsSecondLook: true,
  ...neutronReads(SUBNETS, subnetResource),
  async inspect(subnets, look) {
    const networkIds = subnets.map(({ raw }) => raw.network_id);
    const ports = await where(look, PORTS, "network_id", networkIds);
    return occupants(subnets, ports, (port) => port.fixed_ips.map(({ subnet_id }) => subnet_id), look);
  },
  goals: { deleted: deletion(SUBNETS, "subnet") },
});
