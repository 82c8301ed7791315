import type { AutoScalingGroup, Filter } from "@aws-sdk/client-auto-scaling";
import { defineKind, type Fact, type Finding, type Resource } from "../../../src/model/index.ts";
import { inChunks } from "../../common/collections.ts";
import { elbIdOf } from "../balancing.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, uses, wants } from "../facts.ts";
import { byCall, REACHED, READY, unless } from "../goals.ts";
import { allPages, INSTANCES } from "../listings.ts";
import { nameIn } from "../native.ts";
import { where } from "../query.ts";
import { each, idsOf, indexBy, living, tagsOf } from "../records.ts";
import { SCALING_GROUP_TAG, toInstance } from "./instance.ts";

type Group = Resource<AutoScalingGroup>;

const MAX_NAMES = 50;
const NAME = /^[^:]{1,255}$/;
const MEMBER = "an Auto Scaling group would replace an instance that went before it";

function memberIdsOf({ Instances = [] }: AutoScalingGroup): (string | undefined)[] {
  return Instances.filter(({ LifecycleState }) => LifecycleState !== "Detached").map(({ InstanceId }) => InstanceId);
}

function isLocked({ DeletionProtection = "none" }: AutoScalingGroup): boolean {
  return DeletionProtection !== "none";
}

function member(part: string, owner: string): Fact {
  return { type: "part", part, owner, when: "after", implicit: true, reason: MEMBER };
}

function toGroup(group: AutoScalingGroup, context: AwsContext): Group {
  const id = group.AutoScalingGroupName ?? "";
  const self = context.address("auto-scaling-group", id);
  const template = group.LaunchTemplate ?? group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
  const subnetIds = group.VPCZoneIdentifier?.split(",").map((subnetId) => subnetId.trim()) ?? [];
  const balancers = [
    ...addressesOf(context, "target-group", (group.TargetGroupARNs ?? []).map(elbIdOf)),
    ...addressesOf(context, "classic-load-balancer", group.LoadBalancerNames ?? []),
  ];
  return {
    kind: "auto-scaling-group",
    id,
    uid: group.AutoScalingGroupARN,
    name: id,
    aliases: group.AutoScalingGroupARN ? [group.AutoScalingGroupARN] : [],
    // It has a status only while it is being deleted.
    status: group.Status ? "deleting" : undefined,
    tags: tagsOf(group.Tags),
    facts: [
      ...addressesOf(context, "instance", memberIdsOf(group)).map((instance) => member(instance, self)),
      ...uses(self, addressesOf(context, "subnet", subnetIds), "the group launches instances in this subnet"),
      ...uses(
        self,
        addressesOf(context, "launch-template", [template?.LaunchTemplateId]),
        "the group launches from it",
      ),
      ...wants(self, balancers, "a kept Auto Scaling group registers its instances there"),
      ...(isLocked(group) ? [{ type: "lock", address: self, reason: "it has deletion protection" } as const] : []),
    ],
    raw: group,
  };
}

async function list(
  context: AwsContext,
  input: { AutoScalingGroupNames?: string[]; Filters?: Filter[] },
): Promise<Group[]> {
  const groups = await allPages(
    (NextToken) =>
      context.client.send("autoscaling", "DescribeAutoScalingGroups", { ...input, MaxRecords: 100, NextToken }),
    (page) => [page.AutoScalingGroups, page.NextToken],
  );
  return groups.map((group) => toGroup(group, context));
}

function withNames(names: readonly string[], context: AwsContext): Promise<Group[]> {
  const possible = names.filter((name) => NAME.test(name));
  return inChunks(possible, MAX_NAMES, (AutoScalingGroupNames) => list(context, { AutoScalingGroupNames }));
}

/** They can be filtered only by name and tag. */
export function allScalingGroups(context: AwsContext): Promise<Group[]> {
  return context.once("auto scaling groups", () => list(context, {}));
}

/** The instances of a warm pool have the group's tag, but are not in its list. */
async function inspect(groups: readonly Group[], context: AwsContext): Promise<Finding[]> {
  const pooled = idsOf(groups.filter(({ raw }) => raw.WarmPoolConfiguration));
  const tagged = await where(INSTANCES, context, `tag:${SCALING_GROUP_TAG}`, pooled);
  const taggedFor = indexBy(living(await each(toInstance)(tagged, context)), ({ tags }) => [tags?.[SCALING_GROUP_TAG]]);
  return groups.map(({ kind, id }) => ({
    about: id,
    resources: taggedFor(id),
    facts: taggedFor(id).map((warm) => member(context.address(warm.kind, warm.id), context.address(kind, id))),
  }));
}

export const autoScalingGroup = defineKind<AwsClient, AutoScalingGroup>({
  name: "auto-scaling-group",
  summary: "An Auto Scaling group, with its instances",
  testedOn: "moto",
  read: (refs, context) => withNames(idsOf(refs), context),
  named: (names, context) => withNames(names.map(nameIn), context),
  inspect,
  // A filter here takes few values, so only the keys are sent.
  tagged: async (filter, context) => {
    const [key] = Object.keys(filter);
    return key ? list(context, { Filters: [{ Name: "tag-key", Values: [key] }] }) : [];
  },
  goals: {
    deleted: {
      // ForceDelete only means "with its instances": they are shut down as usual.
      ...byCall("autoscaling", "DeleteAutoScalingGroup", ({ id }) => ({ AutoScalingGroupName: id, ForceDelete: true })),
      observe: unless("deleting"),
      typicalMs: 60_000,
      patienceMs: 20 * 60_000,
    },
    unlocked: {
      ...byCall("autoscaling", "UpdateAutoScalingGroup", ({ id }) => ({
        AutoScalingGroupName: id,
        DeletionProtection: "none" as const,
      })),
      observe: ({ raw }) => (isLocked(raw) ? READY : REACHED),
    },
  },
});
