// The tags that a stack's resource has at this moment, where we have no kind for its type. The Tagging API lags, so it
// cannot show that a resource is not protected.
import { type Tags, unlessGone } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { eksClusterNames } from "../clusters/eks.ts";
import { tagsOf } from "../declaring/kind.ts";
import { ec2TagsOn } from "../declaring/tag-search.ts";
import { roleNamed } from "../identity/roles.ts";
import { eks } from "../services/eks.ts";
import { iam } from "../services/iam.ts";
import { tagsFromCloudControl } from "./registry.ts";

const listUserTags = iam.action("ListUserTags");
const describeAccessEntry = eks.action("DescribeAccessEntry").mayBeUnsupported();
const describeAddon = eks.action("DescribeAddon").mayBeUnsupported();
const listEksTags = eks.action("ListTagsForResource");

/** The usual types that no API can tag. The registry is asked about any other. */
const UNTAGGABLE =
  /^(Custom::|AWS::(CDK::Metadata|CloudFormation::(CustomResource|WaitCondition(Handle)?)|IAM::((Role|User|Group)?Policy|Group|UserToGroupAddition|AccessKey)|(SQS::Queue|SNS::Topic)(Inline)?Policy|S3::BucketPolicy|Lambda::(Permission|Version|Alias)|ApiGateway::(Method|Resource|Deployment)|KMS::Alias|SNS::Subscription|Logs::(LogStream|MetricFilter|SubscriptionFilter)|Route53::RecordSet(Group)?|AutoScaling::(LaunchConfiguration|LifecycleHook|ScalingPolicy|ScheduledAction|WarmPool))$)/;

/** Its id is its principal's ARN, which may be joined to its cluster's name. */
async function ofAccessEntry(id: string, context: AwsContext): Promise<Tags> {
  const parts = id.split("|");
  const principalArn = parts.find((part) => part.startsWith("arn:")) ?? id;
  const clusters = parts.length > 1 ? parts.filter((part) => part !== principalArn) : await eksClusterNames(context);
  const entries = await Promise.all(
    clusters.map((clusterName) => describeAccessEntry.send(context, { clusterName, principalArn }).catch(unlessGone)),
  );
  return Object.assign({}, ...entries.map((each) => each?.accessEntry?.tags));
}

/** Its id is `<cluster>|<name>`. */
async function ofAddon(id: string, context: AwsContext): Promise<Tags> {
  const [clusterName, addonName] = id.split("|");
  return (await describeAddon.send(context, { clusterName, addonName }).catch(unlessGone))?.addon?.tags ?? {};
}

/** Undefined if only the Tagging API may know. Throws if it may have tags that were not seen. */
export async function liveTagsOf(type: string, id: string, context: AwsContext): Promise<Tags | undefined> {
  if (UNTAGGABLE.test(type)) return {};
  if (type.startsWith("AWS::EKS::") && /^arn:[^:]*:eks:/.test(id))
    return (await listEksTags.send(context, { resourceArn: id }).catch(unlessGone))?.tags ?? {};
  if (type === "AWS::EKS::AccessEntry") return ofAccessEntry(id, context);
  if (type === "AWS::EKS::Addon" && id.includes("|")) return ofAddon(id, context);
  if (type === "AWS::IAM::User")
    return tagsOf(await listUserTags.list(context, { UserName: id }, (page) => page.Tags).catch(unlessGone));
  // The schemas of these two show no tags, although the role and the table have them.
  if (type === "AWS::IAM::ServiceLinkedRole") return tagsOf((await roleNamed(id, context))?.Tags);
  if (type === "AWS::DynamoDB::GlobalTable") return tagsFromCloudControl("AWS::DynamoDB::Table", id, context);
  if (!type.startsWith("AWS::EC2::") || id.startsWith("arn:")) return tagsFromCloudControl(type, id, context);
  // Routes, attachments and the like have made-up ids, and no tags.
  return /^[a-z-]+-[0-9a-f]{8,}$/.test(id) ? ((await ec2TagsOn([id], context)).get(id) ?? {}) : {};
}
