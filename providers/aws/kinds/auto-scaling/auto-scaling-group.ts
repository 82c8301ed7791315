import type {
  AutoScalingGroup,
  DescribeAutoScalingGroupsCommandInput,
  LaunchTemplateSpecification,
} from "@aws-sdk/client-auto-scaling";
import { type Address, type Fact, type Finding, protectionOf, type Resource } from "../../../../src/model/index.ts";
import { inChunks, indexBy } from "../../../common/collections.ts";
import { type Describe, goesBefore, idsIn, orUnlisted, partOf, uses, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { hasTerminated, INSTANCES } from "../../compute/instances.ts";
import {
  fromLaunchables,
  type Launchable,
  launchedWith,
  namedIn,
  namedInTemplates,
} from "../../compute/launch-needs.ts";
import { SCALING_GROUP_TAG } from "../../compute/managers.ts";
import { updateGroup, windDown } from "../../compute/scaling-down.ts";
import { elbIdOf } from "../../declaring/elb-kind.ts";
import { arnOrName, awsKind, idsOf, nameIn, tagsOf } from "../../declaring/kind.ts";
import { waysOutOf } from "../../network/routing.ts";
import { SUBNETS } from "../../network/vpcs.ts";
import { autoScaling } from "../../services/auto-scaling.ts";

type Group = Resource<AutoScalingGroup>;
type Describer = Describe<AutoScalingGroup, AutoScalingGroup>;

const MAX_NAMES = 50;
const PLURAL = "Auto Scaling groups";
const describeGroups = autoScaling.action("DescribeAutoScalingGroups");
const describeConfigurations = autoScaling.action("DescribeLaunchConfigurations");

/** They can be filtered only by name and tag. */
function list(context: AwsContext, input: DescribeAutoScalingGroupsCommandInput = {}): Promise<AutoScalingGroup[]> {
  return context.once(`${PLURAL} ${JSON.stringify(input)}`, () =>
    describeGroups.list(context, { ...input, MaxRecords: 100 }, (page) => page.AutoScalingGroups),
  );
}

function withNames(names: readonly string[], context: AwsContext): Promise<AutoScalingGroup[]> {
  const possible = names.filter((name) => /^[^:]{1,255}$/.test(name));
  return inChunks(possible, MAX_NAMES, (AutoScalingGroupNames) => list(context, { AutoScalingGroupNames }));
}

function subnetIdsOf({ VPCZoneIdentifier }: AutoScalingGroup): string[] {
  return VPCZoneIdentifier?.split(",").map((subnetId) => subnetId.trim()) ?? [];
}

function templatesOf({ LaunchTemplate, MixedInstancesPolicy }: AutoScalingGroup): LaunchTemplateSpecification[] {
  const mixed = MixedInstancesPolicy?.LaunchTemplate;
  const specifications = [mixed, ...(mixed?.Overrides ?? [])].map((each) => each?.LaunchTemplateSpecification);
  return [LaunchTemplate, ...specifications].filter((each) => each !== undefined);
}

function member(instances: Address | readonly Address[], group: Address): Fact[] {
  const reason = "an Auto Scaling group would replace an instance that was deleted before the group";
  return partOf(instances, group, { when: "after", implicit: true, reason });
}

/** AWS lets a balancer or target group go from under a group, whose launches then fail. */
function registersWith(group: Address, address: Address, { AutoScalingGroupName: name }: AutoScalingGroup): Fact[] {
  const reason = `Auto Scaling group ${name} is not being deleted, and its launches will fail until you detach this resource from the group`;
  const remedy = `Name ${group} as a target too, or detach ${address} from the group, or name ${address} as a target to delete it anyway.`;
  const code = "breaks-launches";
  return [
    ...wants(group, address, "a kept Auto Scaling group registers its instances there"),
    { type: "blocks", address, code, reason, remedy, heldBy: group, unlessHolderGoes: true, unlessNamed: true },
    { type: "warns", address, code, message: `${reason}.`, unless: group },
  ];
}

async function inspect(groups: readonly Group[], context: AwsContext): Promise<Finding[]> {
  // An instance in a warm pool has the group's tag but is not in its list, and one that is shutting down may have left it.
  const uncertain = idsOf(groups.filter(({ raw }) => raw.WarmPoolConfiguration || raw.MaxSize === 0));
  const [tagged, waysOut] = await Promise.all([
    INSTANCES.where(`tag:${SCALING_GROUP_TAG}`, uncertain, context),
    waysOutOf(context.phase === "plan" ? groups.flatMap(({ raw }) => subnetIdsOf(raw)) : [], context),
  ]);
  const taggedFor = indexBy(tagged, (each) => (hasTerminated(each) ? [] : [tagsOf(each.Tags)[SCALING_GROUP_TAG]]));
  // A lifecycle hook may drain an instance or copy its data away, for which it needs the network.
  const reason = "a group's instances keep their network until their lifecycle hooks have run";
  return groups.map(({ kind, id, raw }) => {
    const self = context.address(kind, id);
    const unlisted = taggedFor(id).map(({ InstanceId = "" }) => context.address("instance", InstanceId));
    return {
      about: id,
      facts: [...member(unlisted, self), ...goesBefore(self, idsIn(subnetIdsOf(raw).flatMap(waysOut)), reason)],
    };
  });
}

/** A protected group protects its instances. Any other would replace those that a filter took from it. */
function behind(instances: readonly Resource[], context: AwsContext, describe: Describer): Promise<readonly Finding[]> {
  const nameOf = ({ tags }: Resource): string => tags?.[SCALING_GROUP_TAG] ?? "";
  const members = instances.filter((each) => nameOf(each) && each.status !== "shutting-down");
  const findingFor = ({ kind, id }: Resource, group: Group): Finding => {
    const [address, heldBy] = [context.address(kind, id), context.address(group.kind, group.id)];
    if (protectionOf(group)) return { about: id, resources: [group], facts: member(address, heldBy) };
    const reason = `Auto Scaling group ${group.id} is not being deleted, and would replace the instance`;
    const remedy = `Name ${heldBy} as a target too, or add --keep ${address}.`;
    // Together, `passing` and `unlessNamed` leave only an instance that a filter chose.
    const unless = { unlessHolderGoes: true, passing: true, unlessNamed: true };
    return { about: id, facts: [{ type: "blocks", address, heldBy, code: "in-use", reason, remedy, ...unless }] };
  };
  const search = async (): Promise<Finding[]> => {
    const named = indexBy(await describe(await withNames(members.map(nameOf), context)), ({ id, status }) =>
      status ? [] : [id],
    );
    return members.flatMap((each) => named(nameOf(each)).map((group) => findingFor(each, group)));
  };
  return orUnlisted(search(), members, { what: PLURAL }, context);
}

async function namedInItsSettings(group: AutoScalingGroup, context: AwsContext): Promise<string[]> {
  if (!group.LaunchConfigurationName) return namedInTemplates(templatesOf(group), context);
  const configurations = await context.once("launch configurations", async () => {
    const all = await describeConfigurations.list(context, { MaxRecords: 100 }, (page) => page.LaunchConfigurations);
    return indexBy(all, ({ LaunchConfigurationName }) => [LaunchConfigurationName]);
  });
  return configurations(group.LaunchConfigurationName).flatMap(
    ({ ImageId, KeyName, SecurityGroups, IamInstanceProfile: Name }) =>
      namedIn({ ImageId, KeyName, SecurityGroupIds: SecurityGroups, IamInstanceProfile: { Name } }),
  );
}

/** Each template costs a read, so for what is in a VPC only the groups that may launch there are asked about. */
async function launchingWith(
  resources: readonly Launchable[],
  context: AwsContext,
  describe: Describer,
): Promise<Finding[]> {
  const groups = await describe(await list(context));
  const vpcIds = new Set(resources.map(({ raw }) => raw.VpcId));
  const isRegional = vpcIds.has(undefined);
  const subnets = await SUBNETS.find(isRegional ? [] : groups.flatMap(({ raw }) => subnetIdsOf(raw)), context);
  const needs = groups.flatMap((user) => {
    const { PlacementGroup: GroupName, MixedInstancesPolicy, VPCZoneIdentifier, Instances } = user.raw;
    const vpcId = subnetIdsOf(user.raw)
      .map((id) => subnets.get(id)?.VpcId)
      .find(Boolean);
    // One that names no subnet launches in the default VPC.
    if (!isRegional && VPCZoneIdentifier && !(vpcId && vpcIds.has(vpcId))) return [];
    const own = [{ Placement: { GroupName } }, ...(MixedInstancesPolicy?.LaunchTemplate?.Overrides ?? [])].flatMap(
      namedIn,
    );
    return { user, own, more: namedInItsSettings(user.raw, context), emptyIn: Instances?.length ? undefined : vpcId };
  });
  return launchedWith(resources, needs, context);
}

export const autoScalingGroup = awsKind<AutoScalingGroup, AutoScalingGroup>(
  autoScaling,
  {
    id: ({ AutoScalingGroupName = "" }) => AutoScalingGroupName,
    all: (context) => list(context),
    byIds: (refs, context) => withNames(idsOf(refs), context),
    byNames: (names, context) => withNames(names.map(nameIn), context),
    // A filter here takes few values, so only a key is sent.
    byTags: (filter, context) =>
      list(context, { Filters: [{ Name: "tag-key", Values: Object.keys(filter).slice(0, 1) }] }),
    byAnyTag: (_, context) => list(context),
  },
  {
    name: "auto-scaling-group",
    plural: PLURAL,
    summary: "An Auto Scaling group, with its instances",
    testedOn: "moto",
    selectedBy: ["name", "tag"],
    namedByArn: /^[^/]*:autoScalingGroupName\/./,
    terraform: { aws_autoscaling_group: arnOrName },
    terraformParts: [
      [/^aws_autoscaling_(attachment|group_tag|lifecycle_hook|policy|schedule)$/, "autoscaling_group_name"],
    ],
    createdAt: ({ CreatedTime }) => CreatedTime,
    describe: (group, _, { client, scope }) => ({
      // For the command that a hold advises.
      data: { scope: client.scopeIn(scope) },
      uid: group.AutoScalingGroupARN,
      name: group.AutoScalingGroupName,
      aliases: idsIn(group.AutoScalingGroupARN),
      // It has a status only while it is being deleted.
      status: group.Status ? "deleting" : undefined,
      tags: tagsOf(group.Tags),
      foreignBecause: group.Operator?.Principal && `it is managed by ${group.Operator.Principal}`,
    }),
    refs: {
      instance: {
        ids: (group) =>
          group.Instances?.map((each) => (each.LifecycleState === "Detached" ? undefined : each.InstanceId)),
        facts: (self, instance) => member(instance, self),
        search: false,
      },
      subnet: {
        ids: subnetIdsOf,
        facts: (self, subnet) => uses(self, subnet, "the group launches instances in this subnet"),
      },
      "launch-template": {
        ids: (group) => templatesOf(group).map(({ LaunchTemplateId }) => LaunchTemplateId),
        facts: (self, template) => uses(self, template, "the group launches instances from this template"),
      },
      "target-group": { ids: (group) => group.TargetGroupARNs?.map(elbIdOf), facts: registersWith },
      "classic-load-balancer": { ids: (group) => group.LoadBalancerNames, facts: registersWith },
    },
    foundFrom: { ...fromLaunchables(launchingWith), instance: behind },
    inspect,
    lock: {
      reason: ({ DeletionProtection = "none" }) => DeletionProtection !== "none" && "it has deletion protection",
      lift: updateGroup.goal(({ id }) => ({ AutoScalingGroupName: id, DeletionProtection: "none" })),
    },
    busy: ["deleting"],
    delete: windDown,
  },
);
