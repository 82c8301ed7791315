// What ties a VPC to other networks and accounts.
import type * as sdk from "@aws-sdk/client-ec2";
import { balancingArn } from "../arns.ts";
import { byId } from "../ec2/describe.ts";
import { ApiError, doesNotExist, hasDependencies, NotFound } from "../errors.ts";
import { releaseInterfaces } from "../lifecycle.ts";
import { tagList } from "../listing.ts";
import { optional, type PlainKind, type PlainRecord, rowsFor } from "../plain/kind.ts";
import { byVpc } from "../table.ts";
import { AWS_TIMINGS } from "../timings.ts";

const row = rowsFor<sdk.EC2>();

const ATTACHMENT = {
  subnets: [] as string[],
  gateway: "tgw-0123456789abcdef0",
  state: "available" as sdk.TransitGatewayAttachmentState,
  vpcId: optional(),
  /** The ids of the Connect attachments that it carries. */
  connects: [] as string[],
};
const VPN_GATEWAY = {
  vpcId: optional(),
  state: "available" as sdk.VpnState,
  detaching: false,
  /** The VPC that it was detached from, which it still lists. */
  formerVpcId: optional(),
};

type VpnGateway = PlainRecord<typeof VPN_GATEWAY>;

const CONNECTION_FILTERS: Readonly<Record<string, "ServiceId" | "VpcEndpointId" | "VpcEndpointState">> = {
  "service-id": "ServiceId",
  "vpc-endpoint-id": "VpcEndpointId",
  "vpc-endpoint-state": "VpcEndpointState",
};

const byState = ({ state }: { readonly state: string }): string => state;
const isConnected = ({ state }: { readonly state: string }): boolean =>
  ["available", "pendingAcceptance"].includes(state);

function attachmentView(attachment: PlainRecord<typeof ATTACHMENT>): sdk.TransitGatewayVpcAttachment {
  return {
    TransitGatewayAttachmentId: attachment.id,
    TransitGatewayId: attachment.gateway,
    VpcId: attachment.vpcId,
    VpcOwnerId: attachment.ownerId,
    SubnetIds: attachment.subnets,
    State: attachment.state,
    CreationTime: new Date(attachment.createdAt),
    Tags: tagList(attachment),
  };
}

function vpcAttachmentsOf({ vpcId, formerVpcId, detaching }: VpnGateway): sdk.VpcAttachment[] {
  if (vpcId) return [{ VpcId: vpcId, State: detaching ? "detaching" : "attached" }];
  return formerVpcId ? [{ VpcId: formerVpcId, State: "detached" }] : [];
}

const vpnGatewayView = (gateway: VpnGateway): sdk.VpnGateway => ({
  VpnGatewayId: gateway.id,
  Type: "ipsec.1",
  State: gateway.state,
  VpcAttachments: vpcAttachmentsOf(gateway),
  Tags: tagList(gateway),
});

export const connectivityKinds: readonly PlainKind[] = [
  row({
    kind: "transit-gateway-attachment",
    id: "tgw-attach",
    idParameters: ["TransitGatewayAttachmentId", "TransitGatewayAttachmentIds"],
    notFound: [
      "InvalidTransitGatewayAttachmentID.NotFound",
      "Transit Gateway Attachment {id} was deleted or does not exist.",
    ],
    fields: ATTACHMENT,
    onAdd(attachment, { region, table }) {
      const { id, subnets } = attachment;
      table.update(attachment, { vpcId: region.subnets.need(subnets[0]).vpcId });
      for (const subnet of subnets)
        region.build.serviceInterface({ service: "transit-gateway", owner: id, subnet, serves: id });
    },
    onEnd: ({ id }, { region }) => releaseInterfaces(region, id),
    view: attachmentView,
    list: {
      action: "DescribeTransitGatewayVpcAttachments",
      items: "TransitGatewayVpcAttachments",
      filters: {
        "transit-gateway-attachment-id": byId,
        "transit-gateway-id": ({ gateway }) => gateway,
        "vpc-id": byVpc,
        state: byState,
      },
    },
    delete: {
      action: "DeleteTransitGatewayVpcAttachment",
      refusals: [
        {
          when: ({ state }) => state === "pending" || state === "modifying",
          error: ["IncorrectState", "{id} is in invalid state"],
        },
        {
          when: ({ connects }) => connects.length > 0,
          error: ["IncorrectState", "{id} has non-deleted Connect attachments"],
        },
      ],
      slow: {
        takesMs: AWS_TIMINGS["delete-transit-gateway-attachment"],
        meanwhile: { state: "deleting" },
        afterwards: { state: "deleted" },
        again: ["IncorrectState", "{id} is in invalid state"],
      },
      reply: (attachment) => ({ TransitGatewayVpcAttachment: attachment && attachmentView(attachment) }),
    },
    calls: {
      // These two are never filtered or cut into pages here. A foreign resource stands for a peering.
      DescribeTransitGatewayAttachments: ({ region, table }) => ({
        TransitGatewayAttachments: [
          ...[...table.all(), ...region.tableFor("foreign-resource").all()]
            .filter(({ id }) => id.startsWith("tgw-attach-"))
            .map(
              (each): sdk.TransitGatewayAttachment => ({
                TransitGatewayAttachmentId: each.id,
                ResourceType: table.get(each.id) ? "vpc" : "peering",
                Tags: tagList(each),
              }),
            ),
          ...region
            .tableFor<PlainRecord<{ attachment?: string; state: string }>>("vpn-connection")
            .all()
            .filter(({ attachment, state }) => attachment && state !== "deleted")
            .map(({ id, attachment }) => ({
              TransitGatewayAttachmentId: attachment,
              ResourceType: "vpn" as const,
              ResourceId: id,
            })),
        ],
      }),
      DescribeTransitGatewayConnects: ({ table }) => ({
        TransitGatewayConnects: table.all().flatMap(({ id, connects }) =>
          connects.map((each) => ({
            TransitGatewayAttachmentId: each,
            TransportTransitGatewayAttachmentId: id,
            State: "available" as const,
          })),
        ),
      }),
    },
  }),

  row({
    kind: "vpn-gateway",
    id: "vgw",
    idParameters: ["VpnGatewayId", "VpnGatewayIds"],
    notFound: doesNotExist("InvalidVpnGatewayID.NotFound", "vpnGateway ID"),
    fields: VPN_GATEWAY,
    refs: [{ field: "vpcId", to: ["vpc"], refuses: { DeleteVpc: hasDependencies("vpc") } }],
    links: ({ id, vpcId }) => (vpcId ? [["vpn-gateway-attachment", `${id}/${vpcId}`]] : []),
    survey({ id, vpcId, detaching }, _, { needs, leaving }) {
      if (detaching) leaving.add(`${id}/${vpcId}`);
      else if (vpcId) needs.add(id, `${id}/${vpcId}`);
    },
    view: vpnGatewayView,
    list: {
      action: "DescribeVpnGateways",
      items: "VpnGateways",
      filters: {
        "vpn-gateway-id": byId,
        "attachment.vpc-id": (gateway) => vpcAttachmentsOf(gateway).map(({ VpcId }) => VpcId),
        "attachment.state": (gateway) => vpcAttachmentsOf(gateway).map(({ State }) => State),
        state: byState,
      },
    },
    delete: {
      action: "DeleteVpnGateway",
      refusals: [
        { when: ({ vpcId }) => vpcId !== undefined, error: ["IncorrectState", "The VPN gateway {id} is attached."] },
      ],
      slow: {
        takesMs: AWS_TIMINGS["delete-vpn-gateway"],
        meanwhile: { state: "deleting" },
        afterwards: { state: "deleted" },
      },
    },
    targets: {
      DetachVpnGateway: ({ VpnGatewayId, VpcId }: sdk.DetachVpnGatewayRequest) => [`${VpnGatewayId}/${VpcId}`],
    },
    calls: {
      CreateVpnGateway: (gateways) => ({ VpnGateway: vpnGatewayView(gateways.add({})) }),
      AttachVpnGateway: (gateways, input) =>
        gateways.change(input, () => ({ vpcId: gateways.region.vpcs.own(input.VpcId).id })),
      DetachVpnGateway(gateways, input) {
        const { region, table } = gateways;
        const gateway = table.own(input.VpnGatewayId);
        const { id, vpcId } = gateway;
        if (vpcId !== input.VpcId)
          throw new NotFound("InvalidVpnGatewayAttachment.NotFound", `${id} is not attached to ${input.VpcId}`);
        if (gateway.detaching) return {};
        table.update(gateway, { detaching: true });
        region.operate("detach-vpn-gateway", `${id}/${vpcId}`, () =>
          table.update(gateway, { detaching: false, vpcId: undefined, formerVpcId: vpcId }),
        );
        return {};
      },
    },
  }),

  row({
    kind: "vpn-connection",
    id: "vpn",
    idParameters: ["VpnConnectionId", "VpnConnectionIds"],
    notFound: doesNotExist("InvalidVpnConnectionID.NotFound", "vpnConnection ID"),
    // `attachment` is the id of its attachment, if it ends at a transit gateway.
    fields: { gateway: "", attachment: optional(), state: "available" as sdk.VpnState },
    refs: [
      {
        field: "gateway",
        to: ["vpn-gateway"],
        refuses: { DeleteVpnGateway: ["IncorrectState", "The VPN gateway {id} is in use."] },
      },
    ],
    view: (connection): sdk.VpnConnection => ({
      VpnConnectionId: connection.id,
      VpnGatewayId: connection.gateway,
      CustomerGatewayId: "cgw-0123456789abcdef0",
      // The real one holds the tunnels' keys.
      CustomerGatewayConfiguration: "<pre_shared_key>sandbox-tunnel-secret</pre_shared_key>",
      Type: "ipsec.1",
      State: connection.state,
      Tags: tagList(connection),
    }),
    list: {
      action: "DescribeVpnConnections",
      items: "VpnConnections",
      filters: { "vpn-connection-id": byId, "vpn-gateway-id": ({ gateway }) => gateway, state: byState },
    },
    delete: {
      action: "DeleteVpnConnection",
      slow: {
        takesMs: AWS_TIMINGS["delete-vpn-connection"],
        meanwhile: { state: "deleting" },
        afterwards: { state: "deleted" },
      },
    },
  }),

  row({
    kind: "vpc-endpoint-service",
    id: "vpce-svc",
    idParameters: ["ServiceId", "ServiceIds"],
    notFound: doesNotExist("InvalidVpcEndpointServiceId.NotFound", "Vpc Endpoint Service Id"),
    // `connections` are the endpoints that use it, which are often another account's.
    fields: { balancers: [] as string[], connections: [] as { id: string; ownerId: string; state: string }[] },
    refs: [
      {
        field: "balancers",
        to: ["load-balancer"],
        refuses: {
          DeleteLoadBalancer: [
            "ResourceInUse",
            "Load balancer '{id}' cannot be deleted because it is currently associated with another service",
          ],
        },
      },
    ],
    view: (service, { region }): sdk.ServiceConfiguration => ({
      ServiceId: service.id,
      ServiceName: `com.amazonaws.vpce.${region.name}.${service.id}`,
      ServiceState: "Available",
      ServiceType: [{ ServiceType: "Interface" }],
      NetworkLoadBalancerArns: service.balancers.map((id) => balancingArn(region, "loadbalancer", id)),
      Tags: tagList(service),
    }),
    list: {
      action: "DescribeVpcEndpointServiceConfigurations",
      items: "ServiceConfigurations",
      filters: { "service-id": byId, "service-state": () => "Available" },
    },
    delete: {
      action: "DeleteVpcEndpointServiceConfigurations",
      listsFailures: true,
      refusals: [
        {
          when: ({ connections }) => connections.some(isConnected),
          error: ["ExistingVpcEndpointConnections", "Service has existing active VPC Endpoint connections"],
        },
      ],
    },
    calls: {
      // It is never cut into pages here.
      DescribeVpcEndpointConnections({ table }, { Filters = [] }) {
        const all = table.all().flatMap(({ id: ServiceId, connections }) =>
          connections.map(({ id, ownerId, state }) => ({
            ServiceId,
            VpcEndpointId: id,
            VpcEndpointOwner: ownerId,
            VpcEndpointState: state as sdk.State,
          })),
        );
        const tests = Filters.map(({ Name = "", Values = [] }) => {
          const field = CONNECTION_FILTERS[Name];
          if (!field) throw new ApiError("InvalidParameterValue", `The filter '${Name}' is invalid`);
          return { field, Values };
        });
        return {
          VpcEndpointConnections: all.filter((each) =>
            tests.every(({ field, Values }) => Values.includes(each[field])),
          ),
        };
      },
      RejectVpcEndpointConnections(services, input) {
        services.change(input, ({ connections }) => ({
          connections: connections.map((each) =>
            input.VpcEndpointIds?.includes(each.id) ? { ...each, state: "rejected" } : each,
          ),
        }));
        return { Unsuccessful: [] };
      },
    },
  }),
];
