import type { InternetGateway } from "@aws-sdk/client-ec2";
import type { Address, Fact, Finding, Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { holds, links, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { linksIn } from "../../declaring/ec2-links.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { type HeldInterface, interfacesWhere } from "../../network/interfaces.ts";
import { INTERNET_GATEWAYS } from "../../network/routing.ts";
import { afterItsUsers } from "../../network/traffic.ts";
import { ec2 } from "../../services/ec2.ts";

interface Raw {
  readonly id: string;
  readonly InternetGatewayId: string;
  readonly VpcId: string;
  readonly OwnerId?: string;
  readonly State?: string;
}

const HELD = "neither a gateway nor its VPC can be deleted while they are attached";

function attachmentsIn(gateways: readonly InternetGateway[]): Raw[] {
  return gateways.flatMap(({ InternetGatewayId = "", OwnerId, Attachments = [] }) =>
    Attachments.flatMap(({ VpcId, State }) =>
      VpcId && State !== "detached"
        ? { id: `${InternetGatewayId}/${VpcId}`, InternetGatewayId, VpcId, OwnerId, State }
        : [],
    ),
  );
}

/** EC2 refuses the detach while any interface in the VPC has a public address. */
function publicAddressHolds(nic: HeldInterface, link: Address, context: AwsContext): Fact[] {
  const { holder, NetworkInterfaceId = "", PrivateIpAddresses = [] } = nic;
  const mapped = [nic, ...PrivateIpAddresses].flatMap(({ Association }) =>
    Association?.PublicIp ? [[Association.PublicIp, Association.AssociationId] as const] : [],
  );
  const self = context.address("network-interface", NetworkInterfaceId);
  return [...new Map(mapped)].flatMap(([ip, associationId]): Fact[] => {
    const reason = `a gateway cannot be detached while ${ip} is mapped through it`;
    const heldBy = (first: Address, toName: Address): Fact[] => {
      const remedy = `Name ${toName} as a target too if you mean to delete it. Otherwise the gateway and its VPC have to stay.`;
      return holds(first, link, { code: "public-address", reason, remedy });
    };
    if (holder.type === "service") return [{ type: "blocks", address: link, heldBy: self, ...holder.hold }];
    // The interface is the holder, since it lingers after its appliance has gone.
    if (holder.type === "appliance") return heldBy(self, holder.address);
    const bearer = holder.type === "instance" ? holder.address : self;
    const first = associationId ? context.address("address-association", associationId) : bearer;
    return heldBy(first, first);
  });
}

async function inspect(all: readonly Resource<Raw>[], context: AwsContext): Promise<Finding[]> {
  const nics = await interfacesWhere(
    "vpc-id",
    all.map(({ raw }) => raw.VpcId),
    context,
  );
  const nicsIn = indexBy(nics, ({ VpcId }) => [VpcId]);
  const held = all.map(({ kind, id, raw }) => ({
    about: id,
    facts: nicsIn(raw.VpcId).flatMap((nic) => publicAddressHolds(nic, context.address(kind, id), context)),
  }));
  return [...held, ...(await afterItsUsers(all, ({ VpcId }, traffic) => traffic.inVpc(VpcId), context))];
}

export const internetGatewayAttachment = ec2Kind(linksIn(INTERNET_GATEWAYS, attachmentsIn), {
  name: "internet-gateway-attachment",
  summary: "An internet gateway's attachment to a VPC",
  testedOn: "moto",
  needsSecondLook: true,
  ifUnlisted: "fail",
  idParts: ["internet-gateway", "vpc"],
  terraform: { aws_internet_gateway_attachment: (read) => [read("internet_gateway_id"), read("vpc_id")] },
  describe: ({ State }) => ({ status: State }),
  refs: {
    "internet-gateway": {
      ids: ({ InternetGatewayId }) => InternetGatewayId,
      facts: (self, gateway) => links(self, gateway, "before", HELD),
      search: (gateways: readonly Resource<InternetGateway>[]) => attachmentsIn(gateways.map(({ raw }) => raw)),
    },
    vpc: {
      ids: ({ VpcId }) => VpcId,
      facts: (self, vpc, { InternetGatewayId }, { address }) => [
        ...links(self, vpc, "before", HELD),
        ...wants(vpc, [self, address("internet-gateway", InternetGatewayId)], "a kept VPC needs its internet gateway"),
      ],
      filter: "attachment.vpc-id",
    },
  },
  inspect,
  busy: ["detaching"],
  delete: ec2
    .action("DetachInternetGateway")
    .goal(({ raw: { InternetGatewayId, VpcId } }) => ({ InternetGatewayId, VpcId }), {
      InternetGatewayId: madeUp("igw"),
      VpcId: madeUp("vpc"),
    }),
});
