// Deleting an Auto Scaling group. It is emptied first, since a forced deletion discards its lifecycle hooks.
import type { AutoScalingGroup } from "@aws-sdk/client-auto-scaling";
import { command, type Observation, type Resource } from "../../src/model/index.ts";
import type { Action, Input } from "./client/actions.ts";
import type { AwsClient } from "./client/client.ts";
import { unlessGone } from "./client/errors.ts";
import { type AwsGoal, byCall, cli, moving, READY } from "./goals.ts";

interface Change {
  send(client: AwsClient): Promise<unknown>;
  native(region: string): string[];
}

function change<A extends Action<"autoscaling">>(action: A, input: Input<"autoscaling", A>): Change {
  return {
    send: (client) => client.send("autoscaling", action, input),
    native: (region) => cli("autoscaling", action, input, region),
  };
}

function warmPoolChanges({
  AutoScalingGroupName,
  WarmPoolConfiguration: pool,
  WarmPoolSize,
}: AutoScalingGroup): Change[] {
  if (!pool || pool.Status) return [];
  if (!WarmPoolSize) return [change("DeleteWarmPool", { AutoScalingGroupName })];
  if (!pool.MinSize && pool.MaxGroupPreparedCapacity === 0 && !pool.InstanceReusePolicy?.ReuseOnScaleIn) return [];
  const empty = { MinSize: 0, MaxGroupPreparedCapacity: 0, InstanceReusePolicy: { ReuseOnScaleIn: false } };
  return [change("PutWarmPool", { AutoScalingGroupName, ...empty })];
}

/** Scaling in passes over an instance that is protected from it or on standby. This call runs its hooks too. */
function passedOver({ Instances = [] }: AutoScalingGroup): Change[] {
  return Instances.filter(
    ({ LifecycleState: state, ProtectedFromScaleIn }) =>
      state === "Standby" || (ProtectedFromScaleIn && state === "InService"),
  ).map(({ InstanceId }) => {
    const { send, native } = change("TerminateInstanceInAutoScalingGroup", {
      InstanceId,
      ShouldDecrementDesiredCapacity: false,
    });
    return { native, send: (client) => send(client).catch(unlessGone) };
  });
}

/** The calls that can be made now. With none, the group is waited for. */
function changesFor(group: AutoScalingGroup): Change[] {
  const { AutoScalingGroupName, MaxSize, DesiredCapacity, Instances = [], WarmPoolConfiguration } = group;
  const shrinking =
    MaxSize || DesiredCapacity
      ? [change("UpdateAutoScalingGroup", { AutoScalingGroupName, MinSize: 0, MaxSize: 0, DesiredCapacity: 0 })]
      : [];
  const isEmpty = Instances.length === 0 && !DesiredCapacity && !WarmPoolConfiguration;
  if (isEmpty) return [change("DeleteAutoScalingGroup", { AutoScalingGroupName })];
  return [...warmPoolChanges(group), ...shrinking, ...passedOver(group)];
}

function observe({ status, raw }: Resource<AutoScalingGroup>): Observation {
  if (status === "deleting") return moving(status);
  const { AutoScalingGroupName, AutoScalingGroupARN = "", Instances = [], SuspendedProcesses = [] } = raw;
  if (Instances.length > 0 && SuspendedProcesses.some(({ ProcessName }) => ProcessName === "Terminate")) {
    const input = { AutoScalingGroupName, ScalingProcesses: ["Terminate"] };
    const resume = cli("autoscaling", "ResumeProcesses", input, AutoScalingGroupARN.split(":")[3] ?? "");
    const reason = "its Terminate process is suspended, so it cannot shut its instances down";
    return {
      state: "stuck",
      hold: { code: "scaling-suspended", reason, remedy: `resume it with: ${command(...resume)}` },
    };
  }
  if (changesFor(raw).length > 0) return READY;
  const hooked = Instances.find(({ LifecycleState }) => /:(Wait|Retained)$/.test(LifecycleState ?? ""));
  if (!hooked) return moving("its instances are terminating");
  const reason = `${hooked.InstanceId} is waiting for a lifecycle hook (${hooked.LifecycleState})`;
  const remedy = "let the hook finish and run this again, or add --force to skip whatever the hook does";
  return { state: "held", hold: { code: "lifecycle-hook", reason, remedy } };
}

export const windDown: AwsGoal<AutoScalingGroup> = {
  observe,
  async act({ raw }, { client }) {
    for (const { send } of changesFor(raw)) await send(client);
  },
  native: ({ raw }, region) => changesFor(raw)[0]?.native(region) ?? [],
  escalations: [
    {
      describe: "delete it by force, skipping its lifecycle hooks",
      applies: ({ status }) => status !== "deleting",
      act: byCall<AutoScalingGroup, "autoscaling", "DeleteAutoScalingGroup">(
        "autoscaling",
        "DeleteAutoScalingGroup",
        ({ id }) => ({
          AutoScalingGroupName: id,
          ForceDelete: true,
        }),
      ).act,
    },
  ],
  typicalMs: 10_000,
  // A hook's default timeout is an hour.
  patienceMs: 70 * 60_000,
};
