import { DELETED_BY_STACK, goesWithStack } from "../../../common/stacks.ts";
import { idsIn } from "../../../kit/index.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { idsOf } from "../../api/records.ts";
import { type OpenStackListing, openStackKind, placeOf } from "../../declaring/kind.ts";
import { firstPartOf } from "../../declaring/link-kind.ts";
import { heat, isDeleted, projectStacks, type Stack, stacksByIds } from "../../services/heat.ts";
import { mayHoldData, STACK_RESOURCE } from "../../stacks/member-types.ts";
import { type Member, membersOf } from "../../stacks/members.ts";

interface Item extends Member {
  readonly stack: Stack;
}

async function inStacks(stacks: readonly Stack[], context: OpenStackContext): Promise<Item[]> {
  const items = stacks.map(async (stack) => (await membersOf(stack, context)).map((each) => ({ ...each, stack })));
  return (await Promise.all(items))
    .flat()
    .filter(({ kind, fate }) => kind === STACK_RESOURCE && fate !== "retained" && fate !== "missed");
}

const LISTING: OpenStackListing<Item> = {
  id: ({ id }) => id,
  all: async (context) => inStacks(await projectStacks(context), context),
  async byIds(refs, context) {
    const stacks = await stacksByIds(idsOf(refs).map(firstPartOf), context);
    const deleted = new Set(idsOf(stacks.filter(isDeleted)));
    const gone = refs.filter(({ id }) => deleted.has(firstPartOf(id))).map(({ id }) => ({ id, gone: true }) as const);
    return [...gone, ...(await inStacks(stacks, context))];
  },
};

export const stackResource = openStackKind(heat, LISTING, {
  name: STACK_RESOURCE,
  summary: "A stack's resource of a type that has no kind here, as <stack>/<name>. It is deleted only with its stack",
  testedOn: "real",
  describe: ({ type, shownId, stack }, self, context) => ({
    name: idsIn([type, shownId]).join(" "),
    precious: mayHoldData(type)
      ? { include: "data", reason: `it is of the type ${type}, which may hold data` }
      : undefined,
    facts: goesWithStack(self, context.address("stack", stack.id), true),
    data: placeOf(stack.project, context),
  }),
  delete: DELETED_BY_STACK,
});
