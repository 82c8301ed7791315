import type { VpcPeeringConnection } from "@aws-sdk/client-ec2";
import { defineKind, type Finding, type Resource, type Sighting } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, findings, joins } from "../facts.ts";
import { byIdCall, unless } from "../goals.ts";
import { PEERINGS } from "../listings.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, idsOf, indexBy, living } from "../records.ts";
import { routesTo } from "./route.ts";

const ENDED = new Set(["deleted", "rejected", "failed", "expired"]);

function vpcIdsOf({ RequesterVpcInfo, AccepterVpcInfo }: VpcPeeringConnection): (string | undefined)[] {
  return [RequesterVpcInfo?.VpcId, AccepterVpcInfo?.VpcId];
}

function toPeering(peering: VpcPeeringConnection, context: AwsContext): Sighting<VpcPeeringConnection> {
  const own = basics("vpc-peering-connection", peering.VpcPeeringConnectionId, peering, context);
  const status = peering.Status?.Code;
  if (ENDED.has(status ?? "")) return { id: own.id, gone: true };
  const ends = addressesOf(context, "vpc", vpcIdsOf(peering));
  const facts = joins(context.address(own.kind, own.id), ends, "a VPC cannot go while it is peered");
  return { ...own, status, facts, raw: peering };
}

export async function peeringsOf(vpcs: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  const sides = ["requester-vpc-info.vpc-id", "accepter-vpc-info.vpc-id"];
  const found = await Promise.all(sides.map((filter) => where(PEERINGS, context, filter, idsOf(vpcs))));
  const peerings = living(await each(toPeering)(found.flat(), context));
  return findings(
    vpcs,
    indexBy(peerings, ({ raw }) => vpcIdsOf(raw)),
  );
}

export const vpcPeeringConnection = defineKind<AwsClient, VpcPeeringConnection>({
  name: "vpc-peering-connection",
  summary: "A peering connection between two VPCs",
  testedOn: "moto",
  ...ec2Records(PEERINGS, each(toPeering)),
  inspect: (peerings, context) =>
    routesTo(
      peerings,
      "vpc-id",
      peerings.flatMap(({ raw }) => vpcIdsOf(raw)),
      context,
    ),
  goals: {
    deleted: {
      ...byIdCall("DeleteVpcPeeringConnection", "VpcPeeringConnectionId", "pcx"),
      observe: unless("deleting"),
      act: async ({ id, status, raw }, { client }) => {
        // Only its requester may delete a request that is still open.
        const isTheirs = status === "pending-acceptance" && raw.RequesterVpcInfo?.OwnerId !== client.account;
        const action = isTheirs ? "RejectVpcPeeringConnection" : "DeleteVpcPeeringConnection";
        await client.send("ec2", action, { VpcPeeringConnectionId: id });
      },
    },
  },
});
