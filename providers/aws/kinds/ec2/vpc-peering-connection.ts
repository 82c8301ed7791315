import type { VpcPeeringConnection } from "@aws-sdk/client-ec2";
import type { Address, Fact } from "../../../../src/model/index.ts";
import { links } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing } from "../../declaring/ec2-listing.ts";
import { ec2 } from "../../services/ec2.ts";

const PEERINGS = ec2Listing(ec2.action("DescribeVpcPeeringConnections"), {
  items: (page) => page.VpcPeeringConnections,
  id: (each) => each.VpcPeeringConnectionId,
  prefix: "pcx",
  idFilter: "vpc-peering-connection-id",
});
const reject = ec2.action("RejectVpcPeeringConnection");
const deletion = byId(ec2.action("DeleteVpcPeeringConnection"), "VpcPeeringConnectionId", "pcx");

/** The other side's routes cannot be seen from here, so only the loss itself can be told. */
function farSideWarnings(peering: VpcPeeringConnection, address: Address, { client, scope }: AwsContext): Fact[] {
  return [peering.RequesterVpcInfo, peering.AccepterVpcInfo].flatMap((side): Fact[] => {
    const { VpcId, OwnerId = client.account, Region = scope } = side ?? {};
    if (OwnerId === client.account && Region === scope) return [];
    const message = `${VpcId}, of account ${OwnerId} in ${Region}, loses this peering, and its routes to it will drop traffic.`;
    return [{ type: "warns", address, code: "peer-cut-off", message }];
  });
}

export const vpcPeeringConnection = ec2Kind(PEERINGS, {
  name: "vpc-peering-connection",
  plural: "peering connections",
  summary: "A peering connection between two VPCs",
  testedOn: "moto",
  // Nothing else shows that another VPC would be cut off.
  ifUnlisted: "fail",
  terraform: ["aws_vpc_peering_connection"],
  terraformParts: [[/^aws_vpc_peering_connection_(accepter|options)$/, "vpc_peering_connection_id"]],
  gone: ({ Status }) => /^(deleted|rejected|failed|expired)$/.test(Status?.Code ?? ""),
  describe: (raw, self, context) => ({ status: raw.Status?.Code, facts: farSideWarnings(raw, self, context) }),
  refs: {
    vpc: {
      ids: ({ RequesterVpcInfo, AccepterVpcInfo }) => [RequesterVpcInfo?.VpcId, AccepterVpcInfo?.VpcId],
      facts: (self, vpc) => links(self, vpc, "before", "a VPC cannot be deleted while it is peered"),
      filter: ["requester-vpc-info.vpc-id", "accepter-vpc-info.vpc-id"],
    },
  },
  busy: ["deleting"],
  delete: {
    ...deletion,
    // Which call ends an open request depends on whose it is.
    native: (peering, scope) =>
      peering.status === "pending-acceptance" ? [] : (deletion.native?.(peering, scope) ?? []),
    async act(peering, context) {
      // Only its requester may delete a request that is still open.
      const isTheirs =
        peering.status === "pending-acceptance" && peering.raw.RequesterVpcInfo?.OwnerId !== context.client.account;
      await (isTheirs ? reject.send(context, { VpcPeeringConnectionId: peering.id }) : deletion.act(peering, context));
    },
  },
});
