// The records of VPCs and subnets, and the usual ways in which other things refer to them.
import type { Address, Fact, Resource } from "../../../src/model/index.ts";
import { partOf, wants } from "../../kit/index.ts";
import { ec2Listing } from "../declaring/ec2-listing.ts";
import { ec2 } from "../services/ec2.ts";

export const VPCS = ec2Listing(ec2.action("DescribeVpcs"), {
  items: (page) => page.Vpcs,
  id: (each) => each.VpcId,
  prefix: "vpc",
  idFilter: "vpc-id",
});

export const SUBNETS = ec2Listing(ec2.action("DescribeSubnets"), {
  items: (page) => page.Subnets,
  id: (each) => each.SubnetId,
  prefix: "subnet",
  idFilter: "subnet-id",
});

export const GOES_WITH_VPC = "AWS deletes a VPC's default resources with the VPC";

interface InVpc {
  readonly VpcId?: string;
}

/** A default one cannot be deleted, and goes with the VPC. */
export function inVpc(part: Address, vpc: Address, isDefault = false): Fact[] {
  if (!isDefault) return partOf(part, vpc, { when: "before", reason: "a VPC cannot be deleted until it is empty" });
  return [
    ...partOf(part, vpc, { when: "after", implicit: true, inseparable: true, reason: GOES_WITH_VPC }),
    ...wants(vpc, part, "a VPC keeps its defaults"),
  ];
}

/** The reference of something that is in a VPC, and goes before it. */
export const IN_VPC = {
  ids: ({ VpcId }: InVpc): string | undefined => VpcId,
  facts: (self: Address, vpc: Address): Fact[] => inVpc(self, vpc),
  filter: "vpc-id",
};

/** For a reference that has no filter of its own: the search covers the VPCs of what is being inspected. */
export const IN_SAME_VPC = { filter: "vpc-id", values: ({ raw }: Resource<InVpc>): string | undefined => raw.VpcId };
