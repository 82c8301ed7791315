import type { Listener } from "@aws-sdk/client-elastic-load-balancing-v2";
import { elbIdInState, elbIdOf, elbKind } from "../../declaring/elb-kind.ts";
import { idsOf } from "../../declaring/kind.ts";
import { balancerIn, listenersOf, onItsBalancer, placesToSearch, uidOf } from "../../network/listeners.ts";
import { elbv2 } from "../../services/elb.ts";

const idOf = ({ ListenerArn }: Listener): string => elbIdOf(ListenerArn) ?? "";

export const listener = elbKind<Listener>(
  elbv2,
  {
    all: async () => [],
    key: ({ ListenerArn }) => ListenerArn,
    byIds: (refs, context) => listenersOf(idsOf(refs), context),
    byTags: async (filter, context) => listenersOf(await placesToSearch("listener", filter, context), context),
  },
  {
    name: "listener",
    summary: "A load balancer's listener, with its certificates",
    testedOn: "moto",
    selectedBy: ["tag"],
    mark: undefined,
    needsSecondLook: true,
    // It goes with its balancer, whether or not we see it.
    ifUnlisted: "warn",
    idInArn: /^listener\/(.+)$/,
    terraform: { aws_alb_listener: elbIdInState, aws_lb_listener: elbIdInState },
    terraformParts: [[/^aws_a?lb_listener_certificate$/, "listener_arn"]],
    describe: (raw, self, context) => ({
      uid: uidOf(raw.DefaultActions),
      name: [raw.Protocol, raw.Port].filter(Boolean).join(":") || undefined,
      facts: onItsBalancer(self, idOf(raw), context),
    }),
    refs: {
      "load-balancer": {
        ids: (raw) => balancerIn(idOf(raw)),
        search: (balancers, context) => listenersOf(idsOf(balancers), context),
      },
    },
    delete: elbv2.action("DeleteListener").goal(({ raw }) => ({ ListenerArn: raw.ListenerArn })),
  },
);
