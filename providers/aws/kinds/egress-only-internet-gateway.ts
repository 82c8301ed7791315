import type { EgressOnlyInternetGateway } from "@aws-sdk/client-ec2";
import { defineKind, type Finding, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { findings, inVpc } from "../facts.ts";
import { byIdCall } from "../goals.ts";
import { EGRESS_GATEWAYS } from "../listings.ts";
import { everything } from "../query.ts";
import { basics, each, ec2Records, indexBy } from "../records.ts";
import { routesTo } from "./route.ts";

type Gateway = Resource<EgressOnlyInternetGateway>;

function vpcIdOf({ Attachments }: EgressOnlyInternetGateway): string | undefined {
  return Attachments?.[0]?.VpcId;
}

function toGateway(gateway: EgressOnlyInternetGateway, context: AwsContext): Gateway {
  const own = basics("egress-only-internet-gateway", gateway.EgressOnlyInternetGatewayId, gateway, context);
  return { ...own, facts: inVpc(context, context.address(own.kind, own.id), vpcIdOf(gateway)), raw: gateway };
}

export async function egressGatewaysOf(vpcs: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  // These can be filtered only by tag.
  const gateways = (await everything(EGRESS_GATEWAYS, context)).map((gateway) => toGateway(gateway, context));
  return findings(
    vpcs,
    indexBy(gateways, ({ raw }) => [vpcIdOf(raw)]),
  );
}

export const egressOnlyInternetGateway = defineKind<AwsClient, EgressOnlyInternetGateway>({
  name: "egress-only-internet-gateway",
  summary: "An egress-only internet gateway",
  testedOn: "moto",
  ...ec2Records(EGRESS_GATEWAYS, each(toGateway)),
  inspect: (gateways, context) =>
    routesTo(
      gateways,
      "vpc-id",
      gateways.map(({ raw }) => vpcIdOf(raw)),
      context,
    ),
  goals: { deleted: byIdCall("DeleteEgressOnlyInternetGateway", "EgressOnlyInternetGatewayId", "eigw") },
});
