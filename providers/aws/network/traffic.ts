// A doomed instance or balancer goes before what it reaches the network by. AWS refuses to delete one that has been
// locked since the plan, so its network is then never cut, and no check has to read each lock to know that.
import type { IpPermission, NetworkInterface, RouteTable, SecurityGroupRule } from "@aws-sdk/client-ec2";
import { type Address, type Finding, parseAddress, type Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { addressesOf, goesBefore, idsIn } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { describedOwner } from "./interface-holders.ts";
import { INTERFACES } from "./interfaces.ts";
import { ROUTE_TABLES } from "./routing.ts";

const NFS_PORT = 2049;
const REASON = "a machine or load balancer keeps its network for as long as it runs";

/** Whose traffic passes through each place in some VPCs. */
interface Traffic {
  inVpc(vpcId: string | undefined): Address[];
  inSubnets(subnetIds: readonly (string | undefined)[]): Address[];
  inTables(tableIds: readonly string[]): Address[];
  /** The instances that routes lead to. Such a route goes before its instance, so it cannot wait for one of these. */
  readonly routers: ReadonlySet<Address>;
}

function usersOf(nics: readonly NetworkInterface[], context: AwsContext): Address[] {
  return nics.flatMap((nic) => {
    const owner = describedOwner(nic, context);
    if (owner && parseAddress(owner).kind === "load-balancer") return [owner];
    return addressesOf(context, "instance", [nic.Attachment?.InstanceId]);
  });
}

function trafficOf(nics: NetworkInterface[], tables: RouteTable[], context: AwsContext): Traffic {
  const [inVpc, inSubnet] = [indexBy(nics, ({ VpcId }) => [VpcId]), indexBy(nics, ({ SubnetId }) => [SubnetId])];
  const associated = indexBy(tables, ({ Associations = [], VpcId }) =>
    Associations.map(({ Main, SubnetId }) => (Main ? VpcId : SubnetId)),
  );
  const tableIdOf = ({ SubnetId = "", VpcId = "" }: NetworkInterface): string | undefined =>
    (associated(SubnetId)[0] ?? associated(VpcId)[0])?.RouteTableId;
  const inTable = indexBy(nics, (nic) => [tableIdOf(nic)]);
  const leadingTo = indexBy(tables, ({ Routes = [] }) =>
    Routes.map(({ NatGatewayId, NetworkInterfaceId }) =>
      NatGatewayId ? context.address("nat-gateway", NatGatewayId) : NetworkInterfaceId,
    ),
  );
  // What a NAT gateway or an instance forwards leaves by the table of that one's subnet.
  const behind = (first: readonly NetworkInterface[]): Address[] => {
    const [passing, seen] = [new Set(first), new Set<RouteTable>()];
    for (const nic of passing) {
      for (const table of [nic.NetworkInterfaceId, describedOwner(nic, context)].flatMap((id) => leadingTo(id ?? ""))) {
        if (!seen.has(table)) for (const each of inTable(table.RouteTableId ?? "")) passing.add(each);
        seen.add(table);
      }
    }
    return usersOf([...passing], context);
  };
  const routerIds = tables.flatMap(({ Routes = [] }) => Routes.map(({ InstanceId }) => InstanceId));
  return {
    inVpc: (vpcId = "") => usersOf(inVpc(vpcId), context),
    inSubnets: (subnetIds) => behind(subnetIds.flatMap((id = "") => inSubnet(id))),
    inTables: (tableIds) => behind(tableIds.flatMap((id) => inTable(id))),
    routers: new Set(addressesOf(context, "instance", routerIds)),
  };
}

function after(users: readonly Address[], { kind, id }: Resource, context: AwsContext): Finding {
  return { about: id, facts: goesBefore([...new Set(users)], context.address(kind, id), REASON) };
}

export async function trafficAround(
  resources: readonly Resource<{ readonly VpcId?: string }>[],
  context: AwsContext,
): Promise<Traffic> {
  const vpcIds = resources.map(({ raw }) => raw.VpcId);
  const [nics, tables] = await Promise.all([
    INTERFACES.where("vpc-id", vpcIds, context),
    ROUTE_TABLES.where("vpc-id", vpcIds, context),
  ]);
  return trafficOf(nics, tables, context);
}

/** Puts each of these after those whose traffic it carries. Only a plan needs an order. */
export async function afterItsUsers<Raw extends { readonly VpcId?: string }>(
  resources: readonly Resource<Raw>[],
  carried: (raw: Raw, traffic: Traffic) => Address[],
  context: AwsContext,
): Promise<Finding[]> {
  if (context.phase !== "plan") return [];
  const traffic = await trafficAround(resources, context);
  return resources.map((resource) => after(carried(resource.raw, traffic), resource, context));
}

export const admitsNfs = ({ FromPort, ToPort }: IpPermission): boolean => FromPort === NFS_PORT && ToPort === NFS_PORT;

/** The same for rules, and the members of their security groups. A machine hangs if it loses NFS, so those count too. */
export async function afterItsMembers(
  rules: readonly Resource<SecurityGroupRule>[],
  context: AwsContext,
): Promise<Finding[]> {
  if (context.phase !== "plan") return [];
  const groupsOf = ({ raw }: Resource<SecurityGroupRule>): string[] =>
    idsIn([raw.GroupId, admitsNfs(raw) ? raw.ReferencedGroupInfo?.GroupId : undefined]);
  const nics = await INTERFACES.where("group-id", rules.flatMap(groupsOf), context);
  const inGroup = indexBy(nics, ({ Groups = [] }) => Groups.map(({ GroupId }) => GroupId));
  return rules.map((rule) => after(usersOf(groupsOf(rule).flatMap(inGroup), context), rule, context));
}
