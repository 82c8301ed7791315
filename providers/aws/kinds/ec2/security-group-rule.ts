import type { SecurityGroup, SecurityGroupRule } from "@aws-sdk/client-ec2";
import type { Resource } from "../../../../src/model/index.ts";
import { links, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { type Action, AT_ONCE_MS } from "../../api/service.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing, madeUp } from "../../declaring/ec2-listing.ts";
import { idsOf, type TerraformId } from "../../declaring/kind.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { SECURITY_GROUPS } from "../../network/security-groups.ts";
import { afterItsMembers } from "../../network/traffic.ts";
import { ec2 } from "../../services/ec2.ts";

const RULES = ec2Listing(ec2.action("DescribeSecurityGroupRules"), {
  items: (page): SecurityGroupRule[] | undefined =>
    page.SecurityGroupRules?.map((rule) => ({ ...rule, OwnerId: rule.GroupOwnerId })),
  id: (each) => each.SecurityGroupRuleId,
  prefix: "sgr",
  idFilter: "security-group-rule-id",
});
const [revokeIngress, revokeEgress] = [
  ec2.action("RevokeSecurityGroupIngress"),
  ec2.action("RevokeSecurityGroupEgress"),
];

const revoking = (isEgress: unknown): Action => (isEgress ? revokeEgress : revokeIngress);
const ruleId: TerraformId = (read) => read("security_group_rule_id");

function namesAnotherGroup({ GroupId, IpPermissions = [], IpPermissionsEgress = [] }: SecurityGroup): boolean {
  const pairs = [...IpPermissions, ...IpPermissionsEgress].flatMap(({ UserIdGroupPairs = [] }) => UserIdGroupPairs);
  return pairs.some((pair) => pair.GroupId !== GroupId);
}

/**
 * The rules that join these groups to others. The rest hold nothing, and go with their own group unless they are named.
 * Rules can be filtered only by the group that they are in, so first find the groups that name these.
 */
async function joining(groups: readonly Resource<SecurityGroup>[], context: AwsContext): Promise<SecurityGroupRule[]> {
  const filters = ["ip-permission.group-id", "egress.ip-permission.group-id"];
  const naming = await Promise.all(filters.map((filter) => SECURITY_GROUPS.where(filter, idsOf(groups), context)));
  const holders = [...groups.map(({ raw }) => raw), ...naming.flat()].filter(namesAnotherGroup);
  const rules = await RULES.where(
    "group-id",
    holders.map(({ GroupId }) => GroupId),
    context,
  );
  return rules.filter(({ GroupId, ReferencedGroupInfo }) => (ReferencedGroupInfo?.GroupId ?? GroupId) !== GroupId);
}

export const securityGroupRule = ec2Kind(onlyIfTagged(RULES), {
  name: "security-group-rule",
  summary: "A rule in a security group",
  testedOn: "moto",
  selectedBy: ["tag"],
  // A group takes its rules along, and one of those may be protected.
  holdsIfUnsearched: () => true,
  terraform: {
    aws_security_group_rule: ruleId,
    aws_vpc_security_group_egress_rule: ruleId,
    aws_vpc_security_group_ingress_rule: ruleId,
  },
  describe: ({ GroupId = "", IsEgress }, self, context) => ({
    facts: wants(context.address("security-group", GroupId), self, "a kept security group keeps its rules"),
    data: { egress: IsEgress === true },
  }),
  refs: {
    "security-group": {
      ids: ({ GroupId, ReferencedGroupInfo }) => [GroupId, ReferencedGroupInfo?.GroupId],
      // Before its own group too, or two groups that admit each other would wait for each other.
      facts: (self, group) =>
        links(self, group, "before", "a group cannot be deleted while a rule links it to another group"),
      search: joining,
    },
  },
  inspect: afterItsMembers,
  delete: {
    act: async ({ id, raw }, context) =>
      void (await revoking(raw.IsEgress).send(context, { GroupId: raw.GroupId, SecurityGroupRuleIds: [id] })),
    async checkPermission(refs, { client }) {
      const actions = new Set(refs.map(({ planned }) => revoking(planned?.egress)));
      const probe = { GroupId: madeUp("sg"), SecurityGroupRuleIds: [madeUp("sgr")] };
      await Promise.all([...actions].map((action) => client.dryRun(action, probe)));
    },
    native: ({ id, raw }, scope) =>
      revoking(raw.IsEgress).cli({ GroupId: raw.GroupId, SecurityGroupRuleIds: [id] }, scope),
    typicalMs: AT_ONCE_MS,
  },
});
