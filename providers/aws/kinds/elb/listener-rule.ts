import type { Rule } from "@aws-sdk/client-elastic-load-balancing-v2";
import { uses } from "../../../kit/index.ts";
import { elbIdInState, elbIdOf, elbKind } from "../../declaring/elb-kind.ts";
import { idsOf } from "../../declaring/kind.ts";
import { listenerIn, onItsBalancer, placesToSearch, rulesOf, uidOf } from "../../network/listeners.ts";
import { elbv2 } from "../../services/elb.ts";

const idOf = ({ RuleArn }: Rule): string => elbIdOf(RuleArn) ?? "";

export const listenerRule = elbKind<Rule>(
  elbv2,
  {
    all: async () => [],
    key: ({ RuleArn }) => RuleArn,
    byIds: (refs, context) => rulesOf(idsOf(refs), context),
    byTags: async (filter, context) => rulesOf(await placesToSearch("listener-rule", filter, context), context),
  },
  {
    name: "listener-rule",
    summary: "A listener's rule",
    testedOn: "moto",
    selectedBy: ["tag"],
    mark: undefined,
    ifUnlisted: "warn",
    idInArn: /^listener-rule\/(.+)$/,
    terraform: { aws_alb_listener_rule: elbIdInState, aws_lb_listener_rule: elbIdInState },
    describe: (raw, self, context) => ({
      uid: uidOf(raw.Actions),
      name: `priority ${raw.Priority}`,
      facts: onItsBalancer(self, idOf(raw), context),
    }),
    refs: {
      listener: {
        ids: (raw) => listenerIn(idOf(raw)),
        facts: (self, listener) => uses(self, listener, "deleting a listener deletes all of its rules"),
        search: (listeners, context) => rulesOf(idsOf(listeners), context),
        ifUnlisted: "hold",
      },
    },
    delete: elbv2.action("DeleteRule").goal(({ raw }) => ({ RuleArn: raw.RuleArn })),
  },
);
