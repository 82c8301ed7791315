// What has the tag that was asked for, but no kind here. It is never deleted, only named.
import {
  type AddressParts,
  CloudError,
  EVERY_SCOPE,
  formatAddress,
  hasClass,
  matchesTags,
  type ResourceRef,
  type TagFilter,
} from "../../../src/model/index.ts";
import { groupBy, inChunks } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";
import { isOutOfService, unlessForbidden } from "../api/errors.ts";
import { awsKind, idsOf, tagsOf } from "../declaring/kind.ts";
import { globalIndexOf, type Lead, leadsFor, leadsWith } from "../declaring/tag-leads.ts";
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
  const stackId = tags[STACK_TAGS.id];
  const stack =
    stackId?.split(":")[3] === context.scope && (await stackCalled(stackId, context).catch(unlessForbidden));
  if (!stack || !matchesTags(tagsOf(stack.Tags), filter)) return false;
  const members = await membersOf(stack, context).catch(unlessForbidden);
  return !!members?.some((each) => each.LogicalResourceId === tags[STACK_TAGS.member] && !each.isRetained);
}

const isGlobal = (arn: string): boolean => ARN.exec(arn)?.[2] === "";

/** One region lists what belongs to none, such as a CloudFront distribution. Many accounts shut that region. */
async function globalLeads(filter: TagFilter, context: AwsContext): Promise<Lead[]> {
  // That region is searched too, and lists these among its own.
  const everyRegion = formatAddress({ provider: "aws", scope: context.client.scopeIn(EVERY_SCOPE) });
  if (context.options.wildcards.includes(everyRegion)) return [];
  try {
    return (await leadsWith(filter, context, globalIndexOf(context))).filter(({ arn }) => isGlobal(arn));
  } catch (error) {
    if (hasClass(error, "forbidden") || isOutOfService(error)) return [];
    throw error;
  }
}

async function byIds(refs: readonly ResourceRef[], context: AwsContext): Promise<Lead[]> {
  const arns = idsOf(refs).filter((id) => ARN.test(id));
  const found = [...groupBy(arns, (arn) => (isGlobal(arn) ? globalIndexOf(context) : undefined))].map(
    ([region, some]) => inChunks(some, MAX_ARNS, (ResourceARNList) => leadsFor({ ResourceARNList }, context, region)),
  );
  return (await Promise.all(found)).flat();
}

async function byTags(filter: TagFilter, context: AwsContext): Promise<Lead[]> {
  const all = await Promise.all([leadsWith(filter, context), globalLeads(filter, context)]);
  const leads = all.flat().filter(({ arn }) => !parseNative(arn) && !GOES_ALONG.test(arn));
  const covered = await Promise.all(leads.map((lead) => goesWithItsStack(lead, filter, context)));
  return leads.filter((_, index) => !covered[index]);
}

/** An ARN that no kind knows, so that `--keep` can take it as it is. */
export function parseOtherArn(id: string): AddressParts | undefined {
  const [, service, region] = ARN.exec(id) ?? [];
  return service
    ? { provider: "aws", scope: region || undefined, kind: "other", id, account: accountIn(id) }
    : undefined;
}

export const other = awsKind<Lead, Lead>(
  tagging,
  {
    id: ({ arn }) => arn,
    all: async () => [],
    byIds,
    byTags,
  },
  {
    name: "other",
    summary: "Any other resource that has the tag, by its ARN. teardown never deletes it, and lists it as left",
    testedOn: "moto",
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
