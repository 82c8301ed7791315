import type { NetworkAcl } from "@aws-sdk/client-ec2";
import { command, defineKind, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { GOES_WITH_VPC, holds, inVpc, wants } from "../facts.ts";
import { byIdCall, cli, moving, READY } from "../goals.ts";
import { ACLS, VPCS } from "../listings.ts";
import { byId } from "../query.ts";
import { basics, ec2Records } from "../records.ts";

export function toAcl(acl: NetworkAcl, context: AwsContext): Resource<NetworkAcl> {
  const own = basics("network-acl", acl.NetworkAclId, acl, context);
  const self = context.address(own.kind, own.id);
  // Moving a subnet to the default ACL would open it to traffic that this one keeps out, so we never do.
  const guarded = (acl.IsDefault ? [] : (acl.Associations ?? [])).flatMap(
    ({ SubnetId = "", NetworkAclAssociationId }) => {
      const subnet = context.address("subnet", SubnetId);
      const input = { AssociationId: NetworkAclAssociationId, NetworkAclId: "OTHER_ACL" };
      const move = command(...cli("ec2", "ReplaceNetworkAclAssociation", input, context.scope));
      const reason = "a network ACL cannot go while it guards a subnet";
      return [
        ...holds(subnet, self, { code: "acl-in-use", reason, remedy: `name the subnet too, or move it: ${move}` }),
        ...wants(subnet, [self], "a kept subnet needs its network ACL"),
      ];
    },
  );
  return { ...own, facts: [...inVpc(context, self, acl.VpcId, acl.IsDefault), ...guarded], raw: acl };
}

/** A default ACL cannot outlive its VPC, whatever a list that lags says. */
async function toAcls(acls: NetworkAcl[], context: AwsContext): Promise<Resource<NetworkAcl>[]> {
  const vpcs = await byId(
    VPCS,
    context,
    acls.map(({ IsDefault, VpcId }) => (IsDefault ? VpcId : undefined)),
  );
  return acls.filter(({ IsDefault, VpcId = "" }) => !IsDefault || vpcs.has(VpcId)).map((acl) => toAcl(acl, context));
}

export const networkAcl = defineKind<AwsClient, NetworkAcl>({
  name: "network-acl",
  summary: "A network ACL. The default one goes with its VPC",
  testedOn: "moto",
  ...ec2Records(ACLS, toAcls),
  goals: {
    deleted: {
      ...byIdCall("DeleteNetworkAcl", "NetworkAclId", "acl"),
      observe: ({ raw }) => (raw.IsDefault ? moving(GOES_WITH_VPC) : READY),
    },
  },
});
