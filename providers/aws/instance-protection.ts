// An instance has two protections, and either one makes EC2 refuse to terminate it.
import { command, type Fact, type Finding, messageOf, type Resource } from "../../src/model/index.ts";
import type { AwsContext } from "./client/client.ts";
import { unlessGone } from "./client/errors.ts";
import { AT_ONCE_MS, type AwsGoal, applyUnlocking, cli, explainLock, madeUp, unless } from "./goals.ts";

const TERMINATION = {
  Attribute: "disableApiTermination",
  field: "DisableApiTermination",
  reason: "it has termination protection",
} as const;
const STOP = { Attribute: "disableApiStop", field: "DisableApiStop", reason: "it has stop protection" } as const;

type Protection = typeof TERMINATION | typeof STOP;

// Up to this many, both reads of each instance fit in EC2's burst. Beyond it, the rarer one would triple a plan's time.
const MOST_WITH_BOTH_READS = 40;

async function inForce(InstanceId: string, context: AwsContext, among = [TERMINATION, STOP]): Promise<Protection[]> {
  const answers = await Promise.all(
    among.map(({ Attribute }) =>
      context.client.send("ec2", "DescribeInstanceAttribute", { InstanceId, Attribute }).catch(unlessGone),
    ),
  );
  return among.filter(({ field }, index) => answers[index]?.[field]?.Value);
}

function liftByHand({ field }: Protection, InstanceId: string, region: string): string[] {
  return cli("ec2", "ModifyInstanceAttribute", { InstanceId, [field]: false }, region);
}

/** Each protection costs a read for each instance. */
export function locksOn(instances: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  // EC2 enforces stop protection itself, but Auto Scaling pays no heed to it, and a check reads only its members.
  const readsBoth = instances.length <= MOST_WITH_BOTH_READS || context.options.unlock || context.phase !== "plan";
  const lockOn = async ({ id }: Resource): Promise<Finding> => {
    const found = await inForce(id, context, readsBoth ? undefined : [TERMINATION]);
    const address = context.address("instance", id);
    return { about: id, facts: found.map(({ reason }): Fact => ({ type: "lock", address, reason })) };
  };
  return Promise.all(instances.map(lockOn));
}

export function explainProtection(error: unknown, action: string, instance: Resource, context: AwsContext): unknown {
  if (action === "StopInstances")
    return explainLock(error, STOP.reason, command(...liftByHand(STOP, instance.id, context.scope)));
  const { reason } = messageOf(error).includes(STOP.Attribute) ? STOP : TERMINATION;
  return explainLock(error, reason, applyUnlocking(instance, context));
}

export const unlocked: AwsGoal<unknown> = {
  // Once it has terminated there is nothing to unlock, and EC2 refuses to try.
  observe: unless("shutting-down"),
  async act({ id }, context) {
    // EC2 changes one attribute in a call.
    for (const { field } of await inForce(id, context)) {
      await context.client.send("ec2", "ModifyInstanceAttribute", { InstanceId: id, [field]: { Value: false } });
    }
  },
  checkPermission: (_, { client }) =>
    client.dryRun("ModifyInstanceAttribute", { InstanceId: madeUp("i"), DisableApiTermination: { Value: false } }),
  native: ({ id }, scope) => liftByHand(TERMINATION, id, scope),
  typicalMs: AT_ONCE_MS,
  provedByAct: true,
};
