import { moving, READY } from "../../../kit/index.ts";
import { byId, ec2Kind, mark } from "../../declaring/ec2-kind.ts";
import { SECURITY_GROUPS } from "../../network/security-groups.ts";
import { GOES_WITH_VPC, IN_VPC, inVpc } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

export const securityGroup = ec2Kind(SECURITY_GROUPS, {
  name: "security-group",
  summary: "A security group. The default one is deleted with its VPC",
  testedOn: "moto",
  needsSecondLook: true,
  terraform: ["aws_security_group"],
  terraformParts: [[/^aws_(security_group|vpc_security_group_(in|e)gress)_rule$/, "security_group_id"]],
  describe: ({ GroupName }) => ({ name: GroupName }),
  refs: {
    vpc: {
      ...IN_VPC,
      ifUnlisted: "hold",
      facts: (self, vpc, { GroupName }) => inVpc(self, vpc, GroupName === "default"),
    },
  },
  mark,
  markedOnlyFor: "clusters",
  delete: {
    ...byId(ec2.action("DeleteSecurityGroup"), "GroupId", "sg"),
    observe: ({ name }) => (name === "default" ? moving(GOES_WITH_VPC) : READY),
  },
});
