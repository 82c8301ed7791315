// S3 refuses to delete a bucket that has an access point, but only once the bucket has been emptied.
import { type Address, type Fact, hasClass, messageOf, printable, unlessGone } from "../../../src/model/index.ts";
import { advisedCall } from "../api/cli.ts";
import type { AwsContext } from "../api/client.ts";
import { isOutOfService } from "../api/errors.ts";
import { unchecked } from "../declaring/leaving.ts";
import { s3 } from "../services/s3.ts";

/** By partition, the one region that manages Multi-Region Access Points. The other partitions have none. */
const MULTI_REGION_HOME: Readonly<Record<string, string>> = { aws: "us-west-2" };

const listAccessPoints = s3.action("ListAccessPoints").mayBeUnsupported();
const listMultiRegion = s3.action("ListMultiRegionAccessPoints").mayBeUnsupported();

interface Holder {
  readonly what: string;
  /** The command that deletes it. */
  readonly deletion: string;
}

async function inItsRegion(Bucket: string, context: AwsContext): Promise<Holder[]> {
  const [AccountId, scope] = [context.client.account, context.client.scopeIn(context.scope)];
  const points = await listAccessPoints.list(context, { AccountId, Bucket }, (page) => page.accessPoints);
  return points.map(({ name: Name }) => ({
    what: `the access point ${Name}`,
    deletion: advisedCall("s3control", "DeleteAccessPoint", { AccountId, Name }, scope),
  }));
}

async function acrossRegions(bucket: string, context: AwsContext): Promise<Holder[]> {
  const { client } = context;
  const [AccountId, home] = [client.account, MULTI_REGION_HOME[client.partition]];
  if (!home) return [];
  const points = await context.once("Multi-Region Access Points", () =>
    listMultiRegion.list({ client: client.inRegion(home) }, { AccountId }, (page) => page.accessPoints),
  );
  return points
    .filter(({ buckets }) => buckets.includes(bucket))
    .map(({ name: Name }) => ({
      what: `the Multi-Region Access Point ${Name}`,
      deletion: advisedCall(
        "s3control",
        "DeleteMultiRegionAccessPoint",
        { AccountId, Details: { Name } },
        client.scopeIn(home),
      ),
    }));
}

async function factsOf(search: Promise<Holder[]>, address: Address): Promise<Fact[]> {
  try {
    // A server that has no access points takes the call's path for the name of a bucket.
    return ((await search.catch(unlessGone)) ?? []).map(({ what, deletion }) => {
      const reason = printable(`it has ${what}, and S3 does not delete a bucket that has one`);
      const remedy = `If nothing needs that access point, delete it with: ${deletion}`;
      return { type: "blocks", address, code: "access-point", reason, remedy, leaves: true };
    });
  } catch (error) {
    if (!hasClass(error, "forbidden") && !isOutOfService(error)) throw error;
    return [unchecked(address, `teardown cannot list its access points: ${messageOf(error)}`)];
  }
}

/** An access point is how another application or team reads the bucket, so it is never deleted for the bucket's sake. */
export async function heldByAccessPoints(bucket: string, address: Address, context: AwsContext): Promise<Fact[]> {
  return (
    await Promise.all([inItsRegion, acrossRegions].map((find) => factsOf(find(bucket, context), address)))
  ).flat();
}
