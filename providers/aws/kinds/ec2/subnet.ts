import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { IN_VPC, SUBNETS } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

export const subnet = ec2Kind(SUBNETS, {
  name: "subnet",
  summary: "A subnet, with its NAT gateways and unattached interfaces",
  isCommonGround: true,
  testedOn: "moto",
  needsSecondLook: true,
  ifUnlisted: "fail",
  terraform: ["aws_subnet", "aws_default_subnet"],
  terraformParts: [[/^aws_network_acl_association$/, "subnet_id"]],
  refs: { vpc: IN_VPC },
  delete: byId(ec2.action("DeleteSubnet"), "SubnetId", "subnet"),
});
