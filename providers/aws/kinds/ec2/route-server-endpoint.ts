import { addressesOf, uses } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { madeFor } from "../../network/interfaces.ts";
import { associationIdOf, ROUTE_SERVER_ENDPOINTS } from "../../network/route-servers.ts";
import { IN_VPC } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

export const routeServerEndpoint = ec2Kind(onlyIfTagged(ROUTE_SERVER_ENDPOINTS), {
  name: "route-server-endpoint",
  summary: "A route server's endpoint in a subnet, with its peers",
  testedOn: "sandbox",
  // Its interface shows that it is in a subnet, even if it may not be listed.
  ifUnlisted: "warn",
  terraform: { aws_vpc_route_server_endpoint: (read) => read("route_server_endpoint_id") },
  gone: ({ State }) => State === "deleted",
  describe: ({ State, EniId, SubnetId }, self, context) => ({
    status: State,
    facts: [
      ...madeFor(self, addressesOf(context, "network-interface", EniId)),
      ...uses(self, addressesOf(context, "subnet", SubnetId), "the endpoint is in this subnet"),
    ],
  }),
  refs: {
    // The filters of this list are not documented.
    vpc: { ...IN_VPC, filter: undefined },
    "route-server-association": {
      ids: ({ RouteServerId, VpcId }) => associationIdOf({ RouteServerId, VpcId }),
      facts: (self, association) => uses(self, association, "a route server cannot leave a VPC where it has endpoints"),
      ifUnlisted: "gap",
    },
  },
  busy: ["pending", "failing", "deleting"],
  delete: { ...byId(ec2.action("DeleteRouteServerEndpoint"), "RouteServerEndpointId", "rse"), typicalMs: 60_000 },
});
