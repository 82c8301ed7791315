import type { Subnet } from "@aws-sdk/client-ec2";
import { defineKind, type Finding, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { findings, inVpc, orGap, together } from "../facts.ts";
import { byIdCall } from "../goals.ts";
import { launchedWith } from "../launch-needs.ts";
import { NAT_GATEWAYS, ROUTE_TABLES, SUBNETS } from "../listings.ts";
import { occupantsOf, usersAmong } from "../occupants.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, idsOf, indexBy, living } from "../records.ts";
import { allScalingGroups } from "./auto-scaling-group.ts";
import { toNatGateway } from "./nat-gateway.ts";
import { interfacesWhere } from "./network-interface.ts";
import { tableAssociationsOf } from "./route-table-association.ts";

export function toSubnet(subnet: Subnet, context: AwsContext): Resource<Subnet> {
  const own = basics("subnet", subnet.SubnetId, subnet, context);
  return { ...own, facts: inVpc(context, context.address(own.kind, own.id), subnet.VpcId), raw: subnet };
}

async function plumbingOf(subnets: readonly Resource<Subnet>[], context: AwsContext): Promise<Finding[]> {
  const vpcIds = subnets.map(({ raw }) => raw.VpcId);
  const [tables, gateways] = await Promise.all([
    where(ROUTE_TABLES, context, "vpc-id", vpcIds),
    where(NAT_GATEWAYS, context, "vpc-id", vpcIds),
  ]);
  const plumbing: Resource<{ SubnetId?: string }>[] = [
    ...tables.flatMap((table) => tableAssociationsOf(table, context)),
    ...living(gateways.map((gateway) => toNatGateway(gateway, context))),
  ];
  return findings(
    subnets,
    indexBy(plumbing, ({ raw }) => [raw.SubnetId]),
  );
}

export const subnet = defineKind<AwsClient, Subnet>({
  name: "subnet",
  summary: "A subnet, with its NAT gateways and loose interfaces",
  testedOn: "moto",
  needsSecondLook: true,
  ...ec2Records(SUBNETS, each(toSubnet)),
  inspect: (subnets, context) =>
    together(
      occupantsOf(
        subnets,
        interfacesWhere("subnet-id", idsOf(subnets), context),
        ({ SubnetId }) => [SubnetId],
        context,
      ),
      plumbingOf(subnets, context),
      launchedWith(subnets, context),
      orGap("Auto Scaling groups", subnets, context, usersAmong(subnets, allScalingGroups(context))),
    ),
  goals: { deleted: byIdCall("DeleteSubnet", "SubnetId", "subnet") },
});
