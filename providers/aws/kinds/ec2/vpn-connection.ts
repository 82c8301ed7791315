import { uses, wants } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing } from "../../declaring/ec2-listing.ts";
import { ec2 } from "../../services/ec2.ts";

const CONNECTIONS = ec2Listing(ec2.action("DescribeVpnConnections"), {
  input: {},
  // The customer gateway's configuration and the tunnels' options hold the pre-shared keys.
  items: (page) =>
    page.VpnConnections?.map(({ VpnConnectionId, VpnGatewayId, State, Tags }) => ({
      VpnConnectionId,
      VpnGatewayId,
      State,
      Tags,
    })),
  id: (each) => each.VpnConnectionId,
  prefix: "vpn",
});

export const vpnConnection = ec2Kind(CONNECTIONS, {
  name: "vpn-connection",
  plural: "VPN connections",
  summary: "A site-to-site VPN connection",
  testedOn: "moto",
  ifUnlisted: "warn",
  terraform: ["aws_vpn_connection"],
  terraformParts: [[/^aws_vpn_connection_route$/, "vpn_connection_id"]],
  gone: ({ State }) => State === "deleted",
  describe: ({ State }) => ({ status: State }),
  refs: {
    "vpn-gateway": {
      ids: ({ VpnGatewayId }) => VpnGatewayId,
      facts: (self, gateway) => [
        ...uses(self, gateway, "a VPN gateway cannot be deleted while it has a connection"),
        ...wants(gateway, self, "a kept VPN gateway needs its connections"),
      ],
      ifUnlisted: "gap",
    },
  },
  busy: ["deleting"],
  delete: { ...byId(ec2.action("DeleteVpnConnection"), "VpnConnectionId", "vpn"), typicalMs: 30_000 },
});
