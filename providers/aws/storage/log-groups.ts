import type { LogGroup } from "@aws-sdk/client-cloudwatch-logs";
import type { AwsContext } from "../api/client.ts";
import { logs } from "../services/logs.ts";

const describeGroups = logs.action("DescribeLogGroups");

export const AFTER_ITS_WRITER =
  "a resource that still writes to the log group would create it again, or lose its last logs";

export function listLogGroups(context: AwsContext, logGroupNamePrefix?: string): Promise<LogGroup[]> {
  return context.once(`log groups from ${logGroupNamePrefix}`, () =>
    describeGroups.list(context, { logGroupNamePrefix }, (page) => page.logGroups),
  );
}
