import { type Case, outcome, REGION, where } from "./account.ts";

const DestinationCidrBlock = "0.0.0.0/0";

export const networkCases: Case[] = [
  {
    name: "a group is held by an interface, and by another group's rule",
    async run(account) {
      const { ec2 } = account;
      const vpc = await account.vpc();
      const [worn, named, GroupId] = [await account.group(vpc), await account.group(vpc), await account.group(vpc)];
      await account.networkInterface(await account.subnet(vpc), [worn]);
      const IpPermissions = [{ IpProtocol: "tcp", FromPort: 1, ToPort: 1, UserIdGroupPairs: [{ GroupId: named }] }];
      await ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
      return {
        worn: await outcome(ec2.deleteSecurityGroup({ GroupId: worn })),
        named: await outcome(ec2.deleteSecurityGroup({ GroupId: named })),
      };
    },
    aws: { worn: "DependencyViolation", named: "DependencyViolation" },
    motoLenient: { worn: "ok", named: "ok" },
  },
  {
    name: "a rule is found from the group that it names, and is revoked by id once",
    async run(account) {
      const { ec2 } = account;
      const vpc = await account.vpc();
      const [peer, GroupId] = [await account.group(vpc), await account.group(vpc)];
      const IpPermissions = [{ IpProtocol: "tcp", FromPort: 1, ToPort: 1, UserIdGroupPairs: [{ GroupId: peer }] }];
      await ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
      const { SecurityGroups } = await ec2.describeSecurityGroups(where("ip-permission.group-id", peer));
      const { SecurityGroupRules } = await ec2.describeSecurityGroupRules(where("group-id", GroupId));
      const rule = SecurityGroupRules!.find((each) => each.ReferencedGroupInfo?.GroupId === peer)!;
      await ec2.revokeSecurityGroupIngress({ GroupId, SecurityGroupRuleIds: [rule.SecurityGroupRuleId!] });
      return {
        found: SecurityGroups!.map((group) => group.GroupId === GroupId),
        again: await outcome(ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions })),
        delete: await outcome(ec2.deleteSecurityGroup({ GroupId: peer })),
      };
    },
    aws: { found: [true], again: "InvalidPermission.NotFound", delete: "ok" },
  },
  {
    name: "a VPC's defaults cannot be deleted",
    async run({ ec2 }) {
      const VpcId = (await ec2.createVpc({ CidrBlock: "10.0.0.0/16" })).Vpc!.VpcId!;
      const inside = where("vpc-id", VpcId);
      const { GroupId } = (await ec2.describeSecurityGroups(inside)).SecurityGroups![0]!;
      const { RouteTableId } = (await ec2.describeRouteTables(inside)).RouteTables![0]!;
      const { NetworkAclId } = (await ec2.describeNetworkAcls(inside)).NetworkAcls![0]!;
      return {
        group: await outcome(ec2.deleteSecurityGroup({ GroupId })),
        table: await outcome(ec2.deleteRouteTable({ RouteTableId })),
        acl: await outcome(ec2.deleteNetworkAcl({ NetworkAclId })),
        vpc: await outcome(ec2.deleteVpc({ VpcId })),
      };
    },
    aws: { group: "CannotDelete", table: "DependencyViolation", acl: "InvalidParameterValue", vpc: "ok" },
    motoLenient: { group: "ok", table: "ok", acl: "ok" },
  },
  {
    name: "a VPC's defaults go with it",
    async run(account) {
      const { ec2 } = account;
      const VpcId = await account.vpc();
      await ec2.deleteVpc({ VpcId });
      const inside = where("vpc-id", VpcId);
      return {
        groups: (await ec2.describeSecurityGroups(inside)).SecurityGroups!.length,
        tables: (await ec2.describeRouteTables(inside)).RouteTables!.length,
        acls: (await ec2.describeNetworkAcls(inside)).NetworkAcls!.length,
        again: await outcome(ec2.deleteVpc({ VpcId })),
      };
    },
    aws: { groups: 0, tables: 0, acls: 0, again: "InvalidVpcID.NotFound" },
    motoDiffers: { acls: 1 },
  },
  {
    name: "a VPC is held by each thing in it",
    async run(account) {
      const heldBy = async (make: (vpc: string) => Promise<unknown>) => {
        const VpcId = await account.vpc();
        await make(VpcId);
        return outcome(account.ec2.deleteVpc({ VpcId }));
      };
      return {
        subnet: await heldBy((vpc) => account.subnet(vpc)),
        table: await heldBy((vpc) => account.routeTable(vpc)),
        group: await heldBy((vpc) => account.group(vpc)),
        gateway: await heldBy((vpc) => account.gateway(vpc)),
      };
    },
    aws: {
      subnet: "DependencyViolation",
      table: "DependencyViolation",
      group: "DependencyViolation",
      gateway: "DependencyViolation",
    },
    motoLenient: { group: "ok", gateway: "ok" },
  },
  {
    name: "a subnet is held by an interface",
    async run(account) {
      const SubnetId = await account.subnet();
      await account.networkInterface(SubnetId);
      return { delete: await outcome(account.ec2.deleteSubnet({ SubnetId })) };
    },
    aws: { delete: "DependencyViolation" },
    motoLenient: { delete: "ok" },
  },
  {
    name: "a route table is held by its association, and a route is deleted once",
    async run(account) {
      const { ec2 } = account;
      const vpc = await account.vpc();
      const [SubnetId, GatewayId, RouteTableId] = [
        await account.subnet(vpc),
        await account.gateway(vpc),
        await account.routeTable(vpc),
      ];
      const { AssociationId } = await ec2.associateRouteTable({ RouteTableId, SubnetId });
      await ec2.createRoute({ RouteTableId, DestinationCidrBlock, GatewayId });
      await ec2.deleteRoute({ RouteTableId, DestinationCidrBlock });
      const routeAgain = await outcome(ec2.deleteRoute({ RouteTableId, DestinationCidrBlock }));
      const early = await outcome(ec2.deleteRouteTable({ RouteTableId }));
      await ec2.disassociateRouteTable({ AssociationId });
      return {
        routeAgain,
        early,
        associationAgain: await outcome(ec2.disassociateRouteTable({ AssociationId })),
        delete: await outcome(ec2.deleteRouteTable({ RouteTableId })),
      };
    },
    aws: {
      routeAgain: "InvalidRoute.NotFound",
      early: "DependencyViolation",
      associationAgain: "InvalidAssociationID.NotFound",
      delete: "ok",
    },
  },
  {
    name: "an internet gateway is held by its attachment, and that by any public address",
    async run(account) {
      const { ec2 } = account;
      const VpcId = await account.vpc();
      const InternetGatewayId = await account.gateway(VpcId);
      const NetworkInterfaceId = await account.networkInterface(await account.subnet(VpcId));
      const { AssociationId } = await ec2.associateAddress({
        AllocationId: await account.address(),
        NetworkInterfaceId,
      });
      const detach = () => outcome(ec2.detachInternetGateway({ InternetGatewayId, VpcId }));
      const attached = await outcome(ec2.deleteInternetGateway({ InternetGatewayId }));
      const mapped = await detach();
      await ec2.disassociateAddress({ AssociationId });
      await detach();
      return {
        attached,
        mapped,
        again: await detach(),
        delete: await outcome(ec2.deleteInternetGateway({ InternetGatewayId })),
      };
    },
    aws: { attached: "DependencyViolation", mapped: "DependencyViolation", again: "Gateway.NotAttached", delete: "ok" },
    motoLenient: { mapped: "ok" },
  },
  {
    name: "a NAT gateway takes time, takes its interface, frees its address and leaves a blackhole",
    async run(account) {
      const { ec2 } = account;
      const vpc = await account.vpc();
      const [SubnetId, AllocationId, RouteTableId] = [
        await account.subnet(vpc),
        await account.address(),
        await account.routeTable(vpc),
      ];
      const { NatGatewayId, NatGatewayAddresses } = (await ec2.createNatGateway({ SubnetId, AllocationId }))
        .NatGateway!;
      const eni = NatGatewayAddresses![0]!.NetworkInterfaceId!;
      account.later(() => ec2.deleteNetworkInterface({ NetworkInterfaceId: eni }));
      await ec2.createRoute({ RouteTableId, DestinationCidrBlock, NatGatewayId });
      const state = async () =>
        (await ec2.describeNatGateways({ NatGatewayIds: [NatGatewayId!] })).NatGateways![0]!.State;
      const { NetworkInterfaces } = await ec2.describeNetworkInterfaces({ NetworkInterfaceIds: [eni] });
      await ec2.deleteNatGateway({ NatGatewayId });
      const next = await state();
      await account.settle();
      const { RouteTables } = await ec2.describeRouteTables({ RouteTableIds: [RouteTableId] });
      const { Addresses } = await ec2.describeAddresses({ AllocationIds: [AllocationId] });
      return {
        managed: NetworkInterfaces![0]!.RequesterManaged,
        next,
        last: await state(),
        interface: await account.interfaceState(eni),
        associated: Boolean(Addresses![0]!.AssociationId),
        route: RouteTables![0]!.Routes!.find((route) => route.NatGatewayId)!.State,
      };
    },
    aws: {
      managed: true,
      next: "deleting",
      last: "deleted",
      interface: "absent",
      associated: false,
      route: "blackhole",
    },
    motoLenient: { managed: false, next: "deleted" },
    motoDiffers: { interface: "available", associated: true, route: "active" },
  },
  {
    name: "an endpoint takes its interface, and an unknown one is reported inside a success",
    async run(account) {
      const { ec2 } = account;
      const VpcId = await account.vpc();
      const { VpcEndpoint } = await ec2.createVpcEndpoint({
        VpcId,
        VpcEndpointType: "Interface",
        ServiceName: `com.amazonaws.${REGION}.sts`,
        SubnetIds: [await account.subnet(VpcId)],
      });
      const VpcEndpointIds = [VpcEndpoint!.VpcEndpointId!];
      const state = async () => (await ec2.describeVpcEndpoints({ VpcEndpointIds })).VpcEndpoints![0]!.State;
      const { Unsuccessful = [] } = await ec2.deleteVpcEndpoints({
        VpcEndpointIds: [...VpcEndpointIds, "vpce-0123456789abcdef0"],
      });
      const next = await state();
      await account.settle();
      return {
        failures: Unsuccessful.map((each) => each.Error!.Code),
        next,
        last: await state(),
        interface: await account.interfaceState(VpcEndpoint!.NetworkInterfaceIds![0]!),
      };
    },
    aws: { failures: ["InvalidVpcEndpoint.NotFound"], next: "deleting", last: "deleted", interface: "absent" },
    motoLenient: { failures: [], next: "deleted" },
  },
  {
    name: "DHCP options are held by a VPC that uses them",
    async run(account) {
      const { ec2 } = account;
      const VpcId = await account.vpc();
      const made = await ec2.createDhcpOptions({
        DhcpConfigurations: [{ Key: "domain-name", Values: ["example.test"] }],
      });
      const { DhcpOptionsId } = made.DhcpOptions!;
      await ec2.associateDhcpOptions({ VpcId, DhcpOptionsId });
      const early = await outcome(ec2.deleteDhcpOptions({ DhcpOptionsId }));
      await ec2.deleteVpc({ VpcId });
      return { early, after: await outcome(ec2.deleteDhcpOptions({ DhcpOptionsId })) };
    },
    aws: { early: "DependencyViolation", after: "ok" },
    // moto deletes them with the VPC.
    motoDiffers: { after: "InvalidDhcpOptionID.NotFound" },
  },
];
