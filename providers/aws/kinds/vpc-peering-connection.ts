import type { VpcPeeringConnection } from "@aws-sdk/client-ec2";
import { defineKind, type Fact, type Finding, type Resource, type Sighting } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, findings, joins } from "../facts.ts";
import { type AwsGoal, byIdCall, unless } from "../goals.ts";
import { PEERINGS } from "../listings.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, idsOf, indexBy, living } from "../records.ts";
import { routesTo } from "./route.ts";

const ENDED = new Set(["deleted", "rejected", "failed", "expired"]);

function vpcIdsOf({ RequesterVpcInfo, AccepterVpcInfo }: VpcPeeringConnection): (string | undefined)[] {
  return [RequesterVpcInfo?.VpcId, AccepterVpcInfo?.VpcId];
}

/** The other side's routes cannot be seen from here, so only the loss itself can be told. */
function farSideWarnings(peering: VpcPeeringConnection, address: string, { client, scope }: AwsContext): Fact[] {
  return [peering.RequesterVpcInfo, peering.AccepterVpcInfo].flatMap((side): Fact[] => {
    const { VpcId, OwnerId = client.account, Region = scope } = side ?? {};
    if (OwnerId === client.account && Region === scope) return [];
    const message = `${VpcId}, of account ${OwnerId} in ${Region}, loses this peering, and its routes to it will drop traffic.`;
    return [{ type: "warns", address, code: "peer-cut-off", message }];
  });
}

function toPeering(peering: VpcPeeringConnection, context: AwsContext): Sighting<VpcPeeringConnection> {
  const own = basics("vpc-peering-connection", peering.VpcPeeringConnectionId, peering, context);
  const status = peering.Status?.Code;
  if (ENDED.has(status ?? "")) return { id: own.id, gone: true };
  const ends = addressesOf(context, "vpc", vpcIdsOf(peering));
  const self = context.address(own.kind, own.id);
  const facts = [
    ...joins(self, ends, "a VPC cannot go while it is peered"),
    ...farSideWarnings(peering, self, context),
  ];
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

const deletion: AwsGoal<VpcPeeringConnection> = byIdCall("DeleteVpcPeeringConnection", "VpcPeeringConnectionId", "pcx");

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
      ...deletion,
      observe: unless("deleting"),
      // Which call ends an open request depends on whose it is.
      native: (peering, scope) =>
        peering.status === "pending-acceptance" ? [] : (deletion.native?.(peering, scope) ?? []),
      act: async ({ id, status, raw }, { client }) => {
        // Only its requester may delete a request that is still open.
        const isTheirs = status === "pending-acceptance" && raw.RequesterVpcInfo?.OwnerId !== client.account;
        const action = isTheirs ? "RejectVpcPeeringConnection" : "DeleteVpcPeeringConnection";
        await client.send("ec2", action, { VpcPeeringConnectionId: id });
      },
    },
  },
});
