import type { SecurityGroupVpcAssociation } from "@aws-sdk/client-ec2";
import { addressesOf, goesBefore, links, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { PAGE } from "../../declaring/ec2-listing.ts";
import { groupIdsOf, INTERFACES } from "../../network/interfaces.ts";
import { ec2 } from "../../services/ec2.ts";

const HELD = "neither a security group nor a VPC can be deleted while the group is associated with that VPC";
const describeAssociations = ec2.action("DescribeSecurityGroupVpcAssociations");
const listedBy = (action: typeof describeAssociations) => (context: AwsContext) =>
  action.list(context, PAGE, (page) => page.SecurityGroupVpcAssociations);

const listing = {
  id: ({ GroupId, VpcId }: SecurityGroupVpcAssociation) => `${GroupId}/${VpcId}`,
  all: listedBy(ec2.action("DescribeSecurityGroupVpcAssociations").mayBeUnsupported()),
  byIds: (_: unknown, context: AwsContext) => listedBy(describeAssociations)(context),
};

export const securityGroupVpcAssociation = ec2Kind<SecurityGroupVpcAssociation, SecurityGroupVpcAssociation>(listing, {
  name: "security-group-vpc-association",
  summary: "A security group's association with a VPC other than its own",
  testedOn: "sandbox",
  ifUnlisted: "warn",
  idParts: ["security-group", "vpc"],
  terraform: { aws_vpc_security_group_vpc_association: (read) => [read("security_group_id"), read("vpc_id")] },
  gone: ({ State }) => State === "disassociated" || State === "association-failed",
  describe: ({ State }) => ({ status: State }),
  refs: {
    "security-group": {
      ids: ({ GroupId }) => GroupId,
      facts: (self, group) => [
        ...links(self, group, "before", HELD),
        ...wants(group, self, "a kept security group stays usable in that VPC"),
      ],
    },
    vpc: { ids: ({ VpcId }) => VpcId, facts: (self, vpc) => links(self, vpc, "before", HELD) },
  },
  // EC2 refuses while an interface in that VPC is in the group.
  async inspect(associations, context) {
    const nics = await INTERFACES.where(
      "group-id",
      associations.map(({ raw }) => raw.GroupId),
      context,
    );
    return associations.map(({ kind, id, raw }) => {
      const users = nics.filter((nic) => nic.VpcId === raw.VpcId && groupIdsOf(nic).includes(raw.GroupId));
      const addresses = addressesOf(
        context,
        "network-interface",
        users.map(({ NetworkInterfaceId }) => NetworkInterfaceId),
      );
      return {
        about: id,
        facts: goesBefore(addresses, context.address(kind, id), "a group cannot leave a VPC while it is used there"),
      };
    });
  },
  busy: ["associating", "disassociating"],
  delete: {
    ...ec2.action("DisassociateSecurityGroupVpc").goal(({ raw: { GroupId, VpcId } }) => ({ GroupId, VpcId })),
    typicalMs: 2000,
  },
});
