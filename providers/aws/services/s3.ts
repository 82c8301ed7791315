import type * as S3 from "@aws-sdk/client-s3";
import type * as Control from "../api/s3-control.ts";
import { Service } from "../api/service.ts";

export const s3 = new Service<typeof S3 & typeof Control>({
  name: "s3api",
  title: "S3",
  iam: "s3",
  endpointKey: "s3",
  load: async () => ({ ...(await import("@aws-sdk/client-s3")), ...(await import("../api/s3-control.ts")) }),
  client: "S3Client",
  config: (hasEndpoint) => ({
    // Another server has no host name for each bucket.
    forcePathStyle: hasEndpoint,
    useArnRegion: false,
    disableS3ExpressSessionAuth: true,
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  }),
  permissions: {
    DeleteObjects: "DeleteObjectVersion",
    GetObjectLockConfiguration: "GetBucketObjectLockConfiguration",
    ListBuckets: "ListAllMyBuckets",
    ListMultipartUploads: "ListBucketMultipartUploads",
    ListObjectVersions: "ListBucketVersions",
  },
  paging: { request: "ContinuationToken", reply: "ContinuationToken" },
  // S3 takes 3,500 deletions a second under one prefix, and each key of a batch counts.
  limits: (action) => [
    action === "DeleteObjects"
      ? { name: "s3:batches", burst: 20, perSecond: 3.5 }
      : { name: "s3:requests", burst: 100, perSecond: 50 },
  ],
  classify: (code) => (code === "ObjectLockConfigurationNotFoundError" ? "gone" : undefined),
});
