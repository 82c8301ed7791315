// Interfaces' records, with who holds each. They show what is in a subnet or a security group, whatever its service.
import type { Instance, NetworkInterface } from "@aws-sdk/client-ec2";
import type { Address, Fact, Resource } from "../../../src/model/index.ts";
import { type Ids, partOf } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { INSTANCES } from "../compute/instances.ts";
import { ec2Listing, PAGE, WITH_MANAGED } from "../declaring/ec2-listing.ts";
import { idsOf, type TagList } from "../declaring/kind.ts";
import { ec2 } from "../services/ec2.ts";
import { type Holder, holderOf, trunkIdOf } from "./interface-holders.ts";

export const INTERFACES = ec2Listing(ec2.action("DescribeNetworkInterfaces"), {
  input: { ...PAGE, ...WITH_MANAGED },
  items: (page) => page.NetworkInterfaces,
  id: (each) => each.NetworkInterfaceId,
  prefix: "eni",
  idFilter: "network-interface-id",
});

export interface HeldInterface extends NetworkInterface {
  readonly Tags?: TagList;
  /** The one that it, or else its trunk, is attached to. */
  readonly instance: Instance | undefined;
  readonly holder: Holder;
}

export async function withHolders(nics: readonly NetworkInterface[], context: AwsContext): Promise<HeldInterface[]> {
  const trunks = await INTERFACES.find(nics.map(trunkIdOf), context);
  const instanceIdOf = (nic: NetworkInterface): string | undefined =>
    (trunks.get(trunkIdOf(nic) ?? "") ?? nic).Attachment?.InstanceId;
  const instances = await INSTANCES.find(nics.map(instanceIdOf), context);
  return Promise.all(
    nics.map(async (nic) => {
      const instance = instances.get(instanceIdOf(nic) ?? "");
      return { ...nic, Tags: nic.TagSet, instance, holder: await holderOf(nic, instance, context) };
    }),
  );
}

export async function interfacesWhere(filter: string, values: Ids, context: AwsContext): Promise<HeldInterface[]> {
  return withHolders(await INTERFACES.where(filter, values, context), context);
}

export function groupIdsOf({ Groups = [] }: Pick<NetworkInterface, "Groups">): (string | undefined)[] {
  return Groups.map(({ GroupId }) => GroupId);
}

/** The VPC CNI attaches and removes these at any time, as its node's pods need addresses. */
export function isForPods(description: string | undefined): boolean {
  return description?.startsWith("aws-K8S-") === true;
}

/** The subnet and security groups that it is in. */
export function placesOf(nic: NetworkInterface): (string | undefined)[] {
  return [nic.SubnetId, ...groupIdsOf(nic)];
}

/** The interfaces in these subnets, or in these security groups. */
export function interfacesIn(places: readonly Resource[], context: AwsContext): Promise<NetworkInterface[]> {
  return INTERFACES.where(places[0]?.kind === "subnet" ? "subnet-id" : "group-id", idsOf(places), context);
}

/** Interfaces that AWS made for a balancer, NAT gateway or endpoint. */
export function madeFor(owner: Address, parts: Address | readonly Address[]): Fact[] {
  const reason = "AWS removes the interface some time after its owner is deleted";
  return partOf(parts, owner, { when: "after", implicit: true, inseparable: true, volatile: true, reason });
}
