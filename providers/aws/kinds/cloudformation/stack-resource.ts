import {
  type Address,
  type Fact,
  PROTECT_TAG,
  type ResourceRef,
  type Tags,
  unlessGone,
} from "../../../../src/model/index.ts";
import { DELETED_BY_STACK, goesWithStack } from "../../../common/stacks.ts";
import type { AwsContext } from "../../api/client.ts";
import { unlessForbidden } from "../../api/errors.ts";
import { awsKind, tagsOf } from "../../declaring/kind.ts";
import { globalIndexOf, IN_GLOBAL_INDEX, type Lead, leadsWith } from "../../declaring/tag-leads.ts";
import { cloudFormation } from "../../services/cloudformation.ts";
import { iam } from "../../services/iam.ts";
import { isStateless } from "../../stacks/member-types.ts";
import {
  allStacks,
  isDeleted,
  membersOf,
  STACK_TAGS,
  type StackMember,
  stacksNamed,
  stillExists,
} from "../../stacks/stacks.ts";
import { asData } from "../../storage/stores.ts";

interface Item extends StackMember {
  readonly stackId: string | undefined;
}

interface Raw extends Item {
  readonly tags?: Tags;
  /** The call that would have shown its tags. */
  readonly refusedCall?: string;
}

const GLOBAL_WITH_TAGS =
  /^AWS::(CloudFront::\w*(Distribution|Function)|Route53::HealthCheck|IAM::(SAMLProvider|ServerCertificate))$/;
const NAME = "stack-resource";
const listUserTags = iam.action("ListUserTags");

async function inStacks(stacks: Awaited<ReturnType<typeof allStacks>>, context: AwsContext): Promise<Item[]> {
  const live = stacks.filter((stack) => !isDeleted(stack));
  const members = live.map(async (stack) =>
    (await membersOf(stack, context)).map((each) => ({ ...each, stackId: stack.StackId })),
  );
  return (await Promise.all(members))
    .flat()
    .filter((each) => each.place.kind === NAME && stillExists(each) && !each.isRetained);
}

const stackNameIn = ({ id }: ResourceRef): string => id.split("/")[0] ?? "";

function isLeadTo({ stackId, LogicalResourceId, PhysicalResourceId: id }: Item, { arn, tags }: Lead): boolean {
  if (tags[STACK_TAGS.id] === stackId && tags[STACK_TAGS.member] === LogicalResourceId) return true;
  // CloudFormation does not put its own tags on every type. An SSM parameter's name may begin with the slash.
  return !!id && (arn === id || [`:${id}`, `/${id.replace(/^\//, "")}`].some((end) => arn.endsWith(end)));
}

/** The Tagging API omits IAM users. */
async function withUserTags(item: Item, context: AwsContext): Promise<Raw> {
  const tags = await listUserTags
    .list(context, { UserName: item.PhysicalResourceId }, (page) => page.Tags)
    .catch((error: unknown) => unlessGone(error) ?? [])
    .catch(unlessForbidden);
  return tags ? { ...item, tags: tagsOf(tags) } : { ...item, refusedCall: "iam:ListUserTags" };
}

/** Its tags show whether someone has protected it. */
async function withProtection(item: Item, context: AwsContext): Promise<Raw> {
  if (context.phase === "wait" || !item.PhysicalResourceId) return item;
  if (item.ResourceType === "AWS::IAM::User") return withUserTags(item, context);
  const isGlobal = GLOBAL_WITH_TAGS.test(item.ResourceType ?? "");
  const region = isGlobal ? globalIndexOf(context) : undefined;
  const leads = await leadsWith({ [PROTECT_TAG]: [""] }, context, region).catch(unlessForbidden);
  if (!leads) return { ...item, refusedCall: isGlobal ? IN_GLOBAL_INDEX : "tag:GetResources" };
  return { ...item, tags: leads.find((lead) => isLeadTo(item, lead))?.tags };
}

function unreadProtection(address: Address, refusedCall: string | undefined): Fact[] {
  const reason = `these credentials may not read its tags, so teardown cannot tell whether it has ${PROTECT_TAG}`;
  return refusedCall ? [{ type: "blocks", address, code: "unchecked", reason, remedy: `Allow ${refusedCall}.` }] : [];
}

export const stackResource = awsKind<Item, Raw>(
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
    describe: ({ ResourceType = "", PhysicalResourceId, place, tags, refusedCall }, self, context) => ({
      uid: PhysicalResourceId || undefined,
      name: [ResourceType, PhysicalResourceId].filter(Boolean).join(" "),
      tags,
      // One that its stack never came to create has no id.
      ...(PhysicalResourceId && !isStateless(ResourceType) && asData(`its type, ${ResourceType}, may hold data`)),
      facts: [
        ...goesWithStack(self, context.address("stack", stackNameIn(place)), true),
        ...unreadProtection(self, refusedCall),
      ],
    }),
    delete: DELETED_BY_STACK,
  },
);
