import type { RouteTable, VpcEndpoint, VpcPeeringConnection } from "@aws-sdk/client-ec2";
import { type Address, type Fact, type Finding, listSome, type Resource } from "../../../../src/model/index.ts";
import { addressesOf, goesBefore, links, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { linksIn } from "../../declaring/ec2-links.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { isKeptByAws, ROUTE_TABLES, routesIn, type TableRoute } from "../../network/routing.ts";
import { afterItsUsers, trafficAround } from "../../network/traffic.ts";
import { IN_SAME_VPC } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

const MOST_NAMED = 5;

function targetIdOf(route: TableRoute): string {
  const { target, TransitGatewayId, GatewayId, LocalGatewayId, CarrierGatewayId, CoreNetworkArn } = route;
  return target?.id ?? TransitGatewayId ?? GatewayId ?? LocalGatewayId ?? CarrierGatewayId ?? CoreNetworkArn ?? "";
}

function factsOf(route: TableRoute, self: Address, context: AwsContext): Fact[] {
  const { target, RouteTableId = "", InstanceId } = route;
  const table = context.address("route-table", RouteTableId);
  const next = target ? [context.address(target.kind, target.id)] : [];
  // Cut first: once its target is gone, nothing leads back to a route.
  const reason = "a route left behind would drop traffic silently";
  const facts = [
    ...links(self, [table, ...next], "before", reason),
    ...goesBefore(self, addressesOf(context, "instance", InstanceId), reason),
    ...wants(table, [self, ...next], "a kept route table needs its routes and their targets"),
  ];
  if (target || !(isKeptByAws(route) || /^(local$|vpce-)/.test(targetIdOf(route)))) return facts;
  const kept = `AWS keeps this route to ${targetIdOf(route)} itself`;
  return [
    ...facts,
    { type: "blocks", address: self, code: "cannot-detach", reason: kept, remedy: "Remove it from the targets." },
  ];
}

// A route through an instance goes before that instance, so it cannot wait for a cluster's balancer, which goes after.
function orderOf(routes: readonly Resource<TableRoute>[], context: AwsContext): Promise<Finding[]> {
  return afterItsUsers(
    routes,
    ({ RouteTableId = "", InstanceId }, traffic) =>
      traffic
        .inTables([RouteTableId])
        .filter((user) => !InstanceId || (user.includes(":instance/") && !traffic.routers.has(user))),
    context,
  );
}

/** Names what would lose its way out. A narrower route leads only to its target, which the plan already shows. */
async function warnOfLoss(routes: readonly Resource<TableRoute>[], context: AwsContext): Promise<Finding[]> {
  const defaults = routes.filter(({ id, status }) => id.endsWith("/0") && status !== "blackhole");
  if (defaults.length === 0) return [];
  const traffic = await trafficAround(defaults, context);
  return defaults.flatMap(({ id, raw: { RouteTableId = "" } }) => {
    const cutsOff = [...new Set(traffic.inTables([RouteTableId]))].sort();
    const message = `This is the default route of ${RouteTableId}, and any of these resources that stays will lose it: ${listSome(cutsOff, MOST_NAMED)}.`;
    const fact: Fact = { type: "warns", address: context.address("route", id), code: "cut-off", message, cutsOff };
    return cutsOff.length > 0 ? { about: id, facts: [fact] } : [];
  });
}

const TO_TARGET = { ...IN_SAME_VPC, ids: ({ isLink, target }: TableRoute) => (isLink ? target?.id : undefined) };

export const route = ec2Kind(linksIn(ROUTE_TABLES, routesIn), {
  name: "route",
  summary: "A route in a route table",
  testedOn: "moto",
  ifUnlisted: "fail",
  idParts: ["route-table", "destination"],
  terraform: {
    aws_route: (read) => [
      read("route_table_id"),
      read("destination_cidr_block") ?? read("destination_ipv6_cidr_block") ?? read("destination_prefix_list_id"),
    ],
  },
  describe: (raw, self, context) => ({ uid: targetIdOf(raw), status: raw.State, facts: factsOf(raw, self, context) }),
  refs: {
    "route-table": {
      ids: ({ isLink, RouteTableId }) => (isLink ? RouteTableId : undefined),
      search: (tables: readonly Resource<RouteTable>[], context) =>
        routesIn(
          tables.map(({ raw }) => raw),
          context,
        ),
    },
    "internet-gateway": { ids: TO_TARGET.ids, filter: "route.gateway-id" },
    "egress-only-internet-gateway": TO_TARGET,
    "nat-gateway": TO_TARGET,
    "network-interface": TO_TARGET,
    instance: { ...IN_SAME_VPC, ids: ({ isLink, InstanceId }) => (isLink ? InstanceId : undefined) },
    "vpc-endpoint": {
      ...TO_TARGET,
      values: ({ raw }: Resource<VpcEndpoint>) =>
        raw.VpcEndpointType === "GatewayLoadBalancer" ? raw.VpcId : undefined,
    },
    "vpc-peering-connection": {
      ...TO_TARGET,
      values: ({ raw }: Resource<VpcPeeringConnection>) => [raw.RequesterVpcInfo?.VpcId, raw.AccepterVpcInfo?.VpcId],
    },
  },
  inspect: async (routes, context) =>
    (await Promise.all([orderOf(routes, context), warnOfLoss(routes, context)])).flat(),
  trouble: ({ status, uid, raw }) =>
    raw.isLink &&
    status === "blackhole" && { trouble: "broken", evidence: `it is a blackhole: ${uid} is gone or detached` },
  delete: ec2.action("DeleteRoute").goal(
    ({ raw: { RouteTableId, DestinationCidrBlock, DestinationIpv6CidrBlock, DestinationPrefixListId } }) => ({
      RouteTableId,
      DestinationCidrBlock,
      DestinationIpv6CidrBlock,
      DestinationPrefixListId,
    }),
    { RouteTableId: madeUp("rtb"), DestinationCidrBlock: "192.0.2.0/24" },
  ),
});
