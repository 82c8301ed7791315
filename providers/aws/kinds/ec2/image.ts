import type { Image } from "@aws-sdk/client-ec2";
import type { Address, Fact } from "../../../../src/model/index.ts";
import { uses } from "../../../kit/index.ts";
import { advisedCall } from "../../api/cli.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing, PAGE } from "../../declaring/ec2-listing.ts";
import { tagsOf } from "../../declaring/kind.ts";
import { ec2 } from "../../services/ec2.ts";
import { asBackup } from "../../storage/precious.ts";
import { type Sharing, sharingOf } from "../../storage/sharing.ts";

const MADE_OF = "a snapshot cannot be deleted while an image uses it";
const describeAttribute = ec2.action("DescribeImageAttribute");

const IMAGES = ec2Listing(ec2.action("DescribeImages"), {
  input: { ...PAGE, Owners: ["self"], IncludeDisabled: true },
  ofAnyOwner: { IncludeDisabled: true },
  items: (page) => page.Images,
  id: (each) => each.ImageId,
  prefix: "ami",
  idFilter: "image-id",
  nameFilter: "name",
});

const SHARING: Sharing<Image> = {
  action: describeAttribute,
  use: "launch instances from it",
  async holders({ id: ImageId, raw }, context) {
    if (raw.Public) return [undefined];
    const { LaunchPermissions = [] } = await describeAttribute.send(context, {
      ImageId,
      Attribute: "launchPermission",
    });
    return LaunchPermissions.map((each) => each.UserId ?? each.OrganizationArn ?? each.OrganizationalUnitArn);
  },
};

/** Lifting it can start a day's cooldown, which no run could wait out. */
function protection(
  { DeregistrationProtection, ImageId }: Image,
  address: Address,
  scope: string,
  now: number,
): Fact[] {
  const until = /^disabled.(?:until|after)\W*(.+)$/.exec(DeregistrationProtection ?? "")?.[1];
  if (until && !(Date.parse(until) <= now)) {
    const reason = `its deregistration protection has been lifted, but holds until ${until}`;
    return [
      {
        type: "blocks",
        address,
        code: "locked",
        reason,
        remedy: "Run the same command again after that time.",
        leaves: true,
      },
    ];
  }
  if (!DeregistrationProtection?.startsWith("enabled")) return [];
  const remedy = advisedCall("ec2", "DisableImageDeregistrationProtection", { ImageId }, scope);
  return [{ type: "blocks", address, code: "locked", reason: "it has deregistration protection", remedy }];
}

export const image = ec2Kind(IMAGES, {
  name: "image",
  summary: "An AMI of this account",
  testedOn: "moto",
  terraform: ["aws_ami", "aws_ami_copy", "aws_ami_from_instance"],
  gone: ({ State }) => State === "deregistered",
  createdAt: ({ CreationDate }) => CreationDate,
  describe: (raw, self, { scope, client, cloudTime }) => ({
    ...asBackup(tagsOf(raw.Tags)),
    name: raw.Name,
    status: raw.State,
    facts: protection(raw, self, client.scopeIn(scope), cloudTime()),
  }),
  refs: {
    snapshot: {
      ids: (raw) => raw.BlockDeviceMappings?.map(({ Ebs }) => Ebs?.SnapshotId),
      facts: (owner, extra) => [
        ...uses(owner, extra, MADE_OF),
        { type: "extra", extra, owner, include: "snapshots", when: "after", reason: MADE_OF },
      ],
    },
  },
  inspect: (images, context) => sharingOf(images, SHARING, context),
  delete: byId(ec2.action("DeregisterImage"), "ImageId", "ami"),
});
