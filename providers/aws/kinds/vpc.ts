import type { Vpc } from "@aws-sdk/client-ec2";
import {
  CloudError,
  defineKind,
  type Fact,
  type Finding,
  hasClass,
  type Resource,
  type Sighting,
} from "../../../src/model/index.ts";
import { UNSEARCHED_SERVICES } from "../caveats.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, findings, orGap, together, wants } from "../facts.ts";
import { type AwsGoal, byIdCall } from "../goals.ts";
import { ACLS, GROUPS, type Listing, NAT_GATEWAYS, ROUTE_TABLES, SUBNETS, VPCS } from "../listings.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, idsOf, indexBy, living } from "../records.ts";
import { egressGatewaysOf } from "./egress-only-internet-gateway.ts";
import { internetGatewaysOf } from "./internet-gateway.ts";
import { toNatGateway } from "./nat-gateway.ts";
import { toAcl } from "./network-acl.ts";
import { toRouteTable } from "./route-table.ts";
import { toGroup } from "./security-group.ts";
import { toSubnet } from "./subnet.ts";
import { targetGroupsIn } from "./target-group.ts";
import { endpointsIn } from "./vpc-endpoint.ts";
import { peeringsOf } from "./vpc-peering-connection.ts";

const CAVEAT =
  `Not searched: ${UNSEARCHED_SERVICES}. One that has an interface in this VPC is a blocker. ` +
  "What has none is left, such as a DB subnet group, a private hosted zone or a VPN gateway, which stops the deletion.";

function toVpc(vpc: Vpc, context: AwsContext): Resource<Vpc> {
  const own = basics("vpc", vpc.VpcId, vpc, context);
  const address = context.address(own.kind, own.id);
  const options = addressesOf(context, "dhcp-options", vpc.DhcpOptionsId === "default" ? [] : [vpc.DhcpOptionsId]);
  const facts: Fact[] = [
    { type: "warns", address, code: "services-not-searched", message: CAVEAT },
    ...wants(address, options, "a kept VPC needs its DHCP options"),
  ];
  return { ...own, status: vpc.State, facts, raw: vpc };
}

const deletion: AwsGoal<Vpc> = byIdCall("DeleteVpc", "VpcId", "vpc");

/** EC2 deletes a VPC from under its target groups, and nothing else leads to them. The rest of the plan goes ahead. */
async function deleteOnceSeen(vpc: Resource<Vpc>, context: AwsContext): Promise<void> {
  await targetGroupsIn([vpc.id], context).catch((error) => {
    if (!hasClass(error, "forbidden")) throw error;
    const reason = `its target groups cannot be listed, and deleting it would lose track of them: ${error.message}`;
    const remedy = "Allow elasticloadbalancing:DescribeTargetGroups, and run the same command again.";
    throw new CloudError("fatal", reason, { hold: { code: "parts-unseen", reason, remedy } });
  });
  await deletion.act(vpc, context);
}

async function inspect(vpcs: readonly Resource<Vpc>[], context: AwsContext): Promise<Finding[]> {
  const ids = idsOf(vpcs);
  const contents = async (search: Promise<Resource<{ readonly VpcId?: string }>[]>): Promise<Finding[]> =>
    findings(
      vpcs,
      indexBy(await search, ({ raw }) => [raw.VpcId]),
    );
  const listed = <Item extends { VpcId?: string }>(
    listing: Listing<Item>,
    convert: (item: Item, context: AwsContext) => Sighting<Item>,
  ): Promise<Finding[]> =>
    contents(
      where(listing, context, "vpc-id", ids).then((items) => living(items.map((item) => convert(item, context)))),
    );
  return together(
    listed(SUBNETS, toSubnet),
    listed(GROUPS, toGroup),
    listed(ROUTE_TABLES, toRouteTable),
    listed(ACLS, toAcl),
    listed(NAT_GATEWAYS, toNatGateway),
    contents(endpointsIn(ids, context)),
    orGap("target groups", vpcs, context, contents(targetGroupsIn(ids, context))),
    internetGatewaysOf(vpcs, context),
    egressGatewaysOf(vpcs, context),
    peeringsOf(vpcs, context),
  );
}

export const vpc = defineKind<AwsClient, Vpc>({
  name: "vpc",
  summary: "A VPC, with its subnets, groups, tables, gateways, endpoints and target groups",
  testedOn: "moto",
  needsSecondLook: true,
  ...ec2Records(VPCS, each(toVpc)),
  inspect,
  goals: { deleted: { ...deletion, act: deleteOnceSeen } },
});
