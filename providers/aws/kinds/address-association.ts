import type { Address as ElasticIp } from "@aws-sdk/client-ec2";
import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, wants } from "../facts.ts";
import { byIdCall } from "../goals.ts";
import { ADDRESSES } from "../listings.ts";
import { isIdOf, where } from "../query.ts";
import { idsOf } from "../records.ts";

/** Whose the address is, for as long as it is associated. */
export function ownershipOf(ip: ElasticIp, context: AwsContext): Fact[] {
  const extra = context.address("address", ip.AllocationId ?? "");
  const reason = "an elastic IP outlives the interface that it is on";
  return bearersOf(ip, context).map((owner) => ({ type: "extra", extra, owner, include: "addresses", reason }));
}

function bearersOf({ NetworkInterfaceId, InstanceId }: ElasticIp, context: AwsContext): string[] {
  return NetworkInterfaceId
    ? [context.address("network-interface", NetworkInterfaceId)]
    : addressesOf(context, "instance", [InstanceId]);
}

export function endsWith(association: string, bearer: string): Fact {
  const reason = "an elastic IP is freed when its interface goes";
  return { type: "link", link: association, end: bearer, when: "after", reason };
}

export function associationsOf(ips: readonly ElasticIp[], context: AwsContext): Resource<ElasticIp>[] {
  return ips.flatMap((ip) => {
    if (!ip.AssociationId) return [];
    const link = context.address("address-association", ip.AssociationId);
    const [inUseBy] = addressesOf(context, "instance", [ip.InstanceId]);
    const end = context.address("address", ip.AllocationId ?? "");
    const facts: Fact[] = [
      { type: "link", link, end, when: "before", inUseBy, reason: "an address cannot be released while associated" },
      ...bearersOf(ip, context).map((bearer) => endsWith(link, bearer)),
      ...bearersOf(ip, context).flatMap((bearer) => wants(bearer, [link], "what is kept keeps its elastic IP")),
      ...ownershipOf(ip, context),
    ];
    return [{ kind: "address-association", id: ip.AssociationId, name: ip.PublicIp, facts, raw: ip }];
  });
}

export const addressAssociation = defineKind<AwsClient, ElasticIp>({
  name: "address-association",
  summary: "An elastic IP's association with an interface",
  testedOn: "moto",
  read: async (refs, context) => {
    const wanted = new Set(idsOf(refs).filter((id) => isIdOf("eipassoc", id)));
    const ips = await where(ADDRESSES, context, "association-id", [...wanted]);
    return associationsOf(ips, context).filter(({ id }) => wanted.has(id));
  },
  goals: { deleted: byIdCall("DisassociateAddress", "AssociationId", "eipassoc") },
});
