import type { Vpc } from "@aws-sdk/client-ec2";
import { addressesOf, holds, wants } from "../../../kit/index.ts";
import { advisedCall } from "../../api/cli.ts";
import { byId, ec2Kind, mark } from "../../declaring/ec2-kind.ts";
import { VPCS } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

const optionsIdOf = ({ DhcpOptionsId }: Vpc): string | undefined =>
  DhcpOptionsId === "default" ? undefined : DhcpOptionsId;

export const vpc = ec2Kind(VPCS, {
  name: "vpc",
  summary: "A VPC, with its subnets, groups, tables, gateways, endpoints and target groups",
  isCommonGround: true,
  testedOn: "moto",
  needsSecondLook: true,
  ifUnlisted: "fail",
  terraform: ["aws_vpc", "aws_default_vpc"],
  terraformParts: [
    [/^aws_default_(network_acl|route_table|security_group)$/, "vpc_id"],
    [/^aws_(main_route_table|vpc_dhcp_options|vpc_ipv[46]_cidr_block)_association$/, "vpc_id"],
  ],
  describe: (raw, self, context) => ({
    status: raw.State,
    facts: wants(self, addressesOf(context, "dhcp-options", optionsIdOf(raw)), "a kept VPC needs its DHCP options"),
  }),
  refs: {
    "dhcp-options": {
      ids: optionsIdOf,
      filter: "dhcp-options-id",
      onlyOnSearch: true,
      facts(self, options, { VpcId }, { scope, client }) {
        const release = advisedCall(
          "ec2",
          "AssociateDhcpOptions",
          { DhcpOptionsId: "default", VpcId },
          client.scopeIn(scope),
        );
        const remedy = `Name the VPC as a target too, or give it the default options with: ${release}`;
        return holds(self, options, {
          code: "options-in-use",
          reason: "DHCP options cannot be deleted while a VPC has them",
          remedy,
        });
      },
    },
  },
  mark,
  markedOnlyFor: "clusters",
  delete: byId(ec2.action("DeleteVpc"), "VpcId", "vpc"),
});
