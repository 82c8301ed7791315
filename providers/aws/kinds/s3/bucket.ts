import type { Bucket } from "@aws-sdk/client-s3";
import {
  CloudError,
  type Fact,
  type Finding,
  type Hold,
  InputError,
  printable,
  type Resource,
  type ResourceRef,
  type Tags,
  unlessGone,
} from "../../../../src/model/index.ts";
import { asData, UNCOPIED_STORE, withoutCopy } from "../../../common/stores.ts";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { awsKind, idsOf, tagsOf } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { s3 } from "../../services/s3.ts";
import { heldByAccessPoints } from "../../storage/access-points.ts";
import { emptyBucket, firstVersions, ownBucket } from "../../storage/emptying.ts";

const [listBuckets, getLocation] = [s3.action("ListBuckets"), s3.action("GetBucketLocation")];
const [getTagging, getVersioning] = [s3.action("GetBucketTagging"), s3.action("GetBucketVersioning")];
const getObjectLock = s3.action("GetObjectLockConfiguration");
const deleteBucket = s3.action("DeleteBucket");

/** The account's buckets in every region. */
function listed(context: AwsContext): Promise<Bucket[]> {
  return context.once("buckets anywhere", () =>
    listBuckets.list(context, { MaxBuckets: 10_000 }, (page) => page.Buckets),
  );
}

/** AWS gives each one's region in the list. Other servers must be asked. */
function located(buckets: readonly Bucket[], context: AwsContext): Promise<Bucket[]> {
  return eachThatExists(buckets, async (bucket) => {
    if (bucket.BucketRegion) return bucket;
    const { LocationConstraint } = await getLocation.send(context, ownBucket(bucket.Name ?? "", context));
    return { ...bucket, BucketRegion: LocationConstraint || "us-east-1" };
  });
}

async function byIds(refs: readonly ResourceRef[], context: AwsContext): Promise<Bucket[]> {
  const wanted = new Set(idsOf(refs));
  const named = (await listed(context)).filter(({ Name = "" }) => wanted.has(Name));
  const buckets = await located(named, context);
  const stray = buckets.find(({ BucketRegion }) => BucketRegion !== context.scope);
  // A bucket's ARN names no region, and "not found" in the wrong one would pass for success.
  if (stray && !refs.some(({ id, planned }) => id === stray.Name && planned)) {
    const { Name, BucketRegion } = stray;
    const message = `The bucket ${Name} is in ${BucketRegion}, not in ${context.scope}. Write aws@${BucketRegion}:bucket/${Name}.`;
    throw new InputError("wrong-region", printable(message));
  }
  return buckets.filter(({ BucketRegion }) => BucketRegion === context.scope);
}

async function readTags({ Name = "" }: Bucket, context: AwsContext): Promise<Tags> {
  try {
    return tagsOf((await getTagging.send(context, ownBucket(Name, context))).TagSet);
  } catch (error) {
    if (error instanceof CloudError && error.code === "NoSuchTagSet") return {};
    throw error;
  }
}

const BUCKETS = taggedListing<Bucket>("buckets", {
  id: ({ Name = "" }) => Name,
  all: async (context) =>
    (await located(await listed(context), context)).filter(({ BucketRegion }) => BucketRegion === context.scope),
  byIds,
  arn: ({ Name }, { client }) => `arn:${client.partition}:s3:::${Name}`,
  readTags,
});

const OBJECT_LOCK: Hold = {
  code: "object-lock",
  reason: "it has Object Lock and is not empty, so some of its objects may be under retention or a legal hold",
  remedy:
    "No flag overrides that. Empty the bucket yourself once the retention and holds have ended, or pass --keep for it.",
};
const MFA_DELETE: Hold = {
  code: "mfa-delete",
  reason: "it has MFA delete and is not empty, so only the account's root user can delete its versions",
  remedy: "Have the root user turn MFA delete off, or pass --keep for the bucket.",
};

/** These are found before the first object goes, so that no bucket is left half emptied. */
async function safeguardsOf({ kind, id }: Resource, context: AwsContext): Promise<Finding> {
  const address = context.address(kind, id);
  const [accessPoints, lock, versioning] = await Promise.all([
    heldByAccessPoints(id, address, context),
    getObjectLock.send(context, ownBucket(id, context)).catch(unlessGone),
    getVersioning.send(context, ownBucket(id, context)),
  ]);
  const holds = [
    ...(lock?.ObjectLockConfiguration?.ObjectLockEnabled === "Enabled" ? [OBJECT_LOCK] : []),
    ...(versioning.MFADelete === "Enabled" ? [MFA_DELETE] : []),
  ];
  const isHeld = holds.length > 0 && (await firstVersions(id, 1, context)).versions.length > 0;
  const safeguards = isHeld ? holds.map((hold): Fact => ({ type: "blocks", address, ...hold })) : [];
  return { about: id, facts: [...safeguards, ...accessPoints] };
}

export const bucket = awsKind<Bucket, Tagged<Bucket>>(s3, BUCKETS, {
  name: "bucket",
  summary: "An S3 bucket, with every version of its objects",
  testedOn: "moto",
  ...UNCOPIED_STORE,
  selectedBy: ["tag"],
  idInArn: /^([^/:]+)$/,
  terraform: ["aws_s3_bucket"],
  terraformParts: [[/^aws_s3_(bucket_\w+|object)$/, "bucket"]],
  whyNoSuchId: (id) => (/^[\w.-]{3,255}$/.test(id) ? undefined : "a bucket is named alone, without s3:// or a key"),
  createdAt: ({ CreationDate }) => CreationDate,
  describe: ({ Name, CreationDate, tags }, self, context) => ({
    uid: CreationDate?.toISOString(),
    name: Name,
    tags,
    ...asData("it is a bucket"),
    facts: withoutCopy(self, context),
  }),
  inspect: (buckets, context) => eachThatExists(buckets, (each) => safeguardsOf(each, context)),
  delete: {
    ...deleteBucket.goal(({ id }) => ({ Bucket: id })),
    clear: ({ id }, context) => emptyBucket(id, context).catch(unlessGone),
    act: async ({ id }, context) => void (await deleteBucket.send(context, ownBucket(id, context))),
  },
});
