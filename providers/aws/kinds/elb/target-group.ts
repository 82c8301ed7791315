import type { TargetGroup } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { Fact, Finding, Resource } from "../../../../src/model/index.ts";
import { addressesOf, goesBefore, holds, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { unlessForbidden } from "../../api/errors.ts";
import { STACK_TAG } from "../../clusters/balancers.ts";
import { ELB_PAGE, elbIdInState, elbIdOf, elbKind } from "../../declaring/elb-kind.ts";
import { whyUnsearched } from "../../declaring/unsearched.ts";
import { forwardingTo } from "../../network/listeners.ts";
import { IN_VPC } from "../../network/vpcs.ts";
import { elbv2 } from "../../services/elb.ts";

const describeGroups = elbv2.action("DescribeTargetGroups");

const isUnused = ({ LoadBalancerArns }: TargetGroup): boolean => !LoadBalancerArns?.length;

const FORWARDS = "a target group cannot be deleted while a load balancer forwards to it";

/** The listeners and rules that forward to it. If those may not be listed, their balancers hold it. */
async function forwardersTo(
  { kind, id, raw, tags = {} }: Resource<TargetGroup>,
  context: AwsContext,
): Promise<Finding> {
  const balancerIds = raw.LoadBalancerArns?.map(elbIdOf) ?? [];
  const heldBy = (balancer: string): Fact[] =>
    holds(balancer, context.address(kind, id), { code: "in-use", reason: FORWARDS, remedy: whyUnsearched(elbv2) });
  // The load balancer controller passes its rules from one group to another as Ingresses come and go.
  const volatile = Object.keys(tags).some((key) => STACK_TAG.test(key));
  const found = await forwardingTo(id, balancerIds, context).catch(unlessForbidden);
  const facts = found?.map((fact) => (fact.type === "link" ? { ...fact, volatile } : fact));
  return { about: id, facts: facts ?? addressesOf(context, "load-balancer", balancerIds).flatMap(heldBy) };
}

export const targetGroup = elbKind<TargetGroup>(
  elbv2,
  {
    all: (context) => describeGroups.list(context, ELB_PAGE, (page) => page.TargetGroups),
    key: ({ TargetGroupArn }) => TargetGroupArn,
  },
  {
    name: "target-group",
    summary: "A load balancer's target group",
    testedOn: "moto",
    idInArn: /^targetgroup\/(.+)$/,
    terraform: { aws_alb_target_group: elbIdInState, aws_lb_target_group: elbIdInState },
    terraformParts: [[/^aws_a?lb_target_group_attachment$/, "target_group_arn"]],
    whyNoSuchId: (id) =>
      /^[^/]+(?:\/[0-9a-f]{16})?$/.test(id) ? undefined : "it is neither a name nor an id such as web/73e2d6bc24d8a067",
    describe: ({ TargetGroupName }) => ({ name: TargetGroupName }),
    refs: {
      // EC2 deletes a VPC from under its target groups, and nothing else leads to them.
      vpc: { ...IN_VPC, ifUnlisted: "hold" },
      "load-balancer": {
        ids: (raw) => raw.LoadBalancerArns?.map(elbIdOf),
        facts: (self, balancer) => [
          ...goesBefore(balancer, self, FORWARDS),
          ...wants(balancer, self, "a kept load balancer needs its target groups"),
        ],
        search: false,
      },
    },
    inspect: (groups, context) => Promise.all(groups.map((each) => forwardersTo(each, context))),
    isSuspect: isUnused,
    trouble: ({ raw }) => isUnused(raw) && { trouble: "idle", evidence: "no load balancer forwards to it" },
    delete: elbv2.action("DeleteTargetGroup").goal(({ raw }) => ({ TargetGroupArn: raw.TargetGroupArn })),
  },
);
