import { partOf, uses } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing } from "../../declaring/ec2-listing.ts";
import { madeFor } from "../../network/interfaces.ts";
import { IN_SAME_VPC, IN_VPC } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

const GATEWAYS = ec2Listing(ec2.action("DescribeNatGateways"), {
  items: (page) => page.NatGateways,
  id: (each) => each.NatGatewayId,
  prefix: "nat",
  idFilter: "nat-gateway-id",
  filterField: "Filter",
});

export const natGateway = ec2Kind(GATEWAYS, {
  name: "nat-gateway",
  plural: "NAT gateways",
  summary: "A NAT gateway",
  testedOn: "moto",
  terraform: ["aws_nat_gateway"],
  // A failed one holds nothing, and AWS drops its record by itself.
  gone: ({ State }) => State === "deleted" || State === "failed",
  createdAt: ({ CreateTime }) => CreateTime,
  describe: ({ State }) => ({ status: State }),
  refs: {
    vpc: IN_VPC,
    subnet: {
      ...IN_SAME_VPC,
      ids: ({ SubnetId }) => SubnetId,
      facts: (self, subnet) =>
        partOf(self, subnet, { when: "before", reason: "a subnet cannot be deleted while a NAT gateway is in it" }),
    },
    // The interface's own record leads back here, and the address's leads to the interface.
    "network-interface": {
      ids: (raw) => raw.NatGatewayAddresses?.map(({ NetworkInterfaceId }) => NetworkInterfaceId),
      facts: (self, nic) => madeFor(self, nic),
      search: false,
    },
    "route-table": {
      ids: ({ RouteTableId }) => RouteTableId,
      facts: (self, table) =>
        partOf(table, self, {
          when: "after",
          implicit: true,
          inseparable: true,
          reason: "a regional NAT gateway has a route table of its own",
        }),
      search: false,
    },
    address: {
      ids: (raw) => raw.NatGatewayAddresses?.map(({ AllocationId }) => AllocationId),
      facts: (self, ip) => uses(self, ip, "a NAT gateway holds its elastic IP until the gateway has been deleted"),
      search: false,
    },
  },
  busy: ["deleting"],
  delete: { ...byId(ec2.action("DeleteNatGateway"), "NatGatewayId", "nat"), typicalMs: 50_000 },
});
