import type { DhcpOptions } from "@aws-sdk/client-ec2";
import { command, defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { holds } from "../facts.ts";
import { byIdCall, cli } from "../goals.ts";
import { DHCP_OPTIONS, VPCS } from "../listings.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, idsOf, indexBy } from "../records.ts";

function toOptions(options: DhcpOptions, context: AwsContext): Resource<DhcpOptions> {
  return { ...basics("dhcp-options", options.DhcpOptionsId, options, context), raw: options };
}

function heldBy(VpcId: string, id: string, context: AwsContext): Fact[] {
  const release = cli("ec2", "AssociateDhcpOptions", { DhcpOptionsId: "default", VpcId }, context.scope);
  return holds(context.address("vpc", VpcId), context.address("dhcp-options", id), {
    code: "options-in-use",
    reason: "DHCP options cannot go while a VPC has them",
    remedy: `name the VPC too, or give it other options: ${command(...release)}`,
  });
}

export const dhcpOptions = defineKind<AwsClient, DhcpOptions>({
  name: "dhcp-options",
  summary: "A set of DHCP options. It does not go with a VPC unless it is selected too",
  testedOn: "moto",
  ...ec2Records(DHCP_OPTIONS, each(toOptions)),
  inspect: async (sets, context) => {
    const vpcs = await where(VPCS, context, "dhcp-options-id", idsOf(sets));
    const vpcsWith = indexBy(vpcs, ({ DhcpOptionsId }) => [DhcpOptionsId]);
    return sets.map(({ id }) => ({
      about: id,
      facts: vpcsWith(id).flatMap(({ VpcId = "" }) => heldBy(VpcId, id, context)),
    }));
  },
  goals: { deleted: byIdCall("DeleteDhcpOptions", "DhcpOptionsId", "dopt") },
});
