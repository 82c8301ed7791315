import type { SecurityGroupRule } from "@aws-sdk/client-ec2";
import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, joins } from "../facts.ts";
import { AT_ONCE_MS, cli, madeUp } from "../goals.ts";
import { RULES } from "../listings.ts";
import { byId } from "../query.ts";
import { basics, idsOf } from "../records.ts";

/** Those that name another group. The rest hold nothing, and go with their own group. */
export function toRules(rules: readonly SecurityGroupRule[], context: AwsContext): Resource<SecurityGroupRule>[] {
  return rules.flatMap((rule) => {
    const ends = addressesOf(context, "security-group", [rule.GroupId, rule.ReferencedGroupInfo?.GroupId]);
    if (ends.length < 2) return [];
    const own = basics(
      "security-group-rule",
      rule.SecurityGroupRuleId,
      { ...rule, OwnerId: rule.GroupOwnerId },
      context,
    );
    // Before its own group too, or two groups that admit each other would wait for each other.
    const facts = joins(context.address(own.kind, own.id), ends, "a group cannot go while a rule joins it to another");
    return [{ ...own, facts, data: { egress: rule.IsEgress === true }, raw: rule }];
  });
}

function actionFor(isEgress: unknown): "RevokeSecurityGroupEgress" | "RevokeSecurityGroupIngress" {
  return isEgress ? "RevokeSecurityGroupEgress" : "RevokeSecurityGroupIngress";
}

export const securityGroupRule = defineKind<AwsClient, SecurityGroupRule>({
  name: "security-group-rule",
  summary: "A rule in one security group that names another",
  testedOn: "moto",
  read: async (refs, context) => toRules([...(await byId(RULES, context, idsOf(refs))).values()], context),
  goals: {
    deleted: {
      act: async ({ id, raw }, { client }) =>
        void (await client.send("ec2", actionFor(raw.IsEgress), { GroupId: raw.GroupId, SecurityGroupRuleIds: [id] })),
      checkPermission: async (refs, { client }) => {
        const actions = new Set(refs.map(({ planned }) => actionFor(planned?.egress)));
        const probe = { GroupId: madeUp("sg"), SecurityGroupRuleIds: [madeUp("sgr")] };
        await Promise.all([...actions].map((action) => client.dryRun(action, probe)));
      },
      native: ({ id, raw }, scope) =>
        cli("ec2", actionFor(raw.IsEgress), { GroupId: raw.GroupId, SecurityGroupRuleIds: [id] }, scope),
      typicalMs: AT_ONCE_MS,
    },
  },
});
