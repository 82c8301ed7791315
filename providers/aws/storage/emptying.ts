// Empties a bucket. Each batch is listed from the start, so nothing is remembered, and any run can carry on.
import type { ObjectIdentifier } from "@aws-sdk/client-s3";
import { type Cleared, unlessGone } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { s3 } from "../services/s3.ts";

const BATCH = 1000;
/** After so many, the engine reports the progress and checks the bucket again. */
const BATCHES_IN_A_ROUND = 10;

const [listVersions, listUploads] = [s3.action("ListObjectVersions"), s3.action("ListMultipartUploads")];
const [deleteObjects, deleteObject] = [s3.action("DeleteObjects"), s3.action("DeleteObject")];
const abortUpload = s3.action("AbortMultipartUpload");

/** Anyone may take the name of a deleted bucket, so each call says whose it must be. */
export function ownBucket(Bucket: string, { client }: AwsContext): { Bucket: string; ExpectedBucketOwner: string } {
  return { Bucket, ExpectedBucketOwner: client.account };
}

/** Keys are asked for in this encoding, since XML cannot carry them all. */
function decoded(key = "", encoding?: string): string {
  return encoding === "url" ? decodeURIComponent(key.replaceAll("+", " ")) : key;
}

/** A URL would resolve the dots in a key, and so name another object. */
function needsOwnCall({ Key = "" }: ObjectIdentifier): boolean {
  return /[^\t\n\r -\ufffd]/.test(Key) && !/(^|\/)\.\.?(\/|$)/.test(Key);
}

/** The first versions and delete markers. An object in a bucket without versioning has the version `null`. */
export async function firstVersions(
  name: string,
  MaxKeys: number,
  context: AwsContext,
): Promise<{ versions: ObjectIdentifier[]; hasMore: boolean }> {
  const page = await listVersions.send(context, { ...ownBucket(name, context), MaxKeys, EncodingType: "url" });
  const versions = [...(page.Versions ?? []), ...(page.DeleteMarkers ?? [])].map(({ Key, VersionId }) => ({
    Key: decoded(Key, page.EncodingType),
    VersionId,
  }));
  return { versions: versions.slice(0, MaxKeys), hasMore: page.IsTruncated === true || versions.length > MaxKeys };
}

async function deleteVersions(name: string, versions: ObjectIdentifier[], context: AwsContext): Promise<void> {
  const bucket = ownBucket(name, context);
  for (const version of versions.filter(needsOwnCall)) await deleteObject.send(context, { ...bucket, ...version });
  const Objects = versions.filter((version) => !needsOwnCall(version));
  if (Objects.length === 0) return;
  // The call succeeds as a whole, and gives each key's failure in its reply.
  const { Errors = [] } = await deleteObjects.send(context, { ...bucket, Delete: { Objects, Quiet: true } });
  const failure = Errors.find(({ Code = "" }) => !/^NoSuch(Key|Version)$/.test(Code));
  deleteObjects.failOn(failure && { Code: failure.Code, Message: `${failure.Key}: ${failure.Message}` });
}

/** One round. It resolves with nothing once the bucket is empty. */
export async function emptyBucket(name: string, context: AwsContext): Promise<Cleared | undefined> {
  const what = "object versions and uploads";
  let count = 0;
  for (let batch = 1; ; batch++) {
    const { versions, hasMore } = await firstVersions(name, BATCH, context);
    await deleteVersions(name, versions, context);
    count += versions.length;
    if (!hasMore || versions.length === 0) break;
    if (batch === BATCHES_IN_A_ROUND) return { count, what };
  }
  const bucket = ownBucket(name, context);
  const {
    Uploads = [],
    IsTruncated,
    EncodingType,
  } = await listUploads.send(context, { ...bucket, EncodingType: "url" });
  for (const { Key, UploadId } of Uploads)
    await abortUpload.send(context, { ...bucket, Key: decoded(Key, EncodingType), UploadId }).catch(unlessGone);
  return IsTruncated && Uploads.length > 0 ? { count: count + Uploads.length, what } : undefined;
}
