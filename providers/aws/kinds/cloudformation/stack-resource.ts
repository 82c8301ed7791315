import { CloudError, PROTECT_TAG, type ResourceRef, type Tags } from "../../../../src/model/index.ts";
import { moving } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { unlessForbidden } from "../../api/errors.ts";
import { awsKind } from "../../declaring/kind.ts";
import { leadsWith } from "../../declaring/tag-leads.ts";
import { cloudFormation } from "../../services/cloudformation.ts";
import { isStateless } from "../../stacks/member-types.ts";
import {
  allStacks,
  goesWithStack,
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

const NAME = "stack-resource";
const ONLY_WITH_STACK = "only its stack can delete it";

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

/** Only the Tagging API can show that someone has protected one. */
async function complete(items: readonly Item[], context: AwsContext): Promise<(Item & { tags?: Tags })[]> {
  const leads =
    context.phase === "wait" ? [] : await leadsWith({ [PROTECT_TAG]: [""] }, context).catch(unlessForbidden);
  return items.map((item) => {
    const lead = leads?.find(
      ({ arn, tags }) =>
        (tags[STACK_TAGS.id] === item.stackId && tags[STACK_TAGS.member] === item.LogicalResourceId) ||
        arn === item.PhysicalResourceId ||
        arn.endsWith(`/${item.PhysicalResourceId}`),
    );
    return { ...item, tags: lead?.tags };
  });
}

export const stackResource = awsKind<Item, Item & { tags?: Tags }>(
  cloudFormation,
  {
    id: ({ place }) => place.id,
    all: async (context) => inStacks(await allStacks(context), context),
    byIds: async (refs, context) => inStacks(await stacksNamed(refs.map(stackNameIn), context), context),
    complete,
  },
  {
    name: NAME,
    summary: "A stack's resource of a type that teardown does not support. Only its stack can delete it",
    testedOn: "moto",
    describe: ({ ResourceType = "", PhysicalResourceId, place, tags }, self, context) => ({
      uid: PhysicalResourceId || undefined,
      name: [ResourceType, PhysicalResourceId].filter(Boolean).join(" "),
      tags,
      // One that its stack never came to create has no id.
      ...(PhysicalResourceId && !isStateless(ResourceType) && asData(`its type, ${ResourceType}, may hold data`)),
      facts: goesWithStack(self, context.address("stack", stackNameIn(place)), true),
    }),
    delete: {
      observe: () => moving(ONLY_WITH_STACK),
      act: () => Promise.reject(new CloudError("fatal", ONLY_WITH_STACK)),
      typicalMs: 200,
      patienceMs: 60_000,
    },
  },
);
