import type { SecurityGroup } from "@aws-sdk/client-ec2";
import { defineKind, type Finding, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { findings, GOES_WITH_VPC, inVpc, together } from "../facts.ts";
import { byIdCall, moving, READY } from "../goals.ts";
import { launchedWith } from "../launch-needs.ts";
import { GROUPS, RULES } from "../listings.ts";
import { occupantsOf } from "../occupants.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, idsOf, indexBy } from "../records.ts";
import { groupIdsOf, interfacesWhere } from "./network-interface.ts";
import { joiningRules } from "./security-group-rule.ts";

function isDefault({ GroupName }: SecurityGroup): boolean {
  return GroupName === "default";
}

export function toGroup(group: SecurityGroup, context: AwsContext): Resource<SecurityGroup> {
  const own = basics("security-group", group.GroupId, group, context);
  const facts = inVpc(context, context.address(own.kind, own.id), group.VpcId, isDefault(group));
  return { ...own, name: group.GroupName, facts, raw: group };
}

function namesAnotherGroup({ GroupId, IpPermissions = [], IpPermissionsEgress = [] }: SecurityGroup): boolean {
  const pairs = [...IpPermissions, ...IpPermissionsEgress].flatMap(({ UserIdGroupPairs = [] }) => UserIdGroupPairs);
  return pairs.some((pair) => pair.GroupId !== GroupId);
}

/** Rules can be filtered only by the group that they are in, so first find the groups that name these. */
async function rulesJoining(groups: readonly Resource<SecurityGroup>[], context: AwsContext): Promise<Finding[]> {
  const naming = await Promise.all(
    ["ip-permission.group-id", "egress.ip-permission.group-id"].map((filter) =>
      where(GROUPS, context, filter, idsOf(groups)),
    ),
  );
  const holders = [...groups.map(({ raw }) => raw), ...naming.flat()].filter(namesAnotherGroup);
  const rules = await where(
    RULES,
    context,
    "group-id",
    holders.map(({ GroupId }) => GroupId),
  );
  return findings(
    groups,
    indexBy(joiningRules(rules, context), ({ raw }) => [raw.GroupId, raw.ReferencedGroupInfo?.GroupId]),
  );
}

export const securityGroup = defineKind<AwsClient, SecurityGroup>({
  name: "security-group",
  summary: "A security group. The default one goes with its VPC",
  testedOn: "moto",
  needsSecondLook: true,
  ...ec2Records(GROUPS, each(toGroup), "group-name"),
  inspect: (groups, context) =>
    together(
      rulesJoining(groups, context),
      launchedWith(groups, context),
      occupantsOf(groups, interfacesWhere("group-id", idsOf(groups), context), groupIdsOf, context),
    ),
  goals: {
    deleted: {
      ...byIdCall("DeleteSecurityGroup", "GroupId", "sg"),
      observe: ({ raw }) => (isDefault(raw) ? moving(GOES_WITH_VPC) : READY),
    },
  },
});
