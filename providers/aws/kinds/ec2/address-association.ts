import type { Address as ElasticIp } from "@aws-sdk/client-ec2";
import type { Resource } from "../../../../src/model/index.ts";
import { addressesOf, wants } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { linksIn } from "../../declaring/ec2-links.ts";
import { ADDRESSES, bearersOf, endsWith, ownershipOf } from "../../network/addresses.ts";
import { ec2 } from "../../services/ec2.ts";

/** An association has none of its address's tags. */
function associationsOf(ips: readonly ElasticIp[]): (ElasticIp & { readonly id: string })[] {
  return ips.flatMap((ip) => (ip.AssociationId ? { ...ip, id: ip.AssociationId, Tags: [] } : []));
}

export const addressAssociation = ec2Kind(linksIn(ADDRESSES, associationsOf, ["eipassoc", "association-id"]), {
  name: "address-association",
  summary: "An elastic IP's association with an interface",
  testedOn: "moto",
  ifUnlisted: "fail",
  terraform: ["aws_eip_association"],
  describe: (ip, self, context) => ({
    name: ip.PublicIp,
    facts: [
      ...endsWith(self, bearersOf(ip, context)),
      ...wants(bearersOf(ip, context), self, "a kept resource keeps its elastic IP"),
      ...ownershipOf(ip, context),
    ],
  }),
  refs: {
    address: {
      ids: ({ AllocationId }) => AllocationId,
      facts(link, end, { InstanceId }, context) {
        const [inUseBy] = addressesOf(context, "instance", InstanceId);
        return [
          {
            type: "link",
            link,
            end,
            when: "before",
            inUseBy,
            reason: "an elastic IP cannot be released while it is associated",
          },
        ];
      },
      search: (ips: readonly Resource<ElasticIp>[]) => associationsOf(ips.map(({ raw }) => raw)),
    },
    "network-interface": { ids: ({ NetworkInterfaceId }) => NetworkInterfaceId, filter: "network-interface-id" },
  },
  delete: byId(ec2.action("DisassociateAddress"), "AssociationId", "eipassoc"),
});
