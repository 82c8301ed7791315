import type { RouteTable, RouteTableAssociation } from "@aws-sdk/client-ec2";
import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, joins, wants } from "../facts.ts";
import { byIdCall, unless } from "../goals.ts";
import { ROUTE_TABLES } from "../listings.ts";
import { isIdOf, where } from "../query.ts";
import { idsOf } from "../records.ts";

export function tableAssociationsOf(table: RouteTable, context: AwsContext): Resource<RouteTableAssociation>[] {
  const owner = context.address("route-table", table.RouteTableId ?? "");
  return (table.Associations ?? []).flatMap((association) => {
    const { RouteTableAssociationId: id, Main, SubnetId, GatewayId, AssociationState } = association;
    if (!id || Main || AssociationState?.State === "disassociated") return [];
    const link = context.address("route-table-association", id);
    const gateways = addressesOf(context, "internet-gateway", isIdOf("igw", GatewayId) ? [GatewayId] : []);
    const facts = [
      ...joins(link, [owner, ...gateways], "a route table cannot go while it is associated"),
      ...addressesOf(context, "subnet", [SubnetId]).flatMap((end): Fact[] => [
        { type: "link", link, end, when: "after", reason: "a subnet's association goes with it" },
        ...wants(end, [link], "a kept subnet needs its route table"),
      ]),
    ];
    return [{ kind: "route-table-association", id, status: AssociationState?.State, facts, raw: association }];
  });
}

export const routeTableAssociation = defineKind<AwsClient, RouteTableAssociation>({
  name: "route-table-association",
  summary: "A route table's association with a subnet or gateway",
  testedOn: "moto",
  read: async (refs, context) => {
    const wanted = new Set(idsOf(refs).filter((id) => isIdOf("rtbassoc", id)));
    const tables = await where(ROUTE_TABLES, context, "association.route-table-association-id", [...wanted]);
    return tables.flatMap((table) => tableAssociationsOf(table, context)).filter(({ id }) => wanted.has(id));
  },
  goals: {
    deleted: { ...byIdCall("DisassociateRouteTable", "AssociationId", "rtbassoc"), observe: unless("disassociating") },
  },
});
