import type { Instance } from "@aws-sdk/client-ec2";
import type { Address, Fact } from "../../src/model/index.ts";
import type { AwsContext } from "./client/client.ts";

export function hasTerminated(instance: Instance | undefined): boolean {
  return instance?.State?.Name === "terminated";
}

interface Attached {
  readonly link: Address;
  readonly device: Address;
  readonly instanceId: string;
  readonly instance: Instance | undefined;
  /** Why it can never be detached, if that is so. */
  readonly fixedBecause: string | undefined;
}

/** What holds for the attachment of a volume and of an interface alike. */
export function attachmentFacts(attached: Attached, context: AwsContext): Fact[] {
  const { link, device, instance, fixedBecause } = attached;
  const machine = context.address("instance", attached.instanceId);
  const inUseBy = hasTerminated(instance) || instance?.State?.Name === "stopped" ? undefined : machine;
  const facts: Fact[] = [
    { type: "link", link, end: machine, when: "after", reason: "terminating an instance detaches all that it has" },
    { type: "link", link, end: device, when: "before", inUseBy, reason: "it cannot be deleted while attached" },
  ];
  if (!fixedBecause || hasTerminated(instance)) return facts;
  const hold = {
    code: "cannot-detach",
    reason: fixedBecause,
    remedy: `leave it out, or name ${machine} too if the instance is meant to go`,
  };
  return [...facts, { type: "blocks", address: link, heldBy: machine, unlessHolderGoes: true, ...hold }];
}
