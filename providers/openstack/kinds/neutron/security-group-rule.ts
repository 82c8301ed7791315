import type { Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { links, wants } from "../../../kit/index.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { Collection } from "../../api/collection.ts";
import { type CloudRecord, idsOf } from "../../api/records.ts";
import { neutronKind } from "../../declaring/neutron-kind.ts";
import { answersIn } from "../../declaring/record-kind.ts";
import { whyNoId } from "../../naming/impossible-ids.ts";
import { usedBy } from "../../projects/sharing.ts";
import { neutron } from "../../services/neutron.ts";

interface Rule extends CloudRecord {
  readonly security_group_id: string;
  readonly remote_group_id?: string | null;
  readonly direction?: string;
  readonly protocol?: string | null;
  /** Ours: it is to go for its own sake, and not with a group. */
  readonly isTarget?: boolean;
}

const RULES = new Collection<Rule>(neutron, "security_group_rule", { isExtension: true });

/** Only such a rule is a link. The others are contents of their group, and not in a plan unless named. */
function namesAnotherGroup({ remote_group_id, security_group_id }: Rule): boolean {
  return Boolean(remote_group_id) && remote_group_id !== security_group_id;
}

function rulesNaming(groups: readonly Resource[], context: OpenStackContext): Promise<Rule[]> {
  return RULES.where(context, "remote_group_id", idsOf(groups));
}

export const securityGroupRule = neutronKind(RULES, {
  name: "security-group-rule",
  summary: "A rule that refers to another security group, and is deleted with either group",
  testedOn: "real",
  selectedBy: [],
  isNested: true,
  mark: undefined,
  terraform: ["networking_secgroup_rule"],
  whyNoSuchId: whyNoId,
  listing: {
    async byIds(refs, context) {
      // Planning reads a rule by its id only when it is a target. Otherwise it comes with a group that is to go.
      const targets = new Set(idsOf(refs.filter(({ planned }) => context.phase === "plan" || planned?.isTarget)));
      const answers = answersIn(await RULES.byIds(context, refs));
      return answers.map((each) => (targets.has(each.id) ? { ...each, isTarget: true } : each));
    },
  },
  describe({ direction, protocol, security_group_id, isTarget }, self, context) {
    const name = [direction, protocol].filter(Boolean).join(" ") || undefined;
    // A kept server needs its groups' rules. One that goes with the group that it names is no loss, since that group
    // has no members by then.
    const facts = wants(
      context.address("security-group", security_group_id),
      self,
      "this rule allows traffic for the group's ports",
    );
    return isTarget ? { name, data: { isTarget }, facts } : { name };
  },
  refs: {
    "security-group": {
      ids: (rule) => [rule.security_group_id, rule.remote_group_id],
      facts: (self, group) =>
        links(self, group, "after", "Neutron deletes a rule with its own group, and with the group that it names"),
      async search(groups: readonly Resource<{ security_group_rules?: readonly Rule[] }>[], context) {
        const own = groups.flatMap(({ raw }) => raw.security_group_rules ?? []);
        return [...(await rulesNaming(groups, context)), ...own].filter(namesAnotherGroup);
      },
    },
  },
  foundFrom: {
    async "security-group"(groups, context) {
      const naming = indexBy(await rulesNaming(groups, context), (rule) => [rule.remote_group_id]);
      return groups.map((group) => {
        const projects = naming(group.id).map((rule) => rule.project_id);
        return usedBy(group, projects, "has a rule that names it", context);
      });
    },
  },
});
