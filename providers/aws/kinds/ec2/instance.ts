import { isIP } from "node:net";
import type { Instance, SpotInstanceRequest } from "@aws-sdk/client-ec2";
import type { Address, Fact, Finding, Observation, Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { addressesOf, type Describe, findings, partOf, REACHED, READY, readyUnless, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { unlessForbidden } from "../../api/errors.ts";
import type { Action, AwsGoal } from "../../api/service.ts";
import { hasTerminated, INSTANCES, ownRequestIdOf, SPOT_REQUESTS } from "../../compute/instances.ts";
import { managerOf, replacedBy, SCALING_GROUP_TAG } from "../../compute/managers.ts";
import { explainProtection, locksOn, unlocked } from "../../compute/protection.ts";
import { ec2Kind, mark } from "../../declaring/ec2-kind.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { tagsOf } from "../../declaring/kind.ts";
import { groupIdsOf, interfacesIn, isForPods, placesOf, withHolders } from "../../network/interfaces.ts";
import { ec2 } from "../../services/ec2.ts";

interface Raw extends Instance {
  readonly request: SpotInstanceRequest | undefined;
}

const MAX_BATCH = 100;
const HOST_NAME = /^(?:ip|ec2)(?:-\d{1,3}){4}(?:\.|$)|\.(?:compute|ec2)\.internal$/;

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

function networkFacts(instance: Instance, owner: Address, context: AwsContext): Fact[] {
  const interfaces = instance.NetworkInterfaces ?? [];
  const subnets = addressesOf(
    context,
    "subnet",
    [instance, ...interfaces].map(({ SubnetId }) => SubnetId),
  );
  const groups = addressesOf(
    context,
    "security-group",
    [{ Groups: instance.SecurityGroups }, ...interfaces].flatMap(groupIdsOf),
  );
  return [
    ...interfaces.flatMap(({ NetworkInterfaceId = "", Attachment: own, Description }) => {
      const nic = context.address("network-interface", NetworkInterfaceId);
      const implicit = own?.DeleteOnTermination === true;
      const reason = "an interface is released when its instance terminates";
      return [
        ...partOf(nic, owner, {
          when: "after",
          implicit,
          preservable: implicit,
          volatile: (implicit && isForPods(Description)) || undefined,
          reason,
        }),
        ...uses(owner, own?.DeviceIndex ? [] : nic, "a primary interface cannot leave its instance"),
      ];
    }),
    ...uses(owner, subnets, "the instance runs in this subnet"),
    ...uses(owner, groups, "the instance is in this security group"),
    // Without its Auto Scaling group, `--cascade` would only make room for a replacement in the same security group.
    ...uses(
      addressesOf(context, "auto-scaling-group", groupNameOf(instance)),
      groups,
      "it launches instances in this security group",
    ),
  ];
}

function groupNameOf({ Tags }: Instance): string | undefined {
  return tagsOf(Tags)[SCALING_GROUP_TAG] || undefined;
}

function whyUnstoppable({ request, ...instance }: Raw): string | undefined {
  if (instance.RootDeviceType === "instance-store") return "it boots from instance storage";
  if (instance.InstanceLifecycle !== "spot") return undefined;
  if (managerOf(instance)) return "it is a spot instance of a group or fleet";
  if (request?.Type === "one-time") return "it is a one-time spot instance";
  return request?.State === "cancelled" ? "its spot request has been cancelled" : undefined;
}

async function complete(instances: readonly Instance[], context: AwsContext): Promise<Raw[]> {
  const requestIds = context.phase === "wait" ? [] : instances.map(ownRequestIdOf);
  // If requests may not be read, EC2's refusal of the stop tells.
  const requests = await SPOT_REQUESTS.find(requestIds, context).catch(unlessForbidden);
  return instances.map((each) => ({ ...each, request: requests?.get(each.SpotInstanceRequestId ?? "") }));
}

/** The interfaces in a subnet or security group have led to their instances already, so this costs no further read. */
async function inPlaces(
  places: readonly Resource[],
  context: AwsContext,
  describe: Describe<Instance, Raw>,
): Promise<Finding[]> {
  const nics = await withHolders(await interfacesIn(places, context), context);
  const instances = new Map((await describe(nics.flatMap((nic) => nic.instance ?? []))).map((each) => [each.id, each]));
  const inside = indexBy(nics, placesOf);
  return findings(places, (id) => inside(id).flatMap((nic) => instances.get(nic.instance?.InstanceId ?? "") ?? []));
}

function batched(
  action: Action<{ InstanceIds: string[] | undefined; Force?: boolean }>,
  force: string,
): AwsGoal<Instance> {
  return {
    ...action.goal(({ id }) => ({ InstanceIds: [id] }), { InstanceIds: [madeUp("i")] }),
    act: (instance, context) =>
      context.client.batcher
        .add(
          action.name,
          instance.id,
          MAX_BATCH,
          async (InstanceIds) => void (await action.send(context, { InstanceIds })),
        )
        .catch((error) => Promise.reject(explainProtection(error, action.name, instance, context))),
    escalations: [
      {
        describe: force,
        applies: (resource) =>
          !hasLeftItsGroup(resource) && !(action.name === "StopInstances" && resource.cannotBeStopped),
        act: action.goal(({ id }) => ({ InstanceIds: [id], Force: true })).act,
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
  if (!hasLeftItsGroup(resource)) return READY;
  const reason = `it has left Auto Scaling group ${resource.planned?.group} since the plan`;
  return { state: "stuck", hold: { code: "left-its-group", reason, remedy: "Plan again to see what has changed." } };
}

function observeStopping(resource: Resource<Instance>): Observation {
  if (resource.poweredOff) return REACHED;
  const observed = readyUnless(["pending", "stopping", "shutting-down"], resource);
  if (observed.state !== "ready" || !resource.cannotBeStopped) return observed;
  const reason = `EC2 cannot stop it, since ${resource.cannotBeStopped}`;
  const remedy =
    "The instance can only be terminated. If you can afford to lose its disks, delete the instance and run the same command again.";
  return { state: "stuck", hold: { code: "cannot-stop", reason, remedy } };
}

const listing = { ...INSTANCES, complete };

export const instance = ec2Kind<Instance, Raw>(listing, {
  name: "instance",
  summary: "An EC2 instance, with its interfaces and its delete-on-termination volumes",
  testedOn: "moto",
  category: "machines",
  hostsWork: true,
  skipsLocksInChecks: true,
  foundByIdOnly: true,
  ifUnlisted: "fail",
  terraform: { aws_instance: (read) => read("id"), aws_spot_instance_request: (read) => read("spot_instance_id") },
  whyNoSuchId: (id) =>
    isIP(id) || HOST_NAME.test(id)
      ? "an instance is found by its id or its Name tag, not by its host name or IP address"
      : undefined,
  gone: (raw) => hasTerminated(raw) && "poweredOff",
  createdAt: ({ LaunchTime }) => LaunchTime,
  describe(raw, self, context) {
    const group = groupNameOf(raw);
    const placement = addressesOf(context, "placement-group", raw.Placement?.GroupId);
    return {
      status: raw.State?.Name,
      poweredOff: raw.State?.Name === "stopped",
      cannotBeStopped: whyUnstoppable(raw),
      facts: [
        ...diskFacts(raw, self, context),
        ...networkFacts(raw, self, context),
        ...uses(self, placement, "the instance is in this placement group"),
        ...(group
          ? [replacedBy(`Auto Scaling group ${group}`, context.address("auto-scaling-group", group), self)]
          : []),
      ],
      data: group ? { group } : undefined,
    };
  },
  refs: {
    "placement-group": {
      ids: ({ Placement }) => Placement?.GroupName,
      byName: true,
      facts: (self, group) => uses(self, group, "it runs in this placement group"),
      filter: "placement-group-name",
    },
  },
  foundFrom: { subnet: inPlaces, "security-group": inPlaces },
  inspect: (instances, context) =>
    locksOn(
      instances.filter(({ status }) => context.phase === "plan" && status !== "shutting-down"),
      context,
    ),
  mark,
  markedOnlyFor: "clusters",
  busy: ["shutting-down"],
  delete: {
    ...batched(ec2.action("TerminateInstances"), "force the termination, losing unflushed writes"),
    observe: observeDeletion,
  },
  goals: {
    stopped: {
      ...batched(ec2.action("StopInstances", "StopForKubernetes"), "force the stop, losing unflushed writes"),
      observe: observeStopping,
    },
    unlocked,
  },
});
