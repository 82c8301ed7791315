import type { VpnGateway } from "@aws-sdk/client-ec2";
import type { Resource } from "../../../../src/model/index.ts";
import { links, wants } from "../../../kit/index.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { linksIn } from "../../declaring/ec2-links.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { asWaysOut } from "../../network/far-routes.ts";
import { VPN_GATEWAYS } from "../../network/vpn.ts";
import { ec2 } from "../../services/ec2.ts";

const HELD = "neither a VPN gateway nor its VPC can be deleted while they are attached";

/** One that has been detached stays listed. */
function attachmentsIn(
  gateways: readonly VpnGateway[],
): { id: string; VpnGatewayId: string; VpcId: string; State?: string }[] {
  return gateways.flatMap(({ VpnGatewayId = "", VpcAttachments = [] }) =>
    VpcAttachments.flatMap(({ VpcId, State }) =>
      VpcId && State !== "detached" ? { id: `${VpnGatewayId}/${VpcId}`, VpnGatewayId, VpcId, State } : [],
    ),
  );
}

export const vpnGatewayAttachment = ec2Kind(linksIn(VPN_GATEWAYS, attachmentsIn), {
  name: "vpn-gateway-attachment",
  summary: "A VPN gateway's attachment to a VPC",
  testedOn: "moto",
  idParts: ["vpn-gateway", "vpc"],
  terraform: { aws_vpn_gateway_attachment: (read) => [read("vpn_gateway_id"), read("vpc_id")] },
  describe: ({ State }) => ({ status: State }),
  refs: {
    "vpn-gateway": {
      ids: ({ VpnGatewayId }) => VpnGatewayId,
      facts: (self, gateway) => links(self, gateway, "before", HELD),
      search: (gateways: readonly Resource<VpnGateway>[]) => attachmentsIn(gateways.map(({ raw }) => raw)),
    },
    vpc: {
      ids: ({ VpcId }) => VpcId,
      facts: (self, vpc) => [
        ...links(self, vpc, "before", HELD),
        ...wants(vpc, self, "a kept VPC needs its VPN gateway"),
      ],
      ifUnlisted: "warn",
    },
  },
  inspect: (all, context) => asWaysOut(all, ({ GatewayId }, raw) => GatewayId === raw.VpnGatewayId, context),
  busy: ["attaching", "detaching"],
  delete: {
    ...ec2.action("DetachVpnGateway").goal(({ raw: { VpnGatewayId, VpcId } }) => ({ VpnGatewayId, VpcId }), {
      VpnGatewayId: madeUp("vgw"),
      VpcId: madeUp("vpc"),
    }),
    typicalMs: 60_000,
    patienceMs: 30 * 60_000,
  },
});
