// VPC Route Server. Its guide takes one apart in this order: propagations, peers, endpoints, and then the association.
import type * as sdk from "@aws-sdk/client-ec2";
import { doesNotExist, hasDependencies, type Refusal } from "../errors.ts";
import { releaseInterfaces } from "../lifecycle.ts";
import { tagList } from "../listing.ts";
import { type PlainKind, type PlainRecord, rowsFor } from "../plain/kind.ts";
import type { Region } from "../region.ts";
import { interfacesServing, isLive } from "../relations.ts";
import { AWS_TIMINGS } from "../timings.ts";

const row = rowsFor<sdk.EC2>();
const IN_USE: Refusal = ["IncorrectState", "{id} is still in use."];
const OF_SERVER = { field: "server", parameter: "RouteServerId" } as const;
const SLOW = { takesMs: AWS_TIMINGS["delete-route-server-part"], meanwhile: {} };
const LINGERING = { ...SLOW, meanwhile: { state: "deleting" }, afterwards: { state: "deleted" } } as const;

function partsOf(region: Region, kind: string, id: string): PlainRecord[] {
  const all = region.tableFor<PlainRecord<{ server: string }>>(kind).all();
  return all.filter((each) => each.server === id && isLive(each));
}

export const routeServerKinds: readonly PlainKind[] = [
  row({
    kind: "route-server",
    id: "rs",
    idParameters: ["RouteServerId", "RouteServerIds"],
    notFound: doesNotExist("InvalidRouteServerId.NotFound", "route server"),
    fields: {},
    view: (server): sdk.RouteServer => ({ RouteServerId: server.id, State: "available", Tags: tagList(server) }),
    list: { action: "DescribeRouteServers", items: "RouteServers" },
    calls: {
      GetRouteServerAssociations: (servers, input) => ({
        RouteServerAssociations: partsOf(servers.region, "route-server-association", servers.named(input).id).map(
          ({ name: VpcId, deleting }) => ({ ...input, VpcId, State: deleting ? "disassociating" : "associated" }),
        ),
      }),
      GetRouteServerPropagations: (servers, input) => ({
        RouteServerPropagations: partsOf(servers.region, "route-server-propagation", servers.named(input).id).map(
          ({ name: RouteTableId, deleting }) => ({
            ...input,
            RouteTableId,
            State: deleting ? "deleting" : "available",
          }),
        ),
      }),
    },
  }),

  // Its name is its VPC's id.
  row({
    kind: "route-server-association",
    within: OF_SERVER,
    idParameters: ["VpcId"],
    notFound: doesNotExist("InvalidRouteServerId.NotAssociated", "association"),
    fields: { server: "" },
    refs: [{ field: "name", to: ["vpc"], refuses: { DeleteVpc: hasDependencies("vpc") } }],
    delete: {
      action: "DisassociateRouteServer",
      refusals: ["route-server-endpoint", "route-server-propagation"].map((kind) => ({
        when: ({ server }, region) => partsOf(region, kind, server).length > 0,
        error: IN_USE,
      })),
      slow: SLOW,
    },
  }),

  // Its name is its route table's id.
  row({
    kind: "route-server-propagation",
    within: OF_SERVER,
    idParameters: ["RouteTableId"],
    notFound: doesNotExist("InvalidRouteServerId.NotPropagated", "propagation"),
    fields: { server: "" },
    refs: [{ field: "name", to: ["route-table"], refuses: { DeleteRouteTable: hasDependencies("routeTable") } }],
    delete: { action: "DisableRouteServerPropagation", slow: SLOW },
  }),

  row({
    kind: "route-server-endpoint",
    id: "rse",
    idParameters: ["RouteServerEndpointId", "RouteServerEndpointIds"],
    notFound: doesNotExist("InvalidRouteServerEndpointId.NotFound", "route server endpoint"),
    fields: { server: "", subnet: "", vpcId: "", state: "available" as sdk.RouteServerEndpointState },
    onAdd(endpoint, { region, table }) {
      const { id, subnet } = endpoint;
      table.update(endpoint, { vpcId: region.subnets.need(subnet).vpcId });
      region.build.serviceInterface({ service: "route-server", subnet, serves: id });
    },
    onEnd: ({ id }, { region }) => releaseInterfaces(region, id),
    view: (endpoint, { region }): sdk.RouteServerEndpoint => ({
      RouteServerEndpointId: endpoint.id,
      RouteServerId: endpoint.server,
      VpcId: endpoint.vpcId,
      SubnetId: endpoint.subnet,
      EniId: interfacesServing(region, endpoint.id)[0]?.id,
      State: endpoint.state,
      Tags: tagList(endpoint),
    }),
    list: { action: "DescribeRouteServerEndpoints", items: "RouteServerEndpoints" },
    delete: { action: "DeleteRouteServerEndpoint", slow: LINGERING },
  }),

  row({
    kind: "route-server-peer",
    id: "rsp",
    idParameters: ["RouteServerPeerId", "RouteServerPeerIds"],
    notFound: doesNotExist("InvalidRouteServerPeerId.NotFound", "route server peer"),
    fields: { endpoint: "", state: "available" as sdk.RouteServerPeerState },
    refs: [{ field: "endpoint", to: ["route-server-endpoint"], refuses: { DeleteRouteServerEndpoint: IN_USE } }],
    view: (peer): sdk.RouteServerPeer => ({
      RouteServerPeerId: peer.id,
      RouteServerEndpointId: peer.endpoint,
      State: peer.state,
      Tags: tagList(peer),
    }),
    list: { action: "DescribeRouteServerPeers", items: "RouteServerPeers" },
    delete: { action: "DeleteRouteServerPeer", slow: LINGERING },
  }),
];
