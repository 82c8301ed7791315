// What has the tag that was asked for, but no kind here. It is never deleted, only named.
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
} from "../../../src/model/index.ts";
import { inChunks } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import { type AwsKind, awsKind, idsOf, tagsOf } from "../declaring/kind.ts";
import { globalIndexOf, IN_GLOBAL_INDEX, type Lead, leadsFor, leadsWith } from "../declaring/tag-leads.ts";
import { contextIn } from "../identity/everywhere.ts";
import { accountIn, parseNative } from "../naming/native.ts";
import { tagging } from "../services/tagging.ts";
import { membersOf, STACK_TAGS, stackCalled } from "../stacks/stacks.ts";

const MAX_ARNS = 100;
const ARN = /^arn:aws[a-z-]*:([a-z0-9-]+):([a-z0-9-]*):\d*:(.+)$/s;
/** Add-ons, access entries and the like go with their EKS cluster, and automated snapshots with their database. */
const GOES_ALONG =
  /^arn:[^:]*:(eks:[^:]*:\d*:(addon|access-entry|podidentityassociation|identityproviderconfig|pod)\/|rds:.*snapshot:rds:)/;
const NOT_OURS = "teardown does not delete resources of this type";

/** A stack that has the same tags is selected too, or has been deleted, and takes this along. */
async function goesWithItsStack({ tags }: Lead, filter: TagFilter, context: AwsContext): Promise<boolean> {
  const stackId = tags[STACK_TAGS.id] ?? "";
  const region = stackId.split(":")[3];
  const everyRegion = formatAddress({ provider: "aws", scope: context.client.scopeIn(EVERY_SCOPE) });
  const isHome = region === context.scope;
  if (!region || !(isHome || context.options.wildcards.includes(everyRegion))) return false;
  const there = isHome ? context : contextIn(region, context);
  const stack = await stackCalled(stackId, there).catch(unlessForbidden);
  if (!stack || !matchesTags(tagsOf(stack.Tags), filter)) return false;
  const members = await membersOf(stack, there).catch(unlessForbidden);
  return !!members?.some((each) => each.LogicalResourceId === tags[STACK_TAGS.member] && !each.isRetained);
}

const isGlobal = (arn: string): boolean => ARN.exec(arn)?.[2] === "";

async function unsupported(all: readonly Lead[], filter: TagFilter, context: AwsContext): Promise<Lead[]> {
  const leads = all.filter(({ arn }) => !parseNative(arn) && !GOES_ALONG.test(arn));
  const covered = await Promise.all(leads.map((lead) => goesWithItsStack(lead, filter, context)));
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
  const byIds = (refs: readonly ResourceRef[], context: AwsContext): Promise<Lead[]> =>
    inChunks(
      idsOf(refs).filter((id) => ARN.test(id)),
      MAX_ARNS,
      (ResourceARNList) => leadsFor({ ResourceARNList }, context, global ? globalIndexOf(context) : undefined),
    );
  const byTags = async (filter: TagFilter, context: AwsContext): Promise<Lead[]> => {
    const leads = await (global ? globalLeads : leadsWith)(filter, context);
    return unsupported(
      leads.filter(({ arn }) => isGlobal(arn) === global),
      filter,
      context,
    );
  };
  return awsKind<Lead, Lead>(
    tagging,
    { id: ({ arn }) => arn, all: async () => [], byIds, byTags },
    {
      name,
      summary,
      testedOn: "moto",
      isAlwaysLeft: true,
      selectedBy: ["tag"],
      whyNoSuchId: () =>
        `${NOT_OURS}. Delete it with its own service. docs/kinds.md lists the types that teardown deletes`,
      describe({ arn, tags }, address) {
        const reason = `${NOT_OURS}. The Tagging API lists this one, although that API also lists a deleted resource for some hours`;
        const remedy = `Delete it with its own service, or add --keep ${arn} to accept that it stays.`;
        return {
          name: tags.Name || undefined,
          tags,
          facts: [{ type: "blocks", address, code: "unsupported", reason, remedy, leaves: true }],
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
  ...leftByName("other-global", "The same for a resource that has no region, such as a CloudFront distribution", true),
  global: true,
  ifForbidden: () =>
    "Global resources of the types that teardown does not delete, such as CloudFront distributions, were not searched. " +
    `Allow these credentials to call ${IN_GLOBAL_INDEX}.`,
};
