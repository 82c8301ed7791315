import type { NatGateway } from "@aws-sdk/client-ec2";
import { defineKind, type Fact, type Sighting } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, inVpc, madeFor, uses } from "../facts.ts";
import { byIdCall, unless } from "../goals.ts";
import { NAT_GATEWAYS } from "../listings.ts";
import { basics, each, ec2Records } from "../records.ts";
import { routesTo } from "./route.ts";

export function toNatGateway(gateway: NatGateway, context: AwsContext): Sighting<NatGateway> {
  const own = basics("nat-gateway", gateway.NatGatewayId, gateway, context);
  // A failed one holds nothing, and AWS drops its record by itself.
  if (gateway.State === "deleted" || gateway.State === "failed") return { id: own.id, gone: true };
  const part = context.address(own.kind, own.id);
  const addresses = gateway.NatGatewayAddresses ?? [];
  const interfaceIds = addresses.map(({ NetworkInterfaceId }) => NetworkInterfaceId);
  const allocationIds = addresses.map(({ AllocationId }) => AllocationId);
  const reason = "a subnet cannot go while a NAT gateway is in it";
  const facts = [
    ...inVpc(context, part, gateway.VpcId),
    ...addressesOf(context, "subnet", [gateway.SubnetId]).map(
      (owner): Fact => ({ type: "part", part, owner, when: "before", reason }),
    ),
    ...addressesOf(context, "network-interface", interfaceIds).map((nic) => madeFor(part, nic)),
    ...uses(
      part,
      addressesOf(context, "address", allocationIds),
      "a NAT gateway holds its elastic IP until it is gone",
    ),
  ];
  return { ...own, status: gateway.State, createdAt: gateway.CreateTime?.getTime(), facts, raw: gateway };
}

export const natGateway = defineKind<AwsClient, NatGateway>({
  name: "nat-gateway",
  summary: "A NAT gateway",
  testedOn: "moto",
  ...ec2Records(NAT_GATEWAYS, each(toNatGateway)),
  inspect: (gateways, context) =>
    routesTo(
      gateways,
      "vpc-id",
      gateways.map(({ raw }) => raw.VpcId),
      context,
    ),
  goals: {
    deleted: { ...byIdCall("DeleteNatGateway", "NatGatewayId", "nat"), observe: unless("deleting"), typicalMs: 50_000 },
  },
});
