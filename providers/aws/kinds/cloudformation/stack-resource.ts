import type { Stack } from "@aws-sdk/client-cloudformation";
import {
  type Address,
  type Fact,
  hasClass,
  messageOf,
  PROTECT_TAG,
  type ResourceRef,
  type Tags,
} from "../../../../src/model/index.ts";
import { DELETED_BY_STACK, goesWithStack } from "../../../common/stacks.ts";
import { asData } from "../../../common/stores.ts";
import type { AwsContext } from "../../api/client.ts";
import { isOutOfService, unlessForbidden } from "../../api/errors.ts";
import { awsKind } from "../../declaring/kind.ts";
import { globalIndexOf, IN_GLOBAL_INDEX, leadsWith } from "../../declaring/tag-leads.ts";
import { cloudFormation } from "../../services/cloudformation.ts";
import { liveTagsOf } from "../../stacks/live-tags.ts";
import { isStateless } from "../../stacks/member-types.ts";
import {
  allStacks,
  isDeleted,
  isLeadTo,
  membersOf,
  type StackMember,
  stacksNamed,
  stillExists,
} from "../../stacks/stacks.ts";

interface Raw extends StackMember {
  readonly tags?: Tags;
  /** Why its tags are not known. */
  readonly unreadBecause?: string;
}

const GLOBAL_WITH_TAGS =
  /^AWS::(CloudFront::\w*(Distribution|Function)|Route53::HealthCheck|IAM::(SAMLProvider|ServerCertificate))$/;
const NAME = "stack-resource";

async function inStacks(stacks: readonly Stack[], context: AwsContext): Promise<StackMember[]> {
  const members = stacks.filter((stack) => !isDeleted(stack)).map((stack) => membersOf(stack, context));
  return (await Promise.all(members))
    .flat()
    .filter((each) => each.place.kind === NAME && stillExists(each) && !each.isRetained);
}

const stackNameIn = ({ id }: ResourceRef): string => id.split("/")[0] ?? "";

/** Its tags show whether someone has protected it. The registry does not know of every type's tags, so the index is asked too. */
async function withProtection(member: StackMember, context: AwsContext): Promise<Raw> {
  const { ResourceType = "", PhysicalResourceId, ResourceStatus } = member;
  if (context.phase === "wait" || !PhysicalResourceId || ResourceStatus === "DELETE_IN_PROGRESS") return member;
  const isGlobal = GLOBAL_WITH_TAGS.test(ResourceType);
  const region = isGlobal ? globalIndexOf(context) : undefined;
  const leads = await leadsWith({ [PROTECT_TAG]: [""] }, context, region).catch(unlessForbidden);
  const indexed = leads?.find((lead) => isLeadTo(member, lead))?.tags;
  try {
    const live = await liveTagsOf(ResourceType, PhysicalResourceId, context);
    if (live || leads) return { ...member, tags: { ...indexed, ...live } };
    return {
      ...member,
      unreadBecause: `these credentials may not call ${isGlobal ? IN_GLOBAL_INDEX : "tag:GetResources"}`,
    };
  } catch (error) {
    if (!hasClass(error, "forbidden") && !isOutOfService(error)) throw error;
    return { ...member, tags: indexed, unreadBecause: messageOf(error) };
  }
}

function unreadProtection(address: Address, { unreadBecause }: Raw, { options }: AwsContext): Fact[] {
  if (!unreadBecause || options.hidden) return [];
  const reason = `teardown cannot read its tags, and so cannot tell whether it has ${PROTECT_TAG}: ${unreadBecause}`;
  const remedy = `If a permission is missing, grant it. Otherwise check the tags yourself, and then name ${address} as a target too, or add --include hidden.`;
  return [{ type: "blocks", address, code: "unchecked", reason, remedy, unlessNamed: true }];
}

export const stackResource = awsKind<StackMember, Raw>(
  cloudFormation,
  {
    id: ({ place }) => place.id,
    all: async (context) => inStacks(await allStacks(context), context),
    byIds: async (refs, context) => inStacks(await stacksNamed(refs.map(stackNameIn), context), context),
    complete: (items, context) => Promise.all(items.map((item) => withProtection(item, context))),
  },
  {
    name: NAME,
    summary: "A stack's resource of a type that teardown does not support. Only its stack can delete it",
    testedOn: "moto",
    describe(raw, self, context) {
      const { ResourceType = "", PhysicalResourceId, place, tags } = raw;
      return {
        uid: PhysicalResourceId || undefined,
        name: [ResourceType, PhysicalResourceId].filter(Boolean).join(" "),
        tags,
        // One that its stack never came to create has no id.
        ...(PhysicalResourceId && !isStateless(ResourceType) && asData(`its type, ${ResourceType}, may hold data`)),
        facts: [
          ...goesWithStack(self, context.address("stack", stackNameIn(place)), true),
          ...unreadProtection(self, raw, context),
        ],
      };
    },
    delete: DELETED_BY_STACK,
  },
);
