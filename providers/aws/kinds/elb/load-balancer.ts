import type { LoadBalancer } from "@aws-sdk/client-elastic-load-balancing-v2";
import { type Finding, type Resource, unlessGone } from "../../../../src/model/index.ts";
import { idsIn } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { elbIdInState, elbKind, placeOfBalancer } from "../../declaring/elb-kind.ts";
import { applyUnlocking, explainLock } from "../../declaring/locks.ts";
import { allBalancers } from "../../network/listeners.ts";
import { elbv2 } from "../../services/elb.ts";

const PROTECTION = "deletion_protection.enabled";
const PROTECTED = "it has deletion protection";
const describeAttributes = elbv2.action("DescribeLoadBalancerAttributes");
const deletion = elbv2
  .action("DeleteLoadBalancer")
  .goal<LoadBalancer>(({ raw }) => ({ LoadBalancerArn: raw.LoadBalancerArn }));

async function lockOn({ kind, id, raw }: Resource<LoadBalancer>, context: AwsContext): Promise<Finding> {
  const answer = await describeAttributes.send(context, { LoadBalancerArn: raw.LoadBalancerArn }).catch(unlessGone);
  const isLocked = answer?.Attributes?.some(({ Key, Value }) => Key === PROTECTION && Value === "true");
  return {
    about: id,
    facts: isLocked ? [{ type: "lock", address: context.address(kind, id), reason: PROTECTED }] : [],
  };
}

export const loadBalancer = elbKind<LoadBalancer>(
  elbv2,
  {
    all: allBalancers,
    key: ({ LoadBalancerArn }) => LoadBalancerArn,
  },
  {
    name: "load-balancer",
    summary: "An application, network or gateway load balancer, with its listeners",
    testedOn: "moto",
    skipsLocksInChecks: true,
    needsSecondLook: true,
    idInArn: /^loadbalancer\/(.+\/.+)$/,
    terraform: { aws_alb: elbIdInState, aws_lb: elbIdInState },
    whyNoSuchId: (id) =>
      /^(?:[^/]+|(?:app|net|gwy)\/[^/]+\/[0-9a-f]{16})$/.test(id)
        ? undefined
        : "it is neither a name nor an id such as app/web/50dc6c495c0c9188",
    createdAt: ({ CreatedTime }) => CreatedTime,
    describe: ({ LoadBalancerName, DNSName, State }) => ({
      name: LoadBalancerName,
      aliases: idsIn(DNSName),
      status: State?.Code,
    }),
    refs: placeOfBalancer((raw) => raw.AvailabilityZones?.map(({ SubnetId }) => SubnetId)),
    // The API itself refuses to delete a protected one, so a check leaves that to it.
    inspect: (balancers, context) =>
      Promise.all((context.phase === "plan" ? balancers : []).map((each) => lockOn(each, context))),
    delete: {
      ...deletion,
      act: (balancer, context) =>
        deletion
          .act(balancer, context)
          .catch((error) => Promise.reject(explainLock(error, PROTECTED, applyUnlocking(balancer, context)))),
      typicalMs: 2000,
    },
    goals: {
      unlocked: {
        ...elbv2.action("ModifyLoadBalancerAttributes", "KeepAndUnlock").goal<LoadBalancer>(({ raw }) => ({
          LoadBalancerArn: raw.LoadBalancerArn,
          Attributes: [{ Key: PROTECTION, Value: "false" }],
        })),
        provedByAct: true,
      },
    },
  },
);
