import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing } from "../../declaring/ec2-listing.ts";
import { ec2 } from "../../services/ec2.ts";

const OPTIONS = ec2Listing(ec2.action("DescribeDhcpOptions"), {
  items: (page) => page.DhcpOptions,
  id: (each) => each.DhcpOptionsId,
  prefix: "dopt",
  idFilter: "dhcp-options-id",
});

export const dhcpOptions = ec2Kind(OPTIONS, {
  name: "dhcp-options",
  summary: "A set of DHCP options. Deleting a VPC does not delete its options",
  testedOn: "moto",
  terraform: ["aws_vpc_dhcp_options"],
  delete: byId(ec2.action("DeleteDhcpOptions"), "DhcpOptionsId", "dopt"),
});
