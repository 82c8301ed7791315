import type * as sdk from "@aws-sdk/client-s3";
import { ApiError, NotFound } from "../errors.ts";
import { pageOf, tagList, tagsFrom } from "../listing.ts";
import { MAX_KEYS, Objects } from "../objects.ts";
import { type PlainRecord, rowsFor, type ServiceTable } from "../plain/kind.ts";
import type { AccessPoints } from "../protocols/s3.ts";
import type { Region } from "../region.ts";

type ControlCall = (
  input: { Bucket?: string },
  options: never,
  callback: (error: never, output?: AccessPoints) => void,
) => void;

/** S3 Control's calls are signed for S3 too. */
interface Control {
  listAccessPoints: ControlCall;
  listMultiRegionAccessPoints: ControlCall;
}

const row = rowsFor<sdk.S3 & Control>();

const BUCKET = {
  /** How many keys it starts with. They are `object-0000000` and so on. */
  objects: 0,
  /** More keys, by name. */
  keys: [] as string[],
  /** How many versions each has. More than one makes it versioned, as do delete markers and Object Lock. */
  versions: 1,
  versioned: false,
  /** How many of the keys are hidden by a delete marker. */
  deleteMarkers: 0,
  /** How many multipart uploads are unfinished. */
  uploads: 0,
  objectLock: false,
  /** How many of the keys Object Lock holds. */
  lockedObjects: 0,
  /** How many of the keys fail once, inside a 200, when they are deleted. */
  flakyObjects: 0,
  mfaDelete: false,
  /** By name. */
  accessPoints: [] as string[],
  multiRegionAccessPoints: [] as string[],
  contents: new Objects(),
};

type Bucket = PlainRecord<typeof BUCKET>;

const keyAt = (at: number): string => `object-${String(at).padStart(7, "0")}`;
const bucketsIn = (region: Region): Bucket[] => region.tableFor<Bucket>("bucket").all();
/** A bucket's name is unique among all regions. */
const homeOf = (region: Region, name: unknown): Region | undefined =>
  region.everywhere().find((each) => each.tableFor("bucket").get(String(name)));
const absent = (code: string, what: string): NotFound => new NotFound(code, `The ${what} does not exist`, 404);

function fill(bucket: Bucket): Partial<Bucket> {
  const objectLock = bucket.objectLock || bucket.lockedObjects > 0;
  const versioned =
    bucket.versioned || bucket.versions > 1 || bucket.deleteMarkers > 0 || objectLock || bucket.mfaDelete;
  const contents = new Objects();
  for (let at = 0; at < bucket.objects; at++) {
    for (let made = 0; made < bucket.versions; made++)
      contents.put(keyAt(at), versioned, { isLocked: at < bucket.lockedObjects });
    if (at < bucket.deleteMarkers) contents.put(keyAt(at), versioned, { isMarker: true });
    if (at < bucket.flakyObjects) contents.failures.set(keyAt(at), 1);
  }
  for (const key of bucket.keys) contents.put(key, versioned);
  contents.uploads = Array.from({ length: bucket.uploads }, (_, at) => ({ Key: keyAt(at), id: `upload-${at}` }));
  return { objectLock, versioned, contents };
}

const kinds = [
  row({
    kind: "bucket",
    arnPrefix: "arn:aws:s3:::",
    idParameters: ["Bucket"],
    notFound: ["NoSuchBucket", "The specified bucket does not exist", 404],
    taken: ["BucketAlreadyOwnedByYou", "Your previous request to create the named bucket succeeded.", 409],
    fields: BUCKET,
    onAdd: (bucket, { table }) => table.update(bucket, fill(bucket)),
    guard({ region, table }, { Bucket, ExpectedBucketOwner }, action) {
      const home = homeOf(region, Bucket);
      if (!home || action === "GetBucketLocation") return;
      if (home !== region) {
        const message = "The bucket you are attempting to access must be addressed using the specified endpoint.";
        throw new ApiError("PermanentRedirect", message, 301, { "x-amz-bucket-region": home.name });
      }
      if (ExpectedBucketOwner && ExpectedBucketOwner !== table.need(String(Bucket)).ownerId)
        throw new ApiError("AccessDenied", "Access Denied", 403);
    },
    delete: {
      action: "DeleteBucket",
      refusals: [
        {
          when: ({ contents }) => contents.count > 0,
          error: ["BucketNotEmpty", "The bucket you tried to delete is not empty", 409],
        },
        {
          when: (bucket) => bucket.accessPoints.length + bucket.multiRegionAccessPoints.length > 0,
          error: ["BucketHasAccessPointsAttached", "Bucket has access points attached and cannot be deleted.", 400],
        },
      ],
    },
    calls: {
      ListBuckets({ region }, { BucketRegion, Prefix = "", ContinuationToken: token, MaxBuckets: size }, distortion) {
        const wanted = region
          .everywhere()
          .filter(({ name }) => name === (BucketRegion ?? name))
          .flatMap((home) => bucketsIn(home).map((bucket) => ({ ...bucket, home: home.name })))
          .filter(({ id, ownerId }) => id.startsWith(Prefix) && ownerId === region.account);
        const { rows, next } = pageOf(
          region,
          wanted,
          { token, size, byId: true, invalid: "InvalidArgument" },
          distortion,
        );
        // Only a request with a parameter is told the regions.
        const isPlain = !(BucketRegion || Prefix || token || size);
        const Buckets = rows.map(({ id, arn, createdAt, home }) => ({
          Name: id,
          BucketArn: arn,
          CreationDate: new Date(createdAt),
          BucketRegion: isPlain ? undefined : home,
        }));
        return { Buckets, ContinuationToken: next };
      },
      CreateBucket: (buckets, { Bucket: name, ObjectLockEnabledForBucket: objectLock }) => ({
        Location: `/${buckets.add({ name, objectLock }).id}`,
      }),
      HeadBucket: (buckets, input) => ({ BucketArn: buckets.named(input).arn, BucketRegion: buckets.region.name }),
      GetBucketLocation({ region, table }, { Bucket = "" }) {
        const home = homeOf(region, Bucket);
        if (!home) throw table.missing(Bucket);
        return {
          LocationConstraint: home.name === "us-east-1" ? undefined : (home.name as sdk.BucketLocationConstraint),
        };
      },
      GetBucketTagging(buckets, input) {
        const TagSet = tagList(buckets.named(input));
        if (TagSet.length === 0) throw absent("NoSuchTagSet", "TagSet");
        return { TagSet };
      },
      // It replaces every tag.
      PutBucketTagging: (buckets, input) =>
        buckets.change(input, (bucket) => {
          const tags = tagsFrom(input.Tagging?.TagSet);
          if (Object.keys(bucket.tags).some((key) => key.startsWith("aws:") && !Object.hasOwn(tags, key)))
            throw new ApiError("InvalidTag", "System tags cannot be removed by requester");
          return { tags };
        }),
      DeleteBucketTagging: (buckets, input) => buckets.change(input, () => ({ tags: {} })),
      ListAccessPoints(buckets, input) {
        const { id: bucket, accessPoints } = buckets.named(input);
        return { points: accessPoints.map((name) => ({ name, bucket })) };
      },
      ListMultiRegionAccessPoints: ({ region }) => ({
        points: region
          .everywhere()
          .flatMap(bucketsIn)
          .flatMap(({ id: bucket, multiRegionAccessPoints }) =>
            multiRegionAccessPoints.map((name) => ({ name, bucket })),
          ),
      }),
      GetBucketVersioning(buckets, input) {
        const { versioned, mfaDelete } = buckets.named(input);
        return { Status: versioned ? "Enabled" : undefined, MFADelete: mfaDelete ? "Enabled" : undefined };
      },
      PutBucketVersioning: (buckets, input) =>
        buckets.change(input, () => ({ versioned: input.VersioningConfiguration?.Status === "Enabled" })),
      GetObjectLockConfiguration(buckets, input) {
        if (!buckets.named(input).objectLock)
          throw absent("ObjectLockConfigurationNotFoundError", "Object Lock configuration");
        return { ObjectLockConfiguration: { ObjectLockEnabled: "Enabled" } };
      },
      PutObject(buckets, input) {
        const { contents, versioned } = buckets.named(input);
        const id = contents.put(input.Key ?? "", versioned, { isLocked: input.ObjectLockLegalHoldStatus === "ON" });
        return { VersionId: versioned ? id : undefined };
      },
      ListObjectVersions: (buckets, input) => buckets.named(input).contents.listVersions(input),
      ListObjectsV2: (buckets, input) => buckets.named(input).contents.listCurrent(input),
      ListMultipartUploads: (buckets, input) => buckets.named(input).contents.listUploads(input),
      AbortMultipartUpload(buckets, input) {
        const { contents } = buckets.named(input);
        const others = contents.uploads.filter(({ Key, id }) => Key !== input.Key || id !== input.UploadId);
        if (others.length === contents.uploads.length) throw absent("NoSuchUpload", "specified upload");
        contents.uploads = others;
        return {};
      },
      // Each key's failure comes inside a 200.
      DeleteObjects(buckets, input) {
        const { contents, versioned, mfaDelete } = buckets.named(input);
        const { Objects: doomed = [], Quiet } = input.Delete ?? {};
        if (doomed.length === 0 || doomed.length > MAX_KEYS)
          throw new ApiError("MalformedXML", "The XML you provided did not validate against our published schema");
        if (mfaDelete && !input.MFA && doomed.some(({ VersionId }) => VersionId))
          throw new ApiError("AccessDenied", "Mfa Authentication must be used for this request", 403);
        const failures = doomed.map((object) => contents.delete(object, versioned));
        return {
          Deleted: Quiet ? [] : doomed.filter((_, at) => !failures[at]),
          Errors: failures.filter((failure) => failure !== undefined),
        };
      },
    },
  }),
];

export const s3: ServiceTable = {
  sdk: "s3",
  protocol: "s3",
  knownAs: "s3",
  globalActions: { ListMultiRegionAccessPoints: "us-west-2" },
  kinds,
};
