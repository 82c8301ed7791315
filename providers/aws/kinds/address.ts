import { isIPv4 } from "node:net";
import type { Address as ElasticIp } from "@aws-sdk/client-ec2";
import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { uses } from "../facts.ts";
import { byEc2Call, madeUp } from "../goals.ts";
import type { Holder } from "../interface-holders.ts";
import { ADDRESSES } from "../listings.ts";
import { everything, where } from "../query.ts";
import { basics, each, ec2Records, idle, mark } from "../records.ts";
import { associationsOf, ownershipOf } from "./address-association.ts";
import { interfacesWhere } from "./network-interface.ts";

function toAddress(ip: ElasticIp, context: AwsContext): Resource<ElasticIp> {
  const own = basics("address", ip.AllocationId, ip, context);
  return {
    ...own,
    name: own.name ?? ip.PublicIp,
    aliases: ip.PublicIp ? [ip.PublicIp] : [],
    status: ip.AssociationId ? "associated" : "free",
    foreignBecause: ip.ServiceManaged ? `it is managed by the service ${ip.ServiceManaged}` : undefined,
    facts: ownershipOf(ip, context),
    raw: ip,
  };
}

/** Only an address on an interface of our own can be taken off it. */
function heldBy(holder: Holder | undefined, address: string): Fact[] {
  if (holder?.type === "service") return [{ type: "blocks", address, ...holder.hold }];
  return holder?.type === "appliance"
    ? uses(holder.address, [address], "it holds this elastic IP until it is gone")
    : [];
}

const records = ec2Records(ADDRESSES, each(toAddress));

export const address = defineKind<AwsClient, ElasticIp>({
  name: "address",
  summary: "An elastic IP",
  testedOn: "moto",
  category: "addresses",
  foundByIdOnly: true,
  ...records,
  mark,
  named: async (names, context) => [
    ...(await records.named(names, context)),
    ...(await where(ADDRESSES, context, "public-ip", names.filter(isIPv4))).map((ip) => toAddress(ip, context)),
  ],
  inspect: async (ips, context) => {
    const interfaceIds = ips.map(({ raw }) => (raw.InstanceId ? undefined : raw.NetworkInterfaceId || undefined));
    const nics = await interfacesWhere("network-interface-id", interfaceIds, context);
    const holders = new Map(nics.map(({ id, raw }) => [id, raw.holder]));
    return ips.map(({ id, raw }) => ({
      about: id,
      resources: associationsOf([raw], context),
      facts: heldBy(holders.get(raw.NetworkInterfaceId ?? ""), context.address("address", id)),
    }));
  },
  leaked: async (context) =>
    idle(await each(toAddress)(await everything(ADDRESSES, context), context), ({ raw }) =>
      raw.AssociationId ? undefined : "it is associated with nothing",
    ),
  goals: {
    // Without its border group, EC2 looks for a Local Zone's address in the region's own, and does not find it.
    deleted: byEc2Call(
      "ReleaseAddress",
      ({ id, raw }) => ({ AllocationId: id, NetworkBorderGroup: raw.NetworkBorderGroup || undefined }),
      { AllocationId: madeUp("eipalloc") },
    ),
  },
});
