import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import type { Look } from "../api/readers.ts";
import { RULES, type Rule } from "../api/records.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";

/** Only such a rule is a link. The others are contents of their group, and not in a plan unless named. */
export function namesAnotherGroup({ remote_group_id, security_group_id }: Rule): boolean {
  return Boolean(remote_group_id) && remote_group_id !== security_group_id;
}

export function ruleResource(rule: Rule, look: Look): Resource<Rule> {
  const link = look.address("security-group-rule", rule.id);
  const reason = "Neutron deletes a rule with its own group, and with the group that it names";
  const groups = namesAnotherGroup(rule)
    ? [rule.security_group_id, rule.remote_group_id ?? ""]
    : [rule.security_group_id];
  return {
    ...resourceOf("security-group-rule", RULES, rule, look),
    name: [rule.direction, rule.protocol].filter(Boolean).join(" ") || undefined,
    facts: groups.map(
      (id): Fact => ({ type: "link", link, end: look.address("security-group", id), when: "after", reason }),
    ),
  };
}

export const securityGroupRule = defineKind<Client, Rule>({
  name: "security-group-rule",
  summary: "A rule that names another group, and vanishes with either",
  testedOn: "real",
  read: neutronReads(RULES, ruleResource).read,
  goals: { deleted: deletion(RULES, "security group rule") },
});
