// Instances' records, and what holds for anything that is attached to one.
import type { Instance, SpotInstanceRequest } from "@aws-sdk/client-ec2";
import type { Address, Fact } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { ec2Listing, PAGE, WITH_MANAGED } from "../declaring/ec2-listing.ts";
import { ec2 } from "../services/ec2.ts";
import { managerOf } from "./managers.ts";

export const INSTANCES = ec2Listing(ec2.action("DescribeInstances"), {
  input: { ...PAGE, ...WITH_MANAGED },
  items: (page) => page.Reservations?.flatMap(({ Instances }) => Instances ?? []),
  id: (each) => each.InstanceId,
  prefix: "i",
  idFilter: "instance-id",
});

export const SPOT_REQUESTS = ec2Listing(ec2.action("DescribeSpotInstanceRequests"), {
  items: (page): SpotInstanceRequest[] | undefined => page.SpotInstanceRequests,
  id: (each) => each.SpotInstanceRequestId,
  prefix: "sir",
  idFilter: "spot-instance-request-id",
});

export function hasTerminated(instance: Instance | undefined): boolean {
  return instance?.State?.Name === "terminated";
}

/** A request that a group or fleet made is its maker's business, and is never read. */
export function ownRequestIdOf(instance: Instance): string | undefined {
  return managerOf(instance) ? undefined : instance.SpotInstanceRequestId;
}

/** A volume's or an interface's attachment. The instance is missing if no list showed it. */
export interface Attachment {
  readonly id: string;
  readonly InstanceId: string;
  readonly instance: Instance | undefined;
  /** Such attachments come and go by themselves. */
  readonly volatile?: true;
}

/** `fixedBecause` says why it can never be detached, if that is so. */
export function attachmentFacts(
  { InstanceId, instance, volatile }: Attachment,
  [link, device]: readonly [Address, Address],
  fixedBecause: string | undefined,
  context: AwsContext,
): Fact[] {
  const machine = context.address("instance", InstanceId);
  const inUseBy = hasTerminated(instance) || instance?.State?.Name === "stopped" ? undefined : machine;
  const facts: Fact[] = [
    {
      type: "link",
      link,
      end: machine,
      when: "after",
      volatile,
      reason: "terminating an instance detaches everything from it",
    },
    { type: "link", link, end: device, when: "before", inUseBy, reason: "it cannot be deleted while attached" },
  ];
  if (!fixedBecause || hasTerminated(instance)) return facts;
  const remedy = `Remove it from the targets, or name ${machine} as a target too if you mean to delete the instance.`;
  const hold = { code: "cannot-detach", reason: fixedBecause, remedy };
  return [...facts, { type: "blocks", address: link, heldBy: machine, unlessHolderGoes: true, ...hold }];
}
