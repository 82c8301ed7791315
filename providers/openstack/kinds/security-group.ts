import { defineKind, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { Client } from "../api/client.ts";
import { type Look, where } from "../api/readers.ts";
import { PORTS, RBAC_POLICIES, RULES, SECURITY_GROUPS, type SecurityGroup } from "../api/records.ts";
import { occupants } from "../network/occupants.ts";
import { deletion, neutronReads, resourceOf } from "../resource.ts";
import { usedBy } from "../sharing.ts";
import { namesAnotherGroup, ruleResource } from "./security-group-rule.ts";

export function isDefaultGroup({ name }: SecurityGroup): boolean {
  return name === "default";
}

export function securityGroupResource(record: SecurityGroup, look: Look): Resource<SecurityGroup> {
  const resource = resourceOf("security-group", SECURITY_GROUPS, record, look);
  return isDefaultGroup(record) ? { ...resource, foreignBecause: "Neutron keeps one in every project" } : resource;
}

export const securityGroup = defineKind<Client, SecurityGroup>({
  name: "security-group",
  summary: "A Neutron security group, but never a project's default one",
  testedOn: "real",
  needsSecondLook: true,
  ...neutronReads(SECURITY_GROUPS, securityGroupResource),
  async inspect(groups, look) {
    const ids = groups.map(({ id }) => id);
    const [ports, inbound, offers] = await Promise.all([
      where(look, PORTS, "security_groups", ids),
      where(look, RULES, "remote_group_id", ids),
      // A member cannot see the ports and rules of the projects that a group is shared with.
      look.client.isAdmin ? [] : where(look, RBAC_POLICIES, "object_id", ids),
    ]);
    const [inboundOf, offersOf] = [
      groupBy(inbound, (rule) => rule.remote_group_id),
      groupBy(offers, (offer) => offer.object_id),
    ];
    const shared = groups.flatMap((group) => [
      usedBy(
        group,
        (inboundOf.get(group.id) ?? []).map((rule) => rule.project_id),
        "has a rule that names it",
        look,
      ),
      usedBy(
        group,
        (offersOf.get(group.id) ?? []).map((offer) => offer.target_tenant),
        "has had it shared with it",
        look,
      ),
    ]);
    const own = groups.flatMap(({ raw }) => raw.security_group_rules ?? []);
    const rules = [
      ...own.map((rule) => ({ about: rule.security_group_id, rule })),
      ...inbound.map((rule) => ({ about: rule.remote_group_id ?? "", rule })),
    ];
    return [
      ...rules
        .filter(({ rule }) => namesAnotherGroup(rule))
        .map(({ about, rule }) => ({ about, resources: [ruleResource(rule, look)] })),
      ...shared,
      ...(await occupants(groups, ports, (port) => port.security_groups ?? [], look)),
    ];
  },
  goals: { deleted: deletion(SECURITY_GROUPS, "security group") },
});
