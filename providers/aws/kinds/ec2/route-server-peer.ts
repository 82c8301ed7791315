import { partOf } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { optionalListing } from "../../declaring/ec2-listing.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { ec2 } from "../../services/ec2.ts";

const PEERS = optionalListing(() => ec2.action("DescribeRouteServerPeers"), {
  items: (page) => page.RouteServerPeers,
  id: (each) => each.RouteServerPeerId,
  prefix: "rsp",
});

export const routeServerPeer = ec2Kind(onlyIfTagged(PEERS), {
  name: "route-server-peer",
  summary: "A BGP session between a route server's endpoint and an appliance",
  testedOn: "sandbox",
  ifUnlisted: "warn",
  terraform: { aws_vpc_route_server_peer: (read) => read("route_server_peer_id") },
  gone: ({ State }) => State === "deleted",
  describe: ({ State }) => ({ status: State }),
  refs: {
    "route-server-endpoint": {
      ids: ({ RouteServerEndpointId }) => RouteServerEndpointId,
      facts: (self, endpoint) =>
        partOf(self, endpoint, { when: "before", reason: "an endpoint cannot be deleted while it has peers" }),
      ifUnlisted: "gap",
    },
  },
  busy: ["pending", "failing", "deleting"],
  delete: { ...byId(ec2.action("DeleteRouteServerPeer"), "RouteServerPeerId", "rsp"), typicalMs: 30_000 },
});
