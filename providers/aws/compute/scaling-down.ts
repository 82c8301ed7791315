// Deleting an Auto Scaling group. It is emptied first, since a forced deletion discards its lifecycle hooks.
import type { AutoScalingGroup } from "@aws-sdk/client-auto-scaling";
import { type Observation, type Resource, unlessGone } from "../../../src/model/index.ts";
import { moving, READY } from "../../kit/index.ts";
import { advisedCall } from "../api/cli.ts";
import type { AwsContext } from "../api/client.ts";
import type { Action, AwsGoal } from "../api/service.ts";
import { autoScaling } from "../services/auto-scaling.ts";

const deleteGroup = autoScaling.action("DeleteAutoScalingGroup");
const deleteWarmPool = autoScaling.action("DeleteWarmPool");
const putWarmPool = autoScaling.action("PutWarmPool");
const terminateMember = autoScaling.action("TerminateInstanceInAutoScalingGroup");
export const updateGroup = autoScaling.action("UpdateAutoScalingGroup");

interface Change {
  send(context: AwsContext): Promise<unknown>;
  native(region: string): string[];
}

function change<In extends object>(action: Action<In>, input: In): Change {
  return { send: (context) => action.send(context, input), native: (region) => action.cli(input, region) };
}

function warmPoolChanges({
  AutoScalingGroupName,
  WarmPoolConfiguration: pool,
  WarmPoolSize,
}: AutoScalingGroup): Change[] {
  if (!pool || pool.Status) return [];
  if (!WarmPoolSize) return [change(deleteWarmPool, { AutoScalingGroupName })];
  if (!pool.MinSize && pool.MaxGroupPreparedCapacity === 0 && !pool.InstanceReusePolicy?.ReuseOnScaleIn) return [];
  const empty = { MinSize: 0, MaxGroupPreparedCapacity: 0, InstanceReusePolicy: { ReuseOnScaleIn: false } };
  return [change(putWarmPool, { AutoScalingGroupName, ...empty })];
}

/** Scaling in passes over an instance that is protected from it or on standby. This call runs its hooks too. */
function passedOver({ Instances = [] }: AutoScalingGroup): Change[] {
  return Instances.filter(
    ({ LifecycleState: state, ProtectedFromScaleIn }) =>
      state === "Standby" || (ProtectedFromScaleIn && state === "InService"),
  ).map(({ InstanceId }) => {
    const { send, native } = change(terminateMember, {
      InstanceId,
      ShouldDecrementDesiredCapacity: false,
    });
    return { native, send: (context) => send(context).catch(unlessGone) };
  });
}

/** The calls that can be made now. With none, the group is waited for. */
function changesFor(group: AutoScalingGroup): Change[] {
  const { AutoScalingGroupName, MaxSize, DesiredCapacity, Instances = [], WarmPoolConfiguration } = group;
  const shrinking =
    MaxSize || DesiredCapacity
      ? [change(updateGroup, { AutoScalingGroupName, MinSize: 0, MaxSize: 0, DesiredCapacity: 0 })]
      : [];
  const isEmpty = Instances.length === 0 && !DesiredCapacity && !WarmPoolConfiguration;
  if (isEmpty) return [change(deleteGroup, { AutoScalingGroupName })];
  return [...warmPoolChanges(group), ...shrinking, ...passedOver(group)];
}

function observe({ raw, data }: Resource<AutoScalingGroup>): Observation {
  const { AutoScalingGroupName, Instances = [], SuspendedProcesses = [] } = raw;
  if (Instances.length > 0 && SuspendedProcesses.some(({ ProcessName }) => ProcessName === "Terminate")) {
    const input = { AutoScalingGroupName, ScalingProcesses: ["Terminate"] };
    const resume = advisedCall("autoscaling", "ResumeProcesses", input, String(data?.scope));
    const reason = "its Terminate process is suspended, so it cannot shut its instances down";
    return {
      state: "stuck",
      hold: { code: "scaling-suspended", reason, remedy: `Resume the process with: ${resume}` },
    };
  }
  if (changesFor(raw).length > 0) return READY;
  const hooked = Instances.find(({ LifecycleState }) => /:(Wait|Retained)$/.test(LifecycleState ?? ""));
  if (!hooked) return moving("its instances are terminating");
  const reason = `${hooked.InstanceId} is waiting for a lifecycle hook (${hooked.LifecycleState})`;
  const remedy = "Let the hook finish and run the same command again, or add --force to skip the hook.";
  return { state: "held", hold: { code: "lifecycle-hook", reason, remedy } };
}

export const windDown: AwsGoal<AutoScalingGroup> = {
  observe,
  async act({ raw }, context) {
    for (const { send } of changesFor(raw)) await send(context);
  },
  native: ({ raw }, region) => changesFor(raw)[0]?.native(region) ?? [],
  escalations: [
    {
      describe: "delete it by force, skipping its lifecycle hooks",
      applies: ({ status }) => status !== "deleting",
      act: deleteGroup.goal(({ id }) => ({ AutoScalingGroupName: id, ForceDelete: true })).act,
    },
  ],
  typicalMs: 10_000,
  // A hook's default timeout is an hour.
  patienceMs: 70 * 60_000,
};
