import type { EC2, RouteTable as RouteTableView, Route as RouteView } from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { ApiError, dependencyViolation, NotFound, required } from "../errors.ts";
import { tagList } from "../listing.ts";
import type { Gateway, Route, RouteTable } from "../records.ts";
import type { Region } from "../region.ts";
import { interfacesOf, isLive, routeTargets, tableSubnets } from "../relations.ts";
import { byVpc, type Key } from "../table.ts";
import { byId, byOwner, describe, type Listing } from "./describe.ts";

const TARGET_FIELDS: Readonly<Record<string, keyof RouteView>> = {
  nat: "NatGatewayId",
  eigw: "EgressOnlyInternetGatewayId",
  pcx: "VpcPeeringConnectionId",
  eni: "NetworkInterfaceId",
  tgw: "TransitGatewayId",
  lgw: "LocalGatewayId",
  cagw: "CarrierGatewayId",
};

const byAssociation: Key<RouteTable> = (row) => row.associations.map((each) => each.id);
const fieldOf = (target: string): keyof RouteView => TARGET_FIELDS[target.split("-")[0] ?? ""] ?? "GatewayId";

export const isMain = (table: RouteTable): boolean => table.associations.some((each) => !each.subnetId);

function byTarget(field: keyof RouteView): Key<RouteTable> {
  return (row) => row.routes.map((route) => route.target).filter((target) => fieldOf(target) === field);
}

const listing: Listing<RouteTable> = {
  maxResults: 100,
  filters: {
    "route-table-id": byId,
    "owner-id": byOwner,
    "vpc-id": byVpc,
    "association.route-table-association-id": byAssociation,
    "association.route-table-id": (row) => row.associations.map(() => row.id),
    "association.subnet-id": tableSubnets,
    "association.gateway-id": () => undefined,
    "association.main": (row) => row.associations.map((each) => !each.subnetId),
    "route.destination-cidr-block": (row) => row.routes.map((route) => route.destination),
    "route.gateway-id": byTarget("GatewayId"),
    "route.nat-gateway-id": byTarget("NatGatewayId"),
    "route.egress-only-internet-gateway-id": byTarget("EgressOnlyInternetGatewayId"),
    "route.vpc-peering-connection-id": byTarget("VpcPeeringConnectionId"),
    "route.transit-gateway-id": byTarget("TransitGatewayId"),
    "route.state": { of: (region, row) => row.routes.map((route) => routeView(region, row, route).State) },
    "route.instance-id": {
      of: (region, row) => row.routes.map((route) => routeView(region, row, route).InstanceId),
      find: (region, id) => interfacesOf(region, id).flatMap((eni) => region.routeTables.where(routeTargets, eni.id)),
    },
  },
};

function leadsSomewhere(region: Region, table: RouteTable, target: string): boolean {
  if (target === "local" || target.startsWith("lgw-")) return true;
  if (target.startsWith("tgw-")) {
    // A gateway with no attachment on record stands for one that works.
    const attachments = region.tableFor<Gateway>("transit-gateway-attachment").where(byVpc, table.vpcId);
    return attachments.length === 0 || attachments.some(isLive);
  }
  if (/^[iv]gw-/.test(target))
    return (region.tableOf(target)?.get(target) as Gateway | undefined)?.vpcId === table.vpcId;
  if (target.startsWith("eni-")) return region.interfaces.get(target)?.attachment !== undefined;
  const row = region.tableOf(target)?.get(target);
  return row !== undefined && isLive(row);
}

function routeView(region: Region, table: RouteTable, { destination, target }: Route): RouteView {
  const block = destination.includes(":") ? "DestinationIpv6CidrBlock" : "DestinationCidrBlock";
  return {
    [destination.startsWith("pl-") ? "DestinationPrefixListId" : block]: destination,
    [fieldOf(target)]: target,
    InstanceId: region.interfaces.get(target)?.attachment?.instanceId,
    Origin: target === "local" ? "CreateRouteTable" : "CreateRoute",
    State: leadsSomewhere(region, table, target) ? "active" : "blackhole",
  };
}

export function routeTableView(region: Region, row: RouteTable): RouteTableView {
  return {
    RouteTableId: row.id,
    VpcId: row.vpcId,
    OwnerId: row.ownerId,
    Routes: row.routes.map((route) => routeView(region, row, route)),
    Associations: row.associations.map(({ id, subnetId }) => ({
      RouteTableAssociationId: id,
      RouteTableId: row.id,
      SubnetId: subnetId,
      Main: !subnetId,
      AssociationState: { State: "associated" },
    })),
    Tags: tagList(row),
  };
}

export const routeActions: Actions<EC2> = {
  DescribeRouteTables(region, input, distortion) {
    const { rows, next } = describe(region, region.routeTables, listing, input.RouteTableIds, input, distortion);
    return { RouteTables: rows.map((row) => routeTableView(region, row)), NextToken: next };
  },

  DeleteRoute(region, input) {
    const row = region.routeTables.own(input.RouteTableId);
    const destination = input.DestinationCidrBlock ?? input.DestinationIpv6CidrBlock ?? input.DestinationPrefixListId;
    const route = row.routes.find((each) => each.destination === required(destination, "DestinationCidrBlock"));
    if (!route)
      throw new NotFound("InvalidRoute.NotFound", `no route with destination ${destination} in route table ${row.id}`);
    if (route.target === "local" || route.target.startsWith("vpce-")) {
      throw new ApiError(
        "InvalidParameterValue",
        `cannot remove ${route.target} route ${destination} in route table ${row.id}`,
      );
    }
    region.routeTables.update(row, { routes: row.routes.filter((each) => each !== route) });
    return {};
  },

  DisassociateRouteTable(region, { AssociationId }) {
    const [row] = region.routeTables.where(byAssociation, required(AssociationId, "AssociationId"));
    if (!row)
      throw new NotFound("InvalidAssociationID.NotFound", `The association ID '${AssociationId}' does not exist`);
    if (row.associations.some(({ id, subnetId }) => id === AssociationId && !subnetId)) {
      throw new ApiError(
        "InvalidParameterValue",
        `cannot disassociate the main route table association ${AssociationId}`,
      );
    }
    region.routeTables.update(region.routeTables.own(row.id), {
      associations: row.associations.filter(({ id }) => id !== AssociationId),
    });
    return {};
  },

  DeleteRouteTable(region, { RouteTableId }) {
    const row = region.routeTables.own(RouteTableId);
    if (row.associations.length > 0) throw dependencyViolation("routeTable", row.id);
    region.routeTables.remove(row);
    return {};
  },
};
