import { partOf, uses } from "../../../kit/index.ts";
import { neutronKind } from "../../declaring/neutron-kind.ts";
import { SUBNETS } from "../../services/neutron.ts";

export const subnet = neutronKind(SUBNETS, {
  name: "subnet",
  summary: "A Neutron subnet, with its unattached ports",
  isCommonGround: true,
  testedOn: "real",
  needsSecondLook: true,
  terraform: ["networking_subnet"],
  terraformParts: { networking_subnet_route: ["subnet_id"] },
  refs: {
    network: {
      ids: ({ network_id }) => network_id,
      facts: (self, network) =>
        partOf(self, network, { when: "before", reason: "a network is emptied before it is deleted" }),
      filter: "network_id",
    },
    "subnet-pool": {
      ids: ({ subnetpool_id }) => subnetpool_id,
      facts: (self, pool) => uses(self, pool, "a subnet pool cannot be deleted while a subnet is allocated from it"),
      filter: "subnetpool_id",
    },
  },
});
