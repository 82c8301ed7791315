import type { EC2, IpPermission, RevokeSecurityGroupIngressRequest, SecurityGroupRule } from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { ApiError, NotFound } from "../errors.ts";
import { tagList } from "../listing.ts";
import type { Rule, SecurityGroup } from "../records.ts";
import type { Region } from "../region.ts";
import { interfaceGroups, ruleGroup, rulePeer } from "../relations.ts";
import { byName, byVpc } from "../table.ts";
import { byId, byOwner, describe, type Listing } from "./describe.ts";

function rulesOf(region: Region, groupId: string, egress: boolean): Rule[] {
  return region.rules.where(ruleGroup, groupId).filter((rule) => rule.egress === egress);
}

function byPeer(egress: boolean): Listing<SecurityGroup>["filters"][string] {
  return {
    of: (region, { id }) => rulesOf(region, id, egress).map((rule) => rule.peerGroupId),
    find: (region, id) => region.rules.where(rulePeer, id).map((rule) => region.groups.get(rule.groupId)),
  };
}

const groups: Listing<SecurityGroup> = {
  filters: {
    "group-id": byId,
    "owner-id": byOwner,
    "group-name": byName,
    "vpc-id": byVpc,
    description: (row) => row.description,
    "ip-permission.group-id": byPeer(false),
    "egress.ip-permission.group-id": byPeer(true),
  },
};

const rules: Listing<Rule> = { filters: { "security-group-rule-id": byId, "group-id": ruleGroup } };

function permissionView(region: Region, rule: Rule): IpPermission {
  const peer = region.groups.get(rule.peerGroupId);
  return {
    IpProtocol: rule.protocol,
    ...(rule.protocol === "-1" ? {} : { FromPort: rule.fromPort, ToPort: rule.toPort }),
    IpRanges: rule.cidr ? [{ CidrIp: rule.cidr }] : [],
    UserIdGroupPairs: peer ? [{ GroupId: peer.id, UserId: peer.ownerId }] : [],
  };
}

export function ruleView(region: Region, rule: Rule): SecurityGroupRule {
  const peer = region.groups.get(rule.peerGroupId);
  return {
    SecurityGroupRuleId: rule.id,
    GroupId: rule.groupId,
    GroupOwnerId: rule.ownerId,
    IsEgress: rule.egress,
    IpProtocol: rule.protocol,
    FromPort: rule.fromPort,
    ToPort: rule.toPort,
    CidrIpv4: rule.cidr,
    ReferencedGroupInfo: peer && { GroupId: peer.id, UserId: peer.ownerId },
    Tags: tagList(rule),
  };
}

type RuleTerms = Pick<Rule, "protocol" | "fromPort" | "toPort" | "cidr" | "peerGroupId">;

/** A permission stands for one rule for each range and group that it names. */
export function termsOf(permissions: readonly IpPermission[] = []): RuleTerms[] {
  return permissions.flatMap(
    ({ IpProtocol = "-1", FromPort = -1, ToPort = -1, IpRanges = [], UserIdGroupPairs = [] }) => {
      const ports = { protocol: IpProtocol, fromPort: FromPort, toPort: ToPort };
      return [
        ...IpRanges.map(({ CidrIp }) => ({ ...ports, cidr: CidrIp })),
        ...UserIdGroupPairs.map(({ GroupId }) => ({ ...ports, peerGroupId: GroupId })),
      ];
    },
  );
}

function signatureOf({ protocol, fromPort, toPort, cidr, peerGroupId }: RuleTerms): string {
  return `${protocol === "-1" ? "all" : `${protocol} ${fromPort} ${toPort}`} ${cidr ?? peerGroupId}`;
}

function revoke(region: Region, input: RevokeSecurityGroupIngressRequest, egress: boolean): { Return: boolean } {
  const group = region.groups.own(input.GroupId);
  const present = rulesOf(region, group.id, egress);
  const named = (input.SecurityGroupRuleIds ?? []).map((id) => {
    const rule = present.find((each) => each.id === id);
    if (!rule) throw region.rules.missing(id);
    return rule;
  });
  const described = termsOf(input.IpPermissions).map((terms) =>
    present.find((rule) => signatureOf(rule) === signatureOf(terms)),
  );
  if (named.length + described.length === 0) throw new ApiError("MissingParameter", "Name the rules to revoke.");
  // In a default VPC, a description that matches nothing succeeds and revokes nothing.
  if (described.includes(undefined) && !region.vpcs.get(group.vpcId)?.isDefault) {
    throw new NotFound("InvalidPermission.NotFound", "The specified rule does not exist in this security group.");
  }
  for (const rule of [...named, ...described]) if (rule) region.rules.remove(rule);
  return { Return: true };
}

export function removeGroup(region: Region, group: SecurityGroup): void {
  for (const rule of region.rules.where(ruleGroup, group.id)) region.rules.remove(rule);
  region.groups.remove(group);
}

export const groupActions: Actions<EC2> = {
  DescribeSecurityGroups(region, input, distortion) {
    const { rows, next } = describe(region, region.groups, groups, input.GroupIds, input, distortion);
    const SecurityGroups = rows.map((row) => ({
      GroupId: row.id,
      GroupName: row.name,
      Description: row.description,
      OwnerId: row.ownerId,
      VpcId: row.vpcId,
      IpPermissions: rulesOf(region, row.id, false).map((rule) => permissionView(region, rule)),
      IpPermissionsEgress: rulesOf(region, row.id, true).map((rule) => permissionView(region, rule)),
      Tags: tagList(row),
    }));
    return { SecurityGroups, NextToken: next };
  },

  DescribeSecurityGroupRules(region, input, distortion) {
    const { rows, next } = describe(region, region.rules, rules, input.SecurityGroupRuleIds, input, distortion);
    return { SecurityGroupRules: rows.map((row) => ruleView(region, row)), NextToken: next };
  },

  RevokeSecurityGroupIngress: (region, input) => revoke(region, input, false),
  RevokeSecurityGroupEgress: (region, input) => revoke(region, input, true),

  DeleteSecurityGroup(region, { GroupId }) {
    const row = region.groups.own(GroupId);
    if (row.name === "default") {
      throw new ApiError(
        "CannotDelete",
        `the specified group: "${row.id}" name: "default" cannot be deleted by a user`,
      );
    }
    const named = region.rules.where(rulePeer, row.id).some((rule) => rule.groupId !== row.id);
    if (named || region.interfaces.where(interfaceGroups, row.id).length > 0) {
      throw new ApiError("DependencyViolation", `resource ${row.id} has a dependent object`);
    }
    removeGroup(region, row);
    return { Return: true, GroupId };
  },
};
