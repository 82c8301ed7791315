// An instance has two protections, and either one makes EC2 refuse to terminate it.
import type { Instance } from "@aws-sdk/client-ec2";
import { command, type Fact, type Finding, messageOf, type Resource, unlessGone } from "../../../src/model/index.ts";
import { readyUnless } from "../../kit/index.ts";
import { awsCommand } from "../api/cli.ts";
import type { AwsContext } from "../api/client.ts";
import { AT_ONCE_MS, type AwsGoal } from "../api/service.ts";
import { madeUp } from "../declaring/ec2-listing.ts";
import { applyUnlocking, explainLock } from "../declaring/locks.ts";
import { ec2 } from "../services/ec2.ts";
import { managerOf } from "./managers.ts";

const describeAttribute = ec2.action("DescribeInstanceAttribute");
const modifyAttribute = ec2.action("ModifyInstanceAttribute", "KeepAndUnlock");

const TERMINATION = {
  Attribute: "disableApiTermination",
  field: "DisableApiTermination",
  reason: "it has termination protection",
} as const;
const STOP = { Attribute: "disableApiStop", field: "DisableApiStop", reason: "it has stop protection" } as const;

type Protection = typeof TERMINATION | typeof STOP;

// Up to this many, both reads of each instance fit in EC2's burst. Beyond it, the rarer one triples a plan's time.
const MOST_WITH_BOTH_READS = 40;

async function inForce(InstanceId: string, context: AwsContext, among = [TERMINATION, STOP]): Promise<Protection[]> {
  const answers = await Promise.all(
    among.map(({ Attribute }) => describeAttribute.send(context, { InstanceId, Attribute }).catch(unlessGone)),
  );
  return among.filter(({ field }, index) => answers[index]?.[field]?.Value);
}

function liftByHand({ field }: Protection, InstanceId: string, region: string): string[] {
  return awsCommand("ec2", "ModifyInstanceAttribute", { InstanceId, [field]: false }, region);
}

/** Each protection costs a read for each instance: EC2 has no list of them, and no filter. */
export function locksOn(instances: readonly Resource<Instance>[], context: AwsContext): Promise<Finding[]> {
  const isCrowd = instances.length > MOST_WITH_BOTH_READS && !context.options.unlock;
  const lockOn = async ({ id, raw }: Resource<Instance>): Promise<Finding> => {
    const canHaveBoth = raw.InstanceLifecycle !== "spot" && raw.RootDeviceType !== "instance-store";
    // EC2 enforces stop protection itself, and nothing is taken from an instance until it has gone. A manager may not.
    const readsBoth = canHaveBoth && (!isCrowd || managerOf(raw) !== undefined);
    const found = await inForce(id, context, readsBoth ? undefined : [TERMINATION]);
    const address = context.address("instance", id);
    return { about: id, facts: found.map(({ reason }): Fact => ({ type: "lock", address, reason })) };
  };
  return Promise.all(instances.map(lockOn));
}

export function explainProtection(error: unknown, action: string, instance: Resource, context: AwsContext): unknown {
  if (action === "StopInstances")
    return explainLock(
      error,
      STOP.reason,
      command(...liftByHand(STOP, instance.id, context.client.scopeIn(context.scope))),
    );
  const { reason } = messageOf(error).includes(STOP.Attribute) ? STOP : TERMINATION;
  return explainLock(error, reason, applyUnlocking(instance, context));
}

export const unlocked: AwsGoal<unknown> = {
  // Once it has terminated there is nothing to unlock, and EC2 refuses to try.
  observe: (instance) => readyUnless(["shutting-down"], instance),
  async act({ id }, context) {
    // EC2 changes one attribute in a call.
    for (const { field } of await inForce(id, context)) {
      await modifyAttribute.send(context, { InstanceId: id, [field]: { Value: false } });
    }
  },
  checkPermission: (_, { client }) =>
    client.dryRun(modifyAttribute, { InstanceId: madeUp("i"), DisableApiTermination: { Value: false } }),
  native: ({ id }, scope) => liftByHand(TERMINATION, id, scope),
  typicalMs: AT_ONCE_MS,
  provedByAct: true,
};
