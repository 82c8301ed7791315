import type { TransitGatewayAttachment, TransitGatewayVpcAttachment } from "@aws-sdk/client-ec2";
import type { Fact, Finding, Resource } from "../../../../src/model/index.ts";
import { partOf, uses, wants } from "../../../kit/index.ts";
import { advisedCall } from "../../api/cli.ts";
import type { AwsContext } from "../../api/client.ts";
import { unlessForbidden } from "../../api/errors.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { type Ec2Listing, ec2Listing, optionalListing, PAGE } from "../../declaring/ec2-listing.ts";
import { idsOf } from "../../declaring/kind.ts";
import { unsupportedFact } from "../../declaring/leaving.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { asWaysOut } from "../../network/far-routes.ts";
import { IN_SAME_VPC, IN_VPC, inVpc } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

type Attachment = TransitGatewayVpcAttachment & Pick<TransitGatewayAttachment, "ResourceType" | "ResourceId">;

const ATTACHMENTS: Ec2Listing<Attachment> = ec2Listing(ec2.action("DescribeTransitGatewayVpcAttachments"), {
  items: (page) => page.TransitGatewayVpcAttachments?.map((each) => ({ ...each, OwnerId: each.VpcOwnerId })),
  id: (each) => each.TransitGatewayAttachmentId,
  prefix: "tgw-attach",
  idFilter: "transit-gateway-attachment-id",
});

/** Peerings, Connect attachments and the like have ids of the same shape. */
const OTHER_TYPES: Ec2Listing<Attachment> = optionalListing(() => ec2.action("DescribeTransitGatewayAttachments"), {
  items: (page) => page.TransitGatewayAttachments?.filter(({ ResourceType }) => ResourceType !== "vpc"),
  id: (each) => each.TransitGatewayAttachmentId,
  prefix: "tgw-attach",
  idFilter: "transit-gateway-attachment-id",
});

function ofEveryType(search: "byTags" | "byAnyTag"): Ec2Listing<Attachment>["byTags"] {
  return async (filter, context) => [
    ...(await ATTACHMENTS[search](filter, context)),
    ...((await onlyIfTagged(OTHER_TYPES)[search](filter, context).catch(unlessForbidden)) ?? []),
  ];
}

const listing: Ec2Listing<Attachment> = {
  ...ATTACHMENTS,
  byTags: ofEveryType("byTags"),
  byAnyTag: ofEveryType("byAnyTag"),
  async byIds(refs, context) {
    const own = await ATTACHMENTS.find(idsOf(refs), context);
    const missing = context.phase === "plan" ? idsOf(refs).filter((id) => !own.has(id)) : [];
    const others = await OTHER_TYPES.find(missing, context).catch(unlessForbidden);
    return [...own.values(), ...(others?.values() ?? [])];
  },
};

const describeConnects = ec2.action("DescribeTransitGatewayConnects").mayBeUnsupported();
const hasEnded = ({ State = "" }: { readonly State?: string }): boolean => /^(deleted|failed|rejected)$/.test(State);

/** EC2 would refuse only once the VPC's routes to the gateway had gone. */
async function carryingConnects(attachments: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  const all = await describeConnects.list(context, PAGE, (page) => page.TransitGatewayConnects).catch(unlessForbidden);
  const connects = (all ?? []).filter((each) => !hasEnded(each));
  return attachments.map(({ kind, id }) => {
    const carried = connects.filter(({ TransportTransitGatewayAttachmentId: transport }) => transport === id);
    const facts = carried.map(({ TransitGatewayAttachmentId }): Fact => {
      const scope = context.client.scopeIn(context.scope);
      const deletion = advisedCall("ec2", "DeleteTransitGatewayConnect", { TransitGatewayAttachmentId }, scope);
      const reason = `it carries the Connect attachment ${TransitGatewayAttachmentId}, which teardown does not delete`;
      const remedy = `If nothing needs that attachment, delete its peers, and then delete it with: ${deletion}`;
      return { type: "blocks", address: context.address(kind, id), code: "held-by-service", reason, remedy };
    });
    return { about: id, facts };
  });
}

export const transitGatewayAttachment = ec2Kind(listing, {
  name: "transit-gateway-attachment",
  summary: "A VPC's attachment to a transit gateway. The gateway stays",
  testedOn: "moto",
  // Its interfaces show that it is in a subnet, even if it may not be listed.
  ifUnlisted: "warn",
  terraform: ["aws_ec2_transit_gateway_vpc_attachment"],
  terraformParts: [
    [/^aws_ec2_transit_gateway_route_table_(association|propagation)$/, "transit_gateway_attachment_id"],
  ],
  gone: hasEnded,
  createdAt: ({ CreationTime }) => CreationTime,
  describe({ State, TransitGatewayId, ResourceType, ResourceId = "" }, address, context) {
    if (ResourceType === "vpn") {
      const how = {
        when: "after",
        implicit: true,
        inseparable: true,
        reason: "EC2 deletes it with its VPN connection",
      } as const;
      return { status: State, facts: partOf(address, context.address("vpn-connection", ResourceId), how) };
    }
    const reason = `its type is ${ResourceType}, and teardown deletes only the attachments of VPCs`;
    if (ResourceType) return { status: State, facts: [unsupportedFact(address, reason, address)] };
    const message = `The networks behind ${TransitGatewayId} lose this VPC, and the gateway's static routes to it will drop traffic.`;
    return { status: State, facts: [{ type: "warns", address, code: "peer-cut-off", message }] };
  },
  refs: {
    vpc: {
      ...IN_VPC,
      facts: (self, vpc) => [...inVpc(self, vpc), ...wants(vpc, self, "a kept VPC needs its transit gateway")],
    },
    subnet: {
      ...IN_SAME_VPC,
      ids: ({ SubnetIds }) => SubnetIds,
      facts: (self, subnet) => uses(self, subnet, "the attachment is in this subnet"),
    },
  },
  async inspect(all, context) {
    const waysOut = asWaysOut(all, ({ TransitGatewayId }, raw) => TransitGatewayId === raw.TransitGatewayId, context);
    return (await Promise.all([waysOut, carryingConnects(all, context)])).flat();
  },
  busy: ["pending", "modifying", "deleting"],
  delete: {
    ...byId(ec2.action("DeleteTransitGatewayVpcAttachment"), "TransitGatewayAttachmentId", "tgw-attach"),
    typicalMs: 60_000,
  },
});
