import type { InternetGateway } from "@aws-sdk/client-ec2";
import { defineKind, type Fact, type Finding, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { findings, together } from "../facts.ts";
import { byIdCall } from "../goals.ts";
import { INTERNET_GATEWAYS } from "../listings.ts";
import { everything, where } from "../query.ts";
import { basics, each, ec2Records, idle, idsOf, indexBy, mark } from "../records.ts";
import { gatewayAttachmentsOf } from "./internet-gateway-attachment.ts";
import { routesTo } from "./route.ts";

function toGateway(gateway: InternetGateway, context: AwsContext): Resource<InternetGateway> {
  const own = basics("internet-gateway", gateway.InternetGatewayId, gateway, context);
  const part = context.address(own.kind, own.id);
  // `after`, so that it is marked: once it is detached, nothing else leads from the VPC to it.
  const facts = gatewayAttachmentsOf(gateway, context).map(({ raw }): Fact => {
    const owner = context.address("vpc", raw.VpcId);
    return { type: "part", part, owner, when: "after", reason: "an internet gateway serves only its VPC" };
  });
  return { ...own, facts, raw: gateway };
}

export async function internetGatewaysOf(vpcs: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  const gateways = await where(INTERNET_GATEWAYS, context, "attachment.vpc-id", idsOf(vpcs));
  const attachedTo = indexBy(gateways, ({ Attachments = [] }) => Attachments.map(({ VpcId }) => VpcId));
  return findings(vpcs, (id) =>
    attachedTo(id).flatMap((gateway) => [toGateway(gateway, context), ...gatewayAttachmentsOf(gateway, context)]),
  );
}

export const internetGateway = defineKind<AwsClient, InternetGateway>({
  name: "internet-gateway",
  summary: "An internet gateway",
  testedOn: "moto",
  ...ec2Records(INTERNET_GATEWAYS, each(toGateway)),
  mark,
  inspect: (gateways, context) =>
    together(
      gateways.map(({ id, raw }) => ({ about: id, resources: gatewayAttachmentsOf(raw, context) })),
      routesTo(gateways, "route.gateway-id", idsOf(gateways), context),
    ),
  leaked: async (context) =>
    idle(await each(toGateway)(await everything(INTERNET_GATEWAYS, context), context), ({ raw }) =>
      raw.Attachments?.length ? undefined : "it is attached to no VPC",
    ),
  goals: { deleted: byIdCall("DeleteInternetGateway", "InternetGatewayId", "igw") },
});
