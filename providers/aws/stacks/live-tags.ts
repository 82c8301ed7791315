// The tags that a stack's resource has at this moment, where we have no kind for its type. The Tagging API lags, so it
// cannot show that a resource is not protected.
import { type Tags, unlessGone } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import { eksClusterNames } from "../clusters/eks.ts";
import { type TagList, tagsOf } from "../declaring/kind.ts";
import { ec2TagsOn } from "../declaring/tag-search.ts";
import { cloudControl } from "../services/cloud-control.ts";
import { cloudFormation } from "../services/cloudformation.ts";
import { eks } from "../services/eks.ts";
import { iam } from "../services/iam.ts";

const listUserTags = iam.action("ListUserTags");
const describeAccessEntry = eks.action("DescribeAccessEntry").mayBeUnsupported();
const describeType = cloudFormation.action("DescribeType").mayBeUnsupported();
const getResource = cloudControl.action("GetResource").mayBeUnsupported();

/** The types of the usual clusters' stacks that cannot have tags. The registry is asked about any other. */
const UNTAGGABLE =
  /^(Custom::|AWS::(CDK::Metadata|CloudFormation::(CustomResource|WaitCondition(Handle)?)|IAM::((Role|User|Group)?Policy|Group|UserToGroupAddition|AccessKey)|(SQS::Queue|SNS::Topic)(Inline)?Policy|S3::BucketPolicy|Lambda::Permission|Route53::RecordSet(Group)?|AutoScaling::(LaunchConfiguration|LifecycleHook|ScalingPolicy|ScheduledAction|WarmPool))$)/;

interface TypeSchema {
  readonly properties?: Readonly<Record<string, unknown>>;
  readonly tagging?: { readonly tagProperty?: string };
}

/** A type's schema does not change during a run. */
const schemas = new WeakMap<AwsClient, Map<string, TypeSchema | undefined>>();

async function schemaOf(TypeName: string, context: AwsContext): Promise<TypeSchema | undefined> {
  const known = schemas.get(context.client) ?? new Map<string, TypeSchema | undefined>();
  schemas.set(context.client, known);
  if (!known.has(TypeName)) {
    const { Schema } = await context.once(TypeName, () => describeType.send(context, { Type: "RESOURCE", TypeName }));
    known.set(TypeName, Schema ? JSON.parse(Schema) : undefined);
  }
  return known.get(TypeName);
}

/** Older schemas do not say which property has the tags, and some name one that they lack. */
function pathToTags({ tagging, properties = {} }: TypeSchema): string[] | undefined {
  const stated = tagging?.tagProperty?.split("/").slice(2) ?? [];
  if (Object.hasOwn(properties, stated[0] ?? "")) return stated;
  const name =
    "Tags" in properties ? "Tags" : Object.keys(properties).find((each) => /^(?!Propagate)\w+Tags$/.test(each));
  return name ? [name] : undefined;
}

async function fromCloudControl(TypeName: string, Identifier: string, context: AwsContext): Promise<Tags | undefined> {
  const path = pathToTags((await schemaOf(TypeName, context)) ?? {});
  if (!path) return undefined;
  const answer = await getResource.send(context, { TypeName, Identifier }).catch(unlessGone);
  const properties = answer?.ResourceDescription?.Properties;
  if (!properties) return undefined;
  const tags: TagList | Tags = path.reduce((value, name) => value?.[name], JSON.parse(properties)) ?? {};
  return Array.isArray(tags) ? tagsOf(tags) : (tags as Tags);
}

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

/** Undefined if only the Tagging API may know. Throws if a read that would show them fails. */
export async function liveTagsOf(type: string, id: string, context: AwsContext): Promise<Tags | undefined> {
  if (UNTAGGABLE.test(type)) return {};
  if (type === "AWS::EKS::AccessEntry") return ofAccessEntry(id, context);
  if (type === "AWS::IAM::User")
    return tagsOf(await listUserTags.list(context, { UserName: id }, (page) => page.Tags).catch(unlessGone));
  if (!type.startsWith("AWS::EC2::") || id.startsWith("arn:")) return fromCloudControl(type, id, context);
  // Routes, attachments and the like have made-up ids, and no tags.
  return /^[a-z-]+-[0-9a-f]{8,}$/.test(id) ? ((await ec2TagsOn([id], context)).get(id) ?? {}) : {};
}
