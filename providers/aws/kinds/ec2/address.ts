import { isIPv4 } from "node:net";
import type { Address as ElasticIp } from "@aws-sdk/client-ec2";
import type { Address, Fact, Finding, Resource } from "../../../../src/model/index.ts";
import { idsIn, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { ec2Kind, mark } from "../../declaring/ec2-kind.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { tagsOf } from "../../declaring/kind.ts";
import { ADDRESSES, ownershipOf } from "../../network/addresses.ts";
import type { Holder } from "../../network/interface-holders.ts";
import { interfacesWhere } from "../../network/interfaces.ts";
import { ec2 } from "../../services/ec2.ts";

/** Only an address on an interface of our own can be taken off it. */
function heldBy(holder: Holder | undefined, address: Address): Fact[] {
  if (holder?.type === "service") return [{ type: "blocks", address, ...holder.hold }];
  return holder?.type === "appliance"
    ? uses(holder.address, address, "it holds this elastic IP until it has been deleted")
    : [];
}

async function inspect(ips: readonly Resource<ElasticIp>[], context: AwsContext): Promise<Finding[]> {
  const interfaceIds = ips.map(({ raw }) => (raw.InstanceId ? undefined : raw.NetworkInterfaceId));
  const nics = await interfacesWhere("network-interface-id", interfaceIds, context);
  const holders = new Map(nics.map(({ NetworkInterfaceId, holder }) => [NetworkInterfaceId, holder]));
  return ips.map(({ kind, id, raw }) => ({
    about: id,
    facts: heldBy(holders.get(raw.NetworkInterfaceId), context.address(kind, id)),
  }));
}

async function byNames(names: readonly string[], context: AwsContext): Promise<ElasticIp[]> {
  const named = await ADDRESSES.byNames(names, context);
  return [...named, ...(await ADDRESSES.where("public-ip", names.filter(isIPv4), context))];
}

const listing = { ...ADDRESSES, byNames };

export const address = ec2Kind(listing, {
  name: "address",
  summary: "An elastic IP",
  testedOn: "moto",
  category: "addresses",
  foundByIdOnly: true,
  terraform: ["aws_eip"],
  mark,
  describe: (ip, _, context) => ({
    name: tagsOf(ip.Tags).Name || ip.PublicIp,
    aliases: idsIn(ip.PublicIp),
    status: ip.AssociationId ? "associated" : "free",
    foreignBecause: ip.ServiceManaged && `it is managed by the service ${ip.ServiceManaged}`,
    facts: ownershipOf(ip, context),
  }),
  inspect,
  trouble: ({ raw }) => !raw.AssociationId && { trouble: "idle", evidence: "it is not associated with anything" },
  // Without its border group, EC2 looks for a Local Zone's address in the region's own, and does not find it.
  delete: ec2
    .action("ReleaseAddress")
    .goal(({ id, raw }) => ({ AllocationId: id, NetworkBorderGroup: raw.NetworkBorderGroup || undefined }), {
      AllocationId: madeUp("eipalloc"),
    }),
});
