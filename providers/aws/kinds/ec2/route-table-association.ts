import type { RouteTable } from "@aws-sdk/client-ec2";
import type { Resource } from "../../../../src/model/index.ts";
import { links, moving, READY, wants } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { linksIn } from "../../declaring/ec2-links.ts";
import { isIdOf } from "../../declaring/ec2-listing.ts";
import { associationsIn, ROUTE_TABLES } from "../../network/routing.ts";
import { afterItsUsers } from "../../network/traffic.ts";
import { GOES_WITH_VPC, IN_SAME_VPC, inVpc } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

const HELD = "a route table cannot be deleted while it is associated";
const ASSOCIATIONS = linksIn(ROUTE_TABLES, associationsIn, ["rtbassoc", "association.route-table-association-id"]);

export const routeTableAssociation = ec2Kind(ASSOCIATIONS, {
  name: "route-table-association",
  summary: "A route table's association with a subnet or gateway",
  testedOn: "moto",
  ifUnlisted: "fail",
  terraform: ["aws_route_table_association"],
  describe: ({ AssociationState }) => ({ status: AssociationState?.State }),
  refs: {
    "route-table": {
      ids: ({ Main, RouteTableId }) => (Main ? undefined : RouteTableId),
      facts: (self, table) => links(self, table, "before", HELD),
      search: (tables: readonly Resource<RouteTable>[]) => associationsIn(tables.map(({ raw }) => raw)),
    },
    subnet: {
      ...IN_SAME_VPC,
      ids: ({ SubnetId }) => SubnetId,
      facts: (self, subnet) => [
        ...links(self, subnet, "after", "deleting a subnet removes its route table association"),
        ...wants(subnet, self, "a kept subnet needs its route table"),
      ],
    },
    "internet-gateway": {
      ids: ({ GatewayId }) => (isIdOf("igw", GatewayId) ? GatewayId : undefined),
      facts: (self, gateway) => [
        ...links(self, gateway, "before", HELD),
        ...wants(gateway, self, "a kept gateway routes incoming traffic by this table"),
      ],
      search: false,
    },
    // No call removes the main one, so it is only read to say so when it is named.
    vpc: {
      ids: ({ Main, VpcId }) => (Main ? VpcId : undefined),
      facts: (self, vpc) => inVpc(self, vpc, true),
      search: false,
    },
  },
  inspect: (all, context) => afterItsUsers(all, ({ SubnetId }, traffic) => traffic.inSubnets([SubnetId]), context),
  busy: ["disassociating"],
  delete: {
    ...byId(ec2.action("DisassociateRouteTable"), "AssociationId", "rtbassoc"),
    observe: ({ raw }) => (raw.Main ? moving(GOES_WITH_VPC) : READY),
  },
});
