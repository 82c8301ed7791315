import type { Image } from "@aws-sdk/client-ec2";
import {
  command,
  defineKind,
  type Fact,
  type Finding,
  hasClass,
  printable,
  type Resource,
  type Sighting,
} from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { unlessGone } from "../client/errors.ts";
import { addressesOf, together, uses } from "../facts.ts";
import { byIdCall, cli } from "../goals.ts";
import { launchedWith } from "../launch-needs.ts";
import { IMAGES } from "../listings.ts";
import { asBackup } from "../precious.ts";
import { basics, each, ec2Records } from "../records.ts";

export function snapshotIdsOf(image: Image): (string | undefined)[] {
  return (image.BlockDeviceMappings ?? []).map(({ Ebs }) => Ebs?.SnapshotId);
}

export function toImage(image: Image, context: AwsContext): Sighting<Image> {
  const own = basics("image", image.ImageId, image, context);
  if (image.State === "deregistered") return { id: own.id, gone: true };
  const owner = context.address("image", own.id);
  const snapshots = addressesOf(context, "snapshot", snapshotIdsOf(image));
  const reason = "a snapshot cannot go while an image is made of it";
  const facts: Fact[] = [
    ...uses(owner, snapshots, reason),
    ...snapshots.map((extra): Fact => ({ type: "extra", extra, owner, include: "snapshots", when: "after", reason })),
  ];
  // Lifting it can start a day's cooldown, which no run could wait out.
  if (image.DeregistrationProtection?.startsWith("enabled")) {
    const remedy = command(...cli("ec2", "DisableImageDeregistrationProtection", { ImageId: own.id }, context.scope));
    facts.push({ type: "blocks", address: owner, code: "locked", reason: "it has deregistration protection", remedy });
  }
  return { ...own, ...asBackup(own), name: image.Name, status: image.State, facts, raw: image };
}

async function sharedWith({ id, raw }: Resource<Image>, { client }: AwsContext): Promise<string[]> {
  if (raw.Public) return ["everyone"];
  const answer = await client
    .send("ec2", "DescribeImageAttribute", { ImageId: id, Attribute: "launchPermission" })
    .catch(unlessGone);
  return (answer?.LaunchPermissions ?? []).map(
    ({ UserId, OrganizationArn, OrganizationalUnitArn }) =>
      UserId ?? OrganizationArn ?? OrganizationalUnitArn ?? "everyone",
  );
}

/** What other accounts launch from an image cannot be seen from here, so a shared one goes only when it is named. */
async function sharingOf(image: Resource<Image>, context: AwsContext): Promise<Finding> {
  const address = context.address(image.kind, image.id);
  try {
    const others = await sharedWith(image, context);
    if (others.length === 0) return { about: image.id };
    const reason = printable(`it is shared with ${others.slice(0, 10).join(", ")}, who may launch instances from it`);
    const remedy = `Name ${address} as a target to delete it all the same, or --keep it.`;
    const facts: Fact[] = [
      { type: "blocks", address, code: "shared", reason, remedy, unlessNamed: true, leaves: true },
      { type: "warns", address, code: "shared", message: `Launches in other accounts may fail: ${reason}.` },
    ];
    return { about: image.id, facts };
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    const reason = `it may be shared with other accounts: ${error.message}`;
    const remedy = `Allow ec2:DescribeImageAttribute, or name ${address} as a target.`;
    return {
      about: image.id,
      facts: [{ type: "blocks", address, code: "unchecked", reason, remedy, unlessNamed: true, leaves: true }],
    };
  }
}

export const image = defineKind<AwsClient, Image>({
  name: "image",
  summary: "An AMI of this account",
  testedOn: "moto",
  ...ec2Records(IMAGES, each(toImage), "name"),
  inspect: (resources, context) =>
    together(launchedWith(resources, context), Promise.all(resources.map((each) => sharingOf(each, context)))),
  goals: { deleted: byIdCall("DeregisterImage", "ImageId", "ami") },
});
