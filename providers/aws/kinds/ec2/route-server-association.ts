import { links, wants } from "../../../kit/index.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { associationIdOf, associationsOf, ofRouteServers, whyNotOfRouteServer } from "../../network/route-servers.ts";
import { ec2 } from "../../services/ec2.ts";

export const routeServerAssociation = ec2Kind(ofRouteServers(associationIdOf, associationsOf), {
  name: "route-server-association",
  summary: "A route server's association with a VPC. The route server stays",
  testedOn: "sandbox",
  ifUnlisted: "warn",
  terraform: { aws_vpc_route_server_vpc_association: (read) => [read("route_server_id"), read("vpc_id")] },
  whyNoSuchId: whyNotOfRouteServer("vpc"),
  describe: ({ State }) => ({ status: State }),
  refs: {
    vpc: {
      ids: ({ VpcId }) => VpcId,
      facts: (self, vpc) => [
        ...links(self, vpc, "before", "a VPC cannot be deleted while it is associated with a route server"),
        ...wants(vpc, self, "a kept VPC needs its route server"),
      ],
    },
  },
  busy: ["associating", "disassociating"],
  delete: {
    ...ec2.action("DisassociateRouteServer").goal(({ raw: { RouteServerId, VpcId } }) => ({ RouteServerId, VpcId })),
    typicalMs: 10_000,
  },
});
