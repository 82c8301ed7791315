// Elastic IPs' records, which show their associations too.
import type { Address as ElasticIp } from "@aws-sdk/client-ec2";
import type { Address, Fact } from "../../../src/model/index.ts";
import { addressesOf, links } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { ec2Listing } from "../declaring/ec2-listing.ts";
import { ec2 } from "../services/ec2.ts";

export const ADDRESSES = ec2Listing(ec2.action("DescribeAddresses"), {
  input: {},
  items: (page) => page.Addresses,
  id: (each) => each.AllocationId,
  prefix: "eipalloc",
  idFilter: "allocation-id",
});

export function bearersOf({ NetworkInterfaceId, InstanceId }: ElasticIp, context: AwsContext): Address[] {
  return addressesOf(context, NetworkInterfaceId ? "network-interface" : "instance", NetworkInterfaceId || InstanceId);
}

/** Whose the address is, for as long as it is associated. */
export function ownershipOf(ip: ElasticIp, context: AwsContext): Fact[] {
  const extra = context.address("address", ip.AllocationId ?? "");
  const reason = "an elastic IP outlives the interface that it is on";
  return bearersOf(ip, context).map((owner) => ({ type: "extra", extra, owner, include: "addresses", reason }));
}

export function endsWith(association: Address, bearers: Address | readonly Address[]): Fact[] {
  return links(association, bearers, "after", "an elastic IP is disassociated when its interface is deleted");
}
