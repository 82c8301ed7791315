import { links, wants } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { optionalListing } from "../../declaring/ec2-listing.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { asWaysOut } from "../../network/far-routes.ts";
import { IN_VPC } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

const PREFIX = "lgw-vpc-assoc";
const ASSOCIATIONS = optionalListing(() => ec2.action("DescribeLocalGatewayRouteTableVpcAssociations"), {
  // The owner is that of the gateway's route table, which an Outpost's owner shares with the VPC's.
  items: (page) => page.LocalGatewayRouteTableVpcAssociations?.map(({ OwnerId: _, ...association }) => association),
  id: (each) => each.LocalGatewayRouteTableVpcAssociationId,
  prefix: PREFIX,
});

export const localGatewayAssociation = ec2Kind(onlyIfTagged(ASSOCIATIONS), {
  name: "local-gateway-association",
  summary: "A VPC's association with the route table of an Outpost's local gateway. The gateway stays",
  testedOn: "sandbox",
  ifUnlisted: "warn",
  terraform: ["aws_ec2_local_gateway_route_table_vpc_association"],
  gone: ({ State }) => State === "disassociated",
  describe: ({ State }) => ({ status: State }),
  refs: {
    vpc: {
      ...IN_VPC,
      facts: (self, vpc) => [
        ...links(self, vpc, "before", "a VPC cannot be deleted while it is associated with a local gateway"),
        ...wants(vpc, self, "a kept VPC needs its local gateway"),
      ],
    },
  },
  inspect: (all, context) =>
    asWaysOut(all, ({ LocalGatewayId }, raw) => LocalGatewayId === raw.LocalGatewayId, context),
  busy: ["associating", "disassociating"],
  delete: {
    ...byId(ec2.action("DeleteLocalGatewayRouteTableVpcAssociation"), "LocalGatewayRouteTableVpcAssociationId", PREFIX),
    typicalMs: 20_000,
  },
});
