import type { NetworkAcl } from "@aws-sdk/client-ec2";
import type { Address, Fact } from "../../../../src/model/index.ts";
import { holds, moving, READY, wants } from "../../../kit/index.ts";
import { advisedCall } from "../../api/cli.ts";
import type { AwsContext } from "../../api/client.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing } from "../../declaring/ec2-listing.ts";
import { GOES_WITH_VPC, IN_VPC, inVpc, VPCS } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

const ACLS = ec2Listing(ec2.action("DescribeNetworkAcls"), {
  items: (page) => page.NetworkAcls,
  id: (each) => each.NetworkAclId,
  prefix: "acl",
});

/** A default ACL cannot outlive its VPC, whatever a list that lags says. */
async function complete(acls: readonly NetworkAcl[], context: AwsContext): Promise<NetworkAcl[]> {
  const vpcs = await VPCS.find(
    acls.map(({ IsDefault, VpcId }) => (IsDefault ? VpcId : undefined)),
    context,
  );
  return acls.filter(({ IsDefault, VpcId = "" }) => !IsDefault || vpcs.has(VpcId));
}

/** Moving a subnet to the default ACL would open it to traffic that this one keeps out, so we never do. */
function guards({ IsDefault, Associations = [] }: NetworkAcl, self: Address, context: AwsContext): Fact[] {
  return (IsDefault ? [] : Associations).flatMap(({ SubnetId = "", NetworkAclAssociationId: AssociationId }) => {
    const subnet = context.address("subnet", SubnetId);
    const move = advisedCall(
      "ec2",
      "ReplaceNetworkAclAssociation",
      { AssociationId, NetworkAclId: "OTHER_ACL" },
      context.client.scopeIn(context.scope),
    );
    const reason = "a network ACL cannot be deleted while it is associated with a subnet";
    return [
      ...holds(subnet, self, {
        code: "acl-in-use",
        reason,
        remedy: `Name the subnet as a target too, or move it to another ACL with: ${move}`,
      }),
      ...wants(subnet, self, "a kept subnet needs its network ACL"),
    ];
  });
}

const listing = { ...ACLS, complete };

export const networkAcl = ec2Kind(listing, {
  name: "network-acl",
  plural: "network ACLs",
  summary: "A network ACL. The default one is deleted with its VPC",
  testedOn: "moto",
  terraform: ["aws_network_acl"],
  terraformParts: [[/^aws_network_acl_rule$/, "network_acl_id"]],
  describe: (raw, self, context) => ({ facts: guards(raw, self, context) }),
  refs: { vpc: { ...IN_VPC, ifUnlisted: "hold", facts: (self, vpc, { IsDefault }) => inVpc(self, vpc, IsDefault) } },
  delete: {
    ...byId(ec2.action("DeleteNetworkAcl"), "NetworkAclId", "acl"),
    observe: ({ raw }) => (raw.IsDefault ? moving(GOES_WITH_VPC) : READY),
  },
});
