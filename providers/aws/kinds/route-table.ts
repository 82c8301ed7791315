import type { RouteTable } from "@aws-sdk/client-ec2";
import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, GOES_WITH_VPC, inVpc, wants } from "../facts.ts";
import { byIdCall, moving, READY } from "../goals.ts";
import { ROUTE_TABLES } from "../listings.ts";
import { basics, each, ec2Records } from "../records.ts";
import { routesOf } from "./route.ts";
import { tableAssociationsOf } from "./route-table-association.ts";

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

export const routeTable = defineKind<AwsClient, RouteTable>({
  name: "route-table",
  summary: "A route table. The main one goes with its VPC",
  testedOn: "moto",
  ...ec2Records(ROUTE_TABLES, each(toRouteTable)),
  inspect: async (tables, context) =>
    tables.map(({ id, raw }) => ({
      about: id,
      resources: [...routesOf(raw, context), ...tableAssociationsOf(raw, context)],
    })),
  goals: {
    deleted: {
      ...byIdCall("DeleteRouteTable", "RouteTableId", "rtb"),
      observe: ({ raw }) => (isMain(raw) ? moving(GOES_WITH_VPC) : READY),
    },
  },
});
