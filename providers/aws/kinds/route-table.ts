import type { RouteTable } from "@aws-sdk/client-ec2";
import { type Address, defineKind, type Finding, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, GOES_WITH_VPC, inVpc, together, wants } from "../facts.ts";
import { byIdCall, moving, READY } from "../goals.ts";
import { ROUTE_TABLES, SUBNETS } from "../listings.ts";
import { byId, where } from "../query.ts";
import { basics, each, ec2Records, indexBy } from "../records.ts";
import { routesOf } from "./route.ts";
import { tableAssociationsOf } from "./route-table-association.ts";
import { endpointsIn } from "./vpc-endpoint.ts";

function isMain({ Associations = [] }: RouteTable): boolean {
  return Associations.some(({ Main }) => Main);
}

export function toRouteTable(table: RouteTable, context: AwsContext): Resource<RouteTable> {
  const own = basics("route-table", table.RouteTableId, table, context);
  const self = context.address(own.kind, own.id);
  const subnetIds = (table.Associations ?? []).map(({ SubnetId }) => SubnetId);
  const needs = addressesOf(context, "subnet", subnetIds).flatMap((subnet) =>
    wants(subnet, [self], "a kept subnet needs its route table"),
  );
  return { ...own, facts: [...inVpc(context, self, table.VpcId, isMain(table)), ...needs], raw: table };
}

/** A subnet with no table of its own goes by its VPC's main one, and no record says so. */
async function subnetsOfMainTables(tables: readonly Resource<RouteTable>[], context: AwsContext): Promise<Finding[]> {
  const main = tables.filter(({ raw }) => isMain(raw));
  const vpcIds = main.map(({ raw }) => raw.VpcId);
  const [subnets, siblings] = await Promise.all([
    where(SUBNETS, context, "vpc-id", vpcIds),
    where(ROUTE_TABLES, context, "vpc-id", vpcIds),
  ]);
  const associated = new Set(siblings.flatMap(({ Associations = [] }) => Associations.map(({ SubnetId }) => SubnetId)));
  const others = indexBy(subnets, ({ SubnetId, VpcId }) => (associated.has(SubnetId) ? [] : [VpcId]));
  return main.map(({ kind, id, raw }) => ({
    about: id,
    facts: addressesOf(
      context,
      "subnet",
      others(raw.VpcId ?? "").map(({ SubnetId }) => SubnetId),
    ).flatMap((subnet) => wants(subnet, [context.address(kind, id)], "a kept subnet needs its VPC's main route table")),
  }));
}

/** For each subnet, the routes, associations and endpoints of its VPC. A route through an instance goes before that. */
export async function waysOutOf(
  subnetIds: readonly string[],
  context: AwsContext,
): Promise<(subnetId: string) => Address[]> {
  const subnets = await byId(SUBNETS, context, subnetIds);
  const vpcIds = [...subnets.values()].map(({ VpcId }) => VpcId);
  const [tables, endpoints] = await Promise.all([
    where(ROUTE_TABLES, context, "vpc-id", vpcIds),
    endpointsIn(vpcIds, context),
  ]);
  const [tablesIn, endpointsOf] = [
    indexBy(tables, ({ VpcId }) => [VpcId]),
    indexBy(endpoints, ({ raw }) => [raw.VpcId]),
  ];
  return (subnetId) => {
    const vpcId = subnets.get(subnetId)?.VpcId ?? "";
    const links = tablesIn(vpcId).flatMap((table) => [
      ...routesOf(table, context).filter(({ raw }) => !raw.route.InstanceId),
      ...tableAssociationsOf(table, context),
    ]);
    return [...links, ...endpointsOf(vpcId)].map(({ kind, id }) => context.address(kind, id));
  };
}

export const routeTable = defineKind<AwsClient, RouteTable>({
  name: "route-table",
  summary: "A route table. The main one goes with its VPC",
  testedOn: "moto",
  ...ec2Records(ROUTE_TABLES, each(toRouteTable)),
  inspect: (tables, context) =>
    together(
      tables.map(({ id, raw }) => ({
        about: id,
        resources: [...routesOf(raw, context), ...tableAssociationsOf(raw, context)],
      })),
      subnetsOfMainTables(tables, context),
    ),
  goals: {
    deleted: {
      ...byIdCall("DeleteRouteTable", "RouteTableId", "rtb"),
      observe: ({ raw }) => (isMain(raw) ? moving(GOES_WITH_VPC) : READY),
    },
  },
});
