// What has the tag that was asked for, but no kind here. It is never deleted, only named.
import type { Stack } from "@aws-sdk/client-cloudformation";
import {
  type AddressParts,
  CloudError,
  EVERY_SCOPE,
  formatAddress,
  GLOBAL_SCOPE,
  hasClass,
  matchesTags,
  type ResourceRef,
  type TagFilter,
  type Tags,
} from "../../../src/model/index.ts";
import { inChunks, uniqueBy } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import { isRegion } from "../api/regions.ts";
import { type AwsKind, awsKind, idsOf, tagsOf } from "../declaring/kind.ts";
import { unsupportedFact } from "../declaring/leaving.ts";
import { globalIndexOf, IN_GLOBAL_INDEX, type Lead, leadsFor, leadsWith } from "../declaring/tag-leads.ts";
import { contextIn } from "../identity/everywhere.ts";
import { ARN, accountIn, parseNative } from "../naming/native.ts";
import { tagging } from "../services/tagging.ts";
import { allStacks, isLeadTo, membersOf, STACK_TAGS, stackCalled } from "../stacks/stacks.ts";
import { ec2IdIn, ec2Leads, ec2LeadsAmong, userLeads } from "./live-leads.ts";

type Match = (tags: Tags) => boolean;

const MAX_ARNS = 100;
/** Add-ons, access entries and the like go with their EKS cluster, and automated snapshots with their database. Our own copies are meant to stay. */
const GOES_ALONG =
  /^arn:[^:]*:(eks:[^:]*:\d*:(addon|access-entry|podidentityassociation|identityproviderconfig|pod)\/|rds:.*snapshot:(rds:|teardown-))/;
const NOT_OURS = "teardown does not delete resources of this type";

/** Where to look for the stack that made it. One without CloudFormation's tags is looked for in our own region. */
async function stacksAround({ tags }: Lead, context: AwsContext): Promise<[Stack[], AwsContext]> {
  const stackId = tags[STACK_TAGS.id];
  const region = stackId?.split(":")[3] ?? context.client.region;
  const everyRegion = formatAddress({ provider: "aws", scope: context.client.scopeIn(EVERY_SCOPE) });
  const isSearched = region === context.client.region || context.options.wildcards.includes(everyRegion);
  if (!isSearched || !isRegion(region)) return [[], context];
  const there = region === context.scope ? context : contextIn(region, context);
  const stacks = stackId ? [await stackCalled(stackId, there)] : await allStacks(there);
  return [stacks.filter((stack) => stack !== undefined), there];
}

/** A stack that has the same tags is selected too, or has been deleted, and takes this along. */
async function goesWithItsStack(lead: Lead, isMatch: Match, context: AwsContext): Promise<boolean> {
  const [stacks, there] = await stacksAround(lead, context);
  const selected = stacks.filter(({ Tags }) => isMatch(tagsOf(Tags)));
  const members = await Promise.all(selected.map((stack) => membersOf(stack, there)));
  return members
    .flat()
    .some((each) => each.place.kind === "stack-resource" && !each.isRetained && isLeadTo(each, lead));
}

const isGlobal = (arn: string): boolean => ARN.exec(arn)?.[2] === "";
const isUser = (arn: string): boolean => /^arn:[^:]*:iam::\d*:user\//.test(arn);

/** A live answer wins over the index's. */
function merged(live: readonly Lead[] | undefined, indexed: readonly Lead[]): Lead[] {
  const all = [...indexed.map((lead) => ({ ...lead, isFromIndex: true })), ...(live ?? [])];
  return uniqueBy(all, ({ arn }) => ec2IdIn(arn) ?? arn);
}

async function unsupported(all: readonly Lead[], isMatch: Match, context: AwsContext): Promise<Lead[]> {
  const leads = all.filter(({ arn, tags }) => isMatch(tags) && !parseNative(arn) && !GOES_ALONG.test(arn));
  const covered = await Promise.all(
    leads.map((lead) => goesWithItsStack(lead, isMatch, context).catch(unlessForbidden)),
  );
  return leads.filter((_, index) => !covered[index]);
}

/** A policy that lacks the Tagging API altogether is reported once, by the search of the region itself. */
async function globalLeads(filter: TagFilter, context: AwsContext): Promise<Lead[]> {
  try {
    return await leadsWith(filter, context, globalIndexOf(context));
  } catch (error) {
    const mayBeReported = hasClass(error, "forbidden") && context.scope !== GLOBAL_SCOPE;
    if (mayBeReported && !(await leadsWith(filter, context).catch(unlessForbidden))) return [];
    throw error;
  }
}

/** An ARN that no kind knows, so that `--keep` can take it as it is. */
export function parseOtherArn(id: string): AddressParts | undefined {
  const [, service, region] = ARN.exec(id) ?? [];
  const kind = region ? other.name : otherGlobal.name;
  return service ? { provider: "aws", scope: region || undefined, kind, id, account: accountIn(id) } : undefined;
}

function leftByName(name: string, summary: string, global: boolean): AwsKind {
  const byIds = async (refs: readonly ResourceRef[], context: AwsContext): Promise<Lead[]> => {
    const arns = idsOf(refs).filter((id) => ARN.test(id));
    const live = global ? (arns.some(isUser) ? userLeads(context) : undefined) : ec2LeadsAmong(arns, context);
    const indexed = inChunks(arns, MAX_ARNS, (ResourceARNList) =>
      leadsFor({ ResourceARNList }, context, global ? globalIndexOf(context) : undefined),
    );
    return merged(...(await Promise.all([live?.catch(unlessForbidden), indexed])));
  };
  /** What matches any one of the filters. A refused list of IAM's is reported by the search for roles. */
  const search = async (filters: readonly TagFilter[], context: AwsContext): Promise<Lead[]> => {
    const [live, ...indexed] = await Promise.all([
      (global ? userLeads(context) : ec2Leads(Object.assign({}, ...filters), context)).catch(unlessForbidden),
      ...filters.map((filter) => (global ? globalLeads : leadsWith)(filter, context)),
    ]);
    const leads = merged(live, indexed.flat()).filter(({ arn }) => isGlobal(arn) === global);
    return unsupported(leads, (tags) => filters.some((filter) => matchesTags(tags, filter)), context);
  };
  const byTags = (filter: TagFilter, context: AwsContext): Promise<Lead[]> => search([filter], context);
  const byAnyTag = (tags: TagFilter, context: AwsContext): Promise<Lead[]> =>
    search(
      Object.entries(tags).map(([key, values]) => ({ [key]: values })),
      context,
    );
  return awsKind<Lead, Lead>(
    tagging,
    { id: ({ arn }) => arn, all: async () => [], byIds, byTags, byAnyTag },
    {
      name,
      summary,
      testedOn: "moto",
      isAlwaysLeft: true,
      selectedBy: ["tag"],
      whyNoSuchId: () =>
        `${NOT_OURS}. Delete it with its own service. docs/kinds.md lists the types that teardown deletes`,
      describe({ arn, tags, isFromIndex }, address) {
        const doubt =
          ". The Tagging API lists this one, although that API also lists a deleted resource for some hours";
        const reason = `${NOT_OURS}${isFromIndex ? doubt : ""}`;
        return {
          name: tags.Name || undefined,
          tags,
          facts: [unsupportedFact(address, reason, arn)],
        };
      },
      delete: { act: () => Promise.reject(new CloudError("fatal", NOT_OURS)) },
    },
  );
}

export const other = leftByName(
  "other",
  "Any other resource that has the tag, by its ARN. teardown never deletes it, and lists it as left",
  false,
);

export const otherGlobal: AwsKind = {
  ...leftByName(
    "other-global",
    "The same for a resource that has no region, such as an IAM user or a CloudFront distribution",
    true,
  ),
  global: true,
  ifForbidden: () =>
    "Global resources of the types that teardown does not delete, such as CloudFront distributions, were not searched. " +
    `Allow these credentials to call ${IN_GLOBAL_INDEX}.`,
};
