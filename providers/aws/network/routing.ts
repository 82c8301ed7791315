// The records that lead traffic out of a subnet: route tables with their routes and associations, gateways and endpoints.
import type { Route, RouteTable, RouteTableAssociation } from "@aws-sdk/client-ec2";
import type { Address } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";
import { whyForeign } from "../declaring/ec2-kind.ts";
import { ec2Listing, isIdOf } from "../declaring/ec2-listing.ts";
import { ec2 } from "../services/ec2.ts";
import { SUBNETS } from "./vpcs.ts";

export const ROUTE_TABLES = ec2Listing(ec2.action("DescribeRouteTables"), {
  input: { MaxResults: 100 },
  items: (page) => page.RouteTables,
  id: (each) => each.RouteTableId,
  prefix: "rtb",
  idFilter: "route-table-id",
});

export const INTERNET_GATEWAYS = ec2Listing(ec2.action("DescribeInternetGateways"), {
  items: (page) => page.InternetGateways,
  id: (each) => each.InternetGatewayId,
  prefix: "igw",
  idFilter: "internet-gateway-id",
});

export const ENDPOINTS = ec2Listing(ec2.action("DescribeVpcEndpoints"), {
  items: (page) => page.VpcEndpoints,
  id: (each) => each.VpcEndpointId,
  prefix: "vpce",
});

type InTable = Pick<RouteTable, "RouteTableId" | "VpcId"> & { readonly id: string };

export interface TableRoute extends Route, InTable {
  readonly OwnerId?: string;
  /** Undefined for a local route, and for one to a gateway endpoint or to something that we do not delete. */
  readonly target: { readonly kind: string; readonly id: string } | undefined;
  /** It joins a table of ours to something that we delete. The rest go with their table, unless they are named. */
  readonly isLink: boolean;
}

export type TableAssociation = RouteTableAssociation & InTable;

/** No call deletes a propagated route, or a local one, even if that has been pointed at an appliance. */
export function isKeptByAws({ Origin }: Route): boolean {
  return Origin === "CreateRouteTable" || Origin === "EnableVgwRoutePropagation" || Origin === "Advertisement";
}

function targetOf(route: Route): TableRoute["target"] {
  const targets = [
    ["internet-gateway", isIdOf("igw", route.GatewayId) ? route.GatewayId : undefined],
    ["egress-only-internet-gateway", route.EgressOnlyInternetGatewayId],
    ["nat-gateway", route.NatGatewayId],
    ["vpc-peering-connection", route.VpcPeeringConnectionId],
    ["vpc-endpoint", isIdOf("vpce", route.GatewayId) && !route.DestinationPrefixListId ? route.GatewayId : undefined],
    ["network-interface", route.NetworkInterfaceId],
    ["instance", route.InstanceId],
  ] as const;
  const [kind, id] = targets.find(([, each]) => each) ?? [];
  return kind && id ? { kind, id } : undefined;
}

export function routesIn(tables: readonly RouteTable[], context: AwsContext): TableRoute[] {
  return tables.flatMap(({ RouteTableId, VpcId, OwnerId, Routes = [] }) =>
    Routes.map((route) => {
      const destination = route.DestinationCidrBlock ?? route.DestinationIpv6CidrBlock ?? route.DestinationPrefixListId;
      const target = isKeptByAws(route) ? undefined : targetOf(route);
      const isLink = target !== undefined && !whyForeign({ OwnerId }, context);
      return { ...route, id: `${RouteTableId}/${destination}`, RouteTableId, VpcId, OwnerId, target, isLink };
    }),
  );
}

export function associationsIn(tables: readonly RouteTable[]): TableAssociation[] {
  return tables
    .flatMap(({ RouteTableId, VpcId, Associations = [] }) =>
      Associations.map((each) => ({ ...each, id: each.RouteTableAssociationId ?? "", RouteTableId, VpcId })),
    )
    .filter(({ id, AssociationState }) => id && AssociationState?.State !== "disassociated");
}

/** For each subnet, the routes, associations and endpoints of its VPC. A route through an instance goes before that. */
export async function waysOutOf(subnetIds: readonly string[], context: AwsContext): Promise<(id: string) => Address[]> {
  const subnets = await SUBNETS.find(subnetIds, context);
  const vpcIds = [...subnets.values()].map(({ VpcId }) => VpcId);
  const [tables, endpoints] = await Promise.all([
    ROUTE_TABLES.where("vpc-id", vpcIds, context),
    ENDPOINTS.where("vpc-id", vpcIds, context),
  ]);
  const routes = routesIn(tables, context).filter(({ isLink, InstanceId }) => isLink && !InstanceId);
  const ways = [
    ...routes.map(({ id, VpcId }) => ({ VpcId, kind: "route", id })),
    ...associationsIn(tables).flatMap(({ id, VpcId, Main }) =>
      Main ? [] : { VpcId, kind: "route-table-association", id },
    ),
    ...endpoints.map(({ VpcEndpointId: id = "", VpcId }) => ({ VpcId, kind: "vpc-endpoint", id })),
  ];
  const inVpc = indexBy(ways, ({ VpcId }) => [VpcId]);
  return (subnetId) => inVpc(subnets.get(subnetId)?.VpcId ?? "").map(({ kind, id }) => context.address(kind, id));
}
