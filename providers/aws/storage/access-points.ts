// S3 refuses to delete a bucket that has an access point, but only once the bucket has been emptied.
import { type Address, type Fact, hasClass, messageOf, printable } from "../../../src/model/index.ts";
import { advisedCall } from "../api/cli.ts";
import type { AwsContext } from "../api/client.ts";
import { isOutOfService } from "../api/errors.ts";
import { s3 } from "../services/s3.ts";
import { unchecked } from "./sharing.ts";

const listAccessPoints = s3.action("ListAccessPoints").mayBeUnsupported();

/** An access point is how another application or team reads the bucket, so it is never deleted for the bucket's sake. */
export async function heldByAccessPoints(Bucket: string, address: Address, context: AwsContext): Promise<Fact[]> {
  const AccountId = context.client.account;
  try {
    const names = await listAccessPoints.list(context, { AccountId, Bucket }, (page) => page.names);
    return names.map((Name) => {
      const reason = printable(`it has the access point ${Name}, and S3 does not delete a bucket that has one`);
      const deletion = advisedCall(
        "s3control",
        "DeleteAccessPoint",
        { AccountId, Name },
        context.client.scopeIn(context.scope),
      );
      const remedy = `If nothing needs that access point, delete it with: ${deletion}`;
      return { type: "blocks", address, code: "access-point", reason, remedy, leaves: true };
    });
  } catch (error) {
    // A server that has no access points takes the call's path for the name of a bucket.
    if (hasClass(error, "gone")) return [];
    if (!hasClass(error, "forbidden") && !isOutOfService(error)) throw error;
    return [unchecked(address, `teardown cannot list its access points: ${messageOf(error)}`)];
  }
}
