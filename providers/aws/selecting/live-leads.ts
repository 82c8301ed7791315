// The services that list the tags of types that we do not delete, without the Tagging API's lag.
import type { TagFilter } from "../../../src/model/index.ts";
import { uniqueBy } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";
import { tagsOf } from "../declaring/kind.ts";
import type { Lead } from "../declaring/tag-leads.ts";
import { ec2TagsLike, ec2TagsOn } from "../declaring/tag-search.ts";
import { taggedPrincipals } from "../identity/roles.ts";
import { kindOfId } from "../naming/native.ts";

const EC2_ID_IN_ARN = /^arn:[^:]*:ec2:[^/]*\/([a-z-]+-[0-9a-f]{8,})$/;

export function ec2IdIn(arn: string): string | undefined {
  return EC2_ID_IN_ARN.exec(arn)?.[1];
}

/** Those of these ARNs that EC2 has tags for. */
export async function ec2LeadsAmong(arns: readonly string[], context: AwsContext): Promise<Lead[]> {
  const tagsById = await ec2TagsOn(
    arns.flatMap((arn) => ec2IdIn(arn) ?? []),
    context,
  );
  return arns.flatMap((arn) => {
    const tags = tagsById.get(ec2IdIn(arn) ?? "");
    return tags ? { arn, tags } : [];
  });
}

/** It may return more. */
export async function ec2Leads(filter: TagFilter, context: AwsContext): Promise<Lead[]> {
  const arns = uniqueBy(await ec2TagsLike(filter, context), ({ ResourceId }) => ResourceId)
    .filter(({ ResourceId = "", ResourceType }) => ResourceType && !kindOfId(ResourceId))
    .map(({ ResourceId, ResourceType }) => context.client.arn("ec2", `${ResourceType}/${ResourceId}`));
  return ec2LeadsAmong(arns, context);
}

/** Every IAM user. OpenShift makes one, with keys, for each of a cluster's operators. */
export async function userLeads(context: AwsContext): Promise<Lead[]> {
  return (await taggedPrincipals(context)).users.map(({ Arn: arn = "", Tags }) => ({ arn, tags: tagsOf(Tags) }));
}
