// What the Resource Groups Tagging API says has a tag. These are only leads: it lists deleted things, and lags behind new ones.
import type { GetResourcesCommandInput } from "@aws-sdk/client-resource-groups-tagging-api";
import type { TagFilter, Tags } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { getResources } from "../services/tagging.ts";
import { tagsOf } from "./kind.ts";

const MAX_VALUES = 20;
/** Where each partition lists what belongs to no region. */
const GLOBAL_INDEX: Readonly<Record<string, string>> = {
  aws: "us-east-1",
  "aws-cn": "cn-northwest-1",
  "aws-us-gov": "us-gov-west-1",
};

export const IN_GLOBAL_INDEX =
  "tag:GetResources in us-east-1 (us-gov-west-1 in GovCloud, cn-northwest-1 in China), which alone lists global resources";

export interface Lead {
  readonly arn: string;
  readonly tags: Tags;
  /** Only the Tagging API vouches for it. */
  readonly isFromIndex?: boolean;
}

export function leadsFor(
  input: GetResourcesCommandInput,
  context: AwsContext,
  region = context.client.region,
): Promise<Lead[]> {
  return context.once(`leads in ${region} ${JSON.stringify(input)}`, async () => {
    const there = { client: context.client.inRegion(region) };
    const found = await getResources.list(there, input, (page) => page.ResourceTagMappingList);
    return found.map(({ ResourceARN: arn = "", Tags }) => ({ arn, tags: tagsOf(Tags) }));
  });
}

/** It may return more. An empty value stands for any. */
export function leadsWith(filter: TagFilter, context: AwsContext, region?: string): Promise<Lead[]> {
  const TagFilters = Object.entries(filter).map(([Key, values]) => ({
    Key,
    Values: values.length > MAX_VALUES || values.includes("") ? undefined : [...values],
  }));
  return leadsFor({ TagFilters, ResourcesPerPage: 100 }, context, region);
}

export function globalIndexOf({ client }: AwsContext): string {
  return GLOBAL_INDEX[client.partition] ?? client.region;
}

export async function taggedArns(filter: TagFilter, isGlobal: boolean, context: AwsContext): Promise<Set<string>> {
  const leads = await leadsWith(filter, context, isGlobal ? globalIndexOf(context) : undefined);
  return new Set(leads.map(({ arn }) => arn));
}
