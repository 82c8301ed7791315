// The rarer things that refuse the deletion of a VPC, a subnet or a security group.
import type * as sdk from "@aws-sdk/client-ec2";
import { byId, byOwner } from "../ec2/describe.ts";
import { doesNotExist, hasDependencies } from "../errors.ts";
import { releaseInterfaces } from "../lifecycle.ts";
import { tagList } from "../listing.ts";
import { type PlainKind, rowsFor } from "../plain/kind.ts";
import { interfaceGroups, interfacesServing } from "../relations.ts";
import { byVpc } from "../table.ts";
import { AWS_TIMINGS } from "../timings.ts";

const row = rowsFor<sdk.EC2>();

export const holderKinds: readonly PlainKind[] = [
  row({
    kind: "carrier-gateway",
    id: "cagw",
    idParameters: ["CarrierGatewayId", "CarrierGatewayIds"],
    notFound: doesNotExist("InvalidCarrierGatewayID.NotFound", "carrier gateway"),
    fields: { vpcId: "" },
    refs: [{ field: "vpcId", to: ["vpc"], refuses: { DeleteVpc: hasDependencies("vpc") } }],
    view: (gateway): sdk.CarrierGateway => ({
      CarrierGatewayId: gateway.id,
      VpcId: gateway.vpcId,
      OwnerId: gateway.ownerId,
      State: "available",
      Tags: tagList(gateway),
    }),
    list: {
      action: "DescribeCarrierGateways",
      items: "CarrierGateways",
      filters: { "carrier-gateway-id": byId, "owner-id": byOwner, "vpc-id": byVpc, state: () => "available" },
    },
    delete: { action: "DeleteCarrierGateway" },
  }),

  row({
    kind: "instance-connect-endpoint",
    id: "eice",
    idParameters: ["InstanceConnectEndpointId", "InstanceConnectEndpointIds"],
    notFound: doesNotExist("InvalidInstanceConnectEndpointId.NotFound", "instance connect endpoint"),
    fields: {
      subnet: "",
      groups: [] as string[],
      state: "create-complete" as sdk.Ec2InstanceConnectEndpointState,
      vpcId: "",
    },
    onAdd(endpoint, { region, table }) {
      const { id, subnet, groups } = endpoint;
      table.update(endpoint, { vpcId: region.subnets.need(subnet).vpcId });
      region.build.serviceInterface({ service: "instance-connect", owner: id, subnet, groups, serves: id });
    },
    onEnd: ({ id }, { region }) => releaseInterfaces(region, id),
    view: (endpoint, { region }): sdk.Ec2InstanceConnectEndpoint => ({
      InstanceConnectEndpointId: endpoint.id,
      OwnerId: endpoint.ownerId,
      VpcId: endpoint.vpcId,
      SubnetId: endpoint.subnet,
      SecurityGroupIds: endpoint.groups,
      NetworkInterfaceIds: interfacesServing(region, endpoint.id).map(({ id }) => id),
      State: endpoint.state,
      CreatedAt: new Date(endpoint.createdAt),
      Tags: tagList(endpoint),
    }),
    list: {
      action: "DescribeInstanceConnectEndpoints",
      items: "InstanceConnectEndpoints",
      maxResults: 50,
      filters: {
        "instance-connect-endpoint-id": byId,
        "vpc-id": byVpc,
        "subnet-id": ({ subnet }) => subnet,
        state: ({ state }) => state,
      },
    },
    delete: {
      action: "DeleteInstanceConnectEndpoint",
      slow: {
        takesMs: AWS_TIMINGS["delete-instance-connect-endpoint"],
        meanwhile: { state: "delete-in-progress" },
        afterwards: { state: "delete-complete" },
      },
    },
  }),

  // The Outpost's owner shares its local gateway with the VPC's.
  row({
    kind: "local-gateway-association",
    id: "lgw-vpc-assoc",
    idParameters: ["LocalGatewayRouteTableVpcAssociationId", "LocalGatewayRouteTableVpcAssociationIds"],
    notFound: doesNotExist("InvalidLocalGatewayRouteTableVpcAssociationID.NotFound", "association"),
    fields: { vpcId: "", gateway: "lgw-0123456789abcdef0", state: "associated" },
    refs: [{ field: "vpcId", to: ["vpc"], refuses: { DeleteVpc: hasDependencies("vpc") } }],
    view: (association): sdk.LocalGatewayRouteTableVpcAssociation => ({
      LocalGatewayRouteTableVpcAssociationId: association.id,
      LocalGatewayId: association.gateway,
      VpcId: association.vpcId,
      OwnerId: "999900002222",
      State: association.state,
      Tags: tagList(association),
    }),
    list: {
      action: "DescribeLocalGatewayRouteTableVpcAssociations",
      items: "LocalGatewayRouteTableVpcAssociations",
      filters: { "local-gateway-route-table-vpc-association-id": byId, "vpc-id": byVpc, state: ({ state }) => state },
    },
    delete: {
      action: "DeleteLocalGatewayRouteTableVpcAssociation",
      slow: {
        takesMs: AWS_TIMINGS["disassociate-local-gateway"],
        meanwhile: { state: "disassociating" },
        afterwards: { state: "disassociated" },
      },
    },
  }),

  // It lets another VPC use a `group`. Its name is that VPC's id.
  row({
    kind: "security-group-vpc-association",
    within: { field: "group", parameter: "GroupId" },
    idParameters: ["VpcId"],
    notFound: doesNotExist("InvalidSecurityGroupVpcAssociation.NotFound", "association"),
    fields: { group: "" },
    refs: [
      { field: "group", to: ["security-group"], refuses: { DeleteSecurityGroup: hasDependencies("security group") } },
      { field: "name", to: ["vpc"], refuses: { DeleteVpc: hasDependencies("vpc") } },
    ],
    view: ({ group, name, ownerId, deleting }): sdk.SecurityGroupVpcAssociation => ({
      GroupId: group,
      GroupOwnerId: ownerId,
      VpcId: name,
      VpcOwnerId: ownerId,
      State: deleting ? "disassociating" : "associated",
    }),
    list: {
      action: "DescribeSecurityGroupVpcAssociations",
      items: "SecurityGroupVpcAssociations",
      filters: {
        "group-id": ({ group }) => group,
        "vpc-id": ({ name }) => name,
        state: ({ deleting }) => (deleting ? "disassociating" : "associated"),
      },
    },
    delete: {
      action: "DisassociateSecurityGroupVpc",
      refusals: [
        {
          when: ({ group, name }, { interfaces }) =>
            interfaces.where(interfaceGroups, group).some(({ vpcId }) => vpcId === name),
          error: hasDependencies("association"),
        },
      ],
      slow: { takesMs: AWS_TIMINGS["disassociate-security-group"], meanwhile: {} },
    },
  }),
];
