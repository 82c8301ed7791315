import type { Instance } from "@aws-sdk/client-ec2";
import {
  defineKind,
  type Fact,
  type Finding,
  type Observation,
  type Resource,
  type Sighting,
} from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { addressesOf, findings, together, uses } from "../facts.ts";
import { type AwsGoal, byCall, byEc2Call, madeUp, REACHED, unless } from "../goals.ts";
import { explainProtection, lockOn, unlocked } from "../instance-protection.ts";
import { INSTANCES } from "../listings.ts";
import { basics, each, ec2Records, indexBy, tagsOf } from "../records.ts";
import { toInterfaceAttachment } from "./network-interface-attachment.ts";
import { routesInVpcs } from "./route.ts";
import { toVolumeAttachment } from "./volume-attachment.ts";

export const SCALING_GROUP_TAG = "aws:autoscaling:groupName";
const FLEET_TAGS = ["aws:ec2:fleet-id", "aws:ec2spot:fleet-request-id"];
const MAX_BATCH = 100;

/** Only this record is sure to say which disks go with an instance. */
function diskFacts(instance: Instance, owner: string, context: AwsContext): Fact[] {
  return (instance.BlockDeviceMappings ?? []).flatMap(({ DeviceName, Ebs }): Fact[] => {
    if (!Ebs?.VolumeId) return [];
    const disk = context.address("volume", Ebs.VolumeId);
    const reason = "EC2 deletes this volume when its instance terminates";
    return [
      Ebs.DeleteOnTermination
        ? { type: "part", part: disk, owner, when: "after", implicit: true, preservable: true, reason }
        : { type: "extra", extra: disk, owner, include: "volumes", reason: "a data volume outlives its instance" },
      ...uses(owner, DeviceName === instance.RootDeviceName ? [disk] : [], "the instance boots from this volume"),
    ];
  });
}

function networkFacts(instance: Instance, owner: string, context: AwsContext): Fact[] {
  const interfaces = instance.NetworkInterfaces ?? [];
  const subnetIds = [instance, ...interfaces].map(({ SubnetId }) => SubnetId);
  const memberships = [...(instance.SecurityGroups ?? []), ...interfaces.flatMap(({ Groups }) => Groups ?? [])];
  const groups = addressesOf(
    context,
    "security-group",
    memberships.map(({ GroupId }) => GroupId),
  );
  return [
    ...interfaces.flatMap(({ NetworkInterfaceId = "", Attachment }): Fact[] => {
      const part = context.address("network-interface", NetworkInterfaceId);
      const implicit = Attachment?.DeleteOnTermination === true;
      const reason = "an interface is released when its instance terminates";
      return [
        { type: "part", part, owner, when: "after", implicit, preservable: implicit, reason },
        ...uses(owner, Attachment?.DeviceIndex ? [] : [part], "a primary interface cannot leave its instance"),
      ];
    }),
    ...uses(owner, addressesOf(context, "subnet", subnetIds), "the instance runs in this subnet"),
    ...uses(owner, groups, "the instance is in this security group"),
    // Without its Auto Scaling group, `--cascade` would only make room for a replacement in the same security group.
    ...addressesOf(context, "auto-scaling-group", [tagsOf(instance.Tags)[SCALING_GROUP_TAG]]).flatMap((scaler) =>
      uses(scaler, groups, "it launches instances in this security group"),
    ),
  ];
}

function replacementWarnings(tags: Readonly<Record<string, string>>, address: string, context: AwsContext): Fact[] {
  const warning = { type: "warns", address, code: "will-be-replaced" } as const;
  const group = tags[SCALING_GROUP_TAG];
  const fleet = FLEET_TAGS.map((key) => tags[key]).find(Boolean);
  if (group) {
    const unless = context.address("auto-scaling-group", group);
    const message = `Auto Scaling group ${group} will replace this instance. To prevent that, name the group too.`;
    return [{ ...warning, unless, message }];
  }
  return fleet
    ? [{ ...warning, message: `Fleet ${fleet} may replace this instance, unless it is deleted first.` }]
    : [];
}

export function toInstance(instance: Instance, context: AwsContext): Sighting<Instance> {
  const own = basics("instance", instance.InstanceId, instance, context);
  const status = instance.State?.Name;
  if (status === "terminated") return { id: own.id, gone: true, poweredOff: true };
  const self = context.address("instance", own.id);
  const placement = addressesOf(context, "placement-group", [instance.Placement?.GroupId]);
  return {
    ...own,
    status,
    createdAt: instance.LaunchTime?.getTime(),
    poweredOff: status === "stopped",
    facts: [
      ...diskFacts(instance, self, context),
      ...networkFacts(instance, self, context),
      ...uses(self, placement, "the instance is in this placement group"),
      ...replacementWarnings(own.tags, self, context),
    ],
    data: own.tags[SCALING_GROUP_TAG] ? { group: own.tags[SCALING_GROUP_TAG] } : undefined,
    raw: instance,
  };
}

function attachmentsOf({ id, raw }: Resource<Instance>, context: AwsContext): Finding {
  const disks = (raw.BlockDeviceMappings ?? []).flatMap(({ Ebs }) =>
    Ebs?.VolumeId ? [toVolumeAttachment(Ebs.VolumeId, { InstanceId: id, State: Ebs.Status }, raw, context)] : [],
  );
  const interfaces = (raw.NetworkInterfaces ?? []).map(({ NetworkInterfaceId = "", Attachment }) =>
    toInterfaceAttachment(NetworkInterfaceId, { ...Attachment, InstanceId: id }, raw, context),
  );
  return { about: id, resources: [...disks, ...interfaces] };
}

async function routesThrough(instances: readonly Resource<Instance>[], context: AwsContext): Promise<Finding[]> {
  const routes = await routesInVpcs(
    instances.map(({ raw }) => raw.VpcId),
    context,
  );
  return findings(
    instances,
    indexBy(routes, ({ raw }) => [raw.route.InstanceId]),
  );
}

function batched(action: "TerminateInstances" | "StopInstances", force: string): AwsGoal<Instance> {
  return {
    ...byEc2Call(action, ({ id }) => ({ InstanceIds: [id] }), { InstanceIds: [madeUp("i")] }),
    act: (instance, context) =>
      context.client.batcher
        .add(action, instance.id, MAX_BATCH, async (InstanceIds) => {
          return void (await context.client.send("ec2", action, { InstanceIds }));
        })
        .catch((error) => Promise.reject(explainProtection(error, action, instance, context))),
    escalations: [
      {
        describe: force,
        applies: (resource) => !hasLeftItsGroup(resource),
        act: byCall("ec2", action, ({ id }) => ({ InstanceIds: [id], Force: true })).act,
      },
    ],
    typicalMs: 30_000,
    patienceMs: 20 * 60_000,
  };
}

/** Taking an instance out of its Auto Scaling group is how one saves it from that group's end. */
function hasLeftItsGroup({ status, tags, planned }: Resource<Instance>): boolean {
  return status !== "shutting-down" && planned?.group !== undefined && planned.group !== tags?.[SCALING_GROUP_TAG];
}

function observeDeletion(resource: Resource<Instance>): Observation {
  if (!hasLeftItsGroup(resource)) return unless("shutting-down")(resource);
  const reason = `it has left Auto Scaling group ${resource.planned?.group} since the plan`;
  return { state: "stuck", hold: { code: "left-its-group", reason, remedy: "plan again to see what has changed" } };
}

const observeStopping = unless("pending", "stopping", "shutting-down");

export const instance = defineKind<AwsClient, Instance>({
  name: "instance",
  summary: "An EC2 instance, with its interfaces and the volumes marked to go with it",
  testedOn: "moto",
  category: "machines",
  hostsWork: true,
  foundByIdOnly: true,
  ...ec2Records(INSTANCES, each(toInstance)),
  inspect: (instances, context) =>
    together(
      instances.map((each) => attachmentsOf(each, context)),
      routesThrough(instances, context),
      Promise.all(instances.filter(({ planned }) => !planned).map((each) => lockOn(each, context))),
    ),
  goals: {
    deleted: {
      ...batched("TerminateInstances", "force the termination, losing unflushed writes"),
      observe: observeDeletion,
    },
    stopped: {
      ...batched("StopInstances", "force the stop, losing unflushed writes"),
      observe: (resource) => (resource.poweredOff ? REACHED : observeStopping(resource)),
    },
    unlocked,
  },
});
