import { defineKind, type Fact, isLive, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { Client } from "../api/client.ts";
import { type Look, where } from "../api/readers.ts";
import { PORTS, RULES, type Rule } from "../api/records.ts";
import { whyNoId } from "../ids.ts";
import { trunkFindings } from "../network/port-holders.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";
import { portResource } from "./port.ts";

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

/**
 * A kept server needs its groups' rules. One that goes with the group that it names is no loss, since that group has
 * no members by then.
 */
function asTarget(rule: Resource<Rule>, look: Look): Resource<Rule> {
  const [user, used] = [look.address("security-group", rule.raw.security_group_id), look.address(rule.kind, rule.id)];
  const need: Fact = { type: "wants", user, used, reason: "the group's ports get traffic by it" };
  return { ...rule, data: { ...rule.data, isTarget: true }, facts: [...(rule.facts ?? []), need] };
}

const reads = neutronReads(RULES, ruleResource);

export const securityGroupRule = defineKind<Client, Rule>({
  name: "security-group-rule",
  summary: "A rule that names another group, and vanishes with either",
  testedOn: "real",
  async read(refs, look) {
    const planned = new Map(refs.map((ref) => [ref.id, ref.planned]));
    return (await reads.read(refs, look)).map((seen) => {
      // Planning reads a rule by its id only when it is a target. Otherwise it comes with a group that is to go.
      const isTarget = look.phase === "plan" || planned.get(seen.id)?.isTarget;
      return isLive(seen) && isTarget ? asTarget(seen, look) : seen;
    });
  },
  async inspect(rules, look) {
    const targets = rules.filter(({ data }) => data?.isTarget);
    const groupIds = targets.map(({ raw }) => raw.security_group_id);
    const ports = await where(look, PORTS, "security_groups", groupIds);
    const trunks = groupBy(await trunkFindings(ports, look), ({ about }) => about);
    return targets.map(({ id, raw }) => ({
      about: id,
      resources: ports
        .filter((port) => port.security_groups?.includes(raw.security_group_id))
        .flatMap((port) => [
          portResource(port, look),
          ...(trunks.get(port.id) ?? []).flatMap((each) => each.resources ?? []),
        ]),
    }));
  },
  whyNoSuchId: whyNoId,
  goals: { deleted: deletion(RULES, "security group rule") },
});
