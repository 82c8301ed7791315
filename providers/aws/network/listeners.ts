// The records of listeners and their rules. They can be listed only by what they are in, which their ids spell out.
import type { Action, Listener, LoadBalancer, Rule } from "@aws-sdk/client-elastic-load-balancing-v2";
import { digest } from "../../../src/model/digest.ts";
import { type Address, type Fact, InputError, type TagFilter, unlessGone } from "../../../src/model/index.ts";
import { addressesOf, idsIn, links, wants } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { ELB_PAGE, elbIdOf } from "../declaring/elb-kind.ts";
import { leadsWith } from "../declaring/tag-leads.ts";
import { elbv2 } from "../services/elb.ts";

const describeBalancers = elbv2.action("DescribeLoadBalancers");
const [describeListeners, describeRules] = [elbv2.action("DescribeListeners"), elbv2.action("DescribeRules")];

/** The first parts of an id: three name the balancer, and four the listener. */
const upTo =
  (count: number) =>
  (id: string | undefined): string | undefined => {
    const parts = id?.split("/") ?? [];
    return parts.length >= count && /^(app|net|gwy)$/.test(parts[0] ?? "")
      ? parts.slice(0, count).join("/")
      : undefined;
  };
export const [balancerIn, listenerIn] = [upTo(3), upTo(4)];

export async function listenersOf(ids: readonly (string | undefined)[], context: AwsContext): Promise<Listener[]> {
  const lists = idsIn(ids.map(balancerIn)).map((id) => {
    const LoadBalancerArn = context.client.arn("elasticloadbalancing", `loadbalancer/${id}`);
    return context.once(`listeners of ${id}`, () =>
      describeListeners.list(context, { ...ELB_PAGE, LoadBalancerArn }, (page) => page.Listeners).catch(unlessGone),
    );
  });
  return (await Promise.all(lists)).flatMap((list) => list ?? []);
}

/** A listener's default action is no rule of its own. Only an application balancer has others. */
export async function rulesOf(ids: readonly (string | undefined)[], context: AwsContext): Promise<Rule[]> {
  const lists = idsIn(ids.map(listenerIn))
    .filter((id) => id.startsWith("app/"))
    .map((id) => {
      const ListenerArn = context.client.arn("elasticloadbalancing", `listener/${id}`);
      return context.once(`rules of ${id}`, () =>
        describeRules.list(context, { ...ELB_PAGE, ListenerArn }, (page) => page.Rules).catch(unlessGone),
      );
    });
  const asked = new Set(ids);
  const rules = (await Promise.all(lists)).flatMap((list) => list ?? []);
  const mistaken = rules.find(({ IsDefault, RuleArn }) => IsDefault && asked.has(elbIdOf(RuleArn)));
  if (!mistaken) return rules.filter(({ IsDefault }) => !IsDefault);
  const listener = addressesOf(context, "listener", listenerIn(elbIdOf(mistaken.RuleArn)));
  throw new InputError(
    "bad-address",
    `That rule is the default action of ${listener}, and is deleted only with that listener.`,
  );
}

export function allBalancers(context: AwsContext): Promise<LoadBalancer[]> {
  return context.once("balancers", () => describeBalancers.list(context, ELB_PAGE, (page) => page.LoadBalancers));
}

/** The ids of the balancers or listeners in which a listener or a rule may have these tags. Each then costs a read. */
export async function placesToSearch(
  type: "listener" | "listener-rule",
  filter: TagFilter,
  context: AwsContext,
): Promise<(string | undefined)[]> {
  if (context.client.trustsTaggingApi)
    return (await leadsWith(filter, context)).map(({ arn }) => (arn.includes(`:${type}/`) ? elbIdOf(arn) : undefined));
  const balancerIds = (await allBalancers(context)).map(({ LoadBalancerArn }) => elbIdOf(LoadBalancerArn));
  if (type === "listener") return balancerIds;
  return (await listenersOf(balancerIds, context)).map(({ ListenerArn }) => elbIdOf(ListenerArn));
}

/** What holds for a listener and for a rule alike. */
export function onItsBalancer(self: Address, id: string, context: AwsContext): Fact[] {
  const balancer = addressesOf(context, "load-balancer", balancerIn(id));
  return [
    ...links(self, balancer, "after", "it is deleted with its load balancer"),
    ...wants(balancer, self, "a kept load balancer keeps its listeners and their rules"),
  ];
}

function targetGroupsOf(actions: readonly Action[] = []): string[] {
  const arns = actions.flatMap((each) => [each, ...(each.ForwardConfig?.TargetGroups ?? [])]);
  return idsIn(arns.map(({ TargetGroupArn }) => elbIdOf(TargetGroupArn)));
}

/** One that has been switched to other target groups since the plan, as in a blue-green release, counts as another. */
export function uidOf(actions: readonly Action[] | undefined): string {
  return digest(targetGroupsOf(actions).sort());
}

/**
 * The listeners and rules of these balancers that forward to a target group. One that serves nothing else is a link,
 * and is cut. Any other holds the group, since cutting it would take the others' traffic too.
 */
export async function forwardingTo(
  groupId: string,
  balancerIds: readonly (string | undefined)[],
  context: AwsContext,
): Promise<Fact[]> {
  const listeners = await listenersOf(balancerIds, context);
  const rules = await rulesOf(
    listeners.map(({ ListenerArn }) => elbIdOf(ListenerArn)),
    context,
  );
  const forwarders = [
    ...listeners.map((each) => ({
      kind: "listener",
      id: elbIdOf(each.ListenerArn) ?? "",
      to: targetGroupsOf(each.DefaultActions),
    })),
    ...rules.map((each) => ({
      kind: "listener-rule",
      id: elbIdOf(each.RuleArn) ?? "",
      to: targetGroupsOf(each.Actions),
    })),
  ];
  const group = context.address("target-group", groupId);
  const reason = "a target group cannot be deleted while a listener or a rule forwards to it";
  const servesOnlyIt = ({ to }: { to: string[] }): boolean => to.length === 1 && to[0] === groupId;
  return forwarders
    .filter(({ to }) => to.includes(groupId))
    .flatMap(({ kind, id }): Fact[] => {
      const user = context.address(kind, id);
      if (forwarders.every((each) => !`${each.id}/`.startsWith(`${id}/`) || servesOnlyIt(each)))
        return links(user, group, "before", reason);
      const remedy = `Remove the target group from the actions of ${user}, or name that as a target too.`;
      return [
        {
          type: "uses",
          user,
          used: group,
          reason: `${reason}, and this one also forwards to other target groups`,
          remedy,
        },
      ];
    });
}
